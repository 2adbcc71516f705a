"""GPNet's filtering and non-maximum suppression of raw predictions (Wu et al. 2020)."""

import math
from typing import Any

import numpy as np

from benchgate.grasp.data import Grasps
from benchgate.grasp.geometry.gripper import Gripper
from benchgate.grasp.poses import lengths
from benchgate.model.arrays import Ints

_LEAST_SCORE = 0.5
_DISTANCE_M = 0.04
_ANGLE_RAD = math.pi / 3


def suppress(
    centres_m: Any,
    quaternions: Any,
    scores: Any,
    widths_m: Any = None,
    *,
    gripper: Gripper | None = None,
    ground_m: float = 0.0,
) -> Ints:
    """The rows that GPNet would keep, best first, of (N, 3) centres and (N, 4) quaternions.

    It drops a grasp with a score below 0.5, a width of the gripper's opening or more (85 mm by
    default) or a centre that is not above `ground_m`, and then any within both 40 mm and 60 degrees
    of a better one that was kept.
    """
    grasps = Grasps.of(centres_m, quaternions, scores, widths_m)
    return survivors(grasps, gripper or Gripper(), ground_m)


def survivors(grasps: Grasps, gripper: Gripper, ground_m: float) -> Ints:
    """`suppress` on checked grasps."""
    eligible = grasps.poses[:, 2] > ground_m
    if grasps.scores is not None:
        eligible &= grasps.scores >= _LEAST_SCORE
    if grasps.widths_m is not None:
        eligible &= grasps.widths_m < gripper.opening_m
    rows = grasps.ranking()
    rows, kept = rows[eligible[rows]], []
    while len(rows):
        kept.append(rows[0])
        best, others = grasps.poses[rows[0]], grasps.poses[rows[1:]]
        apart = lengths(others[:, :3] - best[:3]) > _DISTANCE_M
        turned = np.abs(others[:, 3:] @ best[3:]) < math.cos(_ANGLE_RAD / 2)
        rows = rows[1:][apart | turned]
    return np.array(kept, dtype=np.int64)
