"""Scoring a depth map itself against the labels, apart from the centre that it leads to."""

from collections.abc import Callable

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.perception.data import Frames
from benchgate.perception.formats.images import read_mask
from benchgate.perception.formats.maps import read_depth
from benchgate.perception.geometry.shapes import Shape, Solid
from benchgate.perception.metrics.benchmark import NEAREST_M, depth_map_errors, is_copy
from benchgate.perception.metrics.distances import distances

Pixel = tuple[float, float]

_SAME_SURFACE_M = 0.002


class Truth:
    """What is known of one frame's true depth.

    Without a true map, the surface is the floor and the declared shape at the labelled pose. In a
    set with true poses and no floor, it is the shape within the visible mask.
    """

    def __init__(self, frames: Frames, index: int, shape: Shape, floor_z_m: float) -> None:
        frame, self._label, self._shape = frames.frames[index], frames.labels[index], shape
        self.camera, self._floor_z_m, self._depth_m = frame.views[0].camera, floor_z_m, None
        self._in_mask: tuple[Bools, Floats] | None = None
        yaw_known = isinstance(shape, Solid) or (self._label.yaw_deg, shape.yaw_deg) != (None, None)
        turned = self._label.rotation is not None or (shape.upright and yaw_known)
        self._posed = turned and frames.dataset.has.floor
        if frame.true_depth is not None:
            path, unit_m = frame.true_depth
            true_m, self._unit_m = read_depth(path, self.camera, unit_m, "z").values, unit_m
            self._depth_m = true_m if np.isfinite(true_m).any() else None
        elif frames.dataset.has.poses and self._label.mask:
            mask = read_mask(self._label.mask, self.camera.shape)
            rows, columns = np.nonzero(mask)
            self._in_mask = mask, self._cast_m(self.camera.rays(columns + 0.5, rows + 0.5))

    def scores(self, depth_m: Floats, unscaled_m: Floats, uv: Pixel | None) -> dict[str, float]:
        """A map's errors by metric, with NaN where there is no truth. `uv` is None for a miss."""
        uncorrected_mm = surface_mm = np.inf
        if uv is not None:
            point_m = self.camera.point_at_depth(*uv, _rounded(unscaled_m, uv))
            uncorrected_mm = 1000 * float(distances(point_m, self._label.centre_m))
            surface_mm = 1000 * self._against_surface(np.subtract, depth_m, uv)
        if not (self._posed or self._in_mask or self._depth_m is not None):
            surface_mm = np.nan
        return self._dense(depth_m) | {
            "uncorrected_error_median_mm": uncorrected_mm,
            "surface_error_median_mm": surface_mm,
            "surface_abs_error_median_mm": abs(surface_mm),
        }

    def is_repeated_by(self, depth_m: Floats) -> bool:
        """Whether a map is the true one, but for holes and rounding."""
        if self._depth_m is None or np.isnan(depth_m).all():
            return False
        sparse = np.s_[::8, ::8]  # most maps differ anywhere, and that is quick to see
        parts = ((depth_m[at], self._depth_m[at]) for at in (sparse, np.s_[:]))
        return all(is_copy(*part, self._unit_m) for part in parts)

    def scales(self, depth_m: Floats) -> tuple[float, float]:
        """The factors that put the labelled pixel on the true surface, and on the true centre."""
        uv, centre_m = tuple(self._label.uv), float(self.camera.project(self._label.centre_m)[1])
        surface = self._against_surface(lambda read, true: true / read, depth_m, uv)
        return surface if np.isfinite(surface) else np.nan, centre_m / _rounded(depth_m, uv)

    def _against_surface(self, compare: Callable[..., Floats], depth_m: Floats, uv: Pixel) -> float:
        """`compare(map, truth)` at a pixel, or its median over the mask. Holes alone give inf."""
        if self._in_mask:
            read_m, true_m = depth_m[self._in_mask[0]], self._in_mask[1]
        else:
            read_m, true_m = np.array([[_at(depth_m, uv)], [self._surface_m(uv)]])
        if np.isnan(true_m).all():
            return np.nan
        values = compare(read_m, true_m)
        return float(np.nanmedian(values)) if np.isfinite(values).any() else np.inf

    def _dense(self, depth_m: Floats) -> dict[str, float]:
        """Per-pixel errors over the image and on the object, if there is a true map."""
        if self._in_mask:
            errors = dense_errors(depth_m[self._in_mask[0]], self._in_mask[1])
            return {f"object_{name}": error for name, error in errors.items()}
        if self._depth_m is None:
            return {}
        if self._label.mask is not None:
            on_object = read_mask(self._label.mask, self.camera.shape)
        else:
            cast_m = self._cast_m(self.camera.pixel_rays()) if self._posed else np.nan
            on_object = np.abs(cast_m - self._depth_m) < _SAME_SURFACE_M
        errors = dense_errors(depth_m[on_object], self._depth_m[on_object])
        return dense_errors(depth_m, self._depth_m) | {f"object_{k}": e for k, e in errors.items()}

    def _surface_m(self, uv: Pixel) -> float:
        if self._depth_m is not None:
            return _at(self._depth_m, uv)
        if not self._posed:
            return np.nan
        camera, (u, v) = self.camera, np.floor(uv) + 0.5
        floor_m = camera.plane_depth(u, v, self._floor_z_m)
        return float(np.fmin(floor_m, self._cast_m(camera.rays(u, v))))

    def _cast_m(self, rays: Floats) -> Floats:
        turn = self._label.yaw_deg if self._label.rotation is None else self._label.rotation
        return self._shape.cast(self.camera, rays, self._label.centre_m, turn)


def dense_errors(depth_m: Floats, true_m: Floats) -> dict[str, float]:
    """The depth track's per-pixel metrics of two arrays with NaN for holes. Empty with no truth.

    A hole in the prediction counts against `delta1` and `map_coverage`. The errors are over the
    other pixels, and infinite when those are less than half, so a few sure pixels earn nothing.
    """
    known = true_m > NEAREST_M
    both = known & np.isfinite(depth_m)
    if not known.any():
        return {}
    coverage = float(np.count_nonzero(both) / np.count_nonzero(known))
    pixels = (depth_m, true_m) if coverage == 1 else (depth_m[both], true_m[both])
    errors = depth_map_errors(*pixels) if coverage else {"delta1": 0.0}
    scores = {"delta1": coverage * errors["delta1"], "map_coverage": coverage}
    if coverage < 0.5:
        return scores | dict.fromkeys(("abs_rel", "rmse_mm", "silog"), np.inf)
    scores["rmse_mm"] = 1000 * errors["rmse_m"]
    return scores | {name: errors[name] for name in ("abs_rel", "silog")}


def _at(depth_m: Floats, uv: Pixel) -> float:
    """The value of the pixel that holds a point, or NaN outside the image."""
    (u, v), (height, width) = uv, depth_m.shape
    return float(depth_m[int(v), int(u)]) if 0 <= u < width and 0 <= v < height else np.nan


def _rounded(depth_m: Floats, uv: Pixel) -> float:
    """The value that RoboticsPerceptionTest reads, which is half a pixel off."""
    return _at(depth_m, (np.rint(uv[0]), np.rint(uv[1])))
