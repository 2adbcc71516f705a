"""Scoring views of ranked predictions by rule and by simulation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchgate.grasp import engine
from benchgate.grasp.dataset import Dataset, read_model
from benchgate.grasp.gripper import Gripper
from benchgate.grasp.metrics import Outcomes
from benchgate.grasp.objects import ObjectModel
from benchgate.grasp.poses import Grasps, retreated, to_six_decimals
from benchgate.grasp.rule import Rule, match_poses
from benchgate.grasp.simulation import RETREAT_M, Batch, Setup, Simulation, simulate_batches
from benchgate.model.digest import digest
from benchgate.model.wording import listing
from benchgate.runtime.context import Context

ByShape = Mapping[str, Outcomes]


@dataclass(frozen=True)
class Protocol:
    """What defines success. Without `objects`, the folder of models, nothing is simulated."""

    objects: Path | None = None
    rule: Rule | None = field(default_factory=Rule)
    gripper: Gripper = field(default_factory=Gripper)
    retreat_m: float = RETREAT_M
    shortcuts: bool = True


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
    views: Sequence[Mapping[str, Grasps]],
    protocol: Protocol,
    context: Context,
) -> Evaluation:
    """Every input is read before the long work starts, and each shape's annotations only once."""
    batches = _batches(views, protocol)
    outcomes = [{shape: Outcomes(len(g), g.scores) for shape, g in v.items()} for v in views]
    annotated, notes = {}, []
    if protocol.rule is not None:
        annotated = _apply_rule(dataset, views, outcomes, protocol.rule, context)
        notes = _annotation_notes(dataset, annotated)

    simulations: list[dict[str, Simulation]] = [{} for _ in views]
    if protocol.objects is not None:
        results = simulate_batches(list(batches.values()), context)
        for (index, shape), simulation in zip(batches, results, strict=True):
            simulations[index][shape] = simulation
        for own, simulated in zip(outcomes, simulations, strict=True):
            for shape in own:
                statuses = simulated[shape].statuses if shape in simulated else np.empty(0, "u1")
                own[shape] = replace(own[shape], statuses=statuses)
    return Evaluation(outcomes, simulations, annotated, notes)


def list_faults(simulations: Mapping[str, Simulation]) -> list[str]:
    return [f"{shape}, {fault}" for shape, own in simulations.items() for fault in own.faults]


def _apply_rule(
    dataset: Dataset,
    views: Sequence[Mapping[str, Grasps]],
    outcomes: Sequence[dict[str, Outcomes]],
    rule: Rule,
    context: Context,
) -> dict[str, str]:
    """Fill in `outcomes`, and return a digest of each annotated shape's annotations."""
    annotated = {}
    with context.progress("matching", len(dataset.shapes), "shape") as advance:
        for shape in dataset.shapes:
            if len(annotations := dataset.annotations(shape)):
                annotated[shape] = digest(annotations.astype(np.float32))
                for view, own in zip(views, outcomes, strict=True):
                    found = match_poses(view[shape].poses, annotations, rule)
                    own[shape] = replace(own[shape], matched=found.success, coverage=found.coverage)
            advance(1)
    return annotated


def _batches(
    views: Sequence[Mapping[str, Grasps]], protocol: Protocol
) -> dict[tuple[int, str], Batch]:
    if protocol.objects is None:
        return {}
    engine.version()
    setup = Setup.of(protocol.gripper, protocol.shortcuts)
    models: dict[str, ObjectModel] = {}
    batches = {}
    for index, view in enumerate(views):
        for shape, grasps in view.items():
            if len(grasps):
                if shape not in models:
                    models[shape] = read_model(protocol.objects, shape)
                poses = retreated(to_six_decimals(grasps.poses), protocol.retreat_m)
                batches[index, shape] = Batch(models[shape], setup, poses)
    return batches


def _annotation_notes(dataset: Dataset, annotated: Mapping[str, str]) -> list[str]:
    bare = [shape for shape in dataset.shapes if shape not in annotated]
    if not bare:
        return []
    if not annotated:
        return ["The dataset has no positive annotations, so the rule is not measured."]
    return [f"Left out of the rule's figures, for lack of positive annotations: {listing(bare)}."]
