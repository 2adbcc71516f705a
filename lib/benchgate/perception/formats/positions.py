"""A pipeline's saved 3D positions: a table of centres, or BOP's results file."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchgate.io.documents import refuse_repeats
from benchgate.io.table import read_table
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.perception.data import Dataset
from benchgate.perception.formats.images import MAX_DISTANCE_M
from benchgate.perception.formats.results import Saved, assigned

FRAME_COLUMNS = frozenset({"frame", "im_id"})
_UNITS_M = {"": 1.0, "_m": 1.0, "_mm": 0.001}
_BEARS_ON_POSITIONS = re.compile(
    r"(^|_)(units?|scale|offset|axes|frame_id|valid|success|found)(_|$)"
)
_ORIENTATION = re.compile(r"(r\d*|[qr]_?[wxyz]|(rot|quat|orient|roll|pitch|yaw)\w*)")


def refuse_bearing_columns(names: Sequence[str], path: Path) -> None:
    if bearing := [name for name in names if _BEARS_ON_POSITIONS.search(name)]:
        raise bad_input(path, f"the column {bearing[0]!r}", "it applied to the positions, and gone")


def read_positions(path: Path, dataset: Dataset) -> Saved[tuple[float, Floats]]:
    """Scores and centres (3,) in metres, from a CSV of `frame`, `x`, `y` and `z`, or BOP's own."""
    table = read_table(path, FRAME_COLUMNS.intersection)
    names, found = table.names, []
    refuse_repeats(filter(None, names), path, "column")
    refuse_bearing_columns(names, path)
    units = [unit for unit in _UNITS_M if {axis + unit for axis in "xyz"} <= set(names)]
    if len(units) + ("t" in names) != 1 or FRAME_COLUMNS.isdisjoint(names):
        expected = "`frame` with `x_m`, `y_m` and `z_m`, or BOP's `scene_id`, `im_id` and `t`"
        raise bad_input(path, f"the columns {listing(table.header, 12)}", expected)
    unit_m = _UNITS_M[units[0] if units else "_mm"]
    for line in table.rows:
        row = dict(zip(names, line.cells, strict=False))
        words = [row[axis + units[0]] or "nan" for axis in "xyz"] if units else row["t"].split()
        try:
            centre_m = unit_m * np.array(words, dtype=float).reshape(3)
            score = float(row.get("score") or 0)
            scene = int(row["scene_id"]) if "scene_id" in row else None
            image = row["frame"] if "frame" in row else int(row["im_id"])
            thing = int(row["obj_id"]) if "obj_id" in row else row.get("object")
        except ValueError as error:
            raise line.error(path, f"a fault ({error})", "a number in each column") from None
        if np.isfinite([*centre_m, score]).all():
            found.append(((scene, image), thing, (score, centre_m)))
    if found and np.median([np.linalg.norm(row[2][1]) for row in found]) > MAX_DISTANCE_M:
        expected = "metres, or columns like `x_mm`"
        raise bad_input(path, f"positions beyond {MAX_DISTANCE_M:g} m", expected)
    saved = assigned(sorted(found, key=lambda row: -row[2][0]), dataset, path)
    for frame in dataset.frames if "score" not in names else ():
        for kind, rows in saved.by_frame.get(frame.id, {}).items():
            if 0 < len(frame.instances(kind)) < len(rows):
                found_here = f"more positions than objects in {frame.id}"
                raise bad_input(path, found_here, "a `score` column")
    if unread := [h for h, n in zip(table.header, names, strict=True) if _ORIENTATION.fullmatch(n)]:
        saved.notes.append(
            f"only positions are scored, and not the orientation in {listing(unread)}: "
            "a pose entry scores both"
        )
    return saved
