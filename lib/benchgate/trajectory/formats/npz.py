"""Predictions as arrays with a row for each agent of each scene, in an `.npz` or `.npy` file.

An `.npz` holds one sequence: `frame` and `agent` (A,) and `samples` (A, K, T, 2), and optionally
`truth` (A, T, 2), `observed` (A, O, 2), `mask` (A, T), `probabilities` (A, K) and `classes` (A,).
Its arrays are mapped from a temporary file, a few scenes at a time.
"""

import zipfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from benchgate.io.arrays import NpyHeader, load_npy
from benchgate.io.files import unpacking
from benchgate.model.errors import bad_input, check_limit
from benchgate.model.wording import listing
from benchgate.trajectory.data import Names
from benchgate.trajectory.formats.agent_rows import SHAPES, RowReader
from benchgate.trajectory.formats.archives import MAX_EXPANDED_BYTES, Spool
from benchgate.trajectory.formats.arrays import arranged, suspected_role, without

MAX_ROWS = 5_000_000

_CLASSES = ("class", "agent_class", "agent_type", "object_type")
_ADVICE = {
    "mask": "call it mask, true at the steps to score",
    "probabilities": "call it probabilities, with a sum of 1",
    "transform": "apply it to the positions first",
}

_Array = NDArray[Any]


def open_npz(file: Path | IO[bytes], place: str, spool: Spool, axes: str | None) -> RowReader:
    with unpacking(place, "a .npz file"), zipfile.ZipFile(file) as archive:
        entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
        if not {"frame", "agent", "samples"} <= set(entries):
            found = f"the arrays {listing(entries)}" if entries else "no arrays"
            raise bad_input(place, found, "frame, agent and samples, and optionally truth")
        if alias := next((name for name in ("classes", *_CLASSES) if name in entries), None):
            entries["classes"] = entries.pop(alias)
        others = {key: entries.pop(key) for key in list(entries) if key not in SHAPES}
        expanded = sum(entry.file_size for entry in entries.values())
        check_limit(place, expanded, MAX_EXPANDED_BYTES, "bytes once expanded")
        arrays = {}
        for key, entry in entries.items():
            with archive.open(entry) as stream:
                arrays[key] = _spooled(stream, key, f"{place}, array {key!r}", spool)
        unused = f"These arrays of {Path(place).name} are not used: {listing(others)}."
        reader = RowReader(place, arrays, axes, [unused] if others else [])
        for key, entry in others.items():
            with archive.open(entry) as stream:
                _check_unused(stream, key, place, reader.shape, set(entries))
    return reader


def open_npy(
    path: Path, truth: Path | None, axes: str, ids: tuple[Names, Names] | None
) -> RowReader:
    """Read bare samples. Their rows are the frames and agents of `ids`, or else one scene."""
    arrays = {"samples": arranged(load_npy(path), axes, "NKT", path)}
    rows = len(arrays["samples"])
    if truth is not None:
        arrays["truth"] = arranged(load_npy(truth), without(axes, "K"), "NT", truth)
    for key, array in arrays.items():
        if array.dtype.kind not in "iuf" or not array.size:
            where = path if key == "samples" else truth
            raise bad_input(where, f"{array.size} of {array.dtype}", "numbers")
    arrays["frame"], arrays["agent"] = ids or (np.zeros(rows), np.arange(rows))
    if len(arrays["frame"]) != rows:
        expected = f"the {len(arrays['frame']):,} of the tracks' scenes, in the order of `windows`"
        raise bad_input(path, f'{rows:,} agents in the order "{axes}"', expected)
    notes = [] if ids else [f"The {rows:,} agents of {path.name} are taken to share one scene."]
    return RowReader(str(path), {key: array.view for key, array in arrays.items()}, "NKT", notes)


def _spooled(stream: IO[bytes], key: str, where: str, spool: Spool) -> Callable[[], _Array]:
    shape, fortran_order, dtype = header = NpyHeader.read(stream, where)
    if dtype.kind not in {"mask": "biuf", "agent": "iufUS", "classes": "iuUS"}.get(key, "iuf"):
        raise bad_input(where, f"the type {dtype}", "text" if key == "classes" else "numbers")
    if not shape or min(shape) < 1:
        raise bad_input(where, f"the shape {shape}", "a row for each agent of each scene")
    check_limit(where, shape[0], MAX_ROWS, "rows")
    offset, size = spool.add(stream)
    header.check_size(size, where)
    order: Any = "F" if fortran_order else "C"
    return lambda: np.memmap(spool.file, dtype, "r", offset, shape, order)


def _check_unused(
    stream: IO[bytes], key: str, place: str, samples: tuple[int, ...], used: set[str]
) -> None:
    """Refuse an unknown array whose name or shape says that it would change the answer."""
    role = suspected_role(key)
    with suppress(ValueError):  # pickled objects are known by their name alone
        shape, _, dtype = NpyHeader.read(stream, place)
        rows, count, steps = samples[:3]
        if not shape and role != "transform":
            role = None
        elif "mask" not in used and dtype.kind == "b" and shape in ((rows,), (rows, steps)):
            role = role or "mask"
        elif "probabilities" not in used and dtype.kind == "f" and shape == (rows, count):
            role = role or ("probabilities" if count > 2 else None)
    if role:
        found = f"the array {key!r}, which may change the answer"
        raise bad_input(place, found, f"only known arrays: {_ADVICE[role]}, or leave it out")
