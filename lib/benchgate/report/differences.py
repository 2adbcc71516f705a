"""Two records of a case side by side, with their paired differences."""

from collections.abc import Sequence

from benchgate.gate.comparison import compare, why_incomparable
from benchgate.model.figures import Cell, Table
from benchgate.model.records import CaseRecord
from benchgate.model.wording import span
from benchgate.report.grid import grid_of
from benchgate.report.outline import VERDICTS
from benchgate.report.terminal import paragraph, terminal_table


def differences(
    title: str, a: CaseRecord, b: CaseRecord, names: Sequence[str] | None = None
) -> tuple[str, bool]:
    """The text for B minus A, and whether they could be compared. `names` picks the metrics."""
    for side, case in (("A", a), ("B", b)):
        if case.outcome == "error" or not case.metrics:
            text = paragraph(f"{title}: {side} was not measured ({case.outcome})")
            return text, a.outcome == b.outcome == "skipped"
    if reason := why_incomparable(a, b):
        return paragraph(f"{title}: incomparable: {reason}"), False
    rows: list[list[Cell]] = []
    for name in sorted(a.metrics.keys() | b.metrics.keys()):
        old, new = a.metrics.get(name), b.metrics.get(name)
        metric = new or a.metrics[name]
        if names and name not in names and not metric.custom and name != b.headline:
            continue
        label = f"{name} ({metric.unit})" if metric.unit else name
        if old is None or new is None or old.unit != new.unit:
            values = [m.value if m else None for m in (old, new)]
            rows.append([label, *values, None, "", "incomparable"])
        else:
            change = compare(name, a, b, tolerance=0.0)
            interval, verdict = span(change.interval or []), VERDICTS[change.verdict]
            verdict = "" if new.better == "neither" else verdict
            rows.append([label, old.value, new.value, change.difference, interval, verdict])
    columns = ["metric", "A", "B", "B - A", "95% interval", "B against A"]
    return terminal_table(grid_of(Table(title=title, columns=columns, rows=rows))), True
