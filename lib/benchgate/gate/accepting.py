"""Accepting a run's cases into the baseline, and saying what that changed."""

from collections.abc import Collection, Mapping
from pathlib import Path

from benchgate.gate.baseline import folder_of, kept_custom_metrics, load_baseline, update_baseline
from benchgate.gate.judging import Judge
from benchgate.gate.pairing import why_incomparable
from benchgate.gate.terms import Terms
from benchgate.io.files import shown
from benchgate.model.records import CaseRecord, Scores
from benchgate.model.track import AnyTracks
from benchgate.model.wording import counted, listing, quantity

_WHY_NOT = {"failed": "it failed", "error": "it is an error", "skipped": "it was skipped"}


def why_not_acceptable(record: CaseRecord) -> str | None:
    """Why a case cannot become the baseline. One that fails against the baseline alone can."""
    if record.outcome in _WHY_NOT and not record.accept_command:
        missed = [name for name, threshold in record.thresholds.items() if not threshold.met]
        if missed and record.outcome == "failed":
            return f"it misses its threshold on {', '.join(missed)}"
        return _WHY_NOT[record.outcome]
    return None if record.metrics else "it has no metrics"


def accept(
    path: Path, records: Mapping[str, CaseRecord], gone: Collection[str], tracks: AnyTracks
) -> list[str]:
    """Store the acceptable cases, remove those that are `gone`, and return the lines to print."""
    earlier = load_baseline(path) if path.exists() else {}
    accepted = {
        key: _against(earlier.get(key), record, tracks, key)
        for key, record in records.items()
        if not why_not_acceptable(record)
    }
    if accepted or gone:
        update_baseline(path, accepted, gone)
    lines = [f"Removed {key}" for key in sorted(gone) if key in earlier]
    skipped = {key for key, record in records.items() if record.outcome == "skipped"}
    if left_out := sorted(skipped - earlier.keys()):
        lines.append(f"Left out {listing(left_out, 2)}: skipped")
    for key in sorted(records.keys() - {*gone, *left_out}):
        if key not in accepted:
            fate = "Kept the old entry of" if key in earlier else "Left out"
            lines.append(f"{fate} {key}: {why_not_acceptable(records[key])}")
        elif key not in earlier:
            name = accepted[key].headline or next(iter(accepted[key].metrics))
            lines.append(f"Added {key}: {name} {_value(accepted[key], name)}")
        elif changes := _changes(earlier[key], accepted[key]):
            lines += [f"Changed {key}:", *(f"  {change}" for change in changes)]
    if earlier and accepted.keys() - earlier.keys():
        lines.append(f"The added cases have files of their own: git add {shown(folder_of(path))}")
    closing = f"Accepted {len(accepted)} of {len(records)} cases into {shown(path)}"
    if regressed := sum(map(_has_regression, accepted.values())):
        closing += f", {counted(regressed, 'case')} with a REGRESSION"
    return [*lines, closing]


def _against(old: Scores | None, record: CaseRecord, tracks: AnyTracks, key: str) -> CaseRecord:
    """The record as compared with this baseline, which need not be the one that its run had."""
    compared = {n: m.comparison.baseline for n, m in record.metrics.items() if m.comparison}
    held = {name: metric.value for name, metric in old.metrics.items()} if old else {}
    if compared and compared.items() <= held.items() and record.rule:
        return record
    record = record.model_copy(deep=True)
    Judge(record, Terms.of_record(tracks.get(key.partition("/")[0]), record), old).judge()
    return record


def _has_regression(record: CaseRecord) -> bool:
    return any(m.comparison and m.comparison.failed for m in record.metrics.values())


def _changes(old: Scores, new: CaseRecord) -> list[str]:
    names = {name for name, metric in new.metrics.items() if not metric.volatile}
    names |= old.metrics.keys() - kept_custom_metrics(old, new).keys()
    changes = []
    for name in sorted(names, key=lambda name: (name != new.headline, name)):
        change = new.metrics[name].comparison if name in new.metrics else None
        remark = ""
        if change and change.failed:
            remark = "; ".join([f": REGRESSION [{change.rule}]", *change.causes])
        elif change and change.verdict in ("regressed", "inconclusive"):
            remark = ": worse, " + ("but inconclusive" if change.gated else "and not gated")
        if remark or _value(old, name) != _value(new, name):
            changes.append(f"{name} {_value(old, name)} -> {_value(new, name)}{remark}")
    if (had := len(old.twin_seeds)) > (has := max(1, len(new.twin_seeds))):
        changes.insert(0, f"{counted(has, 'seed')} in place of {had}, so the gate sees less")
    if reason := why_incomparable(old, new, may_grow=True):
        return [f"not compared, since {reason}", *changes]
    added = len(set(new.item_ids) - set(old.item_ids))
    return [counted(added, f"new {new.item_noun}"), *changes] if added else changes


def _value(scores: Scores, name: str) -> str:
    metric = scores.metrics.get(name)
    return quantity(metric.value, metric.unit) if metric else "not measured"
