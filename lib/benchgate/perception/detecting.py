"""Running a detector on a target's frames, and scoring it."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import InputError
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import Metric
from benchgate.model.track import Case
from benchgate.perception.colour import colour_in, detect_colour
from benchgate.perception.detection import Detection, on_target
from benchgate.perception.entries import DetectionEntry, PerceptionEntry
from benchgate.perception.exhibits import distribution, overlay, worst
from benchgate.perception.images import read_frame
from benchgate.perception.inference import Model
from benchgate.perception.manifest import Label, View
from benchgate.perception.targets import Target, recipe
from benchgate.runtime.context import Context

METRICS = ("detection_rate", "pixel_error_median_px", "pixel_error_p95_px", "time_per_frame_s")
PRIORS = {"hsv": ["colour"], "truth": ["true pixel"]}

_MIN_SCORES = {"sam3": 0.3}


@dataclass(frozen=True)
class Detections:
    """`found` has, for each frame, an answer for each view that was looked at."""

    found: Sequence[Sequence[Detection | None]]
    time_s: Floats
    faults: Sequence[str]


def detect(
    entry: PerceptionEntry,
    detector: str,
    python: Path | None,
    target: Target,
    context: Context,
    *,
    every_view: bool = False,
) -> Detections:
    views = [frame.views if every_view else frame.views[:1] for frame in target.frames]
    times_s = np.zeros(len(views))
    if detector == "truth":
        return Detections(list(map(_labelled, views, target.labels)), times_s, ())
    if (prompt := target.prompt) is None:
        raise InputError(f'the detector {detector!r} needs a `prompt`, such as "red cube"')
    if detector == "hsv":
        colour_in(prompt)
    model = None if detector == "hsv" else Model(recipe(entry, detector, python), context)
    min_score = _MIN_SCORES.get(detector) if entry.min_score is None else entry.min_score

    def look(view: View) -> tuple[Detection | None, float]:
        if model is None:
            image, start = read_frame(view.image, view.camera), time.perf_counter()
            return detect_colour(image, prompt), time.perf_counter() - start
        answer = model.detect(view, prompt, target.prompts)
        if answer is None:
            return None, 0.0
        one = answer.detection()
        if one and one.score is not None and min_score is not None and not one.score >= min_score:
            one = None
        return one, answer.facts["time_s"]

    found = []
    with model or nullcontext(), context.progress(detector, len(views), "frame") as advance:
        for index, frame_views in enumerate(views):
            answers = [look(view) for view in frame_views]
            found.append([one for one, _ in answers])
            times_s[index] = sum(time_s for _, time_s in answers)
            advance(1)
    return Detections(found, times_s, model.faults if model else ())


def hits(detections: Detections, target: Target, radius_m: float) -> Bools:
    """The frames in which some view's detection is on the object, and not on something else."""
    hit = np.zeros(len(target.frames), dtype=bool)
    for index, (frame, found) in enumerate(zip(target.frames, detections.found, strict=True)):
        label = frame.labels[target.name]
        others_m = [other.centre_m for other in frame.labels.values() if other is not label]
        for view, detection in zip(frame.views, found, strict=False):
            if detection is not None:
                uv, depth_m = view.camera.project(label.centre_m)
                uv = label.uv if view is frame.views[0] else uv
                others_uv = view.camera.project(np.reshape(others_m, (-1, 3)))[0]
                radius_px = radius_m * view.camera.f / float(depth_m)
                hit[index] |= on_target(np.array(detection.uv), uv, radius_px, others_uv)
    return hit


def describe_misses(detections: Detections, hit: Bools) -> list[str]:
    """Say when detections were turned into misses, which the rate alone does not show."""
    elsewhere = sum(any(found) and not ok for found, ok in zip(detections.found, hit, strict=True))
    if not elsewhere:
        return []
    return [f"{elsewhere} of {len(hit)} detections are on something else and count as misses"]


def time_metric(times_s: Floats) -> Metric:
    """A median, since a network's first frame includes warming up."""
    return Metric(float(np.median(times_s)), "s", "lower", len(times_s), "median", volatile=True)


def measure(case: Case[DetectionEntry], context: Context) -> Measurement:
    entry, detector = case.entry, case.detail.detector
    target = Target.of(entry, case.detail.object)
    detections = detect(entry, detector, entry.python, target, context)
    hit, labels = hits(detections, target, entry.match_radius_m), target.labels
    found = [views[0] for views in detections.found]
    errors_px = np.array(
        [
            np.linalg.norm(label.uv - one.uv) if one and ok else np.inf
            for one, label, ok in zip(found, labels, hit, strict=True)
        ]
    )
    return Measurement(
        target.items,
        {
            "detection_rate": Metric.of_items(hit, "", "higher"),
            "pixel_error_median_px": Metric.of_items(errors_px, "px", "lower", statistic="median"),
            "pixel_error_p95_px": Metric.of_items(errors_px, "px", "lower", statistic="p95"),
            "time_per_frame_s": time_metric(detections.time_s),
        },
        target.truth,
        settings={"match_radius_m": entry.match_radius_m},
        labels={"priors": ", ".join(PRIORS.get(detector, ["none"]))},
        notes=describe_misses(detections, hit),
        curves=[distribution("Pixel error", errors_px, "px")],
        pictures=[
            overlay(target.frames[i], labels[i], found[i], errors_px[i], "px")
            for i in worst(errors_px)
        ],
        faults=detections.faults,
        ineligible="the detector 'truth' returns the label" if detector == "truth" else None,
    )


def _labelled(views: Sequence[View], label: Label) -> list[Detection | None]:
    pixels = [label.uv, *(view.camera.project(label.centre_m)[0] for view in views[1:])]
    return [Detection((float(u), float(v))) for u, v in pixels]
