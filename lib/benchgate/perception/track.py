"""The detection and depth tracks: load the frames, estimate, score and illustrate."""

from functools import partial
from typing import Any

import numpy as np

from benchgate.model.entry import Gate
from benchgate.model.errors import bad_input
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.perception import figures
from benchgate.perception.backends import locate
from benchgate.perception.backends.detect import detect
from benchgate.perception.backends.maps import DepthMaps
from benchgate.perception.backends.registry import GEOMETRIC, method
from benchgate.perception.data import Detections, Estimates, Frames
from benchgate.perception.entry import DepthEntry, DetectionEntry, expand
from benchgate.perception.formats.manifest import read_manifest
from benchgate.perception.geometry.anchors import check_anchor
from benchgate.perception.metrics import scoring
from benchgate.perception.metrics.distances import distances
from benchgate.perception.metrics.specs import DEPTH_METRICS, DETECTION_METRICS
from benchgate.runtime.context import Context

DepthCase = Case[DepthEntry]


def load_frames(case: Case[Any], context: Context) -> Frames:
    return read_manifest(case.entry.manifest).select(case.entry.frames, case.detail.object)


def load_detections(case: Case[DetectionEntry], context: Context, frames: Frames) -> Detections:
    return detect(case, context, frames, case.entry.python)


def score_detections(case: Case[Any], _: Context, frames: Frames, found: Detections) -> Measurement:
    errors_px, detector = distances(found.uv, frames.true_uv), case.detail.detector
    return Measurement(
        Items("frame", frames.ids),
        scoring.detection_metrics(found, errors_px),
        frames.fingerprint,
        settings={"match_radius_m": case.entry.match_radius_m},
        labels={"priors": ", ".join(method(detector).priors) or "none"},
        notes=scoring.miss_notes(found),
        curves=[figures.distribution("Pixel error", errors_px, "px")],
        draw=partial(figures.draw, frames, found, errors_px, None, None),
        faults=found.faults,
        ineligible="the detector 'truth' returns the label" if detector == "truth" else None,
    )


def load_maps(case: DepthCase, context: Context, frames: Frames) -> DepthMaps | None:
    """Comes before detection, so that a missing network skips before a slow detector has run."""
    entry, views = case.entry, [frame.views[0] for frame in frames.frames]
    check_anchor(case.detail.anchor, views[0].camera, entry.floor_z_m)
    return None if entry.backend in GEOMETRIC else DepthMaps(entry, views, context)


def estimate(
    case: DepthCase, context: Context, frames: Frames, maps: DepthMaps | None
) -> Estimates:
    several = case.entry.backend == "triangulation"
    for frame in frames.frames:
        if several and len(frame.views) < 2:
            where = f"{frames.dataset.path}, {frame.id}"
            raise bad_input(where, "one camera", "`views` to triangulate")
    found = detect(case, context, frames, case.entry.detector_python, several)
    if maps is None:
        return locate.from_geometry(case, context, frames, found)
    return locate.from_maps(case, context, frames, found, maps)


def score_depth(
    case: DepthCase, _: Context, frames: Frames, maps: DepthMaps | None, estimates: Estimates
) -> Measurement:
    entry, found = case.entry, estimates.detections
    errors_mm = 1000 * distances(estimates.centres_m, frames.true_centres_m)
    notes = scoring.miss_notes(found)
    if lost := int((found.hit & np.isinf(errors_mm)).sum()):
        notes.append(f"{lost} of {len(errors_mm)} frames have a detection but no estimate of depth")
    shown = None if estimates.faults else maps  # drawing a lost map would crash its model again
    return Measurement(
        Items("frame", frames.ids),
        scoring.depth_metrics(case, frames, estimates, errors_mm),
        frames.fingerprint,
        settings={"basin_mm": entry.basin_mm, "match_radius_m": entry.match_radius_m},
        labels={"priors": ", ".join(_priors(case)) or "none"},
        notes=notes,
        curves=[figures.distribution("Localisation error", errors_mm, "mm", entry.basin_mm)],
        draw=partial(figures.draw, frames, found, errors_mm, estimates, shown),
        faults=estimates.faults,
        ineligible=_ineligible(case),
    )


def _priors(case: DepthCase) -> list[str]:
    entry, (detector, anchor, name) = case.entry, case.detail
    priors, solid = list(method(detector).priors), entry.described(name).solid
    on_plane = entry.backend == "silhouette" and entry.plane_of(name) is not None
    if on_plane or entry.backend == "plane":
        priors.append("plane")
    if entry.backend not in {"plane", "triangulation"} and solid is not None:
        priors += ["size"] if solid.yaw_deg is None else ["size", "yaw"]
    return priors + {"raw": [], "base": ["base"], "oracle": ["true depth"]}.get(anchor, ["floor"])


def _ineligible(case: DepthCase) -> str | None:
    if case.detail.anchor == "oracle":
        return "the anchor 'oracle' takes its scale from the labels"
    if case.detail.detector == "truth" and case.entry.backend in GEOMETRIC:
        return f"from the labelled pixel, {case.entry.backend!r} returns the label"
    return None


DETECTION: Track[DetectionEntry] = Track(
    name="detection",
    entry=DetectionEntry,
    expand=expand,
    steps=(load_frames, load_detections, score_detections),
    metrics=DETECTION_METRICS,
    headline=("pixel_error_median_px",),
    tolerance=0.1,
)

DEPTH: Track[DepthEntry] = Track(
    name="depth",
    entry=DepthEntry,
    expand=expand,
    steps=(load_frames, load_maps, estimate, score_depth),
    metrics=DEPTH_METRICS,
    headline=("error_median_mm",),
    tolerance=0.1,
    summarise=figures.quoted,
    default_gates=lambda entry: {"error_median_mm": Gate(max=entry.basin_mm)},
)
