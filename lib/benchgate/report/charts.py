"""The page's charts: a track's curves, overlaid where they share axes and ground truth."""

import base64
import io
import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from benchgate.model.figures import Curve
from benchgate.model.records import CaseRecord

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 10  # as many as there are distinct colours
_STYLE = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "benchgate",
    "font.size": 9,
}


@dataclass(frozen=True)
class Chart:
    title: str
    svg_base64: str


def charts(cases: Mapping[str, CaseRecord]) -> list[Chart]:
    shared: dict[tuple[str, ...], list[tuple[str, Curve]]] = defaultdict(list)
    for name, case in cases.items():
        for curve in case.curves:
            if curve.x:
                shared[curve.title, curve.x_label, curve.y_label, case.truth].append((name, curve))
    return [
        _chart(dict(curves[start : start + _MOST_CURVES]))
        for curves in shared.values()
        for start in range(0, len(curves), _MOST_CURVES)
    ]


def _chart(curves: dict[str, Curve]) -> Chart:
    import matplotlib.style
    from matplotlib.figure import Figure

    first = next(iter(curves.values()))
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # the browser, not matplotlib, finds glyphs
        legend_in = 0.19 * len(curves)
        figure = Figure(figsize=(5.2, 3.2 + legend_in))
        axes = figure.add_axes((0.13, 1 - 2.65 / (3.2 + legend_in), 0.84, 2.55 / (3.2 + legend_in)))
        handles = _bars(axes, curves) if isinstance(first.x[0], str) else _lines(axes, curves)
        axes.set(xlabel=first.x_label, ylabel=first.y_label, axisbelow=True)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(handles, list(curves), loc="lower left", frameon=False, labelspacing=0.3)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return Chart(first.title, base64.b64encode(svg.getvalue()).decode())


def _lines(axes: "Axes", curves: dict[str, Curve]) -> list[Any]:
    handles: list[Any] = []
    for curve in curves.values():
        x, y = np.array(curve.x, dtype=float), np.array(curve.y, dtype=float)
        handles += axes.plot(x, y, marker="." if len(x) <= 30 else "")
    for mark in {curve.x_mark for curve in curves.values() if curve.x_mark is not None}:
        axes.axvline(mark, color="0.3", linestyle="--", linewidth=1)
    low, high = axes.dataLim.intervalx
    # Over a narrower range, a logarithmic axis would have one labelled tick or none.
    if all(curve.log_x for curve in curves.values()) and high > 50 * low > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    return handles


def _bars(axes: "Axes", curves: dict[str, Curve]) -> list[Any]:
    names = list(dict.fromkeys(str(name) for curve in curves.values() for name in curve.x))
    width = 0.8 / len(curves)
    handles: list[Any] = []
    for index, curve in enumerate(curves.values()):
        places = np.array([names.index(str(name)) for name in curve.x]) - 0.4 + width * index
        handles.append(axes.bar(places, np.array(curve.y, dtype=float), width, align="edge"))
    axes.set_xticks(range(len(names)), [name.replace(" ", "\n") for name in names], fontsize=7)
    return handles
