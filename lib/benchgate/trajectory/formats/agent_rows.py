"""Reads scenes from arrays that have a row for each agent of each scene."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools
from benchgate.model.errors import bad_input, check_limit
from benchgate.trajectory.data import MAX_CLASSES, MAX_ID, Names, Scenes, check_size, of_classes
from benchgate.trajectory.formats import Request
from benchgate.trajectory.formats.arrays import (
    FLOAT32_REACH,
    arranged,
    as_mask,
    as_positions,
    as_probabilities,
    filled,
)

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

_Array = NDArray[Any]


class RowReader:
    """Each of `arrays` maps an array afresh. `axes` is the order of that of the samples."""

    def __init__(
        self,
        place: str,
        arrays: Mapping[str, Callable[[], _Array]],
        axes: str,
        declared: bool = True,
    ) -> None:
        self.place, self._arrays, self.has_truth = place, arrays, "truth" in arrays
        self._axes = "NT" if not declared and arrays["samples"]().ndim == 3 else axes
        self.notes: list[str] = []
        whole = self._map()
        self.shape = whole["samples"].shape
        self._check_shapes(whole)
        if not declared and self.shape[0] == self.shape[1] > 1:
            self.notes.append(
                "Samples and rows are as many. Rows are taken to come first: see the key axes."
            )

        self._frames, self._agents = self._ids(whole, "frame"), self._ids(whole, "agent")
        self._order = np.lexsort((self._agents, self._frames))
        frames, agents = self._frames[self._order], self._agents[self._order]
        repeated = np.flatnonzero((frames[1:] == frames[:-1]) & (agents[1:] == agents[:-1]))
        if len(repeated):
            found = f"two rows for agent {agents[repeated[0]]} in scene {frames[repeated[0]]}"
            raise bad_input(place, found, "one")
        self._classes = whole["classes"].ravel().astype(str) if "classes" in whole else None
        if self._classes is not None:
            check_limit(place, len(np.unique(self._classes)), MAX_CLASSES, "classes")
        self._mask: Bools | None = None
        shown = np.ones(len(frames), dtype=bool)
        if "mask" in whole:
            mask = as_mask(whole["mask"], f"{place}, array 'mask'").reshape(len(frames), -1)
            self._mask, shown = np.broadcast_to(mask, self.shape[::2]), np.asarray(mask.any(axis=1))
        if hidden := self._keep(shown, "its mask"):
            self.notes.append(f"{hidden:,} row(s) are left out: the mask hides all their steps.")

    def leave_out(self, agents: Names) -> int:
        if len(agents):
            self._keep(~np.isin(self._agents.astype(str), agents.astype(str)), "the key classes")
        if self._mask is None:
            return 0
        return self._keep(
            np.asarray(self._mask.all(axis=1)), "its mask, as tracks score whole paths only"
        )

    def keep_classes(self, classes: Sequence[str]) -> int:
        if self._classes is None:
            raise bad_input(self.place, "no array 'classes'", "that array, for the key classes")
        return self._keep(of_classes(self._classes, classes, self.place), "the key classes")

    def place_of(self, sequence: str, frame: int) -> str:
        return f"{self.place}, scene {sequence}/{frame}"

    def read(self, sequence: str, frames: Sequence[int], request: Request) -> Iterator[Scenes]:
        _, present, steps, _ = self.shape
        if steps != request.predicted_steps:
            expected = (
                f"(rows, samples, {request.predicted_steps}, 2); see predicted_steps and axes"
            )
            raise bad_input(self.place, f"samples of shape {self.shape}", expected)
        if request.truth_only and not self.has_truth:
            raise bad_input(self.place, "no array 'truth'", "the truth to score")
        count = 1 if request.truth_only else request.take(present, self.place)
        if self._mask is not None and self._mask[self._order].all():
            self._mask = None
        arrays, touched_bytes = self._map(), 0
        for frame in frames:
            place, rows = self.place_of(sequence, frame), self._order[self._rows[frame]]
            check_size(place, count, len(rows), steps)
            if touched_bytes >= _MAPPED_BYTES:  # mapping afresh gives the pages back
                arrays, touched_bytes = self._map(), 0
            touched_bytes += len(rows) * present * steps * 16
            yield self._scene(arrays, rows, count, request, f"{sequence}/{frame}", place)

    def _scene(
        self,
        arrays: Mapping[str, _Array],
        rows: Names,
        count: int,
        request: Request,
        name: str,
        place: str,
    ) -> Scenes:
        mask = None if self._mask is None else self._mask[rows]

        def positions(key: str, paths: _Array) -> _Array:
            checked = as_positions(
                paths if mask is None else filled(paths, mask), f"{place}, {key}"
            )
            reach = FLOAT32_REACH if paths.itemsize == 4 else 32
            if paths.dtype.kind == "f" and paths.itemsize < 8 and np.abs(checked).max() > reach:
                coarse = f"The {key} are {paths.dtype.name}, too coarse for coordinates this large."
                self.notes += [] if coarse in self.notes else [coarse]
            return checked

        truth, paths, likely = np.empty((len(rows), 0, 2)), None, None
        if self.has_truth:
            truth = positions("truth", arrays["truth"][rows])
        if "probabilities" in arrays and not request.truth_only:
            likely = as_probabilities(arrays["probabilities"][rows], place)
        samples = truth[None]
        if not request.truth_only:
            taken = arrays["samples"][rows, : count if likely is None else None]
            samples = positions("samples", taken.swapaxes(0, 1))
        if "observed" in arrays and arrays["observed"].shape[1] == request.observed_steps:
            past = arrays["observed"][rows]
            if mask is None or np.isfinite(past).all():  # agents that enter late are padded
                paths = np.concatenate([as_positions(past, f"{place}, observed"), truth], axis=1)
        classes = None if self._classes is None else self._classes[rows]
        scene = Scenes.one(
            name,
            self._agents[rows],
            samples,
            truth,
            paths,
            mask=mask,
            probabilities=likely,
            classes=classes,
        )
        return scene.first(count)

    def _keep(self, flags: Bools, why: str) -> int:
        before, self._order = len(self._order), self._order[flags[self._order]]
        if not len(self._order):
            raise bad_input(self.place, f"no agent that is left by {why}", "some agent to score")
        distinct, starts = np.unique(self._frames[self._order], return_index=True)
        self.frames: Sequence[int] = distinct.tolist()
        self._rows = dict(zip(self.frames, map(slice, starts, [*starts[1:], None]), strict=True))
        return before - len(self._order)

    def _map(self) -> dict[str, _Array]:
        arrays = {key: np.asarray(mapped()) for key, mapped in self._arrays.items()}
        where = f"{self.place}, array 'samples'"
        return arrays | {"samples": arranged(arrays["samples"], self._axes, "NKT", where)}

    def _check_shapes(self, arrays: Mapping[str, _Array]) -> None:
        rows, count, steps = len(arrays["frame"]), *self.shape[1:3]
        sizes = {"A": rows, "K": count, "T": steps, "2": 2}
        for key, letters in SHAPES.items():
            shape = arrays[key].shape if key in arrays else None
            if (
                shape is None
                or (letters == "A" and shape == (rows, 1))
                or (key, shape) == ("mask", (rows,))
            ):
                continue
            wanted = tuple(sizes.get(letter, shape[1:2] and shape[1]) for letter in letters)
            if shape != wanted:
                expected = f"{wanted}, with a row for each agent of each scene"
                if key == "samples":
                    shape = self._arrays[key]().shape
                    expected = (
                        f'{rows} rows in the order "{self._axes}"; the key axes declares another'
                    )
                raise bad_input(f"{self.place}, array {key!r}", f"the shape {shape}", expected)

    def _ids(self, arrays: Mapping[str, _Array], key: str) -> Names:
        values = arrays[key].ravel()
        try:
            with np.errstate(invalid="ignore"):
                values = values.astype(np.float64)
        except ValueError:
            return values.astype(str)
        whole = (np.abs(values) <= MAX_ID) & (values == np.rint(values))
        if not whole.all():
            where = f"{self.place}, array {key!r}"
            expected = "whole numbers of at most 15 digits, as `windows` gives them"
            raise bad_input(where, str(values[~whole][0]), expected)
        return values.astype(np.int64)
