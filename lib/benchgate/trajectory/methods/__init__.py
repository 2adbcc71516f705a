"""Forecasting methods that benchgate runs itself. A method sees the observed steps only."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from benchgate.model.arrays import Floats
from benchgate.model.errors import CrashError
from benchgate.runtime.callables import load_callable, users_code
from benchgate.runtime.worker import Worker
from benchgate.trajectory.data import as_samples
from benchgate.trajectory.methods.constant_velocity import constant_velocity, with_noise
from benchgate.trajectory.methods.query import Forecaster, Query

GROUND_TRUTH = "ground_truth"
FORECASTERS = {"constant_velocity": constant_velocity, "constant_velocity_sampled": with_noise}
BUILT_IN = (*FORECASTERS, GROUND_TRUTH)

Method = str | Callable[..., Any]


@contextmanager
def forecaster(method: Method, folder: Path, timeout_s: float) -> Iterator[Forecaster]:
    """A method named as `package.module:callable` is imported from `folder`, in its own process.

    That process holds no future positions, and its crash or hang costs one case.
    """
    if not isinstance(method, str):
        yield partial(_ask, method, getattr(method, "__name__", "the method"))
    elif method in FORECASTERS:
        yield FORECASTERS[method]
    else:
        with Worker() as worker:
            yield partial(_ask_apart, worker, method, folder, timeout_s)


def _ask_apart(worker: Worker, name: str, folder: Path, timeout_s: float, query: Query) -> Floats:
    try:
        return worker.call(_ask_named, name, folder, query, timeout_s=timeout_s)
    except CrashError as crash:
        raise CrashError(f"{name} on scene {query.scene}: {crash}") from None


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
