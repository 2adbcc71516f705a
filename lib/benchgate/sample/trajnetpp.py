"""The bundled sample in TrajNet++'s format: a simulated crowd, and noisy straight forecasts."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.io.files import write_atomic
from benchgate.model.digest import seeded
from benchgate.sample.trajectory import simulate_crowd
from benchgate.trajectory.formats.trajnetpp import OBSERVED_STEPS, Truths

NAME = "square"

_STEPS, _FRAMES_PER_STEP = 21, 10

Line = dict[str, dict[str, Any]]


def write_sample(folder: Path) -> None:
    """Write `test_private/square.ndjson`, and forecasts of three modes in `test_pred/`."""
    truth = write_lines(folder / "test_private", simulate(seeded(NAME), 95))
    write_lines(folder / "test_pred", forecast(np.random.RandomState(0), truth, 3))


def write_lines(folder: Path, lines: Iterable[Line]) -> Path:
    path = folder / f"{NAME}.ndjson"
    write_atomic(path, "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))
    return path


def simulate(rng: np.random.Generator, steps: int) -> Iterator[Line]:
    """A scene for most people, tagged at random. The others are lost from view now and then."""
    rows = simulate_crowd(rng, steps)
    people, firsts, counts = np.unique(rows[:, 1], return_index=True, return_counts=True)
    is_primary = (counts >= _STEPS) & (people % 5 > 0)
    for number, (start, person) in enumerate(rows[firsts[is_primary], :2].astype(int).tolist()):
        kind, end = int(rng.choice([1, 2, 3, 3, 3, 4])), start + _FRAMES_PER_STEP * (_STEPS - 1)
        tag = [kind, sorted(set(rng.integers(1, 5, 2).tolist())) if kind == 3 else []]
        yield {"scene": {"id": number, "p": person, "s": start, "e": end, "fps": 2.5, "tag": tag}}
    seen = np.isin(rows[:, 1], people[is_primary]) | (rng.random(len(rows)) > 0.2)
    yield from (_track(*row) for row in rows[seen])


def forecast(rng: Any, truth: Path, modes: int, error: float = 1.0) -> Iterator[Line]:
    """Paths at about the last velocity. As from the official LSTM, one out of view is NaN."""
    for scene, frames, primary, others in Truths(truth).cut(
        OBSERVED_STEPS, _STEPS - OBSERVED_STEPS
    ):
        yield {"scene": scene.model_dump() | {"fps": 2.5, "tag": 0}}
        ahead = np.arange(1, _STEPS - OBSERVED_STEPS + 1)[:, None]
        for person, path in zip([scene.p, *others.ids], [primary, *others.positions], strict=True):
            before, last = path[OBSERVED_STEPS - 2 : OBSERVED_STEPS]
            for mode in range(modes if person == scene.p else 1):
                points = last + ahead * (last - before + rng.normal(0, 0.04 * error, 2))
                for frame, (x, y) in zip(frames[OBSERVED_STEPS:], points, strict=True):
                    yield _track(frame, person, x, y, prediction_number=mode, scene_id=scene.id)


def _track(frame: float, person: float, x: float, y: float, **more: int) -> Line:
    place = {"x": round(float(x), 2), "y": round(float(y), 2)}
    return {"track": {"f": int(frame), "p": int(person), **place, **more}}
