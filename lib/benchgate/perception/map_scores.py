"""Scoring a depth map itself against the labels, apart from the centre that it leads to."""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.perception.dense import dense_errors
from benchgate.perception.images import read_depth, read_mask
from benchgate.perception.manifest import Frame, Label, Manifest
from benchgate.perception.solids import Solid

Pixel = tuple[float, float]

_SAME_SURFACE_M = 0.002


class Truth:
    """What is known of one frame's true depth.

    Without a true map, the surface is the floor and the declared solid at the labelled pose.
    """

    def __init__(
        self, manifest: Manifest, frame: Frame, label: Label, solid: Solid, floor_z_m: float
    ) -> None:
        self._camera, self._label, self._solid = manifest.camera, label, solid
        self._floor_z_m = floor_z_m
        self._depth_m = None
        if frame.true_depth is not None:
            unit_m = manifest.map_unit_m
            self._depth_m = read_depth(frame.true_depth, self._camera, unit_m, "z").values
            if not np.isfinite(self._depth_m).any():
                raise bad_input(frame.true_depth, "nothing but holes", "a true depth map")

    def uncorrected_error_mm(self, depth_m: Floats, uv: Pixel) -> float:
        """RoboticsPerceptionTest's score: from one point of the map to the object's centre."""
        point_m = self._camera.point_at_depth(*uv, _rounded(depth_m, uv))
        return _or_infinite(1000 * np.linalg.norm(point_m - self._label.centre_m))

    def surface_error_mm(self, depth_m: Floats, uv: Pixel) -> float:
        """The map less the truth at one pixel: positive is too deep. NaN without a truth."""
        true_m = self._surface_m(uv)
        return np.nan if np.isnan(true_m) else _or_infinite(1000 * (_at(depth_m, uv) - true_m))

    def scales(self, depth_m: Floats) -> tuple[float, float]:
        """The factors that put the labelled pixel on the true surface, and on the true centre."""
        u, v = self._label.uv
        centre_depth_m = float(self._camera.project(self._label.centre_m)[1])
        surface = self._surface_m((u, v)) / _at(depth_m, (u, v))
        return surface, centre_depth_m / _rounded(depth_m, (u, v))

    def dense(self, depth_m: Floats) -> dict[str, float]:
        """Per-pixel errors over the image and on the object, if there is a true map."""
        if self._depth_m is None:
            return {}
        if self._label.mask is not None:
            on_object = read_mask(self._label.mask, self._camera)
        else:
            cast_m = self._cast_m(self._camera.pixel_rays())
            on_object = np.abs(cast_m - self._depth_m) < _SAME_SURFACE_M
        errors = dense_errors(depth_m[on_object], self._depth_m[on_object])
        return dense_errors(depth_m, self._depth_m) | {f"object_{k}": e for k, e in errors.items()}

    def _surface_m(self, uv: Pixel) -> float:
        if self._depth_m is not None:
            return _at(self._depth_m, uv)
        camera = self._camera
        u, v = np.floor(uv) + 0.5
        floor_m = camera.plane_depth(u, v, self._floor_z_m)
        return float(np.fmin(floor_m, self._cast_m(camera.rays(u, v))))

    def _cast_m(self, rays: Floats) -> Floats:
        return self._solid.cast(self._camera, rays, self._label.centre_m, self._label.yaw_deg)


def _at(depth_m: Floats, uv: Pixel) -> float:
    """The value of the pixel that holds a point, or NaN outside the image."""
    (u, v), (height, width) = uv, depth_m.shape
    return float(depth_m[int(v), int(u)]) if 0 <= u < width and 0 <= v < height else np.nan


def _rounded(depth_m: Floats, uv: Pixel) -> float:
    """The value that RoboticsPerceptionTest reads, which is half a pixel off."""
    return _at(depth_m, (round(uv[0]), round(uv[1])))


def _or_infinite(error: float | np.floating) -> float:
    return float(error) if np.isfinite(error) else np.inf
