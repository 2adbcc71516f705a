"""Running a detector on a case's frames, and matching what it finds to the labels."""

import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from heapq import nlargest
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.model.errors import InputError, suggest
from benchgate.model.track import Case
from benchgate.perception.backends.colour import detect_patches
from benchgate.perception.backends.registry import method
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import (
    Detection,
    Detections,
    Frame,
    Frames,
    Label,
    Photo,
    ScoredBox,
    View,
)
from benchgate.perception.entry import DetectionEntry
from benchgate.perception.formats.detections import read_detections
from benchgate.perception.formats.images import read_frame, read_mask
from benchgate.perception.metrics.matching import match
from benchgate.runtime.callables import is_reference
from benchgate.runtime.context import Context

Found = dict[str, list[Detection]]
"""An image's detections by kind."""

_ASKED_FOR = 20  # of each kind, where the labels are only boxes and must not say how many there are


def detect(
    case: Case[Any], context: Context, frames: Frames, python: Path | None, every_view: bool = False
) -> Detections:
    """Run a case's detector on each frame's main view, or on all. Finding nothing is an error."""
    entry, name, by_box = case.entry, case.detail.detector, frames.true_boxes is not None
    min_score = method(name).min_score if entry.min_score is None else entry.min_score
    detector, views = _Detector(case, context, frames, python), slice(None if every_view else 1)
    pairs: dict[tuple[Label, View], tuple[Detection, bool]] = {}
    boxes, points, seconds = list[ScoredBox](), 0, defaultdict[str, float](float)
    with (
        detector.model or nullcontext(),
        context.progress(name, len(frames.searched), "frame") as advance,
    ):
        for index, frame in sorted(enumerate(frames.searched), key=lambda x: detector.turn(x[1])):
            # Average precision also counts what is found of an object that is not there.
            kinds = frames.kinds
            if case.track != "detection":
                kinds = [kind for kind in kinds if frame.instances(kind)]
            shown: Sequence[View | Photo] = frame.views[views] or (frame.main,)
            for view in shown if kinds else ():
                by_kind, time_s = detector.look(frame, view, kinds)
                seconds[frame.id] += time_s
                for kind, found in by_kind.items():
                    found = _ranked(found, min_score)
                    boxes += [ScoredBox(index, kind, x.box, _score(x)) for x in found if x.box]
                    points += sum(one.box is None for one in found)
                    if isinstance(view, View):
                        pairs |= _paired(case, found, frame, view, kind, by_box)
            advance(1)
    faults = detector.model.faults if detector.model else []
    if not (boxes or points or faults):
        below = "" if min_score is None else f" with a score of {min_score:g} or more"
        source = entry.detections if detector.saved else f"the detector {name!r}"
        raise InputError(f"{source} has no detection{below} in any frame, so nothing can be scored")
    answers = [
        [pairs.get((label, view), (None, False)) for view in frame.views[views]]
        for frame, label in zip(
            frames.frames, frames.labels, strict=False
        )  # there may be no labels
    ]
    return Detections(
        [[one for one, _ in by_view] for by_view in answers],
        np.array([any(hit for _, hit in by_view) for by_view in answers], dtype=bool),
        np.reshape([_centre(by_view[0][0], by_view[0][1], by_box) for by_view in answers], (-1, 2)),
        np.array([seconds[frame.id] for frame in frames.frames]),
        None if points else boxes,
        faults,
        detector.saved.notes if detector.saved else [],
    )


def _paired(
    case: Case[Any], found: list[Detection], frame: Frame, view: View, kind: str, by_box: bool
) -> dict[tuple[Label, View], tuple[Detection, bool]]:
    if method(case.detail.detector).is_truth:
        labelled = zip(frame.instances(kind), found, strict=True)
        return {(label, view): (one, True) for label, one in labelled}
    matched = match(found, frame, view, kind, case.entry.match_radius_m, by_box)
    return {(label, view): pair for label, pair in matched.items()}


class _Detector:
    """Where a case's detections come from: the labels, a saved file, a model, or colour."""

    def __init__(self, case: Case[Any], context: Context, frames: Frames, python: Path | None):
        entry, name = case.entry, case.detail.detector
        self._method, self._masks = method(name), case.track != "detection"
        self._path, self._has = entry.detections, frames.dataset.has
        self.saved, self.model = None, None
        if self._method.is_saved:
            self.saved = read_detections(self._path, frames.dataset, entry.first_class)
        elif not self._method.is_truth:
            self._prompts = _prompts(entry, name, frames)
        if self._method.adapter or is_reference(name):
            self.model = Model(name, entry.for_detector(), python, context)
        self._turns = {name: n for n, name in enumerate(self.saved.by_frame if self.saved else ())}

    def turn(self, frame: Frame) -> int:
        """When to look at a frame. COCO ranks equal scores by the saved `image_id`."""
        return self._turns.get(frame.id, 0)

    def look(self, frame: Frame, view: View | Photo, kinds: Sequence[str]) -> tuple[Found, float]:
        """The detections in one view, and the seconds that they took, or NaN if that is unknown."""
        if self._method.is_truth and isinstance(view, View):
            main = view is frame.main
            return {
                k: [self._labelled(x, view, main) for x in frame.instances(k)] for k in kinds
            }, 0
        if self.saved:
            return self._read(frame, kinds)
        image, counts = read_frame(view.image, view.shape), dict[str, int]()
        for kind in sorted(self._prompts if self.model and self.model.is_network else kinds):
            count = (len(frame.instances(kind)) or 1) if self._has.centres else _ASKED_FOR
            counts[self._prompts[kind]] = count
        if self.model:
            found, time_s = self.model.detect(image, view.image, counts)
        else:
            start = time.perf_counter()
            found = {prompt: detect_patches(image, prompt, n) for prompt, n in counts.items()}
            time_s = time.perf_counter() - start
        return {kind: found.get(self._prompts[kind], []) for kind in kinds}, time_s

    def _read(self, frame: Frame, kinds: Sequence[str]) -> tuple[Found, float]:
        assert self.saved is not None
        rows, found = self.saved.by_frame.get(frame.id, {}), {}
        for kind in filter(rows.__contains__, kinds):
            best, shape = rows[kind], None
            if self._masks:  # decoding one is slow, and only the best are fitted
                best = nlargest(len(frame.instances(kind)), best, key=lambda row: row.score)
                shape = frame.main.shape
            found[kind] = [row.detection(shape, self._path) for row in best]
        times = [row.time for group in rows.values() for row in group] if self._has.scenes else []
        timed = times and all(isinstance(one, int | float) and one > 0 for one in times)
        return found, max(times) if timed else math.nan

    def _labelled(self, label: Label, view: View, main: bool) -> Detection:
        """The labelled pixel or, for an instance, whose centre may be hidden, its mask or box."""
        if not (self._has.instances and label.box):
            u, v = label.uv if main else view.camera.project(label.centre_m)[0]
            return Detection((float(u), float(v)))
        mask = label.mask if self._masks else None
        masked = mask and Detection.of_mask(read_mask(mask, view.shape))
        return replace(masked, box=label.box) if masked else Detection.of_box(label.box)


def _prompts(entry: DetectionEntry, detector: str, frames: Frames) -> Mapping[str, str]:
    """The words for each kind of all the entry's objects, which a network answers in one pass."""
    dataset, own = frames.dataset, entry.prompts
    if not dataset.has.words:
        if unnamed := sorted(set(frames.kinds) - own.keys()):
            raise InputError(f'the detector {detector!r} needs words: prompts.{unnamed[0]} = "…"')
        return own
    if unknown := sorted(own.keys() - set(dataset.categories.values())):
        raise InputError(f"prompts: no class {unknown[0]!r}; {suggest(unknown[0], dataset.kinds)}")
    if dataset.kinds:
        wanted = (kind for name, kind in dataset.kinds.items() if name in (entry.objects or [name]))
        return {kind: own.get(kind, kind) for kind in wanted}
    if entry.prompt is None:
        raise InputError(f'the detector {detector!r} needs a `prompt`, such as "red cube"')
    return {"": entry.prompt}


def _ranked(found: list[Detection], min_score: float | None) -> list[Detection]:
    """The detections that reach the minimum, best first. Those with no score always do."""
    if min_score is not None:
        found = [one for one in found if one.score is None or one.score >= min_score]
    return sorted(found, key=_score, reverse=True)


def _score(found: Detection) -> float:
    return 0.0 if found.score is None or math.isnan(found.score) else found.score


def _centre(found: Detection | None, hit: bool, by_box: bool) -> tuple[float, float]:
    if not (found and hit):
        return np.nan, np.nan
    return Detection.of_box(found.box).uv if by_box and found.box else found.uv
