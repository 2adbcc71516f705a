"""The metrics of TrajNet++ (Kothari et al. 2021), which scores each scene's primary pedestrian."""

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.trajectory.metrics.errors import displacement_errors, kde_log_density, length

TOP_MODES = 3
KDE_MODES = 50
_HIGHEST_LOG_DENSITY = 100


def collides(path: Floats, others: Floats, there: Bools, radius: float) -> bool:
    """Whether a (T, 2) path comes within two radii of (N, T, 2) others, which are `there` (N, T).

    Each two steps in a row at which another is there, even across a gap, are compared at both ends
    and at their midpoint. A NaN at either end is no collision.
    """
    who, step = np.nonzero(there)
    pairs = np.flatnonzero(who[1:] == who[:-1])
    own, other = (_with_midpoints(points, pairs) for points in (path[step], others[who, step]))
    return bool((length(own - other).min(axis=0) <= 2 * radius).any())


def _with_midpoints(points: Floats, starts: np.ndarray) -> Floats:
    first, second = points[starts], points[starts + 1]
    return np.array([first, first + (second - first) / 2, second])


def mode_errors(modes: Floats, truth: Floats) -> dict[str, Floats]:
    """The (S,) errors of the first of (K, S, T, 2) modes, and of the one of three of least ADE."""
    distances = displacement_errors(modes[:TOP_MODES], truth)
    ade, fde = distances.mean(axis=2), distances[..., -1]
    if len(modes) < TOP_MODES:
        return {"ade": ade[0], "fde": fde[0]}
    best = ade.argmin(axis=0), np.arange(len(truth))
    return {"ade": ade[0], "fde": fde[0], "top3_ade": ade[best], "top3_fde": fde[best]}


def log_densities(modes: Floats, truth: Floats) -> Floats:
    """(S, T) log density of the truth among the first 50 modes, or NaN at a skipped step."""
    values = kde_log_density(modes[:KDE_MODES], truth)
    return np.where(values > _HIGHEST_LOG_DENSITY, np.nan, values)
