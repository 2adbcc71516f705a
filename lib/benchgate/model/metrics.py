"""A metric's declaration, and its measured value."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Bools, Floats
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

    A metric that is not pooled from items, such as AP, has `score`, which computes it on the items
    that a mask keeps, and `clusters`, which names the image or scenario that each item belongs to.
    A mean over seeds has each seed's own metric in `by_seed`.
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
    score: Callable[[Bools], float] | None = None
    clusters: Sequence[str] = ()
    by_seed: Mapping[int, "Metric"] = field(default_factory=dict)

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

    @classmethod
    def of_seeds(cls, by_seed: Mapping[int, "Metric"]) -> "Metric":
        """The mean of the seeds' values, and of their values for each item."""
        runs = list(by_seed.values())
        first = runs[0]
        mean = replace(first, value=float(np.mean([m.value for m in runs])), by_seed=by_seed)
        if first.values is None:
            return mean
        values = np.array([m.values for m in runs])
        weights = np.array(
            [np.ones(len(values[0])) if m.weights is None else m.weights for m in runs]
        )
        totals = (np.where(weights > 0, values, 0.0) * weights).sum(axis=0)
        return replace(
            mean,
            values=totals / np.maximum(weights.sum(axis=0), 1e-300),
            weights=None if all(m.weights is None for m in runs) else weights.mean(axis=0),
            trials=None
            if first.trials is None
            else np.array([m.trials for m in runs]).mean(axis=0),
        )

    def only(self, kept: Bools) -> "Metric | None":
        """The metric on the items that a mask keeps, or None if it is known only for them all."""
        if self.by_seed:
            parts = {seed: part for seed, m in self.by_seed.items() if (part := m.only(kept))}
            return Metric.of_seeds(parts) if parts else None
        if self.score is not None:
            whole, places = self.score, np.flatnonzero(kept)
            return replace(
                self,
                value=whole(kept),
                score=lambda inner: whole(np.isin(np.arange(len(kept)), places[inner])),
                clusters=list(compress(self.clusters, kept)),
            )
        if self.values is None:
            return None
        weights, trials = (None if a is None else a[kept] for a in (self.weights, self.trials))
        values = self.values[kept]
        value = summarise(values, self.statistic, weights)
        return replace(self, value=value, values=values, weights=weights, trials=trials)


@dataclass(frozen=True)
class MetricSpec:
    """Declares a metric once, for suite validation, the gates, the tables and the glossary.

    `heading` is its one short name in every table, without the unit. `definition` is one sentence.
    `statistic` says how items pool. A `column` is shown in the track's table. A `guard` fails the
    case when it collapses, though no gate names it. No baseline keeps a `volatile` one.
    """

    name: str
    heading: str
    unit: str
    better: Better
    definition: str
    statistic: Statistic = "mean"
    column: bool = False
    guard: bool = False
    volatile: bool = field(default=False, kw_only=True)

    def of_items(
        self,
        values: ArrayLike,
        *,
        weights: ArrayLike | None = None,
        trials: ArrayLike | None = None,
        unit: str | None = None,
    ) -> Metric:
        """Pool one value for each item, as `Metric.of_items` does."""
        metric = Metric.of_items(
            values,
            self.unit if unit is None else unit,
            self.better,
            statistic=self.statistic,
            weights=weights,
            trials=trials,
        )
        return replace(metric, volatile=self.volatile)

    def of_whole(self, score: Callable[[Bools], float], clusters: Sequence[str]) -> Metric:
        """A figure, such as average precision, that is computed on all the items at once.

        `score` gives it on the items that a mask keeps, or NaN if they do not define it. The gate
        calls it about twenty times to measure the noise, leaving out whole `clusters`: for each
        item, the image or scenario that it belongs to. It must survive pickling.
        """
        value = score(np.ones(len(clusters), dtype=bool))
        return Metric(
            value, self.unit, self.better, len(set(clusters)), score=score, clusters=clusters
        )

    def of_value(self, value: float, n: int) -> Metric:
        """A figure with no measure of noise."""
        return Metric(value, self.unit, self.better, n)


def by_name(*specs: MetricSpec) -> dict[str, MetricSpec]:
    """A track's table of metrics."""
    return {spec.name: spec for spec in specs}
