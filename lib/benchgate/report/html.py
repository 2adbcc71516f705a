"""One self-contained page: it makes no request, and users' text is escaped by the template."""

import re
from collections.abc import Iterable

from benchgate.model.digest import digest
from benchgate.model.records import CaseRecord, MetricRecord, Results, TrackRecord
from benchgate.model.wording import number, quantity, span
from benchgate.report import charts, leaderboard, summary
from benchgate.report.grid import ABSENT, Cell, Column, Grid, grid_of, text_column
from benchgate.report.leaderboard import gated_metrics, heading_of, limits
from benchgate.report.sections import LEGEND, Section, sections

_DIRECTIONS = {"lower": "Lower is better.", "higher": "Higher is better.", "neither": ""}


def html_report(results: Results) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("benchgate.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        summary=summary,
        leaderboard=leaderboard,
        charts=charts,
        grid_of=grid_of,
        anchor=_anchor,
        glossary=_glossary,
        gates=_gates,
        first_cause=_first_cause,
        metrics_grid=_metrics_grid,
    )
    page = environment.get_template("page.html.jinja")
    return page.render(results=results, sections=sections(results), legend=LEGEND)


def _anchor(key: str) -> str:
    """A case's id in the page. It is the same in every run, so that links can be kept."""
    return f"{re.sub(r'[^A-Za-z0-9_]+', '-', key)}-{digest(key)[:4]}"


def _first_cause(reason: str) -> tuple[str, str]:
    """The cause whose items are drawn, with its indented details, and the other causes."""
    causes = re.split(r"\n(?=\S)", reason)
    first, *rest = sorted(causes, key=lambda cause: "got worst: " not in cause)
    return first, "\n".join(rest)


def _definition(name: str, cases: Iterable[CaseRecord], layout: TrackRecord) -> str:
    metric = next((case.metrics[name] for case in cases if name in case.metrics), None)
    known = layout.definitions.get(name)
    text = known.text if known else "Recorded by your own test." if metric and metric.custom else ""
    return f"{text} {_DIRECTIONS[metric.better] if metric else ''}".strip()


def _glossary(section: Section) -> list[tuple[str, str, str]]:
    """The heading, suite name and definition of each column of a track's tables."""
    layout, entries = section.layout, {}
    headlines = {heading_of(c.headline, layout) for c in section.cases.values() if c.headline}
    by_heading = {known.heading: name for name, known in layout.definitions.items()}
    for column in (c for grid in (section.leaderboard, *section.tables) for c in grid.columns):
        heading = column.heading
        if name := column.hint or by_heading.get(heading):
            entries[heading] = (name, _definition(name, section.cases.values(), layout))
        elif text := leaderboard.DEFINITIONS.get(heading) or layout.labels.get(heading):
            entries[heading] = ("", text.replace("{headline}", " or ".join(sorted(headlines))))
    return [(heading, *entry) for heading, entry in entries.items()]


def _gates(case: CaseRecord, layout: TrackRecord) -> list[tuple[str, bool, dict[str, str]]]:
    """Each gated metric's heading, whether it failed, and its figures. The failed come first."""
    found = []
    for name in gated_metrics(case):
        metric, threshold = case.metrics.get(name), case.thresholds.get(name)
        change = metric.comparison if metric else None
        facts = {"current": "not measured"}
        if metric:
            facts = {"baseline": quantity(change.baseline, metric.unit)} if change else {}
            facts["current"] = quantity(metric.value, metric.unit)
            if metric.by_seed:
                facts["by seed"] = ", ".join(f"{s}: {number(v)}" for s, v in metric.by_seed.items())
            facts |= {"95% interval": span(metric.interval)} if metric.interval else {}
        if metric and change and change.verdict != "unchanged":
            interval = f" ({span(change.interval)})" if change.interval else ""
            facts["change"] = quantity(change.difference, metric.unit, 4) + interval
        if metric and change and change.gated:
            facts["tolerance"] = quantity(change.tolerance, metric.unit, 4)
            facts["verdict"] = summary.VERDICTS[change.verdict]
        facts |= {"threshold": limits(threshold)} if threshold else {}
        rules = [
            one.rule
            for one in (change if change and change.gated else None, threshold)
            if one and one.rule
        ]
        facts |= {"rule": ", ".join(rules)} if rules else {}
        failed = bool(change and change.failed) or bool(threshold and not threshold.met)
        found.append((heading_of(name, layout), failed, facts))
    return sorted(found, key=lambda gate: (gate[2].get("verdict") != "regressed", not gate[1]))


def _metrics_grid(case: CaseRecord, layout: TrackRecord) -> Grid:
    """Every metric of one case."""
    names = sorted(case.metrics, key=lambda name: (name != case.headline, name))
    metrics = [case.metrics[name] for name in names]
    values = [Cell(_with_spread(m), m.value, interval=span(m.interval or [])) for m in metrics]
    columns = [
        text_column("metric", [heading_of(name, layout) for name in names]),
        Column("value", values, numeric=True),
    ]
    changes = [metric.comparison for metric in metrics]
    if any(changes):
        old = [Cell(number(c.baseline, 5), c.baseline) if c else Cell(ABSENT) for c in changes]
        verdicts = [
            summary.VERDICTS[c.verdict] + (" (gated)" if c.gated else "") if c else ""
            for c in changes
        ]
        columns += [Column("baseline", old, numeric=True), text_column("change", verdicts)]
    columns += [
        Column("n", [Cell(str(metric.n), metric.n) for metric in metrics], numeric=True),
        text_column("in the suite", names),
        text_column("definition", [_definition(name, [case], layout) for name in names]),
    ]
    return Grid("All metrics", columns)


def _with_spread(metric: MetricRecord) -> str:
    spread = "" if metric.spread is None else f" ± {number(metric.spread)}"
    unit = "" if metric.value is None else metric.unit
    return f"{number(metric.value, 5)}{spread} {unit}".strip()
