"""One grasp, written by hand in each format and frame, and read back through a suite entry."""

import os

import h5py
import numpy as np
import pytest
import trimesh
from pydantic import ValidationError

from benchgate.grasp import Gripper, from_matrices
from benchgate.grasp.poses import to_matrices
from benchgate.grasp.track import TRACK
from benchgate.model.errors import InputError
from benchgate.runtime.context import Context

X, Y, Z = np.eye(3)
KEYS = {"engine": "mujoco", "gripper": "panda", "objects": "meshes", "predictions": "grasps"}
KEYS |= {"meshes": {"mass_kg": 0.1}}


def pose(first, second, third, at):
    return np.vstack([np.column_stack([first, second, third, at]), [0, 0, 0, 1]])


# From above on a slab that is 30 mm thick along x, with the centre at z = 0.05.
OURS = pose(X, Y, Z, [0, 0.01, 0.05])
BY_FRAME = {
    "gpnet": OURS,
    "acronym": pose(X, -Y, -Z, [0, 0.01, 0.1534]),
    "panda_hand": pose(Y, X, -Z, [0, 0.01, 0.1534]),
    "graspnet": pose(-Z, X, -Y, [0, 0.01, 0.05 - 0.0088 + 0.03]),  # at a depth of 0.03
}
CAMERA = pose(Y, -Z, -X, [0.5, 0.1, 0.2])
SEEN = {frame: np.linalg.inv(CAMERA) @ own for frame, own in BY_FRAME.items()}


@pytest.fixture
def home(tmp_path):
    for name in ("meshes", "grasps"):
        (tmp_path / name).mkdir()
    slab = trimesh.creation.box((0.03, 0.12, 0.06)).apply_translation((0, 0, 0.03))
    slab.export(tmp_path / "meshes/slab.obj")
    np.savetxt(tmp_path / "camera.txt", CAMERA)
    return tmp_path


@pytest.fixture
def read(home, expand):
    def grasps(**keys):
        [case] = expand(home, **KEYS | keys)
        return TRACK.steps[1](case, Context(), TRACK.steps[0](case, Context())).grasps["slab"]

    return grasps


def assert_ours(grasps, count=1):
    assert to_matrices(grasps.poses) == pytest.approx(np.array([OURS] * count), abs=1e-6)


def save_contacts(home, poses, **scores):
    scores = scores or {"scores": {key: np.arange(len(own)) / 10 for key, own in poses.items()}}
    np.savez(home / "grasps/predictions_slab.npz", pred_grasps_cam=poses, **scores)


def save_acronym(home, mesh="meshes/slab.obj"):
    with h5py.File(home / "grasps/slab.h5", "w") as file:
        file["grasps/transforms"] = [BY_FRAME["acronym"]] * 2
        file["grasps/qualities/flex/object_in_gripper"] = [1, 0]
        numbers = {
            "scale": 1,
            "mass": 0.1,
            "friction": 1,
            "com": [0, 0, 0.03],
            "inertia": np.eye(3),
        }
        for key, value in {"file": mesh, **numbers}.items():
            file[f"object/{key}"] = value


@pytest.mark.parametrize("frame", BY_FRAME)
def test_matrices_in_each_frame(home, read, frame):
    np.savez(home / "grasps/slab", poses=BY_FRAME[frame].astype("f4"), depths=[0.03])
    assert_ours(read(frame=frame))
    np.savez(home / "grasps/slab", poses=[SEEN[frame]], depths=[0.03], camera_to_world=CAMERA)
    assert_ours(read(frame=frame))
    options = {"depths_m": 0.03, "gripper": Gripper.named("panda")} if frame == "graspnet" else {}
    assert_ours(from_matrices(SEEN[frame], frame, camera_to_world=CAMERA, **options))


def test_quaternions_with_w_last(home, read):
    np.savez(home / "grasps/slab", centers=OURS[:3, 3], quaternions=[0, 0, 0, 1], scores=[1])
    assert_ours(read(frame="gpnet_xyzw"))


@pytest.mark.parametrize("camera", ["camera.txt", "cameras", CAMERA.tolist()])
def test_graspnets_columns(home, read, camera):
    (home / "cameras").mkdir()
    np.save(home / "cameras/slab.npy", CAMERA)
    seen = SEEN["graspnet"]
    rows = [[0.1 * n, 0.05, 0.02, 0.03, *seen[:3, :3].flat, *seen[:3, 3], n // 2] for n in range(3)]
    np.save(home / "grasps/slab.npy", np.float32(rows))
    with pytest.raises(InputError, match=r"slab\.npy: found grasps on the objects 0, 1.*segment"):
        read(format="graspnet", camera_to_world=camera)
    grasps = read(format="graspnet", camera_to_world=camera, segment=0)
    assert_ours(grasps, 2)
    assert (grasps.scores, grasps.widths_m) == (pytest.approx([0.1, 0]), pytest.approx([0.05] * 2))


@pytest.mark.parametrize("segment", [-1, np.float32(3), np.uint8(3)])
def test_contact_graspnets_pickles(home, read, segment):
    save_contacts(home, {segment: np.float32([SEEN["acronym"]] * 2), 7: np.array([])})
    grasps = read(format="contact_graspnet", camera_to_world="camera.txt")
    assert_ours(grasps, 2)
    assert grasps.scores.tolist() == [0.1, 0]


def test_a_pickle_that_calls_anything_else_is_refused_unrun(home, read):
    class Foreign:
        def __reduce__(self):
            return os.mkdir, (str(home / "made"),)

    save_contacts(home, {-1: Foreign()}, scores={-1: [1]})
    with pytest.raises(InputError, match=r"pred_grasps_cam: found a pickle that calls \w+\.mkdir"):
        read(format="contact_graspnet", camera_to_world="camera.txt")
    assert not (home / "made").exists()


def test_acronym_brings_its_shapes_masses_and_labels(home, measure):
    save_acronym(home)
    keys = {key: value for key, value in KEYS.items() if key != "meshes"}
    found = measure(home, **keys, format="acronym")
    assert found.metrics["sim_success_top100"].value == 1
    assert "rule_success_top100" not in found.metrics
    assert found.tables[-1].rows == [["positive", 1, 0], ["not positive", 1, 0]]
    assert found.settings["physics"]["ground"] is False
    assert "slab: its file's friction, 1, gave way to 0.5." in found.notes

    np.savez(home / "grasps/slab", poses=[OURS, pose(X, Y, Z, 0.2 * Z)])
    found = measure(home, **keys, dataset_root="grasps")
    assert [found.metrics[f"{k}_success_top100"].value for k in ("sim", "rule")] == [0.5, 0.5]
    save_acronym(home, "../meshes/slab.obj")
    with pytest.raises(InputError, match=r"slab\.h5, object/file: .*not a path"):
        measure(home, **keys, format="acronym")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"poses": [OURS, OURS.T]}, "pose 1: found a last row"),
        ({"poses": OURS * [1, 1, -1, 1]}, "pose 0: found a mirrored"),
        ({"poses": OURS * [2, 2, 2, 1]}, "pose 0: found axes that are scaled"),
        ({"poses": [OURS, OURS * np.nan]}, "row 1.*finite"),
        ({"poses": OURS[:3]}, r"shape \(3, 4\)"),
        ({"poses": pose(X, Y, Z, [0, 10, 50])}, "millimetres"),
        ({"poses": OURS, "frame": "acronym"}, "found the frame acronym"),
        ({"poses": np.empty((0, 4, 4))}, "no grasp"),
    ],
)
def test_bad_matrices(home, read, arrays, message):
    np.savez(home / "grasps/slab", **arrays)
    with pytest.raises(InputError, match=message):
        read()


@pytest.mark.parametrize(
    ("poses", "keys", "hint"),
    [
        (BY_FRAME["acronym"], {}, 'frame = "acronym"'),
        (BY_FRAME["panda_hand"], {"frame": "acronym"}, 'frame = "panda_hand"'),
        (OURS, {"frame": "graspnet"}, 'frame = "gpnet"'),
        (SEEN["gpnet"], {"camera_to_world": np.linalg.inv(CAMERA).tolist()}, "inverted"),
        (pose(X, Y, Z, [1, 1, 1]), {}, None),
    ],
)
def test_a_wrong_frame_is_named(home, measure, poses, keys, hint):
    np.savez(home / "grasps/slab", poses=[poses] * 5)
    found = measure(home, **KEYS | keys)
    assert found.metrics["sim_success_top100"].value == 0
    assert [hint in note for note in found.notes if "wrong frame" in note] == [True] * bool(hint)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"format": "graspnet"}, "give camera_to_world"),
        ({"frame": "panda"}, "did you mean 'panda_hand'"),
        ({"segment": 1}, "segment is for"),
        ({"engine": "gpnet"}, "no gripper panda"),
        ({"engine": "gpnet", "physics": {}}, "physics needs engine"),
        ({"rule": True}, "needs the annotations"),
    ],
)
def test_bad_entries(home, read, keys, message):
    with pytest.raises(ValidationError, match=message):
        read(**keys)
