"""A researcher's own meshes, from the suite and the commands, in physical simulation."""

import base64
import io
import sys

import numpy as np
import pytest
from PIL import Image

from benchgate.cli.main import main
from benchgate.grasp.formats.dataset import annotation_files
from benchgate.grasp.track import TRACK
from benchgate.model.errors import InputError

HASTY = {"predictions": "hasty", "format": "text", "engine": "mujoco"}
MESHES = HASTY | {"objects": "dataset/meshes", "meshes": {"density_kg_m3": 1000}}
URDFS = HASTY | {"objects": "dataset/urdf", "physics": {"mass_scale": 1000}}


def rates(measurement):
    values = measurement.metrics["sim_success_top100"].values
    return dict(zip(measurement.items.ids, values.tolist(), strict=True))


@pytest.fixture(scope="module")
def hasty(sample, measure):
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "pybullet", None)
        return measure(sample / "grasp", **URDFS)


def test_a_row_says_which_engine_scored_it(hasty):
    assert hasty.labels == {"engine": "mujoco", "gripper": "gpnet", "test": "hold"}
    assert (hasty.settings["engine"], hasty.settings["physics"]["force_n"]) == ("mujoco", 40)
    [note] = hasty.notes
    assert note.startswith("Outcomes: ")
    assert f"success {round(20 * sum(rates(hasty).values()))}" in note


def test_shapes_are_listed_worst_first_with_their_outcomes(hasty):
    table = hasty.tables[0]
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    assert [row["sim all"] for row in rows] == sorted(rates(hasty).values())
    for row in rows:
        assert row["success"] == round(20 * rates(hasty)[row["shape"]])
        assert sum(row[label] for label in table.columns[table.columns.index("success") :]) == 20


def test_pictures_show_the_commonest_failure_or_the_shapes_asked_for(hasty):
    counts = dict(next(t for t in hasty.tables if t.title == "Simulation outcomes").rows)
    commonest = max(counts.keys() - {"success"}, key=counts.get)
    pictures = hasty.draw(())
    assert [f"{p.item}: {commonest}, as" in p.caption for p in pictures] == [True, True]
    image = Image.open(io.BytesIO(base64.b64decode(pictures[0].png_base64))).convert("RGB")
    red, green, blue = np.array(image, dtype=int).transpose(2, 0, 1)
    for colour in (blue - red > 50, (red - blue > 90) & (green - blue > 50), red - green > 100):
        assert colour.sum() > 20
    assert [p.item for p in hasty.draw(["can", "block", "stamp", "carton"])] == [
        "can",
        "block",
        "stamp",
    ]


def test_a_bad_mesh_or_file_costs_only_its_own_shape(copied, measure):
    keys = MESHES | {"predictions": "careful/epoch1/view0", "format": "npz"}
    whole = rates(measure(copied, **keys))
    (copied / "dataset/meshes/can.obj").write_text("v 0 0 0\n")
    (copied / "dataset/meshes/carton.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    np.savez(copied / "careful/epoch1/view0/block.npz", poses=np.zeros((1, 4, 4)))
    found = measure(copied, **keys)
    assert min(whole.values()) > 0
    assert rates(found) == whole | {"can": 0, "carton": 0, "block": 0}
    for name, fault in zip(
        ("can.obj", "block.npz, poses, pose 0", "carton.obj"), found.faults, strict=True
    ):
        assert name in fault


def test_a_shape_may_have_its_own_mass(sample, measure):
    meshes = {"density_kg_m3": 1000, "shapes": {"can": {"mass_kg": 9}}}
    found = rates(measure(sample / "grasp", **MESHES | {"meshes": meshes}))
    assert [shape for shape, rate in found.items() if not rate] == ["can"]
    with pytest.raises(InputError, match="no bare mesh 'cna'"):
        measure(sample / "grasp", **MESHES | {"meshes": {"shapes": {"cna": {}}}})
    with pytest.raises(InputError, match="no bare mesh to score"):
        measure(sample / "grasp", **URDFS, meshes={"scale": 2})


@pytest.mark.parametrize("gripper", ["panda", "so101"])
def test_annotate_finds_positives_on_a_can_and_they_replay(tmp_path, measure, capsys, gripper):
    import trimesh

    (tmp_path / "meshes").mkdir()
    radius = 33 if gripper == "panda" else 20
    trimesh.creation.cylinder(radius, segment=[(0, 0, 0), (0, 0, 115)]).export(
        tmp_path / "meshes/can.ply"
    )
    (tmp_path / "meshes/torn.obj").touch()
    options = f"--engine mujoco --gripper {gripper} --scale 0.001 --mass-kg 0.35".split()
    words = ["grasp", "annotate", f"{tmp_path}/meshes", f"--out={tmp_path}", "--count=50"]
    assert main([*words, *options]) == 2
    assert "torn.obj" in capsys.readouterr().err
    centres, quaternions, lifted = map(np.load, annotation_files(tmp_path, "can"))
    assert lifted.sum() >= 25

    np.savez(tmp_path / "can", centers=centres, quaternions=quaternions, scores=lifted)
    keys = {"dataset_root": ".", "predictions": "can.npz", "objects": "meshes", "engine": "mujoco"}
    found = measure(tmp_path, **keys, gripper=gripper, meshes={"scale": 0.001, "mass_kg": 0.35})
    assert rates(found) == {"can": lifted.mean()}
    assert found.metrics["sim_success_top50"].value == 1


def on_boxes(folder, measure, boxes, centres_m, quaternion=(1, 0, 0, 0), **keys):
    """Measure the same grasps on boxes, each given by two corners."""
    import trimesh

    for name, bounds in boxes.items():
        trimesh.creation.box(bounds=bounds).export(folder / f"{name}.obj")
        count = len(centres_m)
        arrays = {"quaternions": [quaternion] * count, "scores": np.linspace(0.9, 0.6, count)}
        np.savez(folder / name, centers=centres_m, **arrays)
    return measure(folder, engine="mujoco", gripper="panda", objects=".", predictions=".", **keys)


@pytest.mark.parametrize("base_m", [-0.0145, -0.0045, 0, 0.004])
def test_the_ground_is_at_the_base_of_a_thin_plate(tmp_path, measure, base_m):
    """The tips are 1 mm above the base, and then 3 mm below it."""
    plate = {"plate": [(-0.02, -0.02, base_m), (0.02, 0.02, base_m + 0.009)]}
    found = on_boxes(tmp_path, measure, plate, [(0, 0, base_m + z) for z in (0.0098, 0.0058)])
    assert "Outcomes: success 1, collision with ground 1." in found.notes
    assert any("at its base" in note for note in found.notes) == bool(base_m)


@pytest.mark.parametrize("base_m", [-0.05, 0, 0.2])
def test_suppression_knows_where_the_ground_is(tmp_path, measure, base_m):
    block = {"block": [(-0.02, -0.02, base_m), (0.02, 0.02, base_m + 0.1)]}
    centres_m, side = [(0, 0, base_m - 0.01), (0, 0, base_m + 0.04)], (0.5**0.5, 0.5**0.5, 0, 0)
    found = on_boxes(tmp_path, measure, block, centres_m, side, suppress=True)
    assert rates(found) == {"block": 1}
    assert "Suppression kept 1 of 2." in found.notes


def test_a_shared_note_gives_each_shapes_own_figure(tmp_path, measure):
    tops = {"a": 0.08, "b": 0.4, "c": 0.08}
    boxes = {name: [(-0.02, -0.02, 0), (0.02, 0.02, top)] for name, top in tops.items()}
    [note, _] = on_boxes(tmp_path, measure, boxes, [(0, 0, 0.07)]).notes
    assert note.endswith("water: 0.128 kg. Likewise b (0.64 kg), c.")


def test_every_heading_and_outcome_is_defined(sample, measure):
    found = measure(sample / "grasp", **URDFS, dataset_root="dataset")
    words = {*found.labels, *(heading for table in found.tables for heading in table.columns)}
    words |= {row[0] for table in found.tables[2:] for row in table.rows}
    assert {"score above", "object fallen", "not matched"} <= words
    assert words <= {*TRACK.labels, *(spec.heading for spec in TRACK.metrics.values())}
