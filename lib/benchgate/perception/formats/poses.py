"""A method's saved 6D poses: BOP's results file, under any name."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchgate.io.documents import refuse_repeats
from benchgate.io.files import read_text
from benchgate.io.table import Table, parse_table, to_number
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.perception.formats.positions import FRAME_COLUMNS, refuse_bearing_columns
from benchgate.perception.formats.results import Image, Name

_USUAL = ("scene_id", "im_id", "obj_id", "score", "r", "t", "time")
_UNITS_MM = {"t": 1.0, "t_mm": 1.0, "t_m": 1000.0}
_OTHER_NAMES = {"time_s": "time", "scene": "scene_id", "confidence": "score", "conf": "score"}
_NUMBER = re.compile(r"[^\s,\[\]()]+")


class SavedPoses(NamedTuple):
    """N rows: what each calls its image and its object, (N, 9) rotations and (N, 3) translations.

    `scores` and `times_s` (N,) are None if the file has no such column.
    """

    images: list[Image]
    things: list[Name | None]
    rotations: Floats
    translations_mm: Floats
    scores: Floats | None
    times_s: Floats | None


def read_poses(path: Path) -> SavedPoses:
    """BOP's columns. For a manifest, `frame` and `object` may give names in place of the ids."""
    table = parse_table(read_text(path), path, FRAME_COLUMNS.intersection, _USUAL)
    names = [_OTHER_NAMES.get(name, name) for name in table.names or _USUAL]
    refuse_repeats(filter(None, names), path, "column")
    refuse_bearing_columns(names, path)
    translations = _UNITS_MM.keys() & names
    if len(translations) != 1 or "r" not in names or FRAME_COLUMNS.isdisjoint(names):
        expected = "scene_id, im_id, obj_id, score, R, t and time"
        raise bad_input(path, f"the columns {listing(table.header, 12)}", expected)
    if not table.rows:
        raise bad_input(path, "no pose", "a row for each estimate")

    def named(number: str, text: str = "") -> list[Any]:
        if text and text in names:
            return [*table.texts(names.index(text))]
        if number not in names:
            return [None] * len(table.rows)
        values = table.numbers(names.index(number), number)
        if (broken := ~(np.abs(values) < 2**53) | (values != values.round())).any():
            row = table.rows[broken.argmax()]
            found = f"{number} = {row.cells[names.index(number)]!r}"
            raise row.error(path, found, "a whole number")
        return [*values.astype(int).tolist()]

    (unit,) = translations
    return SavedPoses(
        list(zip(named("scene_id"), named("im_id", "frame"), strict=True)),
        named("obj_id", "object"),
        _vectors(table, names.index("r"), "R", 9),
        _vectors(table, names.index(unit), "t", 3) * _UNITS_MM[unit],
        *(table.numbers(names.index(n), n) if n in names else None for n in ("score", "time")),
    )


def _vectors(table: Table, column: int, what: str, length: int) -> Floats:
    """A column whose cells each hold several numbers, perhaps as Python prints a list."""
    rows = []
    for row in table.rows:
        rows.append([to_number(word) for word in _NUMBER.findall(row.cells[column])])
        if len(rows[-1]) != length or None in rows[-1]:
            found = f"{what} = {row.cells[column][:80]!r}"
            raise row.error(table.where, found, f"{length} numbers with spaces between them")
    return np.array(rows)
