"""Recognises paths that are each centred on their own agent, between which all seem to collide."""

from dataclasses import dataclass

import numpy as np

from benchgate.trajectory.data import Scenes
from benchgate.trajectory.metrics.errors import length

CENTRED = "Collisions are not measured: each path is relative to its own agent, at (0, 0)."


@dataclass
class OriginCheck:
    """Counts the agents that share a scene, and those of them whose path starts at (0, 0)."""

    agents: int = 0
    at_origin: int = 0

    def add(self, scenes: Scenes) -> None:
        truth, observed = scenes.truth, scenes.observed
        counted = np.repeat(scenes.sizes > 1, scenes.sizes) & truth.any(axis=(1, 2))
        if observed is not None:
            starts = np.minimum(length(observed[:, -1]), length(observed[:, 0])) <= 1e-3
        elif truth.shape[1] >= 3:
            # The last observed point is one step before the first, give or take the path's noise.
            step = truth[:, 1] - truth[:, 0]
            gap = length(truth[:, 0] - step)
            starts = gap <= length(step) / 2 + 0.05 / scenes.m_per_unit
            noise = 2 * length(np.diff(truth[starts], 2, axis=1)).max(axis=1) + 2e-3
            starts[starts] = gap[starts] <= noise
        else:
            return
        self.agents += int(counted.sum())
        self.at_origin += int((counted & starts).sum())

    @property
    def centred(self) -> bool:
        return self.at_origin >= max(2, 0.7 * self.agents)
