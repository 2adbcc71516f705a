"""Whether a gripper's fingers or palm hit a point of the scene, and whether they hold any.

As in the official evaluator, only points within 5 cm of the grasped object's bounding box exist.
"""

import math

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.runtime.compiled import compiled

CLEAR, EMPTY, COLLISION = 1, 2, 3  # as in Outcome; numba would not see a change there

Vector = tuple[float, float, float]
Hand = tuple[Vector, Vector, Vector, Vector, float, float]
"""A grasp's place, its three axes, half its width and its depth."""

_REACH_M = 0.05
_HALF_HEIGHT_M, _FINGER_M, _BASE_M, _PALM_M = 0.01, 0.01, -0.02, -0.03
_LEAST_POINTS = 10
_HIT = 1 << 32  # added for a point in the hand, so that one sum counts both kinds
_ACROSS_M, _DOWN_M = np.linspace(-0.5, 0.5, 125), np.linspace(-0.05, 0, 6)


@compiled
def collide(
    ranked: Floats,
    objects: Ints,
    points_m: Floats,
    starts: Ints,
    boxes_m: Floats,
    camera_to_table: Floats,
    table_to_camera: Floats,
    outcomes: Ints,
) -> None:
    """Fill `outcomes` with CLEAR, EMPTY or COLLISION. A grasp that is both counts as empty."""
    seen, on_table = np.empty((2, 3)), np.empty((2, 3))
    camera = np.zeros((4, 4))
    camera[0, 0] = camera[1, 1] = camera[2, 2] = 1.0
    for k in range(len(ranked)):
        g, start, end, total = ranked[k], boxes_m[objects[k], 0], boxes_m[objects[k], 1], 0
        low = (start[0] - _REACH_M, start[1] - _REACH_M, start[2] - _REACH_M)
        high = (end[0] + _REACH_M, end[1] + _REACH_M, end[2] + _REACH_M)
        forward, closing, across = (g[4], g[7], g[10]), (g[5], g[8], g[11]), (g[6], g[9], g[12])
        hand = ((g[13], g[14], g[15]), forward, closing, across, g[1] / 2, g[3])
        _bound_hand(g, camera, seen)
        for m in range(len(boxes_m)):
            near = True
            for axis in range(3):
                near &= boxes_m[m, 0, axis] < seen[1, axis] and seen[0, axis] < boxes_m[m, 1, axis]
            for s in range(starts[m], starts[m + 1] if near else 0):
                total += _count(points_m[s, 0], points_m[s, 1], points_m[s, 2], hand, low, high)

        _bound_hand(g, camera_to_table, on_table)
        t = table_to_camera
        for height in _DOWN_M:
            if on_table[0, 2] < height < on_table[1, 2]:
                for i in range(_lattice_index(on_table[0, 0]), _lattice_index(on_table[1, 0])):
                    for j in range(_lattice_index(on_table[0, 1]), _lattice_index(on_table[1, 1])):
                        a, b = _ACROSS_M[i], _ACROSS_M[j]
                        x = t[0, 0] * a + t[0, 1] * b + t[0, 2] * height + t[0, 3]
                        y = t[1, 0] * a + t[1, 1] * b + t[1, 2] * height + t[1, 3]
                        z = t[2, 0] * a + t[2, 1] * b + t[2, 2] * height + t[2, 3]
                        total += _count(x, y, z, hand, low, high)
        if total % _HIT < _LEAST_POINTS:
            outcomes[k] = EMPTY
        else:
            outcomes[k] = COLLISION if total >= _HIT else CLEAR


@compiled
def _count(x: float, y: float, z: float, hand: Hand, low: Vector, high: Vector) -> int:
    """1 for a point between the fingers, _HIT for one in a finger or the palm, and else 0.

    It takes tuples: numba counts references to an array on each call, which costs more than this.
    """
    place, forward, closing, across, half_m, depth_m = hand
    dx, dy, dz = x - place[0], y - place[1], z - place[2]
    if abs(dx * across[0] + dy * across[1] + dz * across[2]) >= _HALF_HEIGHT_M:
        return 0
    ahead = dx * forward[0] + dy * forward[1] + dz * forward[2]
    if not _PALM_M < ahead < max(depth_m, _BASE_M) or ahead == _BASE_M:
        return 0
    aside = abs(dx * closing[0] + dy * closing[1] + dz * closing[2])
    exists = low[0] < x < high[0] and low[1] < y < high[1] and low[2] < z < high[2]
    if aside >= half_m + _FINGER_M or not exists:
        return 0
    return 1 if ahead > _BASE_M and aside <= half_m else _HIT


@compiled
def _bound_hand(grasp: Floats, pose: Floats, bounds: Floats) -> None:
    """Fill (2, 3) `bounds` with a box round the hand in another frame, with a little to spare."""
    tips_m = max(grasp[3], _BASE_M)
    for axis in range(3):
        centre, ahead, aside, across = pose[axis, 3], 0.0, 0.0, 0.0
        for i in range(3):
            centre += pose[axis, i] * grasp[13 + i]
            ahead += pose[axis, i] * grasp[4 + 3 * i]
            aside += pose[axis, i] * grasp[5 + 3 * i]
            across += pose[axis, i] * grasp[6 + 3 * i]
        centre += ahead * (tips_m + _PALM_M) / 2
        half = abs(ahead) * (tips_m - _PALM_M) / 2 + abs(aside) * (grasp[1] / 2 + _FINGER_M)
        half += abs(across) * _HALF_HEIGHT_M + 0.002 + 0.005 * tips_m
        bounds[0, axis], bounds[1, axis] = centre - half, centre + half


@compiled
def _lattice_index(place_m: float) -> int:
    """The first of the table's points at or beyond a place."""
    return min(max(math.ceil((place_m + 0.5) * (len(_ACROSS_M) - 1)), 0), len(_ACROSS_M))
