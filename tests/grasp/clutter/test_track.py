import json
import os
import sys
import textwrap

import numpy as np
import pytest
import trimesh
from pydantic import ValidationError

from benchgate.grasp.clutter.metrics import rates
from benchgate.grasp.clutter.track import TRACK, load_scenes, play_rounds
from benchgate.model.errors import BenchgateError
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context
from benchgate.runtime.executor import LocalExecutor

PLANNERS = """
import os, sys, time
import numpy as np

def top(seen, lower_m=0.015):
    highest = seen.points_m[seen.points_m[:, 2] > seen.points_m[:, 2].max() - 0.002]
    pose = np.eye(4)
    pose[:3, 3] = highest.mean(axis=0) - [0, 0, lower_m]
    return pose[None]

def in_vgns_frame(seen):
    [pose] = top(seen)
    pose[:3, :3] = [[0, 1, 0], [1, 0, 0], [0, 0, -1]]
    pose[2, 3] += 0.0414
    return [pose]

def jittery(seen):
    poses = top(seen)
    poses[0, :2, 3] += np.random.normal(0, 0.01, 2)
    return poses

def nosy(seen):
    print("it has", sorted(vars(seen)), seen.tsdf().shape, "mujoco" in sys.modules, os.getpid())

def give_up(seen): return np.empty((0, 4, 4))
def raises(seen): raise KeyError("weights")
def dies(seen): os._exit(3)
def hangs(seen): time.sleep(60)
def nan(seen): return np.array([np.eye(4), np.full((4, 4), np.nan)])
def scaled(seen): return top(seen) @ np.diag([2, 2, 2, 1])
def mirrored(seen): return top(seen) @ np.diag([1, 1, -1, 1])
def transposed(seen): return top(seen).transpose(0, 2, 1)
def millimetres(seen): return top(seen) * [1, 1, 1, 1000] / [[1], [1], [1], [1000]]
def with_scores(seen): return top(seen), np.ones(1)
def vectors(seen): return np.ones((3, 7))
"""


@pytest.fixture
def case_of(boxes, tmp_path):
    (tmp_path / "mine.py").write_text(PLANNERS)

    def make(**keys):
        usual = {"objects": "boxes", "planner": "oracle", "scenes": "packed", "rounds": 2}
        table = usual | {"objects_per_round": 2} | keys
        [case] = TRACK.cases("a", TRACK.entry.model_validate(table, context={"folder": tmp_path}))
        return case

    return make


def test_every_object_counts_though_its_round_has_no_attempt():
    found = rates(present=[5, 4, 3], attempts=[6, 0, 2], cleared=[5, 0, 1])
    assert (found["declutter_rate"].value, found["success_rate"].value) == (6 / 12, 6 / 8)
    assert [*rates([5], [0], [0])] == ["declutter_rate"]


def test_results_depend_on_neither_the_workers_nor_the_cache(case_of, tmp_path):
    def played(planner, workers, cache=None):
        case = case_of(planner=planner, scenes="pile", rounds=3, noise=planner != "oracle")
        context = Context(Cache(cache), LocalExecutor(workers))
        return play_rounds(case, context, load_scenes(case, context))

    assert played("mine:jittery", 1) == played("mine:jittery", 3)
    first = played("oracle", 1, tmp_path / "cache")
    assert first == played("oracle", 1, tmp_path / "cache") == played("oracle", 2)


def test_seeds_change_the_planners_dice_and_never_the_layouts(case_of):
    case, context = case_of(planner="mine:jittery", seeds=[0, 1]), Context()
    scenes = [load_scenes(own, context) for own in case.by_seed.values()]
    first, second = (play_rounds(own, context, scenes[0]) for own in case.by_seed.values())
    assert scenes[0].layouts == scenes[1].layouts
    assert first[0].attempts[0].pose != second[0].attempts[0].pose


def test_frames_options_and_giving_up(case_of):
    def measured(**keys):
        return TRACK.measure(case_of(objects_per_round=1, **keys), Context())

    def cleared(**keys):
        return measured(**keys).metrics["declutter_rate"].value

    assert cleared(planner="mine:top") == cleared(planner="mine:in_vgns_frame", frame="vgn") > 0
    assert cleared(planner="mine:top", options={"lower_m": -0.05}) == 0
    assert cleared(planner="mine:give_up") == 0
    assert any("`frame`" in note for note in measured(planner="mine:in_vgns_frame", rounds=3).notes)


def test_a_planner_sees_only_images_and_is_loaded_once(case_of, capsys):
    TRACK.measure(case_of(planner="mine:nosy", python=sys.executable, workers=1), Context())
    first, second = capsys.readouterr().out.splitlines()
    assert first == second
    assert first.startswith("it has ['cameras', 'depth_m', 'table_z_m'] (1, 40, 40, 40) False")
    assert not first.endswith(f" {os.getpid()}")


@pytest.mark.parametrize(
    ("planner", "message"),
    [
        ("raises", "KeyError: 'weights' .*mine.py, line"),
        ("dies", "exited with status 3"),
        ("hangs", "no answer in 4 s"),
        ("nan", "finite numbers"),
        ("scaled", "scaled or not at right angles"),
        ("mirrored", "mirrored"),
        ("transposed", "last row"),
        ("millimetres", "millimetres"),
        ("with_scores", "no regular array"),
        ("vectors", r"shape \(N, 4, 4\)"),
        ("absent", "no attribute 'absent'"),
    ],
)
def test_a_planners_fault_is_an_error_that_names_the_round(case_of, planner, message):
    case = case_of(
        planner=f"mine:{planner}", rounds=1, timeout_s=4.0 if planner == "hangs" else 60.0
    )
    with pytest.raises(BenchgateError, match=f"^round 0: mine:{planner}: .*{message}"):
        TRACK.measure(case, Context())


@pytest.mark.parametrize("kind", ["pile", "packed"])
def test_layouts_rest_on_the_table_whatever_the_hand_and_the_masses(case_of, kind, tmp_path):
    keys = {"scenes": kind, "rounds": 3, "objects_per_round": 4}
    scenes = load_scenes(case_of(**keys, layouts="a.json"), Context())
    other = {"gripper": "so101", "physics": {"friction": 1}, "meshes": {"mass_kg": 0.7}}
    load_scenes(case_of(**keys, **other, layouts="b.json"), Context())
    assert (tmp_path / "a.json").read_text() == (tmp_path / "b.json").read_text()
    for layout in scenes.layouts:
        meshes = []
        for shape, scale, pose in layout:
            mesh = trimesh.load(tmp_path / f"boxes/{shape}.stl").apply_scale(scale)
            mesh.apply_transform(trimesh.transformations.quaternion_matrix(pose[3:]))
            meshes.append(mesh.apply_translation(pose[:3]))
            assert kind == "pile" or np.abs(pose[4:6]).max() < 1e-3
        assert min(mesh.bounds[0, 2] for mesh in meshes) == pytest.approx(0.05, abs=1e-4)
        assert all(0 < mesh.centroid.min() < mesh.centroid.max() < 0.3 for mesh in meshes)


def test_saved_layouts_are_used_and_checked(case_of, boxes, tmp_path):
    def load(**keys):
        return load_scenes(case_of(layouts="kept.json", **keys), Context())

    made, path = load(), tmp_path / "kept.json"
    saved = json.loads(path.read_text())
    row = saved["scenes"]["packed"][1][0]
    row[2] += 0.001
    path.write_text(json.dumps(saved))
    moved = load()
    assert moved.layouts[1][0].pose[0] == row[2]
    assert [a == b for a, b in zip(made.truths, moved.truths, strict=True)] == [True, False]

    for keys, why in (
        ({"rounds": 3}, "rounds = 2, and not 3"),
        ({"objects_per_round": 1}, "objects_per_round = 2"),
        ({"meshes": {"shapes": {"cube": {"scale": 0.5}}}}, "other meshes: cube changed"),
    ):
        with pytest.raises(BenchgateError, match=f"made for {why}.*Delete it to make them again"):
            load(**keys)
    for column, value, message in (
        (0, "ball", "the object 'ball'"),
        (1, 0.1, "the scale 0.1"),
        (2, float("nan"), "finite"),
        (2, 5.0, "outside the workspace"),
        (5, 3.0, "quaternion"),
    ):
        saved["scenes"]["packed"][1][0] = [*row[:column], value, *row[column + 1 :]]
        path.write_text(text := json.dumps(saved))
        with pytest.raises(BenchgateError, match=message):
            load()
        assert path.read_text() == text


def test_an_object_that_is_too_large_is_refused_by_name(case_of, boxes):
    trimesh.creation.box([0.35, 0.02, 0.02]).export(boxes / "broom.stl")
    with pytest.raises(BenchgateError, match=r"broom.stl: found an object 0.35 m long"):
        load_scenes(case_of(), Context())


def test_a_set_that_never_rests_is_refused_by_name(case_of, tmp_path):
    """A misplaced centre of mass topples a pole out of the workspace, wherever it stands."""
    (tmp_path / "poles").mkdir()
    (tmp_path / "poles/lamp.urdf").write_text(
        '<robot name="a"><link name="a"><inertial><origin xyz="0.1 0 0.5"/><mass value="0.1"/>'
        '</inertial><collision><geometry><box size="0.02 0.02 0.29"/></geometry></collision></link>'
        "</robot>"
    )
    with pytest.raises(BenchgateError, match="lamp: found that nothing came to rest"):
        load_scenes(case_of(objects="poles", rounds=1, objects_per_round=1), Context())
    assert not list(tmp_path.glob("*.json"))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"planner": "antipodel"}, "did you mean 'antipodal'"),
        ({"frame": "vgn"}, "frame is for your own planner"),
        ({"planner": "a:b", "frame": "graspnet"}, "no frame 'graspnet'"),
        ({"physics": {"test": "lift"}}, "physics.test has no meaning"),
        ({"physics": {"force_n": 0}}, "force_n"),
        ({"rounds": 10**6}, "less than or equal to 10000"),
        ({"scenes": "heap"}, "'pile' or 'packed'"),
    ],
)
def test_keys_that_cannot_work_are_refused(case_of, keys, message):
    with pytest.raises(ValidationError, match=message):
        case_of(**keys)


def test_the_gate_and_the_report(case_of, bench):
    def entry(name, planner, extra=""):
        return textwrap.dedent(f"""
            [clutter.{name}]
            objects = "boxes"
            planner = "{planner}"
            scenes = "packed"
            rounds = 6
            objects_per_round = 1
            {extra}
        """)

    gate = "gates.declutter_rate = { min = 0.5 }"
    suite = entry("shown", "oracle") + entry("gated", "oracle", gate)
    ran = bench(suite + entry("mine", "antipodal"), "--bg-update-baseline")
    assert ran.outcomes == {
        "clutter/shown/packed": "known_miss",
        "clutter/gated/packed": "failed",
        "clutter/mine/packed": "passed",
    }
    assert "not the papers' pybullet" in ran.output

    ran = bench(entry("mine", "mine:top", "options = { lower_m = -0.05 }"), "-k", "mine")
    case = ran.cases["clutter/mine/packed"]
    assert (ran.status, case["outcome"]) == (1, "failed")
    attempts, endings, by_object = (table["rows"] for table in case["tables"])
    assert (attempts, endings) == ([["missed", 12, 0]], [["two failures", 6, 6]])
    assert np.sum([row[1:] for row in by_object], axis=0).tolist() == [6, 12, 0]
    assert [picture["item"] for picture in case["pictures"]] == ["round 0", "round 1", "round 2"]
