"""Which estimate takes which instance. `errors` are (E, G): estimates, best first, by instances."""

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints

STEPS = 0.05 + 0.05 * np.arange(10)  # as BOP adds them up, so the third is a hair above 0.15
PIXELS = 5.0 + 5.0 * np.arange(10)


def taken(errors: Floats, thresholds: Floats) -> Ints:
    """The instance (T, E) that each estimate takes at each threshold (T,), or -1.

    In turn, each takes the free instance with the least error, if that is below the threshold.
    `errors` may also be (E, G, T), with its own for each threshold.
    """
    each = errors if errors.ndim == 3 else errors[..., None]
    chosen, steps = np.full((len(thresholds), len(errors)), -1), np.arange(len(thresholds))
    free = np.ones((errors.shape[1], len(thresholds)), dtype=bool)
    for estimate, own in enumerate(each if errors.size else ()):
        open_to_it = np.where(free & (own < thresholds), own, np.inf)
        nearest = open_to_it.argmin(axis=0)
        takes = np.isfinite(open_to_it[nearest, steps])
        chosen[takes, estimate], free[nearest[takes], steps[takes]] = nearest[takes], False
    return chosen


def matched(errors: Floats, thresholds: Floats) -> Bools:
    """Whether each instance is taken at each threshold (T, G)."""
    if errors.shape[:2] == (1, 1):
        return (errors.ravel() < thresholds)[:, None]
    return np.asarray((taken(errors, thresholds)[..., None] == range(errors.shape[1])).any(axis=1))


def area_under_recall(errors: Floats, limit: float) -> Floats:
    """The share (G,) of all thresholds from 0 to `limit` at which each instance is taken.

    With one estimate and one instance this is max(0, 1 - error / limit).
    """
    edges = np.concatenate([[0], np.sort(errors[errors < limit]), [limit]])
    shares: Floats = np.diff(edges) @ matched(errors, edges[1:]) / limit
    return shares


def nearest_first(errors: Floats) -> Ints:
    """Each instance's estimate (G,), or -1, where the closest pairs are made first."""
    chosen, left = np.full(errors.shape[1], -1), errors.copy()
    while left.size and np.isfinite(left.min()):
        estimate, instance = divmod(int(left.argmin()), left.shape[1])
        chosen[instance], left[estimate], left[:, instance] = estimate, np.inf, np.inf
    return chosen
