"""Antipodal grasps, found by casting rays at an object's collision shape."""

import math

import numpy as np
import pybullet
from scipy.spatial.transform import Rotation

from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gpnet.world import connected
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import unit
from benchgate.grasp.poses import lengths
from benchgate.model.arrays import Bools, Floats
from benchgate.model.digest import seeded

_RAYS = 4096
_ROUNDS_WITHOUT_GRASPS = 20
_FRICTION_CONE_RAD = math.atan(0.5)
_CLEARANCE_M = 0.003
_TILT_RAD = 0.6


def perform(engine: GpnetEngine, body: Body, count: int, seed: int) -> Floats:
    """(M, 7) antipodal poses: fewer than `count` only if the gripper hardly fits anywhere."""
    random = seeded(seed, body.model.fingerprint)
    found, total, barren = [np.empty((0, 7))], 0, 0
    with connected() as world:
        _, bounds_m = world.load_object(body.model)
        while total < count and barren < _ROUNDS_WITHOUT_GRASPS:
            found.append(_sample(bounds_m, engine.gripper.opening_m, random))
            total += len(found[-1])
            barren += len(found[-1]) < _RAYS / 100
    return np.vstack(found)[:count]


def _sample(bounds_m: Floats, opening_m: float, random: np.random.Generator) -> Floats:
    """Run lines through surface points, near their normals, and keep those that pads can pinch."""
    reach_m = float(np.linalg.norm(bounds_m[1] - bounds_m[0]))
    inside_m = random.uniform(bounds_m[0], bounds_m[1], size=(_RAYS, 3))
    hit, points_m, normals = _cast(inside_m, unit(random.normal(size=(_RAYS, 3))), reach_m)
    points_m = points_m[hit]
    closing = unit(normals[hit] + random.normal(0, 0.12, points_m.shape))

    near_hit, near_m, near_normals = _cast(points_m, closing, reach_m)
    far_hit, far_m, far_normals = _cast(points_m, -closing, reach_m)
    alignment = np.minimum((near_normals * closing).sum(1), -(far_normals * closing).sum(1))
    pinched = near_hit & far_hit & (alignment > math.cos(_FRICTION_CONE_RAD))
    # A near-vertical line would need a finger below the object.
    usable = pinched & (lengths(near_m - far_m) < opening_m - _CLEARANCE_M)
    usable &= np.abs(closing[:, 2]) < 0.95
    if not usable.any():
        return np.empty((0, 7))
    return np.hstack([(near_m + far_m)[usable] / 2, _orientations(closing[usable], random)])


def _cast(through_m: Floats, outward: Floats, reach_m: float) -> tuple[Bools, Floats, Floats]:
    """Shoot inward from outside: whether each ray hits, where, and the surface's normal there."""
    starts, ends = through_m + outward * reach_m, through_m - outward * reach_m
    hits = pybullet.rayTestBatch(starts.tolist(), ends.tolist()) if len(starts) else ()
    table = np.array([(hit[0], *hit[3], *hit[4]) for hit in hits]).reshape(-1, 7)
    return table[:, 0] >= 0, table[:, 1:4], table[:, 4:]


def _orientations(closing: Floats, random: np.random.Generator) -> Floats:
    """Quaternions, w first, that close along the given axes and are tilted from top-down."""
    upward = unit([0, 0, 1] - closing * closing[:, 2:])
    tilt_rad = random.normal(0, _TILT_RAD, (len(closing), 1))
    back = upward * np.cos(tilt_rad) + np.cross(closing, upward) * np.sin(tilt_rad)
    frames = np.stack([closing, np.cross(back, closing), back], axis=2)
    quaternions: Floats = np.roll(Rotation.from_matrix(frames).as_quat(), 1, axis=1)
    return quaternions
