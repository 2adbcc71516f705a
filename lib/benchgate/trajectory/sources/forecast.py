"""Scenes whose forecasts a method makes on the spot, from the observed steps alone."""

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import replace

import numpy as np

from benchgate.model.errors import bad_input
from benchgate.runtime.context import Context
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.entry import Settings
from benchgate.trajectory.formats import Request
from benchgate.trajectory.methods import BUILT_IN, GROUND_TRUTH, LEARNED, Method, forecaster
from benchgate.trajectory.methods.query import Forecaster, Own, Query
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.sources import argoverse
from benchgate.trajectory.sources.recordings import in_batches, load_tracks, raw_scenes, register
from benchgate.trajectory.sources.training import trained


def forecast_scenes(
    method: Method, dataset: str, settings: Settings, context: Context, own: Own
) -> SceneSet:
    """Run a method on the raw tracks."""
    built_in = isinstance(method, str) and method in BUILT_IN
    name = str(method) if built_in else None
    _check_keys(name, settings)
    scenes = SceneSet(dataset, settings, trusted=built_in)
    at_once = name in (GROUND_TRUTH, "constant_velocity")  # one sample, and no agent sees another
    request = Request(settings.predicted_steps, samples=1 if at_once else settings.samples)
    asked = (
        settings.predicted_steps,
        settings.samples or argoverse.usual_samples(settings),
        settings.seed,
    )
    learned = trained(LEARNED[name], scenes, context) if name in LEARNED else None
    truths: list[Iterator[Scenes]] = []
    if settings.format == "av2":
        truths.append(argoverse.true_scenes(scenes))
    for tracks in [] if truths else load_tracks(dataset, settings, context):
        register(tracks, scenes)
        truths.append(raw_scenes(tracks, settings))

    def forecasts(batches: Iterable[Scenes], run: Forecaster | None) -> Iterator[Scenes]:
        with_probabilities = None
        for part in batches if at_once else (scene for batch in batches for scene in batch):
            where = f"scene {part.ids[0]}"
            if run:
                samples, likely = run(
                    Query(
                        part.ids[0], np.array(part.observed), *asked, part.m_per_unit, settings.axes
                    )
                )
                if likely is None and len(samples) == 1 and settings.format == "av2":
                    likely = np.ones((len(part.agents), 1))
                part = replace(part, samples=samples, probabilities=likely)
            if with_probabilities == (part.probabilities is None):
                raise bad_input(where, "probabilities in some scenes only", "them in all or none")
            with_probabilities = part.probabilities is not None
            yield part.first(request.take(len(part.samples), where))

    def stream() -> Iterator[Scenes]:
        ready = learned or name == GROUND_TRUTH
        with nullcontext(learned) if ready else forecaster(method, own, settings.timeout_s) as run:
            yield from in_batches(
                scenes, (forecasts(t, run) for t in truths), request, context.progress
            )

    scenes.stream = stream()
    return scenes


def _check_keys(built_in: str | None, settings: Settings) -> None:
    if settings.truth is not None:
        raise bad_input("truth", "a method", "a .npy file of predictions; a method needs tracks")
    if settings.axes is not None and built_in:
        raise bad_input("axes", built_in, "saved predictions, or a method of your own")
    if settings.train_steps and built_in not in LEARNED:
        raise bad_input("train_steps", "a method that is not trained", " or ".join(LEARNED))
