"""Simulating many grasps: cached one by one, spread over the executor, isolated from crashes."""

import hashlib
import math
import platform
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from benchgate.grasp import engine
from benchgate.grasp.gripper import Gripper
from benchgate.grasp.objects import ObjectModel
from benchgate.grasp.poses import as_poses, retreated
from benchgate.grasp.status import Status, Statuses, count_statuses
from benchgate.grasp.urdf import Urdf
from benchgate.model.arrays import Bools, Floats
from benchgate.model.digest import digest
from benchgate.model.errors import CrashError, bad_input
from benchgate.runtime.context import Context
from benchgate.runtime.progress import Advance

RETREAT_M = 0.015

# Raise this with any change in `engine` that can alter a status: it is part of every cache key.
_PROCEDURE = 2
_CACHE = "grasp-simulation"
_BATCH_GRASPS = 48
_FEWEST_BATCHES = 16


@dataclass(frozen=True)
class Setup:
    """A gripper and procedure as a worker needs them. A user's URDF has no known corners."""

    hand: Urdf
    finger_targets_m: Sequence[float]
    corners_m: Floats | None
    shortcuts: bool

    @classmethod
    def of(cls, gripper: Gripper, shortcuts: bool = True) -> Self:
        """The shortcuts were verified on GPNet's gripper, so no other takes them."""
        corners_m = gripper.corners_m() if gripper.urdf is None else None
        shortcuts = shortcuts and gripper == Gripper()
        return cls(gripper.model(), gripper.finger_targets_m(), corners_m, shortcuts)

    @property
    def fingerprint(self) -> str:
        return digest(self.hand.fingerprint, self.finger_targets_m, self.shortcuts)


@dataclass(frozen=True)
class Batch:
    """(N, 7) poses of the gripper, after any retreat, on one object."""

    model: Urdf
    setup: Setup
    poses: Floats


@dataclass(frozen=True)
class Simulation:
    """`statuses` holds a `Status` code for each of the gripper's (N, 7) `poses`, in their order.

    `faults` has a line for each grasp that crashed or hung the simulator.
    """

    poses: Floats
    statuses: Statuses
    faults: Sequence[str] = ()

    @property
    def success(self) -> Bools:
        return np.asarray(self.statuses == Status.SUCCESS)

    @property
    def counts(self) -> dict[str, int]:
        """The number of grasps by status label, for the statuses that occur."""
        return count_statuses(self.statuses)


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
    if not abs(retreat_m) < 1:
        raise bad_input("retreat_m", str(retreat_m), "less than a metre")
    poses = retreated(as_poses(centres_m, quaternions), retreat_m)
    batch = Batch(model, Setup.of(gripper or Gripper(), shortcuts), poses)
    return simulate_batches([batch], context or Context())[0]


def simulate_batches(
    batches: Sequence[Batch], context: Context, label: str = "simulating"
) -> list[Simulation]:
    """Simulate what the cache lacks, storing results as they arrive so that a stop loses little."""
    keys = [_keys(batch) for batch in batches]
    known = context.cache.get(_CACHE, (key for own in keys for key in own))
    claimed = set(known)
    pieces = []
    for batch, own in zip(batches, keys, strict=True):
        rows = {key: row for row, key in enumerate(own) if key not in claimed}
        claimed.update(rows)
        pieces.append(_Piece(batch, list(rows.items())))

    crashes: dict[str, CrashError] = {}
    if total := len(claimed) - len(known):
        with context.progress(label, total, "grasp") as advance:
            size = min(_BATCH_GRASPS, math.ceil(total / _FEWEST_BATCHES))
            lost = _run([p for piece in pieces for p in piece.split(size)], known, context, advance)
            singles = [single for piece, _ in lost for single in piece.split(1)]
            crashes = {p.rows[0][0]: crash for p, crash in _run(singles, known, context, advance)}

    crashed = bytes([Status.SIMULATOR_CRASHED])
    return [
        Simulation(
            batch.poses,
            np.array([known.get(key, crashed)[0] for key in own], dtype=np.uint8),
            [f"grasp {row}: {crashes[key]}" for row, key in enumerate(own) if key in crashes],
        )
        for batch, own in zip(batches, keys, strict=True)
    ]


@dataclass(frozen=True)
class _Piece:
    """Some of a batch's grasps, as cache key and row."""

    batch: Batch
    rows: list[tuple[str, int]]

    def split(self, size: int) -> Iterator["_Piece"]:
        count = math.ceil(len(self.rows) / size)
        return (_Piece(self.batch, self.rows[start::count]) for start in range(count))

    def task(self) -> Batch:
        poses = self.batch.poses[[row for _, row in self.rows]]
        return Batch(self.batch.model, self.batch.setup, poses)


def _run(
    pieces: list[_Piece], known: dict[str, bytes], context: Context, advance: Advance
) -> list[tuple[_Piece, CrashError]]:
    """Add the statuses to `known` and to the cache. Returns the pieces lost to a crash."""
    lost = []
    with closing(engine.run("batch", [piece.task() for piece in pieces], context)) as results:
        for index, result in results:
            piece = pieces[index]
            if isinstance(result, CrashError):
                lost.append((piece, result))
                continue
            entries = {k: bytes([code]) for (k, _), code in zip(piece.rows, result, strict=True)}
            context.cache.put(_CACHE, entries)
            known.update(entries)
            advance(len(entries))
    return lost


def _keys(batch: Batch) -> list[str]:
    engine_build = (_PROCEDURE, engine.version(), platform.system(), platform.machine())
    scene = digest(batch.model.fingerprint, batch.setup.fingerprint, engine_build).encode()
    return [hashlib.sha256(scene + pose.tobytes()).hexdigest()[:32] for pose in batch.poses]
