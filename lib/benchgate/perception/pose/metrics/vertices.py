"""The errors that compare each vertex with itself at two poses: MSSD, MSPD and ADD.

`points` (4, V) are the vertices as columns, over a row of ones. `trues` (S, 4, 4) are the true pose
after each of the object's symmetries.
"""

from collections.abc import Callable

import numpy as np

from benchgate.model.arrays import Floats


def mssd_mm(points: Floats, estimate: Floats, trues: Floats) -> tuple[float, int]:
    """The largest distance of a vertex under the symmetry that makes it least, and its place."""
    gaps = (estimate - trues)[:, :3]
    return _least_largest(lambda which, vertices: gaps[which] @ points[:, vertices], len(trues))


def mspd_px(points: Floats, estimate: Floats, trues: Floats, camera_matrix: Floats) -> float:
    """As MSSD, between the vertices' projections by a matrix (3, 3)."""

    def projected(poses: Floats, vertices: slice) -> Floats:
        seen = (camera_matrix @ poses[..., :3, :]) @ points[:, vertices]
        return seen[..., :2, :] / seen[..., 2:, :]

    with np.errstate(all="ignore"):
        pixels = projected(estimate, slice(None))
        return _least_largest(
            lambda which, vertices: projected(trues[which], vertices) - pixels[:, vertices],
            len(trues),
        )[0]


def add_mm(points: Floats, estimate: Floats, true: Floats) -> float:
    """The mean distance of a vertex."""
    return float(np.sqrt(_squares((estimate - true)[:3] @ points)).mean())


def _least_largest(gaps: Callable[[slice, slice], Floats], count: int) -> tuple[float, int]:
    """The least, over symmetries, of the longest gap over vertices; and that symmetry.

    `gaps` gives vectors (S, D, V) for some symmetries and vertices. One symmetry's worst vertex
    bounds all the others from below, so only a few of hundreds are ever tried on every vertex.
    """
    bounds, exact = np.zeros(count), np.zeros(count, dtype=bool)
    while not exact[best := int(bounds.argmin())]:
        squares = _squares(gaps(slice(best, best + 1), slice(None)))[0]
        worst = int(squares.argmax())
        bounds[best], exact[best] = squares[worst], True
        if count > 1:
            bounds = np.maximum(bounds, _squares(gaps(slice(None), slice(worst, worst + 1)))[:, 0])
        bounds[np.isnan(bounds)] = np.inf
    return float(np.sqrt(bounds[best])), best


def _squares(vectors: Floats) -> Floats:
    squares: Floats = np.einsum("...ij,...ij->...j", vectors, vectors)
    return squares
