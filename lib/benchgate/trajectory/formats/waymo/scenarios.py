"""The truth in `Scenario` records: the tracks to predict, and the boxes that they could hit."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchgate.io.files import unpacking
from benchgate.model.arrays import Ints
from benchgate.model.errors import bad_input, check_limit
from benchgate.trajectory.data import MAX_AGENTS, MAX_COORDINATE, reuse_freed_memory
from benchgate.trajectory.formats.waymo.messages import messages
from benchgate.trajectory.formats.waymo.shards import records
from benchgate.trajectory.formats.waymo.states import BOX, STATE, Records, decoded

STATES, PRESENT, STATES_PER_STEP = 91, 10, 5
OBSERVED_STEPS, PREDICTED_STEPS = 3, 16

_STEPS = OBSERVED_STEPS + PREDICTED_STEPS
# A track to predict: its states at 2 Hz from the first, and its last valid one after the present.
AGENT = np.dtype([("id", "i8"), ("type", "i8"), ("states", STATE, _STEPS), ("end", STATE)])
# A track that is there at present, with its box at each predicted step: of no size, if not valid.
OBSTACLE = np.dtype([("id", "i8"), ("boxes", BOX, PREDICTED_STEPS)])


class Scenarios(NamedTuple):
    """Scenarios with `sizes` agents each, by ascending id, and `counts` obstacles, if known."""

    names: Sequence[str]
    sizes: Ints
    agents: Records
    counts: Ints | None = None
    obstacles: Records | None = None


def read_scenarios(path: Path, spans: Sequence[tuple[int, int]]) -> Scenarios:
    """The scenarios in some records of a shard."""
    reuse_freed_memory()
    with unpacking(path, "records that each hold a Scenario"):
        names, *parts = zip(*(_scenario(data, path) for data in records(path, spans)), strict=True)
    wanted, own, there, others = parts
    sizes, counts = (np.array([len(tracks) for tracks in part]) for part in (wanted, there))
    states = np.frombuffer(b"".join(own), STATE).reshape(-1, STATES)
    future = np.frombuffer(b"".join(others), STATE).reshape(-1, PREDICTED_STEPS)
    check_finite(states, np.repeat(names, sizes), path)
    check_finite(future, np.repeat(names, counts), path)
    (ids, types), obstacles = np.concatenate(wanted).T, np.zeros(len(future), OBSTACLE)
    obstacles["id"] = np.concatenate(there)
    for name in BOX.names or ():
        np.copyto(obstacles["boxes"][name], future[name], where=future["valid"])
    return Scenarios(names, sizes, agents_of(ids, types, states), counts, obstacles)


def agents_of(ids: Any, types: Any, states: Records) -> Records:
    """`AGENT` records, from (N, 91) states."""
    agents = np.zeros(len(ids), AGENT)
    agents["id"], agents["type"], agents["states"] = ids, types, states[:, ::STATES_PER_STEP]
    last = STATES - 1 - states["valid"][:, :PRESENT:-1].argmax(axis=1)
    agents["end"] = states[np.arange(len(ids)), last]
    return agents


def check_finite(states: Records, scenarios: Any, path: Path) -> None:
    """Refuse (N, T) states, of tracks in these `scenarios`, that are valid and not finite."""
    for name in STATE.names or ():
        if (wrong := states["valid"] & ~(np.abs(states[name]) <= MAX_COORDINATE)).any():
            where = f"{path}, scenario {scenarios[wrong.any(axis=1).argmax()]}"
            raise bad_input(where, f"a valid state whose {name} is not finite", "numbers")


def _scenario(data: bytes, path: Path) -> tuple[str, Any, bytes, list[int], bytes]:
    """A scenario's name; the ids and types of its tracks to predict, and their `STATE` records; and
    the ids of all tracks that are there at present, and their records at the predicted steps."""
    scenario, state = messages().Scenario.FromString(data), messages().ObjectState.FromString
    name, tracks = scenario.scenario_id.decode(), scenario.tracks[:]
    if not (name and tracks):
        found = "the tf_example form" if b"state/current/x" in data else "a record with no tracks"
        raise bad_input(path, found, "Scenario records, from the dataset's folder scenario/")
    where, ids = f"{path}, scenario {name}", [track.id for track in tracks]
    check_limit(where, len(tracks), MAX_AGENTS, "tracks")
    states = [track.states for track in tracks]
    if (counts := set(map(len, states))) != {STATES} or scenario.current_time_index != PRESENT:
        found = f"{min(counts)} states of which the present is number {scenario.current_time_index}"
        why = "; the test split has no future to score" if counts == {PRESENT + 1} else ""
        raise bad_input(where, found, f"{STATES} and {PRESENT}{why}")
    wanted = {required.track_index for required in scenario.tracks_to_predict}
    if not wanted or not wanted <= set(range(len(ids))) or len(set(ids)) < len(ids):
        expected = "some of its tracks to predict, and an id of its own for each track"
        raise bad_input(where, f"{sorted(wanted)} to predict, of {len(set(ids))} ids", expected)
    chosen = sorted(wanted, key=ids.__getitem__)
    there = [at for at, own in enumerate(states) if state(own[PRESENT]).valid]
    needed, split = list[bytes](), len(chosen) * STATES
    for at in chosen:
        needed += states[at][:]
    for at in there:
        needed += states[at][PRESENT + STATES_PER_STEP :: STATES_PER_STEP]
    table, kinds = decoded(needed), [(ids[at], tracks[at].object_type) for at in chosen]
    return name, kinds, table[:split].tobytes(), [ids[at] for at in there], table[split:].tobytes()
