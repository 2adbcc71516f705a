"""Poses on a manifest, whose labels are in a world and whose objects the entry describes."""

import json

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from benchgate.model.errors import InputError

CUBE = {"shape": "box", "size_m": 0.03}


@pytest.fixture
def saved(tmp_path):
    """Write each label's pose in the camera, after a change of the model's frame."""

    def saved(manifest, turn_deg=0, origin_mm=(0, 0, 0), in_camera=True):
        document, rows = json.loads(manifest.read_text()), ["frame,object,R,t"]
        axes, eye = (
            np.array(document["camera"]["R_cw"]) * (1, -1, -1),
            document["camera"]["cam_pos"],
        )
        axes, eye = (axes, eye) if in_camera else (np.eye(3), np.zeros(3))
        for frame in document["frames"]:
            for name, label in frame.get("objects", {"cube": frame}).items():
                yaw = Rotation.from_euler("z", label["gt_yaw_deg"] + turn_deg, degrees=True)
                shift = 1000 * np.subtract(label["gt_xyz"], eye) + yaw.apply(origin_mm)
                cells = (
                    " ".join(map(str, x.ravel())) for x in (axes.T @ yaw.as_matrix(), shift @ axes)
                )
                rows.append(",".join([frame["png"].rpartition("/")[2], name, *cells]))
        (path := tmp_path / "found.csv").write_text("\n".join(rows))
        return {"bop": None, "manifest": manifest, "poses": path}

    return saved


def test_a_cube_may_be_turned_by_a_quarter_but_not_an_eighth(scored, values, saved, cubes):
    measured = scored(**saved(cubes / "manifest.json", 90), object=CUBE, errors=None)
    assert (values(measured)["ar"], values(measured)["add_s_recall"]) == (1, 1)
    assert measured.notes == []
    eighth = values(scored(**saved(cubes / "manifest.json", 45), object=CUBE))
    assert eighth["rotation_error_median_deg"] == pytest.approx(45)
    assert eighth["ar_mssd"] == pytest.approx(0.4)  # a corner moves by 0.312 of the diagonal


def test_several_objects(scored, saved, sample):
    objects = {"red_cube": CUBE, "blue_cylinder": {"shape": "cylinder", "size_m": [0.03, 0.05]}}
    keys = saved(sample / "perception/tabletop/manifest.json", 45)
    (table,) = scored(**keys, objects=objects, frames=[0, 2], errors="mssd").tables
    assert table.rows == [["red_cube", pytest.approx(0.4), 2], ["blue_cylinder", 1, 2]]


def test_a_mesh_keeps_its_own_origin_and_turns_about_its_middle(scored, saved, cubes, tmp_path):
    trimesh.creation.box((30, 30, 30)).apply_translation((40, 0, 15)).export(tmp_path / "cube.stl")
    mesh = {"shape": "mesh", "mesh": "cube.stl", "scale": 0.001}
    keys = saved(cubes / "manifest.json", 90, (-40, 0, -15))
    assert scored(**keys, object=mesh).metrics["ar_mssd"].value == 0
    measured = scored(**keys, object=mesh | {"symmetries": {"z": 4}})
    assert measured.metrics["ar_mssd"].value == 1
    assert measured.metrics["translation_error_median_mm"].value == pytest.approx(0, abs=1e-6)
    assert "its origin, 42.7 mm from there" in measured.notes[0]
    assert "not its middle" in scored(**saved(cubes / "manifest.json"), object=mesh).notes[0]
    with pytest.raises(InputError, match="set `scale`"):
        scored(**keys, object=mesh | {"scale": 1})


def test_poses_in_the_world_are_named(scored, saved, cubes):
    measured = scored(**saved(cubes / "manifest.json", in_camera=False), object=CUBE)
    assert "not the world's" in measured.notes[0]


def test_what_a_manifest_lacks_is_named(scored, saved, copied, edit):
    keys = saved(copied / "manifest.json") | {"object": CUBE}
    edit(copied, lambda manifest: manifest["camera"].update(distortion=[0.01, 0, 0, 0, 0]))
    assert "without the lens's distortion" in scored(**keys).notes[-1]
    with pytest.raises(InputError, match="a pinhole, for VSD"):
        scored(**keys, errors="vsd")
    edit(copied, lambda manifest: manifest["frames"][3].pop("gt_yaw_deg"))
    with pytest.raises(InputError, match="pose_003: found a label with no orientation"):
        scored(**keys)
