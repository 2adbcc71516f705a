"""Picks for the pose track: the hand is placed by the estimate, and closes on the true object."""

from collections import Counter
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator

from benchgate.grasp import Grasps, Physics
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.simulation import list_faults, list_notes, simulate_batches
from benchgate.grasp.entry import EngineKeys, MeshesSection
from benchgate.model.errors import InputError, suggest
from benchgate.model.figures import Curve
from benchgate.model.measurement import Aside, Measurement
from benchgate.model.metrics import MetricSpec
from benchgate.model.track import Case, Track
from benchgate.model.wording import listing
from benchgate.perception.pose import track as pose
from benchgate.perception.pose.data import Comparison, Poses, Targets
from benchgate.perception.pose.entry import PoseEntry
from benchgate.perception.pose.figures import with_column
from benchgate.perception.pose.metrics.scoring import distance_and_angle, pair
from benchgate.pick.attempts import NOT_LOCATED, OUT_OF_REACH, OUTCOMES, PICKED, REACH_M
from benchgate.pick.holding import holding_grasps, misplaced, model_of
from benchgate.runtime.context import Context

_DEFINITION = "The share of grasps that still hold the object when the estimate places the hand."
PICK_RATE = MetricSpec("pick_rate", "picks", "", "higher", _DEFINITION, column=True, guard=True)
_LABELS = {
    "picked by": "The gripper and simulator of the picks.",
    PICKED: "The gripper holds the object.",
    **OUTCOMES,
}


class PickSection(EngineKeys):
    """The `pick` table of a pose entry. `meshes` gives masses, as in a grasp entry."""

    engine: Literal["mujoco"] = "mujoco"
    meshes: MeshesSection = MeshesSection()

    @model_validator(mode="after")
    def _can_be_simulated(self) -> Self:
        if "gripper" not in self.model_fields_set:
            raise ValueError('`pick` needs a gripper, such as gripper = "panda"')
        if any(one.scale for one in (self.meshes, *self.meshes.shapes.values())):
            raise ValueError("`scale` means nothing here: the mesh is the one that is scored")
        if self.floating.ground:
            raise ValueError("a pose's picks have no ground, as the labels do not say where it is")
        if self.gripper.model is None:  # a model is read only when the case runs
            _ = self.simulator
        return self

    @property
    def floating(self) -> Physics:
        physics = self.build_physics(ground=False)
        assert physics is not None
        return physics

    @property
    def simulator(self) -> Engine:
        return choose_engine(self.gripper.build(), self.floating)


class PickingEntry(PoseEntry):
    pick: PickSection | None = None

    @model_validator(mode="after")
    def _picks_suit_the_task(self) -> Self:
        if self.pick is None and "pick_rate" in self.gates:
            raise ValueError('a gate on pick_rate needs a gripper: pick = { gripper = "panda" }')
        if self.pick and self.detects:
            raise ValueError('`pick` is for known targets, and not for task = "detection"')
        return self


def score(
    case: Case[Any], context: Context, targets: Targets, poses: Poses, comparison: Comparison
) -> Measurement:
    """The pose metrics and the pick rate. The grasps depend on the mesh alone."""
    measurement, pick = pose.score(case, context, targets, poses, comparison), case.entry.pick
    if pick is None:
        return measurement
    engine, names = pick.simulator, {kind: str(name) for kind, name in targets.names.items()}
    if unknown := sorted(pick.meshes.shapes.keys() - {*names.values(), *targets.dataset.kinds}):
        raise InputError(f"pick: no object {unknown[0]!r}; {suggest(unknown[0], names.values())}")
    shown = {kind: f"object {name}".removesuffix(" object") for kind, name in names.items()}
    models = {
        shown[kind]: model_of(shown[kind], body, pick.meshes.of(names[kind]))
        for kind, body in targets.bodies.items()
    }
    grasps, notes = holding_grasps(engine, models, context), [*measurement.notes]
    if beyond := [name for name, own in grasps.items() if not len(own)]:
        cause = f"no grasp of {engine.gripper.name} holds it even at its true pose"
        notes.append(f"left out of pick_rate, as {cause}: {listing(beyond, 20)}")
    if len(beyond) == len(grasps):
        return replace(measurement, notes=notes)

    paired, outcomes = pair(targets, poses, comparison), Counter[str]()
    trials = np.array([len(grasps[shown[one.kind]]) for one in paired])
    tried: dict[str, dict[int, Any]] = {name: {} for name in models}
    for index, one in enumerate(paired):
        body, name = targets.bodies[one.kind], shown[one.kind]
        if one.offset is None or distance_and_angle(one, body)[0] > 1000 * REACH_M:
            outcomes[NOT_LOCATED if one.offset is None else OUT_OF_REACH] += int(trials[index])
        elif trials[index]:
            tried[name][index] = misplaced(grasps[name], one.offset, body)
    batches = {n: (models[n], Grasps(np.concatenate([*x.values()]))) for n, x in tried.items() if x}
    simulations, held = simulate_batches(engine, batches, context, "picking"), np.zeros(len(paired))
    for name, simulation in simulations.items():
        held[[*tried[name]]] = simulation.success.reshape(len(tried[name]), -1).mean(axis=1)
        outcomes.update(simulation.counts)

    rate = PICK_RATE.of_items(held, weights=trials > 0)
    masses = pick.meshes.model_dump(exclude_defaults=True)
    (table,) = measurement.tables
    return replace(
        measurement,
        metrics={**measurement.metrics, PICK_RATE.name: rate},
        settings={**measurement.settings, "pick": {**engine.settings, **masses}},
        labels={**measurement.labels, "picked by": f"{engine.gripper.name} in {engine.name}"},
        notes=[*notes, *map(_as_note, list_notes(simulations))],
        tables=[with_column(table, targets, PICK_RATE.heading, rate)],
        curves=[*measurement.curves, _endings(+outcomes)],
        faults=[*measurement.faults, *(f"picking {fault}" for fault in list_faults(simulations))],
    )


def _as_note(note: str) -> str:
    return Aside(note) if "as dense as water" in note else note


def _endings(outcomes: Counter[str]) -> Curve:
    order = [label for label in (PICKED, *OUTCOMES) if label in outcomes]
    shares = [outcomes[label] / outcomes.total() for label in order]
    return Curve(title="How picks ended", x_label="outcome", y_label="share", x=order, y=shares)


def with_picks(track: Track[PoseEntry]) -> Track[PoseEntry]:
    """The pose track, with the key `pick` and the metric `pick_rate`."""
    return replace(
        track,
        entry=PickingEntry,
        steps=(*track.steps[:-1], score),
        metrics={**track.metrics, PICK_RATE.name: PICK_RATE},
        labels={**track.labels, **_LABELS},
    )
