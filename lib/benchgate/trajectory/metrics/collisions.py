"""Collisions between agents. Those of many scenes lie along one axis, `sizes` in each scene."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats, Ints

_CHUNK = 2**17
_STRETCH_STEPS = 5


def collisions(
    samples: Floats,
    radius: float,
    sizes: Ints,
    truth: Floats | None = None,
    mask: Bools | None = None,
) -> Bools:
    """(K, N): whether an agent passes strictly within two radii of another in its scene.

    `samples` (K, N, T, 2) are in the unit of `radius`. The others follow the same sample or, if it
    is given, the `truth` (N, T, 2). Between steps all move at constant velocity (Weng et al. 2023).
    The move to the first step is not examined, nor is a step that the `mask` (N, T) hides.
    """
    count, agents, steps, _ = samples.shape
    length = min(steps, _STRETCH_STEPS)
    firsts = np.minimum(np.arange(0, max(1, steps - 1), max(1, length - 1)), steps - length)
    own = _Paths(samples, firsts, length)
    others = own if truth is None else _Paths(truth[None], firsts, length)
    reach = 2 * radius
    inner, outer = own.boxes, others.reached(reach)
    hit, offsets = np.zeros(count * agents, dtype=bool), np.arange(length)[:, None]
    row_of, start_of = np.tile(np.arange(count) * agents, len(firsts)), firsts.repeat(count)
    for i, j in pairs(sizes, 2 * _CHUNK // (count * len(firsts)), ordered=truth is not None):
        near = inner[0].take(i, axis=0) <= outer[0].take(j, axis=0)
        for side in range(1, 4):
            near &= inner[side].take(i, axis=0) <= outer[side].take(j, axis=0)
        found = np.flatnonzero(near)
        pair = found // near[0].size
        within = found - pair * near[0].size
        i, j, row, start = i[pair], j[pair], row_of[within], start_of[within]
        first, second = row + i, row + j if truth is None else j
        x, y = own.stretch(first * steps + start) - others.stretch(second * steps + start)
        valid = None if mask is None else mask[i, start + offsets] & mask[j, start + offsets]
        close = _closest_squared(x, y, valid) < reach**2
        hit[first[close]] = True
        if truth is None:
            hit[second[close]] = True
    return hit.reshape(count, agents)


class _Paths:
    """Paths with a box around each stretch of a few steps, which rules out nearly all pairs.

    `boxes` are (4, N, stretches, K), in float32: the least x and y, then the least -x and -y.
    """

    def __init__(self, samples: Floats, firsts: Ints, length: int) -> None:
        planes = np.moveaxis(samples, 3, 0)
        self._points, self._length = planes.reshape(2, -1), length
        by_step = np.ascontiguousarray(np.moveaxis(planes, 3, 0), dtype=np.float32)
        stretches = [by_step[first : first + length] for first in firsts]
        corners = np.array([[part.min(axis=0), -part.max(axis=0)] for part in stretches])
        ordered = corners.reshape(len(firsts), 4, *samples.shape[:2]).transpose(1, 3, 0, 2)
        self.boxes = np.ascontiguousarray(ordered)

    def stretch(self, starts: Ints) -> Floats:
        """(2, steps, P) points from these `starts` on, which count through (K, N, T)."""
        return np.array(
            [[plane[step:].take(starts) for step in range(self._length)] for plane in self._points]
        )

    def reached(self, reach: float) -> NDArray[np.float32]:
        """Limits on the sides of any box within `reach` of these, with room for rounding."""
        room = 1e-6 * (reach + float(np.abs(self.boxes).max()))
        limits: NDArray[np.float32] = np.float32(reach + room) - self.boxes[[2, 3, 0, 1]]
        return limits


def _closest_squared(x: Floats, y: Floats, valid: Bools | None) -> Floats:
    """(P,) least squared distance from the origin of P polylines with (T, P) vertices.

    Only the vertices that are `valid` (T, P) count, with the segments that join two of them.
    """
    vertices = None if valid is None else np.where(valid, x * x + y * y, np.inf)
    if len(x) > 1:
        dx, dy, x, y = x[1:] - x[:-1], y[1:] - y[:-1], x[:-1], y[:-1]
        along = np.clip(-(x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-200), 0, 1)
        x, y = x + along * dx, y + along * dy
    squared = x * x + y * y
    if valid is not None and vertices is not None:
        squared = np.vstack([vertices, squared[: len(valid) - 1]])
        squared[len(valid) :][~(valid[1:] & valid[:-1])] = np.inf
    closest: Floats = squared.min(axis=0)
    return closest


def near_at_a_step(world: Floats, distance: float, sizes: Ints, mask: Bools | None = None) -> Bools:
    """(N,): whether an agent of a `world` (N, T, 2) is strictly within `distance` of another.

    Only positions at the same step are compared, with no move between steps, as in Argoverse 2.
    """
    hit = np.zeros(len(world), dtype=bool)
    for i, j in pairs(sizes, _CHUNK // world.shape[1], ordered=False):
        offsets = world[i] - world[j]
        near = np.sqrt(offsets[..., 0] ** 2 + offsets[..., 1] ** 2) < distance
        close = (near if mask is None else near & mask[i] & mask[j]).any(axis=1)
        hit[i[close]] = hit[j[close]] = True
    return hit


def starts_of(sizes: Ints) -> Ints:
    """The index of each scene's first agent."""
    return np.cumsum(sizes) - sizes


def pairs(sizes: Ints, most: int, *, ordered: bool) -> Iterator[tuple[Ints, Ints]]:
    """Indices (i, j) of two agents of one scene, `most` at a time. Unless `ordered`, i < j."""
    agents = np.arange(sizes.sum())
    later = np.repeat(np.cumsum(sizes), sizes) - agents - 1
    ends = np.cumsum(later)
    for start in range(0, int(ends[-1]), max(1, most)):
        numbers = np.arange(start, min(start + max(1, most), ends[-1]))
        first = ends.searchsorted(numbers, side="right")
        second = first + ends[first] - numbers
        yield first, second
        if ordered:
            yield second, first
