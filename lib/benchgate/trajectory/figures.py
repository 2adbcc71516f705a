"""The tables, curves and picture of a case, and the tables of methods by datasets."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.figures import Cell, Curve, Picture, Table
from benchgate.model.track import Row
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.datasets import AVERAGE, DATASETS, eth_ucy_average
from benchgate.trajectory.evaluation import Evaluation
from benchgate.trajectory.metrics import METRICS
from benchgate.trajectory.metrics.categories import CATEGORIES
from benchgate.trajectory.metrics.collisions import collisions
from benchgate.trajectory.metrics.errors import displacement_errors
from benchgate.trajectory.scene_set import SceneSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COMPARED = ("min_ade", "min_fde", "min_jade", "min_jfde", "collision_rate_mean")
_MOST_FAINT_PATHS = 400
_PAST, _TRUTH, _BEST, _COLLIDING = "#8c8c8c", "#111111", "#0072b2", "#d55e00"


def methods_by_datasets(rows: Sequence[Row]) -> list[Table]:
    """One table for each main metric, once some method has been run on more than one dataset."""
    methods = list(dict.fromkeys(row.name for row in rows))
    if len(methods) == len(rows):
        return []
    datasets = [*DATASETS, *(row.parts[0] for row in rows)]
    tables = (_by_datasets(metric, rows, methods, datasets) for metric in _COMPARED)
    return [table for table in tables if table is not None]


def _by_datasets(
    metric: str, rows: Sequence[Row], methods: Sequence[str], datasets: Sequence[str]
) -> Table | None:
    measured = [row for row in rows if metric in row.values]
    if not measured:
        return None
    units = {row.units[metric] for row in measured}
    usual = "m" if "m" in units else min(units)

    def heading(row: Row) -> str:
        unit = row.units.get(metric, usual)
        return row.parts[0] if unit == usual else f"{row.parts[0]} ({unit})"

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
        title=METRICS[metric].heading + (f" ({usual})" if usual else ""),
        columns=["method", *columns],
        rows=[[method, *map(cells.get, columns)] for method, cells in values.items()],
        better=dict.fromkeys(columns, "lower"),
    )


def tables(evaluation: Evaluation) -> list[Table]:
    by_category = evaluation.by_category
    if not by_category:
        return []
    rows: list[list[Cell]] = [["agents", *(int(found["agents"]) for found in by_category.values())]]
    for name in evaluation.metrics:
        rows.append([METRICS[name].heading, *(found[name] for found in by_category.values())])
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
    by_category = Curve(
        title=f"Error by category on {evaluation.dataset}",
        x_label="category",
        y_label=f"JADE ({unit})",
        x=list(CATEGORIES),
        y=scores.pooled("min_jade")[1:].tolist(),
    )
    return [by_horizon, by_category] if evaluation.by_category else [by_horizon]


def pictures(scenes: SceneSet, unit: str, worst: str, ids: Sequence[str]) -> list[Picture]:
    """The first three of the scenes that `ids` names, or else the `worst`."""
    wanted, drawn = ids[:3] or [worst], {}
    key = "observed in grey, truth in black, best joint sample in blue, or orange if it collides"
    for batch in scenes.batches():
        for name in set(wanted) & set(batch.ids):
            scene = batch.scene(batch.ids.index(name))
            drawn[name] = draw_scene(scene, scenes.settings.radius_m, unit, name)
    return [Picture.of(f"Scene {n}: {key}", drawn[n], n) for n in wanted if n in drawn]


def draw_scene(scene: Scenes, radius_m: float, unit: str, title: str) -> "Figure":
    """One scene from above: the truth, the best joint sample and its collisions."""
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    samples, truth, observed = scene.samples, scene.truth, scene.observed
    jade = displacement_errors(samples, truth).mean(axis=(1, 2))
    best = samples[jade.argmin()]
    colliding = collisions(best[None], radius_m / scene.m_per_unit, scene.sizes)[0]
    others = np.delete(samples, jade.argmin(), axis=0)[: _MOST_FAINT_PATHS // len(truth)]

    figure = Figure(figsize=(5.6, 4.6), dpi=80, layout="constrained")
    axes = figure.subplots()

    def draw(paths: Floats, label: str, colour: str, width: float = 1.6, alpha: float = 1) -> None:
        if len(paths):
            lines = LineCollection(list(paths), label=label, color=colour, lw=width, alpha=alpha)
            axes.add_collection(lines)
            if alpha == 1:
                axes.scatter(paths[:, -1, 0], paths[:, -1, 1], s=10, color=colour, zorder=3)

    def continued(future: Floats) -> Floats:
        """Start each path at the last observed point."""
        if observed is None:
            return future
        start = np.broadcast_to(observed[:, -1:], (*future.shape[:-2], 1, 2))
        return np.concatenate([start, future], axis=-2)

    faint = continued(others)
    draw(faint.reshape(-1, *faint.shape[2:]), "other samples", _BEST, width=0.6, alpha=0.2)
    if observed is not None:
        draw(observed, "observed", _PAST)
    draw(continued(truth), "truth", _TRUTH)
    draw(continued(best)[~colliding], "best joint sample", _BEST)
    draw(continued(best)[colliding], "best joint sample, colliding", _COLLIDING)
    axes.autoscale()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    heading = f"{title}: " if title else ""
    axes.set_title(f"{heading}min JADE {jade.min():.3g} {unit}", fontsize=10, parse_math=False)
    figure.legend(loc="outside lower center", ncols=3, fontsize=8, frameon=False)
    return figure
