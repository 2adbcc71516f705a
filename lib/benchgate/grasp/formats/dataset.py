"""A dataset in GPNet's layout: the list of test shapes, their annotations and their models."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from os.path import lexists  # true of a broken link too, so that reading it reports the fault
from pathlib import Path

import numpy as np

from benchgate.grasp.data import NO_GRASPS, Dataset, Grasps
from benchgate.grasp.geometry.objects import ObjectModel
from benchgate.grasp.poses import as_rows, checked
from benchgate.io.arrays import load_npy, save_npy
from benchgate.io.files import plain_name, read_text, write_atomic
from benchgate.io.table import Row, column_name, find_header, split_rows
from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import InputError, bad_input, check_limit

MAX_SHAPES = 100_000
MAX_LIST_BYTES = 16 * 2**20
SHAPE_LIST = "test_set.csv"

_TOTAL = re.compile(r"(grand_)?totals?|sum|count")
_HEADING = re.compile(r"(shape|object|obj|model|mesh)?_?(id|name)?s?")


def annotation_files(root: Path, shape: str) -> tuple[Path, Path, Path]:
    """Where a shape's centres, quaternions and labels are."""
    candidates, labels = root / "annotations/candidate", root / "annotations/simulateResult"
    return candidates / f"{shape}_c.npy", candidates / f"{shape}_q.npy", labels / f"{shape}.npy"


def read_dataset(root: Path) -> Dataset:
    """The listed shapes and their annotations. `with_models` adds their models."""
    path = root / SHAPE_LIST
    rows = list(islice(split_rows(read_text(path, MAX_LIST_BYTES), path), MAX_SHAPES + 1))
    check_limit(path, len(rows), MAX_SHAPES, "shapes")
    if header := find_header(rows, lambda names: _HEADING.fullmatch(names[0])):
        opening = rows[: rows.index(header) + 1]
        if not any(_has_files(root, _shape_id(row, root)) for row in opening):
            rows = rows[len(opening) :]
    notes = []
    if len(rows) > 1 and _is_total(rows[-1], root):
        notes.append(f"The last line of {SHAPE_LIST}, {rows.pop().text!r}, is taken for a total.")
    names = [plain_name(_shape_id(row, root), f"{path}, line {row.line}") for row in rows]
    if not names:
        raise bad_input(path, "no shape", "one shape id on each line")
    shapes = tuple(dict.fromkeys(names))
    if repeats := len(names) - len(shapes):
        notes.append(
            f"{SHAPE_LIST} repeats a shape on {repeats} of its lines; each shape counts once."
        )
    return Dataset(root, shapes, partial(_positives, root), {}, notes)


def without_annotations(root: Path, shapes: Iterable[str]) -> Dataset:
    return Dataset(root, tuple(shapes), _no_positives, {})


def with_models(dataset: Dataset, read: Callable[[str], ObjectModel]) -> Dataset:
    """The dataset with each shape's model. An unreadable one is a fault of that shape alone."""
    models, faults = {}, {}
    for shape in dataset.shapes:
        try:
            models[shape] = read(shape)
        except InputError as error:
            faults[shape] = str(error)
    if not models:
        raise InputError(faults[dataset.shapes[0]])
    return replace(dataset, models=models, faults=faults)


def write_dataset(root: Path, labelled: Mapping[str, tuple[Floats, Bools]]) -> None:
    """Write each shape's (M, 7) candidate poses and (M,) labels."""
    for shape, (poses, labels) in labelled.items():
        arrays = poses[:, :3], poses[:, 3:], labels
        for path, array in zip(annotation_files(root, shape), arrays, strict=True):
            save_npy(path, array)
    write_atomic(root / SHAPE_LIST, "".join(f"{shape}\n" for shape in labelled))


def _no_positives(shape: str) -> Grasps:
    return NO_GRASPS


def _positives(root: Path, shape: str) -> Grasps:
    files = annotation_files(root, shape)
    absent = [file for file in files if not lexists(file)]
    if len(absent) == len(files):
        return NO_GRASPS
    if absent:
        raise InputError(f"{absent[0]}: is missing, though {shape!r} has other annotation files")
    centres = as_rows(load_npy(files[0]), 3, files[0])
    quaternions = as_rows(load_npy(files[1]), 4, files[1], len(centres))
    labels = as_rows(load_npy(files[2]), 1, files[2], len(centres))[:, 0]
    positives = np.hstack([centres, quaternions]).compress(labels == 1, axis=0)
    return Grasps(checked(positives, f"{files[0].parent}, positive annotations of {shape!r}"))


def _shape_id(row: Row, root: Path) -> str:
    """A row's first cell. One space may be part of an id, unless the files say otherwise."""
    cell = row.cells[0]
    if row.separator == " " and not row.text.startswith('"'):
        cell = row.text
    cell = cell.partition("  ")[0]
    word = cell.partition(" ")[0]
    return word if word != cell and _has_files(root, word) and not _has_files(root, cell) else cell


def _is_total(row: Row, root: Path) -> bool:
    is_named_so = _TOTAL.fullmatch(column_name(row.cells[0]))
    return bool(is_named_so) and not _has_files(root, _shape_id(row, root))


def _has_files(root: Path, shape: str) -> bool:
    return any(map(lexists, (*annotation_files(root, shape), root / "urdf" / f"{shape}.urdf")))
