"""The track's flow: a case for each dataset, whose scenes are loaded and then scored."""

from functools import partial

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import Metric
from benchgate.model.track import Case, Track
from benchgate.runtime.context import Context
from benchgate.trajectory import figures
from benchgate.trajectory.benchmarks import BENCHMARKS, RECORDINGS, benchmark_of
from benchgate.trajectory.datasets import AVERAGE
from benchgate.trajectory.entry import TrajectoryEntry
from benchgate.trajectory.evaluation import Evaluation
from benchgate.trajectory.methods import GROUND_TRUTH
from benchgate.trajectory.methods.query import Own
from benchgate.trajectory.metrics import METRICS
from benchgate.trajectory.paper_tables import methods_by_datasets
from benchgate.trajectory.scene_set import SceneSet


def expand(name: str, entry: TrajectoryEntry) -> list[Case[TrajectoryEntry]]:
    return [Case("trajectory", name, entry.filled(dataset=d), (d,)) for d in entry.datasets]


def load_scenes(case: Case[TrajectoryEntry], context: Context) -> SceneSet:
    entry, (dataset,) = case.entry, case.parts
    source = entry.predictions or str(entry.method)
    own = Own(entry.folder, entry.options, entry.own_seed())
    scenes = benchmark_of(entry.format).load(source, dataset, entry, context, own)
    return scenes.keep(context.run_cache.folder)


def score(case: Case[TrajectoryEntry], context: Context, scenes: SceneSet) -> Measurement:
    entry, benchmark = case.entry, benchmark_of(case.entry.format)
    evaluation, is_truth = benchmark.evaluate(scenes), entry.method == GROUND_TRUTH
    radius_m, headline = benchmark.radius_m or entry.radius_m, benchmark.headlines[entry.task]
    draw = partial(figures.pictures, scenes, radius_m, evaluation.unit, evaluation.shown.id)
    means = {name: _metric(evaluation, name) for name in evaluation.scores.values}
    held = [headline, *benchmark.held] if scenes.saved else [headline]
    return Measurement(
        items=Items(benchmark.noun, evaluation.scene_ids, benchmark.overlapping, _truths(scenes)),
        metrics={**means, **evaluation.whole.metrics},
        truth=digest(evaluation.fingerprint, entry.min_agents, evaluation.unit),
        settings=_settings(entry, evaluation),
        labels=_labels(scenes, evaluation),
        notes=evaluation.notes,
        tables=benchmark.tables(evaluation),
        curves=[] if is_truth else figures.curves(evaluation),
        draw=None if is_truth else draw,
        ineligible="the forecast is the ground truth itself" if is_truth else evaluation.copied,
        headline=headline,
        held=dict.fromkeys(held, benchmark.tolerance),
    )


def _truths(scenes: SceneSet) -> list[str]:
    """A digest of each scene's true paths, to three decimals."""
    digests: list[str] = []
    for batch in scenes.batches():
        rounded = np.rint((batch.truth if batch.paths is None else batch.paths) * 1e3)
        if batch.mask is not None:
            rounded[:, -batch.mask.shape[1] :][~batch.mask] = 0
        digests += [digest(rounded[rows].astype(np.int64)) for rows in batch.rows()]
    return digests


def _metric(evaluation: Evaluation, name: str) -> Metric:
    spec, scores = METRICS[name], evaluation.scores
    unit = evaluation.unit if spec.unit == "m" else spec.unit
    weights = scores.weights(name)[:, 0]
    weighted = spec.per_agent or not weights.all()
    values = scores.values[name][:, 0]
    return spec.of_items(values, weights=weights if weighted else None, unit=unit)


def _settings(entry: TrajectoryEntry, evaluation: Evaluation) -> dict[str, object]:
    settings = entry.definition() | {"samples": evaluation.samples, "unit": evaluation.unit}
    if evaluation.unit == "px":
        sequences = entry.sequences(evaluation.dataset)
        settings["m_per_px"] = [entry.units(name).report_m for name in sequences]
    return settings


def _labels(scenes: SceneSet, evaluation: Evaluation) -> dict[str, str]:
    """The text columns of a case's row. `scenes` is like `253`, or `70/253 unverified`."""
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
    headline=list(RECORDINGS.headlines.values()),
    tolerance=RECORDINGS.tolerance,
    labels={
        "K": "The samples forecast for each agent; a best-of-K error falls as K rises.",
        "scenes": "The scenes scored, beside the published count if that differs.",
        "future": "Whether benchgate hid the future from the method; unknown for saved forecasts.",
        "unit": "The unit that the sizes suggest, where that is not the declared one.",
        "metric": "What the row measures, on the agents or scenes of each column alone.",
        "method": "The suite's entry.",
        AVERAGE: "The plain mean of eth, hotel, univ, zara1 and zara2.",
        "agents": "How many agents the group has, counted in each scene that they are in.",
        **figures.GROUPS,
        **{name: text for one in BENCHMARKS.values() for name, text in one.labels.items()},
    },
    summarise=methods_by_datasets,
)
