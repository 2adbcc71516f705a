"""Raw tracks: finding a sequence's file and cutting it into windows."""

import glob
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from benchgate.io.files import is_clutter, read_bytes
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, check_limit, suggest
from benchgate.model.wording import listing
from benchgate.trajectory.data import MAX_AGENTS, Scenes, Window
from benchgate.trajectory.datasets import DATASETS, dataset_of
from benchgate.trajectory.formats.text_rows import SUFFIXES, parse_files

MAX_TRACKS_BYTES = 64 * 2**20

_BATCH_AGENTS = 2048
_DEPTHS = ("", "*/", "*/*/")


class Tracks:
    """One recording, in the file's unit. A window is a run of consecutive distinct frames.

    Its agents are those with a row in every one of these frames, and it needs at least one.
    """

    def __init__(self, path: Path, sequence: str, observed_steps: int, predicted_steps: int):
        self.path, self.sequence, self.observed_steps = path, sequence, observed_steps
        self._length = length = observed_steps + predicted_steps
        (columns,) = parse_files([(str(path), read_bytes(path, MAX_TRACKS_BYTES))])
        columns = columns[:, np.lexsort(columns[:2])]
        frames, self._agents = columns[:2].astype(np.int64)
        self._positions = np.ascontiguousarray(columns[2:].T)
        self.frames, steps = np.unique(frames, return_inverse=True)

        repeated = np.flatnonzero((np.diff(self._agents) == 0) & (np.diff(steps) == 0))
        if len(repeated):
            found = f"two rows for agent {self._agents[repeated[0]]} in frame {frames[repeated[0]]}"
            raise bad_input(path, found, "one")

        first = np.arange(max(0, len(steps) - length + 1))
        last = first + length - 1
        unbroken = steps[last] - steps[first] == length - 1
        first = first[unbroken & (self._agents[first] == self._agents[last])]
        if not len(first):
            found = f"no agent that is present in {length} consecutive frames"
            wanted = f"{observed_steps} observed and {predicted_steps} predicted steps"
            raise bad_input(path, found, f"rows of frame, agent, x, y for {wanted}")
        self._first_rows = first[np.argsort(steps[first], kind="stable")]
        self.starts, self.sizes = np.unique(steps[self._first_rows], return_counts=True)
        check_limit(path, int(self.sizes.max()), MAX_AGENTS, "agents in one scene")

    def __len__(self) -> int:
        return len(self.starts)

    def scenes(self, min_agents: int = 1, m_per_unit: float = 1.0) -> Iterator[Scenes]:
        """Batches of the windows in time order, with the truth as their one sample."""
        chosen = self.sizes >= min_agents
        sizes, first = self.sizes[chosen], self._first_rows[np.repeat(chosen, self.sizes)]
        named, ends = self.frames[self.starts[chosen] + self.observed_steps - 1], np.cumsum(sizes)
        for batch in np.unique(ends // _BATCH_AGENTS):
            part = slice(*ends.searchsorted(np.array([batch, batch + 1]) * _BATCH_AGENTS))
            rows = first[ends[part][0] - sizes[part][0] : ends[part][-1]]
            paths = self._positions.take(rows[:, None] + np.arange(self._length), axis=0)
            ids = [f"{self.sequence}/{frame}" for frame in named[part].tolist()]
            truth = paths[:, self.observed_steps :]
            yield Scenes(
                ids, sizes[part], self._agents[rows], truth[None], truth, paths, m_per_unit
            )

    def windows(self, min_agents: int = 1) -> Iterator[Window]:
        """The arrays are copies, so the observed steps give no way to the future."""
        scenes = chain.from_iterable(self.scenes(min_agents))
        for start, scene in zip(self.starts[self.sizes >= min_agents], scenes, strict=True):
            arrays = self.frames[start:][: self._length], scene.agents, scene.observed, scene.truth
            yield Window(self.sequence, *map(np.array, arrays))

    def ends(self) -> Floats:
        """(A, 2, 2): the first and last position of each agent of each window."""
        ends: Floats = self._positions[self._first_rows[:, None] + [0, self._length - 1]]
        return ends

    @property
    def frame_step(self) -> int:
        return int(np.median(np.diff(self.frames)))

    def uneven_windows(self) -> int:
        """How many windows span a jump in the frame numbers."""
        spans = self.frames[self.starts + self._length - 1] - self.frames[self.starts]
        return int((spans >= self._length * self.frame_step).sum())

    def fingerprint(self) -> str:
        rounded = np.rint(self._positions * 1e4).astype(np.int64)
        return digest(self.frames, self._agents, self._first_rows, self.starts, rounded)


def find_tracks(root: Path, sequence: str) -> Path | None:
    """`root` if it is a file, or else the nearest file below it that is named after `sequence`."""
    if root.is_file():
        return root
    dataset = dataset_of(sequence)
    names = [sequence, dataset] if dataset and len(DATASETS[dataset]) == 1 else [sequence]
    for name in names:
        for depth in _DEPTHS:
            found = [path for path in _files(root, depth, glob.escape(name)) if path.stem == name]
            found = [path for path in found if path.parent.name == "test"] or found
            if len({digest(read_bytes(path, MAX_TRACKS_BYTES)) for path in found}) > 1:
                raise bad_input(root, f"different tracks for {sequence} in {listing(found)}", "one")
            if found:
                return found[0]
    return None


def require_tracks(root: Path, sequence: str) -> Path:
    path = find_tracks(root, sequence)
    if path is not None:
        return path
    if not root.is_dir():
        raise bad_input(root, "no such file or folder", f"the raw tracks of {sequence}")
    present = {path.stem for depth in _DEPTHS for path in _files(root, depth)}
    hint = f"; {suggest(sequence, present | set(DATASETS))}" if 0 < len(present) < 100 else ""
    published = dataset_of(sequence) is not None
    hint = "; `benchgate fetch` downloads the public test data" if published else hint
    raise InputError(f"{root}: found no raw tracks; expected {sequence}.txt{hint}")


def sequence_files(root: Path) -> dict[str, Path]:
    """The files of `root/<dataset>/test`, or else those nearest to `root`, by sequence."""
    found = (_files(root, depth) for depth in ("*/test/", *_DEPTHS))
    paths = [root] if root.is_file() else next(filter(None, found), None)
    if paths is None:
        raise bad_input(root, "no raw tracks", "<dataset>/test/<sequence>.txt, or <sequence>.txt")
    return {path.stem: path for path in paths}


def looks_like_tracks(path: Path) -> bool:
    """Whether a file holds rows of frame, agent, x, y with at least one window of 20 steps."""
    try:
        return path.suffix.lower() in SUFFIXES and bool(Tracks(path, path.stem, 8, 12))
    except InputError:
        return False


def _files(root: Path, depth: str, stem: str = "*") -> list[Path]:
    named = (path for path in root.glob(f"{depth}{stem}.*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in named if not any(map(is_clutter, path.relative_to(root).parts)))
