"""Calibrating a depth map on what is known of the scene: the floor and the robot's base."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError
from benchgate.perception.data import DepthMap, Detection
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.geometry.shapes import Shape

Anchor = Literal["raw", "base", "floor", "ring", "affine", "oracle"]

_FEWEST_POINTS = 8


def anchored(
    depth: DepthMap,
    anchor: Anchor,
    camera: Camera,
    floor_z_m: float,
    detection: Detection | None,
    solid: Shape,
) -> tuple[Floats, float]:
    """A map (H, W) in metres, and the factor applied; NaN if the anchor is unseen or all holes.

    With a shift too, the factor is the median one at the anchor's points, or for a relative map the
    inverse of the slope. `oracle` is left raw, since nothing here sees the labels.
    """
    values = depth.values
    if depth.relative and anchor not in {"affine", "ring"}:
        raise InputError(
            f"anchor {anchor!r} cannot turn relative depth into metres, since both its scale and "
            'its shift are unknown; use "affine" or "ring"'
        )
    if anchor in {"raw", "oracle"}:
        return values, 1.0
    if _obstacle(anchor, camera, floor_z_m):
        return np.full(camera.shape, np.nan), np.nan
    if anchor == "base":
        scale = _base_scale(values, camera)
        return values * scale, scale
    uv = _floor_grid(camera)
    if anchor == "ring":
        uv = _ring(camera, detection, solid, floor_z_m) if detection else uv[:0]
    read, true_m = _on_floor(values, camera, uv, floor_z_m)
    usable = len(read) >= _FEWEST_POINTS and not depth.relative
    scale = float(np.median(true_m / read)) if usable else np.nan
    if anchor == "floor":
        return values * scale, scale
    slope, shift = robust_line(read if depth.relative else 1 / read, 1 / true_m)
    inverse = slope * (values if depth.relative else 1 / values) + shift
    scale = 1 / slope if depth.relative or np.isnan(slope) else scale
    return DepthMap.declared(inverse, "inverse", camera).values, scale


def check_anchor(anchor: Anchor, cameras: Sequence[Camera], floor_z_m: float) -> None:
    """Refuse an anchor that no camera sees. A frame whose own camera does not is a miss."""
    if all(_obstacle(anchor, camera, floor_z_m) for camera in cameras):
        raise InputError(f"anchor {anchor!r} {_obstacle(anchor, cameras[-1], floor_z_m)}")


def _obstacle(anchor: Anchor, camera: Camera, floor_z_m: float) -> str | None:
    """Why a camera cannot use an anchor, or None if it can."""
    if anchor == "base":
        uv, depth_m = camera.project(np.zeros(3))
        if not (depth_m > 0 and (uv >= 0).all() and (uv < camera.shape[::-1]).all()):
            return "needs the world's origin in the image, and it is not"
    elif anchor in {"floor", "affine", "ring"}:
        u, v = _floor_grid(camera).T
        floor_m = camera.plane_depth(u, v, floor_z_m)
        if np.isfinite(floor_m).sum() < _FEWEST_POINTS:
            return f"needs the floor, z = {floor_z_m:g} m, in view"
        if anchor != "floor" and np.nanmax(floor_m) < 1.02 * np.nanmin(floor_m):
            return (
                "fits a scale and a shift, which needs floor at different depths, but this camera "
                'looks straight down; use "floor"'
            )
    return None


def robust_line(x: Floats, y: Floats) -> tuple[float, float]:
    """The slope and shift of y against x, each (N,), or NaN unless y rises with x.

    It starts from the median pairwise slope, then thrice drops the worst fifth and refits.
    """
    first, second = np.triu_indices(len(x), 1)
    run, rise = x[first] - x[second], y[first] - y[second]
    if len(x) < _FEWEST_POINTS or not run.any():
        return np.nan, np.nan
    slope = np.median(rise[run != 0] / run[run != 0])
    shift = np.median(y - slope * x)
    for _ in range(3):
        best = np.argsort(np.abs(slope * x + shift - y), kind="stable")[: round(0.8 * len(x))]
        x, y = x[best], y[best]
        if np.ptp(x) > 0:
            slope = (x - x.mean()) @ y / ((x - x.mean()) ** 2).sum()
            shift = y.mean() - slope * x.mean()
    return (float(slope), float(shift)) if slope > 0 else (np.nan, np.nan)


def _base_scale(values: Floats, camera: Camera) -> float:
    uv, true_m = camera.project(np.zeros(3))
    column, row = np.rint(uv).astype(int)
    patch = values[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3]
    return float(true_m / np.nanmedian(patch)) if np.isfinite(patch).any() else np.nan


def _floor_grid(camera: Camera) -> Floats:
    """476 points across the lower part of the image, where the floor is nearest."""
    u, v = np.meshgrid(np.arange(40, 581, 20), np.arange(300, 461, 10))
    return np.column_stack([u.ravel() * camera.width / 640, v.ravel() * camera.height / 480])


def _ring(camera: Camera, detection: Detection, solid: Shape, floor_z_m: float) -> Floats:
    """24 points around the object. Without a box, its size in the image is that on the floor."""
    if detection.box is None:
        centre = np.array(detection.uv)
        depth_m = camera.plane_depth(*detection.uv, floor_z_m)
        side_px = float(
            2 * solid.outer_radius_m * camera.focal_range_px(*detection.uv)[1] / depth_m
        )
    else:
        low, high = np.reshape(detection.box, (2, 2))
        centre, side_px = (low + high) / 2, np.abs(high - low).max()
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    ring: Floats = centre + (1.8 * side_px + 20) * np.column_stack([np.cos(angles), np.sin(angles)])
    return ring


def _on_floor(
    values: Floats, camera: Camera, uv: Floats, floor_z_m: float
) -> tuple[Floats, Floats]:
    """The map's values at the pixels that hold `uv`, and the floor's depth at their centres."""
    columns, rows = uv[((uv >= 0) & (uv < camera.shape[::-1])).all(axis=1)].astype(int).T
    read, true_m = values[rows, columns], camera.plane_depth(columns + 0.5, rows + 0.5, floor_z_m)
    valid = np.isfinite(read) & np.isfinite(true_m)
    return read[valid], true_m[valid]
