"""The tables of a paper: methods by datasets, with the ETH/UCY average."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import stdev

from benchgate.model.figures import Cell, Several, Spread, Table
from benchgate.model.track import Row
from benchgate.trajectory.datasets import AVERAGE, DATASETS, ETH_UCY, eth_ucy_average
from benchgate.trajectory.metrics import METRICS

_SHOWN = (
    *[[name] for name in ("min_ade", "min_fde", "min_jade", "min_jfde", "collision_rate_mean")],
    ["min_ade", "min_fde"],
    ["min_jade", "min_jfde"],
)

_ByColumn = Mapping[str, Row]


def methods_by_datasets(rows: Sequence[Row]) -> list[Table]:
    """A table for each main metric, and two with ADE/FDE in one cell, as papers print them.

    They show the datasets of the methods that have been run on more than one. A case with an error
    leaves an empty cell, and a benchmark without `min_ade` has no row.
    """
    rows = [row for row in rows if "min_ade" in row.values or not row.values]
    cases = Counter(row.name for row in rows)
    datasets = {row.parts[0] for row in rows if cases[row.name] > 1}
    rows = [row for row in rows if row.parts[0] in datasets]
    methods: dict[str, dict[str, Row]] = {row.name: {} for row in rows}
    measured = [row for row in rows if "min_ade" in row.values]
    if not measured:
        return []
    units = {row.units["min_ade"] for row in measured}
    usual, order = "m" if "m" in units else min(units), [*DATASETS, *(r.parts[0] for r in rows)]
    columns: dict[str, list[Row]] = {}
    for row in sorted(measured, key=lambda row: order.index(row.parts[0])):
        unit = row.units["min_ade"]
        heading = row.parts[0] if unit == usual else f"{row.parts[0]} ({unit})"
        methods[row.name][heading] = row
        columns.setdefault(heading, []).append(row)
    names = {name: _marked(name, cells, columns) for name, cells in methods.items()}
    # The best is marked only among rows that all earned their figure on the same scenes.
    fair = {
        heading
        for heading, column in columns.items()
        if len({row.truth for row in column}) == 1 and not any(row.ineligible for row in column)
    }
    fair |= {AVERAGE} if fair >= ETH_UCY.keys() else set()

    tables = []
    for metrics in _SHOWN:
        values = {name: [_values(cells, m) for m in metrics] for name, cells in methods.items()}
        known = {c for row in values.values() for c, value in row[0].items() if value is not None}
        shown = [heading for heading in columns if heading in known]
        if AVERAGE in known:
            shown.insert(shown.index("zara2") + 1, AVERAGE)
        title = "/".join(METRICS[metric].heading for metric in metrics)
        body = [
            [names[name], _samples(methods[name]), *(_cell(row, column) for column in shown)]
            for name, row in values.items()
        ]
        if shown:
            tables.append(
                Table(
                    title=f"{title} ({usual})" if METRICS[metrics[0]].unit else title,
                    columns=["method", "K", *shown],
                    rows=body,
                    better={heading: "lower" for heading in shown if heading in fair},
                )
            )
    return tables


def _marked(name: str, cells: _ByColumn, columns: Mapping[str, Sequence[Row]]) -> str:
    """A method's name, with what keeps its row from being compared with the first."""
    if any(row.ineligible for row in cells.values()):
        return f"{name} (saw the truth)"
    differs = any(row.truth != columns[heading][0].truth for heading, row in cells.items())
    return f"{name} (other scenes)" if differs else name


def _samples(cells: _ByColumn) -> str | None:
    return ", ".join(dict.fromkeys(row.labels.get("K", "") for row in cells.values())) or None


def _values(cells: _ByColumn, metric: str) -> dict[str, float | Spread | None]:
    """A method's figure in each column. The average's spread is taken seed by seed."""
    means = {heading: row.values.get(metric) for heading, row in cells.items()}
    seeds = {heading: row.by_seed.get(metric, {}) for heading, row in cells.items()}
    means[AVERAGE] = eth_ucy_average(means)
    seeds[AVERAGE] = {
        seed: eth_ucy_average({heading: own.get(seed) for heading, own in seeds.items()})
        for seed in seeds.get("eth", ())
    }
    figures: dict[str, float | Spread | None] = dict(means)
    for heading, mean in means.items():
        values = [value for value in seeds[heading].values() if value is not None]
        if mean is not None and len(values) > 1:
            figures[heading] = Spread(mean=mean, sd=stdev(values))
    return figures


def _cell(metrics: Sequence[Mapping[str, float | Spread | None]], column: str) -> Cell:
    values = [value for by_column in metrics if (value := by_column.get(column)) is not None]
    if len(values) < len(metrics):
        return None
    return Several(parts=values) if values[1:] else values[0]
