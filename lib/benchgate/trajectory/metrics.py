"""Errors, collisions and likelihoods of forecasts, as pure functions on arrays.

There are K samples of N agents over T steps. Positions are (x, y) on the ground plane, in any one
unit; results and radii are in that unit. The agents of several scenes may lie along the N axis,
with `sizes` giving the number in each.
"""

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.trajectory.pairs import pairs

LOG_DENSITY_FLOOR = -20.0

_CHUNK = 2**16


def displacement_errors(samples: Floats, truth: Floats) -> Floats:
    """(K, N, T) distances between samples (K, N, T, 2) and the truth (N, T, 2)."""
    dx, dy = samples[..., 0] - truth[..., 0], samples[..., 1] - truth[..., 1]
    dx *= dx
    dy *= dy
    dx += dy
    return np.sqrt(dx, out=dx)


def collisions(samples: Floats, radius: float, sizes: Ints, truth: Floats | None = None) -> Bools:
    """(K, N): whether an agent passes strictly within two radii of another in its scene.

    The others follow the same sample or, if it is given, the `truth` (N, T, 2). Between steps all
    move at constant velocity (Weng et al. 2023). The move to the first step is not examined.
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


def kde_log_density(samples: Floats, truth: Floats) -> Floats:
    """(N, T) log density of the truth under a Gaussian kernel estimate from the K samples.

    The kernel is the unbiased sample covariance times K^(-1/3), by Scott's rule, and the result is
    floored at -20 (Ivanovic and Pavone 2019). It is NaN where the samples lie on one line.
    """
    count = len(samples)
    dx, dy = samples[..., 0] - truth[..., 0], samples[..., 1] - truth[..., 1]
    cx, cy = dx - dx[0], dy - dy[0]  # so that equal samples have a spread of exactly zero
    cx -= cx.mean(axis=0)
    cy -= cy.mean(axis=0)
    factor = count ** (-1 / 3) / max(1, count - 1)
    xx, xy, yy = (
        factor * np.einsum("knt,knt->nt", a, b) for a, b in ((cx, cx), (cx, cy), (cy, cy))
    )
    determinant = xx * yy - xy * xy
    determinant[determinant <= 1e-12 * (xx + yy) ** 2] = np.nan
    exponent = (dx * (yy * dx - 2 * xy * dy) + xx * dy * dy) / (-2 * determinant)
    kernel = np.exp(np.maximum(exponent, -700)).mean(axis=0)
    log_density: Floats = np.log(kernel) - np.log(2 * np.pi) - np.log(determinant) / 2
    return np.maximum(log_density, LOG_DENSITY_FLOOR)
