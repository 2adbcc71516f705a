"""Text files whose rows are `frame agent x y`, parsed many at a time."""

import io
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

import numpy as np

from benchgate.io.files import decode
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import MAX_COORDINATE, MAX_ID
from benchgate.trajectory.formats.arrays import suspected_role

SUFFIXES = (".txt", ".csv", ".tsv")

_COLUMNS = ("frame", "agent", "x", "y")
_EXPECTED = "four numbers: frame, agent, x, y"
HEADINGS = (
    re.compile(r".*(frame|time|step).*|t|f"),
    re.compile(r".*(agent|ped|track|person|object).*|p?id"),
    re.compile(r"(.*[^a-z]|pos)?x([^a-z].*)?"),
    re.compile(r"(.*[^a-z]|pos)?y([^a-z].*)?"),
)
DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_MOST_FIELDS = 64
MOST_TITLE_LINES = 10
# A line that starts with # is a comment, unless that is a spreadsheet's error value.
COMMENT = re.compile(r"#(?!N/A|VALUE!|DIV/0!|REF!|NUM!|NAME\?|NULL!)")


def parse_files(files: Sequence[tuple[str, bytes]]) -> list[Floats]:
    """The (4, R) columns of each (path, content). All are finite; frames and agents are whole."""
    tables = parse_together([data for _, data in files])
    return tables or [_parse_by_line(decode(data, path), path) for path, data in files]


def parse_together(contents: Sequence[bytes]) -> list[Floats] | None:
    """One pass over all the files, or None if any of them needs a closer look."""
    import pyarrow as pa
    from pyarrow import csv

    start = contents[0][:200]
    delimiter = "\t" if b"\t" in start else "," if b"," in start else " "
    boundary = delimiter.join(("\nnan", "0", "0", "0\n")).encode()  # no real frame is NaN
    text = boundary.join([*contents, b""])
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=_COLUMNS, use_threads=False),
            csv.ParseOptions(delimiter=delimiter, quote_char=False),
            csv.ConvertOptions(column_types=dict.fromkeys(_COLUMNS, pa.float64()), null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    columns = np.empty((4, table.num_rows))
    for column, parsed in zip(columns, table.columns, strict=True):
        np.concatenate([np.from_dlpack(chunk) for chunk in parsed.chunks], out=column)
    ends = np.flatnonzero(np.isnan(columns[0]))
    columns[0, ends] = 0
    keys, positions = columns[:2], columns[2:]
    sound = _within(keys, MAX_ID) and _within(positions, MAX_COORDINATE)
    if len(ends) != len(contents) or not sound or (keys != np.rint(keys)).any():
        return None
    return [columns[:, start + 1 : end] for start, end in pairwise([-1, *ends.tolist()])]


def _within(values: Floats, limit: float) -> bool:
    return bool(-limit <= values.min() and values.max() <= limit)


def _parse_by_line(text: str, path: str) -> Floats:
    """Takes headers, comments and mixed separators, and names the line that cannot be read."""
    lines = numbered_lines(text)
    opening = list(islice(lines, MOST_TITLE_LINES))
    skipped, order, width = _layout([line for _, line in opening], path)
    values = array("d")
    for number, line in chain(opening[skipped:], lines):
        if not COMMENT.match(line):
            values.extend(_row(line, order, width, f"{path}, line {number}"))
    return np.array(values).reshape(-1, 4).T


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(io.StringIO(text, newline=None), start=1):
        if line.strip(' \t\n,;"'):
            yield number, line.strip(" \n")


def _fields(line: str) -> list[str]:
    separator = next((mark for mark in ";," if mark in line), None)
    fields = line.rstrip(";, \t").split(separator, _MOST_FIELDS)
    return [field.strip(' \t"') for field in fields]


def _layout(lines: Sequence[str], path: str) -> tuple[int, Sequence[int], int]:
    """How many lines precede the data, which fields hold the four columns, and a row's width."""
    for index, line in enumerate(lines):
        text = line.lstrip("# ").lower()
        names = text.split("\t", _MOST_FIELDS) if "\t" in text else _fields(text)
        names = [name.strip(' "') for name in names]
        if sum(to_number(name) is not None for name in names) > 2:
            break
        found = [[i for i, n in enumerate(names) if h.fullmatch(n[:80])] for h in HEADINGS]
        order = [places[0] for places in found if len(places) == 1]
        if len(set(order)) == 4 and (len(names) == 4 or not line.startswith("#")):
            for name in (name for at, name in enumerate(names) if at not in order):
                if suspected_role(name) in ("mask", "probabilities"):
                    expected = "frame, agent, x, y; a mask or probabilities need an .npz file"
                    raise bad_input(path, f"the column {name[:80]!r}", expected)
            return index + 1, order, len(names)
    first = _fields(lines[0].lower()) if lines and not lines[0].startswith("#") else []
    if len(first) != 4 or any(to_number(name) is not None for name in first):
        return 0, range(4), 4
    for place, name in enumerate(first):
        named = [i for i, heading in enumerate(HEADINGS) if heading.fullmatch(name[:80])]
        if named and place not in named:
            raise bad_input(path, f"the header {lines[0][:80]!r}", "the columns frame, agent, x, y")
    return 1, range(4), 4


def _row(line: str, order: Sequence[int], width: int, where: str) -> list[float]:
    fields = _fields(line)
    numbers = [to_number(fields[index]) for index in order] if len(fields) == width else []
    row = [number for number in numbers if number is not None]
    if len(row) != 4:
        words = re.split(r'[\s;"]+', line[:200])
        if len(words) >= 4 and any(DECIMAL_COMMA.fullmatch(word) for word in words):
            raise bad_input(where, f"decimal commas in {line[:80]!r}", "decimal points, as in 1.5")
        raise bad_input(where, repr(line[:80]), _EXPECTED)
    for name, value in zip(_COLUMNS[:2], row[:2], strict=True):
        if not (value.is_integer() and abs(value) <= MAX_ID):
            raise bad_input(where, f"the {name} {value}", "a whole number of at most 15 digits")
    for name, value in zip(_COLUMNS[2:], row[2:], strict=True):
        if not abs(value) <= MAX_COORDINATE:
            expected = f"finite coordinates within ±{MAX_COORDINATE:g}"
            raise bad_input(where, f"{name} = {value}", expected)
    return row


def to_number(field: str) -> float | None:
    try:
        return float(field.replace("_", "?"))  # Python alone reads 1_0 as ten
    except ValueError:
        return None
