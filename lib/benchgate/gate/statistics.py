"""Intervals and paired tests that respect how items cluster.

Means use a leave-one-group-out jackknife with Student's t. A plain bootstrap would treat
overlapping windows as independent and raise false alarms. The jackknife does not hold for
quantiles, so those use a seeded bootstrap of whole groups.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from benchgate.model.arrays import Floats, Ints
from benchgate.model.metrics import Statistic, quantiles, summarise
from benchgate.model.records import Sample

BLOCK_ITEMS = 60
MAX_BLOCKS = 30
MIN_ITEMS = 5
_RESAMPLES = 2000


@dataclass(frozen=True)
class Evidence:
    """A 95% interval, and one-sided p-values for the true value being above and below zero."""

    low: float
    high: float
    p_above: float
    p_below: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


def groups_of(count: int, overlapping: bool) -> Ints:
    """Each item's group: itself, or one of at most 30 contiguous blocks of at least 60."""
    index = np.arange(count)
    if not overlapping:
        return index
    return index * min(MAX_BLOCKS, max(1, count // BLOCK_ITEMS)) // max(count, 1)


def estimate(sample: Sample, statistic: Statistic, groups: Ints) -> Evidence | None:
    """The uncertainty of one summary. None when the groups are too few to tell."""
    return _contrast([(1.0, sample)], statistic, groups)


def difference(
    before: Sample, after: Sample, statistic: Statistic, groups: Ints
) -> Evidence | None:
    """The uncertainty of `after` minus `before`, on the same items in the same order."""
    same = np.array_equal(before.values, after.values) and (before.weights == after.weights).all()
    if same and statistic != "mean" and len(np.unique(groups[after.weights > 0])) >= MIN_ITEMS:
        return Evidence(0.0, 0.0, 1.0, 1.0)  # what 2,000 resamples would find
    return _contrast([(-1.0, before), (1.0, after)], statistic, groups)


def _contrast(
    terms: Sequence[tuple[float, Sample]], statistic: Statistic, groups: Ints
) -> Evidence | None:
    value = sum(sign * summarise(s.values, statistic, s.weights) for sign, s in terms)
    if not math.isfinite(value):
        return None
    if statistic == "mean":
        return _of_means(terms, value, groups)
    return _bootstrap(terms, statistic, groups)


def _of_means(terms: Sequence[tuple[float, Sample]], value: float, groups: Ints) -> Evidence | None:
    weights = [np.bincount(groups, sample.weights) for _, sample in terms]
    if any(np.count_nonzero(weight) < 2 for weight in weights):
        return None
    without = np.zeros(len(weights[0]))
    for (sign, sample), weight in zip(terms, weights, strict=True):
        totals = np.bincount(groups, sample.totals)
        without += sign * (totals.sum() - totals) / (weight.sum() - weight)
    return jackknife(value, without[np.any(weights, axis=0)])


def jackknife(value: float, without: Floats) -> Evidence | None:
    """The uncertainty of a value, from what it is with each of (G,) groups left out in turn."""
    if len(without) < 2 or not np.isfinite([value, *without]).all():
        return None
    freedom = len(without) - 1
    return _student(value, math.sqrt(freedom * without.var()), freedom)


def over_seeds(old: Floats, new: Floats, *, without_the_wildest: bool = False) -> Evidence | None:
    """The uncertainty of the mean of `new` minus that of `old`: a t-test with pooled variance.

    `without_the_wildest` leaves out of the variance the one seed that adds most to it.
    """
    freedom, squares = len(old) + len(new) - 2, _squares(old) + _squares(new)
    if without_the_wildest:
        sides = [(one, other) for one, other in ((old, new), (new, old)) if len(one) > 1]
        fewer = (_squares(np.delete(a, i)) + _squares(b) for a, b in sides for i in range(len(a)))
        freedom, squares = freedom - 1, min(fewer)
    if freedom < 1 or not squares:
        return None
    error = math.sqrt(squares / freedom * (1 / len(old) + 1 / len(new)))
    return _student(float(new.mean() - old.mean()), error, freedom)


def of_seeds(values: Floats) -> Evidence | None:
    """The uncertainty of the mean of several seeds' values."""
    if len(values) < 2 or not np.isfinite(values).all():
        return None
    error = math.sqrt(values.var(ddof=1) / len(values))
    return _student(float(values.mean()), error, len(values) - 1)


def _squares(values: Floats) -> float:
    return float(((values - values.mean()) ** 2).sum())


def _student(value: float, error: float, freedom: int) -> Evidence:
    if error == 0:
        return Evidence(value, value, float(value <= 0), float(value >= 0))
    half = float(special.stdtrit(freedom, 0.975)) * error
    p_above = float(special.stdtr(freedom, -value / error))
    return Evidence(value - half, value + half, p_above, 1 - p_above)


def _bootstrap(
    terms: Sequence[tuple[float, Sample]], statistic: Statistic, groups: Ints
) -> Evidence | None:
    counted = np.flatnonzero(np.all([sample.weights > 0 for _, sample in terms], axis=0))
    _, first, sizes = np.unique(groups[counted], return_index=True, return_counts=True)
    if len(first) < MIN_ITEMS:
        return None
    members = counted[first[:, None] + np.arange(sizes.min())]  # blocks differ by about one item
    generator = np.random.default_rng(0)
    draws = np.zeros((_RESAMPLES // 100, 100))
    for batch in draws:
        index = members[generator.integers(len(members), size=(100, len(members)))].reshape(100, -1)
        with np.errstate(invalid="ignore"):
            batch += sum(sign * quantiles(s.values[index], statistic) for sign, s in terms)
    ordered = np.sort(np.where(np.isnan(draws), 0.0, draws), axis=None)  # both sides infinite
    tail = _RESAMPLES // 40
    low, high = float(ordered[tail]), float(ordered[-1 - tail])
    return Evidence(low, high, float(np.mean(ordered <= 0)), float(np.mean(ordered >= 0)))


def sign_test_p(lost: int, gained: int) -> float:
    """The chance of at least `lost` losses among the changes, if either direction is as likely."""
    return float(special.bdtr(gained, lost + gained, 0.5)) if lost else 1.0
