"""One grasp, written by hand in each format and frame, and read back through a suite entry."""

import os
import shutil
import tomllib

import h5py
import numpy as np
import pytest
import trimesh
from pydantic import ValidationError

from benchgate.cli.main import main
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
ROBOTIQ = {"closing": "+y", "approach": "+z", "ahead_m": 0.145}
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
        (pose(X, -Y, -Z, [0, 0.01, 0.195]), {"frame": ROBOTIQ}, "other axis as closing"),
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
        ({"frame": "root"}, "a gripper's model, and there is none"),
        ({"frame": {"closing": "+z", "approach": "-z", "ahead_m": 0}}, "along one axis"),
        ({"segment": 1}, "segment is for"),
        ({"engine": "gpnet"}, "no gripper panda"),
        ({"engine": "gpnet", "physics": {}}, "physics needs engine"),
        ({"rule": True}, "needs the annotations"),
    ],
)
def test_bad_entries(home, read, keys, message):
    with pytest.raises(ValidationError, match=message):
        read(**keys)


def isaac_text(matrix, head="", confidences=(0.2, 0.9)):
    w, *xyz = trimesh.transformations.quaternion_from_matrix(matrix).tolist()
    grasps = "".join(
        f'  "grasp_{number}":\n    position: {matrix[:3, 3].tolist()}\n'
        f"    orientation: {{w: {w}, xyz: {xyz}}}\n" + (f"    confidence: {own}\n" if own else "")
        for number, own in enumerate(confidences)
    )
    return f"format: isaac_grasp\nformat_version: 1.0\n{head}\ngrasps:\n{grasps}"


@pytest.mark.parametrize(
    ("file", "head", "matrix", "keys"),
    [
        ("slab.yaml", "gripper_frame: /World/panda_hand", BY_FRAME["panda_hand"], {}),
        ("slab.yml", "gripper_frame_link: panda_hand", BY_FRAME["panda_hand"], {}),
        ("slab.yaml", "object_scale: 1.0", BY_FRAME["acronym"], {}),
        ("slab.yaml", "gripper_frame: /World/panda_hand", OURS, {"frame": "gpnet"}),
        (
            "robotiq_2f_85_grasps_slab.yaml",
            "gripper_frame: /base_link",
            pose(Y, X, -Z, [0, 0.01, 0.195]),
            {"frame": ROBOTIQ},
        ),
    ],
)
def test_isaacs_yaml(home, read, file, head, matrix, keys):
    (home / "grasps" / file).write_text(isaac_text(matrix, head, ("1e-05", 0.9)))
    grasps = read(format="isaac", **keys)
    assert_ours(grasps, 2)
    assert grasps.scores.tolist() == [0.9, 1e-5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (isaac_text(OURS, "gripper_frame: /tool0"), "poses of /tool0; expected the key frame"),
        (isaac_text(OURS, "object_scale: 0.5"), "object_scale 0.5.*meshes.shapes.slab.scale"),
        (isaac_text(OURS, "", (1, None)), "grasp_1: found no confidence"),
        (isaac_text(OURS, "", (1, "nan")), "finite"),
        (isaac_text(OURS).replace("grasp_1", "grasp_0"), "'grasp_0' 2 times"),
        (isaac_text(OURS).replace("position", "place"), "grasp_0.position: found nothing"),
        (isaac_text(OURS).replace("1.0\n", "2.0\n", 1), "format_version"),
        (isaac_text(OURS, "", ()), "no grasp"),
        ("format: other\n", "isaac_grasp"),
        ("a: [", "isaac_grasp YAML"),
    ],
    ids=lambda own: own if len(own) < 50 else "",
)
def test_bad_isaac_files(home, read, text, message):
    (home / "grasps/slab.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        read(format="isaac")


def test_contact_graspnets_own_file(data, home, read):
    """Its contact points are level with the centre, and within half an opening along x."""
    file = data / "contact_graspnet/predictions_7.npz"
    shutil.copy(file, home / "grasps/predictions_slab.npz")
    keys = {"format": "contact_graspnet", "camera_to_world": np.eye(4).tolist()}
    with np.load(file, allow_pickle=True) as saved:
        contacts, scores = saved["contact_pts"].item(), saved["scores"].item()
    for segment, count in enumerate((45, 86, 57, 4, 167, 26, 41, 34), 1):
        grasps = read(**keys, segment=segment)
        points = contacts[segment][np.argsort(-scores[segment], kind="stable")]
        axes = to_matrices(grasps.poses)[:, :3, :3]
        local = np.einsum("nij,ni->nj", axes, points - grasps.centres_m)
        assert len(grasps) == count
        assert (np.abs(local).max(axis=0) < [0.041, 1e-5, 1e-5]).all()


def test_an_absent_segment_is_answered_with_those_present(home, read):
    save_contacts(home, {17: np.float32([OURS]), 23: np.float32([OURS])})
    with pytest.raises(InputError, match="segment 4, only on 17, 23"):
        read(format="contact_graspnet", camera_to_world="camera.txt", segment=4)


def test_a_forgotten_format_is_named(home, read):
    with pytest.raises(InputError, match=r"no \.npz file and no epoch"):
        read()
    np.save(home / "grasps/slab.npy", np.zeros((1, 17)))
    with pytest.raises(InputError, match='format = "graspnet"'):
        read()
    save_contacts(home, {-1: np.float32([OURS])})
    with pytest.raises(InputError, match='format = "contact_graspnet"'):
        read()


@pytest.mark.parametrize("frame", BY_FRAME)
def test_a_retreat_moves_the_gripper_in_every_frame(home, measure, frame):
    np.savez(home / "grasps/slab", poses=BY_FRAME[frame], depths=[0.03])
    found = [measure(home, **KEYS, frame=frame, retreat_m=own) for own in (0, 0.05)]
    assert [own.metrics["sim_success_top100"].value for own in found] == [1, 0]


def test_what_is_not_used_is_named(home, measure):
    np.savez(home / "grasps/slab", poses=[OURS] * 2, score=[0, 1], widths=[0.04] * 2, depths=[0, 0])
    said = " ".join(measure(home, **KEYS).notes)
    for words in ("not read: depths, score.", "no array scores", "not at each grasp's width"):
        assert words in said
    assert "width" not in " ".join(measure(home, **KEYS | {"gripper": "so101"}).notes)


def suite_of(home, capsys):
    main(["init", str(home)])
    printed, suite = capsys.readouterr(), home / "suite.toml"
    entries = tomllib.loads(suite.read_text()).get("grasp", {}) if suite.exists() else {}
    return list(entries.values()), printed.out + printed.err


def test_init_scores_my_grasps_against_acronyms(home, measure, capsys):
    save_acronym(home)
    (home / "mine").mkdir()
    np.savez(home / "mine/slab", poses=[BY_FRAME["acronym"], pose(X, Y, Z, Z)])
    [entry], _ = suite_of(home, capsys)
    found = measure(home, **entry)
    assert [found.metrics[f"{k}_success_top100"].value for k in ("sim", "rule")] == [0.5, 0.5]


def test_init_finds_isaacs_files_and_a_folder_for_each_object(home, measure, capsys):
    (home / "meshes/slab/meshes").mkdir(parents=True)
    (home / "meshes/slab.obj").rename(home / "meshes/slab/meshes/model.obj")
    text = isaac_text(BY_FRAME["panda_hand"], "gripper_frame: /World/panda_hand")
    (home / "grasps/slab.yaml").write_text(text)
    [entry], _ = suite_of(home, capsys)
    assert measure(home, **entry).metrics["sim_success_top100"].value == 1


def test_init_names_grasps_that_have_no_mesh(home, capsys):
    save_contacts(home, {-1: np.float32([OURS])})
    (home / "grasps/predictions_slab.npz").rename(home / "grasps/predictions_7.npz")
    entries, said = suite_of(home, capsys)
    assert not entries
    assert "predictions_7.npz: found grasps in the format contact_graspnet, but no mesh" in said
