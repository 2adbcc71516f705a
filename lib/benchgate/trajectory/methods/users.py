"""Calls a user's function or `torch.nn.Module` on one scene, and checks its answer."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

import numpy as np

from benchgate.model.errors import CrashError, bad_input
from benchgate.runtime.callables import load_callable, users_code
from benchgate.runtime.worker import Worker
from benchgate.trajectory.formats.arrays import FLOAT32_REACH, as_samples
from benchgate.trajectory.formats.padded import scene_probabilities
from benchgate.trajectory.methods.query import Forecast, Own, Query

_load = cache(load_callable)


@contextmanager
def globally_seeded(seed: int | None) -> Iterator[None]:
    """Seed the global generators of Python, numpy and torch, and put them back afterwards."""
    with ExitStack() as stack:
        if seed is not None:
            stack.callback(random.setstate, random.getstate())
            stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
            random.seed(seed)
            np.random.seed(seed)  # noqa: NPY002
            if torch := sys.modules.get("torch"):
                stack.enter_context(torch.random.fork_rng(range(torch.cuda.device_count())))
                torch.manual_seed(seed)
        yield


def ask_apart(worker: Worker, name: str, own: Own, timeout_s: float, query: Query) -> Forecast:
    try:
        return worker.call(_ask_named, name, own, query, timeout_s=timeout_s)
    except CrashError as crash:
        raise CrashError(f"{name} on scene {query.scene}: {crash}") from None


def _ask_named(reference: str, own: Own, query: Query) -> Forecast:
    function = _load(reference, own.folder, bool(own.options), own.seed)
    return ask(function, reference, own.options, query)


def ask(
    function: Callable[..., Any], name: str, options: Mapping[str, Any], query: Query
) -> Forecast:
    """Call a method with its options, and `steps`, `samples` and `rng` if it takes them.

    It returns samples, or a dict of `samples` and `probabilities`.
    """
    where, torch = f"{name} on scene {query.scene}", sys.modules.get("torch")
    module: Any = function if torch and isinstance(function, torch.nn.Module) else None
    if torch and isinstance(function, type) and issubclass(function, torch.nn.Module):
        raise bad_input(name, "a class", "an instance of it, with its weights loaded")
    parameters: Any = ()
    with suppress(ValueError, TypeError):  # compiled functions may have no signature
        parameters = inspect.signature(function if module is None else module.forward).parameters
    extras = {key: getattr(query, key) for key in ("steps", "samples", "rng") if key in parameters}
    extras |= options
    with users_code(where):
        if module is None:
            answer = function(query.observed.copy(), **extras)
        else:
            answer = _forward(module, query, extras, where)
    parts = answer if isinstance(answer, Mapping) else {"samples": answer}
    if "samples" not in parts or parts.keys() - {"samples", "probabilities"}:
        raise bad_input(where, f"the keys {list(parts)}", "samples, and optionally probabilities")
    samples = as_samples(parts["samples"], len(query.observed), query.steps, where, query.axes)
    likely = parts.get("probabilities")
    if likely is not None:
        likely = scene_probabilities(likely, query.axes, samples, where).copy()
    return samples.copy(), likely  # the method may reuse its arrays


def _forward(module: Any, query: Query, extras: Mapping[str, Any], where: str) -> Any:
    """Run a module in evaluation mode, without gradients, and with torch seeded by the scene.

    The input is a tensor of the module's own type and device. Its modes are put back afterwards.
    """
    import torch

    tensors = (t for t in (*module.parameters(), *module.buffers()) if t.is_floating_point())
    like = next(tensors, torch.empty(0, dtype=torch.float64))
    if like.dtype != torch.float64 and np.abs(query.observed).max() > FLOAT32_REACH:
        found = f"coordinates that {like.dtype} cannot hold to a centimetre"
        raise bad_input(where, found, "a local origin, or a module in float64")
    observed = torch.tensor(query.observed, dtype=like.dtype, device=like.device)
    modes, seed = {part: part.training for part in module.modules()}, int(query.rng.integers(2**63))
    on_gpu = [like.device] if like.is_cuda else []
    try:
        with torch.no_grad(), torch.random.fork_rng(on_gpu):
            (torch if on_gpu else torch.default_generator).manual_seed(seed)
            return module.eval()(observed, **extras)
    finally:
        for part, training in modes.items():
            part.training = training
