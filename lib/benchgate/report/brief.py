"""A track's short table: one line for each case, with as many guards as fit 100 columns."""

from collections.abc import Sequence

from benchgate.model.records import CaseRecord, TrackRecord
from benchgate.report.grid import ABSENT, Cell, Column, figure, signed, text_column
from benchgate.report.leaderboard import bounds, heading_of
from benchgate.report.sections import Section
from benchgate.report.summary import STANDINGS, standing
from benchgate.report.text import WIDTH, printable

MARKS = {"*": "best on the same data", "†": "used the labels"}

_MOST_GUARDS = 3
_GAP = "  "


def brief_table(section: Section) -> str:
    """Cases that skipped have no row, and a track with no other case has no table."""
    rows = {i: pair for i, pair in enumerate(section.cases.items()) if pair[1].outcome != "skipped"}
    if not rows:
        return ""
    cases = [case for _, case in rows.values()]
    names = [name + ("†" if c.ineligible or c.used_labels else "") for name, c in rows.values()]
    board = {
        column.hint or column.heading: Column(
            column.heading,
            [column.cells[i] for i in rows],
            column.numeric,
            column.unit,
            column.hint,
        )
        for column in section.leaderboard.columns
    }
    first = [
        text_column(section.leaderboard.title, names),
        *_headline(cases, board, section.layout),
    ]
    last = text_column("verdict", list(map(_verdict, cases)))
    headlines = {case.headline for case in cases}
    others = [c for c in board.values() if c.hint and c.hint not in headlines]
    others.sort(key=lambda column: column.hint not in section.layout.guards)
    guards = [_without_spread(column) for column in others[:_MOST_GUARDS]]
    labels = [board[label] for label in sorted({label for case in cases for label in case.labels})]
    shown: list[Column] = []
    for column in (*guards[:2], *labels, *guards[2:]):
        if _width([*first, *shown, column, last]) <= WIDTH:
            shown.append(column)
    shown.sort(key=lambda column: not column.numeric)
    return _render([*first, *shown, last])


def _headline(
    cases: Sequence[CaseRecord], board: dict[str, Column], layout: TrackRecord
) -> list[Column]:
    """The headline's value, change and limit. Its name has a column if the rows' differ."""
    # A custom case has no headline, so the first of its metrics stands in.
    names = [case.headline or next(iter(case.metrics), "") for case in cases]
    values, changes, limits = [], [], []
    for row, (name, case) in enumerate(zip(names, cases, strict=True)):
        values.append(board[name].cells[row] if name in board else Cell(ABSENT))
        change = case.metrics[name].comparison if name in case.metrics else None
        changes.append(Cell(signed(change.difference, change.baseline) if change else ""))
        limits.append(bounds(case.thresholds[name]) if name in case.thresholds else "")
    labels = [board[name].label if name in board else heading_of(name, layout) for name in names]
    distinct = set(labels) - {""}
    columns = [Column(distinct.pop() if len(distinct) == 1 else "value", values, numeric=True)]
    if distinct:
        columns.insert(0, text_column("headline", labels))
    columns += [Column("change", changes, numeric=True), text_column("limit", limits)]
    return [column for column in columns if any(cell.text for cell in column.cells)]


def _without_spread(column: Column) -> Column:
    cells = [
        Cell(figure(c.value) if c.value is not None and "±" in c.text else c.text)
        for c in column.cells
    ]
    return Column(column.heading, cells, True, column.unit)


def _verdict(case: CaseRecord) -> str:
    """With the rule that decided, unless that is plain from the word."""
    word = STANDINGS[standing(case)]
    headline = case.metrics.get(case.headline or "")
    change = headline.comparison if headline else None
    if word == "passed" and change and change.verdict in ("improved", "regressed"):
        return f"{change.verdict} [{change.rule}]" if change.rule else change.verdict
    plain = (None, "within_tolerance", "no_baseline", "met", "finished", case.outcome)
    return word if case.rule in plain else f"{word} [{case.rule}]"


def _texts(column: Column) -> list[str]:
    cells = (cell.marked("*{}") for cell in column.cells)
    return [" ".join(printable(text).split()) for text in (column.label, *cells)]


def _width(columns: Sequence[Column]) -> int:
    return sum(max(map(len, _texts(column))) + len(_GAP) for column in columns) - len(_GAP)


def _render(columns: Sequence[Column]) -> str:
    """A name that is too long for its row gets a line to itself."""
    names, *rest = map(_texts, columns)
    room = max(0, WIDTH - len(_GAP) - _width(columns[1:]))
    name_width = max((len(name) for name in names if len(name) <= room), default=0)
    lines = []
    for row, name in enumerate(names):
        if len(name) > name_width:
            lines += [name[start : start + WIDTH] for start in range(0, len(name), WIDTH)]
        cells = [(name if len(name) <= name_width else "").ljust(name_width)]
        for column, texts in zip(columns[1:], rest, strict=True):
            width = max(map(len, texts))
            cells.append(texts[row].rjust(width) if column.numeric else texts[row].ljust(width))
        lines.append(_GAP.join(cells).rstrip())
    return "\n".join(lines)
