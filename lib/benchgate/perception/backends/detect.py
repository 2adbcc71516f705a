"""Running a detector on a case's frames, and matching what it finds to the labels."""

import itertools
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.model.errors import InputError
from benchgate.model.track import Case
from benchgate.perception.backends.colour import detect_patches
from benchgate.perception.backends.registry import method
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import Detection, Detections, Frame, Frames, Label, ScoredBox, View
from benchgate.perception.entry import DetectionEntry
from benchgate.perception.formats.images import read_frame, read_mask
from benchgate.perception.formats.results import read_detections
from benchgate.perception.metrics.matching import match
from benchgate.runtime.callables import is_reference
from benchgate.runtime.context import Context


def detect(
    case: Case[Any], context: Context, frames: Frames, python: Path | None, every_view: bool = False
) -> Detections:
    """Run a case's detector on each frame's main view, or on all. Finding nothing is an error."""
    entry, name, by_box = case.entry, case.detail.detector, frames.true_boxes is not None
    min_score = method(name).min_score if entry.min_score is None else entry.min_score
    detector, views = _Detector(case, context, frames, python), slice(None if every_view else 1)
    pairs: dict[tuple[Label, View], tuple[Detection, bool]] = {}
    given, seconds = list[tuple[int, str, Any, float]](), defaultdict[str, float](float)
    with (
        detector.model or nullcontext(),
        context.progress(name, len(frames.searched), "frame") as advance,
    ):
        for index, frame in sorted(enumerate(frames.searched), key=lambda x: detector.turn(x[1])):
            # Average precision also counts what is found of an object that is not there.
            kinds = [k for k in frames.kinds if case.track == "detection" or frame.instances(k)]
            for view, kind in itertools.product(frame.views[views], kinds):
                found, time_s = detector.look(frame, view, kind)
                found = _ranked(found, min_score)
                seconds[frame.id] += time_s
                given += [(index, kind, one.box, one.score or 0.0) for one in found]
                if method(name).is_truth:
                    labelled = zip(frame.instances(kind), found, strict=True)
                    matched = {label: (one, True) for label, one in labelled}
                else:
                    matched = match(found, frame, view, kind, entry.match_radius_m, by_box)
                pairs |= {(label, view): pair for label, pair in matched.items()}
            advance(1)
    faults = detector.model.faults if detector.model else []
    if not (given or faults):
        below = "" if min_score is None else f" with a score of {min_score:g} or more"
        source = entry.detections if detector.saved else f"the detector {name!r}"
        raise InputError(f"{source} has no detection{below} in any frame, so nothing can be scored")
    answers = [
        [pairs.get((label, view), (None, False)) for view in frame.views[views]]
        for frame, label in zip(frames.frames, frames.labels, strict=True)
    ]
    boxes = [ScoredBox(*one) for one in given]
    return Detections(
        [[one for one, _ in by_view] for by_view in answers],
        np.array([any(hit for _, hit in by_view) for by_view in answers]),
        np.array([_centre(by_view[0][0], by_view[0][1], by_box) for by_view in answers]),
        np.array([seconds[frame.id] for frame in frames.frames]),
        boxes if all(one.box for one in boxes) else None,
        faults,
        detector.saved.notes if detector.saved else [],
    )


class _Detector:
    """Where a case's detections come from: the labels, a saved file, a model, or colour."""

    def __init__(self, case: Case[Any], context: Context, frames: Frames, python: Path | None):
        entry, name = case.entry, case.detail.detector
        self._method, self._masks = method(name), case.track != "detection"
        self._path, self._by_box = entry.detections, frames.dataset.has.instances
        self.saved, self.model = None, None
        if self._method.is_saved:
            self.saved = read_detections(self._path, frames.dataset)
        elif not self._method.is_truth:
            self._prompts = _prompts(entry, name, frames)
        if self._method.adapter or is_reference(name):
            self.model = Model(name, entry, python, context)
        self._turns = {key[0]: n for n, key in enumerate(self.saved.by_frame if self.saved else ())}

    def turn(self, frame: Frame) -> int:
        """When to look at a frame. COCO ranks equal scores by the saved `image_id`."""
        return self._turns.get(frame.id, 0)

    def look(self, frame: Frame, view: View, kind: str) -> tuple[list[Detection], float]:
        """The detections of a kind in one view, and the seconds that they took."""
        labels = frame.instances(kind)
        if self._method.is_truth:
            return [self._labelled(label, view, view is frame.views[0]) for label in labels], 0.0
        if self.saved:
            rows, shape = self.saved.by_frame.get((frame.id, kind), []), None
            if self._masks:  # decoding one is slow, and only the best are fitted
                rows, shape = rows[: len(labels)], view.camera.shape
            return [row.detection(shape, self._path) for row in rows], 0.0
        if self.model:
            counts = {self._prompts[k]: len(frame.instances(k)) or 1 for k in sorted(self._prompts)}
            answer = self.model.detect(view, self._prompts[kind], counts)
            return (answer.detections(), answer.facts["time_s"]) if answer else ([], 0.0)
        image, start = read_frame(view.image, view.camera), time.perf_counter()
        found = detect_patches(image, self._prompts[kind], len(labels) or 1)
        return found, time.perf_counter() - start

    def _labelled(self, label: Label, view: View, main: bool) -> Detection:
        """The labelled pixel or, for an instance, whose centre may be hidden, its mask or box."""
        if not (self._by_box and label.box):
            u, v = label.uv if main else view.camera.project(label.centre_m)[0]
            return Detection((float(u), float(v)))
        mask = label.mask if self._masks else None
        masked = mask and Detection.of_mask(read_mask(mask, view.camera))
        return replace(masked, box=label.box) if masked else Detection.of_box(label.box)


def _prompts(entry: DetectionEntry, detector: str, frames: Frames) -> Mapping[str, str]:
    """The words for each kind of all the entry's objects, which a network answers in one pass."""
    dataset = frames.dataset
    if not dataset.has.words:
        if unnamed := sorted(set(frames.kinds) - entry.prompts.keys()):
            raise InputError(f'the detector {detector!r} needs words: prompts.{unnamed[0]} = "…"')
        return entry.prompts
    if dataset.kinds:
        return {k: k for name, k in dataset.kinds.items() if name in (entry.objects or [name])}
    if entry.prompt is None:
        raise InputError(f'the detector {detector!r} needs a `prompt`, such as "red cube"')
    return {"": entry.prompt}


def _ranked(found: list[Detection], min_score: float | None) -> list[Detection]:
    """The detections that reach the minimum, best first. Those with no score always do."""
    if min_score is not None:
        found = [one for one in found if one.score is None or one.score >= min_score]
    return sorted(found, key=lambda one: -np.nan_to_num(one.score or 0.0))


def _centre(found: Detection | None, hit: bool, by_box: bool) -> tuple[float, float]:
    if not (found and hit):
        return np.nan, np.nan
    return Detection.of_box(found.box).uv if by_box and found.box else found.uv
