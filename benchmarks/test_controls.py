"""On the bundled sample, a perfect method gets a perfect score, and a blind one misses its limit.

These are the tests to copy. Each saves a method's answers as a user would, and scores them with the
track's own readers and metrics. Without the `bg_cases` marks, they would run on every case.
"""

import json

import numpy as np
import pytest
from PIL import Image

from benchgate.graspnet import object_poses, view_accuracy
from benchgate.trajectory.formats.waymo.messages import messages

pytestmark = pytest.mark.bg_cases(suite="suite.toml")

BASIN_MM = 2.0
UPSIDE_DOWN = np.diag([1, -1, -1, 1])


@pytest.mark.bg_cases("grasp/tight_rule/epoch1/view0")
def test_grasp_controls(grasp_case, grasp_dataset, rescore, tmp_path):
    def scored(predict):
        for shape in grasp_dataset.shapes:
            centres, turns = predict(grasp_dataset.annotations(shape))
            scores = np.ones(len(centres))
            np.savez(tmp_path / f"{shape}.npz", centers=centres, quaternions=turns, scores=scores)
        return rescore(grasp_case, predictions=tmp_path, views=None).metrics

    perfect = scored(lambda good: (good.centres_m, good.quaternions))
    blind = scored(lambda _: ([[0.0, 0.0, 0.05]], [[1.0, 0.0, 0.0, 0.0]]))
    assert perfect["rule_success_top100"] == perfect["coverage_top100"] == 1
    assert blind["rule_success_top100"] < 0.75


@pytest.mark.bg_cases("graspnet/noisy/kinect/seen")
def test_graspnet_controls(graspnet_scenes):
    """There is no perfect method to run: an AP of 1 takes 50 distinct grasps that all hold at a
    friction of 0.2, and the scenes have no labelled grasps to copy. This one knows the poses."""
    scene = graspnet_scenes[0]

    def ap(centres_m):
        """Of ten grasps along the camera's axis on each centre, turned 36 degrees apart."""
        grasps = []
        for x, y, z in centres_m:
            for turn in np.radians(np.arange(0, 360, 36)):
                rotation = [0, np.cos(turn), -np.sin(turn), 0, np.sin(turn), np.cos(turn), 1, 0, 0]
                grasps.append([-len(grasps), 0.06, 0.02, 0.02, *rotation, x, y, z - 0.02, -1])
        return view_accuracy(scene, 0, grasps).mean()

    informed = ap(object_poses(scene, 0)[:, :3, 3])
    blind = ap([(0.0, 0.0, 0.48)])
    assert informed >= 0.5 > blind


def grasp_air(observation):
    pose = np.eye(4)
    pose[:3, 3] = 0.15, 0.15, 0.28
    return pose[None]


@pytest.mark.bg_cases("clutter/antipodal/pile")
def test_clutter_controls(clutter_case, rescore):
    def cleared(**keys):
        return rescore(clutter_case, **keys).metric("declutter_rate")

    assert cleared(planner="oracle") >= 0.85
    assert cleared(planner="oracle", physics={"force_n": 0.05}) == 0
    assert cleared(planner="test_controls:grasp_air") == 0


@pytest.mark.bg_cases("trajectory/social/plaza")
def test_trajectory_controls(trajectory_case, rescore, tmp_path):
    saved = dict(np.load(trajectory_case.entry.predictions / "plaza.npz"))

    def jade_m(forecasts):
        np.savez(tmp_path / "plaza.npz", **(saved | {"samples": forecasts[:, None]}))
        return rescore(trajectory_case, predictions=tmp_path).metric("min_jade")

    assert jade_m(saved["truth"]) == pytest.approx(0, abs=1e-6)
    assert jade_m(saved["observed"][:, [-1] * 12]) > 0.5  # everyone stands still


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


@pytest.mark.bg_cases("detection/cube/hsv")
def test_detection_controls(detection_case, detection_frames, rescore, tmp_path):
    def scored(boxes):
        rows = [
            {"image_id": name, "category_id": 1, "score": 1, "bbox": [u0, v0, u1 - u0, v1 - v0]}
            for name, (u0, v0, u1, v1) in zip(detection_frames.ids, boxes, strict=True)
        ]
        (path := tmp_path / "found.json").write_text(json.dumps(rows))
        return rescore(detection_case, detector="recorded", detections=path).metrics

    true_boxes = [Image.open(label.mask).getbbox() for label in detection_frames.labels]
    perfect = scored(true_boxes)
    blind = scored([true_boxes[0]] * len(true_boxes))  # where the cube was at first
    assert (perfect["pixel_error_median_px"], perfect["ap"]) == (0, 1)
    assert blind["pixel_error_median_px"] > 0.25


@pytest.mark.bg_cases("detection/shelves/recorded")
def test_boxes_controls(detection_case, rescore, tmp_path):
    def ap(rows):
        (path := tmp_path / "found.json").write_text(json.dumps([r | {"score": 1} for r in rows]))
        return rescore(detection_case, detections=path).metric("ap")

    labels = json.loads(detection_case.entry.coco.read_text())["annotations"]
    assert ap(labels) == 1
    assert ap([row | {"bbox": [270, 190, 100, 100]} for row in labels]) < 0.01  # all in the middle


@pytest.mark.bg_cases("depth/hsv_plane/hsv/raw")
def test_depth_controls(depth_case, depth_frames, rescore, tmp_path):
    def error_mm(centres_m):
        rows = zip(depth_frames.ids, centres_m, strict=True)
        text = "".join(f"{name},{x},{y},{z}\n" for name, (x, y, z) in rows)
        (path := tmp_path / "positions.csv").write_text("frame,x_m,y_m,z_m\n" + text)
        keys = {"backend": "positions", "positions": path, "detector": None, "plane_z_m": None}
        return rescore(depth_case, **keys).metric("error_median_mm")

    true_m = depth_frames.true_centres_m
    assert error_mm(true_m) == 0
    assert error_mm([true_m[0]] * len(true_m)) > BASIN_MM  # where the cube was at first


@pytest.mark.bg_cases("depth_map/drifting/*")
def test_depth_map_controls(depth_map_case, depth_map_truth, rescore, tmp_path):
    def abs_rel(predict):
        for name, true_m in zip(depth_map_truth.ids, depth_map_truth, strict=True):
            np.save(tmp_path / f"{name}.npy", predict(true_m))
        return rescore(depth_map_case, maps=tmp_path).metric("abs_rel")

    assert abs_rel(lambda true_m: true_m) == 0
    assert abs_rel(np.ones_like) > 0.001  # everything is equally far away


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
