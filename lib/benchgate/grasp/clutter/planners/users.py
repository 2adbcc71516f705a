"""Asking a user's planner, in a process of its own, which is sent only what a robot would see."""

from functools import cache
from pathlib import Path

import numpy as np

from benchgate.grasp.clutter.data import Planner
from benchgate.grasp.frames import from_matrices
from benchgate.model.arrays import Floats
from benchgate.model.errors import prefixed
from benchgate.model.observation import Observation
from benchgate.runtime import planning
from benchgate.runtime.worker import Worker


def plan(planner: Planner, seen: Observation, random: np.random.Generator) -> Floats | None:
    """The planner's first grasp as a (7,) pose. All that it returns must be poses."""
    with prefixed(planner.name):
        shape, content = _worker(planner.name, planner.folder, planner.python).call(
            planning.ask,
            (planner.name, str(planner.folder), dict(planner.options)),
            (seen.depth_m.shape, seen.depth_m.tobytes()),
            [(each.intrinsics.tolist(), each.camera_to_world.tolist()) for each in seen.cameras],
            int(random.integers(2**32)),
            timeout_s=planner.timeout_s,
        )
        poses = from_matrices(np.frombuffer(content).reshape(shape), planner.frame).poses
    return poses[0] if len(poses) else None


@cache
def _worker(name: str, folder: Path, python: Path | None) -> Worker:
    """A planner's process lasts from round to round, so that its network is loaded once."""
    return Worker(python)
