"""Pose lists: a line that names a shape, then `x,y,z,qw,qx,qy,qz[,score]` for each grasp."""

import re
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchgate.grasp.data import NO_GRASPS, Grasps, Predictions
from benchgate.grasp.formats.dataset import MAX_SHAPES
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.poses import MAX_GRASPS, USUAL_REACH_M, checked, lengths
from benchgate.io.files import plain_name, read_text
from benchgate.io.table import Row, are_names, column_name, split_rows, unit_of
from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.wording import listing

MAX_TEXT_BYTES = 256 * 2**20

_COLUMNS = ("x", "y", "z", "qw", "qx", "qy", "qz")
_LAYOUT = ",".join(_COLUMNS)
_PART_OF_A_GRASP = re.compile(r"-?\d*\.\d+(\s|$)|-\d*\.?$")
_WIDTH_HINT = ". If each line starts with a width, pass --width, or leading_width = true in a suite"
_LONGEST_LINE = 4096


@dataclass
class _Block:
    """One shape's lines so far: their numbers in the file, and their values end to end."""

    lines: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("d"))


def read_view(path: Path, reading: Reading) -> Predictions:
    """The grasps of every shape in one view's pose list, in the simulator's frame."""
    shapes, notes = read_pose_list(
        path, leading_width=reading.leading_width, reach_m=reading.reach_m
    )
    if unsorted := [shape for shape, grasps in shapes.items() if not grasps.is_ranked()]:
        notes.append(f"{path.name} is not in order of score for {listing(unsorted)}; sorted.")
    return Predictions({s: reading.convert(own, s) for s, own in shapes.items() if len(own)}, notes)


def read_pose_list(
    path: Path,
    *,
    leading_width: bool = False,
    lenient: bool = False,
    reach_m: float = USUAL_REACH_M,
) -> tuple[dict[str, Grasps], list[str]]:
    """Each shape's grasps in file order, and notes for the user.

    With `leading_width`, a line starts with one more value, which is ignored. With `lenient`, any
    number of values may follow the pose: the first is the score, or 0 if there is none.
    """
    blocks: dict[str, _Block] = {}
    repeated: dict[str, None] = {}
    block, count = None, 0
    for number, content in _records(path):
        where = f"{path}, line {number}"
        if isinstance(content, str):
            if content in blocks:
                repeated[content] = None
            block = blocks.setdefault(plain_name(content, where), _Block())
            check_limit(path, len(blocks), MAX_SHAPES, "shapes")
            continue
        if block is None:
            raise bad_input(where, "a grasp before any shape's name", "the name on a line above")
        count += 1
        check_limit(path, count, MAX_GRASPS, "grasps")
        _add(block, content[leading_width:], number, where, lenient)
    if not leading_width:
        _refuse_leading_width(path, list(blocks.values()))
    shapes = {shape: _grasps(block, path, reach_m) for shape, block in blocks.items()}
    note = f"{path.name} names {listing(list(repeated))} more than once; the blocks are joined."
    return shapes, [note] if repeated else []


def format_pose_list(shapes: Mapping[str, Grasps]) -> str:
    lines = []
    for shape, grasps in shapes.items():
        rows = grasps.poses if grasps.scores is None else np.c_[grasps.poses, grasps.scores]
        lines += [shape, *(",".join(f"{value:f}" for value in row) for row in rows)]
    return "".join(f"{line}\n" for line in lines)


def _records(path: Path) -> Iterator[tuple[int, str | list[float]]]:
    """Line numbers, each with a shape's name or a row of values. Headers are only checked."""
    text = read_text(path, MAX_TEXT_BYTES)
    for row in split_rows(text, path, comments=True, longest=_LONGEST_LINE):
        values = row.numbers()
        if row.is_comment or (len(values) >= 7 and values[0] is None and are_names(row.cells)):
            _check_header(row, path)
        elif len(values) < 7 and (name := _shape_name(row)):
            yield row.line, name
        elif None in values:
            found = repr(row.cells[values.index(None)])
            raise row.error(path, found, f"a finite number, in a line like {_LAYOUT}")
        elif len(values) > 9 and "." not in row.text:
            raise row.error(path, "decimal commas", "decimal points, as in 0.025")
        else:
            yield row.line, values


def _shape_name(row: Row) -> str | None:
    """The name on a short line, which may hold spaces. None if it is the start of a grasp."""
    if len(row.cells) > 1 and row.separator != " ":
        return None
    name = row.cells[0] if len(row.cells) == 1 else row.text.replace('"', "")
    return None if _PART_OF_A_GRASP.match(name) else name


def _check_header(row: Row, path: Path) -> None:
    """Refuse another order or unit. A comment is a header if it names all seven columns."""
    names = [column_name(cell) for cell in row.cells]
    bare = [(name.rpartition("_")[0] if unit_of(name) else name).replace("_", "") for name in names]
    order = [name for name in bare if name in _COLUMNS]
    if row.is_comment and set(order) != set(_COLUMNS):
        return
    units = {unit_of(name) for name, axis in zip(names, bare, strict=True) if axis in _COLUMNS}
    if order != sorted(order, key=_COLUMNS.index) or units - {None, "m"}:
        raise row.error(path, f"the columns {row.text[:80]}", f"the order {_LAYOUT}, in metres")


def _add(block: _Block, values: list[float], number: int, where: str, lenient: bool) -> None:
    if len(values) < 7 or (len(values) > 8 and not lenient):
        hint = _WIDTH_HINT if len(values) == 9 else ""
        raise bad_input(where, f"{len(values)} values", f"{_LAYOUT} and perhaps a score{hint}")
    row = [*values, 0.0][:8] if lenient else values
    if block.lines and len(row) * len(block.lines) != len(block.values):
        expected = f"as many as line {block.lines[0]} has: scores for a whole shape or for none"
        raise bad_input(where, f"{len(row)} values", expected)
    block.lines.append(number)
    block.values.extend(row)


def _table(block: _Block) -> Floats:
    return np.array(block.values).reshape(len(block.lines), -1)


def _refuse_leading_width(path: Path, blocks: list[_Block]) -> None:
    """Detect an undeclared width: it moves the unit quaternion one column to the right."""
    tables = [_table(block) for block in blocks if block.lines]
    if not tables or any(table.shape[1] < 8 for table in tables):
        return
    rows = np.vstack(tables)
    in_place, shifted = (np.abs(lengths(rows[:, at : at + 4]) - 1).max() for at in (3, 4))
    if in_place > 1e-5 and shifted < min(in_place / 10, 1e-3):
        raise InputError(
            f"{path}: found unit quaternions in columns 5 to 8; expected {_LAYOUT}{_WIDTH_HINT}"
        )


def _grasps(block: _Block, path: Path, reach_m: float) -> Grasps:
    if not block.lines:
        return NO_GRASPS
    table = _table(block)
    poses = checked(table[:, :7], path, block.lines, reach_m)
    if table.shape[1] == 7:
        return Grasps(poses)
    if not (finite := np.isfinite(table[:, 7])).all():
        row = int(finite.argmin())
        raise bad_input(f"{path}, line {block.lines[row]}", str(table[row, 7]), "a finite score")
    return Grasps(poses, table[:, 7])
