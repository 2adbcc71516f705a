"""The tables, curves and pictures that explain a view's metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from benchgate.grasp.data import ByShape, Dataset, Outcomes, Simulation, Status, count_statuses
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.simulation import render
from benchgate.grasp.metrics import rates
from benchgate.grasp.metrics.specs import METRICS
from benchgate.model.figures import Cell, Curve, Picture, Table
from benchgate.model.metrics import Metric
from benchgate.model.track import Row
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context

_COLUMNS = {name: spec.heading for name, spec in METRICS.items() if spec.column}


def view_tables(view: ByShape, metrics: Mapping[str, Metric]) -> list[Table]:
    shapes = list(view.values())
    tables = [_per_shape(view, metrics)]
    if any(shape.count and shape.scores is not None for shape in shapes):
        tables.append(_by_confidence(shapes))
    if rates.is_simulated(shapes):
        statuses = np.concatenate([s.statuses for s in shapes if s.statuses is not None])
        possible = [s for s in Status if s <= Status.TIME_OUT and s != Status.INCORRECT_CONTACT]
        counts = {status.label: 0 for status in possible} | count_statuses(statuses)
        rows: list[list[Cell]] = [[*row] for row in counts.items()]
        tables.append(Table(title="Simulation outcomes", columns=["outcome", "grasps"], rows=rows))
        if any(shape.matched is not None for shape in shapes):
            tables.append(_agreement(shapes))
    return tables


def view_curves(shapes: Sequence[Outcomes]) -> list[Curve]:
    simulated = rates.is_simulated(shapes)
    y_label = "simulated success" if simulated else "rule-based success"
    title, swept = "Success and coverage as the confidence threshold falls", shapes
    if all(shape.scores is None for shape in shapes if shape.count):
        title = "Success and coverage as more of the ranking is kept"
        swept = [replace(s, scores=np.linspace(1, 0.5, s.count, endpoint=False)) for s in shapes]
    coverage, success = rates.success_coverage_curve([swept], simulated)
    curves = [Curve(title=title, x_label="coverage", y_label=y_label, x=coverage, y=success)]
    _, x, y = rates.reliability(*rates.probabilities(shapes))
    curves.append(Curve(title="Calibration", x_label="mean score", y_label=y_label, x=x, y=y))
    return [curve for curve in curves if curve.x]


def mean_over_views(rows: Sequence[Row]) -> list[Table]:
    """Each epoch's mean over its selected views. A view that was not measured voids the mean."""
    epochs: dict[str, list[Row]] = {}
    for row in rows:
        epochs.setdefault("/".join((row.name, *row.parts[:1])), []).append(row)
    epochs = {key: views for key, views in epochs.items() if len(views) > 1}
    shown = [m for m in _COLUMNS if any(m in row.values for v in epochs.values() for row in v)]
    means: list[list[Cell]] = [
        [key, len(own), *np.array([[*map(r.values.get, shown)] for r in own], float).mean(axis=0)]
        for key, own in epochs.items()
    ]
    better = {_COLUMNS[name]: METRICS[name].better for name in shown}
    columns = ["epoch", "views", *better]
    table = Table(title="Mean over views", columns=columns, rows=means, better=better)
    return [table] if shown else []


def draw_failures(
    engine: Engine,
    dataset: Dataset,
    simulations: Mapping[str, Simulation],
    cache: Cache,
    shapes: Sequence[str],
) -> list[Picture]:
    """The best-ranked failure on the given shapes, or on the two that are lifted least often."""
    failing = [shape for shape, own in simulations.items() if not own.success.all()]
    worst = sorted(failing, key=lambda shape: simulations[shape].success.mean())[:2]
    pictures = []
    for shape in [shape for shape in shapes if shape in failing][:3] or worst:
        rank = int((own := simulations[shape]).success.argmin())
        image = render(engine, dataset.models[shape], own.poses[rank], 220, Context(cache))
        caption = f"{shape}, grasp {rank}: {Status(own.statuses[rank]).label}"
        pictures += [Picture.of(caption, image, shape)] if isinstance(image, bytes) else []
    return pictures


def _per_shape(view: ByShape, metrics: Mapping[str, Metric]) -> Table:
    columns: dict[str, Sequence[Cell]] = {"shape": [*view]}
    columns["grasps"] = counts = [shape.count for shape in view.values()]
    for name, heading in _COLUMNS.items():
        if (own := metrics.get(name)) and own.values is not None and own.weights is not None:
            columns[heading] = np.where(own.weights * counts, own.values, np.nan).tolist()
    return _measured_columns("Per shape", columns)


def _by_confidence(shapes: Sequence[Outcomes]) -> Table:
    columns: dict[str, Sequence[Cell]] = {
        "score above": rates.CONFIDENCE_LEVELS,
        "grasps": rates.confident_counts(shapes).tolist(),
    }
    for name, simulated in (("sim success", True), ("rule success", False)):
        by_shape = [rates.confident_rates([shape], simulated) for shape in shapes]
        columns[name] = rates.mean_of_measured(by_shape).tolist()
    return _measured_columns("By confidence (mean over the shapes with such grasps)", columns)


def _agreement(shapes: Sequence[Outcomes]) -> Table:
    counts = np.zeros(4, dtype=np.int64)
    for shape in shapes:
        if shape.matched is not None and shape.lifted is not None:
            counts += np.bincount(2 * ~shape.matched + ~shape.lifted, minlength=4)
    return Table(
        title="Rule against simulation (grasps)",
        columns=["rule", "lifted", "not lifted"],
        rows=[["matched", *counts[:2].tolist()], ["not matched", *counts[2:].tolist()]],
    )


def _measured_columns(title: str, columns: Mapping[str, Sequence[Cell]]) -> Table:
    kept = {
        heading: cells
        for heading, cells in columns.items()
        if not all(isinstance(cell, float) and np.isnan(cell) for cell in cells)
    }
    rows = [list(row) for row in zip(*kept.values(), strict=True)]
    return Table(title=title, columns=list(kept), rows=rows)
