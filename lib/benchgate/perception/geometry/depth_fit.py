"""An object's centre from a depth map, which shows only its surface."""

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.perception.data import Detection
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.geometry.fitting import fit_pose, starting_poses, thinned
from benchgate.perception.geometry.shapes import Shape, across

_FEWEST_POINTS = 6
_FIT_SCALE_MM = 0.5


def centre_from_depth(
    depth_m: Floats, camera: Camera, detection: Detection, solid: Shape
) -> Floats:
    """Fit the declared solid to the object's pixels of a map (H, W) whose holes are NaN.

    Returns the centre (3,) in the world, or NaN where the map has too little to go on.
    """
    if detection.pixels is None:
        pixels = _pixels_around(depth_m, camera, detection, solid)
    else:
        pixels = _interior(detection.pixels)
    points_m = _points(depth_m, camera, pixels)
    if len(points_m) < _FEWEST_POINTS:
        return np.full(3, np.nan)
    points_m = points_m[thinned(len(points_m))]
    sideways = across(camera.rays(*detection.uv))

    def residuals_mm(centre_m: Floats, yaw_rad: float) -> Floats:
        # The detection's ray counts as two more points. It settles what the surface leaves open,
        # as when only one face is in view.
        off_ray_m = sideways @ (centre_m - camera.cam_pos)
        return 1000 * np.concatenate([solid.distance(points_m, centre_m, yaw_rad), off_ray_m])

    # Starting behind the points puts them on the faces that a camera can see.
    start_depth_m = np.median(camera.project(points_m)[1]) + solid.inner_radius_m
    starts = starting_poses(solid, camera.point_at_depth(*detection.uv, start_depth_m))
    return fit_pose(residuals_mm, solid, starts, loss="soft_l1", scale=_FIT_SCALE_MM).centre_m


def _points(depth_m: Floats, camera: Camera, pixels: Ints) -> Floats:
    """The world points of those pixels (K, 2) that are not holes."""
    depths_m = depth_m[pixels[:, 1], pixels[:, 0]]
    valid = np.isfinite(depths_m) & (depths_m > 0)
    return camera.point_at_depth(pixels[valid, 0] + 0.5, pixels[valid, 1] + 0.5, depths_m[valid])


def _interior(pixels: Ints) -> Ints:
    """A mask without its rim, where depth is mixed with the background's, if enough is left."""
    corner = pixels.min(axis=0) - 1
    mask = np.zeros(pixels.max(axis=0) - corner + 2, dtype=bool)
    mask[tuple((pixels - corner).T)] = True
    inner = mask[1:-1, 1:-1] & mask[:-2, 1:-1] & mask[2:, 1:-1] & mask[1:-1, :-2] & mask[1:-1, 2:]
    return np.argwhere(inner) + corner + 1 if inner.sum() >= 4 * _FEWEST_POINTS else pixels


def _pixels_around(depth_m: Floats, camera: Camera, detection: Detection, solid: Shape) -> Ints:
    """The object's pixels, for a detection that has no mask.

    They are a core that the object covers whatever its yaw, and the pixels joined to it that stand
    out from the surroundings and are near enough in space to be the same object.
    """
    from scipy import ndimage

    nothing = np.empty((0, 2), dtype=np.int64)
    discs = (_points(depth_m, camera, _disc(camera, detection.uv, r_px)[0]) for r_px in (3, 12))
    if (seeds := next(filter(len, discs), None)) is None:
        return nothing
    centre_depth_m = np.median(camera.project(seeds)[1]) + solid.inner_radius_m
    px_per_m = camera.f / centre_depth_m
    pixels, offsets_px = _disc(camera, detection.uv, 1.6 * solid.outer_radius_m * px_per_m + 2)
    depths_m = depth_m[pixels[:, 1], pixels[:, 0]]
    valid = np.isfinite(depths_m) & (depths_m > 0)
    pixels, offsets_px, depths_m = pixels[valid], offsets_px[valid], depths_m[valid]
    if not len(pixels):
        return nothing

    core = offsets_px <= max(0.6 * solid.inner_radius_m * px_per_m, 2.0)
    surroundings = offsets_px > 1.2 * solid.outer_radius_m * px_per_m
    centre_m = camera.point_at_depth(*detection.uv, centre_depth_m)
    reach_m = np.linalg.norm(_points(depth_m, camera, pixels) - centre_m, axis=1)
    background_m = _background_m(pixels - np.array(detection.uv), depths_m, surroundings)
    stands_out = background_m - depths_m > 0.25 * solid.inner_radius_m
    chosen = core | (stands_out & (reach_m < 1.5 * solid.outer_radius_m))

    local = pixels - pixels.min(axis=0)
    mask = np.zeros(local.max(axis=0) + 1, dtype=bool)
    mask[tuple(local[chosen].T)] = True
    patch = ndimage.label(mask)[0][tuple(local.T)]
    joined = np.isin(patch, patch[core]) if core.any() else chosen
    return _interior(pixels[joined]) if joined.any() else nothing


def _disc(camera: Camera, uv: tuple[float, float], radius_px: float) -> tuple[Ints, Floats]:
    """The image's pixels (K, 2) within a radius of a point, and their distances from it."""
    size = (camera.width, camera.height)
    low = np.clip(np.subtract(uv, radius_px), 0, size).astype(int)
    high = np.clip(np.add(uv, radius_px + 1), 0, size).astype(int)
    pixels = np.mgrid[low[0] : high[0], low[1] : high[1]].reshape(2, -1).T
    offsets_px = np.linalg.norm(pixels + 0.5 - uv, axis=1)
    return pixels[offsets_px <= radius_px], offsets_px[offsets_px <= radius_px]


def _background_m(uv: Floats, depths_m: Floats, surroundings: Bools) -> Floats:
    """The depth at each pixel of the plane that best explains the surroundings."""
    if surroundings.sum() < 4 * _FEWEST_POINTS:
        return np.full(len(uv), np.inf)
    terms = np.column_stack([uv, np.ones(len(uv))])  # a plane is linear in inverse depth
    kept = surroundings
    for _ in range(4):  # neighbouring objects drop out as the worst residuals
        inverse = terms @ np.linalg.lstsq(terms[kept], 1 / depths_m[kept], rcond=None)[0]
        misfit = np.abs(inverse - 1 / depths_m)
        kept = surroundings & (misfit <= np.quantile(misfit[surroundings], 0.6))
    background_m: Floats = 1 / np.maximum(inverse, 1e-9)
    return background_m
