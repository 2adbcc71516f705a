"""The columns of a table of positions: which holds the time, the agent, x, y and so on."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import compress

import numpy as np

from benchgate.io.files import decode
from benchgate.io.table import are_names, column_name, parse_table, split_rows, to_number, unit_of
from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import bad_input, check_limit, suggest
from benchgate.model.wording import listing
from benchgate.trajectory.data import MAX_COORDINATE, Names, is_whole

SUFFIXES = (".txt", ".csv", ".tsv")
TABLE_OR_TRAJNET = 'a table of frame, agent, x, y; TrajNet++ needs format = "trajnetpp"'

Named = Mapping[str, str | int]

_NEEDED = ("time", "agent", "x", "y")
_USUAL = ("frame", "agent", "x", "y")
# x and y are a box's first corner, and the second follows. Its centre is the position.
_SDD = ("track", "x", "y", "x1", "y1", "frame", "lost", "occluded", "generated", "label")
_PLACE = r"((pos|position|location|center|centre|centroid|world|global|utm|map)_?)?"
_NO_MOTION = r"(?!.*(vel|speed|acc|size|min|max|var|std|cov|dim))"
_LONGITUDE = r"lon|lng|long|longitude"
# For each role, the patterns to try in turn on names without their unit.
_NAMES = {
    "class": [
        r"((agent|object|obj|track|actor)_?)?(class|type|label)(_?name)?",
        r"(?!.*(conf|score|prob|logit|certain)).*(class|category).*",
    ],
    "lost": [r"(is_?)?lost"],
    "valid": [r"(is_?)?(valid|visible)|mask"],
    "sequence": [
        r"(scene|scenario|sequence|seq|recording|video|case|episode|clip|log)(_?(id|name))?"
    ],
    "time": [
        r"frame(_?(id|no|num|number|index|idx))?",
        r"(time_?stamp|time|t|stamp|sec(ond)?s)(_[a-z]+)?",
        r".*(frame|time|step).*|t|f",
    ],
    "agent": [
        r"(track|agent|ped|pedestrian|person|object|obj|actor|vehicle|target)_?(u?u?id)?",
        r"u?u?id",
        r".*(agent|ped|track|person|object).*|p?id",
    ],
    **{
        axis: [
            axis,
            rf"{_PLACE}({axis}|{compass}(ing)?)_?{_PLACE}",
            angle,
            rf"{_NO_MOTION}(.*[^a-z]|pos)?{axis}([^a-z].*)?",
        ]
        for axis, compass, angle in (("x", "east", _LONGITUDE), ("y", "north", "lat|latitude"))
    },
    "z": [rf"{_PLACE}z_?{_PLACE}"],
}
_FLAGS = dict.fromkeys(("1", "1.0", "true", "yes"), True)
_FLAGS |= dict.fromkeys(("0", "0.0", "false", "no"), False)


class Columns:
    """A table of positions. `fitting` has the columns that fit each role, and `roles` the only one.

    `named` gives a role's heading, or its place from 0; "" says that there is none. Without a
    header, the columns are frame, agent, x, y and perhaps a word for the class, or else SDD's ten.
    `unit` is the one that the header gives the positions.
    """

    def __init__(self, data: bytes, where: object, named: Named) -> None:
        def fits(names: list[str]) -> bool:
            return _lacking(_fitting(names, named), named) is None and are_names(names[:1])

        text = decode(data, where)
        if re.match(r"\s*(\{|\[\s*[\[{])", text):
            raise bad_input(where, "JSON", TABLE_OR_TRAJNET)
        first = next(split_rows(text, where), None)
        usual = _without_header(first.cells if first else [], named)
        self.table = parse_table(text, where, fits, usual)
        if not self.table.rows:
            raise bad_input(where, "no rows", "rows of frame, agent, x, y")
        self.is_sdd = usual == _SDD and not self.table.header
        names = self.table.names or list(usual)
        self.fitting = _fitting(names, named)
        if role := _lacking(self.fitting, named):
            self.fitting = self._usual_order(names, named, role)
        self.roles = {role: found[0] for role, found in self.fitting.items() if len(found) == 1}
        x, y = (names[self.roles[axis]] for axis in "xy")
        units = {_unit(x), _unit(y), "deg" if re.fullmatch(_LONGITUDE, _bare(x)) else None}
        self.unit = min(filter(None, units), key=lambda unit: (unit == "m", unit), default=None)

    def _usual_order(self, names: list[str], named: Named, role: str) -> dict[str, list[int]]:
        """Four unknown names stand for the usual order, unless one of them contradicts it."""
        if not named and len(names) == 4 and all(map(_may_be, names, _NEEDED)):
            return {r: [_NEEDED.index(r)] if r in _NEEDED else [] for r in _NAMES}
        header, asked = self.table.header, named.get(role)
        found = f"the header {' '.join(header)[:200]!r}" if header else f"{len(names)} columns"
        expected = f'one column for {role}; in tracks, name it as in columns = {{ {role} = "..." }}'
        if isinstance(asked, int) or not header:
            expected = f"a column for {role}, whose place the key columns counts from 0"
        elif asked:
            expected = f"the column {asked!r}; {suggest(asked, header)}"
        raise bad_input(self.table.where, found, expected)

    def heading(self, column: int) -> str:
        return repr(self.table.header[column]) if self.table.header else str(column)

    def optional(self, role: str) -> int | None:
        """The column of a role, if there is one. It is not guessed among several."""
        if len(found := self.fitting[role]) > 1:
            several = f"the columns {listing([self.heading(column) for column in found])}"
            expected = (
                f"one for {role}; name it as in columns = {{ {role} = {self.heading(found[0])} }}"
            )
            raise bad_input(self.table.where, several, expected)
        return self.roles.get(role)

    def unused(self) -> list[str]:
        used = {*self.roles.values(), *self.fitting["sequence"]}
        return [name for at, name in enumerate(self.table.header) if name and at not in used]

    def drop(self, rows: Bools) -> None:
        self.table = replace(self.table, rows=list(compress(self.table.rows, ~rows)))

    def require(self, sound: Bools, column: int, what: str, expected: str) -> None:
        """Refuse the first row that is not `sound`, and show its cell in a column."""
        if not sound.all():
            row = self.table.rows[sound.argmin()]
            raise row.error(self.table.where, f"{what} {row.cells[column][:80]!r}", expected)

    def coordinates(self, column: int, what: str) -> Floats:
        values = self.table.numbers(column, what)
        sound = np.abs(values) <= MAX_COORDINATE
        self.require(sound, column, f"{what} =", f"finite coordinates within ±{MAX_COORDINATE:g}")
        return values

    def whole_numbers(self, column: int, what: str) -> Floats:
        values = self.table.numbers(column, what)
        self.require(is_whole(values), column, f"the {what}", "a whole number of at most 15 digits")
        return values

    def times(self, column: int) -> Floats:
        """Numbers in any unit, or ISO 8601 dates and times as seconds."""
        texts = self.table.texts(column)
        read = to_number if to_number(texts[0]) is not None else _seconds
        values = np.array([read(text) for text in texts], dtype=np.float64)
        expected = "a frame, a time as a number, or one like 2024-05-01T12:00:00.100"
        self.require(np.abs(values) < 1e19, column, "the time", expected)
        return values

    def ids(self, column: int) -> Names:
        """Whole numbers if all are, or else text. Without a header, numbers must be whole."""
        texts = self.names(column)
        self.require(texts != "", column, "the agent", "an id")
        values = np.array([to_number(text) for text in texts.tolist()], dtype=np.float64)
        if not self.table.header and (~np.isnan(values)).mean() > 0.5:
            expected = "a whole number of at most 15 digits, or a header that names the columns"
            self.require(is_whole(values), column, "the agent", expected)
        return values.astype(np.int64) if is_whole(values).all() else texts

    def flags(self, column: int, role: str) -> Bools:
        values = [_FLAGS.get(text.lower()) for text in self.table.texts(column)]
        expected = f'0 or 1, or columns = {{ {role} = "" }} if this column is no flag'
        self.require(np.array([v is not None for v in values]), column, "the flag", expected)
        return np.array(values)

    def names(self, column: int, empty: str = "") -> Names:
        texts = [text or empty for text in self.table.texts(column)]
        check_limit(self.table.where, max(map(len, texts)), 100, "characters in a name")
        return np.array(texts)


def check_unit(named: str | None, in_metres: bool, where: object) -> None:
    """Refuse a file that names another unit for its positions than the settings do."""
    if named in ("deg", "degrees"):
        raise bad_input(where, "longitude and latitude", "metres; project them, as to UTM")
    if named and in_metres != (named == "m"):
        metres = 'metres, or unit = "px" with the size of one unit as m_per_px'
        pixels = "pixels; see the keys unit and tracks_unit"
        raise bad_input(where, f"positions in {named}", metres if in_metres else pixels)


def _without_header(cells: Sequence[str], named: Named) -> tuple[str, ...]:
    """The names of the columns if the first line, with these cells, is no header."""
    if any(isinstance(column, str) and column for column in named.values()):
        return ()
    word = bool(cells) and to_number(cells[-1]) is None and cells[-1].lower() not in _FLAGS
    if any(isinstance(column, int) for column in named.values()):
        return (*_USUAL, *map(str, range(len(_USUAL), len(cells))))
    return {len(_SDD): _SDD, 5: (*_USUAL, "class")}.get(word * len(cells), _USUAL)


def _fitting(names: Sequence[str], named: Named) -> dict[str, list[int]]:
    """For each role, the columns that it is given or else that its best pattern fits."""
    found = {
        role: [at for at, name in enumerate(names) if _is_column(asked, at, name)][:1]
        for role, asked in named.items()
    }
    free = {at: _bare(name) for at, name in enumerate(names) if [at] not in found.values()}
    for role, patterns in _NAMES.items():
        if role not in named:
            tries = ([i for i in free if re.fullmatch(pattern, free[i])] for pattern in patterns)
            found[role] = next(filter(None, tries), [])
            if len(found[role]) == 1 or role not in _NEEDED:
                free = {at: name for at, name in free.items() if at not in found[role]}
    return found


def _is_column(asked: str | int, place: int, name: str) -> bool:
    return asked == place if isinstance(asked, int) else bool(asked) and column_name(asked) == name


def _lacking(fitting: Mapping[str, list[int]], named: Named) -> str | None:
    """The first role that is named or needed, and has no column of its own."""
    asked = (role for role, column in named.items() if column != "")
    return next((role for role in (*asked, *_NEEDED) if len(fitting[role]) != 1), None)


def _unit(name: str) -> str | None:
    """The unit in a column's name, such as `x_m`, `pixel_x` or `x_mm_world`."""
    inner = re.search(r"(?:^|_)(pixels?|pix|px|mm|cm|ft)_", name)
    return unit_of(name) or (inner and inner[1])


def _may_be(name: str, role: str) -> bool:
    fitting = [other for other in _NEEDED if re.fullmatch(_NAMES[other][-1], name)]
    return role in fitting or not fitting


def _bare(name: str) -> str:
    return name.rpartition("_")[0] if unit_of(name) else name


def _seconds(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
