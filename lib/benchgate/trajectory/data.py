"""The track's data: `Scenes`, which every reader returns and every metric takes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from benchgate.model.arrays import Floats, Ints, as_array
from benchgate.model.errors import bad_input, check_limit

MAX_AGENTS = 2_000
MAX_SAMPLES = 10_000
MAX_STEPS = 1_000
MAX_POINTS = 10_000_000
MAX_COORDINATE = 1e9
MAX_ID = 2**53

_BATCH_POINTS = 2**17


@dataclass(frozen=True)
class Window:
    """A scene to forecast: the N agents, by ascending id, present in all O + T `frames`.

    `observed` is (N, O, 2) and `truth`, the future, is (N, T, 2).
    """

    sequence: str
    frames: Ints
    agents: Ints
    observed: Floats
    truth: Floats

    @property
    def frame(self) -> int:
        """The last observed frame, which names the scene."""
        return int(self.frames[self.observed.shape[1] - 1])

    @property
    def paths(self) -> Floats:
        """(N, O + T, 2): the observed steps, then the future."""
        return np.concatenate([self.observed, self.truth], axis=1)


@dataclass(frozen=True)
class Scenes:
    """One scene or several, with their A agents along one axis. Iterate to get each scene alone.

    `ids` and `sizes`, the numbers of agents, have an entry for each scene. `samples` (K, A, T, 2)
    are the forecasts and `truth` (A, T, 2) is the future. `paths` (A, O + T, 2) are the whole true
    paths at the precision of the raw tracks, if the past is known. Positions are on the ground
    plane, in units of `m_per_unit` metres.
    """

    ids: Sequence[str]
    sizes: Ints
    agents: Ints
    samples: Floats
    truth: Floats
    paths: Floats | None = None
    m_per_unit: float = 1.0

    @classmethod
    def one(cls, name: str, agents: Ints, *arrays: Any) -> "Scenes":
        return cls([name], np.array([len(agents)]), agents, *arrays)

    @property
    def id(self) -> str:
        """The id of a single scene, like `biwi_eth/870`."""
        (name,) = self.ids
        return name

    @property
    def observed(self) -> Floats | None:
        """(A, O, 2) positions before the forecast, if they are known."""
        return None if self.paths is None else self.paths[:, : -self.truth.shape[1]]

    def __iter__(self) -> Iterator["Scenes"]:
        return map(self.scene, range(len(self.ids)))

    def scene(self, index: int) -> "Scenes":
        start = self.sizes[:index].sum()
        rows = slice(start, start + self.sizes[index])
        paths = None if self.paths is None else self.paths[rows]
        arrays = self.samples[:, rows], self.truth[rows], paths, self.m_per_unit
        return Scenes.one(self.ids[index], self.agents[rows], *arrays)

    def in_unit(self, m_per_unit: float) -> "Scenes":
        factor = self.m_per_unit / m_per_unit
        if factor == 1:
            return self
        paths = None if self.paths is None else self.paths * factor
        samples, truth = self.samples * factor, self.truth * factor
        return replace(self, samples=samples, truth=truth, paths=paths, m_per_unit=m_per_unit)


def batched(stream: Iterable[Scenes]) -> Iterator[Scenes]:
    """Join scenes of one unit: enough to hide numpy's overhead, few enough to stay in the cache."""
    parts: list[Scenes] = []
    points = 0
    for part in stream:
        if parts and (points >= _BATCH_POINTS or (part.paths is None) != (parts[0].paths is None)):
            yield _joined(parts)
            parts, points = [], 0
        parts.append(part)
        points += part.samples.size // 2
    if parts:
        yield _joined(parts)


def _joined(parts: Sequence[Scenes]) -> Scenes:
    names = ("sizes", "agents", "truth", "paths")
    known = (name for name in names if getattr(parts[0], name) is not None)
    arrays: dict[str, Any] = {n: np.concatenate([getattr(p, n) for p in parts]) for n in known}
    # With x and y apart in memory, every later pass reads contiguously.
    planes = np.empty((2, len(parts[0].samples), *arrays["truth"].shape[:2]))
    samples = np.concatenate([p.samples for p in parts], axis=1, out=np.moveaxis(planes, 0, 3))
    return replace(parts[0], ids=[n for p in parts for n in p.ids], samples=samples, **arrays)


def check_size(where: object, samples: int, agents: int, steps: int) -> None:
    check_limit(where, samples, MAX_SAMPLES, "samples")
    check_limit(where, agents, MAX_AGENTS, "agents in one scene")
    check_limit(where, steps, MAX_STEPS, "steps")
    check_limit(where, samples * agents * steps, MAX_POINTS, "predicted points in one scene")


def as_positions(value: Any, where: object) -> Floats:
    """Finite float64 coordinates from an array, a list or a tensor."""
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        array = np.asarray(as_array(value, str(where)), dtype=np.float64)
    usable = np.abs(array) <= MAX_COORDINATE
    if not usable.all():
        index = tuple(np.argwhere(~usable)[0].tolist())
        expected = f"finite coordinates within ±{MAX_COORDINATE:g}"
        raise bad_input(where, f"{array[index]} at index {index}", expected)
    return array


def as_paths(value: Any, where: object) -> Floats:
    """Checked (N, T, 2) positions."""
    paths = as_positions(value, where)
    if paths.ndim != 3 or paths.shape[2] != 2 or not paths.size:
        raise bad_input(where, f"the shape {paths.shape}", "(agents, steps, 2)")
    check_size(where, 1, *paths.shape[:2])
    return paths


def as_samples(value: Any, agents: int, steps: int, where: object) -> Floats:
    """Checked (K, N, T, 2) forecasts. (N, T, 2) is one sample."""
    array = as_array(value, str(where))
    if array.ndim not in (3, 4) or array.shape[-3:] != (agents, steps, 2) or not array.size:
        expected = f"(samples, {agents}, {steps}, 2): samples, agents, steps, then x and y"
        raise bad_input(where, f"the shape {array.shape}", expected)
    samples = array.reshape(-1, agents, steps, 2)
    check_size(where, *samples.shape[:3])
    return as_positions(samples, where)
