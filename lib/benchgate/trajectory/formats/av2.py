"""Argoverse 2 motion forecasting: its scenario files, and a submission to its challenge."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.io.files import list_folder, read_bytes, unpacking
from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import bad_input, check_limit
from benchgate.model.wording import listing
from benchgate.trajectory.data import MAX_AGENTS, MAX_COORDINATE, Names, Scenes
from benchgate.trajectory.formats.archives import Spool
from benchgate.trajectory.formats.arrays import as_positions, suspected_role

OBSERVED_STEPS, PREDICTED_STEPS = 50, 60
MOST_MODES = 6
MAX_SUBMISSION_ROWS = 5_000_000
MAX_SCENARIO_ROWS = 1_000_000
# The least `object_category` that a task scores: 3 is the focal track and 2 another scored one.
LEAST_CATEGORY = {"single_agent": 3, "multi_world": 2}

_STEPS = OBSERVED_STEPS + PREDICTED_STEPS
_TIMES = np.arange(_STEPS)
_TEXT = ["track_id", "object_type"]
_NUMBERS = ["object_category", "timestep", "position_x", "position_y"]
_KEYS = ["scenario_id", "track_id", "probability"]
_PATHS = ["predicted_trajectory_x", "predicted_trajectory_y"]
_SUM_SLACK = 1e-5
_WORLD_NUMBER = re.compile(r"(world|mode|sample|k)_?(id|idx|index|num|number)?", re.IGNORECASE)


def scenario_files(root: Path, split: str) -> dict[str, Path]:
    """A split's files by scenario, in the order of their ids. `root` holds the split, or is it."""
    folder = root if root.name == split and not (root / split).is_dir() else root / split
    files = {}
    for path in list_folder(folder):
        if path.suffix == ".parquet" and path.name.startswith("scenario_"):
            files[path.stem.removeprefix("scenario_")] = path
        elif path.is_dir():
            files[path.name] = path / f"scenario_{path.name}.parquet"
    if not files:
        raise bad_input(folder, "no scenarios", "<id>/scenario_<id>.parquet")
    return dict(sorted(files.items()))


def read_scenario(path: Path, name: str, task: str) -> Scenes:
    """The tracks that a task scores, in the order of their ids, with the truth as their sample."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    data = pa.BufferReader(read_bytes(path))
    with unpacking(path, "an Argoverse 2 scenario"):
        try:
            file = pq.ParquetFile(data, read_dictionary=_TEXT, pre_buffer=False)
        except KeyError:  # a trimmed copy may lack object_type
            file = pq.ParquetFile(data)
        check_limit(path, file.metadata.num_rows, MAX_SCENARIO_ROWS, "rows")
        table = file.read(_TEXT + _NUMBERS, use_threads=False)
        _require(columns := table.column_names, ["track_id", *_NUMBERS], path)
        category, step, x, y = (_numbers(table[key], key, path) for key in _NUMBERS)
        codes, ids = _coded(table["track_id"], "track_id", path)
        rows = np.flatnonzero(category >= LEAST_CATEGORY[task])
        rows = rows[np.lexsort((step[rows], codes[rows]))]
        starts = np.flatnonzero(np.diff(codes[rows], prepend=-1))
        agents = np.array([ids[code].as_py() for code in codes[rows[starts]].tolist()], dtype=str)
        focal, classes = int((category[rows[starts]] == 3).sum()), None
        if "object_type" in columns:
            codes, kinds = _coded(table["object_type"], "object_type", path)
            classes = np.array([kinds[c].as_py() for c in codes[rows[starts]].tolist()], dtype=str)
    if focal != 1:
        raise bad_input(path, f"{focal} focal tracks", "one, with object_category 3")
    check_limit(path, len(agents), MAX_AGENTS, "agents in one scene")
    if len(rows) != len(agents) * _STEPS or (step[rows].reshape(-1, _STEPS) != _TIMES).any():
        for agent, times in zip(agents, np.split(step[rows], starts[1:]), strict=True):
            why = "; the test split has no future to score" if step.max() < OBSERVED_STEPS else ""
            if not np.array_equal(times, _TIMES):
                found = f"{len(times)} rows for the scored track {agent}"
                raise bad_input(path, found, f"one for each timestep from 0 to {_STEPS - 1}{why}")
    order = agents.argsort()
    rows, paths = rows.reshape(-1, _STEPS)[order], np.empty((len(agents), _STEPS, 2))
    paths[..., 0], paths[..., 1] = x[rows], y[rows]
    truth = as_positions(paths, path)[:, OBSERVED_STEPS:]
    classes = None if classes is None else classes[order]
    return Scenes.one(name, agents[order], truth[None], truth, paths, classes=classes)


class Submission:
    """A submission's rows by scenario and track. Their paths wait in a temporary file."""

    def __init__(self, path: Path) -> None:
        import pyarrow.parquet as pq

        self.path, self._spool = path, Spool()
        if not path.is_file():
            raise bad_input(path, "no such file", "a submission, as one parquet file")
        with (
            unpacking(path, "a parquet file"),
            pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file,
        ):
            _require(file.schema_arrow.names, _KEYS + _PATHS, path)
            self.unused_columns = _harmless_extras(file.schema_arrow.names, path)
            check_limit(path, file.metadata.num_rows, MAX_SUBMISSION_ROWS, "rows")
            if not file.metadata.num_rows:
                raise bad_input(path, "no rows", "forecasts for every scenario")
            keys = file.read(_KEYS, use_threads=False)
            self._probabilities = _numbers(keys["probability"], "probability", path).astype(float)
            self._scenario_of, scenarios = _coded(keys["scenario_id"], "scenario_id", path)
            self._track_of, tracks = _coded(keys["track_id"], "track_id", path)
            self._scenarios = [str(name) for name in scenarios.to_pylist()]
            self._tracks = [str(name) for name in tracks.to_pylist()]
            done = 0
            for batch in file.iter_batches(4096, columns=_PATHS, use_threads=False):
                self._spool.add(io.BytesIO(self._paths(batch, done).tobytes()))
                done += len(batch)
        # A stable sort keeps the file's order, by which the rows of a world belong together.
        order = np.argsort(self._scenario_of, kind="stable")
        parts = np.split(order, np.cumsum(np.bincount(self._scenario_of))[:-1])
        self.rows: dict[str, Ints] = {self._scenarios[c]: p for c, p in enumerate(parts) if len(p)}
        pairs = self._scenario_of.astype(np.int64) * len(self._tracks) + self._track_of
        modes = np.unique(pairs, return_counts=True)[1]
        self.most_modes, self.track_count = min(MOST_MODES, int(modes.max())), len(modes)

    def _paths(self, batch: Any, first_row: int) -> Floats:
        """(R, 2, 60) coordinates of a batch of rows."""
        axes = []
        for key in _PATHS:
            lists = batch[key]
            lengths = np.from_dlpack(lists.value_lengths().fill_null(0))
            if len(wrong := np.flatnonzero(lengths != PREDICTED_STEPS)):
                found = f"{lengths[wrong[0]]} numbers in {key}"
                raise bad_input(self._place(first_row + wrong[0]), found, str(PREDICTED_STEPS))
            values = lists.flatten().cast("float64").fill_null(np.nan)
            axes.append(np.from_dlpack(values).reshape(-1, PREDICTED_STEPS))
        paths = np.stack(axes, axis=1)
        if not (finite := np.abs(paths).max(axis=(1, 2)) <= MAX_COORDINATE).all():
            where = self._place(first_row + int(finite.argmin()))
            raise bad_input(where, "a position that is not finite", "metres")
        return paths

    def _place(self, row: int) -> str:
        scenario, track = self._scenarios[self._scenario_of[row]], self._tracks[self._track_of[row]]
        return f"{self.path}, scenario {scenario}, track {track}"

    def modes(self, name: str, agents: Names) -> tuple[Floats, Floats]:
        """The (K, N, 60, 2) paths and (N, K) probabilities of a scenario's scored tracks."""
        by_track: dict[str, list[int]] = {}
        rows = self.rows[name]
        for row, track in zip(rows.tolist(), self._track_of[rows].tolist(), strict=True):
            by_track.setdefault(self._tracks[track], []).append(row)
        if absent := [agent for agent in agents.tolist() if agent not in by_track]:
            found = f"no forecast for the scored track {listing(absent)}"
            raise bad_input(f"{self.path}, scenario {name}", found, "one; see the key task")
        lists = [by_track[agent] for agent in agents.tolist()]
        for own in lists:
            if len(own) > MOST_MODES or len(own) != len(lists[0]):
                expected = f"at most {MOST_MODES}, and as many for each track of a scenario"
                raise bad_input(self._place(own[0]), f"{len(own)} rows", expected)
        rows = np.array(lists)
        likely = self._probabilities[rows]
        sound = (likely >= 0).all(axis=1) & (np.abs(likely.sum(axis=1) - 1) <= _SUM_SLACK)
        shared = (np.abs(likely - likely[0]) <= 1e-6).all(axis=1)
        if not (sound & shared).all():
            agent = sound.argmin() if not sound.all() else shared.argmin()
            found = f"the probabilities {listing(likely[agent].round(6).tolist(), MOST_MODES)}"
            worlds = f"those of track {agents[0]}, as the k-th row of each track is in world k"
            total = f"none below 0 and a sum of 1, not {likely[agent].sum():.6g}"
            raise bad_input(self._place(rows[agent, 0]), found, worlds if sound.all() else total)
        size = 2 * PREDICTED_STEPS * 8
        first, span = int(rows.min()), int(np.ptp(rows)) + 1
        if span <= 4 * rows.size:  # as usual, the scenario's rows lie together
            data, picks = self._spool.read(first * size, span * size), rows.T - first
        else:
            data = b"".join(self._spool.read(row * size, size) for row in rows.ravel().tolist())
            picks = np.arange(rows.size).reshape(rows.shape).T
        paths = np.frombuffer(data).reshape(-1, 2, PREDICTED_STEPS)[picks].swapaxes(2, 3)
        return paths, likely


def _require(present: Sequence[str], wanted: Sequence[str], path: Path) -> None:
    if absent := [name for name in wanted if name not in present]:
        raise bad_input(path, f"no column {listing(absent)}", listing(wanted, 8))


def _harmless_extras(columns: Sequence[str], path: Path) -> list[str]:
    """A submission's other columns, but for pandas' index. Refuses any that may matter."""
    extras = [name for name in columns if name not in _KEYS + _PATHS and name[:2] != "__"]
    for name in extras:
        found = f"the column {name!r}, which may change the answer"
        if _WORLD_NUMBER.fullmatch(name):
            expected = "worlds in the order of the rows: sort by it, then leave it out"
            raise bad_input(path, found, expected)
        if suspected_role(name):
            expected = "whole paths in the city's frame, and one column of probabilities"
            raise bad_input(path, found, f"{expected}: apply it, or leave it out")
    return extras


def _whole(column: Any, key: str, path: Path) -> Any:
    if column.null_count:
        raise bad_input(path, f"an empty cell in the column {key}", "a value in every row")
    if not hasattr(column, "chunks"):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _numbers(column: Any, key: str, path: Path) -> Any:
    return np.from_dlpack(_whole(column, key, path))  # to_numpy would import pandas


def _coded(column: Any, key: str, path: Path) -> tuple[Any, Any]:
    """Each row's index into the distinct values of a column, and those values."""
    coded = _whole(column, key, path)
    coded = coded if hasattr(coded, "dictionary") else coded.dictionary_encode()
    return np.from_dlpack(coded.indices), coded.dictionary
