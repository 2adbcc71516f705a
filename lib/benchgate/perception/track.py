"""The detection and depth tracks: load the frames, estimate, score and illustrate."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchgate.model.entry import Gate
from benchgate.model.errors import InputError, bad_input
from benchgate.model.measurement import Aside, Items, Measurement, Procedure
from benchgate.model.track import Case, Track
from benchgate.model.wording import number
from benchgate.perception import figures
from benchgate.perception.backends import locate
from benchgate.perception.backends.detect import detect
from benchgate.perception.backends.maps import DepthMaps, maps_of
from benchgate.perception.backends.registry import method
from benchgate.perception.data import Detections, Estimates, Frames
from benchgate.perception.entry import FORMATS, DepthEntry, DetectionEntry, expand
from benchgate.perception.geometry.anchors import check_anchor
from benchgate.perception.metrics import scoring
from benchgate.perception.metrics.boxes import rankings
from benchgate.perception.metrics.distances import distances
from benchgate.perception.metrics.matching import true_box, true_boxes
from benchgate.perception.metrics.specs import DEPTH_METRICS, DETECTION_METRICS, MAP_ERRORS
from benchgate.runtime.context import Context

DepthCase = Case[DepthEntry]

AP_TOLERANCE = 0.01

_MEDIAN = "pixel_error_median_px"
_FOUND_IF_NEAR = Procedure(1, "a saved position counts as found only within `match_radius_m`")


def load_frames(case: Case[Any], context: Context) -> Frames:
    source = (getattr(case.entry, key, None) for key in (*FORMATS, *case.entry.format.keys))
    return context.once(partial(_read_frames, case), *source)


def _read_frames(case: Case[DetectionEntry]) -> Frames:
    entry, has = case.entry, case.entry.format.has
    indices = None if has.scenes else entry.frames  # in scenes, they were read by their numbers
    frames = entry.format.read(entry).select(indices, case.detail.object)
    if has.centres and (has.instances or method(case.detail.detector).is_saved):
        boxes = [*map(true_box, frames.labels, (frame.views[0].camera for frame in frames.frames))]
        return replace(frames, true_boxes=np.array(boxes, dtype=float)) if all(boxes) else frames
    return frames


def load_detections(case: Case[DetectionEntry], context: Context, frames: Frames) -> Detections:
    return detect(case, context, frames, case.entry.python)


def score_detections(case: Case[Any], _: Context, frames: Frames, found: Detections) -> Measurement:
    """AP where the truth has boxes, and the pixel errors where it has centres."""
    has, truth = frames.dataset.has, None
    if found.boxes is not None:
        truth = true_boxes(frames.searched, frames.kinds)
    elif not has.centres:
        raise bad_input(case.detail.detector, "points", "boxes or masks, as the labels are boxes")
    ranked = rankings(found.boxes or (), truth or ())
    notes = [*frames.dataset.notes, *scoring.miss_notes(found)]
    measurement = Measurement(
        _items(frames),
        scoring.ap_metrics(ranked, frames) | scoring.time_metrics(found.time_s),
        frames.fingerprint,
        labels={"priors": ", ".join(_detector_priors(case)) or "none"},
        notes=notes + scoring.confusion_notes(found.boxes or (), frames),
        tables=figures.precision_by_object(ranked),
        faults=found.faults,
        held={"ap": AP_TOLERANCE} if has.instances and ranked else {},  # as BOP and COCO judge
    )
    if has.centres:
        return _with_pixel_errors(measurement, case, frames, found)
    return replace(measurement, draw=partial(figures.draw_boxes, frames, found, ranked))


def _with_pixel_errors(
    by_boxes: Measurement, case: Case[Any], frames: Frames, found: Detections
) -> Measurement:
    errors_px, notes = distances(found.uv, frames.true_uv), [*by_boxes.notes]
    metrics = scoring.detection_metrics(found, errors_px) | {**by_boxes.metrics}
    if by_boxes.held and found.hit.any() and np.isinf(metrics[_MEDIAN].value):
        del metrics[_MEDIAN]  # which makes AP the headline
        notes.append(Aside("half of the instances or more are missed: no median pixel error"))
    is_truth = method(case.detail.detector).is_truth
    return replace(
        by_boxes,
        metrics=metrics,
        settings={"match_radius_m": case.entry.match_radius_m},
        notes=notes,
        curves=[figures.distribution("Pixel error", errors_px, "px")],
        draw=partial(figures.draw, frames, found, errors_px, None, None),
        ineligible="the detector 'truth' returns the label" if is_truth else None,
    )


def load_maps(case: DepthCase, context: Context, frames: Frames) -> DepthMaps | None:
    """The maps of a backend that has them. A missing network skips here, before detection runs."""
    entry = case.entry
    check_anchor(case.detail.anchor, [f.views[0].camera for f in frames.frames], entry.floor_z_m)
    return maps_of(entry, frames, context) if entry.uses.maps else None


def estimate(
    case: DepthCase, context: Context, frames: Frames, maps: DepthMaps | None
) -> Estimates:
    """The object's centre in each frame. Finding none at all is an error."""
    entry = case.entry
    lone = [frame.id for frame in frames.frames if len(frame.views) < 2]
    if entry.uses.views and lone:
        raise bad_input(f"{frames.dataset.path}, {lone[0]}", "one camera", "`views` to triangulate")
    if entry.uses.detector:
        found = detect(case, context, frames, entry.detector_python, entry.uses.views)
    if maps:
        estimates = locate.from_maps(case, context, frames, found, maps)
        cause = "the maps have only holes at the object or its anchor"
    elif entry.uses.geometry:
        estimates, cause = locate.from_geometry(case, context, frames, found), "no fit succeeded"
    else:
        estimates, cause = locate.from_file(case, frames), "it has no usable row for them"
    if np.isnan(estimates.fitted_m).all() and not estimates.faults:
        source = entry.positions or entry.maps or f"the backend {entry.backend!r}"
        raise InputError(f"{source} gives no position in any frame, so nothing is scored: {cause}")
    return estimates


def score_depth(
    case: DepthCase, _: Context, frames: Frames, maps: DepthMaps | None, estimates: Estimates
) -> Measurement:
    entry, found = case.entry, estimates.detections
    errors_mm = 1000 * distances(estimates.centres_m, frames.true_centres_m)
    metrics = scoring.depth_metrics(case, frames, estimates, errors_mm)
    notes = [*frames.dataset.notes, *_floor_notes(case, frames)]
    notes += [*scoring.miss_notes(found), *estimates.notes]
    if lost := int((found.hit & np.isinf(errors_mm)).sum()):
        notes.append(Aside(f"{lost} of {len(errors_mm)} have a detection but no estimate of depth"))
    if "anchor_scale" in metrics:
        scale, spread = metrics["anchor_scale"].value, metrics["anchor_scale_spread"].value
        varies = f"with a spread of {spread:.1%} over frames"
        notes.append(Aside(f"the anchor's scale is {number(scale)}, {varies}"))
    notes += [Aside(estimates.copied)] if estimates.copied else []
    priors = dict.fromkeys(_priors(case) + (["true depth"] if estimates.copied else []))
    notes += maps.lens_notes() if maps else []
    shown = None if estimates.faults else maps  # drawing a lost map would crash its model again
    return Measurement(
        _items(frames),
        metrics,
        frames.fingerprint,
        settings={"basin_mm": entry.basin_mm, "match_radius_m": entry.match_radius_m},
        labels={"priors": ", ".join(priors) or "none", **figures.source_label(frames)},
        notes=notes,
        curves=[figures.distribution("Localisation error", errors_mm, "mm", entry.basin_mm)],
        draw=partial(figures.draw, frames, found, errors_mm, estimates, shown),
        faults=estimates.faults,
        procedure=None if entry.uses.detector else _FOUND_IF_NEAR,
        ineligible=_ineligible(case, frames, estimates),
        used_labels=method(case.detail.detector).is_truth or bool(estimates.copied),
    )


def _floor_notes(case: DepthCase, frames: Frames) -> list[str]:
    """A note if the world is not as a method that relies on the floor takes it to be."""
    entry = case.entry
    if not (entry.stands_upright(case.detail.object) or "floor" in _priors(case)):
        return []
    heights_m = {
        "camera is": np.median([frame.views[0].camera.cam_pos[2] for frame in frames.frames]),
        "labelled centres are": np.median(frames.true_centres_m[:, 2]) + 1e-6,
    }
    below = [what for what, z_m in heights_m.items() if z_m <= entry.floor_z_m]
    advice = "z must point up, and `floor_z_m` be the height of the floor"
    return [f"the {what} not above z = {entry.floor_z_m:g} m: {advice}" for what in below[:1]]


def _items(frames: Frames) -> Items:
    has = frames.dataset.has
    noun = "image" if not has.centres else "instance" if has.instances else "frame"
    return Items(noun, frames.ids, truths=frames.truths)


def _detector_priors(case: Case[Any]) -> list[str]:
    detector = method(case.detail.detector)
    by_mask = detector.is_truth and case.entry.format.has.instances
    return ["true mask"] if by_mask else list(detector.priors)


def _priors(case: DepthCase) -> list[str]:
    entry, (_, anchor, name) = case.entry, case.detail
    if not entry.uses.detector:
        return ["unknown"]
    priors, described = _detector_priors(case), entry.described(name)
    if entry.uses.plane or (entry.uses.outline and entry.plane_of(name) is not None):
        priors.append("plane")
    if entry.uses.shape:
        priors.append("size" if described.solid else "mesh")
        priors += [] if described.yaw_deg is None else ["yaw"]
    return priors + {"raw": [], "base": ["base"], "oracle": ["true depth"]}.get(anchor, ["floor"])


def _ineligible(case: DepthCase, frames: Frames, estimates: Estimates) -> str | None:
    """Why the labels so help a case that it cannot pass a gate, if they do."""
    if case.detail.anchor == "oracle":
        return "the anchor 'oracle' takes its scale from the labels"
    if method(case.detail.detector).is_truth and case.entry.uses.geometry:
        return f"from the labelled pixel, {case.entry.backend!r} returns the label"
    # True maps may stand in for a sensor to judge the detector and the fit, but not themselves.
    if estimates.copied and MAP_ERRORS & case.entry.gates.keys():
        return estimates.copied
    twins = any(len(frame.instances(kind)) > 1 for frame in frames.frames for kind in frames.kinds)
    if twins and case.entry.uses.views:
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
    labels=figures.LABELS,
)

DEPTH: Track[DepthEntry] = Track(
    name="depth",
    entry=DepthEntry,
    expand=expand,
    steps=(load_frames, load_maps, estimate, score_depth),
    metrics=DEPTH_METRICS,
    headline=("error_median_mm",),
    tolerance=0.1,
    labels=figures.LABELS,
    summarise=figures.quoted,
    default_gates=lambda entry: {"error_median_mm": Gate(max=entry.basin_mm)},
)
