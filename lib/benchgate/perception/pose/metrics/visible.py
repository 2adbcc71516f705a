"""VSD, which compares an object's visible surface at two poses, and the z-buffer that draws them.

Element [row, col] of a map is sampled at (col + 0.5, row + 0.5). Both sides of a triangle show.
"""

import math
from functools import cached_property

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.runtime.compiled import compiled


class Drawing:
    """A mesh at a pose, within the `window` (top, left, bottom, right) of the image that it covers.

    `points` (4, V) are its vertices over a row of ones, and `faces` (F, 3) its triangles.
    """

    def __init__(
        self, points: Floats, faces: Ints, pose: Floats, matrix: Floats, shape: tuple[int, ...]
    ) -> None:
        self._faces, self._seen = faces, (matrix @ pose[:3]) @ points
        with np.errstate(all="ignore"):
            self._pixels = self._seen[:2] / self._seen[2]
        self.window = (0, 0, *shape)
        if self._seen[2].min() > 0:
            ends = np.array([self._pixels.min(axis=1) - 1, self._pixels.max(axis=1) + 1])
            top, left, bottom, right = ends[:, ::-1].clip(0, shape).astype(int).ravel().tolist()
            self.window = top, left, bottom, right

    @cached_property
    def inverse_depth(self) -> Floats:
        """1 / Z in the window, and 0 for the background."""
        top, left, bottom, right = self.window
        inverse = np.zeros((bottom - top, right - left))
        _draw(inverse, top, left, self._seen, self._pixels, self._faces)
        return inverse


def vsd(
    estimate: Drawing,
    true: Drawing,
    depth_mm: Floats,
    matrix: Floats,
    delta_mm: float,
    taus_mm: Floats,
) -> Floats:
    """The share of visible pixels whose distance is wrong by each of `taus_mm` (T,), or more.

    A drawn pixel is visible if it is at most `delta_mm` behind `depth_mm` (H, W), or that is NaN.
    """
    (top, left, bottom, right), other = estimate.window, true.window
    if max(top, other[0]) >= min(bottom, other[2]) or max(left, other[1]) >= min(right, other[3]):
        return np.ones(len(taus_mm))
    good = np.zeros(len(taus_mm))
    found, wanted = (estimate.inverse_depth, top, left), (true.inverse_depth, other[0], other[1])
    visible = _compare(*found, *wanted, depth_mm, matrix, delta_mm, taus_mm, good)
    return 1 - good / max(visible, 1)


@compiled
def _draw(inverse: Floats, top: int, left: int, seen: Floats, pixels: Floats, faces: Ints) -> None:
    """Fill a window with the greatest 1 / Z. `seen` (3, V) is (u Z, v Z, Z) of each vertex.

    The edge functions are homogeneous, so a triangle may reach behind the camera.
    """
    height, width = inverse.shape
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        az, bz, cz = seen[2, a], seen[2, b], seen[2, c]
        u0, v0, u1, v1 = 0.0, 0.0, width - 1.0, height - 1.0
        if min(az, bz, cz) > 0:
            u0 = max(u0, np.ceil(min(pixels[0, a], pixels[0, b], pixels[0, c]) - 0.5 - left))
            u1 = min(u1, np.floor(max(pixels[0, a], pixels[0, b], pixels[0, c]) - 0.5 - left))
            v0 = max(v0, np.ceil(min(pixels[1, a], pixels[1, b], pixels[1, c]) - 0.5 - top))
            v1 = min(v1, np.floor(max(pixels[1, a], pixels[1, b], pixels[1, c]) - 0.5 - top))
        if u0 > u1 or v0 > v1 or max(az, bz, cz) <= 0:
            continue
        ax, bx, cx = seen[0, a], seen[0, b], seen[0, c]
        ay, by, cy = seen[1, a], seen[1, b], seen[1, c]
        au, av, aw = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
        bu, bv, bw = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
        cu, cv, cw = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
        volume = ax * au + ay * av + az * aw
        if volume == 0:
            continue
        scale = 1 / volume
        for row in range(int(v0), int(v1) + 1):
            v = row + top + 0.5
            for column in range(int(u0), int(u1) + 1):
                u = column + left + 0.5
                first = (au * u + av * v + aw) * scale
                second = (bu * u + bv * v + bw) * scale
                third = (cu * u + cv * v + cw) * scale
                reached = first + second + third if min(first, second, third) >= 0 else 0.0
                inverse[row, column] = max(inverse[row, column], reached)


@compiled
def _compare(
    found: Floats,
    found_top: int,
    found_left: int,
    true: Floats,
    true_top: int,
    true_left: int,
    depth_mm: Floats,
    matrix: Floats,
    delta_mm: float,
    taus_mm: Floats,
    good: Floats,
) -> int:
    """Add to `good` the pixels that agree within each tau, and count those visible in either."""
    bottom = max(found_top + found.shape[0], true_top + true.shape[0])
    right = max(found_left + found.shape[1], true_left + true.shape[1])
    visible = 0
    for row in range(min(found_top, true_top), bottom):
        for column in range(min(found_left, true_left), right):
            one = _at(found, row - found_top, column - found_left)
            other = _at(true, row - true_top, column - true_left)
            if not (one or other):
                continue
            # BOP adds no half pixel when it turns depths into distances.
            x, y = (column - matrix[0, 2]) / matrix[0, 0], (row - matrix[1, 2]) / matrix[1, 1]
            stretch, depth = math.sqrt(1 + x * x + y * y), depth_mm[row, column]
            if other and not (1 / other - depth) * stretch > delta_mm:
                visible += 1
                gap_mm = abs(1 / one - 1 / other) * stretch
                for tau in range(len(taus_mm)):
                    good[tau] += gap_mm < taus_mm[tau]
            elif one and not (1 / one - depth) * stretch > delta_mm:
                visible += 1
    return visible


@compiled
def _at(window: Floats, row: int, column: int) -> float:
    inside = 0 <= row < window.shape[0] and 0 <= column < window.shape[1]
    return window[row, column] if inside else 0.0
