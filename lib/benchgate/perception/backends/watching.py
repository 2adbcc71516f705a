"""In a worker: noting what on disk a model's answers depend on.

A dependency is `kind:path`. The kinds are `content` (a file that was opened or imported), `status`
(a path that was tested or a link that was read), `listing` (a folder), `modules` (a folder that
imports searched) and `packages` (a site-packages folder, which stands for all it holds).
"""

import functools
import importlib
import importlib.util
import os
import site
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

_seen: set[tuple[str, str]] = set()
_written: set[str] = set()
_reported: set[tuple[str, str]] = set()


def watch_opened_files() -> None:
    sys.addaudithook(_note_event)


def watch_lookups() -> None:
    """Also note tests of paths, which Python does not audit, and what safetensors opens."""
    for name in ("stat", "lstat", "readlink", "access"):
        setattr(os, name, _noting("status", getattr(os, name)))
    for name in ("listdir", "scandir"):
        setattr(os, name, _noting("listing", getattr(os, name)))
    if importlib.util.find_spec("safetensors") is not None:
        library = importlib.import_module("safetensors")
        vars(library)["safe_open"] = _noting("content", library.safe_open)


def new_dependencies() -> list[str]:
    """The dependencies that no earlier call has returned, but for files that the model wrote."""
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    files = {file for names in modules if isinstance(file := names.get("__file__"), str)}
    fresh = ({("content", file) for file in files} | _seen) - _reported
    _reported.update(fresh)
    installed = tuple(f"{path}{os.sep}" for path in (*site.getsitepackages(), str(site.USER_SITE)))
    system = (os.path.dirname(os.__file__), "/proc/", "/sys/", "/dev/")  # noqa: PTH120
    ours = f"{Path(__file__).parents[2]}{os.sep}"
    found = set()
    for kind, path in fresh:
        folder = next((folder for folder in installed if f"{path}{os.sep}".startswith(folder)), "")
        if "__pycache__" in path or path in _written or not Path(path).is_absolute():
            continue
        if folder and not path.startswith(ours):
            found.add(f"packages:{folder}")
        elif folder or not path.startswith(system):
            found.add(f"{kind}:{path}")
    return sorted(found)


def _absolute(path: object) -> str:
    """A path made absolute, with any `..` kept as it may follow a link. "" for a descriptor."""
    if not isinstance(path, str | bytes | os.PathLike):
        return ""
    name = os.fsdecode(path)
    return os.path.join(os.getcwd(), name) if name[:1] != os.sep else name  # noqa: PTH109, PTH118


def _note_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_CREAT):
        _written.add(_absolute(arguments[0]))
    elif event in {"open", "os.listdir"}:
        _seen.add(("content" if event == "open" else "modules", _absolute(arguments[0])))


def _noting(kind: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def noting(*arguments: Any, **keywords: Any) -> Any:
        named = keywords.get("path", keywords.get("filename", "."))
        _seen.add((kind, _absolute(arguments[0] if arguments else named)))
        return function(*arguments, **keywords)

    return staticmethod(noting)  # a class that keeps a built-in function does not bind it
