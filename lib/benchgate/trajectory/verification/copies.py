"""Recognises forecasts that are a copy of the truth."""

from dataclasses import dataclass

import numpy as np

from benchgate.trajectory.data import Scenes
from benchgate.trajectory.metrics.errors import displacement_errors, length

# Rounding to centimetres leaves a mean error of 4 mm.
COPY_ERROR_M = 0.008
MOVING_M = 0.1
BENT_M = 0.02


@dataclass
class CopyCheck:
    """Counts the agents of which some sample is the truth, but for rounding.

    An honest method can be exact on an agent that stands or walks straight, and many do. It cannot
    be on a path that bends.
    """

    agents: int = 0
    exact: int = 0
    moving: int = 0
    moving_copied: int = 0
    bent: int = 0
    bent_copied: int = 0

    def add(self, scenes: Scenes) -> None:
        truth, m_per_unit = scenes.truth, scenes.m_per_unit
        shown = np.ones(truth.shape[:2], bool) if scenes.mask is None else scenes.mask
        # A copy is close at the last step too, which rules out nearly all samples at little cost.
        ends = displacement_errors(scenes.samples[:, :, -1:], truth[:, -1:])[..., 0]
        k, n = np.nonzero(ends * m_per_unit <= 4 * COPY_ERROR_M)
        gaps = displacement_errors(scenes.samples[k, n][None], truth[n])[0]
        error_m = np.full(len(truth), np.inf)
        np.minimum.at(error_m, n, gaps.mean(axis=1, where=shown[n]) * m_per_unit)

        travelled_m = length(truth[:, -1] - truth[:, 0]) * m_per_unit
        along = (shown.cumsum(axis=1) - 1).clip(0) / (shown.sum(axis=1, keepdims=True) - 1).clip(1)
        chord = truth[:, :1] + along[..., None] * (truth[:, -1:] - truth[:, :1])
        moving, copied = (
            travelled_m >= MOVING_M,
            error_m <= np.minimum(COPY_ERROR_M, travelled_m / 100),
        )
        bent = moving & (length(truth - chord).mean(axis=1) * m_per_unit >= BENT_M)
        self.agents += len(truth)
        self.exact += int((error_m <= 1e-5).sum())
        self.moving += int(moving.sum())
        self.moving_copied += int((moving & copied).sum())
        self.bent += int(bent.sum())
        self.bent_copied += int((bent & copied).sum())

    def finding(self, *, saved: bool) -> str | None:
        """A method that was run without the future is suspected only on paths that bend."""
        copied = "the forecasts repeat the ground truth for"
        if saved and self.exact == self.agents:
            return f"{copied} every agent"
        if saved and self.moving_copied > 0.9 * self.moving:
            return f"{copied} {self.moving_copied:,} of {self.moving:,} moving agents"
        if self.bent_copied > 0.05 * self.bent:
            return f"{copied} {self.bent_copied:,} of {self.bent:,} agents whose path bends"
        return None
