"""LaTeX tables for a paper. They need the booktabs package."""

from benchgate.model.records import Results
from benchgate.report.grid import Cell, Grid
from benchgate.report.leaderboard import GATES
from benchgate.report.sections import sections

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # these would extend a preceding \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "±": r"$\pm$",
        "|": r"\textbar{}",
    }
)


def latex_report(results: Results) -> str:
    tables = ["% Needs \\usepackage{booktabs}. The best values are in bold."]
    for section in sections(results):
        board = section.leaderboard
        columns = [column for column in board.columns if column.heading != GATES]
        tables += [_table(grid) for grid in (Grid(board.title, columns), *section.tables)]
    return "\n\n".join(tables) + "\n"


def _table(grid: Grid) -> str:
    alignment = "".join("r" if column.numeric else "l" for column in grid.columns)
    lines = [
        r"\begin{table}",
        r"\centering\small",
        rf"\caption{{{_escape(grid.title)}}}",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        " & ".join(_escape(column.label) for column in grid.columns) + r" \\",
        r"\midrule",
        *(" & ".join(map(_cell, row)) + r" \\" for row in grid.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines)


def _cell(cell: Cell) -> str:
    return cell.marked(r"\textbf{{{}}}", _escape)


def _escape(text: str) -> str:
    return ", ".join(text.splitlines()).translate(_ESCAPES)
