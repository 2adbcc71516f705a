"""The track's flow: a case for each dataset, whose scenes are loaded and then scored."""

from functools import partial

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import Metric
from benchgate.model.track import Case, Track
from benchgate.runtime.context import Context
from benchgate.trajectory import figures
from benchgate.trajectory.datasets import sequences_of
from benchgate.trajectory.entry import TrajectoryEntry
from benchgate.trajectory.evaluation import Evaluation, evaluate_scenes
from benchgate.trajectory.methods import GROUND_TRUTH
from benchgate.trajectory.methods.query import Own
from benchgate.trajectory.metrics import METRICS
from benchgate.trajectory.paper_tables import methods_by_datasets
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.sources import saved_scenes
from benchgate.trajectory.sources.forecast import forecast_scenes

# Settings that a baseline records only where they are not the default.
_DEPARTURES = {"format", "task", "stride", "subsample", "classes"}


def expand(name: str, entry: TrajectoryEntry) -> list[Case[TrajectoryEntry]]:
    return [Case("trajectory", name, entry.filled(dataset=d), (d,)) for d in entry.datasets]


def load_scenes(case: Case[TrajectoryEntry], context: Context) -> SceneSet:
    entry, (dataset,), spare = case.entry, case.parts, context.run_cache.folder
    if entry.predictions is None:
        own = Own(entry.folder, entry.options, entry.current_seed)
        return forecast_scenes(str(entry.method), dataset, entry, context, own).keep(spare)
    with saved_scenes(entry.predictions, dataset, entry, context) as scenes:
        return scenes.keep(spare)


def score(case: Case[TrajectoryEntry], context: Context, scenes: SceneSet) -> Measurement:
    entry, evaluation = case.entry, evaluate_scenes(scenes)
    is_truth = entry.method == GROUND_TRUTH
    draw = partial(figures.pictures, scenes, evaluation.unit, evaluation.shown.id)
    return Measurement(
        items=Items(
            "scenario" if entry.format else "scene",
            evaluation.scene_ids,
            not entry.format,
            _truths(scenes),
        ),
        metrics={name: _metric(evaluation, name) for name in evaluation.scores.values},
        truth=digest(evaluation.fingerprint, entry.min_agents, evaluation.unit),
        settings=_settings(entry, evaluation),
        labels=_labels(scenes, evaluation),
        notes=evaluation.notes,
        tables=figures.tables(evaluation),
        curves=[] if is_truth else figures.curves(evaluation),
        draw=None if is_truth else draw,
        ineligible="the forecast is the ground truth itself" if is_truth else evaluation.copied,
        # Argoverse 2 ranks by a metric that sees the probabilities, which JADE does not.
        held={"brier_min_jfde": "2%"} if entry.format == "av2" and entry.predictions else {},
    )


def _truths(scenes: SceneSet) -> list[str]:
    """A digest of each scene's true paths, to three decimals."""
    digests: list[str] = []
    for batch in scenes.batches():
        rounded = np.rint((batch.truth if batch.paths is None else batch.paths) * 1e3)
        if batch.mask is not None:
            rounded[:, -batch.mask.shape[1] :][~batch.mask] = 0
        digests += map(digest, np.split(rounded.astype(np.int64), np.cumsum(batch.sizes)[:-1]))
    return digests


def _metric(evaluation: Evaluation, name: str) -> Metric:
    spec, scores = METRICS[name], evaluation.scores
    unit = evaluation.unit if spec.unit == "m" else spec.unit
    weights = scores.weights(name)[:, 0]
    weighted = spec.per_agent or not weights.all()
    return spec.of_items(
        scores.values[name][:, 0], weights=weights if weighted else None, unit=unit
    )


def _settings(entry: TrajectoryEntry, evaluation: Evaluation) -> dict[str, object]:
    keys = {"observed_steps", "predicted_steps", "min_agents", "radius_m", "miss_threshold_m"}
    settings = entry.model_dump(include=keys) | {"samples": evaluation.samples}
    if evaluation.unit == "px":
        sequences = sequences_of(evaluation.dataset, entry.split)
        settings["m_per_px"] = [entry.units(name).report_m for name in sequences]
    return (
        settings
        | entry.model_dump(include=_DEPARTURES, exclude_defaults=True)
        | {"unit": evaluation.unit}
    )


def _labels(scenes: SceneSet, evaluation: Evaluation) -> dict[str, str]:
    """`scenes` is like `253`, or `70/253 unverified` beside the published count.

    `future` says whether benchgate hid it from the method, or read forecasts made elsewhere.
    """
    count, published = len(evaluation.scene_ids), evaluation.published
    as_published = published is None or (evaluation.verified and count == published)
    text = str(count) if as_published else f"{count}/{published}"
    seen = evaluation.copied or getattr(scenes.settings, "method", None) == GROUND_TRUTH
    return {
        "K": str(evaluation.samples),
        "scenes": text if evaluation.verified else f"{text} unverified",
        "future": "seen" if seen else "unknown" if scenes.saved else "hidden",
    } | ({"unit": f"{scenes.suspected_unit}?"} if scenes.suspected_unit else {})


TRACK = Track(
    name="trajectory",
    entry=TrajectoryEntry,
    expand=expand,
    steps=(load_scenes, score),
    metrics=METRICS,
    headline=("min_jade",),
    tolerance="2%",
    labels={
        "K": "The samples forecast for each agent; a best-of-K error falls as K rises.",
        "scenes": "The scenes scored, beside the published count if that differs.",
        "future": "Whether benchgate hid the future from the method; unknown for saved forecasts.",
        "unit": "The unit that the sizes suggest, where that is not the declared one.",
    },
    summarise=methods_by_datasets,
)
