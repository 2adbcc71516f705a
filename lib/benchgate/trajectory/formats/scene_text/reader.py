"""Predictions as one folder per scene: `gt.txt`, `sample_NNN.txt` and optionally `obs.txt`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from benchgate.io.files import is_clutter
from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.wording import listing
from benchgate.trajectory.data import MAX_SAMPLES, Names, Scenes, check_size
from benchgate.trajectory.formats import Request
from benchgate.trajectory.formats.arrays import suspected_role
from benchgate.trajectory.formats.scene_text.fixed_point import SceneRows, parse_scenes
from benchgate.trajectory.formats.scene_text.folders import SCENE_FILE, SCENE_FOLDER, Folders
from benchgate.trajectory.formats.scene_text.rows import parse_files

_BULK_BYTES = 2**21


class _Paths(NamedTuple):
    """Ascending `agents` (N,) and `frames` (T,), and the order that sorts a file's rows so."""

    agents: Ints
    frames: Ints
    order: Ints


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
        self.notes: list[str] = []
        self._names: dict[int, str] = {}
        self._first_numbers: tuple[str, range] | None = None
        for match in filter(None, map(SCENE_FOLDER.fullmatch, sorted(folders.scenes()))):
            name, frame = match[0], int(match[1])
            if frame in self._names:
                raise bad_input(self.place, f"both {self._names[frame]} and {name}", "one of them")
            self._names[frame] = name
        self.frames: Sequence[int] = sorted(self._names)

    def leave_out(self, agents: Names) -> int:
        return 0  # ids may be renumbered here, and there is no mask

    def keep_classes(self, classes: Sequence[str]) -> int:
        raise bad_input(self.place, "no classes", "tracks with a class column, for the key classes")

    def place_of(self, sequence: str, frame: int) -> str:
        return f"{self.place}/{self._names[frame]}"

    def read(self, sequence: str, frames: Sequence[int], request: Request) -> Iterator[Scenes]:
        for bulk in self._bulks(frames, request):
            ids = [f"{sequence}/{pending.frame}" for pending in bulk]
            parts = self._parse(bulk, ids, request)
            if request.observed_steps is None:
                yield from parts
                continue
            for pending, scene in zip(bulk, chain.from_iterable(parts), strict=True):
                yield replace(scene, paths=self._with_past(pending, scene, request))

    def _parse(
        self, bulk: Sequence[_Pending], ids: Sequence[str], request: Request
    ) -> Iterator[Scenes]:
        parsed = parse_scenes([pending.files for pending in bulk])
        if parsed and (scenes := _regular(ids, parsed, request)):
            yield scenes
            return
        paths = [[f"{self.place_of('', p.frame)}/{name}" for name in p.names] for p in bulk]
        files = zip(chain(*paths), chain(*(pending.files for pending in bulk)), strict=True)
        tables = iter(parse_files(list(files)))
        for name, own in zip(ids, paths, strict=True):
            yield _arrange(name, own, [next(tables) for _ in own], request)

    def _bulks(self, frames: Sequence[int], request: Request) -> Iterator[list[_Pending]]:
        bulk, bulk_bytes, listed = [], 0, None
        for frame in frames:
            folder = self._names[frame]
            if (present := self._folders.files(folder)) != listed:
                listed, (names, past) = (
                    present,
                    self._choose(present, f"{self.place}/{folder}", request),
                )
            files, size = self._folders.read_all(folder, names)
            bulk.append(_Pending(frame, names, files, past))
            bulk_bytes += size
            if bulk_bytes >= _BULK_BYTES:
                yield bulk
                bulk, bulk_bytes = [], 0
        if bulk:
            yield bulk

    def _choose(
        self, present: Sequence[str], place: str, request: Request
    ) -> tuple[list[str], str | None]:
        """The names of the truth and the samples to score, and that of the observed steps."""
        named: dict[str | int, str] = {}
        for name in present:
            role = _role(name)
            if (
                role is None
                and not is_clutter(name)
                and suspected_role(name) in ("mask", "probabilities")
            ):
                expected = "only paths; a mask or probabilities need an .npz file"
                raise bad_input(place, f"{name}, which may change the answer", expected)
            if role in named:
                raise bad_input(place, f"both {named[role]} and {name}", "one of them")
            if role is not None:
                named[role] = name
        if "gt" not in named:
            raise bad_input(place, "no gt.txt", "the true future beside the samples")
        if request.truth_only:
            return [named["gt"]] * 2, named.get("obs")
        numbers = sorted(role for role in named if isinstance(role, int))
        check_limit(place, len(numbers), MAX_SAMPLES, "samples")
        start = min(numbers, default=0)
        first_place, wanted = self._first_numbers or (place, range(start, start + len(numbers)))
        absent = [number for number in wanted[: request.samples] if number not in named]
        if absent:
            source = "" if first_place == place else f", as in {first_place}"
            raise bad_input(place, f"no sample_{absent[0]:03d}.txt", f"every sample{source}")
        wanted = wanted[: request.take(len(numbers), place)]
        self._first_numbers = first_place, wanted
        return [named["gt"], *(named[number] for number in wanted)], named.get("obs")

    def _with_past(self, pending: _Pending, scene: Scenes, request: Request) -> Floats | None:
        """The whole paths, if their past can be trusted. No metric depends on it."""
        if pending.past is None:
            return None
        try:
            (table,) = parse_files(
                [("", self._folders.read(self._names[pending.frame], pending.past))]
            )
            layout = _layout(table, "")
        except InputError:
            return None
        same_agents = np.array_equal(layout.agents, scene.agents)
        if len(layout.frames) != request.observed_steps or not same_agents:
            return None
        observed, truth = _positions(table, layout), scene.truth
        # Some exporters write the ids here in the reverse order of the positions.
        gaps = [np.abs(past[:, -1] - truth[:, 0]).sum() for past in (observed, observed[::-1])]
        return np.concatenate([observed, truth], axis=1) if gaps[0] <= gaps[1] else None


@lru_cache(maxsize=4096)
def _role(name: str) -> str | int | None:
    match = SCENE_FILE.fullmatch(name)
    return None if match is None else match[1].lower() if match[1] else int(match[2])


def _regular(ids: Sequence[str], rows: SceneRows, request: Request) -> Scenes | None:
    """`_arrange` for many scenes whose files share one row order. None if anything is amiss."""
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

    true = _layout(tables[0], paths[0])
    check_size(paths[0].rpartition("/")[0], len(tables) - 1, len(true.agents), steps)
    layouts = [_layout(table, path) for table, path in zip(tables[1:], paths[1:], strict=True)]
    for layout, path in zip(layouts, paths[1:], strict=True):
        if not np.array_equal(layout.agents, true.agents):
            raise bad_input(path, *_agent_difference(layout.agents, true.agents))
        if len(layout.frames) != steps:
            raise bad_input(path, f"{len(layout.frames)} steps", f"{steps} (predicted_steps)")
        if not np.array_equal(layout.frames, layouts[0].frames):
            expected = f"{listing(layouts[0].frames, 12)}, as in {paths[1]}"
            raise bad_input(path, f"the frames {listing(layout.frames, 12)}", expected)
    start = int(np.searchsorted(true.frames, layouts[0].frames[0]))
    if not np.array_equal(true.frames[start : start + steps], layouts[0].frames):
        expected = f"those of the samples, {listing(layouts[0].frames, 12)}"
        raise bad_input(paths[0], f"the frames {listing(true.frames, 12)}", expected)
    samples = np.stack([_positions(*pair) for pair in zip(tables[1:], layouts, strict=True)])
    truth = _positions(tables[0], true)[:, start : start + steps]
    return Scenes.one(name, true.agents, samples, truth)


def _layout(table: Floats, path: str) -> _Paths:
    """Check that every agent has one row in every frame of a file."""
    if not table.size:
        raise bad_input(path, "no rows", "rows of frame, agent, x, y")
    order = np.lexsort(table[:2])
    frames, agents = table[:2].take(order, axis=1).astype(np.int64)
    steps = int(agents.searchsorted(agents[0], side="right"))
    if len(order) % steps == 0:
        frame_grid, agent_grid = frames.reshape(-1, steps), agents.reshape(-1, steps)
        regular = (frame_grid == frames[:steps]).all() and (agent_grid == agent_grid[:, :1]).all()
        ids, times = agents[::steps].copy(), frames[:steps]
        if regular and (ids[1:] > ids[:-1]).all() and (times[1:] > times[:-1]).all():
            return _Paths(ids, times, order)
    repeated = np.flatnonzero((np.diff(frames) == 0) & (np.diff(agents) == 0))
    if len(repeated):
        row = repeated[0]
        raise bad_input(path, f"two rows for agent {agents[row]} in frame {frames[row]}", "one")
    ids, counts = np.unique(agents, return_counts=True)
    agent = ids[counts.argmin()]
    absent = np.setdiff1d(frames, frames[agents == agent])
    found = f"no row for agent {agent} in frame {listing(absent)}"
    raise bad_input(path, found, "every agent in every frame")


def _positions(table: Floats, layout: _Paths) -> Floats:
    return table[2:, layout.order].T.reshape(len(layout.agents), len(layout.frames), 2)


def _agent_difference(found: Ints, expected: Ints) -> tuple[str, str]:
    absent, extra = np.setdiff1d(expected, found), np.setdiff1d(found, expected)
    if not len(extra):
        return f"no agent {listing(absent)}", "every agent of gt.txt"
    return f"the agents {listing(found)}", f"those of gt.txt, {listing(expected)}"
