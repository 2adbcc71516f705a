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
from benchgate.tracks import TRACKS

T = TypeVar("T")


def run_step(
    run: Run, step: Callable[..., T], case: Case[Any], data: Sequence[Any], version: int | None
) -> T | BenchgateError:
    """The step's value, or its error.

    If another test needs the case too, the value waits for it in the run's scratch folder, and not
    in memory. Equal `version`s share a value, and None shares nothing.
    """

    def compute() -> T | BenchgateError:
        progress = replace(run.context.progress, prefix=f"{case.key}: ")
        try:
            return step(case, replace(run.context, progress=progress), *data)
        except BenchgateError as error:
            return error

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


def measure(run: Run, case: Case[Any]) -> Measurement | BenchgateError:
    """All of a case's steps, for a test of another case."""
    values: list[Any] = []
    for step in TRACKS[case.track].steps:
        value: Measurement | BenchgateError = run_step(run, step, case, values, 1)
        if isinstance(value, BenchgateError):
            break
        values.append(value)
    return value
