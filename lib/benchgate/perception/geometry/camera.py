"""The pinhole camera."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Floats


@dataclass(frozen=True, eq=False)
class Camera:
    """Square pixels, no distortion, in a world of metres with z up.

    The columns of `R_cw` are the camera's axes in the world: x right, y up, looking along -z.
    Array element [row, col] has its centre at (u, v) = (col + 0.5, row + 0.5). Depth is measured
    along the optical axis. The fields are named as in a manifest.
    """

    f: float
    cx: float
    cy: float
    cam_pos: Floats
    R_cw: Floats
    width: int
    height: int

    def __post_init__(self) -> None:
        for name in ("cam_pos", "R_cw"):
            object.__setattr__(self, name, np.asarray(getattr(self, name), dtype=np.float64))

    @classmethod
    def orbit(
        cls,
        azimuth_deg: float = 135.0,
        elevation_deg: float = -35.0,
        distance_m: float = 1.15,
        look_at_m: ArrayLike = (0.0, 0.0, 0.04),
        fovy_deg: float = 45.0,
        width: int = 640,
        height: int = 480,
    ) -> Self:
        """A camera placed as MuJoCo's free camera is. The defaults are the SO-101 frames' own."""
        a, e = math.radians(azimuth_deg), math.radians(elevation_deg)
        z = -np.array([math.cos(e) * math.cos(a), math.cos(e) * math.sin(a), math.sin(e)])
        x = np.array([math.sin(a), -math.cos(a), 0.0])
        f = height / 2 / math.tan(math.radians(fovy_deg) / 2)
        position = np.asarray(look_at_m) + distance_m * z
        rotation = np.column_stack([x, np.cross(z, x), z])
        return cls(f, width / 2, height / 2, position, rotation, width, height)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    def as_dict(self) -> dict[str, Any]:
        """Built-in types, as a manifest holds them."""
        return {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def project(self, points_m: ArrayLike) -> tuple[Floats, Floats]:
        """The pixels (..., 2) and depths (...) of world points (..., 3)."""
        local = (np.asarray(points_m) - self.cam_pos) @ self.R_cw
        depth_m = -local[..., 2]
        with np.errstate(divide="ignore", invalid="ignore"):
            uv = local[..., :2] * (self.f, -self.f) / depth_m[..., None] + (self.cx, self.cy)
        return uv, depth_m

    def rays(self, u: ArrayLike, v: ArrayLike) -> Floats:
        """World directions (..., 3), each as long as the range of a point one metre deep."""
        x = (np.asarray(u, dtype=np.float64) - self.cx) / self.f
        y = (self.cy - np.asarray(v, dtype=np.float64)) / self.f
        right, up, back = self.R_cw.T
        directions: Floats = x[..., None] * right + (y[..., None] * up - back)
        return directions

    def pixel_rays(self) -> Floats:
        """The rays (H, W, 3) through every pixel's centre."""
        return self.rays(np.arange(self.width) + 0.5, np.arange(self.height)[:, None] + 0.5)

    def point_at_depth(self, u: ArrayLike, v: ArrayLike, depth_m: ArrayLike) -> Floats:
        """World points (..., 3) at the given pixels and depths."""
        points: Floats = self.cam_pos + np.asarray(depth_m)[..., None] * self.rays(u, v)
        return points

    def plane_depth(self, u: ArrayLike, v: ArrayLike, z_m: float) -> Floats:
        """The depth at which each ray meets a horizontal plane, or NaN if it never does."""
        with np.errstate(divide="ignore", invalid="ignore"):
            depth_m = (z_m - self.cam_pos[2]) / self.rays(u, v)[..., 2]
        return np.where(np.isfinite(depth_m) & (depth_m > 0), depth_m, np.nan)

    def point_on_plane(self, u: ArrayLike, v: ArrayLike, z_m: float) -> Floats:
        """World points (..., 3) on a horizontal plane, or NaN where a ray never meets it."""
        return self.point_at_depth(u, v, self.plane_depth(u, v, z_m))
