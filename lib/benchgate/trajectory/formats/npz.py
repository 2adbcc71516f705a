"""Predictions as arrays with a row for each agent of each scene, in an `.npz` or `.npy` file.

An `.npz` holds one sequence, in the arrays of `SHAPES`: A rows, K samples, and O observed and T
predicted steps. They are mapped from a temporary file, a few scenes at a time.
"""

import copy
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray

from benchgate.io.arrays import NpyHeader, load_npy
from benchgate.io.files import unpacking
from benchgate.model.arrays import Bools, Ints
from benchgate.model.errors import bad_input, check_limit
from benchgate.model.measurement import Aside
from benchgate.model.wording import listing
from benchgate.trajectory import data
from benchgate.trajectory.data import Findings, Names, Part, Scenes
from benchgate.trajectory.formats import Request, arrays
from benchgate.trajectory.formats.archives import MAX_EXPANDED_BYTES, Spool

MAX_ROWS = 5_000_000
SHAPES = {
    "frame": "A",
    "agent": "A",
    "samples": "AKT2",
    "truth": "AT2",
    "observed": "AO2",
    "mask": "AT",
    "probabilities": "AK",
    "classes": "A",
}

_MAPPED_BYTES = 8 * 2**20
_CLASSES = ("class", "agent_class", "agent_type", "object_type")
_ADVICE = {
    "mask": "call it mask, true at the steps to score",
    "probabilities": "call it probabilities, with a sum of 1",
    "transform": "apply it to the positions first",
}

_Array = NDArray[Any]


class RowReader:
    """The `Reader` of arrays. Each of `maps` maps one afresh; `axes` is the samples' order."""

    def __init__(
        self,
        place: str,
        maps: Mapping[str, Callable[[], _Array]],
        axes: str | None,
        notes: list[str],
    ) -> None:
        self.place, self._maps, self.has_truth = place, maps, "truth" in maps
        self._axes = axes or ("NT" if maps["samples"]().ndim == 3 else "NKT")
        self._notes, whole = list(notes), self._map()
        self.shape = whole["samples"].shape
        self._check_shapes(whole)
        if not axes and self.shape[0] == self.shape[1] > 1:
            taken = "Rows are taken to come first: see the key axes."
            self._notes.append(f"Samples and rows are as many. {taken}")

        self._frames, self._agents = self._ids(whole, "frame"), self._ids(whole, "agent")
        self._order = np.lexsort((self._agents, self._frames))
        frames, agents = self._frames[self._order], self._agents[self._order]
        if (repeated := (frames[1:] == frames[:-1]) & (agents[1:] == agents[:-1])).any():
            row = repeated.argmax()
            raise bad_input(
                place, f"two rows for agent {agents[row]} in scene {frames[row]}", "one"
            )
        self._classes = whole["classes"].ravel().astype(str) if "classes" in whole else None
        if self._classes is not None:
            check_limit(place, len(np.unique(self._classes)), data.MAX_CLASSES, "classes")
        mask = whole.get("mask", np.ones(len(frames), dtype=bool))
        self._mask = arrays.as_mask(mask, f"{place}, array 'mask'").reshape(len(frames), -1)
        if hidden := self._keep(self._mask.any(axis=1), "its mask"):
            self._notes.append(f"{hidden:,} row(s) are left out: the mask hides all their steps.")

    def whole_paths(self, without: Names) -> tuple[Self, int]:
        reader, whole = copy.copy(self), self._mask.all(axis=1)
        if len(without):
            reader._keep(~np.isin(self._agents.astype(str), without.astype(str)), "the key classes")
        return reader, reader._keep(whole, "its mask, as tracks score whole paths only")

    def of_classes(self, classes: Sequence[str]) -> tuple[Self, int]:
        if self._classes is None:
            raise bad_input(self.place, "no array 'classes'", "that array, for the key classes")
        reader, chosen = copy.copy(self), data.of_classes(self._classes, classes, self.place)
        return reader, reader._keep(chosen, "the key classes")

    def place_of(self, sequence: str, frame: int) -> str:
        return f"{self.place}, scene {sequence}/{frame}"

    def read(self, sequence: str, frames: Sequence[int], request: Request) -> Iterator[Part]:
        _, present, steps, _ = self.shape
        if steps != request.predicted_steps:
            shape = f"(rows, samples, {request.predicted_steps}, 2); see predicted_steps and axes"
            raise bad_input(self.place, f"samples of shape {self.shape}", shape)
        if request.truth_only and not self.has_truth:
            raise bad_input(self.place, "no array 'truth'", "the truth to score")
        yield Findings(notes=self._notes)
        count = 0 if request.truth_only else request.take(present, self.place)
        masks = None
        if not self._mask[self._order].all():
            masks = np.broadcast_to(self._mask, self.shape[::2])
        mapped, touched_bytes = self._map(), 0
        for frame in frames:
            place, rows = self.place_of(sequence, frame), self._order[self._rows[frame]]
            data.check_size(place, count or 1, len(rows), steps)
            if touched_bytes >= _MAPPED_BYTES:  # mapping afresh gives the pages back
                mapped, touched_bytes = self._map(), 0
            touched_bytes += len(rows) * present * steps * 16
            mask = None if masks is None else masks[rows]
            found = _scene_arrays(mapped, rows, mask, count, request.observed_steps, place)
            for key in ("truth", "samples"):
                if key in mapped and _too_coarse(mapped[key].dtype, found[key]):
                    coarse = f"{mapped[key].dtype.name}, too coarse for coordinates this large"
                    yield Findings(notes=[f"The {key} are {coarse}."])
            classes = None if self._classes is None else self._classes[rows]
            scene = Scenes.one(f"{sequence}/{frame}", self._agents[rows], classes=classes, **found)
            yield scene.first(count or 1)
        yield from request.unused(present if count else 0, "probabilities" in mapped)

    def _keep(self, flags: Bools | np.bool_, why: str) -> int:
        """Narrow a new reader to the flagged rows, and return how many it loses."""
        before, self._order = len(self._order), self._order[np.asarray(flags)[self._order]]
        if not len(self._order):
            raise bad_input(self.place, f"no agent that is left by {why}", "some agent to score")
        distinct, starts = np.unique(self._frames[self._order], return_index=True)
        self.frames: Sequence[int] = distinct.tolist()
        self._rows = dict(zip(self.frames, map(slice, starts, [*starts[1:], None]), strict=True))
        return before - len(self._order)

    def _map(self) -> dict[str, _Array]:
        mapped = {key: np.asarray(afresh()) for key, afresh in self._maps.items()}
        where = f"{self.place}, array 'samples'"
        return mapped | {"samples": arrays.arranged(mapped["samples"], self._axes, "NKT", where)}

    def _check_shapes(self, mapped: Mapping[str, _Array]) -> None:
        rows, count, steps = len(mapped["frame"]), *self.shape[1:3]
        if self.shape[0] != rows:
            found = f"the shape {self._maps['samples']().shape}"
            expected = f'{rows} rows in the order "{self._axes}"; the key axes declares another'
            raise bad_input(f"{self.place}, array 'samples'", found, expected)
        for key, array in mapped.items():
            sizes = {"A": rows, "K": count, "T": steps, "O": (*array.shape, 0)[1], "2": 2}
            wanted = tuple(sizes[letter] for letter in SHAPES[key])
            also = (rows,) if key == "mask" else (rows, 1) if len(wanted) == 1 else wanted
            if array.shape not in (wanted, also):
                where, expected = f"{self.place}, array {key!r}", "each agent of each scene"
                raise bad_input(
                    where, f"the shape {array.shape}", f"{wanted}, a row for {expected}"
                )

    def _ids(self, mapped: Mapping[str, _Array], key: str) -> Names:
        try:
            with np.errstate(invalid="ignore"):
                values = mapped[key].ravel().astype(np.float64)
        except ValueError:
            return mapped[key].ravel().astype(str)
        if not (whole := data.is_whole(values)).all():
            expected = "whole numbers of at most 15 digits, as `windows` gives them"
            raise bad_input(f"{self.place}, array {key!r}", str(values[~whole][0]), expected)
        return values.astype(np.int64)


def _scene_arrays(
    mapped: Mapping[str, _Array],
    rows: Ints,
    mask: Bools | None,
    count: int,
    observed_steps: int | None,
    place: str,
) -> dict[str, Any]:
    """One scene's checked arrays. With a `count` of 0, its truth is its one sample."""

    def positions(key: str, paths: _Array) -> _Array:
        paths = paths if mask is None else arrays.filled(paths, mask)
        return arrays.as_positions(paths, f"{place}, {key}")

    truth = np.empty((len(rows), 0, 2))
    if "truth" in mapped:
        truth = positions("truth", mapped["truth"][rows])
    found = {"truth": truth, "samples": truth[None], "mask": mask}
    if count and "probabilities" in mapped:
        found["probabilities"] = arrays.as_probabilities(mapped["probabilities"][rows], place)
    if count:
        taken = mapped["samples"][rows, : None if "probabilities" in found else count]
        found["samples"] = positions("samples", taken.swapaxes(0, 1))
    if "observed" in mapped and mapped["observed"].shape[1] == observed_steps:
        past = mapped["observed"][rows]
        if mask is None or np.isfinite(past).all():  # agents that enter late are padded
            past = arrays.as_positions(past, f"{place}, observed")
            found["paths"] = np.concatenate([past, truth], axis=1)
    return found


def _too_coarse(dtype: np.dtype[Any], positions: _Array) -> bool:
    """Whether a type of float cannot hold these positions to a centimetre."""
    reach = arrays.FLOAT32_REACH if dtype.itemsize == 4 else 32
    return dtype.kind == "f" and dtype.itemsize < 8 and np.abs(positions).max() > reach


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
        maps = {}
        for key, entry in entries.items():
            with archive.open(entry) as stream:
                maps[key] = _spooled(stream, key, f"{place}, array {key!r}", spool)
        unused = Aside(f"These arrays of {Path(place).name} are not used: {listing(others)}.")
        reader = RowReader(place, maps, axes, [unused] if others else [])
        for key, entry in others.items():
            with archive.open(entry) as stream:
                _check_unused(stream, key, place, reader.shape, set(entries))
    return reader


def open_npy(
    path: Path, truth: Path | None, axes: str, ids: Sequence[tuple[Names, Names]]
) -> Iterator[RowReader]:
    """Read bare samples: the frames and agents of each sequence's `ids` in turn, or one scene."""
    maps = {"samples": arrays.arranged(load_npy(path), axes, "NKT", path)}
    rows = len(maps["samples"])
    if truth is not None:
        maps["truth"] = arrays.arranged(load_npy(truth), arrays.without(axes, "K"), "NT", truth)
    for key, array in maps.items():
        if array.dtype.kind not in "iuf" or not array.size:
            where = path if key == "samples" else truth
            raise bad_input(where, f"{array.size} of {array.dtype}", "numbers")
    notes = [] if ids else [f"The {rows:,} agents of {path.name} are taken to share one scene."]
    ids = ids or [(np.zeros(rows), np.arange(rows))]
    ends = np.cumsum([len(frames) for frames, _ in ids])
    if ends[-1] != rows:
        expected = f"the {ends[-1]:,} of the tracks' scenes, in the order of `windows`"
        raise bad_input(path, f'{rows:,} agents in the order "{axes}"', expected)
    shares = {key: np.split(array, ends[:-1]) for key, array in maps.items()}
    for at, (frames, agents) in enumerate(ids):
        own = {key: parts[at] for key, parts in shares.items()} | {"frame": frames, "agent": agents}
        yield RowReader(str(path), {key: array.view for key, array in own.items()}, "NKT", notes)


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
    role = arrays.suspected_role(key)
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
