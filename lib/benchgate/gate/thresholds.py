"""Checking a metric against its limits or against a rival, and saying why it misses."""

import numpy as np

from benchgate.gate.comparison import WORST_SHOWN, Change, absolute
from benchgate.gate.pairing import Pair, why_incomparable
from benchgate.model.entry import Gate
from benchgate.model.records import CaseRecord, MetricRecord, Scores, Threshold
from benchgate.model.wording import number, quantity, span


def within_limits(gate: Gate, metric: MetricRecord | None) -> bool:
    """Limits are inclusive. A value that is absent or not finite misses them."""
    value = metric.value if metric else None
    return (
        value is not None
        and (gate.min is None or value >= gate.min)
        and (gate.max is None or value <= gate.max)
    )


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
    worst = ", ".join(f"{item} ({number(v)})" for item, v in worst_items(metric, scores).items())
    return f"{text}; it must be {limit or 'finite'}" + (
        f"\n  worst {scores.item_noun}s: {worst}" if worst else ""
    )


def worst_items(metric: MetricRecord, scores: Scores) -> dict[str, float]:
    """The values of the few worst items by id, worst first."""
    sample = metric.sample()
    if sample is None:
        return {}
    counted = np.flatnonzero(sample.weights > 0)
    signed = metric.worse_sign * sample.values[counted]
    badness = np.abs(signed) if metric.better == "neither" else signed
    order = counted[np.argsort(-badness, kind="stable")]
    return {scores.item_ids[i]: sample.values[i] for i in order[:WORST_SHOWN]}


def items_to_blame(record: CaseRecord) -> list[str]:
    """The items that a failure's text names, worst first: those that got worse, if any did."""
    names = sorted(record.metrics, key=lambda name: (name != record.headline, name))
    changes = (change for name in names if (change := record.metrics[name].comparison))
    blamed = [c.worst_ids for c in changes if c.gated and c.verdict == "regressed"]
    missed = [n for n in names if n in record.thresholds and not record.thresholds[n].met]
    missed.sort(key=lambda name: bool(record.thresholds[name].known_miss))
    blamed += [list(worst_items(record.metrics[name], record)) for name in missed]
    return next(filter(None, blamed), [])


def against_rival(
    name: str, gate: Gate, own: Scores, rival_key: str, rival: Scores
) -> tuple[bool | None, str]:
    """Whether `own` beats the rival by the paired test, and a sentence that gives the gap.

    None says that the two cannot be compared.
    """
    start = f"{name} must beat {rival_key}"
    if reason := why_incomparable(rival, own, any_samples=True):
        return None, f"{start}, but {reason}"
    if name not in rival.metrics or rival.metrics[name].value is None:
        return None, f"{start}, which has no finite value for it"
    change = Change(Pair(rival, own), name)
    if gone := change.pair.vanished(name):
        return None, f"{start}, but leaves out {len(gone)} of its {own.item_noun}s"
    unit, margin = change.new.unit, absolute(gate.by or 0.0, change.old.value)
    gap = f"{quantity(change.new.value, unit)} against {quantity(change.old.value, unit)}"
    if change.interval:
        gap += f" (95% interval of the gap {span(change.interval)})"
    if change.loss >= 0:
        return False, f"{start}, but is no better: {gap}"
    if -change.loss < margin:
        return False, f"{start} by {quantity(margin, unit, 4)}, but is {gap}"
    if change.samples is not None and not change.is_significant():
        return False, f"{start}, but noise could explain the gap: {gap}"
    return True, f"{name} beats {rival_key}: {gap}"
