"""How far estimates are from their labels."""

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Floats


def distances(estimates: ArrayLike, labels: ArrayLike) -> Floats:
    """The distances (N,) between points (N, D), in their unit. No estimate (NaN) is infinite."""
    lengths = np.linalg.norm(np.subtract(estimates, labels), axis=-1)
    return np.where(np.isfinite(lengths), lengths, np.inf)
