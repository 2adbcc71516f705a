"""The protocol written out slowly, from the files to the accuracies, beside the compiled one."""

import math
from collections import defaultdict
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from benchgate.graspnet import GraspNetEval, object_poses
from benchgate.graspnet.data import Outcome
from benchgate.graspnet.engines.views import Views, rank
from benchgate.graspnet.formats.models import read_model
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.runtime.cache import Cache

FRICTIONS = (0.2, 0.4, 0.6, 0.8, 1.0, 1.2)


def single(values):
    return np.float32(values).astype(np.float64)


def moved(points, pose):
    return points @ pose[:3, :3].T + pose[:3, 3]


def table_seen_from(camera):
    across, down = np.linspace(-0.5, 0.5, 125), np.linspace(-0.05, 0, 6)
    lattice = np.stack(np.meshgrid(across, across, down), axis=-1).reshape(-1, 3)
    return moved(lattice, np.linalg.inv(camera))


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


class PlainObject:
    """An object's surface samples, and fingers that walk through its distance grid."""

    def __init__(self, folder):
        vertices, voxels = trimesh.load(folder / "nontextured.ply").vertices, defaultdict(list)
        corner = vertices.min(axis=0) - 0.004
        for vertex in np.array(vertices):
            voxels[tuple(np.floor((vertex - corner) / 0.008))].append(vertex)
        self.samples = np.array([np.mean(own, axis=0) for own in voxels.values()])
        numbers = np.array((folder / "textured.sdf").read_text().split(), float)
        self.origin, self.cell = numbers[3:6], numbers[6]
        self.grid = numbers[7:].reshape(numbers[:3].astype(int), order="F")

    def cells(self, points):
        return single(points) * (1 / self.cell) - self.origin * (1 / self.cell)

    def values(self, cells):
        inside = ((cells >= 0) & (cells < self.grid.shape)).all(axis=1)
        return np.where(inside, map_coordinates(self.grid, cells.T, order=1, mode="nearest"), 1)

    def on_surface(self, cells):
        return abs(self.values(cells)) < self.cell * math.sqrt(2) / 2

    def contact(self, centre, axis, width):
        count = max(3, int(1 / self.cell * width))
        steps = np.linspace(0, width / 2, count)[:, None]
        path = self.cells(centre - width / 2 * axis + steps * axis)
        values = self.values(path)
        for i in np.flatnonzero(self.on_surface(path)):
            if i < count - 1 and abs(values[i + 1]) < abs(values[i]):
                continue
            three = np.clip(i, 1, count - 2) + np.array([-1, 0, 1])
            start, second, _ = path[three]
            along = (second - start) / np.linalg.norm(second - start)
            k = np.flatnonzero(along)[0]
            places = (path[three] - start)[:, k] / along[k]
            a, b, c = np.linalg.solve(np.vander(places), values[three])
            if abs(a) >= 1e-10:
                roots = [r.real for r in np.roots([a, b, c]) if not r.imag and 0 <= r.real <= 10]
                place = min(roots, default=-b / (2 * a))
                if abs(place) <= 1:
                    return self.cell * single(start + place * along) + self.origin
        return None

    def normal(self, point):
        steps = np.array(list(product((-1, 0, 1), repeat=3)))
        lengths = np.linalg.norm(steps, axis=1, keepdims=True)
        probes = self.cells(point) + 1.5 * steps / np.maximum(lengths, 1)
        if not self.on_surface(self.cells(point)[None])[0]:
            return None
        near = probes[self.on_surface(probes)]
        return single(np.linalg.svd(near - near.mean(axis=0))[2][-1])

    def friction(self, grasp, pose):
        rotation = grasp[4:13].reshape(3, 3)
        centre = moved(grasp[13:16] + grasp[3] * rotation[:, 0], single(np.linalg.inv(pose)))
        axis = pose[:3, :3].T @ rotation[:, 1]
        ends = [
            self.contact(centre, sign * axis / np.linalg.norm(axis), grasp[1]) for sign in (1, -1)
        ]
        normals = [None if end is None else self.normal(end) for end in ends]
        if any(normal is None for normal in normals) or (ends[0] == ends[1]).all():
            return -1
        line = ends[1] - ends[0]
        slope = max(np.linalg.norm(np.cross(n, line)) / abs(n @ line) for n in normals)
        return next((friction for friction in FRICTIONS if slope <= friction), -1)


def plain_view(root, scene, view, grasps):
    """The ranked grasps' rows, friction scores and collision flags."""
    folder, objects, poses = root / f"scenes/scene_{scene:04d}/kinect", [], []
    for number, _, _, position, turn in ElementTree.parse(
        folder / f"annotations/{view:04d}.xml"
    ).getroot():
        objects.append(PlainObject(root / f"models/{int(number.text):03d}"))
        w, *xyz = map(float, turn.text.split())
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_quat([*xyz, w]).as_matrix()
        pose[:3, 3] = [float(word) for word in position.text.split()]
        poses.append(single(pose))
    camera = np.load(folder / "cam0_wrt_table.npy") @ np.load(folder / "camera_poses.npy")[view]
    clouds = [moved(own.samples, pose) for own, pose in zip(objects, poses, strict=True)]
    return [
        (row, -1 if flag else objects[owner].friction(grasps[row], poses[owner]), flag)
        for row, owner, _, flag in plainly(grasps, clouds, table_seen_from(camera))
    ]


@pytest.mark.parametrize("scene", range(100, 105))
def test_every_rank_flag_score_and_accuracy_of_the_sample(sample, scene):
    root, seen = sample / "graspnet", set()
    found = GraspNetEval(root, "kinect").eval_scene(scene, root / "dump", return_list=True)
    for view, (accuracy, ranked, scores, flags) in enumerate(zip(*found, strict=True)):
        grasps = np.load(root / f"dump/scene_{scene:04d}/kinect/{view:04d}.npy").astype(np.float64)
        rows, frictions, flagged = map(
            list, zip(*plain_view(root, scene, view, grasps), strict=True)
        )
        assert ranked.tolist() == grasps[rows].tolist()
        assert (scores.tolist(), flags.tolist()) == (frictions, flagged)
        assert accuracy.tolist() == [
            [sum(0 < score <= friction for score in frictions[:k]) / k for friction in FRICTIONS]
            for k in range(1, 51)
        ]
        seen.update(frictions)
    assert len(seen) >= 5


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
    clouds = [m.samples_m @ p[:3, :3].T + p[:3, 3] for m, p in zip(models, poses, strict=True)]
    ranking = rank(Views(models, poses[None], camera[None], [grasps]))
    columns = (ranking.rows, ranking.objects, ranking.outcomes == Outcome.EMPTY, ranking.flagged)
    found = [
        grasp for grasp in zip(*(column[0] for column in columns), strict=True) if grasp[0] >= 0
    ]
    assert found == plainly(grasps, clouds, table_seen_from(camera))
    assert ranking.tied[0]
