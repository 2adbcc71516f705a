"""Running a detector on a case's frames, and matching what it finds to the labels."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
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
from benchgate.runtime.context import Context

Look = Callable[[Frame, View, str], tuple[list[Detection], float]]
"""Gives the detections of a kind in one view, and the seconds that they took."""


def detect(
    case: Case[Any], context: Context, frames: Frames, python: Path | None, every_view: bool = False
) -> Detections:
    entry, detector, by_box = case.entry, case.detail.detector, frames.true_boxes is not None
    min_score = method(detector).min_score if entry.min_score is None else entry.min_score
    pairs: dict[tuple[Label, View], tuple[Detection, bool]] = {}
    given, seconds = list[tuple[int, str, Any, Any]](), dict[str, float]()
    faults, notes = list[str](), list[str]()
    with (
        _detector(case, context, frames, python, faults, notes) as look,
        context.progress(detector, len(frames.searched), "frame") as advance,
    ):
        for index, frame in enumerate(frames.searched):
            for view in frame.views if every_view else frame.views[:1]:
                # Average precision also counts what is found of an object that is not there.
                for kind in (
                    k for k in frames.kinds if case.track == "detection" or frame.instances(k)
                ):
                    found, time_s = look(frame, view, kind)
                    found = _ranked(found, min_score)
                    seconds[frame.id] = seconds.get(frame.id, 0.0) + time_s
                    given += [(index, kind, one.box, one.score) for one in found]
                    if detector == "truth":
                        labelled = zip(frame.instances(kind), found, strict=True)
                        pairs |= {(label, view): (one, True) for label, one in labelled}
                    else:
                        matched = match(found, frame, view, kind, entry.match_radius_m, by_box)
                        pairs |= {(label, view): pair for label, pair in matched.items()}
            advance(1)
    if not (given or faults):
        below = "" if min_score is None else f" with a score of {min_score:g} or more"
        source = entry.detections if detector == "recorded" else f"the detector {detector!r}"
        raise InputError(f"{source} has no detection{below} in any frame, so nothing can be scored")
    answers = [
        [
            pairs.get((label, view), (None, False))
            for view in frame.views[: None if every_view else 1]
        ]
        for frame, label in zip(frames.frames, frames.labels, strict=True)
    ]
    boxes = [ScoredBox(index, kind, box, score or 0.0) for index, kind, box, score in given]
    return Detections(
        [[one for one, _ in views] for views in answers],
        np.array([any(hit for _, hit in views) for views in answers]),
        np.array([_centre(views[0][0], views[0][1], by_box) for views in answers]),
        np.array([seconds[frame.id] for frame in frames.frames]),
        boxes if all(one.box for one in boxes) else None,
        faults,
        notes,
    )


@contextmanager
def _detector(
    case: Case[DetectionEntry],
    context: Context,
    frames: Frames,
    python: Path | None,
    faults: list[str],
    notes: list[str],
) -> Iterator[Look]:
    entry, detector, masks = case.entry, case.detail.detector, case.track != "detection"
    if detector == "truth":
        by_box = frames.dataset.is_bop
        yield lambda frame, view, kind: (
            [
                _labelled(label, view, view is frame.views[0], by_box, masks)
                for label in frame.instances(kind)
            ],
            0.0,
        )
    elif detector == "recorded":
        assert entry.detections is not None
        saved = read_detections(entry.detections, frames.dataset)
        notes += saved.notes

        def recorded(frame: Frame, view: View, kind: str) -> tuple[list[Detection], float]:
            rows, shape = saved.by_frame.get((frame.id, kind), []), view.camera.shape
            rows = rows[: len(frame.instances(kind))] if masks else rows
            return [row.detection(shape if masks else None, entry.detections) for row in rows], 0.0

        yield recorded
    elif detector == "hsv":
        prompts = _prompts(entry, detector, frames)

        def by_colour(frame: Frame, view: View, kind: str) -> tuple[list[Detection], float]:
            image, start = read_frame(view.image, view.camera), time.perf_counter()
            found = detect_patches(image, prompts[kind], len(frame.instances(kind)) or 1)
            return found, time.perf_counter() - start

        yield by_colour
    else:
        prompts = _prompts(entry, detector, frames)
        with Model(detector, entry, python, context) as model:

            def by_model(frame: Frame, view: View, kind: str) -> tuple[list[Detection], float]:
                counts = {prompts[k]: len(frame.instances(k)) or 1 for k in sorted(prompts)}
                answer = model.detect(view, prompts[kind], counts)
                return (answer.detections(), answer.facts["time_s"]) if answer else ([], 0.0)

            yield by_model
            faults += model.faults


def _prompts(entry: DetectionEntry, detector: str, frames: Frames) -> Mapping[str, str]:
    """By kind, for all the entry's objects, so that a network can answer for them in one pass."""
    dataset = frames.dataset
    if dataset.is_bop:
        for kind in sorted(set(frames.kinds) - entry.prompts.keys()):
            raise InputError(f'the detector {detector!r} needs words: prompts.{kind} = "…"')
        return entry.prompts
    if dataset.kinds:
        return {k: k for name, k in dataset.kinds.items() if name in (entry.objects or [name])}
    if entry.prompt is None:
        raise InputError(f'the detector {detector!r} needs a `prompt`, such as "red cube"')
    return {"": entry.prompt}


def _labelled(label: Label, view: View, main: bool, by_box: bool, masks: bool) -> Detection:
    """The labelled pixel. In BOP, where that may be hidden, the visible mask or the box."""
    if by_box and label.box:
        masked = (
            Detection.of_mask(read_mask(label.mask, view.camera)) if masks and label.mask else None
        )
        return replace(masked, box=label.box) if masked else Detection.of_box(label.box)
    u, v = label.uv if main else view.camera.project(label.centre_m)[0]
    return Detection((float(u), float(v)))


def _ranked(found: list[Detection], min_score: float | None) -> list[Detection]:
    """Best first. Those with no score keep their order, and pass any minimum."""
    if min_score is not None:
        found = [one for one in found if one.score is None or one.score >= min_score]
    return sorted(found, key=lambda one: -np.nan_to_num(one.score or 0.0))


def _centre(found: Detection | None, hit: bool, by_box: bool) -> tuple[float, float]:
    if not (found and hit):
        return np.nan, np.nan
    return Detection.of_box(found.box).uv if by_box and found.box else found.uv
