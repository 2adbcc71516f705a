"""The bundled sample in Waymo's formats: simulated traffic, and a submission for each task."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchgate.io.files import write_atomic
from benchgate.model.arrays import Floats, Ints
from benchgate.trajectory.formats.waymo.messages import messages
from benchgate.trajectory.formats.waymo.scenarios import PRESENT, STATES
from benchgate.trajectory.formats.waymo.shards import checksum
from benchgate.trajectory.formats.waymo.states import FIELDS, Records

SCENARIOS = 15

# By type, from 1: the top speed, the length and the width.
_BUILDS = np.array([[0, 0, 0], [14, 4.6, 2.0], [1.8, 0.8, 0.8], [6, 1.8, 0.7], [3, 1, 1]])
# A state as the dataset writes it: every field, after its key.
_WRITTEN = np.dtype([part for key, field in FIELDS.items() for part in ((str(key), "u1"), field)])
_TIMES_S = (np.arange(STATES) - PRESENT) / 10


class Scene(NamedTuple):
    """N tracks, of which the first `wanted` are to be predicted, with their (N, 91) states.

    `motions` (N, 6) are the present x, y, heading and speed, and the rates of turn and of speed.
    """

    name: str
    wanted: int
    ids: Ints
    types: Ints
    motions: Floats
    states: Records


def write_sample(folder: Path) -> None:
    """Write `validation/`, whose pairs serve both tasks, and `<task>.binproto`."""
    rng = np.random.RandomState(0)  # this generator's stream never changes
    scenes = [simulate(rng, f"{n:04x}", 2, 1, kind=n % 3 + 1) for n in range(SCENARIOS)]
    write_split(folder / "validation", map(serialised, scenes), shards=2)
    for task in ("motion", "interaction"):
        forecasts = [(scene, *forecast(rng, scene)) for scene in scenes]
        write_atomic(folder / f"{task}.binproto", submission(task, forecasts).SerializeToString())


def simulate(rng: Any, name: str, wanted: int, others: int, kind: int | None = None) -> Scene:
    """Road users that turn and brake near one place. Some are lost from view, for a while."""
    count = wanted + others
    types = np.full(count, kind) if kind else rng.choice([1, 1, 1, 1, 1, 2, 2, 3, 4], count)
    top_speed, length, width = _BUILDS[types].T
    place = rng.uniform(-5000, 5000, 2) + rng.normal(0, 3 * count**0.5, (count, 2))
    speed = top_speed * rng.uniform(0, 1, count)
    turn = rng.choice([0, 0, 0.03, 0.2, 0.5], count) * rng.normal(0, 1, count)
    gain = speed * rng.normal(0, 0.05, count)
    motions = np.column_stack([place, rng.uniform(-4, 7, count), speed, turn, gain])
    states = np.zeros((count, STATES), _WRITTEN)
    for key in FIELDS:
        states[str(key)] = key
    for field, values in _driven(motions).items():
        states[field] = values.round(3)
    states["length"], states["width"], states["height"] = length[:, None], width[:, None], 1.5
    is_wanted = np.arange(count) < wanted
    lost = np.where(is_wanted, rng.randint(12, 250, count), rng.randint(0, STATES, count))
    back = lost + rng.choice([6, 30, STATES, STATES], count)
    states["valid"] = (np.arange(STATES) < lost[:, None]) | (np.arange(STATES) >= back[:, None])
    return Scene(name, wanted, rng.permutation(3 * count)[:count], types, motions, states)


def forecast(rng: Any, scene: Scene, error: float = 1.0) -> tuple[Floats, Floats]:
    """(N, 6, 16, 2) modes that misjudge the rates by about `error`, and (N, 6) confidences."""
    doubts = np.array([0.5, 1, 1, 1.5, 2, 3])
    motions = np.repeat(scene.motions[: scene.wanted, None], len(doubts), axis=1)
    noise = error * doubts[:, None] * rng.normal(0, 1, (*motions.shape[:2], 2))
    motions[..., 4:] += noise * [0.03, 0.15]
    driven = _driven(motions.reshape(-1, 6))
    paths = np.stack([driven["x"], driven["y"]], axis=2)[:, PRESENT + 5 :: 5].round(2)
    confidences = (rng.uniform(0.1, 0.5, motions.shape[:2]) / doubts).round(2)
    return paths.reshape(*motions.shape[:2], -1, 2), confidences


def _driven(motions: Floats) -> dict[str, Floats]:
    x, y, heading, speed, turn, gain = motions.T[..., None]
    heading, speed = heading + turn * _TIMES_S, np.maximum(speed + gain * _TIMES_S, 0)
    vx, vy = speed * np.cos(heading), speed * np.sin(heading)
    dx, dy = vx.cumsum(axis=1) / 10, vy.cumsum(axis=1) / 10
    x, y = x + dx - dx[:, [PRESENT]], y + dy - dy[:, [PRESENT]]
    return {"x": x, "y": y, "heading": heading, "vx": vx, "vy": vy}


def serialised(scene: Scene) -> bytes:
    """A `Scenario`. As in the dataset, most states that are not valid have only a height."""
    blank = messages().ObjectState(z=-1, valid=False).SerializeToString()
    scenario = messages().Scenario(scenario_id=scene.name.encode(), current_time_index=PRESENT)
    for track, kind, states in zip(
        scene.ids.tolist(), scene.types.tolist(), scene.states, strict=True
    ):
        written = [s.tobytes() if s["valid"] or track % 4 == 0 else blank for s in states]
        scenario.tracks.add(id=track, object_type=kind, states=written)
    for index in range(scene.wanted):
        scenario.tracks_to_predict.add(track_index=index)
    return bytes(scenario.SerializeToString())


def framed(record: bytes) -> bytes:
    length = len(record).to_bytes(8, "little")
    return length + checksum(length) + record + checksum(record)


def write_split(folder: Path, records: Iterable[bytes], shards: int = 1) -> None:
    content = [framed(record) for record in records]
    for number in range(shards):
        name = f"{folder.name}.tfrecord-{number:05d}-of-{shards:05d}"
        write_atomic(folder / name, b"".join(content[number::shards]))


def submission(task: str, forecasts: Sequence[tuple[Scene, Floats, Floats]]) -> Any:
    """A `MotionChallengeSubmission` of each scene's paths and confidences."""
    message = messages().Submission(submission_type=1 if task == "motion" else 2)
    for scene, paths, confidences in forecasts:
        scenario, ids = message.scenarios.add(scenario_id=scene.name.encode()), scene.ids.tolist()
        for agent, mode in np.ndindex(confidences.shape):
            x, y = paths[agent, mode].T.tolist()
            path, confidence = {"x": x, "y": y}, confidences[agent, mode]
            if task == "motion":
                own = scenario.single.objects
                one = own[agent] if mode else own.add(object_id=ids[agent])
                one.modes.add(trajectory=path, confidence=confidence)
            else:
                modes = scenario.joint.modes
                both = modes[mode] if agent else modes.add(confidence=confidence)
                both.objects.add(object_id=ids[agent], trajectory=path)
    return message
