"""The six interaction categories of Weng et al. (2023), from true paths in metres.

Positions are rounded to 0.1 mm and handled in float32, as they were for the published labels: many
recorded steps sit exactly on a threshold. Speeds are in metres per step.
"""

from functools import lru_cache, partial

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.metrics.collisions import pairs, starts_of

CATEGORIES = ("static", "linear", "non-linear", "leader-follower", "group", "collision avoidance")

STATIC_DISTANCE_M = 0.5
STATIC_SPEED_M = 0.05
NON_LINEAR_SCORE = 0.2
GROUP_DISTANCE_M = 1.0
GROUP_SPREAD_M = 0.2
FOLLOWING_DISTANCE_M = 3.0
RETRACING_DISTANCE_M = 0.2
RETRACING_LAGS = range(1, 16)
# A scene this far out, as in map coordinates, is first moved to where float32 holds 0.1 mm.
FAR_M = 256.0

_Singles = NDArray[np.float32]
_CHUNK = 2**17


def categories_of(scenes: Scenes) -> Bools | None:
    """(A, 6) membership of `CATEGORIES`, or None if some steps of the paths are not known."""
    if scenes.paths is None or scenes.mask is not None:
        return None
    sizes, split = scenes.sizes, scenes.paths.shape[1] - scenes.truth.shape[1]
    paths_m = scenes.paths * scenes.m_per_unit
    origins = np.rint(paths_m[starts_of(sizes), 0])
    origins[np.abs(origins) < FAR_M] = 0
    paths = np.round(paths_m - np.repeat(origins, sizes, axis=0)[:, None], 4).astype(np.float32)
    return _labels(paths.tobytes(), sizes.astype(np.int64).tobytes(), split).copy()


@lru_cache(maxsize=16)
def _labels(path_bytes: bytes, size_bytes: bytes, split: int) -> Bools:
    """The categories of paths, given as bytes so that methods with one truth share them."""
    sizes = np.frombuffer(size_bytes, np.int64)
    paths = np.frombuffer(path_bytes, np.float32).reshape(sizes.sum(), -1, 2)
    x, y = np.ascontiguousarray(paths.transpose(2, 1, 0))
    parts = slice(None), slice(split), slice(split, None)
    whole, past, future = (_Stretch(x[steps], y[steps]) for steps in parts)

    curved = ~whole.static & (whole.curvature() >= NON_LINEAR_SCORE)
    squares = future.displacement.astype(np.float64) ** 2
    of_others = np.repeat(np.add.reduceat(squares, starts_of(sizes)), sizes) - squares
    among_standing = of_others < STATIC_DISTANCE_M**2

    follows, grouped, avoids = np.zeros((3, len(paths)), dtype=bool)
    takes_turns = partial(_takes_turns, whole, past, future)
    for i, j in pairs(sizes, _CHUNK // len(x), ordered=True):
        exempt = among_standing[i] & (future.speed[j] < STATIC_SPEED_M)
        distance = whole.distance(i, j)
        near = distance.mean(axis=0) < GROUP_DISTANCE_M
        tests = (
            (avoids, ~future.static[i] & ~exempt, partial(_approaches, future)),
            (grouped, near & (distance.std(axis=0) < GROUP_SPREAD_M), partial(_beside, whole)),
            (follows, ~whole.static[i] & whole.overlaps(i, j), takes_turns),
        )
        for label, candidates, test in tests:
            undecided = candidates & ~label[i]
            a, b = i[undecided], j[undecided]
            label[a[test(a, b)]] = True
    straight = ~whole.static & ~curved
    return np.stack([whole.static, straight, curved, follows, grouped, avoids], axis=1)


class _Stretch:
    """(T, N) coordinates of consecutive steps, seen as if nothing came before them."""

    def __init__(self, x: _Singles, y: _Singles) -> None:
        self.x, self.y = x, y
        dx, dy = np.diff(x, axis=0, prepend=x[:1]), np.diff(y, axis=0, prepend=y[:1])
        self.heading = np.arctan2(dy + 0, dx + 0, dtype=np.float64)  # adding 0 turns -0 into 0
        self._lengths = _length(dx, dy)
        first_again = self._lengths[min(1, len(x) - 1)]
        self.speed = (self._lengths.sum(axis=0) + first_again) / len(x)
        self.displacement = _length(x[-1] - x[0], y[-1] - y[0])
        self.static = (self.displacement < STATIC_DISTANCE_M) & (self.speed < STATIC_SPEED_M)
        self._box = [(axis.min(axis=0), axis.max(axis=0)) for axis in (x, y)]

    def curvature(self) -> Floats:
        """(N,) squared residuals of a quadratic in time, over the root of the path length."""
        basis, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, len(self.x)), 3))
        residuals = (axis - basis @ (basis.T @ axis) for axis in (self.x, self.y))
        squared = sum((residual**2).sum(axis=0) for residual in residuals)
        score: Floats = squared / (np.sqrt(self._lengths.sum(axis=0)) + 1e-12)
        return score

    def offset(self, i: Ints, j: Ints) -> tuple[_Singles, _Singles]:
        return self.x.take(j, 1) - self.x.take(i, 1), self.y.take(j, 1) - self.y.take(i, 1)

    def distance(self, i: Ints, j: Ints) -> _Singles:
        return _length(*self.offset(i, j))

    def angles(self, i: Ints, j: Ints) -> tuple[Floats, Floats]:
        """(T, P) bearing of j from i, and j's heading relative to i's, from 0 to 360."""
        dx, dy = self.offset(i, j)
        heading = self.heading.take(i, 1)
        direction = np.arctan2(dy, dx)
        return _degrees(direction - heading), _degrees(self.heading.take(j, 1) - heading)

    def overlaps(self, i: Ints, j: Ints) -> Bools:
        """(P,): whether the paths come close enough for one to follow the other."""
        gaps = [np.maximum(low[i] - high[j], low[j] - high[i]) for low, high in self._box]
        near: Bools = np.maximum(gaps[0], gaps[1]) < FOLLOWING_DISTANCE_M
        return near

    def retraces(self, i: Ints, j: Ints) -> Bools:
        """(P,): whether, at one lag, i is where j was on at least four steps."""
        found = np.zeros(len(i), dtype=bool)
        xi, yi, xj, yj = (axis.take(agent, 1) for agent in (i, j) for axis in (self.x, self.y))
        for lag in RETRACING_LAGS:
            close = _length(xi[lag:] - xj[:-lag], yi[lag:] - yj[:-lag]) < RETRACING_DISTANCE_M
            found |= close.sum(axis=0) >= 4
        return found


def _length(dx: _Singles, dy: _Singles) -> _Singles:
    return np.sqrt(dx * dx + dy * dy)


def _degrees(angle_rad: Floats) -> Floats:
    angle = angle_rad * 180 / np.pi
    angle -= 360 * np.floor(angle / 360)
    return angle


def _within(angle: Floats, centre: float, reach: float) -> Bools:
    if centre < reach:
        angle = np.where(angle > 180, angle - 360, angle)
    return (centre - reach < angle) & (angle <= centre + reach)


def _approaches(future: _Stretch, i: Ints, j: Ints) -> Bools:
    bearing, heading = future.angles(i, j)
    steps = (_within(bearing, 0, 100) & _within(heading, 180, 135)).sum(axis=0)
    briefly: Bools = (steps >= 1) & (steps <= 4)
    return briefly


def _beside(whole: _Stretch, i: Ints, j: Ints) -> Bools:
    bearing, heading = whole.angles(i, j)
    aligned = _within(heading, 0, 15)
    left, right = ((aligned & _within(bearing, side, 45)).sum(axis=0) for side in (90, 270))
    beside: Bools = (left >= 2) | (right >= 2)
    return beside


def _takes_turns(whole: _Stretch, past: _Stretch, future: _Stretch, i: Ints, j: Ints) -> Bools:
    """(P,): leader-follower. j is behind i or retraced by it, and also ahead or retracing it."""
    behind, ahead = np.ones((2, len(i)), dtype=bool)
    for stretch in (past, future):
        bearing, heading = stretch.angles(i, j)
        in_line = _within(heading, 0, 15) & (stretch.distance(i, j) < FOLLOWING_DISTANCE_M)
        behind &= (in_line & _within(bearing, 180, 15)).sum(axis=0) >= 4
        ahead &= (in_line & _within(bearing, 0, 15)).sum(axis=0) >= 4
    both: Bools = (behind | whole.retraces(i, j)) & (ahead | whole.retraces(j, i))
    return both
