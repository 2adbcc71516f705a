"""Compiling loops with numba. Importing this takes a second, so do it only when one is needed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile a function with numba, and keep its machine code on disk.

    That is kept until the function's own file changes, so call no other file's.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # numba has nowhere to keep the machine code
        return cast(F, numba.njit(**options)(function))
