"""Watching grasps in pybullet's window. This runs in the user's own process, for its terminal."""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pybullet

from benchgate.grasp.engine.attempt import Attempt
from benchgate.grasp.engine.world import connected
from benchgate.grasp.simulation import Batch
from benchgate.grasp.status import Status
from benchgate.model.errors import BenchgateError

_STEP_S = 0.01


class _SlowAttempt(Attempt):
    def step(self) -> None:
        super().step()
        time.sleep(_STEP_S)


def watch(batches: Sequence[Batch]) -> Iterator[Status]:
    """Show each grasp, wait for Enter, and play it slowly."""
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        raise BenchgateError("--visual needs a display; `benchgate grasp draw` works without one")
    try:
        with connected(window=True) as world:
            for batch in batches:
                world.start()
                world.load_object(batch.model)
                for pose in batch.poses.tolist():
                    attempt = _SlowAttempt(world, batch.model, batch.setup, pose)
                    pybullet.resetDebugVisualizerCamera(0.45, 40, -25, pose[:3])
                    with suppress(EOFError):
                        input("Press Enter to try this grasp: ")
                    yield attempt.run()
    except pybullet.error:
        raise BenchgateError("pybullet's window was closed") from None
