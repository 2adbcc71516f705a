"""The pose of a shape among points on its surface, with no guess of its orientation.

Hundreds of orientations each take a few steps of point-to-plane ICP at once. Ever fewer of them go
on, with more points. A pose is judged by how near the points lie, and by how much of the shape it
puts where the camera sees further.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.geometry.shapes import Shape, Solid, across, rotation_of

Poses = tuple[Floats, Floats]
"""Rotations (B, 3, 3) from the shape's frame to the world, and centres (B, 3)."""
Closest = Callable[[Floats], tuple[Floats, Floats]]

_ORIENTATIONS = 600
_CELLS = 64
_SIDE = 14
_SHIFTS = np.vstack([np.zeros(3), *(share * np.eye(3) for share in (-0.25, -0.1, 0.1, 0.25))])
_LEANING_DEG = 4.0


def search_pose(
    inner_m: Floats, rim_m: Floats, depth_m: Floats, camera: Camera, shape: Shape
) -> tuple[Floats, Floats]:
    """The centre (3,) and rotation (3, 3), from world points inside the outline and along it."""
    rough, cell_m = _lookup(shape)
    turning = (True, True, True) if not shape.upright else (False, False, shape.yaw_deg is None)
    misfit = _misfit_to(depth_m, camera, shape)

    def best_of(starts: Poses, count: int, steps: int, kept: int) -> Poses:
        points_m = _spread(inner_m, count)
        reached = _refine(points_m, rough, starts, turning, steps, cell_m)
        costs = misfit(_residuals(points_m, rough, reached), reached, cell_m / 2)
        return _distinct(reached, costs, kept, cell_m)

    rotations, centres_m = best_of(
        best_of(_starts(inner_m, camera, shape, shape.upright), 48, 7, 60), 160, 10, 3
    )
    # Points can settle on a surface parallel to their own, so try again from nearby.
    shifted_m = centres_m[:, None] + shape.outer_radius_m * _SHIFTS @ rotations.swapaxes(1, 2)
    poses = best_of((rotations.repeat(len(_SHIFTS), axis=0), shifted_m.reshape(-1, 3)), 160, 10, 3)
    points_m = _spread(inner_m, 200)
    poses = _refine(points_m, shape.closest, poses, turning, 6, 1e-4)
    residuals_m = _residuals(points_m, shape.closest, poses)
    noise_m = max(3 * np.median(residuals_m, axis=1).min(), 3e-4)
    poses = _distinct(poses, misfit(residuals_m, poses, noise_m), 1, cell_m)
    # The rim is what stops a flat face from sliding within its own plane.
    points_m = np.concatenate([_spread(inner_m, 600), _spread(rim_m, 300)])
    rotations, centres_m = _refine(points_m, shape.closest, poses, turning, 12, 1e-4)
    return centres_m[0], rotations[0]


def lean_deg(
    points_m: Floats, camera: Camera, shape: Shape, centre_m: Floats, yaw_rad: float | Floats
) -> float:
    """How far from upright the points show a shape to be, or 0 if tilting it explains little."""
    from scipy.spatial.transform import Rotation

    points_m, upright = _spread(points_m, 60), (rotation_of(yaw_rad)[None], centre_m[None])
    before_m = _residuals(points_m, shape.closest, upright).mean()
    if before_m < 1e-4:
        return 0.0
    if isinstance(shape, Solid):  # its few faces make a few starts enough
        axes = np.vstack([np.eye(2, 3), -np.eye(2, 3)])
        tilts = Rotation.from_rotvec([(0, 0, 0), *(0.5 * axes), *(np.pi / 2 * axes[:2])])
        starts = upright[0] @ tilts.as_matrix(), upright[1].repeat(len(tilts), axis=0)
    else:
        rough, cell_m = _lookup(shape)
        starts = _refine(
            points_m, rough, _starts(points_m, camera, shape, False), (True, True, True), 10, cell_m
        )
        starts = _distinct(starts, _residuals(points_m, rough, starts).mean(axis=1), 5, cell_m)
    poses = _refine(points_m, shape.closest, starts, (True, True, True), 10, 1e-3)
    after_m = _residuals(points_m, shape.closest, poses).mean(axis=1)
    box = isinstance(shape, Solid) and shape.shape == "box"  # a cube on its side is upright still
    like_z = np.isclose(shape.size_m, shape.size_m[2]) if box else np.arange(3) == 2
    angle_deg = math.degrees(math.acos(min(abs(poses[0][after_m.argmin(), 2, like_z]).max(), 1)))
    return angle_deg if after_m.min() < 0.4 * before_m and angle_deg > _LEANING_DEG else 0.0


def _starts(points_m: Floats, camera: Camera, shape: Shape, upright: bool) -> Poses:
    """A first pose for each orientation, with its visible side centred on the points."""
    from scipy.spatial.transform import Rotation

    if upright:
        yaws_deg = range(0, 360, 10) if shape.yaw_deg is None else [shape.yaw_deg]
        rotations = np.array([rotation_of(math.radians(yaw_deg)) for yaw_deg in yaws_deg])
    else:  # a super-Fibonacci spiral (Alexa 2022) spreads them evenly
        index = np.arange(_ORIENTATIONS) + 0.5
        near, far = np.sqrt(index / _ORIENTATIONS), np.sqrt(1 - index / _ORIENTATIONS)
        a, b = 2 * np.pi * index / math.sqrt(2), 2 * np.pi * index / 1.533751168755204
        quaternions = [near * np.sin(a), near * np.cos(a), far * np.sin(b), far * np.cos(b)]
        rotations = Rotation.from_quat(np.transpose(quaternions)).as_matrix()
    radius_m, middle_m = shape.outer_radius_m, np.median(points_m, axis=0)
    reach_m = np.linalg.norm(points_m - middle_m, axis=1)
    middle_m = points_m[reach_m <= max(2 * radius_m, reach_m.min())].mean(axis=0)
    sight = (middle_m - camera.cam_pos) / np.linalg.norm(middle_m - camera.cam_pos)
    axes = np.vstack([across(sight), sight])
    # A coarse depth buffer for each orientation says which part of the surface shows.
    seen_m = shape.surface(1000)[0] @ (axes @ rotations).swapaxes(1, 2)
    cells = np.clip((seen_m[..., :2] / radius_m + 1) * _SIDE / 2, 0, _SIDE - 1).astype(int)
    cells = cells[..., 0] * _SIDE + cells[..., 1] + _SIDE**2 * np.arange(len(cells))[:, None]
    nearest_m = np.full(len(cells) * _SIDE**2, np.inf)
    np.minimum.at(nearest_m, cells.ravel(), seen_m[..., 2].ravel())
    shows = seen_m[..., 2] == nearest_m[cells]
    shown_m = (shows[:, None] @ seen_m)[:, 0] / shows.sum(axis=1, keepdims=True)
    return rotations, middle_m - shown_m @ axes


def _refine(
    points_m: Floats,
    closest: Closest,
    poses: Poses,
    turning: tuple[bool, bool, bool],
    steps: int,
    least_scale_m: float,
) -> Poses:
    """Damped Gauss-Newton steps with Cauchy weights, turning about the shape's chosen axes."""
    from scipy.spatial.transform import Rotation

    rotations, centres_m = poses
    radius_m = np.linalg.norm(points_m.std(axis=0)) + 1e-4
    for _ in range(steps):
        own_m = (points_m - centres_m[:, None]) @ rotations
        residuals_m, normals = closest(own_m.reshape(-1, 3))
        residuals_m, normals = residuals_m.reshape(own_m.shape[:2]), normals.reshape(own_m.shape)
        scale_m = np.maximum(2.5 * np.median(abs(residuals_m), axis=1)[:, None], least_scale_m)
        jacobian = np.dstack([normals, np.cross(own_m, normals) * np.divide(turning, radius_m)])
        weighted = jacobian.transpose(0, 2, 1) / (1 + (residuals_m / scale_m) ** 2)[:, None]
        damping = (
            np.eye(6) * (1e-3 + len(points_m) * np.minimum(scale_m / radius_m, 1) / 20)[..., None]
        )
        step = -np.linalg.solve(weighted @ jacobian + damping, weighted @ residuals_m[..., None])
        rotations = rotations @ Rotation.from_rotvec(-step[:, 3:, 0] / radius_m).as_matrix()
        centres_m = centres_m - (rotations @ step[:, :3])[..., 0]
    return rotations, centres_m


def _residuals(points_m: Floats, closest: Closest, poses: Poses) -> Floats:
    own_m = (points_m - poses[1][:, None]) @ poses[0]
    return np.abs(closest(own_m.reshape(-1, 3))[0]).reshape(own_m.shape[:2])


def _misfit_to(depth_m: Floats, camera: Camera, shape: Shape) -> Callable[..., Floats]:
    """The cost of poses: points off the surface, and surface that would hide what the map shows."""
    from scipy import ndimage

    surface_m = shape.surface(300)[0]
    clear_m = ndimage.minimum_filter(np.where(depth_m > 0, depth_m, 0), 3)

    def misfit(residuals_m: Floats, poses: Poses, scale_m: float) -> Floats:
        uv, own_m = camera.project(surface_m @ poses[0].swapaxes(1, 2) + poses[1][:, None])
        inside = ((uv >= 0) & (uv < clear_m.shape[::-1])).all(axis=2)
        pixels = np.where(inside[..., None], uv, 0).astype(int)
        hiding = inside & (clear_m[pixels[..., 1], pixels[..., 0]] > own_m + (2 * scale_m + 0.002))
        unexplained = (residuals_m**2 / (residuals_m**2 + scale_m**2)).mean(axis=1)
        return np.asarray(unexplained + 0.5 * hiding.mean(axis=1))

    return misfit


def _distinct(poses: Poses, costs: Floats, count: int, apart_m: float) -> Poses:
    """The best poses, without those that repeat a better one."""
    rotations, centres_m = poses
    order, kept = np.argsort(costs, kind="stable"), list[int]()
    while len(order) and len(kept) < count:
        kept.append(order[0])
        near = np.linalg.norm(centres_m[order] - centres_m[order[0]], axis=1) < 2 * apart_m
        alike = np.einsum("bij,ij->b", rotations[order], rotations[order[0]]) > 2.95  # within 13°
        order = order[1:][~(near & alike)[1:]]
    return rotations[kept], centres_m[kept]


def _spread(points_m: Floats, count: int) -> Floats:
    return points_m[np.random.default_rng(0).permutation(len(points_m))[:count]]


@functools.lru_cache(maxsize=32)
def _lookup(shape: Shape) -> tuple[Closest, float]:
    """A quick, rough `closest`, from a grid of nearest surface points; and a cell's side."""
    from scipy import ndimage

    surface_m, normals = shape.surface(20_000)
    margin_m = 0.25 * shape.outer_radius_m
    corner_m, extent_m = surface_m.min(axis=0) - margin_m, np.ptp(surface_m, axis=0) + 2 * margin_m
    cell_m = float(extent_m.max()) / _CELLS
    owners = np.full((extent_m / cell_m).astype(int) + 1, -1)
    owners[tuple(((surface_m - corner_m) / cell_m).astype(int).T)] = np.arange(len(surface_m))
    nearest = ndimage.distance_transform_edt(
        owners < 0, return_distances=False, return_indices=True
    )
    owners = owners[tuple(nearest)]

    def closest(own_m: Floats) -> tuple[Floats, Floats]:
        cells = ((own_m - corner_m) / cell_m).astype(int).T
        owner = owners.take(np.ravel_multi_index(tuple(cells), owners.shape, mode="clip"))
        offsets_m, directions = own_m - surface_m.take(owner, axis=0), normals.take(owner, axis=0)
        lengths_m = np.sqrt(np.einsum("ni,ni->n", offsets_m, offsets_m))[:, None]
        np.divide(offsets_m, lengths_m, out=directions, where=lengths_m > 2 * cell_m)
        return np.einsum("ni,ni->n", offsets_m, directions), directions

    return closest, cell_m
