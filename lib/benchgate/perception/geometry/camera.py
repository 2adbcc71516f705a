"""A calibrated camera, placed in the world."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.perception.geometry.lens import Lens, LensModel

OPENCV_AXES = np.diag([1.0, -1.0, -1.0])
"""`R_cw` of a camera whose own frame, in OpenCV's axes, is the world."""

_lens = functools.lru_cache(maxsize=64)(Lens)


@dataclass(frozen=True, eq=False, init=False)
class Camera:
    """A pinhole behind a lens, in a world of metres with z up.

    The columns of `R_cw` are the camera's axes in the world: x right, y up, looking along -z.
    Array element [row, col] has its centre at (u, v) = (col + 0.5, row + 0.5). Depth is measured
    along the optical axis. Arguments are named as in a manifest: `fx` and `fy` win over `f`, and
    `distortion` is OpenCV's list. The field `f` is `fx`, and `aspect` is `fy / fx`.
    """

    f: float
    cx: float
    cy: float
    cam_pos: Floats
    R_cw: Floats
    width: int
    height: int
    distortion: tuple[float, ...]
    distortion_model: LensModel
    aspect: float

    def __init__(
        self,
        f: float,
        cx: float,
        cy: float,
        cam_pos: ArrayLike,
        R_cw: ArrayLike,
        width: int,
        height: int,
        *,
        fx: float | None = None,
        fy: float | None = None,
        distortion: ArrayLike = (),
        distortion_model: LensModel = "plumb_bob",
        aspect: float = 1.0,
    ) -> None:
        if distortion_model not in get_args(LensModel):
            raise bad_input("distortion_model", repr(distortion_model), str(get_args(LensModel)))
        fields: dict[str, Any] = vars(self)
        fields.update(f=fx or f, cx=cx, cy=cy, width=width, height=height)
        fields.update(cam_pos=np.asarray(cam_pos, float), R_cw=np.asarray(R_cw, float))
        coefficients = tuple(map(float, np.ravel(distortion)))
        fields.update(distortion=coefficients, distortion_model=distortion_model)
        fields.update(aspect=(fy or f) / self.f if fx or fy else aspect)
        _ = self.lens  # refuses a list of the wrong length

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

    @property
    def fx(self) -> float:
        return self.f

    @property
    def fy(self) -> float:
        return self.f * self.aspect

    @property
    def lens(self) -> Lens | None:
        """The lens, or None for a camera with no distortion."""
        fisheye = self.distortion_model == "equidistant"
        modified = self.distortion_model == "modified_brown_conrady"
        return (
            _lens(self.distortion, fisheye, modified) if fisheye or any(self.distortion) else None
        )

    def as_dict(self) -> dict[str, Any]:
        """The camera's fields in built-in types, as a manifest holds them."""
        names = ["f", "cx", "cy", "cam_pos", "R_cw", "width", "height"]
        names += ["fx", "fy"] if self.aspect != 1 else []
        names += ["distortion", "distortion_model"] if self.lens else []
        return {name: np.asarray(getattr(self, name)).tolist() for name in names}

    def undistorted(self) -> Self:
        return replace(self, distortion=(), distortion_model="plumb_bob")

    def project(self, points_m: ArrayLike) -> tuple[Floats, Floats]:
        """The pixels (..., 2) and depths (...) of world points (..., 3).

        A pixel is NaN for a point so far out that the lens model does not hold.
        """
        local = (np.asarray(points_m) - self.cam_pos) @ self.R_cw
        depth_m = -local[..., 2]
        with np.errstate(all="ignore"):
            if lens := self.lens:
                seen = lens.distort(local[..., :2] * (1, -1) / depth_m[..., None])
                return seen * (self.fx, self.fy) + (self.cx, self.cy), depth_m
            uv = local[..., :2] * (self.fx, -self.fy) / depth_m[..., None] + (self.cx, self.cy)
        return uv, depth_m

    def rays(self, u: ArrayLike, v: ArrayLike) -> Floats:
        """World directions (..., 3), each as long as the range of a point one metre deep.

        They are NaN at pixels that the lens model sends no ray to.
        """
        x = (np.asarray(u, dtype=np.float64) - self.cx) / self.fx
        y = (np.asarray(v, dtype=np.float64) - self.cy) / self.fy
        if lens := self.lens:
            x, y = np.moveaxis(lens.undistort(np.stack(np.broadcast_arrays(x, y), axis=-1)), -1, 0)
        right, up, back = self.R_cw.T
        directions: Floats = x[..., None] * right - (y[..., None] * up + back)
        return directions

    def pixel_rays(self) -> Floats:
        """The rays (H, W, 3) through every pixel's centre."""
        if lens := self.lens:
            own = _own_rays(lens, self.fx, self.fy, self.cx, self.cy, self.shape)
            return own @ (self.R_cw @ OPENCV_AXES).T
        return self.rays(np.arange(self.width) + 0.5, np.arange(self.height)[:, None] + 0.5)

    def focal_range_px(self, u: float, v: float) -> tuple[float, float]:
        """The least and most pixels that a metre spans, one metre deep, near a pixel."""
        if self.lens:
            rays = self.rays([u, u + 0.01, u], [v, v, v + 0.01])
            if np.isfinite(rays).all():
                least, most = 0.01 / np.linalg.svd(rays[1:] - rays[0], compute_uv=False)
                return float(least), float(most)
        return min(self.fx, self.fy), max(self.fx, self.fy)

    def point_at_depth(self, u: ArrayLike, v: ArrayLike, depth_m: ArrayLike) -> Floats:
        """World points (..., 3) at the given pixels and depths."""
        points: Floats = self.cam_pos + np.asarray(depth_m)[..., None] * self.rays(u, v)
        return points

    def plane_depth(self, u: ArrayLike, v: ArrayLike, z_m: float) -> Floats:
        """The depth at which each ray meets a horizontal plane, or NaN if it never does."""
        return self.depth_to_plane(self.rays(u, v), z_m)

    def depth_to_plane(self, rays: Floats, z_m: float) -> Floats:
        """As `plane_depth`, for rays (..., 3) that are already known."""
        with np.errstate(divide="ignore", invalid="ignore"):
            depth_m = (z_m - self.cam_pos[2]) / rays[..., 2]
        return np.where(np.isfinite(depth_m) & (depth_m > 0), depth_m, np.nan)

    def point_on_plane(self, u: ArrayLike, v: ArrayLike, z_m: float) -> Floats:
        """World points (..., 3) on a horizontal plane, or NaN where a ray never meets it."""
        return self.point_at_depth(u, v, self.plane_depth(u, v, z_m))


@functools.lru_cache(maxsize=4)
def _own_rays(
    lens: Lens, fx: float, fy: float, cx: float, cy: float, shape: tuple[int, int]
) -> Floats:
    """Every pixel's ray in OpenCV's axes. Undistorting them all is slow, and a lens is reused."""
    v, u = np.indices(shape) + 0.5
    ideal = lens.undistort(np.stack([(u - cx) / fx, (v - cy) / fy], axis=-1))
    return np.dstack([ideal, np.ones(shape)])
