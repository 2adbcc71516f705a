"""Judging measured scores by thresholds and by the baseline, and saying why they fail."""

from dataclasses import dataclass

import numpy as np

from benchgate.model.entry import Gate
from benchgate.model.records import Comparison, MetricRecord, Scores, Threshold
from benchgate.model.wording import number, quantity, span

_WORST_SHOWN = 5


@dataclass(frozen=True)
class Policy:
    """The options of a run that bear on verdicts. `updating` accepts whatever was measured."""

    strict: bool = False
    updating: bool = False
    tolerance_only: bool = False


def check_threshold(gate: Gate, metric: MetricRecord | None) -> Threshold:
    """Limits are inclusive. A value that is absent or not finite misses them."""
    value = metric.value if metric else None
    met = (
        value is not None
        and (gate.min is None or value >= gate.min)
        and (gate.max is None or value <= gate.max)
    )
    return Threshold(min=gate.min, max=gate.max, known_miss=gate.known_miss, met=met)


def explain_miss(name: str, threshold: Threshold, scores: Scores) -> str:
    metric = scores.metrics.get(name)
    unit = metric.unit if metric else ""
    ends = {"at least": threshold.min, "at most": threshold.max}
    limit = " and ".join(f"{w} {quantity(v, unit, 12)}" for w, v in ends.items() if v is not None)
    if metric is None:
        return f"{name} was not measured; it must be {limit or 'finite'}"
    # Five digits could print a near miss as equal to its limit.
    tied = any(
        number(end, 5) == number(metric.value, 5) for end in ends.values() if end is not None
    )
    text = f"{name} is {quantity(metric.value, unit, 17 if tied else 5)}"
    return f"{text}; it must be {limit or 'finite'}{_worst_items(metric, scores)}"


def explain_regression(name: str, comparison: Comparison, scores: Scores) -> str:
    metric = scores.metrics[name]
    if comparison.interval is None:
        evidence = "too little data for an interval"
    else:
        evidence = f"95% interval {span(comparison.interval)}"
    lines = [
        f"{name} regressed: baseline {quantity(comparison.baseline, metric.unit)}, "
        f"current {quantity(metric.value, metric.unit)}",
        f"change {quantity(comparison.difference, metric.unit, 4)} ({evidence}), "
        f"tolerance {quantity(comparison.tolerance, metric.unit, 4)}",
        *comparison.causes,
    ]
    if comparison.worst:
        lines.append(f"{scores.item_noun}s that got worst: {', '.join(comparison.worst)}")
    return "\n  ".join(lines)


def _worst_items(metric: MetricRecord, scores: Scores) -> str:
    sample = metric.sample()
    if sample is None:
        return ""
    counted = np.flatnonzero(sample.weights > 0)
    signed = metric.worse_sign * sample.values[counted]
    badness = np.abs(signed) if metric.better == "neither" else signed
    order = counted[np.argsort(-badness, kind="stable")]
    shown = (f"{scores.item_ids[i]} ({number(sample.values[i])})" for i in order[:_WORST_SHOWN])
    return f"\n  worst {scores.item_noun}s: {', '.join(shown)}"
