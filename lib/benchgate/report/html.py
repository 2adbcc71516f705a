"""One self-contained page: it makes no request, and users' text is escaped by the template."""

from benchgate.model.records import CaseRecord, Results
from benchgate.model.wording import number, span
from benchgate.report import outline
from benchgate.report.charts import charts
from benchgate.report.grid import ABSENT, Cell, Column, Grid, grid_of, text_column


def html_report(results: Results) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("benchgate.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html.jinja").render(
        results=results, outline=outline, charts=charts, grid_of=grid_of, metrics_grid=_metrics_grid
    )


def _metrics_grid(case: CaseRecord) -> Grid:
    """Every metric of one case."""
    names = sorted(case.metrics)
    metrics = [case.metrics[name] for name in names]
    values = [Cell(number(m.value, 5), m.value, interval=span(m.interval or [])) for m in metrics]
    columns = [
        text_column("metric", names),
        Column("value", values, numeric=True),
        text_column("unit", [metric.unit for metric in metrics]),
        Column("n", [Cell(str(metric.n), metric.n) for metric in metrics], numeric=True),
    ]
    changes = [metric.comparison for metric in metrics]
    if any(changes):
        old = [Cell(number(c.baseline, 5), c.baseline) if c else Cell(ABSENT) for c in changes]
        verdicts = [
            outline.VERDICTS[c.verdict] + (" (gated)" if c.gated else "") if c else ""
            for c in changes
        ]
        columns += [Column("baseline", old, numeric=True), text_column("change", verdicts)]
    return Grid("All metrics", columns)
