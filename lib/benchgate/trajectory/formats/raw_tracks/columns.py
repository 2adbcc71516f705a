"""A delimited text file whose header names its columns, in any order and in any usual words."""

import csv
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import InputError, bad_input, check_limit, suggest
from benchgate.model.wording import listing
from benchgate.trajectory.data import MAX_CLASSES, MAX_COORDINATE, MAX_ID, Names
from benchgate.trajectory.formats.scene_text.rows import (
    COMMENT,
    DECIMAL_COMMA,
    HEADINGS,
    MOST_TITLE_LINES,
    numbered_lines,
    to_number,
)

ROLES = ("time", "agent", "x", "y")

_UNIT = r"(_(m|mm|cm|km|ft|px|pixels?|met(er|re)s?|deg(rees)?))?"
_PLACE = r"((pos|position|location|center|centre|centroid|world|global|utm|map)_?)?"
# For each role, the names to try in turn. A name that fits two columns alike is ambiguous.
NAMES = {
    "class": [
        r"((agent|object|obj|track|actor)_?)?(class|type|label)(_?name)?",
        r".*(class|category).*",
    ],
    "lost": [r"(is_?)?lost"],
    "valid": [r"(is_?)?(valid|visible)|mask"],
    "sequence": [
        r"(scene|scenario|sequence|seq|recording|video|case|episode|clip|log)(_?(id|name))?"
    ],
    "time": [
        r"frame(_?(id|no|num|number|index|idx))?",
        r"(time_?stamp|time|t|stamp|sec(ond)?s)(_[a-z]+)?",
    ],
    "agent": [
        r"(track|agent|ped|pedestrian|person|object|obj|actor|vehicle|target)_?(u?u?id)?",
        r"u?u?id",
    ],
    "x": [
        rf"x{_UNIT}",
        rf"{_PLACE}(x|east(ing)?)_?{_PLACE}{_UNIT}",
        rf"(lon|lng|long|longitude){_UNIT}",
    ],
    "y": [rf"y{_UNIT}", rf"{_PLACE}(y|north(ing)?)_?{_PLACE}{_UNIT}", rf"(lat|latitude){_UNIT}"],
    "z": [rf"{_PLACE}z_?{_PLACE}{_UNIT}"],
}
_LOOSE = dict(zip(ROLES, HEADINGS, strict=True))
_NO_POSITION = re.compile(r".*(vel|speed|acc|size|min|max|var|std|cov|dim).*")
_FLAGS = {
    "1": True,
    "1.0": True,
    "true": True,
    "yes": True,
    "0": False,
    "0.0": False,
    "false": False,
    "no": False,
}


class Columns:
    """A text file's fields, with the header's names and the index of each role's column."""

    def __init__(self, path: Path, text: str, columns: Mapping[str, str]) -> None:
        self._path, self.header, self.names = path, list[str](), list[str]()
        self.roles = {role: index for index, role in enumerate(ROLES)}
        lines = list(numbered_lines(text))
        self._lines = [
            line
            for line in lines[self._read_header(lines, columns) :]
            if not COMMENT.match(line[1])
        ]
        self._rows = [_fields(line, len(self.names)) for _, line in self._lines]
        if not self._rows:
            raise bad_input(path, "no rows", "rows of frame, agent, x, y")
        first = self._rows[0]
        self.is_sdd = not self.names and len(first) == 10 and to_number(first[9]) is None
        width = len(self.names) or (10 if self.is_sdd else 4)
        for index, row in enumerate(self._rows):
            if len(row) != width:
                names = listing(self.header, 12) or "frame, agent, x, y; a header can name more"
                raise self._error(
                    index, repr(self._lines[index][1][:80]), f"{width} fields: {names}"
                )

    def _read_header(self, lines: Sequence[tuple[int, str]], columns: Mapping[str, str]) -> int:
        """Returns the number of lines before the data."""
        fault = None
        for index, (_, line) in enumerate(islice(lines, MOST_TITLE_LINES)):
            bare = line.lstrip("# ")
            header = _fields(bare, 0, header=True)
            numbers = sum(to_number(name) is not None for name in header)
            if numbers > 1 and line[0] != "#" and len(header) > 3:
                break
            try:
                roles = self._roles(header, columns)
            except InputError as error:
                fault = error if len(header) >= 4 and line[0] != "#" else fault
                continue
            following = _fields(lines[index + 1][1], len(header)) if lines[index + 1 :] else header
            if line[0] != "#" or len(header) == len(following):
                self.header, self.names, self.roles = header, [_plain(n) for n in header], roles
                return index + 1
        first = _fields(lines[0][1], 0, header=True) if lines else []
        if (
            fault
            and not columns
            and len(first) == 4
            and all(to_number(name) is None for name in first)
        ):
            # Unknown names stand for the usual order, unless one of them contradicts it.
            places = (
                (place, [h.fullmatch(name.lower()[:80]) for h in HEADINGS])
                for place, name in enumerate(first)
            )
            if all(fits[place] or not any(fits) for place, fits in places):
                return 1
        if fault or columns:
            raise fault or bad_input(
                self._path, "no header", f"the columns {listing(columns.values())}"
            )
        return 0

    def _roles(self, header: Sequence[str], columns: Mapping[str, str]) -> dict[str, int]:
        where, names = self._path, [_plain(name) for name in header]
        shown = f"the header {' '.join(header)[:200]!r}"
        roles = {}
        for role, name in columns.items():
            if _plain(name) not in names:
                raise bad_input(where, shown, f"the column {name!r}; {suggest(name, header)}")
            roles[role] = names.index(_plain(name))
        for role, patterns in NAMES.items():
            free = [index for index in range(len(names)) if index not in roles.values()]
            tries = [[i for i in free if re.fullmatch(pattern, names[i])] for pattern in patterns]
            if role in ROLES:
                loose = (i for i in free if _LOOSE[role].fullmatch(names[i]))
                tries.append(
                    [i for i in loose if role not in "xy" or not _NO_POSITION.fullmatch(names[i])]
                )
            fitting = next(filter(None, tries), [])
            if role not in roles and role in ROLES and len(fitting) != 1:
                which = f'one column for {role}; name it, as in columns = {{ {role} = "..." }}'
                raise bad_input(where, shown, which)
            if role not in roles and fitting:
                roles[role] = fitting[0]
        return roles

    def texts(self, column: int) -> list[str]:
        return [row[column] for row in self._rows]

    def numbers(self, column: int, what: str) -> Floats:
        """An empty field is NaN, which only a row that is left out may hold."""
        values = [to_number(text or "nan") for text in self.texts(column)]
        if None in values:
            index = values.index(None)
            raise self._error(index, f"{what} = {self._rows[index][column][:80]!r}", "a number")
        return np.array(values)

    def check_finite(self, positions: Floats, used: Bools) -> None:
        for index in np.flatnonzero(used & ~(np.abs(positions) <= MAX_COORDINATE).all(axis=1))[:1]:
            expected = f"finite coordinates within ±{MAX_COORDINATE:g}"
            raise self._error(index, "x = {}, y = {}".format(*positions[index]), expected)

    def times(self, column: int) -> Floats:
        """Numbers in any unit, or ISO 8601 dates and times as seconds."""
        texts = self.texts(column)
        read = to_number if to_number(texts[0]) is not None else _seconds
        values = np.array([read(text) for text in texts], dtype=np.float64)
        for index in np.flatnonzero(~(np.abs(values) < 1e19))[:1]:
            expected = "a frame, a time as a number, or one like 2024-05-01T12:00:00.100"
            raise self._error(index, f"the time {texts[index][:80]!r}", expected)
        return values

    def ids(self, column: int) -> Names:
        texts = self.texts(column)
        if "" in texts:
            raise self._error(texts.index(""), "no agent", "an id")
        values = np.array([to_number(text) for text in texts], dtype=np.float64)
        if ((np.abs(values) < MAX_ID) & (values == np.rint(values))).all():
            return values.astype(np.int64)
        if not self.names and (~np.isnan(values)).mean() > 0.5:
            index = np.flatnonzero(~(np.abs(values) < MAX_ID) | (values != np.rint(values)))[0]
            expected = "a whole number of at most 15 digits, or a header that names the columns"
            raise self._error(index, f"the agent {texts[index][:80]}", expected)
        return self._names(texts)

    def classes(self, column: int) -> Names:
        names = self._names([text or "none" for text in self.texts(column)])
        check_limit(self._path, len(np.unique(names)), MAX_CLASSES, "classes")
        return names

    def flags(self, column: int) -> Bools:
        values = [_FLAGS.get(text.lower()) for text in self.texts(column)]
        if None in values:
            index = values.index(None)
            raise self._error(index, f"the flag {self._rows[index][column][:80]!r}", "0 or 1")
        return np.array(values)

    def _names(self, texts: Sequence[str]) -> Names:
        check_limit(self._path, max(map(len, texts)), 100, "characters in a name")
        return np.array(texts)

    def _error(self, index: int, found: str, expected: str) -> InputError:
        line_number, line = self._lines[index]
        words = re.split(r'[\s;"]+', line[:200])
        if len(words) >= 4 and any(DECIMAL_COMMA.fullmatch(word) for word in words):
            found, expected = f"decimal commas in {line[:80]!r}", "decimal points, as in 1.5"
        return bad_input(f"{self._path}, line {line_number}", found, expected)


def _fields(line: str, width: int, header: bool = False) -> list[str]:
    """A line's fields, without the empty ones that trail its first `width`."""
    separator = next((mark for mark in ";,\t" if mark in line), None)
    if '"' in line:
        fields = next(
            csv.reader([line[:10_000]], delimiter=separator or " ", skipinitialspace=True)
        )
    else:
        fields = line.split(separator)
        if separator == "\t" and not header and len(fields) != width:
            fields = line.split()
    while len(fields) > width and not fields[-1].strip():
        fields.pop()
    return [text.strip() for text in fields]


def _plain(name: str) -> str:
    """`Pos X (m)` as `pos_x_m`."""
    return re.sub(r"[\W_]+", "_", name[:80].lower()).strip("_")


def _seconds(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
