"""Watching grasps in pybullet's window. It reads the terminal, so it runs in this process."""

import os
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pybullet

from benchgate.grasp.data import Grasps, Simulation
from benchgate.grasp.engines.gpnet import GpnetEngine, checks
from benchgate.grasp.engines.gpnet.attempt import Attempt
from benchgate.grasp.engines.gpnet.world import connected
from benchgate.grasp.geometry.objects import ObjectModel
from benchgate.model.errors import BenchgateError, InputError

_STEP_S = 0.01


class _SlowAttempt(Attempt):
    def step(self) -> None:
        super().step()
        time.sleep(_STEP_S)


def watch(engine: GpnetEngine, shape: str, model: ObjectModel, grasps: Grasps) -> Simulation:
    """Show each grasp, wait for Enter, play it slowly to its last step, and print the outcome."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise BenchgateError("--visual needs a display; `benchgate grasp draw` works without one")
    if isinstance(refusal := checks.inspect(model), InputError):
        raise refusal
    poses, statuses = engine.place(grasps), []
    try:
        with connected(window=True) as world:
            world.load_object(model)
            for row, pose in enumerate(poses.tolist()):
                attempt = _SlowAttempt(world, replace(engine, shortcuts=False), model, pose)
                pybullet.resetDebugVisualizerCamera(0.45, 40, -25, pose[:3])
                with suppress(EOFError):
                    input("Press Enter to try this grasp: ")
                statuses.append(attempt.run())
                print(f"{shape}, grasp {row}: {statuses[-1].label}")
    except pybullet.error:
        raise BenchgateError("pybullet's window was closed") from None
    return Simulation(poses, np.array(statuses, dtype=np.uint8))
