"""Choosing a view's grasps: suppression, assignment to objects, 10 an object and 50 a view.

Columns of `grasps` are as in `benchgate.graspnet.data`. Object m owns the samples from
`starts[m]` to `starts[m + 1]`.
"""

import math

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.runtime.compiled import compiled

_NEAR_M, _NEAR_RAD = 0.03, 30 / 180 * math.pi
_PER_OBJECT = 10
_SAME_TIPS_M, _SAME_LINE = 0.01, math.cos(math.pi / 6)
_SUCCESS_FRICTION = 0.8


@compiled
def place(
    samples_m: Floats, starts: Ints, poses: Floats, points_m: Floats, boxes_m: Floats
) -> None:
    """Fill (S, 3) `points_m` with the samples in the camera's frame, and (M, 2, 3) their bounds."""
    for m in range(len(poses)):
        for axis in range(3):
            a, b, c, shift = poses[m, axis]
            low, high = math.inf, -math.inf
            for s in range(starts[m], starts[m + 1]):
                value = a * samples_m[s, 0] + b * samples_m[s, 1] + c * samples_m[s, 2] + shift
                points_m[s, axis] = value
                low, high = min(low, value), max(high, value)
            boxes_m[m, 0, axis], boxes_m[m, 1, axis] = low, high


@compiled
def select(
    grasps: Floats,
    order: Ints,
    points_m: Floats,
    starts: Ints,
    boxes_m: Floats,
    rows: Ints,
    objects: Ints,
) -> bool:
    """Fill `rows` and `objects` by rank, and return whether equal confidences were met.

    `order` lists the rows by falling confidence. A grasp that finds its object full takes no rank,
    but still suppresses the later ones near it.
    """
    kept, counts = np.empty(len(order), np.int64), np.zeros(len(boxes_m), np.int64)
    kept_m = np.empty((len(order), 3))
    survivors = ranked = 0
    tied = False
    for place in range(len(order)):
        row = order[place]
        if place + 1 < len(order) and grasps[row, 0] == grasps[order[place + 1], 0]:
            tied = True
        x, y, z = grasps[row, 13], grasps[row, 14], grasps[row, 15]
        suppressed = False
        for k in range(survivors):
            squared = (kept_m[k, 0] - x) ** 2 + (kept_m[k, 1] - y) ** 2 + (kept_m[k, 2] - z) ** 2
            if squared < 1.001 * _NEAR_M**2 and math.sqrt(squared) < _NEAR_M:
                trace = 0.0
                for column in range(4, 13):
                    trace += grasps[row, column] * grasps[kept[k], column]
                if math.acos((min(max(trace, -1.0), 3.0) - 1) / 2) < _NEAR_RAD:
                    suppressed = True
                    break
        if suppressed:
            continue
        kept[survivors] = row
        kept_m[survivors, 0], kept_m[survivors, 1], kept_m[survivors, 2] = x, y, z
        survivors += 1
        owner = _nearest_object(x, y, z, points_m, starts, boxes_m)
        if counts[owner] < _PER_OBJECT:
            counts[owner] += 1
            rows[ranked], objects[ranked] = row, owner
            ranked += 1
            if ranked == min(len(rows), _PER_OBJECT * len(boxes_m)):
                break
    return tied


@compiled
def _nearest_object(
    x: float, y: float, z: float, points_m: Floats, starts: Ints, boxes_m: Floats
) -> int:
    """The owner of the nearest sample. Trying the nearest box first rules most others out."""
    first, least = 0, math.inf
    for m in range(len(boxes_m)):
        gap = _squared_gap(x, y, z, boxes_m, m)
        if gap < least:
            first, least = m, gap
    owner, least = first, math.inf
    for turn in range(len(boxes_m)):
        m = (first + turn) % len(boxes_m)
        if _squared_gap(x, y, z, boxes_m, m) <= least:
            own = math.inf
            for s in range(starts[m], starts[m + 1]):
                dx, dy, dz = points_m[s, 0] - x, points_m[s, 1] - y, points_m[s, 2] - z
                own = min(own, dx * dx + dy * dy + dz * dz)
            if own < least or (own == least and m < owner):
                owner, least = m, own
    return owner


@compiled
def _squared_gap(x: float, y: float, z: float, boxes_m: Floats, m: int) -> float:
    dx: float = max(boxes_m[m, 0, 0] - x, x - boxes_m[m, 1, 0], 0.0)
    dy: float = max(boxes_m[m, 0, 1] - y, y - boxes_m[m, 1, 1], 0.0)
    dz: float = max(boxes_m[m, 0, 2] - z, z - boxes_m[m, 1, 2], 0.0)
    return dx * dx + dy * dy + dz * dz


@compiled
def mark_distinct(ranked: Floats, objects: Ints, friction: Floats, distinct: Bools) -> None:
    """Mark each success unless a marked one on its object has nearly the same fingertip line."""
    for k in range(len(ranked)):
        distinct[k] = 0 < friction[k] <= _SUCCESS_FRICTION
        for j in range(k):
            if distinct[k] and distinct[j] and objects[j] == objects[k]:
                squared = cosine = 0.0
                for axis in range(3):
                    tips_k = ranked[k, 13 + axis] + ranked[k, 3] * ranked[k, 4 + 3 * axis]
                    tips_j = ranked[j, 13 + axis] + ranked[j, 3] * ranked[j, 4 + 3 * axis]
                    squared += (tips_k - tips_j) ** 2
                    cosine += ranked[k, 5 + 3 * axis] * ranked[j, 5 + 3 * axis]
                distinct[k] = squared >= _SAME_TIPS_M**2 or abs(cosine) <= _SAME_LINE
