"""Scenes whose forecasts a method makes on the spot, from the observed steps alone."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from benchgate.model.errors import bad_input
from benchgate.runtime.context import Context
from benchgate.trajectory.data import Findings, Part, Scenes
from benchgate.trajectory.formats import Request
from benchgate.trajectory.methods import BUILT_IN, GROUND_TRUTH, LEARNED, Method, forecaster
from benchgate.trajectory.methods.query import Forecaster, Own, Query
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.sources.training import trained


def forecast_scenes(
    method: Method, truth: SceneSet, usual_samples: int, context: Context, own: Own
) -> SceneSet:
    """Run a method on the true scenes. Unless the settings say, it is asked for `usual_samples`."""
    settings, name = truth.settings, method if method in BUILT_IN else None
    if settings.truth is not None:
        raise bad_input("truth", "a method", "a .npy file of predictions; a method needs tracks")
    if settings.axes is not None and name:
        raise bad_input("axes", str(name), "saved predictions, or a method of your own")
    if settings.train_steps and name not in LEARNED:
        raise bad_input("train_steps", "a method that is not trained", " or ".join(LEARNED))
    at_once = name in (GROUND_TRUTH, "constant_velocity")  # one sample, and no agent sees another
    request = Request(settings.predicted_steps, samples=1 if at_once else settings.samples)
    asked = (settings.predicted_steps, settings.samples or usual_samples, settings.seed)
    learned = trained(LEARNED[name], truth, context) if name in LEARNED else None

    def forecast(scenes: Scenes, run: Forecaster) -> Scenes:
        observed = np.array(scenes.observed)
        query = Query(scenes.ids[0], observed, *asked, scenes.m_per_unit, settings.axes)
        samples, likely = run(query)
        return replace(scenes, samples=samples, probabilities=likely)

    def stream() -> Iterator[Part]:
        ready, forms = learned or name == GROUND_TRUTH, set[bool]()
        with nullcontext(learned) if ready else forecaster(method, own, settings.timeout_s) as run:
            for part in truth.parts():
                if isinstance(part, Findings):
                    yield part
                    continue
                for scenes in [part] if at_once else part:
                    made, where = forecast(scenes, run) if run else scenes, f"scene {scenes.ids[0]}"
                    likely = made.probabilities is not None
                    forms.add(likely)
                    if len(forms) > 1:
                        raise bad_input(where, "probabilities in some scenes only", "all or none")
                    yield from request.unused(len(made.samples), likely)
                    yield made.first(request.take(len(made.samples), where))

    return replace(truth, trusted=bool(name), stream=stream()).in_batches(context.progress)
