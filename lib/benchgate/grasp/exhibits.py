"""The tables, curves and pictures that explain a view's metrics."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from benchgate.grasp.evaluation import ByShape
from benchgate.grasp.metrics import (
    CONFIDENCE_LEVELS,
    Outcomes,
    confident_counts,
    confident_rates,
    mean_of_measured,
    rate,
    reliability,
    success_coverage_curve,
    top_coverage,
    top_rates,
)
from benchgate.grasp.scores import is_simulated, probabilities
from benchgate.grasp.status import Status, count_statuses
from benchgate.model.figures import Cell, Curve, Table


def view_tables(view: ByShape) -> list[Table]:
    shapes = list(view.values())
    tables = [_per_shape(view)]
    if any(shape.count and shape.scores is not None for shape in shapes):
        tables.append(_by_confidence(shapes))
    if is_simulated(shapes):
        counts = [[label, count] for label, count in outcome_counts(shapes).items()]
        tables.append(
            Table(title="Simulation outcomes", columns=["outcome", "grasps"], rows=counts)
        )
        if any(shape.matched is not None for shape in shapes):
            tables.append(_agreement(shapes))
    return tables


def view_curves(shapes: Sequence[Outcomes]) -> list[Curve]:
    simulated = is_simulated(shapes)
    y_label = "simulated success" if simulated else "rule-based success"
    title, swept = "Success and coverage as the confidence threshold falls", shapes
    if all(shape.scores is None for shape in shapes if shape.count):
        title = "Success and coverage as more of the ranking is kept"
        swept = [replace(s, scores=np.linspace(1, 0.5, s.count, endpoint=False)) for s in shapes]
    coverage, success = success_coverage_curve([swept], simulated)
    curves = [Curve(title=title, x_label="coverage", y_label=y_label, x=coverage, y=success)]
    _, confidence, rates = reliability(*probabilities(shapes))
    curves.append(
        Curve(title="Calibration", x_label="mean score", y_label=y_label, x=confidence, y=rates)
    )
    return [curve for curve in curves if curve.x]


def outcome_counts(shapes: Sequence[Outcomes]) -> dict[str, int]:
    """Every outcome that the simulation can give, and crashes if there were any."""
    statuses = [shape.statuses for shape in shapes if shape.statuses is not None]
    possible = [s for s in Status if s <= Status.TIME_OUT and s != Status.INCORRECT_CONTACT]
    return {status.label: 0 for status in possible} | count_statuses(np.concatenate(statuses))


def worst_failures(view: ByShape, count: int) -> dict[str, int]:
    """The rank of the best-ranked failure on each of the shapes that are lifted least often."""
    failures: dict[str, int] = {}
    for name, shape in sorted(view.items(), key=lambda item: np.nan_to_num(rate(item[1].lifted))):
        statuses = [] if shape.statuses is None else shape.statuses.tolist()
        ranks = [rank for rank, code in enumerate(statuses) if 0 < code <= Status.TIME_OUT]
        if ranks and len(failures) < count:
            failures[name] = ranks[0]
    return failures


def _per_shape(view: ByShape) -> Table:
    columns: dict[str, Sequence[Cell]] = {
        "shape": list(view),
        "grasps": [shape.count for shape in view.values()],
    }
    for name, simulated in (("sim", True), ("rule", False)):
        rates = np.array([top_rates(shape.success(simulated)) for shape in view.values()])
        columns |= {f"{name} top10": rates[:, 1].tolist(), f"{name} top100": rates[:, 4].tolist()}
    columns["coverage top100"] = [top_coverage(shape.coverage)[4] for shape in view.values()]
    return _measured_columns("Per shape", columns)


def _by_confidence(shapes: Sequence[Outcomes]) -> Table:
    columns: dict[str, Sequence[Cell]] = {
        "score above": CONFIDENCE_LEVELS,
        "grasps": confident_counts(shapes).tolist(),
    }
    for name, simulated in (("sim success", True), ("rule success", False)):
        rates = [confident_rates([shape], simulated) for shape in shapes]
        columns[name] = mean_of_measured(rates).tolist()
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
