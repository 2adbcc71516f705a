"""A metric against a rival's, and the items to blame when a case fails."""

import numpy as np

from benchgate.gate.change import FOR_A_GATE, WORST_SHOWN, Change
from benchgate.gate.pairing import Pair, samples_note, why_incomparable
from benchgate.gate.questions import Contest
from benchgate.gate.terms import absolute
from benchgate.model.entry import Gate
from benchgate.model.records import CaseRecord, MetricRecord, Scores
from benchgate.model.wording import quantity, span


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
    blamed = [change.worst_ids for change in changes if change.failed]
    missed = [n for n in names if n in record.thresholds and not record.thresholds[n].met]
    missed.sort(key=lambda name: bool(record.thresholds[name].known_miss))
    blamed += [list(worst_items(record.metrics[name], record)) for name in missed]
    return next(filter(None, blamed), [])


def is_real_gap(change: Change) -> bool:
    """Whether a test shows that two methods differ. Without a measure of noise, nothing does."""
    by_items = not change.seeds and change.is_beyond_scatter(FOR_A_GATE)
    return change.groups_agree(FOR_A_GATE) or by_items


def against_rival(name: str, gate: Gate, own: Scores, key: str, rival: Scores | str) -> Contest:
    """Whether `own` beats the rival beyond noise, with a sentence that gives the gap."""
    start = f"{name} must beat {key}"
    if isinstance(rival, str):
        return Contest(None, f"{start}, which was not measured: {rival}")
    if reason := why_incomparable(rival, own, any_samples=True):
        return Contest(None, f"{start}, but {reason}")
    if name not in rival.metrics or rival.metrics[name].value is None:
        return Contest(None, f"{start}, which has no finite value for it")
    change = Change(Pair(rival, own), name)
    if gone := change.pair.vanished(name):
        return Contest(None, f"{start}, but leaves out {len(gone)} of its {own.item_noun}s")
    unit, margin = change.new.unit, absolute(gate.by or 0.0, change.old.value)
    gap = f"{quantity(change.new.value, unit)} against {quantity(change.old.value, unit)}"
    if change.interval:
        over = " over seeds" if change.seeds else ""
        gap += f" (95% interval of the gap{over} {span(change.interval)})"
    if note := samples_note(own, rival):
        gap += f"; {note}"
    if change.loss >= 0:
        return Contest(False, f"{start}, but is no better: {gap}")
    if -change.loss < margin:
        return Contest(False, f"{start} by {quantity(margin, unit, 4)}, but is {gap}")
    if not is_real_gap(change):
        return Contest(False, f"{start}, but noise could explain the gap: {gap}")
    return Contest(True, f"{name} beats {key}: {gap}")
