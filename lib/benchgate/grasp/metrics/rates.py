"""Success rates, coverage and calibration, as grasp-evaluator defines them. NaN is unmeasured."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from benchgate.grasp.data import Outcomes
from benchgate.model.arrays import Bools, Floats, Ints

TOP_FRACTIONS = {"best": 0.0, "top10": 0.1, "top30": 0.3, "top50": 0.5, "top100": 1.0}
CONFIDENCE_LEVELS = (0.95, 0.9, 0.75, 0.5)
CURVE_POINTS = 21

_CALIBRATION_BINS = 10


def top_counts(count: int) -> Ints:
    """(5,): how many of `count` grasps each top fraction takes: truncated, but at least one."""
    return np.array([min(count, max(1, int(f * count))) for f in TOP_FRACTIONS.values()])


def top_rates(success: Bools | None) -> Floats:
    """(5,): the success rate of each top fraction of (N,) ranked grasps."""
    if success is None or not len(success):
        return np.full(len(TOP_FRACTIONS), np.nan)
    counts = top_counts(len(success))
    rates: Floats = np.cumsum(success)[counts - 1] / counts
    return rates


def by_rank(shape: Outcomes) -> Floats:
    """(4, 5): the count, simulated and rule-based success, and coverage of each top fraction."""
    counts, coverage = top_counts(shape.count), np.full(len(TOP_FRACTIONS), np.nan)
    if shape.coverage is not None and shape.count:
        coverage = shape.coverage[counts - 1]
    return np.array([counts, top_rates(shape.lifted), top_rates(shape.matched), coverage])


def count_distinct(poses: Floats) -> int:
    """How many of (N, 7) poses differ, once rounded to a millimetre and about a degree."""
    signs = np.where(poses[:, 3:].sum(axis=1, keepdims=True) < 0, -1, 1)  # q and -q are one turn
    rounded = np.rint(np.hstack([poses[:, :3] * 1e3, poses[:, 3:] * signs * 1e2])).astype(np.int64)
    return len({row.tobytes() for row in rounded})


def confident_counts(shapes: Iterable[Outcomes]) -> Ints:
    """(4,): the number of pooled grasps that score strictly above each confidence level."""
    counts = np.zeros(len(CONFIDENCE_LEVELS), dtype=np.int64)
    for shape in shapes:
        if shape.scores is not None:
            counts += (shape.scores[:, None] > CONFIDENCE_LEVELS).sum(axis=0)
    return counts


def confident_rates(shapes: Iterable[Outcomes], simulated: bool) -> Floats:
    """(4,): the success rate of the pooled grasps above each confidence level."""
    scores, success = scored_successes(shapes, simulated)
    return np.array([rate(success[scores > level]) for level in CONFIDENCE_LEVELS])


def scored_successes(shapes: Iterable[Outcomes], simulated: bool) -> tuple[Floats, Bools]:
    """The scores and successes, end to end, of the shapes that have both."""
    scores, successes = [np.empty(0)], [np.empty(0, dtype=bool)]
    for shape in shapes:
        if shape.scores is not None and (success := shape.success(simulated)) is not None:
            scores.append(shape.scores)
            successes.append(success)
    return np.concatenate(scores), np.concatenate(successes)


def is_simulated(shapes: Sequence[Outcomes]) -> bool:
    return any(shape.statuses is not None for shape in shapes)


def probabilities(shapes: Sequence[Outcomes]) -> tuple[Floats, Bools]:
    """Scores with their successes, simulated if possible. Empty unless all are from 0 to 1."""
    scores, success = scored_successes(shapes, is_simulated(shapes))
    return (scores, success) if ((scores >= 0) & (scores <= 1)).all() else (scores[:0], success[:0])


def rate(success: Bools | None) -> float:
    return math.nan if success is None or not len(success) else float(success.mean())


def mean_of_measured(rows: ArrayLike) -> Floats:
    """The mean of each column of an (R, C) array, leaving out NaN."""
    table = np.asarray(rows, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        means: Floats = np.nansum(table, axis=0) / (~np.isnan(table)).sum(axis=0)
    return means


def success_and_coverage(shapes: Sequence[Outcomes]) -> tuple[Floats, Floats]:
    """Mean coverage and success at each distinct score, as the threshold falls to the lowest.

    Coverage is a mean over the annotated shapes, and success over those that have a grasp so far.
    It is simulated if possible. Without scores, each shape gives up its ranking in equal shares.
    """
    annotated, simulated = [s for s in shapes if s.coverage is not None], is_simulated(shapes)
    events = [np.empty((4, 0))]
    for shape in annotated:
        if (success := shape.success(simulated)) is not None and shape.coverage is not None:
            ranks = np.arange(1.0, shape.count + 1)
            scores = 1 - (ranks - 1) / max(1, shape.count) if shape.scores is None else shape.scores
            totals = shape.coverage, np.cumsum(success) / ranks, np.ones(shape.count)
            events.append(np.vstack([scores, np.diff(totals, prepend=0)]))
    table = np.hstack(events)
    table = table[:, np.argsort(-table[0], kind="stable")]
    coverage, successes, started = table[1:].cumsum(axis=1)[
        :, np.diff(table[0], append=-np.inf) < 0
    ]
    return (coverage / max(1, len(annotated))).clip(0, 1), (successes / started).clip(0, 1)


def success_coverage_area(shapes: Sequence[Outcomes]) -> float:
    """The area under that curve by the trapezoid rule. It is level from coverage 0 to its start."""
    coverage, success = success_and_coverage(shapes)
    if not len(coverage):
        return 0.0 if any(shape.coverage is not None for shape in shapes) else math.nan
    return float(np.diff(coverage, prepend=0) @ (success + np.r_[success[0], success[:-1]]) / 2)


def success_coverage_curve(
    views: Sequence[Sequence[Outcomes]], simulated: bool, points: int = CURVE_POINTS
) -> tuple[list[float], list[float]]:
    """grasp-evaluator's plot of coverage and success, as the threshold falls from 1 to 0.5.

    Scores that never reach 0.5, or exceed 1, are swept over their own range. Only points that gain
    coverage are kept, and each success is the best at that coverage or beyond.
    """
    scores = np.concatenate([[], *(s.scores for v in views for s in v if s.scores is not None)])
    if not len(scores):
        return [], []
    high, low = (1.0, 0.5) if 0.5 <= scores.max() <= 1 else (scores.max(), scores.min())
    coverages: list[float] = []
    successes: list[float] = []
    for threshold in np.linspace(high, low, points):
        coverage, success = _curve_point(views, simulated, threshold)
        if not math.isnan(coverage + success) and (not coverages or coverage > coverages[-1]):
            coverages.append(coverage)
            successes.append(success)
    return coverages, np.maximum.accumulate(successes[::-1])[::-1].tolist()


def _curve_point(
    views: Sequence[Sequence[Outcomes]], simulated: bool, threshold: float
) -> tuple[float, float]:
    coverages, successes = [], []
    for view in views:
        kept = [
            np.zeros(s.count, bool) if s.scores is None else s.scores >= threshold for s in view
        ]
        if not any(rows.any() for rows in kept):
            continue
        for shape, rows in zip(view, kept, strict=True):
            if shape.coverage is not None:
                coverages.append(shape.coverage[rows].max(initial=0.0))
            if rows.any() and (success := shape.success(simulated)) is not None:
                successes.append(success[rows].mean())
    if not coverages or not successes:
        return math.nan, math.nan
    return float(np.mean(coverages)), float(np.mean(successes))


def reliability(scores: Floats, success: Bools) -> tuple[Ints, Floats, Floats]:
    """The count, mean score and success rate in each occupied tenth of (N,) scores from 0 to 1."""
    bins = np.minimum((scores * _CALIBRATION_BINS).astype(np.int64), _CALIBRATION_BINS - 1)
    _, bins, counts = np.unique(bins, return_inverse=True, return_counts=True)
    return counts, np.bincount(bins, scores) / counts, np.bincount(bins, success) / counts


def calibration_error(scores: Floats, success: Bools) -> float:
    """The expected calibration error: the mean gap between score and success over those bins."""
    counts, confidence, rates = reliability(scores, success)
    return float(np.average(np.abs(confidence - rates), weights=counts))
