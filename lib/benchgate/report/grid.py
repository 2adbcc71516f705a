"""A table as every format shows it: text, with the best values marked."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from benchgate.model.figures import Better, Several, Spread, Table
from benchgate.model.figures import Cell as Value
from benchgate.model.records import MetricRecord

ABSENT = "-"


@dataclass(frozen=True)
class Cell:
    """A table's cell. A numeric one sorts by `value`, and one with several figures has `parts`."""

    text: str
    value: float | None = None
    best: bool = False
    interval: str = ""
    parts: Sequence["Cell"] = ()

    def marked(self, mark: str, escape: Callable[[str], str] = str) -> str:
        """The text, with each best figure put in the `{}` of `mark`."""
        if self.parts:
            return "/".join(part.marked(mark, escape) for part in self.parts)
        return mark.format(escape(self.text)) if self.best else escape(self.text)


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[Cell]
    numeric: bool = False
    unit: str = ""
    hint: str = ""

    @property
    def label(self) -> str:
        return f"{self.heading} ({self.unit})" if self.unit else self.heading


@dataclass(frozen=True)
class Grid:
    title: str
    columns: Sequence[Column]

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def figure(value: float, unit: str = "") -> str:
    """A number for a table: four decimals, fewer as it grows, and never under two digits.

    A whole number of things, such as shapes, has none.
    """
    size = abs(value)
    if size >= 1e9 or 0 < size < 1e-6:
        return f"{value:.3g}"
    if value == round(value) and len(unit) > 2 and unit.endswith("s"):
        return f"{value:.0f}"
    if 0 < size < 0.001:
        return f"{value:.{1 - math.floor(math.log10(size))}f}"
    return f"{value:.{4 if size < 10 else 2 if size < 1000 else 0}f}"


def signed(change: float | None, of: float | None = None) -> str:
    """A change for a table, with its sign. Under a millionth `of` a value, it is rounding."""
    if change is None or not math.isfinite(change):
        return "not finite"
    if abs(change) <= 1e-6 * abs(of or 0):
        return "0"
    return f"{'+' if change > 0 else ''}{figure(change)}"


def with_spread(mean: float, sd: float | None, unit: str = "") -> str:
    """A value, and its standard deviation over seeds if it has one."""
    return (
        figure(mean, unit)
        if sd is None
        else f"{figure(mean, unit)} ± {figure(round(sd, 12), unit)}"
    )


def cell_of(metric: MetricRecord | None) -> Value:
    """A metric as a value in a table."""
    if metric is None or metric.value is None:
        return None
    return metric.value if metric.spread is None else Spread(mean=metric.value, sd=metric.spread)


def best_of(values: Sequence[float | None], better: Better | None) -> list[bool]:
    """Which values are the best, ties as printed included. Where all are equal, none is."""
    present = [value for value in values if value is not None]
    if better in (None, "neither") or len(set(map(figure, present))) < 2:
        return [False] * len(values)
    best = figure(min(present) if better == "lower" else max(present))
    return [value is not None and figure(value) == best for value in values]


def text_column(heading: str, texts: Sequence[str]) -> Column:
    return Column(heading, [Cell(text) for text in texts])


def grid_of(table: Table) -> Grid:
    columns = []
    for index, heading in enumerate(table.columns):
        values = [row[index] for row in table.rows]
        better = table.better.get(heading)
        cells = _shared(values, better) if _has_several(values) else _cells(values, better)
        columns.append(Column(heading, cells, numeric=not any(isinstance(v, str) for v in values)))
    return Grid(table.title, columns)


def _cells(values: Sequence[Value], better: Better | None) -> list[Cell]:
    means = [value.mean if isinstance(value, Spread) else value for value in values]
    numbers = [value if isinstance(value, int | float) else None for value in means]
    best = best_of(numbers, better)
    return [Cell(_text(v), n, b) for v, n, b in zip(values, numbers, best, strict=True)]


def _has_several(values: Sequence[Value]) -> bool:
    return any(isinstance(value, Several) for value in values)


def _shared(values: Sequence[Value], better: Better | None) -> list[Cell]:
    """Cells of several figures, each ranked as it is printed against those in its place."""
    rows = [value.parts if isinstance(value, Several) else [] for value in values]
    places = []
    for figures in zip_longest(*rows):
        means = [one.mean if isinstance(one, Spread) else one for one in figures]
        rounded = [None if mean is None else round(mean, 2) for mean in means]
        spreads = [f" ± {one.sd:.2f}" if isinstance(one, Spread) else "" for one in figures]
        parts = zip(rounded, spreads, best_of(rounded, better), strict=True)
        places.append([Cell(f"{mean or 0:.2f}{sd}", mean, best) for mean, sd, best in parts])
    return [
        Cell("/".join(part.text for part in parts), parts[0].value, parts=parts)
        if row
        else Cell(ABSENT)
        for row, parts in zip(rows, zip(*places, strict=True), strict=True)
    ]


def _text(value: Value) -> str:
    if value is None:
        return ABSENT
    if isinstance(value, Spread):
        return with_spread(value.mean, value.sd)
    return figure(value) if isinstance(value, float) else str(value)
