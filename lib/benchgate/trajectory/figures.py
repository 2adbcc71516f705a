"""The tables, curves and pictures of a case."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.figures import Cell, Curve, Picture, Table
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.evaluation import Evaluation
from benchgate.trajectory.metrics import METRICS
from benchgate.trajectory.metrics.collisions import collisions
from benchgate.trajectory.metrics.errors import ade_and_fde, displacement_errors
from benchgate.trajectory.scene_set import SceneSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BY_GROUP = ["min_ade", "min_fde", "min_jade", "min_jfde", "collision_rate_mean", "brier_min_jfde"]
_BY_GROUP += ["ade", "fde", "col_1", "col_2", "top3_ade", "top3_fde", "log_likelihood"]
GROUPS = {
    "static": "Agents that end within 0.5 m of their start; in TrajNet++, within 1 m.",
    "linear": "Moving agents whose path a quadratic fits; in TrajNet++, a Kalman forecast.",
    "non-linear": "Moving agents whose path no quadratic in time fits.",
    "leader-follower": "Agents that both lead and follow one neighbour.",
    "group": "Agents that keep beside a neighbour, at a steady distance.",
    "collision avoidance": "Agents that head towards a neighbour for one to four predicted steps.",
}
_MOST_FAINT_PATHS = 400
_PAST, _TRUTH, _BEST, _COLLIDING = "#8c8c8c", "#111111", "#0072b2", "#d55e00"


def tables(evaluation: Evaluation) -> list[Table]:
    """A table of the main metrics for each kind of group, such as the classes."""
    found = []
    for kind in dict.fromkeys(kind for kind, _ in evaluation.scores.groups[1:]):
        if groups := evaluation.grouped(kind, _BY_GROUP):
            _, *names = next(iter(groups.values()))
            rows: list[list[Cell]] = [["agents", *(int(g["agents"]) for g in groups.values())]]
            rows += [[METRICS[name].heading, *(g[name] for g in groups.values())] for name in names]
            title = f"Metrics by {kind} (distances in {evaluation.unit})"
            found.append(Table(title=title, columns=["metric", *groups], rows=rows))
    return found


def curves(evaluation: Evaluation) -> list[Curve]:
    """Curves of the error by step: each agent's best sample, and the best joint one if K > 1."""
    best = {"min_ade": "each agent's best sample", "min_jade": "the best joint sample"}
    by_step = evaluation.by_step
    return [
        Curve(
            title=f"Error by step on {evaluation.dataset}, in {best[name]}",
            x_label="predicted step",
            y_label=f"mean error ({evaluation.unit})",
            x=np.arange(1, len(by_step[name]) + 1).tolist(),
            y=by_step[name].tolist(),
            metric="error_at_step" if name == "min_ade" else "joint_error_at_step",
            unit=evaluation.unit,
        )
        for name in list(best)[: evaluation.samples if evaluation.shown.joint else 1]
    ]


def pictures(
    scenes: SceneSet, radius_m: float, unit: str, worst: str, ids: Sequence[str]
) -> list[Picture]:
    """Pictures of the first three of the scenes that `ids` names, or else the `worst`."""
    key = "observed in grey, truth in black, best sample in blue, or orange if it collides"
    drawn = []
    for name in ids[:3] or [worst]:
        with suppress(KeyError):  # an item of the baseline that this run does not have
            figure = draw_scene(scenes[name], radius_m, unit, name)
            drawn.append(Picture.of(f"Scene {name}: {key}", figure, name))
    return drawn


def draw_scene(scene: Scenes, radius_m: float, unit: str, title: str) -> "Figure":
    """One scene from above: the truth, and the best joint sample or else each agent's best."""
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    samples, truth, observed = scene.samples, scene.truth, scene.observed
    error = ade_and_fde(displacement_errors(samples, truth), scene.mask)[0]
    name, label, colliding = "ADE", "best sample", np.zeros(len(truth), dtype=bool)
    if scene.joint:
        name, label, error = "JADE", "best joint sample", error.mean(axis=1, keepdims=True)
    ranked = np.take_along_axis(samples, error.argsort(axis=0, kind="stable")[..., None, None], 0)
    best, others = ranked[0], ranked[1:][: _MOST_FAINT_PATHS // len(truth)]
    if scene.joint:
        (colliding,) = collisions(
            best[None], radius_m / scene.m_per_unit, scene.sizes, mask=scene.mask
        )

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
    draw(continued(best)[~colliding], label, _BEST)
    draw(continued(best)[colliding], f"{label}, colliding", _COLLIDING)
    axes.autoscale()
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
    heading = f"{title}: {name}" if title else name
    axes.set_title(
        f"{heading} {error.min(axis=0).mean():.3g} {unit}", fontsize=10, parse_math=False
    )
    figure.legend(loc="outside lower center", ncols=3, fontsize=8, frameon=False)
    return figure
