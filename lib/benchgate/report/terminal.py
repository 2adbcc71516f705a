"""What a run prints: a table for each track, each failure once, and a few closing lines."""

from collections.abc import Sequence

from benchgate.model.records import CaseRecord, Results
from benchgate.model.wording import listing
from benchgate.report.brief import MARKS, brief_table
from benchgate.report.grid import Grid
from benchgate.report.leaderboard import GAP, GATES, heading_of
from benchgate.report.sections import LEGEND, Section, sections
from benchgate.report.summary import (
    STANDINGS,
    accept_command,
    reasons,
    remarks,
    tally,
    ungated_losses,
    worsenings,
)
from benchgate.report.text import paragraph, terminal_table

_ACCEPT = "to accept the change: "


def terminal_report(results: Results, *, verbose: bool = False) -> str:
    """`verbose` adds every column, the intervals and gaps, the papers' tables and all notes."""
    found = sections(results)
    blocks = [_in_full(section) if verbose else _in_brief(section) for section in found]
    if verbose:
        for key, worse in worsenings(results).items():
            lines = [f"Worse than the baseline in {key}:", *(f"  {text}" for text in worse)]
            blocks.append("\n".join(map(paragraph, lines)))
    red, others = [], []
    for outcome, keys, reason in reasons(results):
        if outcome in ("failed", "error"):
            red.append(_failure(results, outcome, keys, reason, verbose))
        else:
            names = keys if verbose or outcome != "skipped" else _entries(keys)
            others.append(paragraph(f"{STANDINGS[outcome]} {', '.join(names)}: {reason}"))
    legend = _legend(results, "\n".join(blocks), verbose)
    blocks += ["\n".join([*legend, *others]), *red, "\n".join(_closing(results))]
    return "\n\n".join(filter(None, blocks))


def _in_brief(section: Section) -> str:
    notes = [paragraph(f"  note: {note}") for note in section.notes if note not in section.asides]
    return "\n".join(filter(None, [brief_table(section), *notes]))


def _in_full(section: Section) -> str:
    """The leaderboard has its gates and the gap to the best on a line below each row."""
    grid = section.leaderboard
    below: list[list[str]] = [[] for _ in grid.rows]
    for column in grid.columns:
        for words, cell in zip(below, column.cells, strict=True):
            if column.heading == GATES and cell.text:
                words.insert(0, "gate: " + cell.text.replace("\n", ", "))
            elif column.heading == GAP and cell.value:
                words.append(
                    f"{GAP}: {cell.text}" + (f" [{cell.interval}]" if cell.interval else "")
                )
    columns = [column for column in grid.columns if column.heading not in (GATES, GAP)]
    board = terminal_table(Grid(grid.title, columns), ["; ".join(words) for words in below])
    notes = "\n".join(paragraph(f"note: {note}") for note in section.notes)
    return "\n\n".join(filter(None, [board, *map(terminal_table, section.tables), notes]))


def _entries(keys: Sequence[str]) -> list[str]:
    return list(dict.fromkeys("/".join(key.split("/")[:2]) for key in keys))


def _failure(results: Results, outcome: str, keys: list[str], reason: str, verbose: bool) -> str:
    """Only the first cause comes with its details. A command is never wrapped."""
    case, track = results.cases[keys[0]], results.tracks.get(keys[0].partition("/")[0])
    names = dict.fromkeys(f.metric for f in case.findings if f.metric and f.outcome == "failed")
    headings = ", ".join(heading_of(name, track) if track else name for name in names)
    title = f"{STANDINGS[outcome]} {', '.join(keys) if verbose else listing(keys, 8)}"
    lines, causes = [paragraph(f"{title} on {headings}" if headings else title)], 0
    for line in reason.splitlines():
        causes += not line.startswith(" ")
        if line.startswith(_ACCEPT):
            lines.append(f"  {line}")
        elif verbose or causes == 1 or not (case.findings and line.startswith(" ")):
            lines.append(paragraph(f"  {line}", indent=6))
    return "\n".join(lines)


def _legend(results: Results, tables: str, verbose: bool) -> list[str]:
    if verbose:
        return [f"* {LEGEND}; [...] 95% interval"]
    marks = [f"{mark} {meaning}" for mark, meaning in MARKS.items() if mark in tables]
    rules = sorted({str(case.rule) for case in results.cases.values() if _is_plain_pass(case)})
    passed = [f"passed by {', '.join(rules)}"] if rules else []
    more = "-v adds intervals, gaps and tables"
    return [paragraph("; ".join([*marks, *passed, more]))] if tables.strip() else []


def _is_plain_pass(case: CaseRecord) -> bool:
    return case.outcome == "passed" and case.rule in ("within_tolerance", "no_baseline", "met")


def _closing(results: Results) -> list[str]:
    lines = [paragraph(remark) for remark in remarks(results)]
    lines += [
        paragraph(f"{key} got worse where it has no gate: {listing(names, 4)}")
        for key, names in ungated_losses(results).items()
        if results.cases[key].outcome != "failed"
    ]
    if sum(bool(case.accept_command) for case in results.cases.values()) > 1:
        lines += [
            f"To accept them all: {command}" for command in [accept_command(results)] if command
        ]
    red = sorted(key for key, case in results.cases.items() if case.outcome in ("failed", "error"))
    if red:
        lines.append(paragraph(f"Failed: {listing(red, 8)}"))
    return [*lines, paragraph(f"Cases: {tally(results)}")]
