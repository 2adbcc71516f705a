"""Raw tracks: one recording, cut into windows."""

import copy
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np

from benchgate.io.files import read_bytes
from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.trajectory.data import MAX_AGENTS, Names, Scenes, Window, of_classes
from benchgate.trajectory.formats.raw_tracks.clock import Clock, read_clock
from benchgate.trajectory.formats.raw_tracks.table import (
    MAX_TRACKS_BYTES,
    OTHER_CLASSES,
    TrackRows,
    read_rows,
)
from benchgate.trajectory.settings import Settings

# The drone videos are annotated at 30 Hz and evaluated at 2.5 Hz.
SDD_FRAMES_PER_STEP = 12

_BATCH_AGENTS = 2048
_REMEMBERED_BYTES = 2**20
_CUTTING = {"columns", "classes", "subsample", "stride", "min_agents"}
_CUTTING |= {"observed_steps", "predicted_steps"}


def read_tracks(path: Path, sequence: str, settings: Settings) -> "Tracks":
    """A recording, cut as the settings say. The last few small ones are kept for other cases."""
    data = read_bytes(path, MAX_TRACKS_BYTES)
    cut = settings.model_dump_json(include=_CUTTING)
    cutter = _cut if len(data) <= _REMEMBERED_BYTES else _cut.__wrapped__
    return cutter(data, path, sequence, cut)


@lru_cache(maxsize=8)
def _cut(data: bytes, path: Path, sequence: str, settings: str) -> "Tracks":
    return Tracks(data, path, sequence, Settings(tracks=path, **json.loads(settings)))


class Tracks:
    """One recording, in the file's unit. A window is a run of consecutive distinct frames.

    Its agents are those with a row in every one of these frames, and it needs at least one.
    `starts` and `sizes` describe every window. `even` marks those that span no gap in time, and
    `required` those of them that are to be scored.
    """

    def __init__(self, data: bytes, path: Path, sequence: str, settings: Settings) -> None:
        self.path, self.sequence, self._settings = path, sequence, settings
        self.observed_steps = settings.observed_steps
        self._length = length = settings.observed_steps + settings.predicted_steps
        everyone = read_rows(data, path, sequence, settings.columns, settings.classes)
        try:
            self.rows, self.clock = self._on_steps(everyone)
        except InputError:  # the classes that are not scored may have a clock of their own
            if not settings.classes:
                raise
            self.rows, self.clock = self._on_steps(
                everyone.kept(self._chosen(everyone), OTHER_CLASSES)
            )
        rows, agents = self.rows, _codes(self.rows.agents)
        self.other_agents: Names = np.setdiff1d(
            everyone.agents[~self._chosen(everyone)], rows.agents
        )
        self.frames, steps = np.unique(self.clock.frames, return_inverse=True)

        first = np.arange(max(0, len(steps) - length + 1))
        last = first + length - 1
        unbroken = (steps[last] - steps[first] == length - 1) & (agents[first] == agents[last])
        gaps = np.r_[0, np.cumsum(np.abs(np.diff(self.frames) / self.clock.step - 1) > 0.5)]
        even = unbroken & (gaps[steps[first]] == gaps[steps[last]])
        if not even.any():
            found = f"no agent that is present in {length} consecutive frames"
            wanted = f"{self.observed_steps} observed and {settings.predicted_steps} predicted"
            raise bad_input(path, found, f"rows of frame, agent, x, y for {wanted} steps")
        # The agents that are in no scene: their tracks are too short, or broken by gaps.
        self.unscored: Names = np.setdiff1d(rows.agents, rows.agents[first[even]])
        first = first[unbroken]
        self._first_rows = first[np.argsort(steps[first], kind="stable")]
        self.starts, self.sizes = np.unique(steps[self._first_rows], return_counts=True)
        check_limit(path, int(self.sizes.max()), MAX_AGENTS, "agents in one scene")
        self.even: Bools = gaps[self.starts] == gaps[self.starts + length - 1]
        self.required = self._every_stride(0)

    def _chosen(self, rows: TrackRows) -> Bools:
        if rows.classes is None or not self._settings.classes:
            return np.ones(len(rows.agents), dtype=bool)
        return of_classes(rows.classes, self._settings.classes, self.path)

    def _on_steps(self, rows: TrackRows) -> tuple[TrackRows, Clock]:
        """The rows to use, sorted by agent and time, and their frames."""
        if not len(rows.times):
            found = f"only {' and '.join(rows.left_out)}" if rows.left_out else "no rows"
            raise bad_input(self.path, found, "rows of frame, agent, x, y")
        rows = rows.take(np.lexsort((rows.times, rows.agents)))
        clock = read_clock(rows.times, _codes(rows.agents), self.path)
        every, origin = self._settings.subsample, 0 if rows.is_sdd else clock.frames.min()
        if every is None:
            every = SDD_FRAMES_PER_STEP if rows.is_sdd and clock.step == 1 else 1
        if every > 1:
            # Whole numbers may be milliseconds that jitter, so count steps from gap to gap.
            distinct, places = np.unique(clock.frames, return_inverse=True)
            counts = np.rint(np.diff(distinct, prepend=origin) / clock.step).cumsum()
            kept = counts[places] % every == 0
            if not kept.any():
                raise bad_input(self.path, f"no row on a multiple of {every} steps", "some")
            rows = rows.kept(kept, "rows between the steps")
            clock = clock._replace(frames=clock.frames[kept], step=clock.step * every)
        # An id with two rows at once is no one agent: each class may have ids of its own.
        if rows.classes is not None and not _repeated(rows, clock).any():
            rows = replace(rows, classes=_commonest(rows.classes, _codes(rows.agents)))
        chosen = self._chosen(rows)
        rows, clock = rows.kept(chosen, OTHER_CLASSES), clock._replace(frames=clock.frames[chosen])
        if (repeated := _repeated(rows, clock)).any():
            row = repeated.argmax()
            when = f"{'at the time' if clock.counted else 'in frame'} {rows.times[row]:.15g}"
            raise bad_input(self.path, f"two rows for agent {rows.agents[row]} {when}", "one")
        return rows, clock

    def __len__(self) -> int:
        return len(self.starts)

    def _every_stride(self, phase: int) -> Bools:
        chosen: Bools = (self.sizes >= self._settings.min_agents) & (self._phases() == phase)
        return chosen & self.even

    def _phases(self) -> Ints:
        steps = self.frames[self.starts] // self.clock.step if self.clock.counted else self.starts
        phases: Ints = steps % self._settings.stride
        return phases

    def following(self, written: Ints) -> "Tracks":
        """The tracks with their stride started where all the `written` scenes start it, if any."""
        followed, phases = copy.copy(self), self._phases()[np.isin(self.names(), written)]
        if len(phases) == len(written) and (phases == phases[0]).all():
            followed.required = self._every_stride(phases[0])
        return followed

    def names(self) -> Ints:
        """Each window's last observed frame."""
        frames: Ints = self.frames[self.starts + self.observed_steps - 1]
        return frames

    def scenes(self, m_per_unit: float = 1.0) -> Iterator[Scenes]:
        """Batches of the required windows in time order, with the truth as their one sample."""
        sizes, first = self.sizes[self.required], self._required_rows()
        named, ends = self.names()[self.required], np.cumsum(sizes)
        for batch in np.unique(ends // _BATCH_AGENTS):
            part = slice(*ends.searchsorted(np.array([batch, batch + 1]) * _BATCH_AGENTS))
            rows = first[ends[part][0] - sizes[part][0] : ends[part][-1]]
            paths = self.rows.positions.take(rows[:, None] + np.arange(self._length), axis=0)
            ids = [f"{self.sequence}/{frame}" for frame in named[part].tolist()]
            truth, agents = paths[:, self.observed_steps :], self.rows.agents[rows]
            classes = None if self.rows.classes is None else self.rows.classes[rows]
            yield Scenes(
                ids, sizes[part], agents, truth[None], truth, paths, m_per_unit, classes=classes
            )

    def windows(self) -> Iterator[Window]:
        """The required windows. Arrays are copies, so that `observed` cannot reach the future."""
        scenes = chain.from_iterable(self.scenes())
        for start, scene in zip(self.starts[self.required], scenes, strict=True):
            arrays = self.frames[start:][: self._length], scene.agents, scene.observed, scene.truth
            yield Window(self.sequence, *map(np.array, arrays))

    def row_ids(self) -> tuple[Ints, Names]:
        """The scene and the id of each agent of each required window."""
        frames = np.repeat(self.names()[self.required], self.sizes[self.required])
        return frames, self.rows.agents[self._required_rows()]

    def _required_rows(self) -> Ints:
        rows: Ints = self._first_rows[np.repeat(self.required, self.sizes)]
        return rows

    def _even_rows(self) -> Ints:
        rows: Ints = self._first_rows[np.repeat(self.even, self.sizes)]
        return rows

    def ends(self) -> Floats:
        """(A, 2, 2): the first and last position of each agent of each even window."""
        return self.rows.positions[np.add.outer(self._even_rows(), [0, self._length - 1])]

    def onward(self) -> Bools:
        """(R - 1,): whether a row and the next are consecutive steps of some even window."""
        first, count = self._even_rows(), len(self.rows.times)
        opened, closed = (np.bincount(first + at, minlength=count) for at in (0, self._length - 1))
        return np.cumsum(opened - closed)[:-1] > 0

    @property
    def frame_step(self) -> int:
        return int(np.median(np.diff(self.frames)))

    def fingerprint(self) -> str:
        rounded = np.rint(self.rows.positions * 1e4).astype(np.int64)
        agents = _codes(self.rows.agents)
        strided = [self.required[self.even]] if self._settings.stride > 1 else []
        starts = self.starts[self.even]
        return digest(self.frames, agents, self._even_rows(), starts, rounded, *strided)


def _repeated(rows: TrackRows, clock: Clock) -> Bools:
    repeated: Bools = (rows.agents[1:] == rows.agents[:-1]) & (np.diff(clock.frames) == 0)
    return repeated


def _commonest(classes: Names, agents: Ints) -> Names:
    """For each row, the commonest class of its agent, since a tracker may change its mind."""
    names, kinds = np.unique(classes, return_inverse=True)
    _, owners = np.unique(agents, return_inverse=True)
    votes = np.zeros((owners.max(initial=0) + 1, len(names)), dtype=np.int32)
    np.add.at(votes, (owners, kinds), 1)
    commonest: Names = names[votes.argmax(axis=1)[owners]]
    return commonest


def _codes(agents: Names) -> Ints:
    """Whole numbers for sorted ids."""
    return np.r_[0, np.cumsum(agents[1:] != agents[:-1])] if agents.dtype.kind == "U" else agents
