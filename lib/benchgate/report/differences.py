"""Two records of a case side by side, with their paired differences."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from benchgate.gate.change import Change
from benchgate.gate.judging import comparison
from benchgate.gate.pairing import Pair, samples_note, why_incomparable
from benchgate.gate.questions import Movement
from benchgate.gate.recording import on_earlier_items
from benchgate.model.figures import Cell, Table
from benchgate.model.records import CaseRecord
from benchgate.model.wording import counted, span
from benchgate.report.grid import cell_of, grid_of
from benchgate.report.summary import VERDICTS
from benchgate.report.text import paragraph, terminal_table


@dataclass(frozen=True)
class Difference:
    text: str
    compared: bool


def differences(
    title: str, a: CaseRecord, b: CaseRecord, names: Sequence[str] | None = None
) -> Difference:
    """B minus A, with no tolerance. `names` picks the metrics."""
    for side, case in (("A", a), ("B", b)):
        if case.outcome == "error" or not case.metrics:
            text = paragraph(f"{title}: {side} was not measured ({case.outcome})")
            return Difference(text, a.outcome == b.outcome == "skipped")
    if reason := why_incomparable(a, b, any_samples=True, may_grow=True):
        return Difference(paragraph(f"{title}: incomparable: {reason}"), False)
    rows: list[list[Cell]] = []
    pair = Pair(a, on_earlier_items(a, b, {}))
    for name in sorted(a.metrics.keys() | b.metrics.keys()):
        old, new = a.metrics.get(name), pair.after.metrics.get(name)
        metric = b.metrics.get(name) or a.metrics[name]
        if names and name not in names and not metric.custom and name != b.headline:
            continue
        label = _label(name, metric.unit)
        if old is None or new is None or old.unit != new.unit:
            values = [m.value if m else None for m in (old, new)]
            rows.append([label, *values, None, "", "incomparable"])
        else:
            change = comparison(Movement(Change(pair, name), 0.0))
            interval, verdict = span(change.interval or []), VERDICTS[change.verdict]
            verdict = "" if new.better == "neither" else f"{verdict} [{change.rule}]"
            rows.append([label, cell_of(old), cell_of(new), change.difference, interval, verdict])
    columns = ["metric", "A", "B", "B - A", "95% interval", "B against A"]
    text = terminal_table(grid_of(Table(title=title, columns=columns, rows=rows)))
    added = len(b.item_ids) - len(pair.after.item_ids)
    notes = [samples_note(a, b), added and f"B's {counted(added, f'new {b.item_noun}')} left out"]
    return Difference("\n".join([text, *(paragraph(f"note: {n}") for n in notes if n)]), True)


def average(
    title: str, pairs: Sequence[tuple[CaseRecord, CaseRecord]], names: Sequence[str] | None
) -> str:
    """The plain mean over several pairs of cases, of each metric that all of them have."""
    cases = [case for pair in pairs for case in pair]
    rows: list[list[Cell]] = []
    for name in sorted(names or cases[0].metrics):
        values = [m.value for c in cases if (m := c.metrics.get(name)) and m.value is not None]
        if len(values) == len(cases):
            a, b = fmean(values[::2]), fmean(values[1::2])
            rows.append([_label(name, cases[0].metrics[name].unit), a, b, b - a])
    table = Table(title=title, columns=["metric", "A", "B", "B - A"], rows=rows)
    return terminal_table(grid_of(table))


def _label(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name
