"""GitHub-flavoured Markdown."""

import re
from collections.abc import Collection

from benchgate.model.records import Results
from benchgate.report.grid import Cell, Grid
from benchgate.report.leaderboard import GAP
from benchgate.report.sections import LEGEND, sections
from benchgate.report.summary import STANDINGS, accept_command, reasons, remarks, tally, worsenings

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\n": "<br>"}
_SPECIAL = re.compile(r"[&<>\n\\`*\[\]|~#!$@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")


def markdown_report(results: Results) -> str:
    blocks = [f"# benchgate: {tally(results)}"]
    for outcome, keys, reason in reasons(results):
        blocks.append(f"- **{STANDINGS[outcome]}** {_escape(', '.join(keys))}: {_escape(reason)}")
    blocks += map(_escape, remarks(results))
    if command := accept_command(results):
        blocks += [
            "To accept what failed against the baseline, with these results:",
            f"    {command}",
        ]
    if worse := [
        f"- {_escape(key)}: {_escape(text)}"
        for key, lines in worsenings(results).items()
        for text in lines
    ]:
        blocks += ["Worse than the baseline:", "\n".join(worse)]
    for section in sections(results):
        headlines = {case.headline for case in section.cases.values()}
        blocks.append(_table(section.leaderboard, "##", headlines))
        blocks += [_table(table, "###") for table in section.tables]
        blocks += [f"Note: {_escape(note)}" for note in section.notes]
    blocks.append(f"Bold: {LEGEND}. In brackets: 95% intervals.")
    return "\n\n".join(blocks) + "\n"


def _table(grid: Grid, level: str, headlines: Collection[str | None] = ()) -> str:
    intervals = [column.hint in headlines or column.heading == GAP for column in grid.columns]
    rows = [
        [_escape(column.label) for column in grid.columns],
        ["---:" if column.numeric else "---" for column in grid.columns],
        *(list(map(_cell, row, intervals)) for row in grid.rows),
    ]
    return f"{level} {_escape(grid.title)}\n\n" + "\n".join(f"| {' | '.join(r)} |" for r in rows)


def _cell(cell: Cell, with_interval: bool) -> str:
    text = cell.marked("**{}**", _escape)
    return f"{text} ({cell.interval})" if with_interval and cell.interval else text


def _escape(text: str) -> str:
    lines = "\n".join(text.splitlines())
    return _SPECIAL.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), lines)
