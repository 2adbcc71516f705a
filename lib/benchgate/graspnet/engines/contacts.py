"""Where two fingers touch an object's signed distance grid, and the friction that they need.

The official evaluator rounds positions to single precision at several steps. On a flat face its
answer rests on that rounding, so `_single` stands wherever it does. Vectors are tuples, in the
object's frame: in metres, or in grid cells where the name says so.
"""

import math

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.runtime.compiled import compiled

HOLDS, NO_CONTACT, TOO_SLIPPERY = 1, 4, 5  # as in Outcome; numba would not see a change there

Vector = tuple[float, float, float]
Grid = tuple[Floats, Vector, float]
"""The (nz, ny, nx) distances, the origin and the cell size."""

_FRICTIONS = (0.2, 0.4, 0.6, 0.8, 1.0, 1.2)
_OUTSIDE_M = 1.0
_PROBE_CELLS = 1.5
_NOWHERE = (math.nan, math.nan, math.nan)


@compiled
def hold(
    ranked: Floats,
    objects: Ints,
    owner: int,
    pose: Floats,
    inverse: Floats,
    distances: Floats,
    origin: Floats,
    cell_m: float,
    outcomes: Ints,
    friction: Floats,
) -> None:
    """Score the grasps on the object `owner` that are clear of collisions."""
    grid = (distances, (origin[0], origin[1], origin[2]), cell_m)
    for k in range(len(ranked)):
        if objects[k] != owner or outcomes[k] != HOLDS:
            continue
        g, q, p = ranked[k], inverse, pose
        x, y, z = _along((g[13], g[14], g[15]), g[3], (g[4], g[7], g[10]))
        centre = (
            q[0, 0] * x + q[0, 1] * y + q[0, 2] * z + q[0, 3],
            q[1, 0] * x + q[1, 1] * y + q[1, 2] * z + q[1, 3],
            q[2, 0] * x + q[2, 1] * y + q[2, 2] * z + q[2, 3],
        )
        axis = (
            p[0, 0] * g[5] + p[1, 0] * g[8] + p[2, 0] * g[11],
            p[0, 1] * g[5] + p[1, 1] * g[8] + p[2, 1] * g[11],
            p[0, 2] * g[5] + p[1, 2] * g[8] + p[2, 2] * g[11],
        )
        outcomes[k], friction[k] = close(grid, centre, _unit(axis), g[1])


@compiled
def close(grid: Grid, centre: Vector, axis: Vector, width_m: float) -> tuple[int, float]:
    """The outcome of closing along a unit axis, and the least friction that holds, or -1."""
    first = touch(grid, centre, axis, width_m)
    second = touch(grid, centre, (-axis[0], -axis[1], -axis[2]), width_m)
    line = _along(second, -1.0, first)
    if not _dot(line, line) > 0:
        return NO_CONTACT, -1.0
    widest_rad = 0.0
    for point in (first, second):
        normal = normal_at(grid, point)
        if math.isnan(normal[0]):
            return NO_CONTACT, -1.0
        cosine = abs(_dot(normal, line)) / math.sqrt(_dot(normal, normal) * _dot(line, line))
        widest_rad = max(widest_rad, math.acos(min(1.0, cosine)))
    for coefficient in _FRICTIONS:
        if widest_rad <= math.atan(coefficient):
            return HOLDS, coefficient
    return TOO_SLIPPERY, -1.0


@compiled
def touch(grid: Grid, centre: Vector, axis: Vector, width_m: float) -> Vector:
    """Where a finger that moves along `axis`, from open to the centre, stops. NaN for nowhere."""
    distances, origin, cell_m = grid
    count = max(3, int(1 / cell_m * width_m))
    start = _along(centre, -width_m / 2, axis)
    path = np.empty((count, 4))  # each step's place in cells, and its distance to the surface
    for i in range(count):
        gone_m = width_m / 2 if i == count - 1 else i * (width_m / 2 / (count - 1))
        cells = _to_cells(origin, cell_m, _along(start, gone_m, axis))
        path[i, 0], path[i, 1], path[i, 2] = cells
        path[i, 3] = _distance_m(distances, cells)
    for i in range(count):
        nearest = i == count - 1 or abs(path[i + 1, 3]) >= abs(path[i, 3])
        if nearest and _on_surface(path[i, 3], cell_m):
            a = min(max(i - 1, 0), count - 3)
            at = (path[a, 0], path[a, 1], path[a, 2])
            e = _unit(_along((path[a + 1, 0], path[a + 1, 1], path[a + 1, 2]), -1.0, at))
            k = 0 if e[0] != 0 else 1 if e[1] != 0 else 2
            second, third = (path[a + 1, k] - at[k]) / e[k], (path[a + 2, k] - at[k]) / e[k]
            cells_on = crossing(second, third, path[a, 3], path[a + 1, 3], path[a + 2, 3])
            if not math.isnan(cells_on):
                return _along(origin, cell_m, _single(_along(at, cells_on, e)))
    return _NOWHERE


@compiled
def crossing(q1: float, q2: float, v0: float, v1: float, v2: float) -> float:
    """Where the parabola through (0, v0), (q1, v1) and (q2, v2) first meets zero, or else turns.

    NaN if there is no such parabola, or if that place is more than one cell away.
    """
    a = ((v2 - v0) / q2 - (v1 - v0) / q1) / (q2 - q1)
    if not 1e-10 <= abs(a) < math.inf:
        return math.nan
    b = (v1 - v0) / q1 - a * q1
    place, discriminant = math.inf, b * b - 4 * a * v0
    if discriminant >= 0:
        half = -(b + math.copysign(math.sqrt(discriminant), b)) / 2  # loses no digits for small a
        for root in (half / a, v0 / half):
            if 0 <= root <= 10:
                place = min(place, root)
    if place == math.inf:
        place = -b / (2 * a)
    return place if abs(place) <= 1 else math.nan


@compiled
def normal_at(grid: Grid, point: Vector) -> Vector:
    """The direction in which the 27 probes round a point that are on the surface spread least."""
    distances, origin, cell_m = grid
    cells = _to_cells(origin, cell_m, point)
    if not _on_surface(_distance_m(distances, cells), cell_m):
        return _NOWHERE
    scatter, total, count = np.zeros((3, 3)), (0.0, 0.0, 0.0), 0
    for probe in range(27):
        step = (probe // 9 - 1.0, probe // 3 % 3 - 1.0, probe % 3 - 1.0)
        scale = _PROBE_CELLS / math.sqrt(max(_dot(step, step), 1.0))
        if _on_surface(_distance_m(distances, _along(cells, scale, step)), cell_m):
            total, count = _along(total, scale, step), count + 1
            for i in range(9):
                scatter[i // 3, i % 3] += scale * scale * step[i // 3] * step[i % 3]
    for i in range(9):
        scatter[i // 3, i % 3] -= total[i // 3] * total[i % 3] / count
    return _single(_least_eigenvector(scatter))


@compiled
def _least_eigenvector(matrix: Floats) -> Vector:
    """That of the least eigenvalue, by Jacobi's rotations in place. LAPACK is slower to call."""
    vectors = np.zeros((3, 3))
    vectors[0, 0] = vectors[1, 1] = vectors[2, 2] = 1.0
    for turn in range(24):
        p, q = turn % 3, (turn + 1) % 3
        if abs(matrix[p, q]) < 1e-15:
            continue
        ratio = (matrix[q, q] - matrix[p, p]) / (2 * matrix[p, q])
        tangent = math.copysign(1.0, ratio) / (abs(ratio) + math.sqrt(ratio * ratio + 1))
        cos = 1 / math.sqrt(tangent * tangent + 1)
        sin = tangent * cos
        for i in range(3):
            a, b, c, d = matrix[i, p], matrix[i, q], vectors[i, p], vectors[i, q]
            matrix[i, p], matrix[i, q] = cos * a - sin * b, sin * a + cos * b
            vectors[i, p], vectors[i, q] = cos * c - sin * d, sin * c + cos * d
        for i in range(3):
            a, b = matrix[p, i], matrix[q, i]
            matrix[p, i], matrix[q, i] = cos * a - sin * b, sin * a + cos * b
        matrix[p, q] = matrix[q, p] = 0.0
    least = 0 if matrix[0, 0] <= matrix[1, 1] else 1
    least = least if matrix[least, least] <= matrix[2, 2] else 2
    return vectors[0, least], vectors[1, least], vectors[2, least]


@compiled
def _distance_m(distances: Floats, cells: Vector) -> float:
    """The grid's trilinear value. The last node's holds for one cell beyond it."""
    (x, y, z), (nz, ny, nx) = cells, distances.shape
    if not (0 <= x < nx and 0 <= y < ny and 0 <= z < nz):
        return _OUTSIDE_M
    i, j, k = min(int(x), nx - 2), min(int(y), ny - 2), min(int(z), nz - 2)
    x, y, z = min(x - i, 1.0), min(y - j, 1.0), min(z - k, 1.0)
    total = 0.0
    for corner in range(4):
        up, back = corner // 2, corner % 2
        row = (1 - x) * distances[k + up, j + back, i] + x * distances[k + up, j + back, i + 1]
        total += (z if up else 1 - z) * (y if back else 1 - y) * row
    return total


@compiled
def _on_surface(distance_m: float, cell_m: float) -> bool:
    return abs(distance_m) < cell_m * math.sqrt(2) / 2


@compiled
def _to_cells(origin: Vector, cell_m: float, point: Vector) -> Vector:
    (x, y, z), scale = _single(point), 1 / cell_m
    return _along((scale * x, scale * y, scale * z), -scale, origin)


@compiled
def _single(v: Vector) -> Vector:
    return np.float64(np.float32(v[0])), np.float64(np.float32(v[1])), np.float64(np.float32(v[2]))


@compiled
def _along(start: Vector, length: float, v: Vector) -> Vector:
    return start[0] + length * v[0], start[1] + length * v[1], start[2] + length * v[2]


@compiled
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@compiled
def _unit(v: Vector) -> Vector:
    length = math.sqrt(_dot(v, v))
    return v[0] / length, v[1] / length, v[2] / length
