"""A view's outcomes as the suite's metrics, with one item for each shape."""

from collections.abc import Sequence

import numpy as np

from benchgate.grasp.metrics import (
    TOP_FRACTIONS,
    Outcomes,
    calibration_error,
    rate,
    scored_successes,
    top_counts,
    top_coverage,
    top_rates,
)
from benchgate.model.arrays import Bools, Floats
from benchgate.model.metrics import Metric

RANKED = ("sim_success", "rule_success", "coverage")
METRICS = (
    *(f"{kind}_{top}" for kind in RANKED for top in TOP_FRACTIONS),
    "shapes_without_predictions",
    "rule_sim_agreement",
    "calibration_error",
)


def score_view(shapes: Sequence[Outcomes], skip_missing: bool) -> dict[str, Metric]:
    """A shape without predictions scores 0, or is left out with `skip_missing`."""
    counts = np.array([shape.count for shape in shapes])
    counted = counts > 0 if skip_missing else np.ones(len(shapes), dtype=bool)
    trials = np.array([top_counts(shape.count) for shape in shapes], dtype=np.float64)
    metrics: dict[str, Metric] = {}
    for kind, simulated in (("sim_success", True), ("rule_success", False)):
        successes = [shape.success(simulated) for shape in shapes]
        if (measured := _measured(successes)).any():
            rates = np.array([top_rates(success) for success in successes])
            metrics |= _by_rank(kind, rates, measured & counted, trials)
    if (measured := _measured([shape.coverage for shape in shapes])).any():
        rates = np.array([top_coverage(shape.coverage) for shape in shapes])
        metrics |= _by_rank("coverage", rates, measured & counted, None)

    missing = float((counts == 0).sum())
    metrics["shapes_without_predictions"] = Metric(missing, "shapes", "lower", len(shapes))
    agreement = np.array([_agreement(shape) for shape in shapes])
    if not np.isnan(agreement).all():
        weights = np.where(np.isnan(agreement), 0, counts)
        metrics["rule_sim_agreement"] = Metric.of_items(
            np.nan_to_num(agreement), "", "higher", weights=weights
        )
    scores, success = probabilities(shapes)
    if len(scores):
        error = calibration_error(scores, success)
        metrics["calibration_error"] = Metric(error, "", "lower", len(scores))
    return metrics


def is_simulated(shapes: Sequence[Outcomes]) -> bool:
    return any(shape.statuses is not None for shape in shapes)


def probabilities(shapes: Sequence[Outcomes]) -> tuple[Floats, Bools]:
    """Scores with their successes, simulated if possible. Empty unless all are from 0 to 1."""
    scores, success = scored_successes(shapes, is_simulated(shapes))
    return (scores, success) if ((scores >= 0) & (scores <= 1)).all() else (scores[:0], success[:0])


def _measured(fields: Sequence[object]) -> Bools:
    return np.array([field is not None for field in fields])


def _by_rank(kind: str, rates: Floats, counted: Bools, trials: Floats | None) -> dict[str, Metric]:
    return {
        f"{kind}_{top}": Metric.of_items(
            np.nan_to_num(rates[:, column]),
            "",
            "higher",
            weights=counted,
            trials=None if trials is None else trials[:, column],
        )
        for column, top in enumerate(TOP_FRACTIONS)
    }


def _agreement(shape: Outcomes) -> float:
    if shape.lifted is None or shape.matched is None:
        return np.nan
    return rate(shape.lifted == shape.matched)
