"""On the bundled sample, a perfect method passes each track's headline, and a blind one fails.

These are the tests to copy: each asks for a data fixture, scores a method with the track's public
functions, and asserts. Without the `bg_cases` marks, they would run on every case of your suite.
"""

import numpy as np
import pytest

from benchgate.grasp import match
from benchgate.graspnet import object_poses, view_accuracy
from benchgate.perception import depth_map_errors, distances
from benchgate.trajectory import score

pytestmark = pytest.mark.bg_cases(suite="suite.toml")

BASIN_MM = 2.0


@pytest.mark.bg_cases("grasp/tight_rule/epoch1/view0")
def test_grasp_controls(grasp_dataset):
    def success(predict):
        rates = []
        for shape in grasp_dataset.shapes:
            good = grasp_dataset.annotations(shape)
            matches = match(*predict(good), good.centres_m, good.quaternions)
            rates.append(matches.success.mean())
        return np.mean(rates)

    perfect = success(lambda good: (good.centres_m, good.quaternions))
    blind = success(lambda _: ([[0.0, 0.0, 0.05]], [[1.0, 0.0, 0.0, 0.0]]))
    assert perfect >= 0.75 > blind


@pytest.mark.bg_cases("graspnet/noisy/kinect/seen")
def test_graspnet_controls(graspnet_scenes):
    scene = graspnet_scenes[0]

    def ap(centres_m):
        """Of ten grasps along the camera's axis on each centre, turned 36 degrees apart."""
        grasps = []
        for x, y, z in centres_m:
            for turn in np.radians(np.arange(0, 360, 36)):
                rotation = [0, np.cos(turn), -np.sin(turn), 0, np.sin(turn), np.cos(turn), 1, 0, 0]
                grasps.append([-len(grasps), 0.06, 0.02, 0.02, *rotation, x, y, z - 0.02, -1])
        return view_accuracy(scene, 0, grasps).mean()

    perfect = ap(object_poses(scene, 0)[:, :3, 3])
    blind = ap([(0.0, 0.0, 0.48)])
    assert perfect >= 0.5 > blind


@pytest.mark.bg_cases("trajectory/constant_velocity/plaza")
def test_trajectory_controls(trajectory_scenes):
    some = list(trajectory_scenes)[::10]  # neighbouring scenes overlap

    def jade_m(forecast):
        return np.mean([score(forecast(s), s.truth)["min_jade"] for s in some])

    perfect = jade_m(lambda scene: scene.truth)
    blind = jade_m(lambda scene: scene.observed[:, [-1] * 12])  # everyone stands still
    assert perfect <= 0.5 < blind


@pytest.mark.bg_cases("detection/cube/hsv")
def test_detection_controls(detection_frames):
    true_uv = detection_frames.true_uv
    perfect = np.median(distances(true_uv, true_uv))
    blind = np.median(distances((320, 240), true_uv))  # the middle of every image
    assert perfect <= 0.25 < blind


@pytest.mark.bg_cases("depth/exact/truth/raw")
def test_depth_controls(depth_frames, depth_estimates):
    def error_mm(centres_m):
        return 1000 * np.median(distances(centres_m, depth_frames.true_centres_m))

    perfect = error_mm(depth_estimates.centres_m)  # fitted to the renderer's own depth
    blind = error_mm(depth_frames.true_centres_m.mean(axis=0))  # where the cube usually is
    assert perfect <= BASIN_MM < blind


@pytest.mark.bg_cases("depth_map/drifting/*")
def test_depth_map_controls(depth_map_truth):
    true_m = next(iter(depth_map_truth))

    def abs_rel(predicted_m):
        return depth_map_errors(predicted_m, true_m, depth_map_truth.cap_m)["abs_rel"]

    perfect = abs_rel(true_m)
    blind = abs_rel(np.ones_like(true_m))  # everything is a metre away
    assert perfect <= 0.001 < blind
