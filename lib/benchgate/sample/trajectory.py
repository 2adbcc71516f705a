"""The bundled sample: a simulated crowd on a plaza, and the forecasts of two simple methods."""

import gzip
import io
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from benchgate.io.files import write_atomic
from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded
from benchgate.trajectory.api import windows
from benchgate.trajectory.formats.writer import PredictionWriter

SEQUENCE = "plaza"
SAMPLES = 5

_STEPS = 360
_FRAMES_PER_STEP = 10
_RADIUS_M = 7.0
_ARRIVALS_PER_STEP = 0.2
_PERSONAL_SPACE_M = 0.35


def write_sample(folder: Path) -> None:
    """Write the tracks, `plaza.txt`, and forecasts in `social/` (arrays) and `straight/` (text)."""
    tracks = folder / f"{SEQUENCE}.txt"
    rows = simulate_crowd(seeded(SEQUENCE))
    write_atomic(tracks, "".join(f"{f:.0f}\t{a:.0f}\t{x:.2f}\t{y:.2f}\n" for f, a, x, y in rows))
    with tempfile.TemporaryDirectory() as scratch:
        with (
            PredictionWriter(folder / "social", "npz") as social,
            PredictionWriter(scratch, decimals=2) as straight,
        ):
            for window in windows(tracks):
                rng = seeded(SEQUENCE, window.frame)
                social.write(window, _forecast(window.observed, rng, spread_m=0.03, social=True))
                straight.write(window, _forecast(window.observed, rng, spread_m=0.09, social=False))
        write_atomic(folder / "straight" / f"{SEQUENCE}.tar.gz", _archive(Path(scratch)))


def simulate_crowd(rng: np.random.Generator, steps: int = _STEPS) -> Floats:
    """(R, 4) rows of frame, agent, x, y in metres, 0.4 s apart.

    People cross a round plaza alone, side by side or in file, and steer clear of each other. Some
    turn half-way, and some stand for a while.
    """
    # A person is: id, position (2), velocity (2), wished velocity (2), turn per step, steps left.
    people, rows, count = np.empty((0, 9)), [], 0
    for step in range(-30, steps):
        if rng.random() < _ARRIVALS_PER_STEP:
            party = _party(rng)
            party[:, 0] = count + 1 + np.arange(len(party))
            people, count = np.vstack([people, party]), count + len(party)
        position, velocity, wished = people[:, 1:3], people[:, 3:5], people[:, 5:7]
        turning = (people[:, 8] > 8) & (people[:, 8] < 14)
        wished[:] = _rotated(wished, people[:, 7] * turning)
        velocity += 0.5 * (wished - velocity) + _repulsion(position, velocity)
        velocity += rng.normal(0, 0.02, velocity.shape)
        position += velocity
        people[:, 8] -= 1
        people = people[people[:, 8] > 0]
        if step >= 0:
            rows += [(step * _FRAMES_PER_STEP, *person[:3]) for person in people]
    return np.array(rows)


def _party(rng: np.random.Generator) -> Floats:
    kind = rng.choice(
        ["alone", "turning", "abreast", "file", "standing"], p=[0.3, 0.25, 0.2, 0.1, 0.15]
    )
    direction = _rotated(np.array([1.0, 0.0]), np.array(rng.uniform(0, 2 * np.pi)))
    left = _rotated(direction, np.array(np.pi / 2))
    standing = kind == "standing"
    start = -direction * _RADIUS_M * (0.5 if standing else 1) + left * rng.uniform(-1.5, 1.5)
    velocity = direction * (0 if standing else rng.uniform(0.4, 0.58))
    turn_rad = rng.choice([-0.3, 0.3]) if kind == "turning" else 0
    companions = {"abreast": [0.75 * left], "file": [-1.4 * direction]}.get(kind, [])
    places = [start, *(start + offset for offset in companions)]
    stay = rng.integers(28, 38)
    return np.array([[0, *place, *velocity, *velocity, turn_rad, stay] for place in places])


def _rotated(vectors: Floats, angle_rad: Floats) -> Floats:
    cos, sin, x, y = np.cos(angle_rad), np.sin(angle_rad), vectors[..., 0], vectors[..., 1]
    return np.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)


def _repulsion(position: Floats, velocity: Floats) -> Floats:
    """(..., N, 2) push away from where the others will be in a step's time."""
    ahead = position + velocity
    away = ahead[..., :, None, :] - ahead[..., None, :, :]
    distance = np.linalg.norm(away, axis=-1, keepdims=True)
    strength = 0.3 * np.exp(-((distance / _PERSONAL_SPACE_M) ** 2))
    push: Floats = (strength * away / (distance + 1e-9)).sum(axis=-2)
    return push


def _forecast(observed: Floats, rng: np.random.Generator, spread_m: float, social: bool) -> Floats:
    """(K, N, 12, 2) forecasts at about the recent velocity. `social` ones avoid the others."""
    back = 4 if social else 1
    recent = (observed[:, -1] - observed[:, -1 - back]) / back
    wished = recent + rng.normal(0, spread_m, (SAMPLES, len(observed), 2))
    position, velocity, path = observed[:, -1] + 0 * wished, wished, []
    for _ in range(12):
        if social:
            velocity = (velocity + wished) / 2 + _repulsion(position, velocity)
        position = position + velocity
        path.append(position)
    return np.stack(path, axis=2)


def _archive(folder: Path) -> bytes:
    """A .tar.gz of a folder's text, with no times or owners so that its bytes repeat."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for path in sorted(folder.rglob("*.txt")):
            member = tarfile.TarInfo(path.relative_to(folder).as_posix())
            member.size = path.stat().st_size
            archive.addfile(member, io.BytesIO(path.read_bytes()))
    return gzip.compress(buffer.getvalue(), mtime=0)
