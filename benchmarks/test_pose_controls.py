"""On the bundled parts, true poses and their symmetries score 1, and wrong ones miss the limit."""

import numpy as np
import pytest

pytestmark = pytest.mark.bg_cases(suite="suite.toml")

UPSIDE_DOWN = np.diag([1, -1, -1, 1])


@pytest.mark.bg_cases("pose/made_up/parts")
def test_pose_controls(pose_case, pose_targets, rescore, tmp_path):
    def score(change, **keys):
        rows = ["scene_id,im_id,obj_id,R,t"]
        for shot, kind, instances in pose_targets.groups():
            for pose in map(change, instances.poses):
                turn, shift = (" ".join(map(str, x.ravel())) for x in (pose[:3, :3], pose[:3, 3]))
                rows.append(f"{shot.frame.scene},{shot.frame.number},{kind},{turn},{shift}")
        (path := tmp_path / "poses.csv").write_text("\n".join(rows))
        return rescore(pose_case, poses=path, **keys).metric

    true = score(lambda pose: pose)
    assert (true("ar"), true("add_s_recall"), true("add_auc")) == (1, 1, 1)
    assert score(lambda pose: pose @ UPSIDE_DOWN, objects=[2, 3])("ar") == 1  # a block and a can
    wedge = score(lambda pose: pose @ UPSIDE_DOWN, objects=[1])
    assert wedge("translation_error_median_mm") == pytest.approx(0, abs=1e-3)
    assert wedge("ar") < 0.5
    assert score(lambda pose: pose * (1, 1, 1, 1.2))("ar_mssd") == 0  # further along the same ray
