"""Estimating an object's centre in each frame of a depth case.

The estimators are given images, cameras, detections and declared priors. Labels reach one only
through the detector `truth` and the anchor `oracle`, which every table names among its priors.
"""

import heapq
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import bad_input
from benchgate.model.track import Case
from benchgate.perception.anchors import anchored, check_anchor
from benchgate.perception.centre import centre_from_depth
from benchgate.perception.detecting import Detections, detect, hits
from benchgate.perception.detection import Detection
from benchgate.perception.entries import GEOMETRIC, DepthEntry
from benchgate.perception.exhibits import PICTURES
from benchgate.perception.images import read_frame
from benchgate.perception.manifest import View
from benchgate.perception.map_scores import Truth
from benchgate.perception.maps import Maps
from benchgate.perception.silhouette import centre_from_outline
from benchgate.perception.solids import Solid
from benchgate.perception.targets import Target
from benchgate.perception.triangulation import triangulate
from benchgate.runtime.context import Context

_RESTING_M = 0.002


@dataclass
class Located:
    """Each frame's estimate, with the labels to score it by. Arrays have a row per frame.

    `estimates_m` is NaN where nothing was found. `hit` says that the detection was on the object.
    `map_scores` and `worst_maps` are filled by the backends that give depth maps.
    """

    target: Target
    solid: Solid | None
    floor_z_m: float
    plane_z_m: float | None
    detections: Detections
    hit: Bools
    estimates_m: Floats
    time_s: Floats
    faults: list[str]
    map_scores: list[Mapping[str, float]] = field(default_factory=list)
    worst_maps: dict[int, Floats] = field(default_factory=dict)

    @property
    def centres_m(self) -> Floats:
        """The estimates (N, 3), with NaN for every miss, a detection of something else included."""
        return np.where(self.hit[:, None], self.estimates_m, np.nan)

    @property
    def true_centres_m(self) -> Floats:
        return self.target.centres_m

    @property
    def true_yaw_deg(self) -> list[float | None]:
        return [label.yaw_deg for label in self.target.labels]

    @property
    def raised(self) -> Bools:
        """The frames in which the object is above where it would rest."""
        heights_m = self.true_centres_m[:, 2]
        if self.solid is not None:
            resting_m = self.floor_z_m + self.solid.size_m[2] / 2
        else:
            resting_m = heights_m.min() if self.plane_z_m is None else self.plane_z_m
        return heights_m > resting_m + _RESTING_M


def locate(case: Case[DepthEntry], context: Context) -> Located:
    entry, (detector, anchor, name) = case.entry, case.detail
    target = Target.of(entry, name)
    several = entry.backend == "triangulation"
    for frame in target.frames if several else ():
        if len(frame.views) < 2:
            raise bad_input(f"{entry.manifest}, {frame.id}", "one camera", "`views` to triangulate")
    check_anchor(anchor, target.manifest.camera, entry.floor_z_m)
    # A backend that is missing should skip the case before a slow detector has run.
    maps = None if entry.backend in GEOMETRIC else Maps(entry, target.frames, context)
    detections = detect(entry, detector, entry.detector_python, target, context, every_view=several)
    located = Located(
        target,
        entry.described(name).solid,
        entry.floor_z_m,
        entry.plane_of(name),
        detections,
        hits(detections, target, entry.match_radius_m),
        np.full((len(target.frames), 3), np.nan),
        detections.time_s.copy(),
        list(detections.faults),
    )
    if maps is None:
        _from_geometry(located, entry.backend, context)
    else:
        with maps:
            _from_maps(located, maps, case, context)
        located.faults += maps.faults
    return located


def _from_geometry(located: Located, backend: str, context: Context) -> None:
    solid, plane_z_m, frames = located.solid, located.plane_z_m, located.target.frames

    def estimate(views: Sequence[View], found: Sequence[Detection | None]) -> Floats | float:
        if backend == "triangulation":
            seen = [(view.camera, one) for view, one in zip(views, found, strict=True) if one]
            rays = np.reshape([(c.cam_pos, c.rays(*one.uv)) for c, one in seen], (-1, 2, 3))
            return triangulate(rays[:, 0], rays[:, 1])
        view, detection = views[0], found[0]
        if detection is None:
            return np.nan
        if backend == "plane" and plane_z_m is not None:
            return view.camera.point_on_plane(*detection.uv, plane_z_m)
        assert solid is not None
        if backend == "plane":
            resting_m = located.floor_z_m + solid.size_m[2] / 2
            return view.camera.point_on_plane(*detection.uv, resting_m)
        if detection.pixels is None:
            raise bad_input(view.image, "a detection with no mask", "a mask, for 'silhouette'")
        image = read_frame(view.image, view.camera)
        return centre_from_outline(image, view.camera, detection, solid, plane_z_m)

    with context.progress(backend, len(frames), "frame") as advance:
        for index, (frame, found) in enumerate(zip(frames, located.detections.found, strict=True)):
            start = time.perf_counter()
            located.estimates_m[index] = estimate(frame.views, found)
            located.time_s[index] += time.perf_counter() - start
            advance(1)


def _from_maps(located: Located, maps: Maps, case: Case[DepthEntry], context: Context) -> None:
    """Each map is scored as it passes, and only the worst frames' are kept, for the pictures."""
    target, solid, anchor = located.target, located.solid, case.detail.anchor
    assert solid is not None
    camera, labels, floor_z_m = target.manifest.camera, target.labels, located.floor_z_m
    found = [views[0] for views in located.detections.found]

    def map_of(index: int) -> tuple[Floats, float]:
        depth, model_s = maps.get(target.frames[index].views[0])
        return anchored(depth, anchor, camera, floor_z_m, found[index], solid), model_s

    def truth_of(index: int) -> Truth:
        return Truth(target.manifest, target.frames[index], labels[index], solid, floor_z_m)

    passes = 2 if anchor == "oracle" else 1
    scale, uncorrected_scale = 1.0, 1.0
    worst: list[tuple[float, int, Floats]] = []
    with context.progress(case.entry.backend, passes * len(labels), "map") as advance:
        if anchor == "oracle":
            factors = []
            for index in range(len(labels)):
                factors.append(truth_of(index).scales(map_of(index)[0]))
                advance(1)
            scale, uncorrected_scale = map(_median_of_known, np.transpose(factors))
        for index, detection in enumerate(found):
            unscaled_m, model_s = map_of(index)
            depth_m, truth, start = scale * unscaled_m, truth_of(index), time.perf_counter()
            if detection is not None:
                located.estimates_m[index] = centre_from_depth(depth_m, camera, detection, solid)
            located.time_s[index] += model_s + time.perf_counter() - start
            scores = {"uncorrected": np.inf, "surface": np.inf}
            error_m = np.linalg.norm(located.estimates_m[index] - labels[index].centre_m)
            if detection is not None and located.hit[index]:
                original_m = uncorrected_scale * unscaled_m
                scores["uncorrected"] = truth.uncorrected_error_mm(original_m, detection.uv)
                scores["surface"] = truth.surface_error_mm(depth_m, detection.uv)
            located.map_scores.append(scores | truth.dense(depth_m))
            badness = float(error_m) if located.hit[index] and np.isfinite(error_m) else np.inf
            worst = heapq.nlargest(PICTURES, [*worst, (badness, -index, depth_m)])
            advance(1)
    located.worst_maps = {-index: depth_m for _, index, depth_m in worst}


def _median_of_known(values: Floats) -> float:
    return float(np.nanmedian(values)) if np.isfinite(values).any() else np.nan
