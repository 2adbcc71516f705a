"""The track's metrics, and how a view's outcomes become them, with one item for each shape."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import compress

import numpy as np

from benchgate.grasp.data import Outcomes
from benchgate.grasp.metrics import rates
from benchgate.model.arrays import Bools
from benchgate.model.metrics import Metric, MetricSpec, by_name

_KINDS = {
    "sim_success": ("sim", "The share of {} that lift the object in simulation"),
    "rule_success": ("rule", "The share of {} that match a positive annotation"),
    "coverage": ("coverage", "The share of positive annotations matched by {}"),
}
_TOPS = {
    "best": ("best", "the best-ranked grasps, one for each shape,"),
    **{f"top{k}": (f"{k}%", f"the best-ranked {k}% of a shape's grasps") for k in (10, 30, 50)},
    "top100": ("all", "all of a shape's grasps"),
}


def _ranked(kind: str, top: str) -> MetricSpec:
    (heading, definition), (part, grasps) = _KINDS[kind], _TOPS[top]
    heading = f"{heading} {part}".replace("coverage all", "coverage")
    definition = f"{definition.format(grasps).rstrip(',')}, as a mean over shapes."
    shown = top == "top100" or (top == "top10" and kind != "coverage")
    guard = shown or (top == "best" and kind != "coverage")
    return MetricSpec(f"{kind}_{top}", heading, "", "higher", definition, column=shown, guard=guard)


_MISSING = "The number of listed shapes for which no grasp was predicted."
_DISTINCT = "The number of a shape's grasps that are not repeats, as a mean over shapes."
_AGREEMENT = "The share of grasps on which the rule and the simulation agree."
_CALIBRATION = "The mean gap between score and success rate, over ten bins of score."
_AREA = "The area under the curve of success against coverage, as the score's threshold falls."
METRICS = by_name(
    *(_ranked(kind, top) for kind in _KINDS for top in _TOPS),
    MetricSpec("success_coverage_auc", "AUC", "", "higher", _AREA),
    MetricSpec("shapes_without_predictions", "missing", "shapes", "lower", _MISSING),
    MetricSpec("distinct_grasps", "distinct", "grasps", "higher", _DISTINCT, guard=True),
    MetricSpec("rule_sim_agreement", "agreement", "", "higher", _AGREEMENT),
    MetricSpec("calibration_error", "calibration error", "", "lower", _CALIBRATION),
)


def score_view(shapes: Sequence[Outcomes], skip_missing: bool) -> dict[str, Metric]:
    """A view's metrics. A shape without predictions scores 0, unless `skip_missing`."""
    counts = np.array([shape.count for shape in shapes])
    # (S, 4, 5): the number of grasps, and then each kind of rate, at each top fraction
    table = np.nan_to_num([rates.by_rank(shape) for shape in shapes])
    known = np.array([[f is not None for f in (s.statuses, s.matched, s.coverage)] for s in shapes])
    metrics = {}
    for row, kind in enumerate(_KINDS):
        counted = known[:, row] & ((counts > 0) | (not skip_missing))
        for column, top in enumerate(_TOPS if known[:, row].any() else ()):
            name, trials = f"{kind}_{top}", None if kind == "coverage" else table[:, 0, column]
            values = table[:, row + 1, column]
            metrics[name] = METRICS[name].of_items(values, weights=counted, trials=trials)

    name = "shapes_without_predictions"
    metrics[name] = METRICS[name].of_value(float((counts == 0).sum()), len(shapes))
    if (weights := counts * (known[:, 0] & known[:, 1])).any():
        agreed = np.array([np.sum(s.lifted == s.matched) / max(1, s.count) for s in shapes])
        agreed[weights == 0] = 0
        name = "rule_sim_agreement"
        metrics[name] = METRICS[name].of_items(agreed, weights=weights)
    clusters = [str(index) for index in range(len(shapes))]
    if known[:, 2].any():
        name = "success_coverage_auc"
        metrics[name] = METRICS[name].of_whole(partial(_area, shapes, skip_missing), clusters)
    if len(rates.probabilities(shapes)[0]):
        name = "calibration_error"
        metrics[name] = METRICS[name].of_whole(partial(_calibration_error, shapes), clusters)
    return metrics


def _area(shapes: Sequence[Outcomes], skip_missing: bool, kept: Bools) -> float:
    counted = [shape for shape in compress(shapes, kept) if shape.count or not skip_missing]
    return rates.success_coverage_area(counted)


def _calibration_error(shapes: Sequence[Outcomes], kept: Bools) -> float:
    scores, success = rates.probabilities(list(compress(shapes, kept)))
    return rates.calibration_error(scores, success) if len(scores) else math.nan
