"""Judging views of ranked predictions by the rule and by simulation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchgate.grasp.data import Dataset, Outcomes, Predictions, Simulation, Status
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.simulation import list_notes, simulate_batches
from benchgate.grasp.metrics.rule import Rule, match_poses
from benchgate.grasp.poses import to_six_decimals
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.runtime.context import Context


@dataclass(frozen=True)
class Evaluation:
    """For each view given, the outcomes of every listed shape and the simulations behind them.

    `annotated` holds a digest of the positive annotations of each shape that has any.
    """

    views: list[dict[str, Outcomes]]
    simulations: list[dict[str, Simulation]]
    annotated: dict[str, str]
    notes: list[str]


def evaluate_views(
    dataset: Dataset,
    views: Sequence[Predictions],
    rule: Rule | None,
    engine: Engine,
    context: Context,
    keep_going: bool = False,
) -> Evaluation:
    """Match each view with the annotations, and then simulate it if the dataset has models."""
    outcomes = [{s: Outcomes(len(g), g.scores) for s, g in v.grasps.items()} for v in views]
    annotated, notes = {}, []
    if rule is not None:
        with context.progress("matching", len(dataset.shapes), "shape") as advance:
            for shape in dataset.shapes:
                if len(positives := dataset.annotations(shape).poses):
                    annotated[shape] = digest(positives.astype(np.float32))
                    for view, own in zip(views, outcomes, strict=True):
                        hit = match_poses(view.grasps[shape].poses, positives, rule)
                        own[shape] = replace(own[shape], matched=hit.success, coverage=hit.coverage)
                advance(1)
        if not annotated:
            notes = ["The dataset has no positive annotations, so the rule is not measured."]
        elif bare := listing([shape for shape in dataset.shapes if shape not in annotated]):
            notes = [f"Left out of the rule's figures, for lack of positive annotations: {bare}."]

    simulations: list[dict[str, Simulation]] = [{} for _ in views]
    if dataset.models:
        batches = {
            (index, shape): (
                dataset.models[shape],
                replace(grasps, poses=to_six_decimals(grasps.poses)),
            )
            for index, view in enumerate(views)
            for shape, grasps in view.grasps.items()
            if len(grasps) and shape in dataset.models
        }
        results = simulate_batches(engine, batches, context, keep_going=keep_going)
        for (index, shape), simulation in results.items():
            simulations[index][shape] = simulation
        for own, simulated in zip(outcomes, simulations, strict=True):
            for shape in own:
                untried = np.full(own[shape].count, Status.NOT_SIMULATED, dtype=np.uint8)
                statuses = simulated[shape].statuses if shape in simulated else untried
                own[shape] = replace(own[shape], statuses=statuses)
        notes += dict.fromkeys(note for own in simulations for note in list_notes(own))
    elif not annotated:
        expected = "those, or object models: with neither there is nothing to measure"
        raise bad_input(dataset.root / "annotations", "no positive annotations", expected)
    return Evaluation(outcomes, simulations, annotated, notes)
