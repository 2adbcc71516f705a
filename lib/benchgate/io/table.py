"""Tables of text as people save them: how a line is split, and which line is the header.

Cells lie between commas, semicolons, tabs or runs of spaces, and may be quoted. Blank lines and
comments after `#` are passed over, and so are titles above a header.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchgate.io.files import read_text
from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.wording import listing

MAX_LINE_CHARACTERS = 2**20
MAX_OPENING_LINES = 10

_BLANK = re.compile(r'[\s,;"]*|sep=.?\s*|```\w*\s*')
# A spreadsheet's error value starts with # too, and is data.
_COMMENT = re.compile(r"\s*#(?!N/A|VALUE!|DIV/0!|REF!|NUM!|NAME\?|NULL!|SPILL!|CALC!)[# ]*")
_SEPARATOR = re.compile(r"[;,]|\t(?![;,])")
_QUOTED = re.compile(r'"[^"]*"')
_UNIT = re.compile(
    r"_(?:(m|met(?:er|re)s?)|((?:milli|centi|kilo)met(?:er|re)s?|[mcdk]m|ft|feet|foot|in|inch"
    r"|inches|yds?|yards?|px|pix|pixels?|deg|degrees))$"
)


class Row(NamedTuple):
    """A line of a table. `line` counts from 1, and a `separator` of " " is any run of spaces."""

    line: int
    text: str
    cells: list[str]
    separator: str
    is_comment: bool = False

    def numbers(self) -> list[Any]:
        """Each cell as a number, or None where it is not one."""
        try:
            return list(map(to_number if "_" in self.text else float, self.cells))
        except ValueError:
            return list(map(to_number, self.cells))

    def error(self, where: object, found: str, expected: str) -> InputError:
        """An error that names this line. If it has decimal commas, they are given as the cause."""
        words = re.split(r'[\s;"]+', self.text[:200])
        if len(words) >= 4 and any(re.fullmatch(r"[-+]?\d+,\d+", word) for word in words):
            found, expected = f"decimal commas in {self.text[:80]!r}", "decimal points, as in 1.5"
        return bad_input(f"{where}, line {self.line}", found, expected)


@dataclass(frozen=True)
class Table:
    """Rows with a cell for each named column. `header` is as written, or empty if there is none."""

    where: object
    header: list[str]
    rows: list[Row]

    @property
    def names(self) -> list[str]:
        return [column_name(heading) for heading in self.header]

    def texts(self, column: int) -> list[str]:
        return [row.cells[column] for row in self.rows]

    def numbers(self, column: int, what: str) -> Floats:
        """A column's values, NaN where a cell is empty. An error calls the column `what`."""
        values = [to_number(text or "nan") for text in self.texts(column)]
        if None in values:
            row = self.rows[values.index(None)]
            raise row.error(self.where, f"{what} = {row.cells[column][:80]!r}", "a number")
        return np.array(values, dtype=np.float64)


def read_table(path: Path, fits: Callable[[list[str]], object]) -> Table:
    """The table in a file that must have a header. See `parse_table`."""
    return parse_table(read_text(path), path, fits)


def parse_table(
    text: str, where: object, fits: Callable[[list[str]], object], usual: Sequence[str] = ()
) -> Table:
    """A table whose header is the first line with column names that the caller `fits`.

    If no line fits, a line of other names is taken, for the caller to refuse or accept. A table
    with no header at all has the `usual` columns, and is an error if there are none.
    """
    opening = list(islice(split_rows(text, where, comments=True), MAX_OPENING_LINES + 1))
    head = find_header(opening, fits) or _other_header(opening)
    if not head and not usual:
        raise bad_input(where, "no header", "a line that names the columns")
    header, first_line, separator = (head.cells, head.line, head.separator) if head else ([], 0, "")
    width = len(header or usual)
    # Trailing separators in the header are columns without a name, which a row may fill.
    widest = max(width, head.text.count(separator) + 1 if head and separator != " " else 0)
    rows = [
        row
        for row in split_rows(text, where, separator=separator, width=width)
        if row.line > first_line
    ]
    for row in rows:
        if not width <= len(row.cells) <= widest:
            found = f"{len(row.cells)} cells in {row.text[:80]!r}"
            raise row.error(where, found, f"{width}: {listing(header or usual, 12)}")
    return Table(where, header, rows)


def find_header(rows: Sequence[Row], fits: Callable[[list[str]], object]) -> Row | None:
    """The first of the opening rows whose column names the caller `fits`, if it precedes the data.

    A comment counts if it is as wide as the next row, as `numpy.savetxt` writes a header so.
    """
    for row, following in pairwise([*rows[: MAX_OPENING_LINES + 1], *rows[-1:]]):
        numbers = len(row.cells) - row.numbers().count(None)
        if numbers > 1 and len(row.cells) > 3 and not row.is_comment:
            break
        is_prose = row.is_comment and len(row.cells) != len(following.cells)
        if not is_prose and fits([column_name(cell) for cell in row.cells]):
            return row
    return None


def _other_header(rows: Sequence[Row]) -> Row | None:
    """The first line that is as wide as the next, if it holds names."""
    rows = [row for row in rows if not row.is_comment]
    for row, following in pairwise([*rows, *rows[-1:]]):
        if len(row.cells) > 1 and len(row.cells) == len(following.cells):
            return row if are_names(row.cells) else None
    return None


def split_rows(
    text: str,
    where: object,
    *,
    separator: str = "",
    width: int = 0,
    comments: bool = False,
    longest: int = MAX_LINE_CHARACTERS,
) -> Iterator[Row]:
    """The lines that hold something, each split at `separator` or else at the first that it has.

    Empty cells at the end are dropped, down to `width`. If tabs do not give that many cells, they
    only align the columns. With `comments`, those are rows too, without their `#`.
    """
    lines = enumerate(text.splitlines(keepends=True), 1)
    for number, line in lines:
        if len(line) > longest:
            check_limit(f"{where}, line {number}", len(line), longest, "characters")
        comment = _COMMENT.match(line) if "#" in line else None
        line = line[comment.end() :] if comment else line
        if _BLANK.fullmatch(line) or (comment and not comments):
            continue
        mark = separator if separator not in ("", " ") and separator in line else _separator(line)
        if '"' in line and not comment:
            cells = _unquoted(line, mark, (rest for _, rest in lines), f"{where}, line {number}")
        else:
            cells = line.split(None if mark == " " else mark)
        cells = list(map(str.strip, cells))
        while len(cells) > width and not cells[-1]:
            cells.pop()
        if mark == "\t" and len(cells) != width and len(line.split()) == width:
            cells = line.split()
        yield Row(number, line.strip(" \r\n"), cells, mark, bool(comment))


def _separator(line: str) -> str:
    found = _SEPARATOR.search((_QUOTED.sub("_", line) if '"' in line else line).lstrip())
    return found[0] if found else " "


def _unquoted(line: str, mark: str, following: Iterator[str], where: str) -> list[str]:
    """The cells of a line with quotes. One that is left open goes on in the `following` lines."""
    is_open = line.count('"') % 2 == 1
    lines = chain([line], following) if is_open else [line]
    try:
        return next(csv.reader(lines, delimiter=mark, skipinitialspace=True, strict=is_open))
    except csv.Error as error:
        raise bad_input(where, f"a fault in its quotes ({error})", "quotes in pairs") from None


def are_names(cells: Sequence[str]) -> bool:
    """Whether cells could be a header: none is a number, and none is repeated as `NA` would be."""
    named = [cell for cell in cells if cell]
    return len(set(named)) == len(named) and all(to_number(cell) is None for cell in named)


def column_name(heading: str) -> str:
    """A heading in lower case with underscores: `Pos X (m)` is `pos_x_m`."""
    return re.sub(r"[\W_]+", "_", heading[:80].lower()).strip("_")


def unit_of(name: str) -> str | None:
    """The unit that ends the name of a column of positions: "m" for metres, else as written."""
    match = _UNIT.search(name)
    return match and (match[2] or "m")


def to_number(cell: str) -> float | None:
    try:
        return None if "_" in cell else float(cell)  # Python alone reads 1_0 as ten
    except ValueError:
        return None
