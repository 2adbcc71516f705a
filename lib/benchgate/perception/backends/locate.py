"""Estimating an object's centre in each frame of a depth case.

The estimators are given images, cameras, detections and declared priors. Labels reach one only
through the detector `truth` and the anchor `oracle`, which every table names among its priors.
"""

import time
from collections.abc import Sequence

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.model.track import Case
from benchgate.perception.backends.maps import DepthMaps
from benchgate.perception.data import Detection, Detections, Estimates, Frames, View
from benchgate.perception.entry import DepthEntry
from benchgate.perception.formats.images import read_frame
from benchgate.perception.geometry.anchors import anchored
from benchgate.perception.geometry.depth_fit import centre_from_depth
from benchgate.perception.geometry.outline_fit import centre_from_outline
from benchgate.perception.geometry.triangulation import triangulate
from benchgate.perception.metrics.surface import Truth
from benchgate.runtime.context import Context


def from_geometry(
    case: Case[DepthEntry], context: Context, frames: Frames, detections: Detections
) -> Estimates:
    entry, name = case.entry, case.detail.object
    solid, plane_z_m = entry.described(name).solid, entry.plane_of(name)

    def estimate(views: Sequence[View], found: Sequence[Detection | None]) -> Floats | float:
        if entry.backend == "triangulation":
            seen = [(view.camera, one) for view, one in zip(views, found, strict=True) if one]
            rays = np.reshape([(c.cam_pos, c.rays(*one.uv)) for c, one in seen], (-1, 2, 3))
            return triangulate(rays[:, 0], rays[:, 1])
        view, detection = views[0], found[0]
        if detection is None:
            return np.nan
        if entry.backend == "plane":
            height_m = entry.resting_z_m(name) if plane_z_m is None else plane_z_m
            assert height_m is not None
            return view.camera.point_on_plane(*detection.uv, height_m)
        if detection.pixels is None or solid is None:
            raise bad_input(view.image, "a detection with no mask", "a mask, for 'silhouette'")
        image = read_frame(view.image, view.camera)
        return centre_from_outline(image, view.camera, detection, solid, plane_z_m)

    fitted_m, times_s = np.full((len(frames.ids), 3), np.nan), detections.time_s.copy()
    with context.progress(entry.backend, len(times_s), "frame") as advance:
        for index, frame in enumerate(frames.frames):
            start = time.perf_counter()
            fitted_m[index] = estimate(frame.views, detections.found[index])
            times_s[index] += time.perf_counter() - start
            advance(1)
    return Estimates(detections, fitted_m, times_s, detections.faults)


def from_maps(
    case: Case[DepthEntry],
    context: Context,
    frames: Frames,
    detections: Detections,
    maps: DepthMaps,
) -> Estimates:
    """Each map is also scored as it passes, so that it is read once."""
    entry, (_, anchor, name), count = case.entry, case.detail, len(frames.ids)
    solid, floor_z_m = entry.described(name).solid, entry.floor_z_m
    assert solid is not None
    fitted_m, times_s = np.full((count, 3), np.nan), detections.time_s.copy()
    scale, uncorrected_scale, faults, scores = 1.0, 1.0, [*detections.faults], []
    if anchor == "oracle":
        factors = [Truth(frames, i, solid, floor_z_m).scales(m.values) for i, m in enumerate(maps)]
        scale, uncorrected_scale = map(_median_of_known, np.transpose(factors))
    with context.progress(entry.backend, count, "map") as advance:
        for index, depth in enumerate(maps):
            detection, camera = detections.found[index][0], frames.frames[index].views[0].camera
            unscaled_m = anchored(depth, anchor, camera, floor_z_m, detection, solid)
            depth_m, start = scale * unscaled_m, time.perf_counter()
            if detection is not None:
                fitted_m[index] = centre_from_depth(depth_m, camera, detection, solid)
            times_s[index] += depth.time_s + time.perf_counter() - start
            faults += filter(None, [depth.fault])
            truth = Truth(frames, index, solid, floor_z_m)
            uv = detection.uv if detection and detections.hit[index] else None
            scores.append(truth.scores(depth_m, uncorrected_scale * unscaled_m, uv))
            advance(1)
    return Estimates(detections, fitted_m, times_s, faults, scores)


def _median_of_known(values: Floats) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan
