"""The compiled shortcuts, against the protocol written out plainly."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchgate.graspnet import object_poses
from benchgate.graspnet.data import Outcome
from benchgate.graspnet.engines import contacts
from benchgate.graspnet.engines.views import Views, rank
from benchgate.graspnet.formats.models import read_model
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.graspnet.metrics.accuracy import accuracy
from benchgate.runtime.cache import Cache


def plainly(grasps, clouds, table):
    """Each ranked grasp's row and object, whether it is empty, and whether it is flagged."""
    kept = []
    for row in np.argsort(-grasps[:, 0], kind="stable"):
        near = np.linalg.norm(grasps[kept, 13:16] - grasps[row, 13:16], axis=1) < 0.03
        alike = (grasps[kept, 4:13] @ grasps[row, 4:13] - 1) / 2 > np.cos(np.pi / 6)
        kept += [] if (near & alike).any() else [row]
    found, points = [], np.vstack([*clouds, table])
    for row in kept:
        _, width, _, depth, *rotation, x, y, z, _ = grasps[row]
        owner = np.argmin([np.linalg.norm(cloud - (x, y, z), axis=1).min() for cloud in clouds])
        if len(found) < 50 and sum(other[1] == owner for other in found) < 10:
            low, high = clouds[owner].min(axis=0) - 0.05, clouds[owner].max(axis=0) + 0.05
            inside = points[((points > low) & (points < high)).all(axis=1)]
            ahead, aside, across = ((inside - (x, y, z)) @ np.reshape(rotation, (3, 3))).T
            hand = (abs(across) < 0.01) & (abs(aside) < width / 2 + 0.01)
            level, palm = (
                hand & (ahead > -0.02) & (ahead < depth),
                hand & (abs(ahead + 0.025) < 0.005),
            )
            empty = (level & (abs(aside) <= width / 2)).sum() < 10
            found.append(
                (row, owner, empty, empty or (palm | level & (abs(aside) > width / 2)).any())
            )
    return found


@pytest.mark.parametrize("seed", range(8))
def test_random_grasps_rank_and_collide_as_the_protocol_says(sample, seed):
    generator, count, view = np.random.default_rng(seed), (40, 400)[seed % 2], seed // 4
    [scene] = read_scenes(sample / "graspnet", [100 + seed % 5], "kinect")
    objects = 5 - seed % 3
    models = [read_model(scene.root, n, Cache(None)) for n in scene.object_ids[:objects]]
    poses, camera = object_poses(scene, view)[:objects], scene.camera_to_table[view]
    grasps = np.column_stack(
        [
            generator.integers(0, 30, count),  # with ties
            generator.uniform(0.02, 0.1, (count, 2)),
            generator.uniform(-0.03, 0.12, count),
            Rotation.from_quat(generator.normal(size=(count, 4))).as_matrix().reshape(-1, 9),
            poses[generator.integers(0, objects, count), :3, 3]
            + generator.normal(0, 0.012, (count, 3)),
            np.zeros(count),
        ]
    )
    across, down = np.linspace(-0.5, 0.5, 125), np.linspace(-0.05, 0, 6)
    lattice = np.stack(np.meshgrid(across, across, down, [1]), axis=-1).reshape(-1, 4)
    clouds = [m.samples_m @ p[:3, :3].T + p[:3, 3] for m, p in zip(models, poses, strict=True)]
    ranking = rank(Views(models, poses[None], camera[None], [grasps]))
    columns = (ranking.rows, ranking.objects, ranking.outcomes == Outcome.EMPTY, ranking.flagged)
    found = [
        grasp for grasp in zip(*(column[0] for column in columns), strict=True) if grasp[0] >= 0
    ]
    assert found == plainly(grasps, clouds, (lattice @ np.linalg.inv(camera).T)[:, :3])
    assert ranking.tied[0]


@pytest.mark.parametrize(
    ("values", "place"),
    [
        ((0.0004, -0.0001, 0.0002), 0.304806),
        ((0.0004, 0.0001, 0.0002), 0.625),
        ((0.0009, 0.0005, 0.0002), np.nan),
        ((0.0004, 0.0, -0.0004), np.nan),
    ],
)
def test_the_parabola(values, place):
    assert contacts.crossing(0.5, 1.0, *values) == pytest.approx(place, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    ("offset_m", "outcome", "frictions"),
    [
        (0.001, "HOLDS", (0.2, 0.4)),
        (0.018, "HOLDS", (0.6, 0.8, 1.0)),
        (0.027, "TOO_SLIPPERY", (-1,)),
        (0.036, "NO_CONTACT", (-1,)),
    ],
)
def test_a_line_further_from_a_balls_centre_needs_more_friction(offset_m, outcome, frictions):
    nodes = np.indices((41, 41, 41)).T * 0.002 - 0.04
    grid = (np.ascontiguousarray(np.linalg.norm(nodes, axis=-1)) - 0.03, (-0.04,) * 3, 0.002)
    found, friction = contacts.close(grid, (0.0003, offset_m, 0.0007), (1.0, 0.0, 0.0), 0.08)
    assert (Outcome(found).name, friction in frictions) == (outcome, True)


@pytest.mark.parametrize(("score", "ap"), [(0.2, 0.089984), (0.6, 0.089984 * 2 / 3), (-1, 0)])
def test_the_ap_of_one_grasp(score, ap):
    assert accuracy(np.array([score]), 50).mean() == pytest.approx(ap, abs=1e-6)
