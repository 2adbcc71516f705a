"""benchgate's own errors. Each is shown as its message alone, without a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class BenchgateError(Exception):
    """Something the user can act on."""


class InputError(BenchgateError, ValueError):
    """A file, setting or array cannot be scored."""


class UnavailableError(BenchgateError):
    """An optional package or a model's weights are absent. The case skips with this message."""


class StorageError(BenchgateError):
    """A file could not be written."""


class CrashError(BenchgateError):
    """A worker process died or stopped answering."""


def bad_input(where: object, found: str, expected: str) -> InputError:
    """Name the file, line or item, what was found there and what was expected."""
    return InputError(f"{where}: found {found}; expected {expected}")


@contextmanager
def prefixed(where: str) -> Iterator[None]:
    """Put `where` in front of the message of any of these errors, which keeps its kind."""
    try:
        yield
    except BenchgateError as error:
        raise type(error)(f"{where}: {error}") from None


def check_limit(where: object, found: int, limit: int, what: str) -> None:
    """Refuse a count of `what` (a plural noun) that is past its limit."""
    if found > limit:
        raise bad_input(where, f"{found:,} {what}", f"at most the limit of {limit:,}")


def suggest(name: str, known: Iterable[str]) -> str:
    """Point to the known name nearest to a misspelt one, or list them all."""
    names = sorted(known)
    nearest = difflib.get_close_matches(name, names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else f"choose from {', '.join(names)}"
