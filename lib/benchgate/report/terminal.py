"""Plain text that fits 100 columns."""

import textwrap
from collections.abc import Sequence

from tabulate import tabulate

from benchgate.core.records import Results
from benchgate.report.grid import Column, Grid
from benchgate.report.outline import LEGEND, OUTCOMES, baseline_remark, reasons, sections, tally

WIDTH = 100
_NARROWEST_TEXT = 14
_WIDEST_NAME = 44


def terminal_report(results: Results) -> str:
    blocks = []
    for section in sections(results):
        blocks += [terminal_table(grid) for grid in (section.leaderboard, *section.tables)]
        if section.notes:
            blocks.append("\n".join(paragraph(f"note: {note}") for note in section.notes))
    closing = [
        paragraph(f"{OUTCOMES[outcome]} {', '.join(keys)}: {reason.partition(chr(10))[0]}")
        for outcome, keys, reason in reasons(results)
    ]
    closing += [paragraph(remark)] if (remark := baseline_remark(results)) else []
    closing.append(f"Cases: {tally(results)}. * {LEGEND}")
    return "\n\n".join([*blocks, "\n".join(closing)])


def paragraph(text: str) -> str:
    return textwrap.fill(
        _printable(text),
        WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )


def terminal_table(grid: Grid) -> str:
    """Text wraps to fit. What is still too wide continues in a second table."""
    first, *rest = grid.columns
    parts: list[str] = []
    while rest or not parts:
        count = len(rest)
        while (text := _fitted([first, *rest[:count]])) is None and count > 1:
            count -= 1
        parts.append(text or _render([first, *rest[:count]], _NARROWEST_TEXT))
        rest = rest[count:]
    return paragraph(grid.title) + "\n" + "\n\n".join(parts)


def _fitted(columns: Sequence[Column]) -> str | None:
    for text_width in (WIDTH, 48, 36, 28, 24, 20, 18, 16, _NARROWEST_TEXT):
        text = _render(columns, text_width)
        if max(map(len, text.splitlines())) <= WIDTH:
            return text
    return None


def _render(columns: Sequence[Column], text_width: int) -> str:
    def wrapped(text: str, width: int) -> str:
        lines = _printable(text).splitlines()
        return "\n".join(piece for line in lines for piece in textwrap.wrap(line, width))

    def content(column: Column) -> list[str]:
        if column.numeric:
            return [f"*{cell.text}" if cell.best else cell.text for cell in column.cells]
        width = _WIDEST_NAME if column is columns[0] else text_width
        return [wrapped(cell.text, width) for cell in column.cells]

    headings = [
        wrapped(
            column.label, max(6, *map(len, column.label.split() or [""])) if column.numeric else 24
        )
        for column in columns
    ]
    rows = list(zip(*map(content, columns), strict=True))
    align = ["right" if column.numeric else "left" for column in columns]
    return tabulate(rows, headings, disable_numparse=True, colalign=align if rows else None)


def _printable(text: str) -> str:
    """Keep a name from sending control codes to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text)
