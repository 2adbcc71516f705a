"""Predictions as one folder per scene: `gt.txt`, `sample_NNN.txt` and optionally `obs.txt`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from benchgate.io.files import is_clutter
from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.wording import listing
from benchgate.trajectory.data import MAX_SAMPLES, Names, Part, Scenes, check_size
from benchgate.trajectory.formats import Request
from benchgate.trajectory.formats.arrays import suspected_role
from benchgate.trajectory.formats.rows import parse_files
from benchgate.trajectory.formats.scene_text.fixed_point import SceneRows, parse_scenes
from benchgate.trajectory.formats.scene_text.folders import SCENE_FILE, SCENE_FOLDER, Folders

_BULK_BYTES = 2**21


class _Paths(NamedTuple):
    """A file's ascending `agents` (N,) and `frames` (T,), and their `positions` (N, T, 2)."""

    agents: Ints
    frames: Ints
    positions: Floats


class _Pending(NamedTuple):
    """A scene that has been read but not parsed. Its files are the truth, then the samples."""

    frame: int
    names: list[str]
    files: list[bytes]
    past: str | None


class TextReader:
    has_truth = True

    def __init__(self, folders: Folders) -> None:
        self.place = folders.place
        self._folders = folders
        self._names: dict[int, str] = {}
        for match in filter(None, map(SCENE_FOLDER.fullmatch, sorted(folders.scenes()))):
            name, frame = match[0], int(match[1])
            if frame in self._names:
                raise bad_input(self.place, f"both {self._names[frame]} and {name}", "one of them")
            self._names[frame] = name
        self.frames: Sequence[int] = sorted(self._names)

    def whole_paths(self, without: Names) -> tuple[Self, int]:
        return self, 0  # ids may be renumbered here, and there is no mask

    def of_classes(self, classes: Sequence[str]) -> tuple[Self, int]:
        raise bad_input(self.place, "no classes", "tracks with a class column, for the key classes")

    def place_of(self, sequence: str, frame: int) -> str:
        return f"{self.place}/{self._names[frame]}"

    def read(self, sequence: str, frames: Sequence[int], request: Request) -> Iterator[Part]:
        bulk, bulk_bytes, listed, first = list[_Pending](), 0, None, None
        for frame in frames:
            folder, place = self._names[frame], self.place_of(sequence, frame)
            if (present := self._folders.files(folder)) != listed:
                listed, named = present, _by_role(present, place)
                numbers = [role for role in named if isinstance(role, int)]
                chosen = ["gt"] if request.truth_only else _samples(numbers, place, request)
                first = first or (chosen, place)
                if chosen != first[0]:
                    expected = f"{listing(first[0], 20)}, as in {first[1]}"
                    raise bad_input(place, f"the samples {listing(chosen, 20)}", expected)
                names = [named[role] for role in ("gt", *chosen)]
                yield from request.unused(0 if request.truth_only else len(numbers), False)
            files, size = self._folders.read_all(folder, names)
            bulk.append(_Pending(frame, names, files, named.get("obs")))
            bulk_bytes += size
            if bulk_bytes >= _BULK_BYTES or frame == frames[-1]:
                parts = self._parse(bulk, sequence, request)
                if request.observed_steps:
                    pairs = zip(bulk, chain.from_iterable(parts), strict=True)
                    parts = (replace(s, paths=self._with_past(p, s, request)) for p, s in pairs)
                yield from parts
                bulk, bulk_bytes = [], 0

    def _parse(self, bulk: Sequence[_Pending], sequence: str, request: Request) -> Iterator[Scenes]:
        ids = [f"{sequence}/{pending.frame}" for pending in bulk]
        parsed = parse_scenes([pending.files for pending in bulk])
        if parsed and (scenes := _regular(ids, parsed, request)):
            yield scenes
            return
        paths = [[f"{self.place_of('', p.frame)}/{name}" for name in p.names] for p in bulk]
        files = zip(chain(*paths), chain(*(pending.files for pending in bulk)), strict=True)
        tables = iter(parse_files(list(files), request.in_metres))
        for name, own in zip(ids, paths, strict=True):
            yield _arrange(name, own, [next(tables) for _ in own], request)

    def _with_past(self, pending: _Pending, scene: Scenes, request: Request) -> Floats | None:
        """A scene's whole paths, with obs.txt if that can be trusted. No metric depends on it."""
        if pending.past is None:
            return None
        try:
            data = self._folders.read(self._names[pending.frame], pending.past)
            agents, frames, observed = _paths(parse_files([("", data)], request.in_metres)[0], "")
        except InputError:
            return None
        if len(frames) != request.observed_steps or not np.array_equal(agents, scene.agents):
            return None
        truth = scene.truth
        # Some exporters write the ids here in the reverse order of the positions.
        gaps = [np.abs(past[:, -1] - truth[:, 0]).sum() for past in (observed, observed[::-1])]
        return np.concatenate([observed, truth], axis=1) if gaps[0] <= gaps[1] else None


def _by_role(present: Sequence[str], place: str) -> dict[str | int, str]:
    """The names of a scene's files, under "gt", "obs" or the number of the sample."""
    named: dict[str | int, str] = {}
    for name in present:
        if (role := _role(name)) in named:
            raise bad_input(place, f"both {named[role]} and {name}", "one of them")
        if role is not None:
            named[role] = name
        elif not is_clutter(name) and suspected_role(name) in ("mask", "probabilities"):
            expected = "only paths; a mask or probabilities need an .npz file"
            raise bad_input(place, f"{name}, which may change the answer", expected)
    if "gt" not in named:
        raise bad_input(place, "no gt.txt", "the true future beside the samples")
    return named


def _samples(numbers: Sequence[int], place: str, request: Request) -> Sequence[str | int]:
    """The numbers of the samples to score: the first ones, of which none may be missing."""
    check_limit(place, len(numbers), MAX_SAMPLES, "samples")
    count = request.take(len(numbers), place)
    chosen = range(min(numbers), min(numbers) + count)
    if absent := set(chosen) - set(numbers):
        raise bad_input(place, f"no sample_{min(absent):03d}.txt", "every sample")
    return chosen


@lru_cache(maxsize=4096)
def _role(name: str) -> str | int | None:
    match = SCENE_FILE.fullmatch(name)
    return None if match is None else match[1].lower() if match[1] else int(match[2])


def _regular(ids: Sequence[str], rows: SceneRows, request: Request) -> Scenes | None:
    """Many scenes at once, if their files share one row order. None leaves them to `_arrange`."""
    (counts, keys, positions), steps = rows, request.predicted_steps
    sizes, spare = np.divmod(counts, steps)
    if spare.any():
        return None
    try:
        check_size("", positions.shape[1] - 1, int(sizes.max()), steps)
    except InputError:
        return None
    scene_of = np.repeat(np.arange(len(sizes)), sizes)
    if not _in_order(keys, scene_of):
        order = np.lexsort((*keys, scene_of.repeat(steps)))
        keys, positions = keys.take(order, axis=1), positions.take(order, axis=2)
        if not _in_order(keys, scene_of):
            return None
    paths = positions.reshape(2, -1, len(scene_of), steps).transpose(1, 2, 3, 0)
    return Scenes(ids, sizes, keys[1, ::steps].astype(np.int64), paths[1:], paths[0])


def _in_order(keys: Floats, scene_of: Ints) -> bool:
    """Whether each scene's rows go by agent and then by frame, with the same frames for all."""
    frames, agents = keys.reshape(2, len(scene_of), -1)
    same = scene_of[1:] == scene_of[:-1]
    return bool(
        (agents == agents[:, :1]).all()
        and (frames[:, 1:] > frames[:, :-1]).all()
        and (frames[1:] == frames[:-1])[same].all()
        and (agents[1:, 0] > agents[:-1, 0])[same].all()
    )


def _arrange(name: str, paths: Sequence[str], tables: Sequence[Floats], request: Request) -> Scenes:
    """A scene, from its files' rows in any order."""
    steps = request.predicted_steps
    if tables[0].size and len({table.shape for table in tables}) == 1:
        block = np.stack(tables, axis=1)
        rows = SceneRows(np.array(block.shape[2:]), tables[0][:2], block[2:])
        if (block[:2] == block[:2, :1]).all() and (scene := _regular([name], rows, request)):
            return scene

    true = _paths(tables[0], paths[0])
    check_size(paths[0].rpartition("/")[0], len(tables) - 1, len(true.agents), steps)
    samples = list(map(_paths, tables[1:], paths[1:]))
    predicted = samples[0].frames
    for (agents, frames, _), path in zip(samples, paths[1:], strict=True):
        if not np.array_equal(agents, true.agents):
            absent, extra = np.setdiff1d(true.agents, agents), np.setdiff1d(agents, true.agents)
            found = f"the agents {listing(agents)}" if len(extra) else f"no agent {listing(absent)}"
            raise bad_input(path, found, f"those of gt.txt, {listing(true.agents)}")
        if len(frames) != steps:
            raise bad_input(path, f"{len(frames)} steps", f"{steps} (predicted_steps)")
        if not np.array_equal(frames, predicted):
            expected = f"{listing(predicted, 12)}, as in {paths[1]}"
            raise bad_input(path, f"the frames {listing(frames, 12)}", expected)
    future = np.flatnonzero(true.frames >= predicted[0])[:steps]
    if not np.array_equal(true.frames[future], predicted):
        expected = f"those of the samples, {listing(predicted, 12)}"
        raise bad_input(paths[0], f"the frames {listing(true.frames, 12)}", expected)
    forecasts = np.stack([sample.positions for sample in samples])
    return Scenes.one(name, true.agents, forecasts, true.positions[:, future])


def _paths(table: Floats, path: str) -> _Paths:
    """The paths in a file's (4, R) columns. Every agent must have one row in every frame."""
    if not table.size:
        raise bad_input(path, "no rows", "rows of frame, agent, x, y")
    table = table.take(np.lexsort(table[:2]), axis=1)
    frames, agents = table[:2].astype(np.int64)
    if (repeated := (frames[1:] == frames[:-1]) & (agents[1:] == agents[:-1])).any():
        row = repeated.argmax()
        raise bad_input(path, f"two rows for agent {agents[row]} in frame {frames[row]}", "one")
    ids, times = np.unique(agents), np.unique(frames)
    if len(ids) * len(times) != len(frames):
        agent = ids[np.unique(agents, return_counts=True)[1].argmin()]
        absent = listing(np.setdiff1d(times, frames[agents == agent]))
        raise bad_input(path, f"no row for agent {agent} in frame {absent}", "one in every frame")
    return _Paths(ids, times, table[2:].T.reshape(len(ids), len(times), 2))
