"""Calling a user's grasp planner, in its own environment.

That needs numpy alone, and may be Python 3.8, as VGN's is: so may all that is imported here.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.model.arrays import as_array
from benchgate.model.observation import Camera, Observation
from benchgate.runtime.callables import load_callable, seed_generators, users_code

_load = lru_cache(load_callable)


def ask(
    planner: tuple[str, str, dict[str, Any]],
    depth_m: tuple[tuple[int, ...], bytes],
    cameras: Sequence[tuple[Any, Any]],
    seed: int,
) -> tuple[tuple[int, ...], bytes]:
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
