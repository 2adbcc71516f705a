"""The verdict on one metric against an earlier value of it."""

import json
import math
from collections.abc import Sequence

import numpy as np

from benchgate.gate import collapse as ruin
from benchgate.gate.statistics import Evidence, difference, groups_of
from benchgate.model.arrays import Floats
from benchgate.model.records import Comparison, MetricRecord, Sample, Scores, Verdict
from benchgate.model.wording import listing, number

DEFAULT_TOLERANCE = "2%"
_SIGNIFICANCE = 0.05
_WORST_SHOWN = 5
_LENGTHS = {"m", "mm", "px"}


def why_incomparable(before: Scores, after: Scores) -> str | None:
    """Why two sets of scores do not measure the same thing, if they do not."""
    changed = [
        f"{name} was {json.dumps(old)} and is {json.dumps(new)}"
        for name in sorted(before.settings.keys() & after.settings.keys())
        if (old := before.settings[name]) != (new := after.settings[name])
    ]
    if changed:
        return "the settings differ: " + "; ".join(changed)
    if before.truth == after.truth:
        return None
    present = set(after.item_ids)
    gone = [item for item in before.item_ids if item not in present]
    detail = f": {len(gone)} {before.item_noun}(s) vanished ({listing(gone)})" if gone else ""
    return f"the ground truth differs{detail}"


def compare(
    name: str,
    before: Scores,
    after: Scores,
    tolerance: float | str = DEFAULT_TOLERANCE,
    *,
    tolerance_only: bool = False,
) -> Comparison:
    """Judge a metric that both sides have. The tolerance applies to the estimate.

    Where no test is possible, for want of per-item values or of groups, the tolerance alone
    decides: a lack of evidence must not excuse a worsening.
    """
    old, new = before.metrics[name], after.metrics[name]
    allowed = _absolute(tolerance, old.value)
    change = _or_worst(new) - _or_worst(old) if old.value != new.value else 0.0
    causes: list[str] = []
    worst: list[str] = []
    evidence = None
    if (old_all := old.sample()) and (new_all := new.sample()):
        ids, old_items, new_items, gone = _pair(before.item_ids, old_all, after.item_ids, new_all)
        if gone:
            causes.append(f"{len(gone)} {after.item_noun}(s) vanished: {listing(gone)}")
        if ids:
            groups = groups_of(len(ids), after.overlapping)
            evidence = difference(old_items, new_items, new.statistic, groups)
            worst = _most_worsened(ids, old_items, new_items, new.worse_sign)
            if not tolerance_only:
                found = _ruined(new, old_items, new_items, ids, allowed, after.overlapping)
                causes += [f"ruined {after.item_noun}s: {listing(found)}"] if found else []
    margin = allowed + 1e-9 * abs(old.value or 0)  # summation order is no change
    verdict = _verdict(change, margin, new.worse_sign, None if tolerance_only else evidence)
    return Comparison(
        verdict="regressed" if causes else verdict,
        baseline=old.value,
        difference=change,
        interval=None if evidence is None else [evidence.low, evidence.high],
        tolerance=allowed,
        causes=causes,
        worst=worst,
    )


def _verdict(change: float, margin: float, worse_sign: float, evidence: Evidence | None) -> Verdict:
    if abs(change) <= margin:
        return "unchanged"
    certain = (
        evidence is None or (evidence.p_above if change > 0 else evidence.p_below) < _SIGNIFICANCE
    )
    if change * worse_sign > 0:
        return "regressed" if certain else "inconclusive"
    return "improved" if certain else "unchanged"


def _absolute(tolerance: float | str, baseline: float | None) -> float:
    if isinstance(tolerance, str):
        return float(tolerance.removesuffix("%")) / 100 * abs(baseline or 0)
    return tolerance


def _or_worst(metric: MetricRecord) -> float:
    return metric.worse_sign * math.inf if metric.value is None else metric.value


def _pair(
    old_ids: Sequence[str], old: Sample, new_ids: Sequence[str], new: Sample
) -> tuple[list[str], Sample, Sample, list[str]]:
    """The shared ids with both sides' values in that order, and the ids that are scored no more."""
    place = {item: index for index, item in enumerate(new_ids)}
    shared = np.array([i for i, item in enumerate(old_ids) if item in place], dtype=np.int64)
    ids = [old_ids[i] for i in shared]
    had, has = _answered(old), _answered(new)
    gone = [
        item
        for item, answered in zip(old_ids, had, strict=True)
        if answered and not (item in place and has[place[item]])
    ]
    return ids, old.take(shared), new.take(np.array([place[i] for i in ids], dtype=np.int64)), gone


def _answered(sample: Sample) -> Floats:
    return sample.weights if sample.trials is None else sample.weights * sample.trials


def _ruined(
    metric: MetricRecord,
    old: Sample,
    new: Sample,
    ids: list[str],
    allowed: float,
    overlapping: bool,
) -> list[str]:
    if metric.better == "higher":
        return ruin.halved_items(old, new, ids, allowed)
    if overlapping and metric.statistic == "mean":
        return ruin.risen_block(old, new, ids, allowed, is_length=metric.unit in _LENGTHS)
    return ruin.lost_answers(old, new)


def _most_worsened(ids: list[str], old: Sample, new: Sample, worse_sign: float) -> list[str]:
    with np.errstate(invalid="ignore"):
        loss = worse_sign * (new.values - old.values)
    worse = np.flatnonzero((loss > 0) & (old.weights > 0) & (new.weights > 0))
    order = worse[np.argsort(-loss[worse], kind="stable")][:_WORST_SHOWN]
    return [f"{ids[i]} ({number(old.values[i])} -> {number(new.values[i])})" for i in order]
