"""The tables, curves and picture of a case, and the tables of methods by datasets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from benchgate.model.figures import Cell, Curve, Table
from benchgate.model.track import Row
from benchgate.trajectory.categories import CATEGORIES
from benchgate.trajectory.datasets import AVERAGE, DATASETS, eth_ucy_average
from benchgate.trajectory.evaluation import Evaluation
from benchgate.trajectory.plot import draw_scene
from benchgate.trajectory.scenes import Scene
from benchgate.trajectory.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COMPARED = ("min_ade", "min_fde", "min_jade", "min_jfde", "collision_rate_mean")


def methods_by_datasets(rows: Sequence[Row]) -> list[Table]:
    """One table for each main metric, once some method has been run on more than one dataset."""
    methods = list(dict.fromkeys(row.name for row in rows))
    if len(methods) == len(rows):
        return []
    present = dict.fromkeys(row.parts[0] for row in rows)
    datasets = [name for name in DATASETS if name in present]
    datasets += [name for name in present if name not in DATASETS]
    tables = (_by_datasets(metric, rows, methods, datasets) for metric in _COMPARED)
    return [table for table in tables if table is not None]


def _by_datasets(
    metric: str, rows: Sequence[Row], methods: Sequence[str], datasets: Sequence[str]
) -> Table | None:
    units = {row.units[metric] for row in rows if metric in row.values}
    if not units:
        return None
    usual = "m" if "m" in units else min(units)

    def heading(row: Row) -> str:
        unit = row.units.get(metric, usual)
        return row.parts[0] if unit == usual else f"{row.parts[0]} ({unit})"

    measured = [row for row in rows if metric in row.values]
    values: dict[str, dict[str, float | None]] = {method: {} for method in methods}
    for row in measured:
        values[row.name][heading(row)] = row.values[metric]
    ordered = sorted(measured, key=lambda row: datasets.index(row.parts[0]))
    columns = list(dict.fromkeys(map(heading, ordered)))
    for cells in values.values():
        cells[AVERAGE] = eth_ucy_average(cells)
    if any(cells[AVERAGE] is not None for cells in values.values()):
        columns.insert(columns.index("zara2") + 1, AVERAGE)
    return Table(
        title=f"{metric} ({usual})" if usual else metric,
        columns=["method", *columns],
        rows=[[method, *map(cells.get, columns)] for method, cells in values.items()],
        better=dict.fromkeys(columns, "lower"),
    )


def tables(evaluation: Evaluation) -> list[Table]:
    by_category = evaluation.by_category
    if not by_category:
        return []
    rows: list[list[Cell]] = [["agents", *(int(found["agents"]) for found in by_category.values())]]
    rows += [
        [name, *(found[name] for found in by_category.values())] for name in evaluation.metrics
    ]
    title = f"Metrics by category (distances in {evaluation.unit})"
    return [Table(title=title, columns=["metric", *by_category], rows=rows)]


def curves(evaluation: Evaluation) -> list[Curve]:
    scores, unit = evaluation.scores, evaluation.unit
    horizon = scores.horizon.sum(axis=0) / scores.members[:, 0].sum()
    by_horizon = Curve(
        title=f"Error by horizon on {evaluation.dataset}",
        x_label="predicted step",
        y_label=f"error of the best joint sample ({unit})",
        x=np.arange(1, len(horizon) + 1).tolist(),
        y=horizon.tolist(),
    )
    if not evaluation.by_category:
        return [by_horizon]
    by_category = Curve(
        title=f"Error by category on {evaluation.dataset}",
        x_label="category",
        y_label=f"min JADE ({unit})",
        x=list(CATEGORIES),
        y=scores.pooled("min_jade")[1:].tolist(),
    )
    return [by_horizon, by_category]


def picture(scene: Scene, settings: Settings) -> "Figure":
    units = settings.units(scene.sequence)
    observed = None if scene.paths is None else scene.paths[:, : settings.observed_steps]
    radius = settings.radius_m / units.report_m
    return draw_scene(scene.samples, scene.truth, observed, radius, units.report, scene.id)
