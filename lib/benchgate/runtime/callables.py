"""A user's own method, detector or backend, named as `package.module:callable`."""

import importlib
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

from benchgate.model.errors import BenchgateError, InputError, bad_input


def is_reference(text: str) -> bool:
    return re.fullmatch(r"[\w.]+:[\w.]+", text) is not None


def load_callable(reference: str, folder: Path) -> Callable[..., Any]:
    """Import from the environment or from `folder`, the suite file's."""
    module, _, attribute = reference.partition(":")
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    with users_code(f"importing {reference}"):
        found: Any = reduce(getattr, attribute.split("."), importlib.import_module(module))
    if not callable(found):
        raise bad_input(reference, f"a {type(found).__name__}", "a callable")
    function: Callable[..., Any] = found
    return function


@contextmanager
def users_code(doing: str) -> Iterator[None]:
    """Report what a user's code raises, or its attempt to exit, as an error of the case."""
    try:
        yield
    except BenchgateError:
        raise
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        ours = frame.filename.startswith("<") or frame.filename == __file__
        place = "" if ours else f" ({frame.filename}, line {frame.lineno})"
        raise InputError(f"{doing} raised {type(error).__name__}: {error}{place}") from None
