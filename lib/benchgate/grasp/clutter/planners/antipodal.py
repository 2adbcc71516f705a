"""The baseline: a grasp from above, across two parallel edges of what the points show."""

import numpy as np

from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.geometry.hands import hand_of
from benchgate.model.arrays import Floats
from benchgate.model.observation import Observation

_VOXEL_M = 0.003
_SPOTS = 48
_YAWS_RAD = np.radians(np.arange(0, 180, 15))
_DEPTH_M = 0.012  # of the centre, below the highest point between the fingers
_HALF_PAD_M = 0.01
_ROOM_M = 0.003
_NEAR_M = 0.06


def plan(engine: PhysicalEngine, seen: Observation, random: np.random.Generator) -> Floats | None:
    """A (7,) pose at which no point is in the open hand's way, or None."""
    hand = hand_of(engine.gripper)
    cells = (seen.points_m / _VOXEL_M).astype(np.int64) @ [1, 2**10, 2**20]
    points_m = seen.points_m[np.unique(cells, return_index=True)[1]]
    lowest_m = seen.table_z_m + hand.tip_m + _ROOM_M
    spots_m = random.choice(points_m, min(_SPOTS, len(points_m)), replace=False)
    found = [_pinches(points_m, spot_m, hand.opening_m, lowest_m) for spot_m in spots_m]
    if not len(rows := np.vstack([np.empty((0, 9)), *found])):
        return None
    rows = rows[np.argsort(rows[:, 8], kind="stable")]
    boxes_m = np.array([[p.vertices_m.min(axis=0), p.vertices_m.max(axis=0)] for p in hand.pieces])
    for pose in engine.beside(rows[:, :7], rows[:, 7]):
        cos, sin = pose[3] ** 2 - pose[6] ** 2, 2 * pose[3] * pose[6]
        own_m = (points_m - pose[:3]) @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        if not any(
            ((own_m > low_m - _ROOM_M).all(1) & (own_m[:, :2] < high_m[:2] + _ROOM_M).all(1)).any()
            for low_m, high_m in boxes_m
        ):
            return np.asarray(pose)
    return None


def _pinches(points_m: Floats, spot_m: Floats, opening_m: float, lowest_m: float) -> Floats:
    """(M, 9): a pose, a width and a cost for each yaw at which the jaws fit round this spot."""
    near_m = points_m[np.hypot(*(points_m - spot_m)[:, :2].T) < _NEAR_M] - spot_m
    top_m = spot_m[2] + near_m[np.hypot(*near_m[:, :2].T) < _HALF_PAD_M, 2].max()
    height_m = max(top_m - _DEPTH_M, lowest_m)
    near_m = near_m[near_m[:, 2] + spot_m[2] > height_m - _HALF_PAD_M]
    cos, sin = np.cos(_YAWS_RAD), np.sin(_YAWS_RAD)
    x_m, y_m = near_m[:, :2] @ [cos, sin], near_m[:, :2] @ [-sin, cos]
    # Both edges, as each half of a pad would meet them: (2, yaws)
    halves = np.array([(y_m * side >= 0) & (np.abs(y_m) < _HALF_PAD_M) for side in (1, -1)])
    lows_m = np.where(halves, x_m, 1).min(axis=1, initial=1)
    highs_m = np.where(halves, x_m, -1).max(axis=1, initial=-1)
    low_m, high_m = lows_m.min(axis=0), highs_m.max(axis=0)
    middle_m, width_m = (low_m + high_m) / 2, high_m - low_m
    slant_m = np.ptp(lows_m, axis=0) + np.ptp(highs_m, axis=0)
    off_centre_m = np.abs(y_m.sum(axis=0)) / max(len(y_m), 1)
    cost = slant_m + 0.3 * off_centre_m + 0.05 * width_m - 0.1 * height_m
    x, y, zero = spot_m[0] + middle_m * cos, spot_m[1] + middle_m * sin, np.zeros(len(cos))
    turn = np.cos(_YAWS_RAD / 2), zero, zero, np.sin(_YAWS_RAD / 2)
    rows = np.column_stack([x, y, zero + height_m, *turn, width_m, cost])
    return np.asarray(rows[(width_m > 0) & (width_m < opening_m - 2 * _ROOM_M) & (slant_m < 0.02)])
