"""What measuring a case gives: per-item values and their summaries, with no threshold in sight."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from benchgate.core.arrays import Floats
from benchgate.core.exhibits import Better, Curve, Picture, Table

Statistic = Literal["mean", "median", "p95"]

_QUANTILES = {"median": 0.5, "p95": 0.95}


def summarise(values: Floats, statistic: Statistic, weights: Floats | None = None) -> float:
    """Reduce (N,) values. Items of weight 0 are left out; any other NaN makes the result NaN.

    A mean is weighted. A quantile interpolates linearly, and is infinite if it touches infinity.
    """
    if weights is not None:
        values, weights = values[weights > 0], weights[weights > 0]
    if not len(values) or np.isnan(values).any():
        return math.nan
    if statistic == "mean":
        return float(np.average(values, weights=weights))
    return float(quantiles(values[None], statistic)[0])


def quantiles(rows: Floats, statistic: Statistic) -> Floats:
    """The median or p95 of each row of an (R, N) array that may hold infinities."""
    ordered = np.sort(rows, axis=1)
    position = _QUANTILES[statistic] * (rows.shape[1] - 1)
    low, high = ordered[:, math.floor(position)], ordered[:, math.ceil(position)]
    with np.errstate(invalid="ignore"):
        return np.where(low == high, low, low + (high - low) * (position % 1))


@dataclass(frozen=True)
class Metric:
    """A summary value. `unit` is empty for a rate, which is a fraction from 0 to 1.

    `values`, `weights` and `trials` have one entry per item of the case. `trials` is the number of
    attempts behind an item's success rate: it tells a ruined shape from an unlucky one.
    `volatile` marks a figure such as a time, which no baseline keeps.
    """

    value: float
    unit: str
    better: Better
    n: int
    statistic: Statistic = "mean"
    values: Floats | None = None
    weights: Floats | None = None
    trials: Floats | None = None
    volatile: bool = False

    @classmethod
    def of_items(
        cls,
        values: ArrayLike,
        unit: str,
        better: Better,
        *,
        statistic: Statistic = "mean",
        weights: ArrayLike | None = None,
        trials: ArrayLike | None = None,
    ) -> "Metric":
        """Summarise per-item values. A weight counts what the item holds; 0 leaves it out.

        An item that got no answer takes the worst value: 0 for a rate, infinity for an error.
        """
        array = np.asarray(values, dtype=np.float64)
        weight = None if weights is None else np.asarray(weights, dtype=np.float64)
        trial = None if trials is None else np.asarray(trials, dtype=np.float64)
        n = len(array) if weight is None else round(weight.sum())
        value = summarise(array, statistic, weight)
        return cls(value, unit, better, n, statistic, array, weight, trial)


@dataclass(frozen=True)
class Items:
    """The units that a case is scored on. Ids are unique and the same from run to run.

    `overlapping` items, such as windows of one recording, are in time order and are compared in
    contiguous blocks. Others count as independent.
    """

    noun: str
    ids: Sequence[str]
    overlapping: bool = False


@dataclass(frozen=True)
class Measurement:
    """All that is known of a case before any gate is applied. An unmeasured metric is absent.

    `truth` is a digest of the parsed ground truth, and `settings` holds, as JSON values, what
    defines the metrics. Neither may depend on paths, predictions, models, gates or the processor:
    a baseline is comparable only if both are equal.

    `labels` are short texts shown in the case's row, and `notes` are sentences shown below the
    table. `faults` describe items lost to a crash: they make the case an error, with its metrics
    still shown. `ineligible` says why no threshold can be met, as when labels fed the estimate.
    """

    items: Items
    metrics: Mapping[str, Metric]
    truth: str
    settings: Mapping[str, object] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    curves: Sequence[Curve] = ()
    pictures: Sequence[Picture] = ()
    faults: Sequence[str] = ()
    ineligible: str | None = None
