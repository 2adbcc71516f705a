"""Paragraphs and tables as plain text that fits 100 columns."""

import itertools
import re
import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from benchgate.report.grid import Cell, Column, Grid

WIDTH = 100
_TEXT_WIDTHS = (WIDTH, 48, 36, 28, 24, 20, 16, 12, 10)
_WIDEST_NAME = 44


def paragraph(text: str, indent: int = 2) -> str:
    return textwrap.fill(
        printable(text),
        WIDTH,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def terminal_table(grid: Grid, below: Sequence[str] = ()) -> str:
    """A table whose text wraps to fit, and that is then cut in two. `below` has a line a row."""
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
            return [cell.marked("*{}")]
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
        piece
        for line in printable(text).splitlines()
        for piece in textwrap.wrap(line, max(width, len(line)) if _is_a_rule(line) else width)
    ]
    return pieces or [""]


def printable(text: str) -> str:
    """Keep a name from sending control codes to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)


def _is_a_rule(line: str) -> bool:
    """Whether it is a rule's name in brackets, which is kept whole so that it can be looked up."""
    return re.fullmatch(r"\[[a-z_]{1,20}\]", line) is not None
