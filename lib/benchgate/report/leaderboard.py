"""A track's main table: a row for each case, with the best on the same data marked."""

import string
from collections import defaultdict
from collections.abc import Mapping

from benchgate.model.digest import digest
from benchgate.model.records import CaseRecord, MetricRecord, Threshold, TrackRecord
from benchgate.model.wording import number, span
from benchgate.report.contests import gap_between
from benchgate.report.grid import (
    ABSENT,
    Cell,
    Column,
    Grid,
    best_of,
    signed,
    text_column,
    with_spread,
)
from benchgate.report.summary import STANDINGS, VERDICTS

CASE, VERDICT, GATES, DATA, GAP = "case", "verdict", "gates", "data", "gap to best"
SEEDS = "seeds"
DEFINITIONS = {
    SEEDS: "How many seeds were run. A value is their mean ± their standard deviation.",
    DATA: "Rows with one letter were scored on the same ground truth, with the same settings.",
    GAP: "This row's {headline} minus the best row's on the same data, and whether a paired test "
    "shows that the gap is real.",
    CASE: "The suite's entry, then the dataset, view or detector.",
    VERDICT: "The outcome, any change from the baseline, and in brackets the rule that decided.",
    GATES: "The limits that the suite sets on this case.",
}

Cases = Mapping[str, CaseRecord]


def groups_of(cases: Cases) -> dict[str, str]:
    """A letter for each case, shared by those that can be ranked together. None if unmeasured."""
    letters: dict[str, str] = {}
    groups = dict.fromkeys(cases, "")
    for name, case in cases.items():
        if case.metrics:
            settings = {k: v for k, v in case.settings.items() if k not in ("samples", "pick")}
            if isinstance(pick := case.settings.get("pick"), dict) and "engine" in pick:
                settings["pick"] = pick  # another engine's picks are never ranked with GPNet's
            rounds, letter = divmod(len(letters), 26)
            label = string.ascii_uppercase[letter] + (str(rounds + 1) if rounds else "")
            groups[name] = letters.setdefault(digest(case.data, settings), label)
    return groups


def gated_metrics(case: CaseRecord) -> list[str]:
    """The metrics that can fail the case, the headline first."""
    gated = [
        name
        for name, metric in sorted(case.metrics.items())
        if metric.tolerance is not None or (metric.comparison and metric.comparison.gated)
    ]
    return list(dict.fromkeys(filter(None, [case.headline, *case.thresholds, *gated])))


def heading_of(name: str, layout: TrackRecord) -> str:
    known = layout.definitions.get(name)
    return known.heading if known else dict(layout.columns).get(name, name)


def bounds(threshold: Threshold) -> str:
    """Like `<= 0.5`, or `beats other`."""
    ends = {">=": threshold.min, "<=": threshold.max}
    words = [f"{sign} {number(end, 6)}" for sign, end in ends.items() if end is not None]
    return " ".join(words) or f"beats {threshold.beats}"


def limits(threshold: Threshold) -> str:
    """All that a threshold asks, and whether it is missed."""
    words = [bounds(threshold)]
    if threshold.beats and not words[0].startswith("beats"):
        words.append(f"beats {threshold.beats}")
    extras = {"by": threshold.by, "floor": threshold.floor, "ceiling": threshold.ceiling}
    words += [f"{word} {amount}" for word, amount in extras.items() if amount is not None]
    return " ".join(words) + ("" if threshold.met else " (missed)")


def leaderboard(title: str, cases: Cases, groups: Mapping[str, str], layout: TrackRecord) -> Grid:
    records = list(cases.values())
    rivals: dict[str, list[int]] = defaultdict(list)
    for row, (name, case) in enumerate(cases.items()):
        if case.outcome != "error" and not (case.ineligible or case.used_labels):
            rivals[groups[name]].append(row)
    shown = [name for name, _ in layout.columns]
    extra = {n for c in records for n, m in c.metrics.items() if m.custom or not shown}
    shown += sorted(extra.union(*map(gated_metrics, records)) - set(shown))
    columns = [text_column(CASE, list(cases))]
    if len(set(groups.values()) - {""}) > 1:
        columns.append(text_column(DATA, [groups[name] for name in cases]))
    columns += [
        _metric_column(name, heading_of(name, layout), records, list(rivals.values()))
        for name in shown
        if any(name in case.metrics for case in records)
    ]
    if gaps := _gaps(records, list(rivals.values())):
        cells = [gaps.get(row, Cell("")) for row in range(len(records))]
        columns.append(Column(GAP, cells, numeric=True))
    if any(seeds := [sum(map(len, case.twin_seeds)) for case in records]):
        columns.append(text_column(SEEDS, [str(count or "") for count in seeds]))
    for label in sorted({label for case in records for label in case.labels}):
        columns.append(text_column(label, [case.labels.get(label, "") for case in records]))
    if any(gates := [_gates(case, layout) for case in records]):
        columns.append(text_column(GATES, gates))
    columns.append(text_column(VERDICT, [_verdict(case) for case in records]))
    return Grid(title, columns)


def _metric_column(
    name: str, heading: str, records: list[CaseRecord], rivals: list[list[int]]
) -> Column:
    metrics = [case.metrics.get(name) for case in records]
    units = {metric.unit for metric in metrics if metric}
    best: dict[int, bool] = {}
    for rows in rivals:
        if group := {row: metric for row in rows if (metric := metrics[row])}:
            better = next(iter(group.values())).better
            best |= zip(group, best_of([m.value for m in group.values()], better), strict=True)
    cells = [_cell(m, best.get(row, False), len(units) > 1) for row, m in enumerate(metrics)]
    return Column(heading, cells, True, units.pop() if len(units) == 1 else "", hint=name)


def _cell(metric: MetricRecord | None, best: bool, with_unit: bool) -> Cell:
    if metric is None:
        return Cell(ABSENT)
    if metric.value is None:
        return Cell("not finite")
    text = with_spread(metric.value, metric.spread, metric.unit) + (
        f" {metric.unit}" if with_unit else ""
    )
    return Cell(text, metric.value, best, span(metric.interval) if metric.interval else "")


def _gaps(records: list[CaseRecord], rivals: list[list[int]]) -> dict[int, Cell]:
    """Each row's paired difference from the best row on the same data."""
    gaps = {}
    for rows in rivals:
        name = next((records[row].headline for row in rows if records[row].headline), "") or ""
        losses = {
            row: metric.worse_sign * metric.value
            for row in rows
            if (metric := records[row].metrics.get(name)) and metric.value is not None
        }
        if len(losses) < 2:
            continue
        best = min(losses, key=losses.__getitem__)
        gaps[best] = Cell("best", 0.0)
        for row in losses.keys() - {best}:
            gap = gap_between(records[best], records[row], name)
            text = " ".join(filter(None, [signed(gap.difference), gap.unit]))
            text += f", {gap.word}" if gap.difference else ""
            gaps[row] = Cell(text, gap.difference, interval=span(gap.interval or []))
    return gaps


def _gates(case: CaseRecord, layout: TrackRecord) -> str:
    lines = []
    for name in gated_metrics(case):
        metric, threshold = case.metrics.get(name), case.thresholds.get(name)
        words = [_cell(metric, False, False).text] if metric else []
        words += [f"[{span(metric.interval)}]"] if metric and metric.interval else []
        words += [limits(threshold)] if threshold else []
        lines += [" ".join([heading_of(name, layout), *words])] if words else []
    return "\n".join(lines)


def _verdict(case: CaseRecord) -> str:
    """The outcome, and below it any change in the gated metrics and the rule that decided."""
    gated = {
        m.comparison.verdict for m in case.metrics.values() if m.comparison and m.comparison.gated
    }
    change = next((word for verdict, word in VERDICTS.items() if verdict in gated), "unchanged")
    if case.baseline == "incomparable":
        change = "incomparable"
    lines = [STANDINGS[case.outcome], "" if change == "unchanged" else change]
    return "\n".join(filter(None, [*lines, case.rule and f"[{case.rule}]"]))
