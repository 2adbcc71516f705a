"""The bundled sample: six made-up objects, grasps labelled by simulation, and mock predictions."""

from pathlib import Path

import numpy as np
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from benchgate.grasp.annotation import annotate
from benchgate.grasp.data import Grasps
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.formats.dataset import write_dataset
from benchgate.grasp.formats.pose_list import format_pose_list
from benchgate.grasp.geometry.objects import DENSITY_KG_M3, ObjectModel, rigid_body
from benchgate.io.files import replacing, write_atomic
from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded
from benchgate.runtime.context import Context

_CANDIDATES = 300
_PREDICTIONS = 20


def _box(size_mm: tuple[int, int, int], base_mm: tuple[int, int, int] = (0, 0, 0)) -> Floats:
    corners = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (0, 1)]
    return np.asarray((np.array(corners) * size_mm + base_mm) / 1000)


def _turned(*rings_mm: tuple[int, int]) -> Floats:
    """A solid of revolution through rings of the given radius and height."""
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    points_mm = [(r * np.cos(a), r * np.sin(a), z) for r, z in rings_mm for a in angles]
    return np.asarray(np.array(points_mm) / 1000)


# Each object is a union of convex pieces, given by their vertices.
_OBJECTS = {
    "block": [_box((40, 50, 45))],
    "bottle": [_turned((28, 0), (28, 70), (12, 95)), _turned((12, 95), (12, 125))],
    "bracket": [_box((90, 35, 25)), _box((25, 35, 50), (32, 0, 25))],
    "can": [_turned((30, 0), (30, 60))],
    "carton": [_box((30, 110, 70))],
    "stamp": [
        _box((60, 45, 20)),
        _turned((10, 20), (10, 55)),
        _turned((10, 55), (19, 65), (14, 80)),
    ],
}


def write_sample(folder: Path) -> None:
    """Write the dataset and two mock models: `careful`, which improves, and the noisy `hasty`."""
    root = folder / "dataset"
    models = {shape: _write_object(root, shape, pieces) for shape, pieces in _OBJECTS.items()}
    annotations, _, faults = annotate(GpnetEngine(), models, _CANDIDATES, 0, Context())
    assert not faults
    write_dataset(root, annotations)
    good = {shape: poses[labels] for shape, (poses, labels) in annotations.items()}
    for epoch, noise in ((1, 1.0), (2, 0.5)):
        for view in (0, 1):
            for shape, own in good.items():
                grasps = _predict(own, noise, seeded("careful", epoch, view, shape))
                _write_npz(folder / f"careful/epoch{epoch}/view{view}/{shape}.npz", grasps)
    hasty = {shape: _predict(own, 1.8, seeded("hasty", shape)) for shape, own in good.items()}
    ranked = {shape: grasps.take(grasps.ranking()) for shape, grasps in hasty.items()}
    write_atomic(folder / "hasty/epoch1/nms_poses_view0.txt", format_pose_list(ranked))


def _write_object(root: Path, shape: str, pieces: list[Floats]) -> ObjectModel:
    hulls = [ConvexHull(piece) for piece in pieces]
    lines, first = [], 1
    for number, hull in enumerate(hulls):
        lines += [f"o piece{number}", *("v {:.6f} {:.6f} {:.6f}".format(*v) for v in hull.points)]
        for face, plane in zip(hull.simplices, hull.equations, strict=True):
            a, b, c = hull.points[face]
            outward = face if np.cross(b - a, c - a) @ plane[:3] > 0 else face[::-1]
            lines.append("f {} {} {}".format(*(outward + first)))
        first += len(hull.points)
    write_atomic(root / f"meshes/{shape}.obj", "".join(f"{line}\n" for line in lines))

    volumes_m3 = [hull.volume for hull in hulls]
    centre_m = np.average([piece.mean(axis=0) for piece in pieces], axis=0, weights=volumes_m3)
    mesh = f'<mesh filename="../meshes/{shape}.obj"/>'
    path = root / f"urdf/{shape}.urdf"
    write_atomic(
        path, rigid_body(shape, mesh, DENSITY_KG_M3 * sum(volumes_m3), centre_m.round(6).tolist())
    )
    return ObjectModel.from_urdf(path)


def _predict(good: Floats, noise: float, random: np.random.Generator) -> Grasps:
    """Disturbed copies of good grasps. The less one is disturbed, the higher it tends to score."""
    poses = random.choice(good, _PREDICTIONS)
    doubt = random.uniform(0.1, 1, (_PREDICTIONS, 1))
    centres_m = poses[:, :3] + random.normal(0, 0.012 * noise, (_PREDICTIONS, 3)) * doubt
    error = Rotation.from_rotvec(random.normal(0, 0.35 * noise, (_PREDICTIONS, 3)) * doubt)
    rotations = Rotation.from_quat(np.roll(poses[:, 3:], -1, axis=1)) * error
    scores = np.clip(1.03 - 0.5 * doubt[:, 0] + random.normal(0, 0.04, _PREDICTIONS), 0.5, 1)
    return Grasps.of(centres_m, np.roll(rotations.as_quat(), 1, axis=1), scores)


def _write_npz(path: Path, grasps: Grasps) -> None:
    poses, scores = grasps.poses.astype(np.float32), np.asarray(grasps.scores, dtype=np.float32)
    with replacing(path) as file:
        np.savez(file, centers=poses[:, :3], quaternions=poses[:, 3:], scores=scores)
