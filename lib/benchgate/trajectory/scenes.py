"""A window of raw tracks, a scene with its forecasts, and the limits on both."""

from dataclasses import dataclass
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


@dataclass(frozen=True)
class Window:
    """The N agents, in ascending id order, that are present in all O + T `frames`.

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
class Scene:
    """K forecasts (K, N, T, 2) of N agents, with their true future (N, T, 2).

    `paths` (N, O + T, 2) are the whole true paths, at the precision of the raw tracks, if the past
    is known. `place` is what an error about the scene points to.
    """

    sequence: str
    frame: int
    agents: Ints
    samples: Floats
    truth: Floats
    paths: Floats | None
    place: str

    @property
    def id(self) -> str:
        return f"{self.sequence}/{self.frame}"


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
