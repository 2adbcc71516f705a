"""A metric's declaration, and its measured value."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Floats
from benchgate.model.figures import Better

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
class MetricSpec:
    """Declares a metric once, for suite validation, the gates, the tables and the glossary.

    `heading` is its one short name in every table, without the unit. `definition` is one sentence.
    `statistic` says how items pool. A `column` is shown in the track's table. A `guard` fails the
    case when it collapses, though no gate names it.
    """

    name: str
    heading: str
    unit: str
    better: Better
    definition: str
    statistic: Statistic = "mean"
    column: bool = False
    guard: bool = False

    def of_items(
        self,
        values: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        unit: str | None = None,
    ) -> Metric:
        """Pool one value for each item, as `Metric.of_items` does."""
        return Metric.of_items(
            values,
            self.unit if unit is None else unit,
            self.better,
            statistic=self.statistic,
            weights=weights,
            trials=trials,
        )

    def of_value(self, value: float, n: int, *, volatile: bool = False) -> Metric:
        """A figure, such as average precision, that is not pooled from per-item values."""
        return Metric(value, self.unit, self.better, n, volatile=volatile)


def by_name(*specs: MetricSpec) -> dict[str, MetricSpec]:
    """A track's table of metrics."""
    return {spec.name: spec for spec in specs}
