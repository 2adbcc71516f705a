"""`--bg-update-baseline`: accepting a run's cases, and saying what that changed."""

from collections.abc import Mapping

from benchgate.gate.baseline import folder_of, update_baseline
from benchgate.gate.pairing import why_incomparable
from benchgate.model.records import CaseRecord, Scores
from benchgate.model.wording import quantity
from benchgate.plugin.run import Run, VanishedCase

_WHY_NOT = {"failed": "it failed", "error": "it is an error", "skipped": "it was skipped"}


def accept(run: Run, records: Mapping[str, CaseRecord]) -> list[str]:
    """Accept the cases that passed or are known misses, and return the lines to print."""
    dropped = {c.key for c in run.cases if isinstance(c, VanishedCase)} & records.keys()
    accepted = {k: r for k, r in records.items() if r.metrics and r.outcome not in _WHY_NOT}
    earlier = run.baseline
    if accepted or dropped:
        earlier = update_baseline(run.baseline_path, accepted, dropped)
    lines = []
    for key, record in sorted(records.items()):
        if key in dropped:
            lines.append(f"Removed {key}")
        elif key not in accepted:
            missed = [name for name, threshold in record.thresholds.items() if not threshold.met]
            why = _WHY_NOT.get(record.outcome, "it has no metrics")
            if missed and record.outcome == "failed":
                why = f"it misses its threshold on {', '.join(missed)}"
            lines.append(
                f"{'Kept the old entry of' if key in earlier else 'Left out'} {key}: {why}"
            )
        elif key not in earlier:
            name = record.headline or next(iter(record.metrics))
            lines.append(f"Added {key}: {name} {_value(record, name)}")
        elif changes := _changes(earlier[key], record):
            lines += [f"Changed {key}:", *(f"  {change}" for change in changes)]
    path = run.shown(run.baseline_path)
    if earlier and accepted.keys() - earlier.keys():
        folder = run.shown(folder_of(run.baseline_path))
        lines.append(f"The added cases have files of their own: git add {folder}")
    return [*lines, f"Accepted {len(accepted)} of {len(records)} cases into {path}"]


def _changes(old: Scores, new: CaseRecord) -> list[str]:
    names = {name for name, metric in new.metrics.items() if not metric.volatile}
    names |= {
        name
        for name, metric in old.metrics.items()
        if not metric.custom or metric.test in new.tests
    }
    changes = [
        f"{name} {_value(old, name)} -> {_value(new, name)}"
        for name in sorted(names, key=lambda name: (name != new.headline, name))
        if _value(old, name) != _value(new, name)
    ]
    return [reason, *changes] if (reason := why_incomparable(old, new)) else changes


def _value(scores: Scores, name: str) -> str:
    metric = scores.metrics.get(name)
    return quantity(metric.value, metric.unit) if metric else "not measured"
