"""The worker's side: load one model, and answer for one image at a time."""

import functools
import inspect
import json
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
from benchgate.perception.backends import watching
from benchgate.perception.backends.answers import Answer, as_detections, as_poses, ask
from benchgate.perception.backends.registry import method
from benchgate.perception.geometry.camera import Camera
from benchgate.runtime.callables import load_callable, users_code


@dataclass(frozen=True)
class Job:
    """The model to run: an adapter and its weights, or a user's callable and its folder.

    The answers of a `lasting` job are kept across runs, so what they depend on is watched.
    `options` are the callable's keywords, as JSON.
    """

    name: str
    weights: tuple[str, ...]
    device: str
    folder: str
    lasting: bool
    options: str = "{}"
    seed: int | None = None


def answer(
    job: Job,
    pixels: bytes,
    shape: tuple[int, ...],
    camera_fields: dict[str, Any] | None,
    prompts: dict[str, int] | None,
    where: str,
) -> tuple[bytes, list[str]]:
    """Detections for each prompt, or without prompts a depth map; and the new dependencies.

    `prompts` says how many instances of each a network is asked for.
    """
    model, no_gradients = _load(job, "depth" if prompts is None else "detectors")
    image = np.frombuffer(pixels, np.uint8).reshape(*shape, 3).copy()
    start = time.perf_counter()
    with users_code(where), no_gradients():
        if prompts is None:
            camera = Camera(**camera_fields) if camera_fields else None
            array = as_array(model(image, camera), where).squeeze()
            if array.ndim != 2:
                raise bad_input(where, f"a map of shape {array.shape}", f"{shape}")
            facts = {"relative": bool(job.weights) and getattr(model, "relative", False)}
            result = Answer(facts | {"time_s": time.perf_counter() - start}, array.astype("<f4"))
        else:
            found = (
                model(image, prompts) if job.weights else ask(model, image, list(prompts), where)
            )
            time_s = time.perf_counter() - start
            result = Answer.of_detections([as_detections(f, shape, where) for f in found], time_s)
    return result.encode(), watching.new_dependencies() if job.lasting else []


def poses(
    job: Job,
    pixels: bytes,
    shape: tuple[int, ...],
    camera_fields: dict[str, Any],
    depth: bytes,
    objects: dict[Any, int | None],
    where: str,
) -> tuple[bytes, list[str]]:
    """A pose estimator's answer, and the new dependencies. It gets `depth_m` if it names that."""
    estimator = _load(job, "")[0]
    image = np.frombuffer(pixels, np.uint8).reshape(*shape, 3).copy()
    extra = {}
    if "depth_m" in (taken := inspect.signature(estimator).parameters):
        if depth:
            extra["depth_m"] = np.frombuffer(depth, "<f4").reshape(shape).copy()
        elif taken["depth_m"].default is inspect.Parameter.empty:
            raise bad_input(where, "no sensor's depth", "one, as the estimator takes `depth_m`")
    start = time.perf_counter()
    with users_code(where):
        found = as_poses(estimator(image, Camera(**camera_fields), objects, **extra), where)
    result = Answer.of_poses(found, time.perf_counter() - start)
    return result.encode(), watching.new_dependencies() if job.lasting else []


@functools.cache
def _load(job: Job, module: str) -> tuple[Any, Callable[[], AbstractContextManager[Any]]]:
    if not job.weights:
        sys.dont_write_bytecode = True  # bytecode hides an edit made within the same second
        if job.lasting:
            watching.watch_opened_files()
            watching.watch_lookups()
        options = json.loads(job.options)
        function = load_callable(job.name, Path(job.folder), bool(options), job.seed)
        return functools.partial(function, **options), nullcontext
    with users_code(f"loading {job.name}"):
        import torch

        from benchgate.perception.backends.networks.loading import full_precision, pick_device

        full_precision()
        adapter = resolve_name(f"{__package__}.networks.{module}:{method(job.name).adapter}")
        watching.watch_opened_files()  # a network's own code and settings may lie beside it
        return adapter(pick_device(job.device), *job.weights), torch.no_grad
