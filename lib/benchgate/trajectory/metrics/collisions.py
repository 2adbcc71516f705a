"""Collisions between agents. Those of many scenes lie along one axis, `sizes` in each scene."""

from collections.abc import Iterator

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints

_CHUNK = 2**16


def collisions(samples: Floats, radius: float, sizes: Ints, truth: Floats | None = None) -> Bools:
    """(K, N): whether an agent passes strictly within two radii of another in its scene.

    `samples` (K, N, T, 2) are in the unit of `radius`. The others follow the same sample or, if it
    is given, the `truth` (N, T, 2). Between steps all move at constant velocity (Weng et al. 2023).
    The move to the first step is not examined.
    """
    count, agents, steps, _ = samples.shape
    own = _Paths(samples)
    others = own if truth is None else _Paths(truth[None])
    reach = 2 * radius
    hit = np.zeros((agents, count), dtype=bool)
    for i, j in pairs(sizes, _CHUNK // count, ordered=truth is not None):
        pair, k = np.nonzero(own.near(i, others, j, reach))
        size = max(1, _CHUNK // (2 * steps))
        for start in range(0, len(pair), size):
            part = slice(start, start + size)
            first, second, sample = i[pair[part]], j[pair[part]], k[part]
            x, y = own.of(sample, first) - others.of(sample if truth is None else 0, second)
            close = _closest_squared(x, y) < reach**2
            hit[first[close], sample[close]] = True
            if truth is None:
                hit[second[close], sample[close]] = True
    return hit.T


class _Paths:
    """Paths with bounding boxes, which rule out most pairs before any segment is looked at."""

    def __init__(self, samples: Floats) -> None:
        count, self._agents, steps, _ = samples.shape
        self._points = np.moveaxis(samples, 3, 0).reshape(2, count * self._agents, steps)
        by_step = np.ascontiguousarray(np.moveaxis(self._points, 2, 0))
        self._low, self._high = (
            np.ascontiguousarray(corner.reshape(2, count, self._agents).swapaxes(1, 2))
            for corner in (by_step.min(axis=0), by_step.max(axis=0))
        )

    def near(self, i: Ints, others: "_Paths", j: Ints, reach: float) -> Bools:
        """(P, K): whether the boxes of these P pairs come within `reach`."""
        near: Bools = self._low.take(i, axis=1) <= (others._high + reach).take(j, axis=1)
        near &= (others._low - reach).take(j, axis=1) <= self._high.take(i, axis=1)
        both: Bools = near[0] & near[1]
        return both

    def of(self, sample: Ints | int, agent: Ints) -> Floats:
        """(2, P, T) coordinates."""
        points: Floats = self._points.take(sample * self._agents + agent, axis=1)
        return points


def _closest_squared(x: Floats, y: Floats) -> Floats:
    """(P,) least squared distance from the origin of P polylines with (P, T) vertices."""
    x, y = np.ascontiguousarray(x.T), np.ascontiguousarray(y.T)
    if len(x) > 1:
        dx, dy, x, y = x[1:] - x[:-1], y[1:] - y[:-1], x[:-1], y[:-1]
        along = np.clip(-(x * dx + y * dy) / np.maximum(dx * dx + dy * dy, 1e-200), 0, 1)
        x, y = x + along * dx, y + along * dy
    closest: Floats = (x * x + y * y).min(axis=0)
    return closest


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
