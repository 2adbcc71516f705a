"""Depth images of a table, cast as rays, so that they need no OpenGL, GPU or display."""

from functools import cache
from itertools import product

import mujoco
import numpy as np

from benchgate.grasp.clutter.data import Views
from benchgate.grasp.clutter.tabletop import Tabletop
from benchgate.model.arrays import Floats
from benchgate.model.observation import TABLE_Z_M, Camera, Observation

_SHAPE = 480, 640
_INTRINSICS = np.array([[540.0, 0, 320], [0, 540, 240], [0, 0, 1]])
_DISTANCE_M, _NEAR_M, _FAR_M = 0.6, 0.1, 2.0
_CORNERS = np.array(list(product((-1, 1), repeat=3)))


def observe(table: Tabletop, views: Views, noise: np.random.Generator | None) -> Observation:
    """What the cameras see with the hand away. A generator adds GIGA's noise."""
    mujoco.mj_kinematics(table.world.model, table.world.data)
    images = [_depth_m(table, camera) for camera in cameras_of(views)]
    if noise is not None:
        images = [with_noise(image, noise) for image in images]
    return Observation(np.array(images, dtype=np.float32), cameras_of(views))


@cache
def cameras_of(views: Views) -> list[Camera]:
    """GIGA's one camera at the side, or VGN's ring of six."""
    if views == "side":
        return [_facing(np.array([0.15, 0.15, 0.1]), 60, -90)]
    return [_facing(np.array([0.15, 0.15, 0]), 30, 60 * step) for step in range(6)]


def with_noise(depth_m: Floats, random: np.random.Generator) -> Floats:
    """GIGA's noise: a gain for the whole image and, on half of all images, bumps of 5 mm."""
    from PIL import Image

    noisy_m = depth_m * random.gamma(1000, 0.001)
    if random.random() < 0.5:
        coarse_m = random.normal(0, 0.005, np.floor_divide(depth_m.shape, 4)).astype(np.float32)
        bumps_m = Image.fromarray(coarse_m).resize(depth_m.shape[::-1], Image.Resampling.BILINEAR)
        noisy_m += np.asarray(bumps_m) * (depth_m > 0)
    return noisy_m


def _facing(target_m: Floats, from_vertical_deg: float, azimuth_deg: float) -> Camera:
    tilt, turn = np.radians([from_vertical_deg, azimuth_deg])
    ahead = -np.array([np.sin(tilt) * np.cos(turn), np.sin(tilt) * np.sin(turn), np.cos(tilt)])
    right, pose = np.array([-np.sin(turn), np.cos(turn), 0]), np.eye(4)
    eye_m = target_m - _DISTANCE_M * ahead
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, eye_m])
    return Camera(_INTRINSICS, pose)


@cache
def _empty_table(camera: Camera) -> tuple[Floats, Floats]:
    """Each pixel's (H, W, 3) ray, and the (H, W) depth of the table along it."""
    rays = camera.rays(*np.indices(_SHAPE))
    depth_m = (camera.camera_to_world[2, 3] - TABLE_Z_M) / np.maximum(-rays[..., 2], 1e-9)
    return rays, np.where(depth_m < _FAR_M, depth_m, 0)


def _depth_m(table: Tabletop, camera: Camera) -> Floats:
    """Rays are cast only where the box round a piece of an object is seen."""
    model, data, covered = table.world.model, table.world.data, np.zeros(_SHAPE, dtype=bool)
    for geom in table.geoms:
        middle_m, half_m = model.geom_aabb[geom].reshape(2, 3)
        turned_m = (middle_m + _CORNERS * half_m) @ data.geom_xmat[geom].reshape(3, 3).T
        pixels = camera.project(turned_m + data.geom_xpos[geom])[:2].clip(0, None).astype(int)
        (top, left), (bottom, right) = pixels.min(axis=1), pixels.max(axis=1) + 2
        covered[top:bottom, left:right] = True
    every_ray, depth_m = _empty_table(camera)
    rays, eye_m = every_ray[covered], camera.camera_to_world[:3, 3].copy()
    found_m, geoms = np.empty(len(rays)), np.empty(len(rays), dtype=np.int32)
    mujoco.mj_multiRay(
        model, data, eye_m, rays.ravel(), None, True, -1, geoms, found_m, None, len(rays), _FAR_M
    )
    depth_m = depth_m.copy()
    depth_m[covered] = np.where((found_m > _NEAR_M) & (found_m < _FAR_M), found_m, 0)
    return depth_m
