"""The columns of a table of positions: which holds the time, the agent, x, y and so on."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import numpy as np

from benchgate.io.files import decode
from benchgate.io.table import column_name, parse_table, split_rows, to_number, unit_of
from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import bad_input, check_limit, suggest
from benchgate.trajectory.data import MAX_COORDINATE, Names, is_whole

SUFFIXES = (".txt", ".csv", ".tsv")

_NEEDED = ("time", "agent", "x", "y")
_USUAL = ("frame", "agent", "x", "y")
_SDD = ("track", "x0", "y0", "x1", "y1", "frame", "lost", "occluded", "generated", "label")
_PLACE = r"((pos|position|location|center|centre|centroid|world|global|utm|map)_?)?"
_NO_MOTION = r"(?!.*(vel|speed|acc|size|min|max|var|std|cov|dim))"
_LONGITUDE = r"lon|lng|long|longitude"
# For each role, the patterns to try in turn on names without their unit.
_NAMES = {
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
    """A table of positions, with the index of each role's column in `roles`.

    `named` gives the heading of any role whose name is unusual. Without a header, the columns are
    frame, agent, x, y, or else SDD's ten. `unit` is the one that the header gives the positions.
    """

    def __init__(self, data: bytes, where: object, named: Mapping[str, str]) -> None:
        def fits(names: list[str]) -> bool:
            return _roles(names, named).keys() >= {*_NEEDED, *named}

        text = decode(data, where)
        first = next(split_rows(text, where), None)
        like_sdd = first and len(first.cells) == len(_SDD) and first.numbers()[-1] is None
        self.table = parse_table(text, where, fits, () if named else _SDD if like_sdd else _USUAL)
        if not self.table.rows:
            raise bad_input(where, "no rows", "rows of frame, agent, x, y")
        self.is_sdd = bool(like_sdd) and not self.table.header
        names = self.table.names or list(_USUAL)
        self.roles = _roles(names, named) if fits(names) else self._usual_roles(names, named)
        x, y = (names[self.roles[axis]] for axis in "xy")
        units = {unit_of(x), unit_of(y), "deg" if re.fullmatch(_LONGITUDE, _bare(x)) else None}
        self.unit = min(filter(None, units), key=lambda unit: (unit == "m", unit), default=None)

    def _usual_roles(self, names: list[str], named: Mapping[str, str]) -> dict[str, int]:
        """Four unknown names stand for the usual order, unless one of them contradicts it."""
        header, found = self.table.header, _roles(names, named)
        usual = {role: index for index, role in enumerate(_NEEDED)}
        if not named and len(names) == 4 and all(_may_be(names[i], r) for r, i in usual.items()):
            return usual
        role = next(role for role in (*named, *_NEEDED) if role not in found)
        expected = f'one column for {role}; in tracks, name it as in columns = {{ {role} = "..." }}'
        if role in named:
            expected = f"the column {named[role]!r}; {suggest(named[role], header)}"
        raise bad_input(self.table.where, f"the header {' '.join(header)[:200]!r}", expected)

    def require(self, sound: Bools, column: int, what: str, expected: str) -> None:
        """Refuse the first row that is not `sound`, and show its cell in a column."""
        if not sound.all():
            row = self.table.rows[sound.argmin()]
            raise row.error(self.table.where, f"{what} {row.cells[column][:80]!r}", expected)

    def coordinates(self, column: int, what: str, used: Bools | bool = True) -> Floats:
        """A column's numbers, which must be finite in the rows that are `used`."""
        values = self.table.numbers(column, what)
        sound = (np.abs(values) <= MAX_COORDINATE) | np.logical_not(used)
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

    def flags(self, column: int) -> Bools:
        values = [_FLAGS.get(text.lower()) for text in self.table.texts(column)]
        self.require(np.array([v is not None for v in values]), column, "the flag", "0 or 1")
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


def _roles(names: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    """The roles that can be told from a header. A needed one that fits two columns cannot."""
    wanted = {role: column_name(heading) for role, heading in named.items()}
    roles = {role: names.index(name) for role, name in wanted.items() if name in names}
    free = {index: _bare(name) for index, name in enumerate(names) if index not in roles.values()}
    for role, patterns in _NAMES.items():
        tries = ([i for i in free if re.fullmatch(pattern, free[i])] for pattern in patterns)
        fitting = [] if role in named else next(filter(None, tries), [])
        if len(fitting) == 1 or (fitting and role not in _NEEDED):
            roles[role] = fitting[0]
            del free[fitting[0]]
    return roles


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
