"""Running a detector on a case's frames."""

import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.model.errors import InputError
from benchgate.model.track import Case
from benchgate.perception.backends.colour import detect_colour
from benchgate.perception.backends.registry import method
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import Detection, Detections, Frames, View
from benchgate.perception.formats.images import read_frame
from benchgate.perception.metrics.distances import hits
from benchgate.runtime.context import Context


def detect(
    case: Case[Any], context: Context, frames: Frames, python: Path | None, every_view: bool = False
) -> Detections:
    entry, (detector, _, name) = case.entry, case.detail
    prompts = {n: p for n, p in frames.dataset.prompts.items() if n in (entry.objects or [n])}
    prompt = entry.prompt if name is None else prompts[name]
    if prompt is None and detector != "truth":
        raise InputError(f'the detector {detector!r} needs a `prompt`, such as "red cube"')
    model = None if detector in {"hsv", "truth"} else Model(detector, entry, python, context)
    min_score = method(detector).min_score if entry.min_score is None else entry.min_score

    def look(view: View) -> tuple[Detection | None, float]:
        if model is None:
            image, start = read_frame(view.image, view.camera), time.perf_counter()
            return detect_colour(image, prompt), time.perf_counter() - start
        if (answer := model.detect(view, prompt, sorted(set(prompts.values())))) is None:
            return None, 0.0
        one = answer.detection()
        if one and one.score is not None and min_score is not None and not one.score >= min_score:
            one = None
        return one, answer.facts["time_s"]

    found: list[list[Detection | None]] = []
    times_s = np.zeros(len(frames.ids))
    with model or nullcontext(), context.progress(detector, len(times_s), "frame") as advance:
        for index, (frame, label) in enumerate(zip(frames.frames, frames.labels, strict=True)):
            views = frame.views if every_view else frame.views[:1]
            if detector == "truth":
                pixels = [label.uv, *(view.camera.project(label.centre_m)[0] for view in views[1:])]
                found.append([Detection((float(u), float(v))) for u, v in pixels])
            else:
                answers = [look(view) for view in views]
                found.append([one for one, _ in answers])
                times_s[index] = sum(time_s for _, time_s in answers)
            advance(1)
    hit = hits(found, frames, entry.match_radius_m)
    return Detections(found, hit, times_s, model.faults if model else ())
