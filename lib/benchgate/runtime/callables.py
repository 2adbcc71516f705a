"""A user's own method, detector or backend, named as `package.module:callable`."""

from __future__ import annotations

import importlib
import importlib.util
import os
import random
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchgate.model.errors import BenchgateError, InputError, bad_input


class _CurrentFolder:
    """Finds modules in the current folder, after everywhere else.

    On `sys.path` that folder would beat a suite's folders that have no `__init__`.
    """

    folder = ""

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return None if path else PathFinder.find_spec(name, [cls.folder])


def is_reference(text: str) -> bool:
    return re.fullmatch(r"[\w.]+:[\w.]+", text) is not None


def load_callable(
    reference: str, folder: Path, in_folder: bool = False, seed: int | None = None
) -> Callable[..., Any]:
    """Import from `folder`, the suite file's; else from the environment or the current folder.

    The standard library stays first on the path, so that a user's `random.py` breaks nothing.
    `in_folder` makes that folder the current one, for a callable whose options may be paths.
    `seed` is for `seed_generators`. Call this in a worker only.
    """
    (module, _, attribute), folder = reference.partition(":"), folder.absolute()
    library = [path for path in sys.path if _is_standard_library(path)]
    rest = [path for path in sys.path if Path(path).absolute() != Path.cwd()]
    sys.path[:] = dict.fromkeys([*library, str(folder), *rest])
    _CurrentFolder.folder = str(Path.cwd())
    if _CurrentFolder not in sys.meta_path:
        sys.meta_path.append(_CurrentFolder)
    sys.dont_write_bytecode = True  # bytecode hides an edit made within the same second
    if in_folder:
        os.chdir(folder)
    with users_code(f"importing {reference}"):
        found: Any = reduce(getattr, attribute.split("."), _import(module, folder))
    if not callable(found):
        raise bad_input(reference, f"a {type(found).__name__}", "a callable")
    if seed is not None:
        seed_generators(seed)
    function: Callable[..., Any] = found
    return function


def seed_generators(seed: int) -> None:
    """Seed the global generators of Python, numpy and torch, from which a user's code may draw."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def _is_standard_library(path: str) -> bool:
    home = Path(os.__file__).parent
    return Path(path) in (home, home / "lib-dynload")


def _import(name: str, folder: Path) -> ModuleType:
    """The module in `folder` if there is one, even where Python would find another first."""
    stem = folder.joinpath(*name.split("."))
    own = next((f for f in (stem / "__init__.py", stem.with_suffix(".py")) if f.is_file()), None)
    if own is None:
        return importlib.import_module(name)
    top = importlib.util.find_spec(name.partition(".")[0])
    places = [*(top.submodule_search_locations or [top.origin or ""])] if top else []
    if any(place and Path(place).parent.resolve() == folder.resolve() for place in places):
        return importlib.import_module(name)
    if "." in name or own.parent != folder:
        raise InputError(f"{own}: another module is already named {name.split('.')[0]}; rename it")
    spec = importlib.util.spec_from_file_location(f"{name}_beside_the_suite", own)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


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
