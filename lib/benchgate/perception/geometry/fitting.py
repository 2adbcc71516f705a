"""Robust least squares over an upright solid's position and yaw."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.perception.geometry.shapes import Shape, Solid

MAX_RESIDUALS = 800


class Pose(NamedTuple):
    centre_m: Floats
    yaw_rad: float


def starting_poses(solid: Shape, centre_m: Floats) -> list[Pose]:
    """One pose for each basin of yaw that a fit might fall into."""
    if not _yaw_is_free(solid):
        return [Pose(centre_m, math.radians(solid.yaw_deg or 0.0))]
    square = solid.size_m[0] == solid.size_m[1]
    period_deg = (90 if square else 180) if isinstance(solid, Solid) else 360
    return [Pose(centre_m, math.radians(yaw_deg)) for yaw_deg in range(15, period_deg, 30)]


def fit_pose(
    residuals: Callable[[Floats, float], Floats],
    solid: Shape,
    starts: list[Pose],
    *,
    loss: str,
    scale: float,
    fixed_height: bool = False,
) -> Pose:
    """The best of the local minima of `residuals(centre_m, yaw_rad)` from each start."""
    from scipy.optimize import least_squares

    free = np.array([True, True, not fixed_height, _yaw_is_free(solid)])
    radius_m = solid.outer_radius_m  # a step of one radius is about as large as a turn of 1 rad
    options = {"loss": loss, "f_scale": scale, "ftol": 1e-5, "xtol": 1e-4, "max_nfev": 60}

    def descend(start: Pose) -> tuple[float, Pose]:
        def pose(step: Floats) -> Pose:
            full = np.zeros(4)
            full[free] = step
            return Pose(start.centre_m + radius_m * full[:3], start.yaw_rad + full[3])

        result = least_squares(lambda step: residuals(*pose(step)), np.zeros(free.sum()), **options)
        return result.cost, pose(result.x)

    return min(map(descend, starts), key=lambda outcome: outcome[0])[1]


def thinned(count: int) -> slice:
    """A slice of every n-th of `count` points, so that a close-up is no slower to fit."""
    return slice(None, None, max(1, math.ceil(count / MAX_RESIDUALS)))


def _yaw_is_free(solid: Shape) -> bool:
    return solid.yaw_deg is None and (not isinstance(solid, Solid) or solid.shape == "box")
