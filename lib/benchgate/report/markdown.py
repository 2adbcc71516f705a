"""GitHub-flavoured Markdown."""

import re

from benchgate.core.records import Results
from benchgate.report.grid import Cell, Grid
from benchgate.report.outline import LEGEND, OUTCOMES, baseline_remark, reasons, sections, tally

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": "<br>"}
_SPECIAL = re.compile(r"[&<>\n\\`*\[\]|~#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")


def markdown_report(results: Results) -> str:
    blocks = [f"# benchgate: {tally(results)}"]
    for outcome, keys, reason in reasons(results):
        blocks.append(f"- **{OUTCOMES[outcome]}** {_escape(', '.join(keys))}: {_escape(reason)}")
    if remark := baseline_remark(results):
        blocks.append(_escape(remark))
    for section in sections(results):
        blocks += [_table(section.leaderboard, "##"), *(_table(t, "###") for t in section.tables)]
        blocks += [f"Note: {_escape(note)}" for note in section.notes]
    blocks.append(f"Bold: {LEGEND}.")
    return "\n\n".join(blocks) + "\n"


def _table(grid: Grid, level: str) -> str:
    rows = [
        [_escape(column.label) for column in grid.columns],
        ["---:" if column.numeric else "---" for column in grid.columns],
        *([_cell(cell) for cell in row] for row in grid.rows),
    ]
    return f"{level} {_escape(grid.title)}\n\n" + "\n".join(f"| {' | '.join(r)} |" for r in rows)


def _cell(cell: Cell) -> str:
    return f"**{_escape(cell.text)}**" if cell.best else _escape(cell.text)


def _escape(text: str) -> str:
    lines = "\n".join(text.splitlines())
    return _SPECIAL.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), lines)
