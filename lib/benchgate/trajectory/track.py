"""The trajectory track's registration: one case for each dataset of an entry."""

from benchgate.model.digest import digest
from benchgate.model.figures import Picture
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import Metric, undeclared
from benchgate.model.track import Case, Track
from benchgate.runtime.context import Context
from benchgate.trajectory import exhibits
from benchgate.trajectory.datasets import sequences_of
from benchgate.trajectory.evaluation import Evaluation, Evaluator
from benchgate.trajectory.methods import GROUND_TRUTH
from benchgate.trajectory.predictions import PredictionSet
from benchgate.trajectory.scoring import METRICS
from benchgate.trajectory.settings import TrajectoryEntry


def expand(name: str, entry: TrajectoryEntry) -> list[Case[TrajectoryEntry]]:
    return [Case("trajectory", name, entry, (dataset,)) for dataset in entry.datasets]


def measure(case: Case[TrajectoryEntry], context: Context) -> Measurement:
    entry, (dataset,) = case.entry, case.parts
    evaluator = Evaluator(entry, folder=entry.folder, progress=context.progress)
    if entry.predictions is None:
        evaluation = evaluator.of_method(str(entry.method), dataset)
    else:
        with PredictionSet(entry.predictions) as predictions:
            evaluation = evaluator.of_predictions(predictions, dataset)
    is_truth = entry.method == GROUND_TRUTH
    worst = evaluation.shown
    return Measurement(
        items=Items("scene", evaluation.scene_ids, overlapping=True),
        metrics={name: _metric(evaluation, name) for name in evaluation.scores.values},
        truth=digest(evaluation.fingerprint, entry.min_agents, evaluation.unit),
        settings=_settings(entry, evaluation),
        labels={"K": str(evaluation.samples), "scenes": _scene_count(evaluation)},
        notes=evaluation.notes,
        tables=exhibits.tables(evaluation),
        curves=[] if is_truth else exhibits.curves(evaluation),
        pictures=[]
        if is_truth
        else [Picture.of(f"The worst scene, {worst.id}", exhibits.picture(worst, entry))],
        ineligible="the forecast is the ground truth itself" if is_truth else None,
    )


def _metric(evaluation: Evaluation, name: str) -> Metric:
    definition, scores = METRICS[name], evaluation.scores
    unit = evaluation.unit if definition.is_distance else "nat" if name == "kde_nll" else ""
    weights = scores.members[:, 0] if definition.per_agent else None
    return Metric.of_items(scores.values[name][:, 0], unit, "lower", weights=weights)


def _settings(entry: TrajectoryEntry, evaluation: Evaluation) -> dict[str, object]:
    keys = {"observed_steps", "predicted_steps", "min_agents", "radius_m", "miss_threshold_m"}
    settings = entry.model_dump(include=keys) | {"samples": evaluation.samples}
    if evaluation.unit == "px":
        sequences = sequences_of(evaluation.dataset, entry.split)
        settings["m_per_px"] = [entry.units(name).report_m for name in sequences]
    return settings | {"unit": evaluation.unit}


def _scene_count(evaluation: Evaluation) -> str:
    """Like `253`, or `70/253 unverified` beside the published count."""
    count = len(evaluation.scene_ids)
    as_published = evaluation.published is None or (
        evaluation.verified and count == evaluation.published
    )
    text = str(count) if as_published else f"{count}/{evaluation.published}"
    return text if evaluation.verified else f"{text} unverified"


TRACK = Track(
    name="trajectory",
    entry=TrajectoryEntry,
    expand=expand,
    steps=(measure,),
    metrics=undeclared(
        tuple(METRICS),
        {
            "min_ade": "ADE",
            "min_jade": "JADE",
            "min_jfde": "JFDE",
            "collision_rate_mean": "CR",
            "truth_collision_rate": "true CR",
        },
    ),
    headline=("min_jade",),
    tolerance="2%",
    summarise=exhibits.methods_by_datasets,
)
