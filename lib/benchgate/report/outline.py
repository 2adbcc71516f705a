"""What the reports say, apart from how each format writes it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from benchgate.model.records import CaseRecord, MetricRecord, Results, Threshold, TrackRecord
from benchgate.model.wording import listing, number, quantity, span
from benchgate.report.grid import ABSENT, Cell, Column, Grid, best_of, figure, grid_of, text_column

OUTCOMES = {
    "error": "ERROR",
    "failed": "FAILED",
    "known_miss": "known miss",
    "skipped": "skipped",
    "passed": "passed",
}
STANDINGS = {"error": "", "failed": "", "inconclusive": "inconclusive"} | OUTCOMES
VERDICTS = {
    "regressed": "regressed",
    "inconclusive": "worse but inconclusive",
    "improved": "improved",
    "better_inconclusive": "better but inconclusive",
    "unchanged": "unchanged",
}
LEGEND = "best among the rows scored on the same ground truth"
THRESHOLDS = "thresholds"
_TRACK_ORDER = ("grasp", "trajectory", "detection", "depth")

Cases = Mapping[str, CaseRecord]


@dataclass(frozen=True)
class Section:
    """One track. `cases` are keyed without the track's name."""

    track: str
    cases: Cases
    leaderboard: Grid
    tables: list[Grid]
    notes: list[str]


def sections(results: Results) -> list[Section]:
    by_track: dict[str, dict[str, CaseRecord]] = defaultdict(dict)
    for key in sorted(results.cases, key=_natural):
        track, _, name = key.partition("/")
        by_track[track][name] = results.cases[key]
    order = [t for t in _TRACK_ORDER if t in by_track] + [
        t for t in by_track if t not in _TRACK_ORDER
    ]
    return [_section(t, by_track[t], results.tracks.get(t, TrackRecord())) for t in order]


def tally(results: Results) -> str:
    """The closing line. A case that passed only for want of evidence is counted apart."""
    counts = Counter[str](standing(case) for case in results.cases.values())
    parts = [f"{counts[key]} {word.lower()}" for key, word in STANDINGS.items() if counts[key]]
    return (", ".join(parts) or "no cases") + (
        " (partial run)" if results.run.get("partial") else ""
    )


def standing(case: CaseRecord) -> str:
    """The outcome, with the inconclusive among the passed told apart."""
    changes = (metric.comparison for metric in case.metrics.values())
    unsure = any(c and c.gated and c.verdict == "inconclusive" for c in changes)
    return "inconclusive" if unsure and case.outcome in ("passed", "known_miss") else case.outcome


def worsenings(results: Results) -> list[tuple[str, str]]:
    """Each case and metric that got worse beyond its tolerance, whether that fails it or not."""
    found = []
    for key, case in sorted(results.cases.items()):
        for name in sorted(case.metrics, key=lambda name: (name != case.headline, name)):
            metric = case.metrics[name]
            if (change := metric.comparison) and change.verdict in ("regressed", "inconclusive"):
                interval = (
                    f"95% interval {span(change.interval)}" if change.interval else "no interval"
                )
                fate = VERDICTS[change.verdict] if change.gated else "not gated"
                values = f"{number(change.baseline)} -> {quantity(metric.value, metric.unit, 4)}"
                found.append((key, f"{name} {values}, {interval}: {fate}"))
    return found


def reasons(results: Results) -> list[tuple[str, list[str], str]]:
    """The outcome, the cases and the reason of all that did not pass, worst first."""
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for outcome in OUTCOMES:
        for key, case in sorted(results.cases.items()):
            if case.outcome == outcome != "passed":
                shared[outcome, (case.reason or "").removeprefix(f"{key} failed\n")].append(key)
    return [(outcome, keys, reason) for (outcome, reason), keys in shared.items()]


def remarks(results: Results) -> list[str]:
    """What this run left unchecked."""
    run, found = results.run, []
    absent = sorted(key for key, case in results.cases.items() if case.baseline == "absent")
    if absent and not run.get("baseline"):
        found.append(
            "There is no baseline, so only thresholds apply. --bg-update-baseline writes one."
        )
    elif absent:
        found.append(f"Not in the baseline, so only thresholds apply: {listing(absent)}")
    if isinstance(gone := run.get("only_in_baseline"), list):
        found.append(f"In the baseline but no longer in the suite: {listing(gone)}")
    if run.get("partial"):
        chosen = f" ({run['selection']})" if "selection" in run else ""
        found.append(
            f"This run is partial{chosen}: the suite has {run.get('cases_in_suite')} cases."
        )
    return found


def limits(threshold: Threshold) -> str:
    ends = {">=": threshold.min, "<=": threshold.max}
    return " ".join(f"{sign} {number(end, 6)}" for sign, end in ends.items() if end is not None)


def _natural(key: str) -> list[str]:
    """Sort epoch2 before epoch10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", key)]


def _section(track: str, cases: Cases, layout: TrackRecord) -> Section:
    synthetic = [name for name, case in cases.items() if case.synthetic]
    whole = len(synthetic) == len(cases)
    title = f"{track} (synthetic data)" if whole else track
    noted: dict[str, list[str]] = defaultdict(list, {} if whole else {"synthetic data": synthetic})
    for name, case in cases.items():
        for note in case.notes:
            noted[note].append(name)
    notes = [f"{listing(names, 3)}: {note}" for note, names in noted.items() if names]
    tables = [grid_of(table) for table in layout.tables if table.rows]
    return Section(track, cases, _leaderboard(title, cases, dict(layout.columns)), tables, notes)


def _leaderboard(title: str, cases: Cases, headings: dict[str, str]) -> Grid:
    records = list(cases.values())
    extra = {n for c in records for n, m in c.metrics.items() if m.custom or not headings}
    shown = headings | {name: name for name in sorted(extra)}
    columns = [text_column("case", list(cases))]
    columns += [
        _metric_column(name, heading, records)
        for name, heading in shown.items()
        if any(name in case.metrics for case in records)
    ]
    for label in sorted({label for case in records for label in case.labels}):
        columns.append(text_column(label, [case.labels.get(label, "") for case in records]))
    if any(case.thresholds for case in records):
        columns.append(text_column(THRESHOLDS, [_thresholds(case, shown) for case in records]))
    columns.append(text_column("verdict", [_verdict(case) for case in records]))
    return Grid(title, columns)


def _metric_column(name: str, heading: str, records: list[CaseRecord]) -> Column:
    metrics = [case.metrics.get(name) for case in records]
    units = {metric.unit for metric in metrics if metric}
    rivals: dict[tuple[str, str], list[tuple[int, MetricRecord]]] = defaultdict(list)
    for row, (case, metric) in enumerate(zip(records, metrics, strict=True)):
        if metric and case.outcome != "error" and not case.ineligible:
            rivals[case.truth, metric.unit].append((row, metric))
    best = {
        row: is_best
        for group in rivals.values()
        for (row, _), is_best in zip(
            group, best_of([m.value for _, m in group], group[0][1].better), strict=True
        )
    }
    cells = [_cell(m, best.get(row, False), len(units) > 1) for row, m in enumerate(metrics)]
    return Column(heading, cells, True, units.pop() if len(units) == 1 else "", hint=name)


def _cell(metric: MetricRecord | None, best: bool, with_unit: bool) -> Cell:
    if metric is None:
        return Cell(ABSENT)
    if metric.value is None:
        return Cell("not finite")
    text = figure(metric.value) + (f" {metric.unit}" if with_unit else "")
    return Cell(text, metric.value, best, span(metric.interval) if metric.interval else "")


def _thresholds(case: CaseRecord, headings: Mapping[str, str]) -> str:
    return "\n".join(
        f"{headings.get(name, name)} {limits(threshold)}{'' if threshold.met else ' (missed)'}"
        for name, threshold in sorted(case.thresholds.items())
    )


def _verdict(case: CaseRecord) -> str:
    """The outcome, and below it any change in the gated metrics."""
    gated = {
        m.comparison.verdict for m in case.metrics.values() if m.comparison and m.comparison.gated
    }
    change = next((word for verdict, word in VERDICTS.items() if verdict in gated), "unchanged")
    if case.baseline == "incomparable":
        change = "incomparable"
    return OUTCOMES[case.outcome] + ("" if change == "unchanged" else f"\n{change}")
