"""Simulating many grasps: cached one by one, spread over the executor, isolated from crashes."""

import hashlib
import math
import platform
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import numpy as np

from benchgate.grasp.data import Grasps, Simulation, Status
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.physical import Physics
from benchgate.grasp.geometry.gripper import Gripper
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.notes import notes_by_shape
from benchgate.grasp.poses import LONG_REACH_M, USUAL_REACH_M
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError, CrashError, InputError
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context
from benchgate.runtime.pool import standing_executor
from benchgate.runtime.progress import Progress

K = TypeVar("K")

Batch = tuple[ObjectModel, Grasps]

_CACHE = "grasp-simulation"
_FEWEST_TASKS = 16
_STORE_EVERY_S = 2.0


def simulate(
    model: ObjectModel,
    centres_m: Any,
    quaternions: Any,
    *,
    gripper: Gripper | None = None,
    physics: Physics | None = None,
    widths_m: Any = None,
    retreat_m: float | None = None,
    shortcuts: bool = True,
    context: Context | None = None,
) -> Simulation:
    """Try (N, 3) centres with (N, 4) quaternions, w first, on one object, each in a fresh world.

    With `physics` this is physical simulation in MuJoCo, and without it GPNet's protocol. The
    gripper starts `retreat_m` behind each centre, along the grasp's own +z: by default 15 mm for
    GPNet's and none for a real one. (N,) `widths_m` place a fixed jaw. Arguments may be arrays or
    tensors. By default all cores are used, by workers that stay for the next call, and no status is
    cached. The result's notes are also issued as warnings.
    """
    engine = choose_engine(gripper, physics, retreat_m, shortcuts)
    reach_m = LONG_REACH_M if physics else USUAL_REACH_M
    batch = model, Grasps.of(centres_m, quaternions, None, widths_m, reach_m=reach_m)
    found = simulate_batches(engine, {0: batch}, context or Context(executor=standing_executor()))
    for note in found[0].notes:
        warnings.warn(f"{model.source}: {note}", stacklevel=2)
    return found[0]


def simulate_batches(
    engine: Engine,
    batches: Mapping[K, Batch],
    context: Context,
    label: str = "simulating",
    *,
    keep_going: bool = False,
) -> dict[K, Simulation]:
    """Simulate each batch. An unfit object is an error or, with `keep_going`, its batch's fault."""
    engine.version()
    loaded = engine.load([model for model, _ in batches.values()], context)
    poses = {name: engine.place(grasps) for name, (_, grasps) in batches.items()}
    bodies, refusals = {}, {}
    for name, body in zip(batches, loaded, strict=True):
        if isinstance(body, Body):
            bodies[name] = body
        elif keep_going:
            refusals[name] = body
        else:
            raise InputError(str(body))
    keys = {name: _keys(engine, body, poses[name]) for name, body in bodies.items()}
    known, errors = _statuses(engine, bodies, poses, keys, context, label)

    simulations, crashed = {}, bytes([Status.SIMULATOR_CRASHED])
    for name, (_, grasps) in batches.items():
        lost = {row: errors[key] for row, key in enumerate(keys.get(name, ())) if key not in known}
        refused = (error for error in lost.values() if isinstance(error, InputError))
        refusal = refusals.get(name) or next(refused, None)
        if refusal and not keep_going:
            raise refusal
        if refusal:
            statuses = np.full(len(grasps), Status.NOT_SIMULATED, dtype=np.uint8)
            simulations[name] = Simulation(poses[name], statuses, [str(refusal)])
            continue
        statuses = np.array([known.get(key, crashed)[0] for key in keys[name]], dtype=np.uint8)
        notes = [*bodies[name].notes, *engine.remarks(bodies[name], grasps, statuses)]
        faults = [f"grasp {row}: {crash}" for row, crash in lost.items()]
        simulations[name] = Simulation(poses[name], statuses, faults, notes)
    return simulations


def list_faults(simulations: Mapping[str, Simulation]) -> list[str]:
    return [f"{shape}, {fault}" for shape, own in simulations.items() for fault in own.faults]


def list_notes(simulations: Mapping[str, Simulation]) -> list[str]:
    return notes_by_shape({shape: own.notes for shape, own in simulations.items()})


def _statuses(
    engine: Engine,
    bodies: Mapping[K, Body],
    poses: Mapping[K, Floats],
    keys: Mapping[K, list[str]],
    context: Context,
    label: str,
) -> tuple[dict[str, bytes], dict[str, BenchgateError]]:
    """Simulate what the cache lacks, storing results as they arrive so that a stop loses little."""
    known = context.cache.get(_CACHE, (key for own in keys.values() for key in own))
    claimed, wanted = set(known), {}
    for name, own in keys.items():
        wanted[name] = [*{key: row for row, key in enumerate(own) if key not in claimed}.values()]
        claimed.update(own)

    total, errors, (fewest, most) = len(claimed) - len(known), {}, engine.batch_grasps
    progress = context.progress if total else Progress()
    with progress(label, total, "grasp") as advance, _storing(context.cache) as store:
        # The rows of a task that crashed are tried again one by one, to find the grasp at fault.
        for size in (max(fewest, min(most, math.ceil(total / _FEWEST_TASKS))), 1):
            parts = [(name, part) for name, rows in wanted.items() for part in _split(rows, size)]
            tasks, wanted = [(bodies[name], poses[name][rows]) for name, rows in parts], {}
            with closing(engine.run("batch", tasks, context)) as results:
                for index, result in results:
                    name, rows = parts[index]
                    own = [keys[name][row] for row in rows]
                    if isinstance(result, CrashError):
                        wanted.setdefault(name, []).extend(rows)
                    if isinstance(result, BenchgateError):
                        errors.update(dict.fromkeys(own, result))
                        continue
                    entries = {key: bytes([code]) for key, code in zip(own, result, strict=True)}
                    store(entries)
                    known.update(entries)
                    advance(len(entries))
    return known, errors


@contextmanager
def _storing(cache: Cache) -> Iterator[Callable[[dict[str, bytes]], None]]:
    """Gather statuses for a moment before storing them, as a transaction costs several grasps."""
    waiting, due_s = dict[str, bytes](), 0.0

    def store(entries: dict[str, bytes]) -> None:
        nonlocal due_s
        waiting.update(entries)
        if time.monotonic() >= due_s:
            cache.put(_CACHE, waiting)
            waiting.clear()
            due_s = time.monotonic() + _STORE_EVERY_S

    try:
        yield store
    finally:
        cache.put(_CACHE, waiting)


def _split(rows: Sequence[int], size: int) -> list[list[int]]:
    count = math.ceil(len(rows) / size)
    return [list(rows[start::count]) for start in range(count)]


def _keys(engine: Engine, body: Body, poses: Floats) -> list[str]:
    build = engine.name, engine.version(), platform.system(), platform.machine()
    scene = digest(body.fingerprint, engine.fingerprint, build).encode()
    return [hashlib.sha256(scene + pose.tobytes()).hexdigest()[:32] for pose in poses]
