"""The constant-velocity baselines."""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import check_size
from benchgate.trajectory.methods.query import Forecast, Query

HEADING_NOISE_RAD = np.radians(25)
VELOCITY_NOISE_M = 0.01


def constant_velocity(query: Query) -> Forecast:
    """One sample, which repeats the last observed step."""
    return _extrapolate(query, _last_step(query)[None]), None


def with_noise(query: Query) -> Forecast:
    """Constant velocity, turned in each sample by a normal angle (Schöller et al. 2020).

    A centimetre of noise on the step keeps the samples of a standing agent apart.
    """
    (dx, dy), rng = _last_step(query).T, query.rng
    check_size(query.scene, query.samples, len(dx), query.steps)
    angle = rng.normal(0, HEADING_NOISE_RAD, (query.samples, len(dx)))
    cos, sin = np.cos(angle), np.sin(angle)
    step = np.stack([cos * dx - sin * dy, sin * dx + cos * dy], axis=-1)
    noise = rng.normal(0, VELOCITY_NOISE_M / query.m_per_unit, step.shape)
    return _extrapolate(query, step + noise), None


def _last_step(query: Query) -> Floats:
    if query.observed.shape[1] < 2:
        raise bad_input("observed_steps", "1", "at least 2, to measure a velocity")
    step: Floats = query.observed[:, -1] - query.observed[:, -2]
    return step


def _extrapolate(query: Query, step: Floats) -> Floats:
    ahead = np.arange(1, query.steps + 1)[:, None]
    samples: Floats = query.observed[:, -1:] + step[:, :, None] * ahead
    return samples
