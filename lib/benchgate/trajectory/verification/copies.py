"""Recognises forecasts that are a copy of the truth."""

from collections import Counter
from functools import cache

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.metrics.errors import displacement_errors, length

# Rounding to centimetres leaves a mean error of 4 mm.
COPY_ERROR_M = 0.008
MOVING_M = 0.1
BENT_M = 0.01
FEWEST_FOR_A_HINT = 20

# The kinds of agent, and the share of them that may be matched before the forecasts are a copy.
_ALL, _MOVING = "agents", "moving agents"
_BENT, _IRREGULAR = "agents that turn or change speed", "agents with an irregular path"
_ALLOWED = {_ALL: 1 - 1e-9, _MOVING: 0.9, _BENT: 0.9, _IRREGULAR: 0.05}


class CopyCheck:
    """Counts the agents of which some sample is the truth, but for rounding.

    An honest method is exact on many agents that stand or walk straight, and on a few that
    accelerate evenly. It cannot be on a path that no parabola fits.
    """

    def __init__(self) -> None:
        self._agents, self._matched = Counter[str](), Counter[str]()
        # Over the agents that turn or change speed: the least first and last errors, and the bend.
        self._sums_m = np.zeros(3)

    def add(self, scenes: Scenes) -> None:
        truth, m_per_unit = scenes.truth, scenes.m_per_unit
        shown = np.ones(truth.shape[:2], bool) if scenes.mask is None else scenes.mask
        # A copy is close at the last step too, which rules out nearly all samples at little cost.
        ends = displacement_errors(scenes.samples[:, :, -1:], truth[:, -1:])[..., 0]
        k, n = np.nonzero((ends * m_per_unit <= 4 * COPY_ERROR_M) & shown.any(axis=1))
        gaps = displacement_errors(scenes.samples[k, n][None], truth[n])[0]
        error_m = np.full(len(truth), np.inf)
        np.minimum.at(error_m, n, gaps.mean(axis=1, where=shown[n]) * m_per_unit)

        travelled_m = length(truth[:, -1] - truth[:, 0]) * m_per_unit
        moving, close = (
            travelled_m >= MOVING_M,
            error_m <= np.minimum(COPY_ERROR_M, travelled_m / 100),
        )
        kinds = {_ALL: (np.ones_like(moving), error_m <= 1e-5), _MOVING: (moving, close)}
        bends_m = {
            _BENT: _residual(truth, 1) * m_per_unit,
            _IRREGULAR: _residual(truth, 2) * m_per_unit,
        }
        for kind, bend_m in bends_m.items():
            kinds[kind] = (
                moving & shown.all(axis=1) & (bend_m >= BENT_M),
                close & (error_m <= bend_m / 2),
            )
        for kind, (members, matched) in kinds.items():
            self._agents[kind] += int(members.sum())
            self._matched[kind] += int((members & matched).sum())
        starts = displacement_errors(scenes.samples[:, :, :1], truth[:, :1])[..., 0]
        sizes_m = [starts.min(axis=0) * m_per_unit, ends.min(axis=0) * m_per_unit, bends_m[_BENT]]
        self._sums_m += np.sum(sizes_m, axis=1, where=kinds[_BENT][0])

    def finding(self, *, saved: bool) -> str | None:
        """Why the forecasts are a copy, if they are. Only `saved` ones can be on straight paths."""
        for kind in _ALLOWED if saved else (_BENT, _IRREGULAR):
            matched, agents = self._matched[kind], self._agents[kind]
            if matched > _ALLOWED[kind] * agents:
                return f"the forecasts repeat the ground truth for {matched:,} of {agents:,} {kind}"
        return None

    def hint(self) -> str | None:
        """A note if the forecasts look like the truth with noise. That alone fails no case."""
        first_m, last_m, bend_m = self._sums_m
        if self._agents[_BENT] < FEWEST_FOR_A_HINT or last_m >= min(1.5 * first_m, bend_m):
            return None
        return (
            "The forecasts follow every turn, and their error hardly grows with the step. "
            "Check that they were not made from the ground truth."
        )


def _residual(paths: Floats, degree: int) -> Floats:
    """(N,) mean distance of (N, T, 2) paths from the nearest polynomial in time."""
    basis = _polynomials(paths.shape[1], degree)
    x, y = (axis - axis @ basis @ basis.T for axis in np.moveaxis(paths, 2, 0).copy())
    residual: Floats = np.sqrt(x * x + y * y).mean(axis=1)
    return residual


@cache
def _polynomials(steps: int, degree: int) -> Floats:
    """(T, degree + 1) orthonormal columns."""
    basis: Floats = np.linalg.qr(np.vander(np.linspace(-1, 1, steps), degree + 1))[0]
    return basis
