"""The worker's side: load one model, answer for one image at a time, report what was read."""

import functools
import importlib
import importlib.util
import os
import site
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from benchgate.model.arrays import as_array
from benchgate.model.errors import bad_input
from benchgate.perception.backends.answers import Answer
from benchgate.perception.backends.registry import method
from benchgate.perception.data import Detection
from benchgate.perception.geometry.camera import Camera
from benchgate.runtime.callables import load_callable, users_code

_read: set[str] = set()
_written: set[str] = set()
_reported: set[str] = set()


@dataclass(frozen=True)
class Job:
    """An adapter with its weights, or a user's callable with the folder to import it from."""

    name: str
    weights: tuple[str, ...]
    device: str
    folder: str


def answer(
    job: Job, pixels: bytes, camera_fields: dict[str, Any], prompts: list[str] | None, where: str
) -> tuple[list[bytes], list[str]]:
    """A detection per prompt, or without prompts a depth map; and the files newly depended on."""
    model, no_gradients = _load(job)
    camera = Camera(**camera_fields)
    image = np.frombuffer(pixels, np.uint8).reshape(*camera.shape, 3).copy()
    start = time.perf_counter()
    with users_code(where), no_gradients():
        if prompts is None:
            array = as_array(model(image, camera), where).squeeze()
            if array.shape != camera.shape:
                raise bad_input(where, f"a map of shape {array.shape}", f"{camera.shape}")
            facts = {"relative": bool(job.weights) and model.relative}
            answers = [Answer(facts | {"time_s": time.perf_counter() - start}, array.astype("<f4"))]
        else:
            found = model(image, prompts) if job.weights else [model(image, *prompts)]
            time_s = (time.perf_counter() - start) / len(prompts)
            detections = (as_detection(one, camera.shape, where) for one in found)
            answers = [Answer.of_detection(detection, time_s) for detection in detections]
    return [one.encode() for one in answers], _new_dependencies()


def as_detection(answer: Any, shape: tuple[int, ...], where: str) -> Detection | None:
    """Interpret what a user's detector returned for an image of the given (H, W)."""
    if answer is None:
        return None
    if isinstance(answer, Detection):
        if answer.mask_shape not in {None, shape}:
            raise bad_input(where, f"a mask of shape {answer.mask_shape}", f"the image's {shape}")
        found = answer
    else:
        array = as_array(answer, where).squeeze()
        if array.shape == shape:
            return Detection.of_mask(array)
        if array.shape not in {(2,), (4,)}:
            expected = f"None, (u, v), (u0, v0, u1, v1), a mask of shape {shape} or a Detection"
            raise bad_input(where, f"an array of shape {array.shape}", expected)
        first, second = map(float, array[:2])
        found = Detection.of_box(array) if len(array) == 4 else Detection((first, second))
    return found if np.isfinite([*found.uv, *(found.box or ())]).all() else None


@functools.cache
def _load(job: Job) -> tuple[Any, Callable[[], AbstractContextManager[Any]]]:
    if not job.weights:
        sys.dont_write_bytecode = True  # bytecode hides an edit made within the same second
        sys.addaudithook(_note_open)
        _note_safetensors()
        return load_callable(job.name, Path(job.folder)), nullcontext
    with users_code(f"loading {job.name}"):
        import torch

        from benchgate.perception.backends.networks.loading import pick_device

        adapter = resolve_name(f"{__package__}.networks.{method(job.name).adapter}")
        return adapter(pick_device(job.device), *job.weights), torch.no_grad


def _note_open(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and isinstance(arguments[0], str | bytes | os.PathLike):
        path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100 (pathlib raises events)
        (_written if arguments[2] & (os.O_WRONLY | os.O_CREAT) else _read).add(path)


def _note_safetensors() -> None:
    """That library opens weights in native code, which the audit hook does not see."""
    if importlib.util.find_spec("safetensors") is not None:
        library = importlib.import_module("safetensors")
        safe_open = library.safe_open

        def noting(filename: Any, *arguments: Any, **keywords: Any) -> Any:
            _note_open("open", (filename, "r", os.O_RDONLY))
            return safe_open(filename, *arguments, **keywords)

        vars(library)["safe_open"] = noting


def _new_dependencies() -> list[str]:
    """The modules imported and files read. A site-packages folder stands for all it holds."""
    modules = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    files = {file for names in modules if isinstance(file := names.get("__file__"), str)}
    fresh = (files | _read) - _written - _reported
    _reported.update(fresh)
    installed = tuple(f"{path}{os.sep}" for path in (*site.getsitepackages(), str(site.USER_SITE)))
    system = (os.path.dirname(os.__file__), "/proc/", "/sys/", "/dev/")  # noqa: PTH120
    ours = f"{Path(__file__).parents[2]}{os.sep}"
    paths = set()
    for file in fresh:
        folder = next((folder for folder in installed if file.startswith(folder)), None)
        if "__pycache__" in file or not Path(file).is_absolute():
            continue
        if folder and not file.startswith(ours):
            paths.add(folder)
        elif folder or not file.startswith(system):
            paths.add(file)
    return sorted(paths)
