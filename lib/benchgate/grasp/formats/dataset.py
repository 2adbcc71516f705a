"""A dataset in GPNet's layout: the list of test shapes, their annotations and their models."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from os.path import lexists  # true of a broken link too, so that reading it reports the fault
from pathlib import Path

import numpy as np

from benchgate.grasp.data import NO_GRASPS, Dataset, Grasps
from benchgate.grasp.geometry.objects import ObjectModel
from benchgate.grasp.poses import as_rows, checked
from benchgate.io.arrays import load_npy, save_npy
from benchgate.io.files import plain_name, read_text, write_atomic
from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import InputError, bad_input, check_limit

MAX_SHAPES = 100_000
MAX_LIST_BYTES = 16 * 2**20
SHAPE_LIST = "test_set.csv"

_FILLER = re.compile(r"""[\s,;"]*|sep=.?|```\w*|#(?![A-Z/0]+[!?]|N/A).*""")
_HEADING = re.compile(r"(shape|object|obj|model|mesh)?[ _-]?(id|name)?s?", re.IGNORECASE)


def annotation_files(root: Path, shape: str) -> tuple[Path, Path, Path]:
    """Where a shape's centres, quaternions and labels are."""
    candidates, labels = root / "annotations/candidate", root / "annotations/simulateResult"
    return candidates / f"{shape}_c.npy", candidates / f"{shape}_q.npy", labels / f"{shape}.npy"


def is_filler(line: str) -> bool:
    """Whether a line is empty, a comment or a spreadsheet's `sep=`. A cell like #N/A is data."""
    return _FILLER.fullmatch(line.strip()) is not None


def read_dataset(root: Path) -> Dataset:
    """Without its models: see `with_models`."""
    path = root / SHAPE_LIST
    lines = read_text(path, MAX_LIST_BYTES).splitlines()
    rows = [(n, line) for n, line in enumerate(lines, 1) if not is_filler(line)]
    check_limit(path, len(rows), MAX_SHAPES, "shapes")
    names = [plain_name(_first_cell(line, root), f"{path}, line {n}") for n, line in rows]
    if names and _HEADING.fullmatch(names[0]) and not _has_files(root, names[0]):
        del names[0]
    if not names:
        raise bad_input(path, "no shape", "one shape id on each line")
    shapes = tuple(dict.fromkeys(names))
    repeats = len(names) - len(shapes)
    note = f"{SHAPE_LIST} repeats a shape on {repeats} of its lines; each shape counts once."
    return Dataset(root, shapes, partial(_positives, root), {}, [note] if repeats else [])


def without_annotations(root: Path, shapes: Iterable[str]) -> Dataset:
    return Dataset(root, tuple(shapes), _no_positives, {})


def with_models(dataset: Dataset, read: Callable[[str], ObjectModel]) -> Dataset:
    """A model that cannot be read is its shape's fault, so that the others are still scored."""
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


def _first_cell(line: str, root: Path) -> str:
    """One space may be part of an id, so it ends the cell only where the files say so."""
    cell = re.split(r"[,;\t]| {2,}", line.lstrip(" "), maxsplit=1)[0].strip().strip('"').strip()
    word = cell.partition(" ")[0]
    return word if word != cell and _has_files(root, word) and not _has_files(root, cell) else cell


def _has_files(root: Path, shape: str) -> bool:
    return any(map(lexists, (*annotation_files(root, shape), root / "urdf" / f"{shape}.urdf")))
