"""The tables, curves and pictures that explain a view's metrics."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

import numpy as np

from benchgate.grasp.data import (
    ByShape,
    Dataset,
    Outcomes,
    Predictions,
    Simulation,
    Status,
    count_statuses,
)
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.geometry import drawing
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.metrics import rates
from benchgate.grasp.metrics.specs import METRICS
from benchgate.model.arrays import Bools, Floats
from benchgate.model.digest import digest
from benchgate.model.errors import InputError
from benchgate.model.figures import Cell, Curve, Picture, Table
from benchgate.model.measurement import Aside
from benchgate.model.metrics import Metric
from benchgate.model.track import Row
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context

_CURVE_POINTS = 50
_COLUMNS = {name: spec.heading for name, spec in METRICS.items() if spec.column}
_FAILURES = [s for s in Status if 0 < s <= Status.TIME_OUT and s != Status.INCORRECT_CONTACT]


def view_tables(
    view: ByShape, metrics: Mapping[str, Metric], predictions: Predictions
) -> list[Table]:
    shapes = list(view.values())
    tables = [_per_shape(view, metrics)]
    if any(shape.count and shape.scores is not None for shape in shapes):
        tables.append(_by_confidence(shapes))
    if rates.is_simulated(shapes):
        rows: list[list[Cell]] = [[*row] for row in _outcome_counts(shapes).items()]
        tables.append(Table(title="Simulation outcomes", columns=["outcome", "grasps"], rows=rows))
        labels = [None if g.labels is None else g.labels == 1 for g in predictions.grasps.values()]
        tables += _agreement(shapes, [s.matched for s in shapes], "rule", "matched")
        tables += _agreement(shapes, labels, "label", "positive")
    return tables


def outcome_note(view: ByShape) -> list[str]:
    """The count of each outcome, commonest first, for the terminal."""
    counts = Counter(_outcome_counts([*view.values()])).most_common()
    words = ", ".join(f"{label} {count:,}" for label, count in counts if count)
    return [Aside(f"Outcomes: {words}.")] if words else []


def view_curves(shapes: Sequence[Outcomes]) -> list[Curve]:
    simulated = rates.is_simulated(shapes)
    y_label = "simulated success" if simulated else "rule-based success"
    title = "Success and coverage as the confidence threshold falls"
    if all(shape.scores is None for shape in shapes if shape.count):
        title = "Success and coverage as more of the ranking is kept"
    x, y = rates.success_and_coverage(shapes)
    if len(x) > _CURVE_POINTS:
        rows = np.unique([*x.searchsorted(np.linspace(0, x[-1], _CURVE_POINTS - 1)), len(x) - 1])
        x, y = x[rows], y[rows]
    curves = [Curve(title=title, x_label="coverage", y_label=y_label, x=x, y=y)]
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
    """Draw each given shape's commonest failure, or the case's on the two that have it most."""
    failures = {
        shape: Counter(code for code in own.statuses.tolist() if code in _FAILURES)
        for shape, own in simulations.items()
    }
    chosen = [(s, failures[s].most_common(1)[0][0]) for s in shapes if failures.get(s)][:3]
    if not shapes and (commonest := sum(failures.values(), Counter[int]()).most_common(1)):
        [(code, _)] = commonest
        worst = sorted(failures, key=lambda shape: -failures[shape][code])[:2]
        chosen = [(shape, code) for shape in worst if failures[shape][code]]
    pictures = []
    for shape, code in chosen:
        own, count = simulations[shape], failures[shape][code]
        rank = int((own.statuses == code).argmax())
        caption = (
            f"{shape}: {Status(code).label}, as {count} of its {len(own.statuses)} grasps ended. "
            f"This is the best ranked of them, grasp {rank}, at its start. {drawing.LEGEND}"
        )
        with suppress(InputError):  # a mesh that only pybullet can read
            image = render(engine, dataset.models[shape], own.poses[rank], 220, Context(cache))
            pictures.append(Picture.of(caption, image, shape))
    return pictures


def render(
    engine: Engine, model: ObjectModel, pose: Floats, height_px: int, context: Context
) -> bytes:
    """A PNG of the open gripper at a (7,) pose, after any retreat, on the pieces that collide."""
    [body] = engine.load([model], context)
    if not isinstance(body, Body) or not body.pieces:
        raise InputError(f"{model.source}: its kind of mesh cannot be drawn")
    key = digest(drawing.STYLE, engine.fingerprint, body.fingerprint, pose, height_px)
    if not (images := context.cache.get("grasp-picture", [key])):
        images = {key: drawing.draw(body, engine.hand_pieces, pose, height_px)}
        context.cache.put("grasp-picture", images)
    return images[key]


def _outcome_counts(shapes: Sequence[Outcomes]) -> dict[str, int]:
    """The number of grasps with each outcome that a simulation can give, or that occurred."""
    statuses = [shape.statuses for shape in shapes if shape.statuses is not None]
    possible = {status.label: 0 for status in (Status.SUCCESS, *_FAILURES)}
    return possible | count_statuses(np.concatenate([np.empty(0, np.uint8), *statuses]))


def _per_shape(view: ByShape, metrics: Mapping[str, Metric]) -> Table:
    columns: dict[str, Sequence[Cell]] = {"shape": [*view]}
    columns["grasps"] = counts = [shape.count for shape in view.values()]
    measured = {}
    for name, heading in _COLUMNS.items():
        if (own := metrics.get(name)) and own.values is not None and own.weights is not None:
            measured[name] = np.where(own.weights * counts, own.values, np.nan)
            columns[heading] = measured[name].tolist()
    by_shape = [_outcome_counts([shape]) for shape in view.values()]
    for label, total in _outcome_counts([*view.values()]).items():
        if total:
            columns[label] = [own.get(label, 0) for own in by_shape]
    headline = measured.get("sim_success_top100", measured.get("rule_success_top100", counts))
    order = np.argsort(np.nan_to_num(headline, nan=-1), kind="stable")
    ordered = {heading: [cells[row] for row in order] for heading, cells in columns.items()}
    return _measured_columns("Per shape (worst first)", ordered)


def _by_confidence(shapes: Sequence[Outcomes]) -> Table:
    columns: dict[str, Sequence[Cell]] = {
        "score above": rates.CONFIDENCE_LEVELS,
        "grasps": rates.confident_counts(shapes).tolist(),
    }
    for name, simulated in (("sim success", True), ("rule success", False)):
        by_shape = [rates.confident_rates([shape], simulated) for shape in shapes]
        columns[name] = rates.mean_of_measured(by_shape).tolist()
    return _measured_columns("By confidence (mean over the shapes with such grasps)", columns)


def _agreement(
    shapes: Sequence[Outcomes], verdicts: Sequence[Bools | None], judge: str, passed: str
) -> list[Table]:
    counts = np.zeros(4, dtype=np.int64)
    for shape, verdict in zip(shapes, verdicts, strict=True):
        if verdict is not None and shape.lifted is not None:
            counts += np.bincount(2 * ~verdict + ~shape.lifted, minlength=4)
    table = Table(
        title=f"{judge.capitalize()} against simulation (grasps)",
        columns=[judge, "lifted", "not lifted"],
        rows=[[passed, *counts[:2].tolist()], [f"not {passed}", *counts[2:].tolist()]],
    )
    return [table] if counts.any() else []


def _measured_columns(title: str, columns: Mapping[str, Sequence[Cell]]) -> Table:
    kept = {
        heading: cells
        for heading, cells in columns.items()
        if not all(isinstance(cell, float) and np.isnan(cell) for cell in cells)
    }
    rows = [list(row) for row in zip(*kept.values(), strict=True)]
    return Table(title=title, columns=list(kept), rows=rows)
