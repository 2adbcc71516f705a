"""Running a track's steps, each once for a case, however many tests and workers ask for it."""

import pickle
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from filelock import FileLock

from benchgate.io.files import replacing
from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError
from benchgate.model.measurement import Measurement
from benchgate.model.track import Case
from benchgate.plugin.run import Run
from benchgate.runtime.context import Context
from benchgate.tracks import TRACKS

T = TypeVar("T")


def run_step(
    run: Run,
    context: Context,
    step: Callable[..., T],
    case: Case[Any],
    data: Sequence[Any],
    version: int | None,
) -> T | BenchgateError:
    """The step's value, or its error.

    If another test needs the case too, the value waits for it in the run's scratch folder, and not
    in memory. Equal `version`s share a value, and None shares nothing.
    """

    def compute() -> T | BenchgateError:
        progress = replace(context.progress, prefix=f"{case.key}: ")
        try:
            return step(case, replace(context, progress=progress), *data)
        except BenchgateError as error:
            first_seed = case.by_seed and step is not all_seeds
            return type(error)(f"seed {case.entry.current_seed}: {error}") if first_seed else error

    if version is None or not run.is_shared(case):
        return compute()
    path = run.scratch / digest(case.key, step.__module__, step.__qualname__, version)
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            with path.open("rb") as stored:
                value: T | BenchgateError = pickle.load(stored)  # written by this run alone
            return value
        value = compute()
        with replacing(path, durable=False) as file:
            pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
        return value


def context_for(run: Run, case: Case[Any]) -> Context:
    return run.context.remembering() if case.by_seed else run.context


def all_seeds(case: Case[Any], context: Context, first: Measurement) -> Measurement:
    """The step after a track's own: measure the other seeds, and pool them with the first."""
    return TRACKS[case.track].measure(case, context, first)


def measure(run: Run, case: Case[Any]) -> Measurement | BenchgateError:
    """All of a case's steps, for a test of another case."""
    context, values = context_for(run, case), list[Any]()
    for step in TRACKS[case.track].steps:
        value: Measurement | BenchgateError = run_step(run, context, step, case, values, 1)
        if isinstance(value, BenchgateError):
            return value
        values.append(value)
    return run_step(run, context, all_seeds, case, [value], 1) if case.by_seed else value
