"""On Waymo's and TrajNet++'s samples, the truth scores perfectly, and standing still does not."""

import json

import numpy as np
import pytest

from benchgate.trajectory.formats.waymo.messages import messages

pytestmark = pytest.mark.bg_cases(suite="suite.toml")


@pytest.mark.bg_cases("trajectory/traffic/validation")
def test_waymo_controls(trajectory_case, trajectory_scenes, rescore, tmp_path):
    def soft_map(forecast):
        submission = messages().Submission(submission_type=1)
        for scene in trajectory_scenes:
            objects = submission.scenarios.add(scenario_id=scene.id.encode()).single.objects
            for agent, (x, y) in zip(scene.agents, forecast(scene).swapaxes(1, 2), strict=True):
                objects.add(object_id=agent).modes.add(trajectory={"x": x, "y": y}, confidence=1)
        (path := tmp_path / "control.binproto").write_bytes(submission.SerializeToString())
        return rescore(trajectory_case, predictions=path).metric("soft_map")

    assert soft_map(lambda scene: scene.truth) == 1
    assert soft_map(lambda scene: np.repeat(scene.observed[:, -1:], 16, axis=1)) < 0.3


@pytest.mark.bg_cases("trajectory/crowd/square")
def test_trajnetpp_controls(trajectory_case, trajectory_scenes, rescore, tmp_path):
    lines = (trajectory_case.entry.tracks / "square.ndjson").read_text().splitlines()
    ends = [json.loads(line)["scene"]["e"] for line in lines if '"scene"' in line]

    def scored(forecast):
        rows = [
            {
                "f": f,
                "p": int(scene.agents[0]),
                "x": x,
                "y": y,
                "prediction_number": 0,
                "scene_id": n,
            }
            for n, (scene, end) in enumerate(zip(trajectory_scenes, ends, strict=True))
            for f, (x, y) in zip(range(end - 110, end + 1, 10), forecast(scene), strict=True)
        ]
        text = "".join(json.dumps({"track": row}) + "\n" for row in rows)
        (tmp_path / "square.ndjson").write_text(text)
        return rescore(trajectory_case, predictions=tmp_path).metrics

    perfect = scored(lambda scene: scene.truth[0])
    assert (perfect["ade"], "col_1" in perfect) == (0, False)  # no neighbour is forecast
    assert scored(lambda scene: scene.observed[0, [-1] * 12])["ade"] > 1
