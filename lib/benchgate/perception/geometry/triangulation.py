"""An object's centre from several cameras."""

import itertools

import numpy as np

from benchgate.model.arrays import Floats

_OUTLIER_M = 0.004
_NARROWEST_RAD = np.radians(1.0)


def triangulate(origins_m: Floats, directions: Floats) -> Floats:
    """The point (3,) nearest to rays given by origins and directions, each (N, 3).

    Rays that pass more than 4 mm from the others' point are dropped, down to two. The result is NaN
    for fewer than two rays, for parallel ones, and for a point behind a camera.
    """
    unit = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    sideways = np.eye(3) - unit[:, :, None] * unit[:, None, :]

    def meet(rays: list[int]) -> tuple[float, Floats]:
        """The largest distance from one of the rays to their point, and that point."""
        total = sideways[rays].sum(axis=0)
        if np.linalg.eigvalsh(total)[0] < 1 - np.cos(_NARROWEST_RAD):
            return np.inf, np.full(3, np.nan)
        point_m = np.linalg.solve(total, np.einsum("nij,nj->i", sideways[rays], origins_m[rays]))
        offsets_m = point_m - origins_m[rays]
        if ((offsets_m * unit[rays]).sum(axis=1) <= 0).any():
            return np.inf, np.full(3, np.nan)
        misses_m = np.einsum("nij,nj->ni", sideways[rays], offsets_m)
        return np.linalg.norm(misses_m, axis=1).max(), point_m

    # The ray to drop is the one without which the rest agree best. The ray furthest from the
    # common point is often a good one, since an outlier pulls that point towards itself.
    kept = list(range(len(unit)))
    while meet(kept)[0] > _OUTLIER_M and len(kept) > 2:
        subsets = map(list, itertools.combinations(kept, len(kept) - 1))
        kept = min(subsets, key=lambda rays: meet(rays)[0])
    return meet(kept)[1]
