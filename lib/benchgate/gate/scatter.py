"""How far a mean moves when the same model is sampled again, and its items scatter independently.

A test over groups cannot see a large loss in a few of them, since that loss also inflates the
test's own estimate of the noise. This estimate leaves the losses out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from benchgate.gate.statistics import BLOCK_ITEMS
from benchgate.model.arrays import Floats
from benchgate.model.records import Sample

_TERCILE_OF_ABSOLUTE_NORMAL = 0.4307
_SIGMAS_IN_ONE_GROUP = 4.0


@dataclass(frozen=True)
class Scatter:
    """How N items changed: (N,) weights, earlier values, losses and the losses' variances."""

    weights: Floats
    old: Floats
    losses: Floats
    variances: Floats
    items_are_groups: bool

    @classmethod
    def of(cls, before: Sample, after: Sample, worse_sign: float) -> Self:
        counted = before.attempted & after.attempted
        counted &= np.isfinite(before.values) & np.isfinite(after.values)
        weights = np.where(counted, after.weights, 0.0)
        old, new = (np.where(counted, side.values, 0.0) for side in (before, after))
        losses = worse_sign * (new - old)
        if before.trials is not None and after.trials is not None:
            old_trials, new_trials = np.maximum(before.trials, 1), np.maximum(after.trials, 1)
            pooled = (old * old_trials + new * new_trials) / (old_trials + new_trials)
            trials = old_trials + new_trials
            variances = pooled * (1 - pooled) * trials**2 / (old_trials * new_trials * (trials - 1))
        else:
            # The smaller changes give the noise, even if most items have been ruined.
            sizes = np.abs(losses[losses != 0]) if losses.any() else np.zeros(1)
            typical = np.quantile(sizes, 1 / 3, method="lower") / _TERCILE_OF_ABSOLUTE_NORMAL
            variances = (losses != 0) * min(typical, sizes.max()) ** 2
        # Noise goes both ways, so the items that improved show when there is more of it than that.
        shown = 2 * np.sum((weights * np.minimum(losses, 0)) ** 2)
        variances *= max(1.0, shown / max(np.sum(weights**2 * variances), 1e-300))
        # A success rate over many grasps or views is steady enough to be judged by itself.
        pools = after.trials is not None or (worse_sign < 0 and bool((after.weights > 1).all()))
        return cls(weights, old, losses, variances, pools)

    @property
    def sigmas(self) -> float:
        """The mean loss in standard errors. A gain is negative."""
        return float(self._sigmas(len(self.weights))[0])

    def ruined_group(self, ids: Sequence[str], tolerance: float, overlapping: bool) -> str:
        """The item, or run of 60 scenes, that got worse by half and far beyond its scatter."""
        size = BLOCK_ITEMS if overlapping else 1
        if not (overlapping or self.items_are_groups) or len(ids) < size or not self.losses.any():
            return ""
        weight = np.maximum(_moving(self.weights, size), 1e-300)
        old, loss = (_moving(self.weights * v, size) / weight for v in (self.old, self.losses))
        found = (loss > tolerance) & (loss >= 0.4999 * old) & (old >= 0)
        found &= self._sigmas(size) >= _SIGMAS_IN_ONE_GROUP - 1e-9
        if not found.any():
            return ""
        i = int(np.argmax(np.where(found, loss, 0)))
        name = f"{ids[i]} to {ids[i + size - 1]} were" if overlapping else f"{ids[i]} was"
        return f"{name} ruined: moved by {loss[i]:.4g}, from {old[i]:.4g}"

    def _sigmas(self, size: int) -> Floats:
        error = np.sqrt(_moving(self.weights**2 * self.variances, size))
        return _moving(self.weights * self.losses, size) / np.maximum(error, 1e-150)


def _moving(values: Floats, size: int) -> Floats:
    return np.convolve(values, np.ones(size), mode="valid")
