"""The rule's comparison for large sets, compiled with numba.

The annotations are halved again and again along their widest coordinate, of centre or quaternion.
Each half keeps only the probes that can reach its bounding box, in rank order, so a small group
of annotations meets a few probes, and an annotation stops at its first match.
"""

import math
from typing import Any

import numpy as np

from benchgate.grasp.poses import lengths
from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.runtime.compiled import compiled

_LEAF = 48
_MAX_DEPTH = 40


def search(
    probes: Floats, annotations: Floats, distance_m: float, least_dot: float
) -> tuple[Bools, Ints]:
    """What `compare_all` gives, with the annotations in another order."""
    # q and -q are one rotation. With every annotation on one side, boxes are tight, and each
    # probe is tried with both signs.
    points = np.array(annotations, order="C")
    points[:, 3:] *= np.where(points[:, 3:4] < 0, -1.0, 1.0)
    signed = np.ascontiguousarray(np.repeat(probes, 2, axis=0))
    signed[1::2, 3:] *= -1
    longest = max(lengths(points[:, 3:]).max(), lengths(probes[:, 3:]).max())
    chord = math.sqrt(max(0.0, 2 * (longest**2 - least_dot)) + 1e-9)

    matched = np.zeros(len(probes), dtype=np.bool_)
    first = np.full(len(points), len(probes), dtype=np.int64)
    candidates = np.empty((_MAX_DEPTH + 2, len(signed)), dtype=np.int32)
    candidates[0] = np.arange(len(signed))
    _descend(points, signed, candidates, float(distance_m), least_dot, chord, matched, first)
    return matched, first


@compiled
def _descend(
    points: Floats,
    probes: Floats,
    candidates: Any,
    distance_m: float,
    least_dot: float,
    chord: float,
    matched: Bools,
    first: Ints,
) -> None:
    """Fill `matched` and `first`. Row d of `candidates` has the probes that depth d kept."""
    low, high = np.empty(7), np.empty(7)
    pending = [(0, len(points), 0, len(probes))]
    while pending:
        start, stop, depth, inherited = pending.pop()
        group, kept = points[start:stop], candidates[depth + 1]
        _bound(group, low, high)
        count = _keep_near(
            probes, candidates[depth, :inherited], low, high, distance_m, chord, kept
        )
        if count == 0:
            continue
        middle = start
        if len(group) > _LEAF and depth < _MAX_DEPTH:
            middle += _halve(group, low, high, distance_m, chord)
        if start < middle < stop:
            pending.append((start, middle, depth + 1, count))
            pending.append((middle, stop, depth + 1, count))
        else:
            _compare(group, probes, kept[:count], distance_m, least_dot, matched, first[start:stop])


@compiled
def _bound(group: Floats, low: Floats, high: Floats) -> None:
    for axis in range(7):
        low[axis] = high[axis] = group[0, axis]
    for row in range(1, len(group)):
        for axis in range(7):
            low[axis] = min(low[axis], group[row, axis])
            high[axis] = max(high[axis], group[row, axis])


@compiled
def _keep_near(
    probes: Floats, given: Any, low: Floats, high: Floats, reach_m: float, chord: float, kept: Any
) -> int:
    count = 0
    for probe in given:
        apart_m2 = turned = 0.0
        for axis in range(7):
            gap = max(low[axis] - probes[probe, axis], probes[probe, axis] - high[axis], 0.0)
            if axis < 3:
                apart_m2 += gap * gap
            else:
                turned += gap * gap
        kept[count] = probe
        count += (apart_m2 <= reach_m * reach_m) & (turned <= chord * chord)
    return count


@compiled
def _halve(group: Floats, low: Floats, high: Floats, distance_m: float, chord: float) -> int:
    """Move the rows below the middle of the widest coordinate to the front, and count them."""
    widest, most = 0, 0.0
    for axis in range(7):
        width = (high[axis] - low[axis]) / (distance_m if axis < 3 else chord)
        if width > most:
            widest, most = axis, width
    middle, below = (low[widest] + high[widest]) / 2, 0
    for row in range(len(group)):
        is_below = group[row, widest] < middle
        for axis in range(7):  # swapping every row is quicker than a branch that is a coin toss
            group[below, axis], group[row, axis] = group[row, axis], group[below, axis]
        below += is_below
    return below


@compiled
def _compare(
    group: Floats,
    probes: Floats,
    near: Any,
    distance_m: float,
    least_dot: float,
    matched: Bools,
    first: Ints,
) -> None:
    def matches(probe: int, row: int) -> bool:
        squared_m2 = dot = 0.0
        for axis in range(3):
            gap_m = probes[probe, axis] - group[row, axis]
            squared_m2 += gap_m * gap_m
        for axis in range(3, 7):
            dot += probes[probe, axis] * group[row, axis]
        return (squared_m2 < distance_m * distance_m) & (dot > least_dot)

    for row in range(len(group)):
        for probe in near:
            if matches(probe, row):
                first[row] = probe // 2
                matched[probe // 2] = True
                break
    for probe in near:
        if not matched[probe // 2]:
            for row in range(len(group)):
                if matches(probe, row):
                    matched[probe // 2] = True
                    break
