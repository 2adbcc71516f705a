"""A triangle mesh as a Shape."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.perception.geometry.shapes import Shape, across

_SEARCH_POINTS = 40_000
_NEIGHBOURS = 4


@dataclass(frozen=True, eq=False)
class Mesh(Shape):
    """A surface of triangles (T, 3, 3) about the object's centre, facing out. It may be open."""

    triangles_m: Floats
    yaw_deg: float | None = None
    upright: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "size_m", tuple(np.ptp(self.triangles_m, axis=(0, 1)).tolist()))

    @cached_property
    def outer_radius_m(self) -> float:
        return float(np.linalg.norm(self.triangles_m, axis=2).max())

    @property
    def area_m2(self) -> float:
        return float(self._faces[0].sum())

    @cached_property
    def is_convex(self) -> bool:
        return bool(abs(self.area_m2 / self._hull.area - 1) < 0.01)

    def surface(self, count: int) -> tuple[Floats, Floats]:
        points_m, faces = self._sample(count)
        return points_m, self._faces[1][faces]

    def closest(self, own_m: Floats) -> tuple[Floats, Floats]:
        """Signed distances and gradients, to the triangles under the nearest sampled points."""
        from trimesh.triangles import closest_point

        tree, owners = self._search
        faces = owners[tree.query(own_m, k=_NEIGHBOURS)[1]].ravel()
        repeated_m = own_m.repeat(_NEIGHBOURS, axis=0)
        # trimesh's tolerances are absolute, and too coarse for small triangles in metres.
        nearest_m = closest_point(1e3 * self.triangles_m[faces], 1e3 * repeated_m) / 1e3
        offsets_m = repeated_m - nearest_m
        lengths_m = np.linalg.norm(offsets_m, axis=1)
        best = lengths_m.reshape(-1, _NEIGHBOURS).argmin(axis=1)
        best += _NEIGHBOURS * np.arange(len(own_m))
        offsets_m, normals = offsets_m[best], self._faces[1][faces[best]]
        distance_m = np.copysign(lengths_m[best], (offsets_m * normals).sum(axis=1))
        apart = np.abs(distance_m)[:, None] > 1e-9
        return distance_m, np.divide(offsets_m, distance_m[:, None], out=normals, where=apart)

    def _distance(self, own_m: Floats) -> Floats:
        return self.closest(own_m)[0]

    def _rim(self, eye_m: Floats) -> Floats:
        corners: Floats = self._hull.points[self._hull.vertices]
        return corners

    def _cast(self, origin: Floats, rays: Floats) -> Floats:
        """Where rays first meet the mesh. Each triangle is tried on the rays that pass near it."""
        from scipy.spatial import KDTree

        axes = np.vstack([across(origin), -origin / np.linalg.norm(origin)]).T
        corners, flat = (self.triangles_m - origin) @ axes, rays.reshape(-1, 3) @ axes
        corners = corners[(corners[..., 2] > 0).all(axis=1)]
        depth = np.full(len(flat), np.nan)
        with np.errstate(all="ignore"):
            spots, seen = flat[:, :2] / flat[:, 2:], corners[..., :2] / corners[..., 2:]
            reach = np.abs(seen).max(initial=0)
            tried = np.flatnonzero((flat[:, 2] > 0) & (np.abs(spots) <= reach).all(axis=1))
            if len(tried) and len(corners):
                middles = seen.mean(axis=1)
                radii = np.linalg.norm(seen - middles[:, None], axis=2).max(axis=1)
                near = KDTree(spots[tried]).query_ball_point(middles, radii)
                ray = tried[np.concatenate(near).astype(int)]
                mine = corners[np.repeat(np.arange(len(near)), list(map(len, near)))]
                sides = np.cross(np.roll(mine, -1, axis=1), np.roll(mine, -2, axis=1))
                shares = np.einsum("nij,nj->ni", sides, flat[ray])  # of each corner, unnormalised
                total = shares.sum(axis=1)
                inside = (shares / total[:, None] >= -1e-9).all(axis=1)
                reached = (sides[:, 0] * mine[:, 0]).sum(axis=1) / total
                np.fmin.at(depth, ray[inside], reached[inside])
        return depth.reshape(rays.shape[:-1])

    def _sample(self, count: int) -> tuple[Floats, Ints]:
        rng, areas = np.random.default_rng(0), self._faces[0]
        faces = rng.choice(len(areas), count, p=areas / areas.sum())
        weights = rng.dirichlet(np.ones(3), count)
        return np.einsum("ni,nij->nj", weights, self.triangles_m[faces]), faces

    @cached_property
    def _faces(self) -> tuple[Floats, Floats]:
        """Areas (T,) and normals (T, 3)."""
        first, second, third = self.triangles_m.transpose(1, 0, 2)
        doubled = np.cross(second - first, third - first)
        lengths = np.linalg.norm(doubled, axis=1)
        return lengths / 2, doubled / np.maximum(lengths, 1e-300)[:, None]

    @cached_property
    def _search(self) -> tuple[Any, Ints]:
        from scipy.spatial import KDTree

        points_m, faces = self._sample(_SEARCH_POINTS)
        real = np.flatnonzero(self._faces[0] > 0)
        points_m = np.concatenate([points_m, self.triangles_m[real].mean(axis=1)])
        return KDTree(points_m, compact_nodes=False), np.concatenate([faces, real])

    @cached_property
    def _hull(self) -> Any:
        from scipy.spatial import ConvexHull

        return ConvexHull(self.triangles_m.reshape(-1, 3), qhull_options="QJ")
