"""A scene from above: the truth, the best joint sample and its collisions."""

from typing import TYPE_CHECKING

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.trajectory.metrics import collisions, displacement_errors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_FAINT_PATHS = 400
_PAST, _TRUTH, _BEST, _COLLIDING = "#8c8c8c", "#111111", "#0072b2", "#d55e00"


def draw_scene(
    samples: Floats, truth: Floats, observed: Floats | None, radius: float, unit: str, title: str
) -> "Figure":
    """Samples are (K, N, T, 2), the truth is (N, T, 2) and the observed steps are (N, O, 2)."""
    from matplotlib.collections import LineCollection
    from matplotlib.figure import Figure

    jade = displacement_errors(samples, truth).mean(axis=(1, 2))
    best = samples[jade.argmin()]
    colliding = collisions(best[None], radius, np.array([len(truth)]))[0]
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
