"""Everything that calls pybullet. Its modules are imported in worker processes only.

The worker imports them through `run`, so that the client needs no native code of its own.
"""

import importlib
import importlib.metadata
import importlib.util
from collections.abc import Generator, Sequence
from functools import cache
from typing import Any

from benchgate.model.errors import BenchgateError, CrashError, UnavailableError
from benchgate.runtime.context import Context

TIMEOUT_S = 300.0

_INSTALL = "simulation needs pybullet: in benchgate's checkout, run pip install '.[sim]'"


def version() -> str:
    """pybullet's version, without importing it. Raises UnavailableError where it is absent."""
    if importlib.util.find_spec("pybullet") is None:
        raise UnavailableError(_INSTALL)
    return _installed_version()


@cache
def _installed_version() -> str:
    try:
        return importlib.metadata.version("pybullet")
    except importlib.metadata.PackageNotFoundError:
        raise UnavailableError(_INSTALL) from None


def run(
    module: str, tasks: Sequence[Any], context: Context
) -> Generator[tuple[int, Any | CrashError], None, None]:
    """Call `perform` of one of this package's modules on each task, as `Executor.map` does."""
    calls = [(module, version(), task) for task in tasks]
    return context.executor.map(_perform, calls, timeout_s=TIMEOUT_S)


def _perform(call: tuple[str, str, Any]) -> Any:
    module, clients_version, task = call
    if version() != clients_version:
        raise BenchgateError(f"a worker has pybullet {version()}; the client has {clients_version}")
    try:
        importlib.import_module("pybullet")
    except ImportError as error:
        raise UnavailableError(f"{_INSTALL} ({error})") from None
    return importlib.import_module(f"{__name__}.{module}").perform(task)
