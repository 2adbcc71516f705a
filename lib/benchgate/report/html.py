"""One self-contained page: it makes no request, and users' text is escaped by the template."""

import json
import re
from collections.abc import Collection, Iterable

from benchgate.model.digest import digest
from benchgate.model.records import CaseRecord, MetricRecord, Results, TrackRecord
from benchgate.model.wording import number, quantity, span
from benchgate.report import charts, leaderboard, summary
from benchgate.report.contests import contests
from benchgate.report.grid import ABSENT, Cell, Column, Grid, grid_of, text_column
from benchgate.report.leaderboard import gated_metrics, heading_of, limits
from benchgate.report.sections import LEGEND, Section, sections

_DIRECTIONS = {"lower": "Lower is better.", "higher": "Higher is better.", "neither": ""}
_OF_A_CASE = {
    "metric": "Its name in the tables.",
    "value": "This run's value, with its 95% interval below.",
    "baseline": "The accepted value.",
    "change": "What became of it against the baseline. Only a gated metric can fail the case.",
    "n": "How many shapes, agents, scenes or frames the value rests on.",
    "in the suite": "Its name in a suite's gates and in results.json.",
    "definition": "What it measures.",
    "setting": "What defines the metrics. A baseline is comparable only if all are the same.",
    "set to": "Its value in this run. The ground truth is given by its digest.",
}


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
        settings_grid=_settings_grid,
        with_headings=_with_headings,
        rivals=_rivals,
        contests=contests,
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


def _glossary(
    grids: Iterable[Grid], cases: Collection[CaseRecord], layout: TrackRecord
) -> list[tuple[str, str, str]]:
    """The word, suite name and definition of each heading, category and outcome in some tables."""
    headlines = sorted({heading_of(case.headline, layout) for case in cases if case.headline})
    metrics = {known.heading: name for name, known in layout.definitions.items()}
    terms, entries = _OF_A_CASE | leaderboard.DEFINITIONS | layout.labels, {}
    columns = [column for grid in grids for column in grid.columns]
    is_defining = any(column.heading == "definition" for column in columns)
    for column in columns:
        heading = column.heading if column.heading in terms else column.heading.partition(" (")[0]
        if name := column.hint or (heading not in layout.labels and metrics.get(heading)):
            entries[heading] = (name, _definition(name, cases, layout))
        elif heading in terms:
            entries[heading] = ("", terms[heading].replace("{headline}", " or ".join(headlines)))
        has_terms = not column.numeric and heading != "case"  # a case's name is the user's word
        for word in (cell.text for cell in column.cells if has_terms):
            if word in layout.labels:
                entries[word] = ("", layout.labels[word])
            elif word in metrics and not is_defining:
                entries[word] = (metrics[word], _definition(metrics[word], cases, layout))
    return [(word, *entry) for word, entry in entries.items()]


def _with_headings(text: str, layout: TrackRecord | None) -> str:
    """Call each metric that starts a line what the tables call it."""
    known = layout or TrackRecord()
    return re.sub(r"^\w+", lambda name: heading_of(name[0], known), text, flags=re.MULTILINE)


def _rivals(section: Section) -> dict[str, dict[str, CaseRecord]]:
    """By the letter of their data, the cases that have another to be compared with."""
    found: dict[str, dict[str, CaseRecord]] = {}
    for name, case in section.cases.items():
        headline = case.metrics.get(case.headline or "")
        if case.outcome != "error" and headline and headline.value is not None:
            found.setdefault(section.groups[name], {})[name] = case
    return {group: cases for group, cases in found.items() if len(cases) > 1}


def _settings_grid(case: CaseRecord) -> Grid:
    def flat(name: str, value: object) -> Iterable[tuple[str, str]]:
        if isinstance(value, dict):
            for key in sorted(value):
                yield from flat(f"{name}.{key}".lstrip("."), value[key])
        else:
            text = value if isinstance(value, str) else json.dumps(value).strip("[]")
            yield name, "none" if value is None else text

    names, values = zip(
        *flat("", case.settings), ("ground truth", case.truth or "none"), strict=True
    )
    return Grid("Settings", [text_column("setting", names), text_column("set to", values)])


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
