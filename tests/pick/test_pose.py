"""Picks by estimated poses, on the sample's parts."""

import json

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from benchgate.perception.pose.track import TRACK
from benchgate.pick.pose import with_picks
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context

PICKING = with_picks(TRACK)


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    return Context(Cache(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def picked(sample, context, tmp_path):
    """Score the first images' true poses after a change, which gets and returns R and t."""
    parts = sample / "perception/parts"

    def picked(change, objects=(2, 3), **pick):
        rows = ["scene_id,im_id,obj_id,R,t"]
        for image, poses in json.loads((parts / "test/000001/scene_gt.json").read_text()).items():
            for one in poses:
                pose = change(np.reshape(one["cam_R_m2c"], (3, 3)), np.array(one["cam_t_m2c"]))
                cells = (" ".join(f"{x:.7g}" for x in part.ravel()) for part in pose)
                rows.append(",".join(["1", image, str(one["obj_id"]), *cells]))
        (path := tmp_path / "poses.csv").write_text("\n".join(rows))
        keys = {"bop": parts, "poses": path, "errors": "mssd", "frames": [0, 1]}
        keys |= {"objects": list(objects), "pick": {"gripper": "panda"} | pick}
        return PICKING.measure(PICKING.expand("a", PICKING.entry.model_validate(keys))[0], context)

    return picked


def rate(measured):
    return measured.metrics["pick_rate"].value


def test_true_poses_and_their_symmetries_lose_nothing(picked):
    assert rate(picked(lambda r, t: (r, t))) == 1
    assert rate(picked(lambda r, t: (r * (1, -1, -1), t))) == 1
    spin = Rotation.from_euler("z", 37.3, degrees=True).as_matrix()
    assert rate(picked(lambda r, t: (r @ spin, t), objects=[3])) == 1


def test_the_rate_falls_as_the_error_grows(picked):
    near, far, away = (picked(lambda r, t, z=z: (r, t + (0, 0, z))) for z in (2, 30, 600))  # noqa: RUF005
    assert rate(near) > 0.9 > 0.6 > rate(far) > rate(away) == 0
    assert away.curves[-1].x == ["out of reach"]
    assert {*far.curves[-1].x, *far.labels} <= PICKING.labels.keys()


def test_an_object_that_cannot_be_taken_is_named_and_left_out(picked):
    """The can is 44 mm thick, and the block 26."""
    narrow = {"name": "panda", "opening_m": 0.04}
    measured = picked(lambda r, t: (r, t), gripper=narrow)
    assert rate(measured) == 1
    assert measured.tables[0].rows[1][:3] == ["3", 1, None]
    assert any(note.endswith("even at its true pose: object 3") for note in measured.notes)
    assert "pick_rate" not in picked(lambda r, t: (r, t), objects=[3], gripper=narrow).metrics


def test_a_mass_is_used(picked):
    heavy = picked(lambda r, t: (r, t), objects=[2], meshes={"shapes": {"2": {"mass_kg": 50.0}}})
    assert "pick_rate" not in heavy.metrics


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"pick": {}}, "needs a gripper"),
        ({"gates": {"pick_rate": {"min": 0.5}}}, "needs a gripper"),
        ({"pick": {"gripper": "panda", "physics": {"ground": True}}}, "no ground"),
        ({"pick": {"gripper": "panda", "engine": "gpnet"}}, "mujoco"),
        ({"pick": {"gripper": "panda"}, "task": "detection"}, "known targets"),
    ],
)
def test_a_pick_that_cannot_be_simulated_is_refused(keys, cause):
    with pytest.raises(ValidationError, match=cause):
        PICKING.entry.model_validate({"bop": "lmo", "poses": "r.csv"} | keys)
