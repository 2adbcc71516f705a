"""ADD-S: the mean distance from each vertex at the true pose to the nearest at the estimated one.

Vertices are compared in blocks of neighbours, which the processor does several at a time, and two
blocks only if their boxes are near enough to matter. The result is exact for any two transforms.
"""

import math

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.perception.pose.data import Body
from benchgate.runtime.compiled import compiled


def adds_mm(body: Body, estimate: Floats, true: Floats, limit_mm: float = np.inf) -> float:
    """ADD-S, or infinity once it is known to be past a limit."""
    count = body.points.shape[1]
    wanted, found = true[:3] @ body.blocks, estimate[:3] @ body.blocks
    return float(_total_distance(wanted, found, count, limit_mm * count) / count)


@compiled
def _total_distance(wanted: Floats, found: Floats, count: int, limit: float) -> float:
    """The sum, over the first `count` points of blocks (B, 3, n), of the distance to `found`."""
    blocks, size = len(found), found.shape[2]
    low, high = _boxes(found)
    own_low, own_high = _boxes(wanted)
    best, gaps, apart = np.empty(size), np.empty(blocks), np.empty(blocks)
    queue, total = np.empty(blocks, np.int64), 0.0
    for block in range(blocks):
        for other in range(blocks):
            gaps[other] = apart[other] = 0.0
        for axis in range(3):
            below, above = own_low[axis, block], own_high[axis, block]
            for other in range(blocks):
                before, after = low[axis, other] - above, below - high[axis, other]
                gaps[other] += max(before, after, 0.0) ** 2
                apart[other] += (before - after) ** 2  # of the boxes' middles
        first = 0
        for other in range(blocks):
            if apart[other] < apart[first]:
                first = other
        for i in range(size):
            best[i] = np.inf
        _improve(best, wanted, block, found, first)
        worst, waiting = 0.0, 0
        for i in range(size):
            worst = max(worst, best[i])
        for other in range(blocks):
            if gaps[other] < worst and other != first:  # queue it, the nearest first
                place, waiting = waiting, waiting + 1
                while place and apart[queue[place - 1]] > apart[other]:
                    queue[place], place = queue[place - 1], place - 1
                queue[place] = other
        for place in range(waiting):
            if _may_improve(best, wanted, block, low, high, queue[place]):
                _improve(best, wanted, block, found, queue[place])
        for i in range(min(size, count - block * size)):
            total += math.sqrt(best[i])
        if total > limit:
            return np.inf
    return total


@compiled
def _boxes(blocks: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest corners (3, B)."""
    low, high = np.empty((3, len(blocks))), np.empty((3, len(blocks)))
    for block in range(len(blocks)):
        for axis in range(3):
            least, most = np.inf, -np.inf
            for i in range(blocks.shape[2]):
                least, most = min(least, blocks[block, axis, i]), max(most, blocks[block, axis, i])
            low[axis, block], high[axis, block] = least, most
    return low, high


@compiled
def _may_improve(
    best: Floats, wanted: Floats, block: int, low: Floats, high: Floats, other: int
) -> bool:
    """Whether a box is nearer to any of a block's points than their best squared distances."""
    x0, y0, z0 = low[0, other], low[1, other], low[2, other]
    x1, y1, z1 = high[0, other], high[1, other], high[2, other]
    nearer = 0
    for i in range(len(best)):
        x, y, z = wanted[block, 0, i], wanted[block, 1, i], wanted[block, 2, i]
        x, y, z = x - min(max(x, x0), x1), y - min(max(y, y0), y1), z - min(max(z, z0), z1)
        nearer += x * x + y * y + z * z < best[i]
    return nearer > 0


@compiled
def _improve(best: Floats, wanted: Floats, block: int, found: Floats, other: int) -> None:
    """Lower a block's best squared distances by the points of another, two at a time."""
    for j in range(0, len(best), 2):
        u0, v0, w0 = found[other, 0, j], found[other, 1, j], found[other, 2, j]
        u1, v1, w1 = found[other, 0, j + 1], found[other, 1, j + 1], found[other, 2, j + 1]
        for i in range(len(best)):
            x, y, z = wanted[block, 0, i], wanted[block, 1, i], wanted[block, 2, i]
            one = (x - u0) ** 2 + (y - v0) ** 2 + (z - w0) ** 2
            best[i] = min(one, (x - u1) ** 2 + (y - v1) ** 2 + (z - w1) ** 2, best[i])
