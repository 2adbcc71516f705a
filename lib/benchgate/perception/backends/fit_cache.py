"""Shape fits through the cache. They take most of a depth case's time, and seldom change."""

import pickle
import time
from collections.abc import Callable
from dataclasses import astuple, is_dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.runtime.cache import Cache

_KIND = "perception-fits"


def cached_fit(store: Cache, fit: Callable[..., Any], *arguments: Any) -> tuple[Floats, float]:
    """The numbers that `fit` returns, as one row, and the seconds that it took when it ran."""
    key = digest(_code(), fit.__name__, *map(_content, arguments)) if store.folder else ""
    if stored := store.get(_KIND, [key]).get(key):
        row = np.frombuffer(stored)
    else:
        start = time.perf_counter()
        row = np.hstack([*fit(*arguments), time.perf_counter() - start])
        store.put(_KIND, {key: row.tobytes()})
    return row[:-1], row[-1]


def _content(argument: Any) -> object:
    """What identifies an argument. Of a dataclass, its fields without its cached properties."""
    if is_dataclass(argument) and not isinstance(argument, type):
        return pickle.dumps((type(argument).__name__, astuple(argument)))
    return argument if isinstance(argument, np.ndarray) else pickle.dumps(argument)


@cache
def _code() -> str:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return digest(version("numpy"), version("scipy"), *(path.read_bytes() for path in sources))
