"""The detection and depth tracks: load the frames, estimate, score and illustrate."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchgate.model.entry import Gate
from benchgate.model.errors import InputError, bad_input
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.model.wording import number
from benchgate.perception import figures
from benchgate.perception.backends import locate
from benchgate.perception.backends.detect import detect
from benchgate.perception.backends.maps import DepthMaps, maps_of
from benchgate.perception.backends.registry import GEOMETRIC, UNDISTORTED_NETWORK, method
from benchgate.perception.data import Detections, Estimates, Frames
from benchgate.perception.entry import DepthEntry, DetectionEntry, expand
from benchgate.perception.formats.bop import read_bop
from benchgate.perception.formats.manifest import read_manifest
from benchgate.perception.geometry.anchors import check_anchor
from benchgate.perception.metrics import scoring
from benchgate.perception.metrics.boxes import rankings
from benchgate.perception.metrics.distances import distances
from benchgate.perception.metrics.matching import true_box, true_boxes
from benchgate.perception.metrics.specs import DEPTH_METRICS, DETECTION_METRICS
from benchgate.runtime.context import Context

DepthCase = Case[DepthEntry]

AP_TOLERANCE = 0.01

_MEDIAN = "pixel_error_median_px"
_LABELS = {
    "priors": "What the method was told beside the image, such as the object's colour or size.",
    "frames": "The public frames that the row was scored on, where they are recognised.",
}


def load_frames(case: Case[Any], context: Context) -> Frames:
    return context.once(partial(_read_frames, case), case.entry.bop, case.entry.manifest)


def _read_frames(case: Case[Any]) -> Frames:
    entry, (detector, _, name) = case.entry, case.detail
    if entry.bop:
        frames = read_bop(entry.bop, entry.split, entry.scenes, entry.frames).select(None, name)
    else:
        frames = read_manifest(entry.manifest).select(entry.frames, name)
    if entry.bop or detector == "recorded":
        boxes = [
            true_box(x, f.views[0].camera)
            for f, x in zip(frames.frames, frames.labels, strict=True)
        ]
        return replace(frames, true_boxes=np.array(boxes, dtype=float)) if all(boxes) else frames
    return frames


def load_detections(case: Case[DetectionEntry], context: Context, frames: Frames) -> Detections:
    return detect(case, context, frames, case.entry.python)


def score_detections(case: Case[Any], _: Context, frames: Frames, found: Detections) -> Measurement:
    errors_px, detector = distances(found.uv, frames.true_uv), case.detail.detector
    truth = None if found.boxes is None else true_boxes(frames.searched, frames.kinds)
    ranked, notes = rankings(found.boxes or (), truth or ()), scoring.miss_notes(found)
    metrics = scoring.detection_metrics(found, errors_px) | scoring.precision_metrics(
        ranked, frames
    )
    if case.entry.bop and ranked and found.hit.any() and np.isinf(metrics[_MEDIAN].value):
        del metrics[_MEDIAN]  # common on BOP, whose own figure then becomes the headline
        notes.append("half of the instances or more are missed, so there is no median pixel error")
    return Measurement(
        _items(frames),
        metrics,
        frames.fingerprint,
        settings={"match_radius_m": case.entry.match_radius_m},
        labels={"priors": ", ".join(_detector_priors(case)) or "none"},
        notes=notes,
        tables=figures.precision_by_object(ranked),
        curves=[figures.distribution("Pixel error", errors_px, "px")],
        draw=partial(figures.draw, frames, found, errors_px, None, None),
        faults=found.faults,
        ineligible="the detector 'truth' returns the label" if detector == "truth" else None,
        # AP is the figure that BOP reports, so it is held wherever there are boxes.
        held={"ap": AP_TOLERANCE} if case.entry.bop and ranked else {},
    )


def load_maps(case: DepthCase, context: Context, frames: Frames) -> DepthMaps | None:
    """Comes before detection, so that a missing network skips before a slow detector has run."""
    entry = case.entry
    check_anchor(case.detail.anchor, (f.views[0].camera for f in frames.frames), entry.floor_z_m)
    return None if entry.backend in {*GEOMETRIC, "positions"} else maps_of(entry, frames, context)


def estimate(
    case: DepthCase, context: Context, frames: Frames, maps: DepthMaps | None
) -> Estimates:
    if case.entry.backend == "positions":
        return locate.from_file(case, frames)
    several = case.entry.backend == "triangulation"
    for frame in frames.frames:
        if several and len(frame.views) < 2:
            where = f"{frames.dataset.path}, {frame.id}"
            raise bad_input(where, "one camera", "`views` to triangulate")
    found = detect(case, context, frames, case.entry.detector_python, several)
    if maps is None:
        estimates = locate.from_geometry(case, context, frames, found)
    else:
        estimates = locate.from_maps(case, context, frames, found, maps)
    if np.isnan(estimates.fitted_m).all() and not estimates.faults:
        cause = (
            "the maps have only holes at the object or its anchor" if maps else "no fit succeeded"
        )
        source = case.entry.maps or f"the backend {case.entry.backend!r}"
        raise InputError(
            f"{source} gives no position in any frame, so nothing can be scored: {cause}"
        )
    return estimates


def score_depth(
    case: DepthCase, _: Context, frames: Frames, maps: DepthMaps | None, estimates: Estimates
) -> Measurement:
    entry, found = case.entry, estimates.detections
    errors_mm = 1000 * distances(estimates.centres_m, frames.true_centres_m)
    metrics = scoring.depth_metrics(case, frames, estimates, errors_mm)
    notes = [*scoring.miss_notes(found), *estimates.notes]
    if lost := int((found.hit & np.isinf(errors_mm)).sum()):
        notes.append(f"{lost} of {len(errors_mm)} have a detection but no estimate of depth")
    if "anchor_scale" in metrics:
        scale, spread = metrics["anchor_scale"].value, metrics["anchor_scale_spread"].value
        notes.append(
            f"the anchor's scale is {number(scale)}, with a spread of {spread:.1%} over frames"
        )
    if method(entry.backend).adapter and any(frame.views[0].camera.lens for frame in frames.frames):
        notes.append(UNDISTORTED_NETWORK)
    shown = None if estimates.faults else maps  # drawing a lost map would crash its model again
    return Measurement(
        _items(frames),
        metrics,
        frames.fingerprint,
        settings={"basin_mm": entry.basin_mm, "match_radius_m": entry.match_radius_m},
        labels={
            "priors": ", ".join(_priors(case)) or "none",
            **figures.source_label(frames.dataset),
        },
        notes=notes,
        curves=[figures.distribution("Localisation error", errors_mm, "mm", entry.basin_mm)],
        draw=partial(figures.draw, frames, found, errors_mm, estimates, shown),
        faults=estimates.faults,
        ineligible=_ineligible(case, frames),
        used_labels=case.detail.detector == "truth" and entry.backend != "positions",
    )


def _items(frames: Frames) -> Items:
    return Items("instance" if frames.dataset.is_bop else "frame", frames.ids, truths=frames.truths)


def _detector_priors(case: Case[Any]) -> list[str]:
    labelled = case.entry.bop and case.detail.detector == "truth"
    return ["true mask"] if labelled else list(method(case.detail.detector).priors)


def _priors(case: DepthCase) -> list[str]:
    entry, (_, anchor, name) = case.entry, case.detail
    if entry.backend == "positions":
        return ["unknown"]
    priors, described = _detector_priors(case), entry.described(name)
    on_plane = entry.backend == "silhouette" and entry.plane_of(name) is not None
    if on_plane or entry.backend == "plane":
        priors.append("plane")
    if entry.backend not in {"plane", "triangulation"}:
        priors.append("size" if described.solid else "mesh")
        priors += [] if described.yaw_deg is None else ["yaw"]
    return priors + {"raw": [], "base": ["base"], "oracle": ["true depth"]}.get(anchor, ["floor"])


def _ineligible(case: DepthCase, frames: Frames) -> str | None:
    if case.detail.anchor == "oracle":
        return "the anchor 'oracle' takes its scale from the labels"
    if case.detail.detector == "truth" and case.entry.backend in GEOMETRIC:
        return f"from the labelled pixel, {case.entry.backend!r} returns the label"
    twins = any(len(frame.instances(kind)) > 1 for frame in frames.frames for kind in frames.kinds)
    if twins and case.entry.backend == "triangulation":
        return "the labels say which of the identical objects is which in each view"
    return None


DETECTION: Track[DetectionEntry] = Track(
    name="detection",
    entry=DetectionEntry,
    expand=expand,
    steps=(load_frames, load_detections, score_detections),
    metrics=DETECTION_METRICS,
    headline=(_MEDIAN, "ap"),
    tolerance=0.1,
    labels=_LABELS,
)

DEPTH: Track[DepthEntry] = Track(
    name="depth",
    entry=DepthEntry,
    expand=expand,
    steps=(load_frames, load_maps, estimate, score_depth),
    metrics=DEPTH_METRICS,
    headline=("error_median_mm",),
    tolerance=0.1,
    labels=_LABELS,
    summarise=figures.quoted,
    default_gates=lambda entry: {"error_median_mm": Gate(max=entry.basin_mm)},
)
