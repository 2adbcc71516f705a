"""The official evaluator's answers."""

import json

import numpy as np
import pytest

from benchgate.graspnet import GraspNetEval, object_poses
from benchgate.graspnet.data import Outcome
from benchgate.graspnet.engines import contacts
from benchgate.graspnet.evaluation import evaluate, notes_on
from benchgate.graspnet.formats.dump import read_view, view_path
from benchgate.graspnet.formats.models import read_model
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.graspnet.legacy.evaluator import stacked
from benchgate.graspnet.metrics.specs import pooled
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context


@pytest.mark.parametrize(
    ("dump", "covered", "distinct", "flagged"),
    [
        ("good", 0.870660, 23.5, 298 / 800),
        ("poor", 0.319444, 3.5625, 605 / 728),
        ("repeats", 0.590278, 5, 0),
    ],
)
def test_every_grasp_and_every_array(data, expected, dump, covered, distinct, flagged):
    answers = json.loads((expected / f"graspnet/{dump}.json").read_text())
    scenes = read_scenes(data / "graspnet", [100, 160], "kinect")
    scored = evaluate(scenes, data / "graspnet/dumps" / dump, Context())
    for ranked in scored:
        ranking = ranked.ranking
        for v, view in enumerate(answers["scenes"][ranked.scene.name]["views"]):
            found = {
                "rows": ranking.rows,
                "object_ids": np.array(ranked.scene.object_ids)[ranking.objects],
                "friction_scores": ranking.friction,
                "collision": ranking.flagged,
                "empty": ranking.outcomes == Outcome.EMPTY,
            }
            for name, values in found.items():
                assert values[v, ranking.rows[v] >= 0].tolist() == view[name], (v, name)
    assert np.array_equal(stacked(scored), np.load(expected / f"graspnet/{dump}_accuracy.npy"))
    values = [metric.value for metric in pooled(scored).values()]
    assert values[:3] == pytest.approx([answers[n] for n in ("ap", "ap_0.8", "ap_0.4")], abs=1e-12)
    assert values[3:] == pytest.approx([flagged, covered, distinct], abs=1e-6)
    assert [note[:18] for note in notes_on(scored)] == ["repeats inflate AP"] * (dump == "repeats")


def test_the_flat_box_whose_scores_rest_on_rounding(expected):
    box = json.loads((expected / "graspnet/flat_box.json").read_text())
    nodes = box["origin"] + box["cell"] * np.indices(box["dims"]).T
    distances = np.ascontiguousarray((np.abs(nodes) - box["half_sizes"]).max(axis=-1))
    grid = (distances, tuple(box["origin"]), box["cell"])
    scores = [
        contacts.close(
            grid, tuple(g["centre"]), tuple(g["axis"] / np.linalg.norm(g["axis"])), g["width"]
        )[1]
        for g in box["grasps"]
    ]
    assert scores == [grasp["friction_score"] for grasp in box["grasps"]]


def test_contact_points_and_normals(data, expected):
    root, compared = data / "graspnet", 0
    for answer in json.loads((expected / "graspnet/good_contacts.json").read_text()):
        [scene] = read_scenes(root, [int(answer["scene"][-4:])], "kinect")
        model = read_model(root, answer["object_id"], Cache(None))
        pose = object_poses(scene, 0)[scene.object_ids.index(answer["object_id"])]
        grasp = read_view(view_path(root / "dumps/good", scene, 0), 0.1).grasps[answer["row"]]
        centre = np.linalg.inv(pose).astype(np.float32) @ [
            *(grasp[13:16] + grasp[3] * grasp[4:13:3]),
            1,
        ]
        axis = pose[:3, :3].T @ grasp[5:13:3]
        grid = (model.distances_m, tuple(model.origin_m), model.cell_m)
        for sign, point, normal in zip((1, -1), answer["points"], answer["normals"], strict=True):
            if point is not None:
                along = tuple(sign * axis / np.linalg.norm(axis))
                found = contacts.touch(grid, tuple(centre[:3]), along, grasp[1])
                assert found == pytest.approx(point, abs=1e-9)
                assert abs(np.dot(contacts.normal_at(grid, found), normal)) == pytest.approx(1)
                compared += 1
    assert compared == 99


def test_the_drop_in_returns_the_official_lists(data, expected):
    root = data / "graspnet"
    views = json.loads((expected / "graspnet/poor.json").read_text())["scenes"]["scene_0160"][
        "views"
    ]
    lists = GraspNetEval(str(root), "kinect").eval_scene(160, root / "dumps/poor", return_list=True)
    for v, (accuracy, grasps, scores, flags) in enumerate(zip(*lists, strict=True)):
        saved = np.load(root / f"dumps/poor/scene_0160/kinect/{v:04d}.npy")[views[v]["rows"]]
        saved[:, 1] = saved[:, 1].clip(0, 0.1)
        assert np.array_equal(grasps, saved)
        assert (scores.tolist(), flags.tolist()) == (
            views[v]["friction_scores"],
            views[v]["collision"],
        )
        assert accuracy.mean() == pytest.approx(views[v]["ap"], abs=1e-12)
