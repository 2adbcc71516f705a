"""Plain text that fits 100 columns."""

import itertools
import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from benchgate.model.records import Results
from benchgate.report.grid import Cell, Column, Grid
from benchgate.report.leaderboard import GAP, GATES
from benchgate.report.sections import LEGEND, sections
from benchgate.report.summary import STANDINGS, reasons, remarks, tally, worsenings

WIDTH = 100
_TEXT_WIDTHS = (WIDTH, 48, 36, 28, 24, 20, 16, 12, 10)
_WIDEST_NAME = 44


def terminal_report(results: Results) -> str:
    blocks = []
    for section in sections(results):
        blocks += [_leaderboard(section.leaderboard), *map(terminal_table, section.tables)]
        if section.notes:
            blocks.append("\n".join(paragraph(f"note: {note}") for note in section.notes))
    for key, worse in worsenings(results).items():
        lines = [f"Worse than the baseline in {key}:", *(f"  {text}" for text in worse)]
        blocks.append("\n".join(map(paragraph, lines)))
    closing = [
        paragraph(f"{STANDINGS[outcome]} {', '.join(keys)}: {reason.partition(chr(10))[0]}")
        for outcome, keys, reason in reasons(results)
    ]
    closing += [r if "benchgate accept" in r else paragraph(r) for r in remarks(results)]
    closing += [f"* {LEGEND}; [...] 95% interval", f"Cases: {tally(results)}"]
    return "\n\n".join([*blocks, "\n".join(closing)])


def paragraph(text: str) -> str:
    return textwrap.fill(
        _printable(text),
        WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def _leaderboard(grid: Grid) -> str:
    """The gates and the gap to the best, with their intervals, go on a line below each row."""
    below: list[list[str]] = [[] for _ in grid.rows]
    for column in grid.columns:
        for words, cell in zip(below, column.cells, strict=True):
            if column.heading == GATES and cell.text:
                words.insert(0, "gate: " + cell.text.replace("\n", ", "))
            elif column.heading == GAP and cell.value:
                words.append(f"{GAP}: {cell.text}" + f" [{cell.interval}]" * bool(cell.interval))
    columns = [column for column in grid.columns if column.heading not in (GATES, GAP)]
    return terminal_table(Grid(grid.title, columns), ["; ".join(words) for words in below])


def terminal_table(grid: Grid, below: Sequence[str] = ()) -> str:
    """To fit, text wraps, and then the table is cut in two. `below` has a line for each row."""
    first, *rest = grid.columns
    last = [rest.pop()] if below else []  # the verdict stays in the first part, as those lines do
    parts: list[str] = []
    while rest or not parts:
        for count, width in itertools.product(range(len(rest) or 1, 0, -1), _TEXT_WIDTHS):
            text = _render([first, *rest[:count], *last], width, below)
            if _fits(text):
                break
        parts.append(text)
        rest, last, below = rest[count:], [], ()
    return paragraph(grid.title) + "\n" + "\n\n".join(parts)


def _fits(text: str) -> bool:
    return max(map(len, text.splitlines())) <= WIDTH


def _render(columns: Sequence[Column], text_width: int, below: Sequence[str]) -> str:
    def lines(column: Column, cell: Cell) -> list[str]:
        if column.numeric:
            return [f"*{cell.text}" if cell.best else cell.text]
        return _wrapped(cell.text, _WIDEST_NAME if column is columns[0] else text_width)

    def heading(column: Column) -> list[str]:
        longest_word = max(map(len, column.label.split()), default=0)
        return _wrapped(column.label, min(max(8, longest_word), 24) if column.numeric else 24)

    blocks = [[heading(column) for column in columns]]
    for row in zip(*(column.cells for column in columns), strict=True):
        blocks.append([lines(column, cell) for column, cell in zip(columns, row, strict=True)])
    # Each block becomes rows of one line each, so that other lines can go between the blocks.
    rows = [list(itertools.zip_longest(*block, fillvalue="")) for block in blocks]
    align = ["right" if column.numeric else "left" for column in columns]
    table = tabulate(
        itertools.chain(*rows), tablefmt="plain", disable_numparse=True, colalign=align
    )
    remaining = iter(table.split("\n"))
    rule = "-" * max(map(len, table.splitlines()))
    after = [rule, *(paragraph(f"  {line}") for line in below or [""] * (len(blocks) - 1))]
    output: list[str] = []
    for block, extra in zip(rows, after, strict=True):
        output += [*itertools.islice(remaining, len(block)), *([extra] if extra else [])]
    return "\n".join(output)


def _wrapped(text: str, width: int) -> list[str]:
    pieces = [
        piece for line in _printable(text).splitlines() for piece in textwrap.wrap(line, width)
    ]
    return pieces or [""]


def _printable(text: str) -> str:
    """Keep a name from sending control codes to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
