"""Triangle meshes that are, or should be, convex: their measures, and rays through them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from benchgate.grasp.poses import lengths
from benchgate.io.surfaces import FLAT_M, edges_of
from benchgate.model.arrays import Bools, Floats, Ints

# Of a finer mesh, only this many evenly spaced faces are used for rays and to look for dents.
_MOST_FACES = 600
_CONVEX_M = 0.00005


class Primitive(NamedTuple):
    """A box, sphere, cylinder or capsule: its half sizes as MuJoCo takes them, and its 4×4 pose."""

    kind: str
    half_sizes_m: tuple[float, ...]
    pose: Floats


@dataclass(frozen=True, eq=False)
class Piece:
    """A mesh of (V, 3) vertices and (F, 3) faces. `primitive` is any exact solid that it is."""

    vertices_m: Floats
    faces: Ints
    primitive: Primitive | None = None

    def moved(self, pose: Floats) -> "Piece":
        exact = self.primitive and self.primitive._replace(pose=pose @ self.primitive.pose)
        return Piece(self.vertices_m @ pose[:3, :3].T + pose[:3, 3], self.faces, exact)

    def hull(self) -> "Piece":
        from scipy.spatial import ConvexHull

        faces = ConvexHull(self.vertices_m, qhull_options="QJ").simplices.astype(np.int64)
        return split(self.vertices_m, faces, np.zeros(len(faces), dtype=np.int64))[0]

    @cached_property
    def planes(self) -> tuple[Floats, Floats]:
        """Outward (P, 3) normals and (P,) offsets of planes that touch the piece from outside."""
        a, b, c = self.vertices_m[self.faces[_spaced(len(self.faces))]].transpose(1, 0, 2)
        normals = np.cross(b - a, c - a)
        normals *= np.sign(((a - self.vertices_m.mean(axis=0)) * normals).sum(axis=1))[:, None]
        normals = np.vstack([unit(normals[lengths(normals) > 0]), np.eye(3), -np.eye(3)])
        return normals, (normals @ self.vertices_m.T).max(axis=1)

    def crossing(self, origins_m: Floats, directions: Floats) -> tuple[Floats, Floats, Ints, Ints]:
        """How far along each of N lines it enters and leaves, and through which of `planes`.

        `directions` is (N, 3), or (1, 3) for all. A line that misses enters at infinity.
        """
        normals, offsets_m = self.planes
        slopes = directions @ normals.T
        slopes = np.where(np.abs(slopes) < 1e-12, 1e-12, slopes)
        reach_m = (offsets_m - origins_m @ normals.T) / slopes
        ins, outs = np.where(slopes < 0, reach_m, -np.inf), np.where(slopes > 0, reach_m, np.inf)
        rows, first, last = np.arange(len(reach_m)), ins.argmax(axis=1), outs.argmin(axis=1)
        enter_m, leave_m = ins[rows, first], outs[rows, last]
        hit = enter_m < leave_m
        return np.where(hit, enter_m, np.inf), np.where(hit, leave_m, -np.inf), first, last


def unit(vectors: Floats) -> Floats:
    return vectors / np.maximum(lengths(vectors), 1e-30)[:, None]


def shifted(by_m: ArrayLike) -> Floats:
    """The 4×4 pose of a translation."""
    pose = np.eye(4)
    pose[:3, 3] = by_m
    return pose


def turned(axis: int, angle_rad: float) -> Floats:
    """The 4×4 pose of a rotation about x, y or z, which are the axes 0, 1 and 2."""
    pose, i, j = np.eye(4), (axis + 1) % 3, (axis + 2) % 3
    pose[i, i] = pose[j, j] = np.cos(angle_rad)
    pose[j, i], pose[i, j] = np.sin(angle_rad), -np.sin(angle_rad)
    return pose


def split(vertices_m: Floats, faces: Ints, groups: Ints) -> list[Piece]:
    """A piece for each of the faces' (F,) sorted groups, with only the vertices that it uses."""
    used, numbers = np.unique(groups[:, None] * len(vertices_m) + faces, return_inverse=True)
    points_m, numbers = vertices_m[used % len(vertices_m)], numbers.reshape(-1, 3)
    cuts = [0, *(np.flatnonzero(np.diff(groups)) + 1).tolist(), len(faces)]
    starts = [*np.searchsorted(used, groups[cuts[:-1]] * len(vertices_m)).tolist(), len(used)]
    return [
        Piece(points_m[start:stop], numbers[first:last] - start)
        for (start, stop), (first, last) in zip(pairwise(starts), pairwise(cuts), strict=True)
    ]


def joined(pieces: Sequence[Piece]) -> Piece:
    starts = np.cumsum([0, *(len(piece.vertices_m) for piece in pieces)])
    faces = [piece.faces + start for piece, start in zip(pieces, starts, strict=False)]
    return Piece(np.vstack([piece.vertices_m for piece in pieces]), np.vstack(faces))


def loft(rings_m: ArrayLike) -> Piece:
    """The closed solid through (R, K, 3) rings of K points, each anticlockwise seen from above."""
    rings = np.asarray(rings_m, dtype=np.float64)
    index = np.arange(rings.size // 3).reshape(rings.shape[:2])
    a, b = index[:-1], np.roll(index[:-1], -1, axis=1)
    c, d = b + len(index[0]), a + len(index[0])
    sides = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    ends = index[0, ::-1], index[-1]
    caps = [(end[0], end[k], end[k + 1]) for end in ends for k in range(1, len(end) - 1)]
    return Piece(rings.reshape(-1, 3), np.vstack([sides, caps]))


def primitive(kind: str, half_sizes_m: Sequence[float]) -> Piece:
    """A solid about the origin. A cylinder or capsule has a radius and a half length along z."""
    if kind == "box":
        square = [(-1, -1), (1, -1), (1, 1), (-1, 1)]
        solid = loft(np.multiply([[(*xy, z) for xy in square] for z in (-1, 1)], half_sizes_m))
    else:
        radius_m, half_m = half_sizes_m[0], sum(half_sizes_m[1:])
        rises = [-1e-9, 1e-9] if kind == "cylinder" else np.linspace(-1.5, 1.5, 14)
        profile = [
            (radius_m * np.cos(a), radius_m * np.sin(a) + np.sign(a) * half_m) for a in rises
        ]
        turns = np.linspace(0, 2 * np.pi, 24, endpoint=False)
        solid = loft([[(r * np.cos(t), r * np.sin(t), z) for t in turns] for r, z in profile])
    return Piece(solid.vertices_m, solid.faces, Primitive(kind, tuple(half_sizes_m), np.eye(4)))


def distinct(pieces: Sequence[Piece]) -> list[Piece]:
    """Closed pieces, without those that have the same vertices as another."""
    return [*{p.vertices_m[np.lexsort(p.vertices_m.T)].tobytes(): p for p in pieces}.values()]


class Inertial(NamedTuple):
    """A mass, its centre, and the 3×3 inertia about that. A shape's are at a density of 1."""

    mass: float
    centre_m: Floats
    inertia: Floats


def combined(parts: Sequence[Inertial]) -> Inertial:
    """The rigid body that the parts make, by the parallel axis theorem."""
    masses, centres_m, inertias = map(np.array, zip(*parts, strict=True))
    centre_m = masses @ centres_m / max(masses.sum(), 1e-30)
    spread = ((centres_m - centre_m).T * masses) @ (centres_m - centre_m)
    return Inertial(masses.sum(), centre_m, inertias.sum(0) + np.trace(spread) * np.eye(3) - spread)


class Survey(NamedTuple):
    """The measures of each piece, and the `solid` that they add up to.

    `dents_m` is the mean depth of a piece's faces below its hull. A piece is `closed` if two faces
    share each edge, unless it is one of many that are flat.
    """

    volumes_m3: Floats
    dents_m: Floats
    closed: Bools
    convex: Bools
    solid: Inertial


def survey(pieces: Sequence[Piece], *, outward: bool = False) -> Survey:
    """Measure pieces, all at once, as an object may have hundreds of small ones.

    Volumes are exact for convex pieces however they are wound or, with `outward`, for any closed
    ones that are wound outwards.
    """
    whole, count = joined(pieces), len(pieces)
    sizes, face_counts = np.array([(len(p.vertices_m), len(p.faces)) for p in pieces]).T
    owners = np.repeat(np.arange(count), face_counts)
    middles_m = np.add.reduceat(whole.vertices_m, np.cumsum(sizes) - sizes) / sizes[:, None]
    apexes_m = middles_m[owners]
    a, b, c = whole.vertices_m[whole.faces.T] - apexes_m
    normals = np.cross(b - a, c - a)
    heights = np.einsum("ij,ij->i", a, normals)
    volumes_m3, areas = (heights if outward else np.abs(heights)) / 6, lengths(normals)
    normals *= np.sign(heights)[:, None]

    dents_m, start = np.zeros(count), 0
    for index, piece in enumerate(pieces):
        rows = slice(start, start + len(piece.faces), _spaced(len(piece.faces)).step)
        points_m = piece.vertices_m[:: _spaced(sizes[index] // 10).step] - middles_m[index]
        beyond = (normals[rows] @ points_m.T).max(axis=1) - np.abs(heights[rows])
        dents_m[index], start = beyond.sum() / max(areas[rows].sum(), 1e-30), rows.stop

    centroid_m = volumes_m3 @ (apexes_m + (a + b + c) / 4) / max(volumes_m3.sum(), 1e-30)
    apexes_m = apexes_m - centroid_m
    corners = [apexes_m, apexes_m + a, apexes_m + b, apexes_m + c, 4 * apexes_m + a + b + c]
    spread = sum((corner.T * volumes_m3) @ corner for corner in corners) / 20
    solid = Inertial(volumes_m3.sum(), centroid_m, np.trace(spread) * np.eye(3) - spread)

    totals_m3 = np.bincount(owners, volumes_m3, count).astype(np.float64)
    areas_m2 = np.bincount(owners, areas, count) / 2
    closed = np.bincount(owners, (edges_of(whole.faces)[1] != 2).any(axis=1), count) == 0
    if areas_m2[flat := totals_m3 <= FLAT_M * areas_m2].sum() > 0.05 * areas_m2.sum():
        closed &= ~flat
    one_shell = 2 * sizes - face_counts == 4  # Euler's formula
    return Survey(totals_m3, dents_m, closed, closed & one_shell & (dents_m <= _CONVEX_M), solid)


def _spaced(count: int) -> slice:
    return slice(None, None, count // _MOST_FACES + 1)
