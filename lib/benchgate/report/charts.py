"""The page's charts: a track's curves, overlaid where they share axes and data.

They are laid out here and drawn by the template as inline SVG, which follows the page's colour
scheme and costs a thousandth of what a plotting library would.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from benchgate.model.figures import Curve
from benchgate.model.records import CaseRecord

LEFT, RIGHT, TOP, BOTTOM = 52, 372, 14, 196
_MOST_CURVES = 8
_PALETTE = ("#2f7fd1", "#e07b1a", "#2a9d6a", "#d64a5a", "#9468c9", "#a8892b", "#1fa8b8", "#8a8f96")
_MOST_POINTS = 150

Tick = tuple[float, str]


@dataclass
class Chart:
    """A chart laid out in SVG units. A bar is its x, y, width and height."""

    title: str
    x_label: str
    y_label: str
    names: list[str]
    colours: list[str] = field(default_factory=list)
    x_ticks: list[Tick] = field(default_factory=list)
    y_ticks: list[Tick] = field(default_factory=list)
    marks: list[Tick] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    bars: list[list[tuple[float, ...]]] = field(default_factory=list)


@dataclass(frozen=True)
class _Axis:
    ticks: list[float]
    start: float
    end: float
    log: bool = False

    def place(self, value: float) -> float:
        low, high, at = (
            math.log10(v) if self.log else v for v in (self.ticks[0], self.ticks[-1], value)
        )
        return round(self.start + (at - low) / (high - low) * (self.end - self.start), 1)

    @property
    def labels(self) -> list[Tick]:
        every = 1 + len(self.ticks) // 9
        return [(self.place(tick), f"{tick:.6g}") for tick in self.ticks[::every]]


def charts(cases: Mapping[str, CaseRecord], groups: Mapping[str, str]) -> list[Chart]:
    """The cases' curves as charts, one for each title and each of the `groups` of data."""
    shared: dict[tuple[str, ...], list[tuple[str, Curve]]] = defaultdict(list)
    for name, case in cases.items():
        for curve in case.curves:
            if any(_points(curve)):
                shared[curve.title, groups[name], curve.x_label, curve.y_label].append(
                    (name, curve)
                )
    several = len(set(groups.values()) - {""}) > 1
    made = [
        _chart(f"{title}, data {group}" if several else title, dict(curves[i : i + _MOST_CURVES]))
        for (title, group, *_), curves in shared.items()
        for i in range(0, len(curves), _MOST_CURVES)
    ]
    totals, seen = Counter(chart.title for chart in made), Counter[str]()
    colours = _colours(groups)
    for chart in made:
        chart.colours = [colours[name] for name in chart.names]
        seen[chart.title] += 1
        if totals[chart.title] > 1:
            chart.title += f" ({seen[chart.title]} of {totals[chart.title]})"
    return made


def _colours(groups: Mapping[str, str]) -> dict[str, str]:
    """A colour for each case, which is its method's on whatever data.

    A method is an entry or, where an entry has several cases on one data, its first, second, …
    """
    seen, methods, colours = Counter[tuple[str, str]](), dict[tuple[str, int], int](), {}
    for name in sorted(name for name, group in groups.items() if group):
        entry = name.partition("/")[0]
        seen[entry, groups[name]] += 1
        index = methods.setdefault((entry, seen[entry, groups[name]]), len(methods))
        spare = f"hsl({index * 137.5 % 360:.0f} 60% {40 + 12 * (index % 3)}%)"
        colours[name] = _PALETTE[index] if index < len(_PALETTE) else spare
    return colours


def _points(curve: Curve) -> Iterator[tuple[float | str, float]]:
    return (
        (x, y) for x, y in zip(curve.x, curve.y, strict=True) if x is not None and y is not None
    )


def _chart(title: str, curves: dict[str, Curve]) -> Chart:
    first = next(iter(curves.values()))
    chart = Chart(title, first.x_label, first.y_label, list(curves))
    has_bars = isinstance(first.x[0], str)
    heights = [y for curve in curves.values() for _, y in _points(curve)]
    y_axis = _Axis(_round_ticks([0.0, *heights] if has_bars else heights), BOTTOM, TOP)
    chart.y_ticks = y_axis.labels
    (_add_bars if has_bars else _add_lines)(chart, list(curves.values()), y_axis)
    return chart


def _add_lines(chart: Chart, curves: Sequence[Curve], y_axis: _Axis) -> None:
    marks = {c.x_mark: c.x_mark_label or f"{c.x_mark:g}" for c in curves if c.x_mark is not None}
    xs = [*marks, *(float(x) for curve in curves for x, _ in _points(curve))]
    # Over a narrower range, a logarithmic axis would have one labelled tick or none.
    if all(curve.log_x for curve in curves) and max(xs) > 50 * min(xs) > 0:
        powers = range(math.floor(math.log10(min(xs))), math.ceil(math.log10(max(xs))) + 1)
        x_axis = _Axis([10.0**power for power in powers], LEFT, RIGHT, log=True)
    else:
        x_axis = _Axis(_round_ticks(xs), LEFT, RIGHT)
    chart.x_ticks = x_axis.labels
    chart.marks = [(x_axis.place(x), label) for x, label in marks.items()]
    for curve in curves:
        places = [f"{x_axis.place(float(x))},{y_axis.place(y)}" for x, y in _points(curve)]
        # The last point is always drawn, so a curve of one point shows as a dot.
        chart.paths.append(" ".join([*places[:: 1 + len(places) // _MOST_POINTS], places[-1]]))


def _add_bars(chart: Chart, curves: Sequence[Curve], y_axis: _Axis) -> None:
    names = list(dict.fromkeys(str(name) for curve in curves for name in curve.x))
    slot = (RIGHT - LEFT) / len(names)
    width, zero = 0.8 * slot / len(curves), y_axis.place(0)
    chart.x_ticks = [(round(LEFT + slot * (i + 0.5), 1), name) for i, name in enumerate(names)]
    for index, curve in enumerate(curves):
        chart.bars.append([])
        for name, height in _points(curve):
            x, y = (
                LEFT + slot * (names.index(str(name)) + 0.1) + width * index,
                y_axis.place(height),
            )
            bar = (x, min(y, zero), width, abs(y - zero))
            chart.bars[-1].append(tuple(round(number, 1) for number in bar))


def _round_ticks(values: Sequence[float]) -> list[float]:
    low, high = min(values), max(values)
    rough = (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0) / 5
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return [index * step for index in range(first, last + 1)]
