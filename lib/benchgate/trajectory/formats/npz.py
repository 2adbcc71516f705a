"""Predictions as one `.npz` per sequence, with a row for each agent of each scene.

`frame` and `agent` are (A,), `samples` is (A, K, T, 2), and the optional `truth` and `observed` are
(A, T, 2) and (A, O, 2). The arrays are mapped from a temporary file, a few scenes at a time.
"""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.io.arrays import NpyHeader
from benchgate.io.files import unpacking
from benchgate.model.arrays import Ints
from benchgate.model.errors import bad_input, check_limit
from benchgate.model.wording import listing
from benchgate.trajectory.data import MAX_ID, Scenes, as_positions, check_size
from benchgate.trajectory.formats import Request
from benchgate.trajectory.formats.archives import MAX_EXPANDED_BYTES, Spool

MAX_ROWS = 5_000_000

_REQUIRED = ("frame", "agent", "samples")
_KEYS = (*_REQUIRED, "truth", "observed")
_MAPPED_BYTES = 8 * 2**20


class _Stored(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    fortran_order: bool
    offset: int


class NpzReader:
    def __init__(self, file: Path | IO[bytes], place: str, spool: Spool) -> None:
        self.place, self._spool = place, spool
        with unpacking(place, "a .npz file"), zipfile.ZipFile(file) as archive:
            entries = {entry.filename.removesuffix(".npy"): entry for entry in archive.infolist()}
            if not set(_REQUIRED) <= set(entries):
                found = f"the arrays {listing(entries)}" if entries else "no arrays"
                raise bad_input(place, found, "frame, agent and samples, and optionally truth")
            entries = {key: entries[key] for key in _KEYS if key in entries}
            expanded = sum(entry.file_size for entry in entries.values())
            check_limit(place, expanded, MAX_EXPANDED_BYTES, "bytes once expanded")
            self._stored = {key: self._store(archive, entry) for key, entry in entries.items()}
        self.has_truth = "truth" in self._stored
        self._check_shapes()

        frames, agents = self._ids("frame"), self._ids("agent")
        self._order = np.lexsort((agents, frames))
        frames, self._agents = frames[self._order], agents[self._order]
        repeated = np.flatnonzero((np.diff(frames) == 0) & (np.diff(self._agents) == 0))
        if len(repeated):
            found = f"two rows for agent {self._agents[repeated[0]]} in scene {frames[repeated[0]]}"
            raise bad_input(place, found, "one")
        distinct, starts = np.unique(frames, return_index=True)
        self.frames: Sequence[int] = distinct.tolist()
        self._rows = dict(zip(self.frames, map(slice, starts, [*starts[1:], None]), strict=True))

    def place_of(self, sequence: str, frame: int) -> str:
        return f"{self.place}, scene {sequence}/{frame}"

    def read(self, sequence: str, frames: Sequence[int], request: Request) -> Iterator[Scenes]:
        _, present, steps, _ = shape = self._stored["samples"].shape
        if steps != request.predicted_steps:
            expected = f"(rows, samples, {request.predicted_steps}, 2) (predicted_steps)"
            raise bad_input(self.place, f"samples of shape {shape}", expected)
        if request.truth_only and not self.has_truth:
            raise bad_input(self.place, "no array 'truth'", "the truth to score")
        count = 1 if request.truth_only else request.take(present, self.place)
        past = self._stored.get("observed")
        wants_past = past is not None and past.shape[1] == request.observed_steps
        arrays: dict[str, NDArray[Any]] = {}
        touched_bytes = _MAPPED_BYTES
        for frame in frames:
            place = self.place_of(sequence, frame)
            rows, agents = self._order[self._rows[frame]], self._agents[self._rows[frame]]
            check_size(place, count, len(rows), steps)
            if touched_bytes >= _MAPPED_BYTES:  # mapping afresh gives the pages back
                arrays, touched_bytes = {key: self._map(key) for key in self._stored}, 0
            touched_bytes += len(rows) * present * steps * 16
            true = arrays["truth"][rows] if self.has_truth else np.empty((len(rows), 0, 2))
            truth = as_positions(true, f"{place}, truth")
            forecasts = truth[:, None] if request.truth_only else arrays["samples"][rows, :count]
            samples = as_positions(forecasts, f"{place}, samples").swapaxes(0, 1)
            paths = None
            if wants_past:
                observed = as_positions(arrays["observed"][rows], f"{place}, observed")
                paths = np.concatenate([observed, truth], axis=1)
            yield Scenes.one(f"{sequence}/{frame}", agents, samples, truth, paths)

    def _store(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> _Stored:
        where = f"{self.place}, array {entry.filename.removesuffix('.npy')!r}"
        with archive.open(entry) as stream:
            shape, fortran_order, dtype = header = NpyHeader.read(stream, where)
            if dtype.kind not in "iuf":
                raise bad_input(where, f"the type {dtype}", "numbers")
            if not shape or min(shape) < 1:
                raise bad_input(where, f"the shape {shape}", "a row for each agent of each scene")
            check_limit(where, shape[0], MAX_ROWS, "rows")
            offset, size = self._spool.add(stream)
        header.check_size(size, where)
        return _Stored(dtype, shape, fortran_order, offset)

    def _check_shapes(self) -> None:
        shapes = {key: stored.shape for key, stored in self._stored.items()}
        rows, samples = shapes["frame"][0], shapes["samples"]
        if len(samples) == 3:
            samples = (samples[0], 1, *samples[1:])
            self._stored["samples"] = self._stored["samples"]._replace(shape=samples)
        steps = samples[-2] if len(samples) == 4 else 0
        wanted: dict[str, Any] = {"samples": (rows, "K", "steps", 2), "truth": (rows, steps, 2)}
        wanted["observed"] = (rows, "steps", 2)
        for key, shape in shapes.items():
            axes, found = wanted.get(key, (rows,)), self._stored[key].shape
            found = (rows,) if found == (rows, 1) else found
            fits = (isinstance(a, str) or a == n for a, n in zip(axes, found, strict=True))
            if len(axes) != len(found) or not all(fits):
                expected = str(axes).replace("'", "")
                raise bad_input(f"{self.place}, array {key!r}", f"the shape {shape}", expected)

    def _map(self, key: str) -> NDArray[Any]:
        dtype, shape, fortran_order, offset = self._stored[key]
        order: Any = "F" if fortran_order else "C"
        return np.asarray(np.memmap(self._spool.file, dtype, "r", offset, shape, order))

    def _ids(self, key: str) -> Ints:
        with np.errstate(invalid="ignore"):
            values = self._map(key).ravel().astype(np.float64)
        whole = (np.abs(values) <= MAX_ID) & (values == np.rint(values))
        if not whole.all():
            where = f"{self.place}, array {key!r}"
            raise bad_input(where, str(values[~whole][0]), "whole numbers of at most 15 digits")
        return values.astype(np.int64)
