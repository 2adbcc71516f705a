"""Forecasts for Waymo's scenarios: a submission as it is uploaded, or MTR's `result.pkl`."""

import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from benchgate.io.files import list_folder, unpacking
from benchgate.io.pickles import load_pickle
from benchgate.model.arrays import Ints
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.measurement import Aside
from benchgate.model.wording import listing
from benchgate.trajectory.data import MAX_COORDINATE
from benchgate.trajectory.formats.archives import Spool, archive_stem, members
from benchgate.trajectory.formats.waymo.messages import messages
from benchgate.trajectory.formats.waymo.scenarios import (
    AGENT,
    PREDICTED_STEPS,
    PRESENT,
    STATES,
    STATES_PER_STEP,
    Scenarios,
    agents_of,
    check_finite,
)
from benchgate.trajectory.formats.waymo.states import STATE, Records

MOST_MODES = 6
MAX_AGENTS = 5_000_000
MAX_FIELD_BYTES = 16 * 2**20
TASKS = {1: "motion", 2: "interaction"}
PICKLES = (".pkl", ".pickle")

# An agent's first six modes, the number of them that it has, and the sum of all its confidences.
# Fewer are filled up with the first, which changes no least error.
FORECAST = np.dtype(
    [
        ("id", "i8"),
        ("modes", "i8"),
        ("total", "f4"),
        ("confidences", "f4", MOST_MODES),
        ("paths", "f4", (MOST_MODES, 2, PREDICTED_STEPS)),
    ]
)

_OPENING_FIELDS = 100
_SUBMISSION = "a MotionChallengeSubmission"
_MTR_KEYS = {"scenario_id", "object_id", "object_type", "pred_trajs", "pred_scores", "gt_trajs"}
MTR_TYPES = ["TYPE_UNSET", "TYPE_VEHICLE", "TYPE_PEDESTRIAN", "TYPE_CYCLIST", "TYPE_OTHER"]
MTR_STATE = ["x", "y", "z", "length", "width", "height", "heading", "vx", "vy", "valid"]

_Spans = dict[str, list[tuple[int, int]]]
_Modes = tuple[int, Any, Any]
"""An agent's id, (K,) confidences and (K, 2, 16) paths."""


class Forecasts:
    """Forecasts by scenario, which wait in a temporary file. MTR's come with their truth."""

    def __init__(self, path: Path, task: str) -> None:
        self.path, self.spans, self.notes = path, _Spans(), dict[str, None]()
        self._task, self._spool, self._truths, self._count = task, Spool(), _Spans(), 0
        if not path.exists():
            raise bad_input(path, "no such file or folder", "a submission, or MTR's result.pkl")
        if path.suffix in PICKLES:
            self._read_mtr()
        else:
            for file in list_folder(path) if path.is_dir() else [path]:
                with unpacking(file, _SUBMISSION):
                    for place, stream in _streams(file):
                        self._read_submission(stream, place)
        if not self.spans:
            raise bad_input(path, "no forecasts", "a submission, or MTR's dicts with pred_trajs")

    def of(self, scenarios: Scenarios) -> Records:
        """The `FORECAST` of each track to predict. A scenario may have no other."""
        (sizes, forecasts), ids = (
            self._records(self.spans, scenarios.names, FORECAST),
            scenarios.agents["id"],
        )
        split = (
            np.split(forecasts["id"], sizes.cumsum()[:-1]),
            np.split(ids, scenarios.sizes.cumsum()[:-1]),
        )
        for name, given, wanted in zip(scenarios.names, *split, strict=True):
            if given.tolist() != sorted(set(wanted.tolist())):
                found = f"forecasts for the objects {listing(given, 9)}"
                expected = f"each track to predict once: {listing(np.unique(wanted), 8)}"
                raise bad_input(f"{self.path}, scenario {name}", found, expected)
        return forecasts

    def own_truth(self, names: Sequence[str]) -> Scenarios:
        if any(len(self._truths.get(name, ())) != len(self.spans[name]) for name in names):
            raise bad_input(self.path, "forecasts without their truth", "the key tracks")
        return Scenarios(names, *self._records(self._truths, names, AGENT))

    def _records(self, spans: _Spans, names: Sequence[str], kind: Any) -> tuple[Ints, Records]:
        """How many records each of some scenarios has, and all of them, by scenario and id."""
        parts = [b"".join(self._spool.read(*span) for span in spans[name]) for name in names]
        sizes = np.array([len(part) // kind.itemsize for part in parts])
        records = np.frombuffer(b"".join(parts), kind)
        return sizes, records[np.lexsort((records["id"], np.arange(len(names)).repeat(sizes)))]

    def _keep(self, spans: _Spans, name: str, records: Records) -> None:
        spans.setdefault(name, []).append(self._spool.add(io.BytesIO(records.tobytes())))

    def _add(self, name: str, agents: Sequence[_Modes], where: str) -> None:
        self._count += len(agents)
        check_limit(self.path, self._count, MAX_AGENTS, "forecast objects")
        rows = []
        for agent, confidences, paths in agents:
            if not (count := len(confidences)):
                raise bad_input(where, f"no mode for the object {agent}", "one to six")
            if count > MOST_MODES:
                note = "Only the first six modes are scored, even where later ones are likelier."
                self.notes[note] = None
            order = [mode if mode < count else 0 for mode in range(MOST_MODES)]
            kept = ([values[mode] for mode in order] for values in (confidences, paths))
            rows.append((agent, min(count, MOST_MODES), sum(confidences), *kept))
        records = np.array(rows, FORECAST)
        if not np.abs(records["paths"]).max(initial=0) <= MAX_COORDINATE:
            raise bad_input(where, "a position that is NaN or infinite", "metres")
        if not np.isfinite(records["total"]).all():
            raise bad_input(where, "a confidence that is NaN or infinite", "numbers")
        self._keep(self.spans, name, records)

    def _read_submission(self, stream: IO[bytes], place: str) -> None:
        task = None
        for part in _submission_parts(stream, place):
            task = TASKS.get(part.submission_type, task)
            for scenario in part.scenarios:
                name = scenario.scenario_id.decode()
                where = f"{place}, scenario {name}"
                if name in self.spans:
                    raise bad_input(where, "a second set of forecasts", "each scenario once")
                if (own := _task_of(scenario)) != self._task:
                    raise bad_input(where, f'forecasts for task = "{own}"', f'"{self._task}"')
                self._add(name, (_alone if own == "motion" else _joint)(scenario, where), where)
        if task != self._task:
            found = f"the submission_type of {task}" if task else "no submission_type"
            raise bad_input(place, found, f"that of {self._task}; is the file cut short?")

    def _read_mtr(self) -> None:
        if self._task != "motion":
            raise bad_input(
                self.path, "a pickle", "a submission; MTR's file is for the task motion"
            )
        note = (
            "Scored as the leaderboard would score it. MTR's own script divides each agent's "
            "scores by their sum and knows fewer tracks, so its mAP and overlap rate differ."
        )
        self.notes[note] = None
        with unpacking(self.path, "MTR's result.pkl"), self.path.open("rb") as file:
            load_pickle(file, self.path, self._take_agent)

    def _take_agent(self, entry: dict[Any, Any]) -> None:
        if "pred_trajs" not in entry:
            return
        if absent := sorted({"scenario_id", "object_id", "pred_scores"} - entry.keys()):
            raise bad_input(self.path, f"an agent without {absent[0]}", "MTR's keys")
        if others := entry.keys() - _MTR_KEYS - {"track_index_to_predict"}:
            unused = listing(sorted(map(str, others)), 12)
            self.notes[Aside(f"These keys of {self.path.name} are not used: {unused}.")] = None
        name, agent = str(entry["scenario_id"]), int(entry["object_id"])
        where = f"{self.path}, scenario {name}, object {agent}"
        scores = np.ravel(entry["pred_scores"])
        paths = _shaped(entry, "pred_trajs", (len(scores), STATES - PRESENT - 1, 2), where)
        at_2_hz = paths[:, STATES_PER_STEP - 1 :: STATES_PER_STEP].swapaxes(1, 2)
        self._add(name, [(agent, scores.tolist(), at_2_hz)], where)
        if "gt_trajs" in entry and entry.get("object_type") in MTR_TYPES:
            true = _shaped(entry, "gt_trajs", (STATES, len(MTR_STATE)), where)
            states = np.empty((1, STATES), STATE)
            for key in STATE.names or ():
                states[key] = true[:, MTR_STATE.index(key)]
            check_finite(states, [name], self.path)
            kind = MTR_TYPES.index(entry["object_type"])
            self._keep(self._truths, name, agents_of([agent], [kind], states))
        entry.clear()


def task_of(path: Path) -> str | None:
    """The task of a file that starts as a submission or as MTR's results do."""
    with suppress(InputError), unpacking(path, _SUBMISSION):
        for place, stream in _streams(path):
            if path.suffix in PICKLES:
                return "motion" if b"pred_trajs" in stream.read(2**16) else None
            parts = islice(_submission_parts(stream, place), _OPENING_FIELDS)
            first = next((scenario for part in parts for scenario in part.scenarios), None)
            return (
                _task_of(first) if first and (first.single.objects or first.joint.modes) else None
            )
    return None


def _task_of(scenario: Any) -> str:
    return "interaction" if scenario.HasField("joint") else "motion"


def _shaped(entry: dict[Any, Any], key: str, shape: tuple[int, ...], where: str) -> Any:
    if np.shape(entry[key]) != shape:
        raise bad_input(where, f"{key} of the shape {np.shape(entry[key])}", f"{shape}, at 10 Hz")
    return np.asarray(entry[key])


def _streams(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """A file, or each file of an archive, whatever it is called."""
    if archive_stem(path.name) is None:
        with path.open("rb") as stream:
            yield str(path), stream
        return
    for parts, _, opener in members(path):
        place = "/".join((str(path), *parts))
        if opener is None:
            raise bad_input(place, "a link or special file", "a regular file")
        with opener() as stream:
            yield place, stream


def _submission_parts(stream: IO[bytes], place: str) -> Iterator[Any]:
    """Each field of a submission as a message of its own, so that the whole is never in memory."""

    def read(size: int) -> bytes:
        if size > MAX_FIELD_BYTES or len(data := stream.read(size)) < size:
            raise bad_input(place, "a file that is cut short, or is something else", _SUBMISSION)
        return data

    def varint(first: bytes = b"") -> tuple[int, bytes]:
        data = first or read(1)
        while data[-1] >= 128 and len(data) < 10:
            data += read(1)
        return sum((byte & 127) << 7 * at for at, byte in enumerate(data)), data

    while first := stream.read(1):
        number, key = varint(first)
        value, written = varint() if number % 8 in (0, 2) else (0, b"")
        content = read({1: 8, 2: value, 5: 4}.get(number % 8, 0))
        with unpacking(place, _SUBMISSION):
            part = messages().Submission.FromString(key + written + content)
        yield part


def _alone(scenario: Any, where: str) -> list[_Modes]:
    return [
        (one.object_id, [m.confidence for m in one.modes], [_path(m, where) for m in one.modes])
        for one in scenario.single.objects
    ]


def _joint(scenario: Any, where: str) -> list[_Modes]:
    modes, paths = scenario.joint.modes, dict[int, list[Any]]()
    for mode in modes:
        for one in mode.objects:
            paths.setdefault(one.object_id, []).append(_path(one, where))
        ids = sorted(one.object_id for one in mode.objects)
        if len(ids) != 2 or ids != sorted(paths):
            found = f"a mode for the objects {ids}"
            raise bad_input(where, found, "the same two in every mode")
    return [(agent, [mode.confidence for mode in modes], own) for agent, own in paths.items()]


def _path(holder: Any, where: str) -> tuple[list[float], list[float]]:
    trajectory = holder.trajectory
    x, y = trajectory.x[:], trajectory.y[:]
    if not len(x) == len(y) == PREDICTED_STEPS:
        expected = f"{PREDICTED_STEPS}, at 2 Hz; of 80 at 10 Hz, take [4::5]"
        raise bad_input(where, f"a trajectory with {len(x)} x and {len(y)} y", expected)
    return x, y
