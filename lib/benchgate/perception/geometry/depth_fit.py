"""An object's centre from a depth map, which shows only its surface."""

import math
from typing import NamedTuple

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.perception.data import Box, Detection
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.geometry.fitting import Pose, fit_pose, starting_poses, thinned
from benchgate.perception.geometry.pose_search import lean_deg, search_pose
from benchgate.perception.geometry.shapes import Shape, Solid, across

_FEWEST_POINTS = 6
_FIT_SCALE_MM = 0.5


class Fit(NamedTuple):
    """A fitted centre, and how far an object that was declared upright leans, or 0."""

    centre_m: Floats
    lean_deg: float = 0.0


def centre_from_depth(
    depth_m: Floats, camera: Camera, detection: Detection, solid: Shape
) -> Floats:
    """Fit the declared shape to the object's pixels of a map (H, W) whose holes are NaN.

    Returns the centre (3,) in the world, or NaN if fewer than six of those pixels have a depth.
    """
    return fit_depth(depth_m, camera, detection, solid).centre_m


def fit_depth(
    depth_m: Floats, camera: Camera, detection: Detection, solid: Shape, check_lean: bool = False
) -> Fit:
    sphere = isinstance(solid, Solid) and solid.shape == "sphere"
    searched = not (sphere or (isinstance(solid, Solid) and solid.upright))
    pixels = detection.pixels
    if pixels is None:
        pixels = _pixels_around(
            depth_m, camera, detection, solid, detection.box if searched else None
        )
    if not len(pixels) or not np.isfinite(camera.rays(*detection.uv)).all():
        return Fit(np.full(3, np.nan))
    inner, rim = _interior_and_rim(pixels)
    points_m = _points(depth_m, camera, inner)
    if len(points_m) < _FEWEST_POINTS:
        return Fit(np.full(3, np.nan))
    pose: tuple[Floats, float | Floats]
    if searched:
        pose = search_pose(points_m, _points(depth_m, camera, rim), depth_m, camera, solid)
    else:
        pose = _fit_upright(points_m[thinned(len(points_m))], camera, detection, solid)
    may_lean = check_lean and solid.upright and not sphere
    return Fit(pose[0], lean_deg(points_m, camera, solid, *pose) if may_lean else 0.0)


def _fit_upright(points_m: Floats, camera: Camera, detection: Detection, solid: Shape) -> Pose:
    sideways = across(camera.rays(*detection.uv))

    def residuals_mm(centre_m: Floats, yaw_rad: float) -> Floats:
        # The detection's ray counts as two more points. It settles what the surface leaves open,
        # as when only one face is in view.
        off_ray_m = sideways @ (centre_m - camera.cam_pos)
        return 1000 * np.concatenate([solid.distance(points_m, centre_m, yaw_rad), off_ray_m])

    # Starting behind the points puts them on the faces that a camera can see.
    start_depth_m = np.median(camera.project(points_m)[1]) + solid.inner_radius_m
    starts = starting_poses(solid, camera.point_at_depth(*detection.uv, start_depth_m))
    return fit_pose(residuals_mm, solid, starts, loss="soft_l1", scale=_FIT_SCALE_MM)


def _points(depth_m: Floats, camera: Camera, pixels: Ints) -> Floats:
    """The world points of those pixels (K, 2) that are not holes."""
    depths_m = depth_m[pixels[:, 1], pixels[:, 0]]
    valid = np.isfinite(depths_m) & (depths_m > 0)
    u, v = pixels[valid].T + 0.5
    points_m = camera.point_at_depth(u, v, depths_m[valid])
    return points_m[np.isfinite(points_m[:, 0])]


def _interior_and_rim(pixels: Ints) -> tuple[Ints, Ints]:
    """A mask's inner pixels and its rim, where depths are mixed. A small mask has no rim."""
    corner = pixels.min(axis=0) - 1
    mask = np.zeros(pixels.max(axis=0) - corner + 2, dtype=bool)
    mask[tuple((pixels - corner).T)] = True
    inner = mask[1:-1, 1:-1] & mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:]
    if inner.sum() < 4 * _FEWEST_POINTS:
        return pixels, pixels[:0]
    return np.argwhere(inner) + corner + 1, np.argwhere(mask[1:-1, 1:-1] & ~inner) + corner + 1


def _pixels_around(
    depth_m: Floats, camera: Camera, detection: Detection, solid: Shape, box: Box | None
) -> Ints:
    """The object's pixels, for a detection that has no mask.

    They are a core that the object covers whatever its yaw, and the pixels joined to it that stand
    out from the surroundings and are near enough in space to be the same object. A shape that
    need not cover the core comes with its `box`, and has all such pixels within that.
    """
    from scipy import ndimage

    nothing = np.empty((0, 2), dtype=np.int64)
    radii_px = (3.0, 12.0) if box is None else (math.dist(box[:2], box[2:]) / 4,)
    discs = (_points(depth_m, camera, _disc(camera, detection.uv, r_px)[0]) for r_px in radii_px)
    if (seeds := next(filter(len, discs), None)) is None:
        return nothing
    centre_depth_m = np.median(camera.project(seeds)[1]) + solid.inner_radius_m
    least_px_per_m, px_per_m = np.divide(camera.focal_range_px(*detection.uv), centre_depth_m)
    pixels, offsets_px = _disc(camera, detection.uv, 1.6 * solid.outer_radius_m * px_per_m + 2)
    depths_m = depth_m[pixels[:, 1], pixels[:, 0]]
    rays = camera.rays(*(pixels.T + 0.5))
    valid = np.isfinite(depths_m) & (depths_m > 0) & np.isfinite(rays[:, 0])
    pixels, offsets_px = pixels[valid], offsets_px[valid]
    depths_m, rays = depths_m[valid], rays[valid]
    if not len(pixels):
        return nothing

    core = offsets_px <= max(0.6 * solid.inner_radius_m * least_px_per_m, 2.0)
    surroundings = offsets_px > 1.2 * solid.outer_radius_m * px_per_m
    centre_m = camera.point_at_depth(*detection.uv, centre_depth_m)
    reach_m = np.linalg.norm(camera.cam_pos + depths_m[:, None] * rays - centre_m, axis=1)
    background_m = _background_m(rays, depths_m, surroundings)
    stands_out = background_m - depths_m > 0.25 * solid.inner_radius_m
    chosen = stands_out & (reach_m < 1.5 * solid.outer_radius_m)
    if box is not None:
        within = ((pixels + 0.5 > box[:2]) & (pixels + 0.5 < box[2:])).all(axis=1)
        return pixels.compress(chosen & within, axis=0)
    chosen |= core

    local = pixels - pixels.min(axis=0)
    mask = np.zeros(local.max(axis=0) + 1, dtype=bool)
    mask[tuple(local[chosen].T)] = True
    patch = ndimage.label(mask)[0][tuple(local.T)]
    joined = np.isin(patch, patch[core]) if core.any() else chosen
    return pixels[joined]


def _disc(camera: Camera, uv: tuple[float, float], radius_px: float) -> tuple[Ints, Floats]:
    """The image's pixels (K, 2) within a radius of a point, and their distances from it."""
    size = (camera.width, camera.height)
    low = np.clip(np.subtract(uv, radius_px), 0, size).astype(int)
    high = np.clip(np.add(uv, radius_px + 1), 0, size).astype(int)
    pixels = np.mgrid[low[0] : high[0], low[1] : high[1]].reshape(2, -1).T
    offsets_px = np.linalg.norm(pixels + 0.5 - uv, axis=1)
    return pixels[offsets_px <= radius_px], offsets_px[offsets_px <= radius_px]


def _background_m(rays: Floats, depths_m: Floats, surroundings: Bools) -> Floats:
    """The depth at each pixel of the plane that best explains the surroundings."""
    if surroundings.sum() < 4 * _FEWEST_POINTS:
        return np.full(len(rays), np.inf)
    kept = surroundings  # a plane's inverse depth is linear in the ray
    for _ in range(4):  # neighbouring objects drop out as the worst residuals
        inverse = rays @ np.linalg.lstsq(rays[kept], 1 / depths_m[kept], rcond=None)[0]
        misfit = np.abs(inverse - 1 / depths_m)
        kept = surroundings & (misfit <= np.quantile(misfit[surroundings], 0.6))
    background_m: Floats = 1 / np.maximum(inverse, 1e-9)
    return background_m
