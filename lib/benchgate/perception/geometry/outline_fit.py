"""An object's centre from one camera, by fitting its known shape to its outline."""

import math
from functools import partial

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.perception.data import Detection, Rgb
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.geometry.fitting import fit_pose, starting_poses, thinned
from benchgate.perception.geometry.shapes import Shape

_MARGIN_PX = 4
_FEWEST_EDGES = 12


def centre_from_outline(
    image: Rgb, camera: Camera, detection: Detection, solid: Shape, plane_z_m: float | None
) -> Floats:
    """The centre (3,) in the world, or NaN. The detection must have a mask.

    With a plane, the centre lies on it and the mask's edges suffice. Without one, distance comes
    from apparent size, which needs the sub-pixel edges that the image's colours give.
    """
    assert detection.pixels is not None
    left, top = np.maximum(detection.pixels.min(axis=0) - _MARGIN_PX, 0)
    right, bottom = detection.pixels.max(axis=0) + _MARGIN_PX + 1
    window = np.s_[top:bottom, left:right]
    mask = detection.mask(camera.shape)[window]
    pinhole = camera.undistorted()

    def straightened(points: Floats) -> Floats:
        """Where points of the window would be without the lens, so that outlines are convex."""
        uv = points + np.array([left, top])
        return pinhole.project(camera.cam_pos + camera.rays(*uv.T))[0] if camera.lens else uv

    edges = straightened(_edge_midpoints(mask))
    edges = edges[np.isfinite(edges[:, 0])]

    def inside_px(points: Floats, centre_m: Floats, yaw_rad: float) -> Floats:
        return _inside_px(points, solid.rim(pinhole, centre_m, yaw_rad))

    if plane_z_m is None:
        width_m = math.sqrt(solid.area_m2 / 4)  # a convex shape's mean shadow, by Cauchy
        px_per_m2 = math.prod(camera.focal_range_px(*detection.uv))
        start_m = camera.point_at_depth(*detection.uv, width_m * math.sqrt(px_per_m2 / mask.sum()))
    else:
        start_m = camera.point_on_plane(*detection.uv, plane_z_m)
    if len(edges) < _FEWEST_EDGES or not camera.project(start_m)[1] > solid.outer_radius_m:
        return np.full(3, np.nan)
    edges = edges[thinned(len(edges))]
    fit = partial(fit_pose, solid=solid, loss="cauchy", fixed_height=plane_z_m is not None)
    pose = fit(partial(inside_px, edges), starts=starting_poses(solid, start_m), scale=0.3)
    if plane_z_m is None:
        points, coverage = _coverage(image[window], mask)
        points = straightened(points)
        kept = np.flatnonzero(np.isfinite(points[:, 0]))[thinned(len(points))]
        points, coverage = points[kept], coverage[kept]
        pose = fit(
            lambda *pose: np.clip(inside_px(points, *pose) + 0.5, 0, 1) - coverage,
            starts=[pose],
            scale=0.25,
        )
    return pose.centre_m


def _inside_px(points: Floats, rim: Floats) -> Floats:
    """How far points (N, 2) lie inside the convex hull of `rim`, negative outside."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        sides = ConvexHull(rim).equations
    except (QhullError, ValueError):  # a trial step put the solid through the camera
        return np.full(len(points), -1e3)
    inside: Floats = -(points @ sides[:, :2].T + sides[:, 2]).max(axis=1)
    return inside


def _edge_midpoints(mask: Bools) -> Floats:
    """The points (u, v) where mask meets background. The image's border is no such edge."""
    upright = np.argwhere(mask[:, 1:] != mask[:, :-1])[:, ::-1] + (1.0, 0.5)
    level = np.argwhere(mask[1:] != mask[:-1])[:, ::-1] + (0.5, 1.0)
    return np.concatenate([upright, level])


def _coverage(image: Rgb, mask: Bools) -> tuple[Floats, Floats]:
    """The centres (N, 2) of the pixels along the outline, and the share of each on the object.

    Shading changes only how much of the object's colour a pixel has. What is left once that colour
    is taken out comes from the background, and is compared with a pixel of pure background.
    """
    from scipy import ndimage

    band = ndimage.binary_dilation(mask) & ~ndimage.binary_erosion(mask, border_value=1)
    grown = ndimage.binary_dilation(mask, np.ones((3, 3)))
    nearest = ndimage.distance_transform_edt(grown, return_distances=False, return_indices=True)
    colour = np.median(image[mask], axis=0)
    remainder = image - np.multiply.outer(image @ colour / max(colour @ colour, 1.0), colour)
    mixed, pure = remainder[band], remainder[tuple(nearest[:, band])]
    contrast = (pure**2).sum(axis=1)
    share = 1 - (mixed * pure).sum(axis=1) / np.maximum(contrast, 1.0)
    coverage = np.where(contrast > 100, np.clip(share, 0, 1), mask[band])
    return np.argwhere(band)[:, ::-1].astype(float) + 0.5, coverage
