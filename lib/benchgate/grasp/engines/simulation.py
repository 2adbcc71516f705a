"""Simulating many grasps: cached one by one, spread over the executor, isolated from crashes."""

import hashlib
import math
import platform
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, TypeVar

import numpy as np

from benchgate.grasp.data import Simulation, Status
from benchgate.grasp.engines.engine import RETREAT_M, Engine
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gripper import Gripper
from benchgate.grasp.engines.objects import ObjectModel
from benchgate.grasp.poses import as_poses, retreated
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import CrashError
from benchgate.runtime.context import Context
from benchgate.runtime.progress import Progress

K = TypeVar("K")

Batch = tuple[ObjectModel, Floats]
"""An object, and (N, 7) grasps on it."""

_CACHE = "grasp-simulation"
_BATCH_GRASPS = 48
_FEWEST_BATCHES = 16


def simulate(
    model: ObjectModel,
    centres_m: Any,
    quaternions: Any,
    *,
    gripper: Gripper | None = None,
    retreat_m: float = RETREAT_M,
    shortcuts: bool = True,
    context: Context | None = None,
) -> Simulation:
    """Try (N, 3) centres with (N, 4) quaternions, w first, on one object, each in a fresh world.

    The gripper starts `retreat_m` behind each centre, along the grasp's own +z. Arguments may be
    arrays or tensors. By default all cores are used and nothing is cached.
    """
    engine = GpnetEngine(gripper or Gripper(), retreat_m, shortcuts)
    batch = model, as_poses(centres_m, quaternions)
    return simulate_batches(engine, {0: batch}, context or Context())[0]


def simulate_batches(
    engine: Engine, batches: Mapping[K, Batch], context: Context, label: str = "simulating"
) -> dict[K, Simulation]:
    """Simulate what the cache lacks, storing results as they arrive so that a stop loses little."""
    poses = {name: retreated(own, engine.retreat_m) for name, (_, own) in batches.items()}
    keys = {name: _keys(engine, batches[name][0], own) for name, own in poses.items()}
    known = context.cache.get(_CACHE, (key for own in keys.values() for key in own))
    claimed, wanted = set(known), {}
    for name, own in keys.items():
        wanted[name] = list(
            {key: row for row, key in enumerate(own) if key not in claimed}.values()
        )
        claimed.update(own)

    total, crashes = len(claimed) - len(known), {}
    with (context.progress if total else Progress())(label, total, "grasp") as advance:
        # The rows of a task that crashed are tried again one by one, to find the grasp at fault.
        for size in (min(_BATCH_GRASPS, math.ceil(total / _FEWEST_BATCHES)), 1):
            pieces = [(name, part) for name, rows in wanted.items() for part in _split(rows, size)]
            tasks, wanted = [(batches[name][0], poses[name][rows]) for name, rows in pieces], {}
            with closing(engine.run("batch", tasks, context)) as results:
                for index, result in results:
                    name, rows = pieces[index]
                    own = [keys[name][row] for row in rows]
                    if isinstance(result, CrashError):
                        wanted.setdefault(name, []).extend(rows)
                        crashes.update(dict.fromkeys(own, result))
                        continue
                    entries = {key: bytes([code]) for key, code in zip(own, result, strict=True)}
                    context.cache.put(_CACHE, entries)
                    known.update(entries)
                    advance(len(entries))

    crashed = bytes([Status.SIMULATOR_CRASHED])
    return {
        name: Simulation(
            poses[name],
            np.array([known.get(key, crashed)[0] for key in own], dtype=np.uint8),
            [f"grasp {row}: {crashes[key]}" for row, key in enumerate(own) if key not in known],
        )
        for name, own in keys.items()
    }


def list_faults(simulations: Mapping[str, Simulation]) -> list[str]:
    return [f"{shape}, {fault}" for shape, own in simulations.items() for fault in own.faults]


def render(
    engine: Engine, model: ObjectModel, pose: Floats, height_px: int, context: Context
) -> bytes | CrashError:
    """A PNG of the open gripper at a pose, after any retreat, from the jaws' front and side."""
    key = digest(engine.fingerprint, model.fingerprint, pose, height_px)
    if cached := context.cache.get("grasp-picture", [key]):
        return cached[key]
    task = model, pose.tolist(), height_px
    picture: bytes | CrashError = dict(engine.run("camera", [task], context))[0]
    context.cache.put("grasp-picture", {key: picture} if isinstance(picture, bytes) else {})
    return picture


def _split(rows: Sequence[int], size: int) -> list[list[int]]:
    count = math.ceil(len(rows) / size) if rows else 0
    return [list(rows[start::count]) for start in range(count)]


def _keys(engine: Engine, model: ObjectModel, poses: Floats) -> list[str]:
    build = engine.version(), platform.system(), platform.machine()
    scene = digest(model.fingerprint, engine.fingerprint, build).encode()
    return [hashlib.sha256(scene + pose.tobytes()).hexdigest()[:32] for pose in poses]
