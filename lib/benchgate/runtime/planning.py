"""The side of a user's grasp planner that runs in its own environment. It needs numpy alone."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.model.arrays import as_array
from benchgate.model.observation import Camera, Observation
from benchgate.runtime.callables import load_callable, seed_generators, users_code

Packed = tuple[tuple[int, ...], bytes]

_load = cache(load_callable)


def ask(
    planner: tuple[str, str, dict[str, Any]],
    depth_m: Packed,
    cameras: Sequence[tuple[Any, Any]],
    seed: int,
) -> Packed:
    """Call a planner, given by its name, folder and options. Arrays travel as shape and bytes."""
    name, folder, options = planner
    function = _load(name, Path(folder), True)
    images_m = np.frombuffer(depth_m[1], np.float32).reshape(depth_m[0]).copy()
    seen = Observation(images_m, [Camera(*map(np.array, camera)) for camera in cameras])
    seed_generators(seed)
    with users_code("the planner"):
        answer = function(seen, **options)
    poses = as_array([] if answer is None else answer, "its answer").astype(np.float64)
    return poses.shape, poses.tobytes()
