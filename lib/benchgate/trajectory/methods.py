"""Forecasting methods that benchgate runs itself. A method sees the observed steps only."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded
from benchgate.model.errors import CrashError, bad_input
from benchgate.runtime.callables import load_callable, users_code
from benchgate.runtime.worker import Worker
from benchgate.trajectory.scenes import as_samples, check_size

GROUND_TRUTH = "ground_truth"
HEADING_NOISE_RAD = np.radians(25)
VELOCITY_NOISE_M = 0.01

Method = str | Callable[..., Any]


class Query(NamedTuple):
    """One scene's (N, O, 2) observed positions, in units of `m_per_unit` metres."""

    scene: str
    observed: Floats
    steps: int
    samples: int
    seed: int
    m_per_unit: float

    @property
    def rng(self) -> np.random.Generator:
        return seeded(self.seed, self.scene)


def constant_velocity(query: Query) -> Floats:
    """One sample, which repeats the last observed step."""
    return _extrapolate(query, _last_step(query)[None])


def constant_velocity_sampled(query: Query) -> Floats:
    """Each sample turns the last step by a normal angle, after Schöller et al. (2020).

    A centimetre of noise on the step keeps the samples of a standing agent apart.
    """
    (dx, dy), rng = _last_step(query).T, query.rng
    check_size(query.scene, query.samples, len(dx), query.steps)
    angle = rng.normal(0, HEADING_NOISE_RAD, (query.samples, len(dx)))
    cos, sin = np.cos(angle), np.sin(angle)
    step = np.stack([cos * dx - sin * dy, sin * dx + cos * dy], axis=-1)
    return _extrapolate(
        query, step + rng.normal(0, VELOCITY_NOISE_M / query.m_per_unit, step.shape)
    )


_FORECASTERS = {
    method.__name__: method for method in (constant_velocity, constant_velocity_sampled)
}
BUILT_IN = (*_FORECASTERS, GROUND_TRUTH)


@contextmanager
def forecaster(
    method: Method, folder: Path, timeout_s: float
) -> Iterator[Callable[[Query], Floats]]:
    """A function from a query to (K, N, T, 2) samples.

    A method named as `package.module:callable` runs in a process of its own, which holds no future
    positions and whose crash or hang costs one case.
    """
    if not isinstance(method, str):
        yield lambda query: _ask(method, getattr(method, "__name__", "the method"), query)
    elif method in _FORECASTERS:
        yield _FORECASTERS[method]
    else:
        with Worker() as worker:

            def ask(query: Query) -> Floats:
                try:
                    return worker.call(_ask_named, method, folder, query, timeout_s=timeout_s)
                except CrashError as crash:
                    raise CrashError(f"{method} on scene {query.scene}: {crash}") from None

            yield ask


def _last_step(query: Query) -> Floats:
    if query.observed.shape[1] < 2:
        raise bad_input("observed_steps", "1", "at least 2, to measure a velocity")
    step: Floats = query.observed[:, -1] - query.observed[:, -2]
    return step


def _extrapolate(query: Query, step: Floats) -> Floats:
    ahead = np.arange(1, query.steps + 1)[:, None]
    samples: Floats = query.observed[:, -1:] + step[:, :, None] * ahead
    return samples


_load = cache(load_callable)


def _ask_named(reference: str, folder: Path, query: Query) -> Floats:
    return _ask(_load(reference, folder), reference, query)


def _ask(function: Callable[..., Any], name: str, query: Query) -> Floats:
    """Pass `steps`, `samples` and `rng` to a function that has parameters of those names."""
    parameters: Any = ()
    with suppress(ValueError, TypeError):  # compiled functions may have no signature
        parameters = inspect.signature(function).parameters
    extras = {key: getattr(query, key) for key in ("steps", "samples", "rng") if key in parameters}
    where = f"{name} on scene {query.scene}"
    with users_code(where):
        answer = function(query.observed.copy(), **extras)
    return as_samples(answer, len(query.observed), query.steps, where).copy()  # it may be reused
