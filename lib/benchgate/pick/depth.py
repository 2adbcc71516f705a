"""Picks for the depth track: each estimate is tried on the object at its true place."""

from collections import Counter
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.entry import EngineKeys
from benchgate.model.figures import Cell, Curve, Table
from benchgate.model.measurement import Aside, Measurement
from benchgate.model.metrics import MetricSpec
from benchgate.model.track import Case, Track
from benchgate.perception import track as perception
from benchgate.perception.backends.maps import DepthMaps
from benchgate.perception.data import Estimates, Frames
from benchgate.perception.entry import DepthEntry
from benchgate.perception.metrics.scoring import raised
from benchgate.pick.attempts import OUTCOMES, PICKED, attempt
from benchgate.runtime.context import Context

_DEFINITION = "The share of resting frames in which a grasp at the estimate lifts the object."
PICK_RATE = MetricSpec("pick_rate", "picks", "", "higher", _DEFINITION, column=True, guard=True)
_LABELS = {
    "picked by": "The gripper and simulator of the picks.",
    "frame": "The image in which the object was located.",
    "why": "How the pick ended.",
    **{
        f"{x} error (mm)": f"The estimate less the true centre, along the object's {x}."
        for x in "xyz"
    },
    **OUTCOMES,
}


class PickSection(EngineKeys):
    """The `pick` table. `opening_m` and `pad_size_m` may stand here or in its `gripper`."""

    opening_m: float | None = None
    pad_size_m: tuple[float, float, float] | None = None

    @model_validator(mode="after")
    def _has_a_gripper(self) -> Self:
        if self.opening_m is None and "gripper" not in self.model_fields_set:
            raise ValueError("`pick` needs a `gripper` or an `opening_m`")
        if self.gripper.urdf is not None:
            raise ValueError("`pick` takes a gripper's name, dimensions or `model`, not its `urdf`")
        if twice := sorted(self.model_fields_set & self.gripper.model_fields_set):
            raise ValueError(f"{twice[0]} is given twice")
        self.build_physics()
        if self.gripper.model is None:  # a model is read only when the case runs
            _ = self.simulator  # it checks the ranges, and that the engine has this gripper
        return self

    @property
    def simulator(self) -> Engine:
        own = self.model_dump(include={"opening_m", "pad_size_m"}, exclude_none=True)
        return choose_engine(self.gripper.model_copy(update=own).build(), self.build_physics())


class PickingEntry(DepthEntry):
    pick: PickSection | None = None

    @model_validator(mode="after")
    def _can_be_simulated(self) -> Self:
        if self.pick is None:
            if "pick_rate" in self.gates:
                raise ValueError("a gate on pick_rate needs a gripper: pick = { opening_m = 0.04 }")
            return self
        for name in self.objects or [None]:
            if not self.stands_upright(name):
                raise ValueError("`pick` cannot take `upright = false` or `bop`")
            if self.described(name).shape == "mesh":
                raise ValueError('`pick` takes a box, sphere or cylinder, not shape = "mesh"')
            if self.described(name).solid is None:
                raise ValueError("`pick` needs each object's `shape` and `size_m`")
        return self


def load_frames(case: Case[PickingEntry], context: Context) -> Frames:
    if case.entry.pick is not None:
        case.entry.pick.simulator.version()  # without the simulator, skip before any model has run
    return perception.load_frames(case, context)


def score(
    case: Case[Any], context: Context, items: Frames, maps: DepthMaps | None, estimates: Estimates
) -> Measurement:
    """The depth metrics and the pick rate. Labels place the object, and never turn the gripper."""
    measurement = perception.score_depth(case, context, items, maps, estimates)
    if case.entry.pick is None:
        return measurement
    engine, resting = case.entry.pick.simulator, ~raised(case, items)
    gripper, physics = engine.gripper, case.entry.pick.build_physics()
    solid = case.entry.described(case.detail.object).solid
    if not resting.any():
        note = "the object rests on the floor in no frame, so no pick was tried"
        return replace(measurement, notes=[*measurement.notes, note])
    declared_deg = solid.yaw_deg or 0.0
    true_deg = [declared_deg if one.yaw_deg is None else one.yaw_deg for one in items.labels]
    true_rad = np.radians(true_deg)[resting]
    x, y, z = (estimates.centres_m - items.true_centres_m)[resting].T
    cos, sin = np.cos(true_rad), np.sin(true_rad)
    offsets_m = np.column_stack([cos * x + sin * y, cos * y - sin * x, z])
    yaws_rad = np.radians(declared_deg) - true_rad
    attempts = attempt(solid, gripper, offsets_m, yaws_rad, context, physics)

    picked = np.zeros(len(resting))
    picked[resting] = [outcome == PICKED for outcome in attempts.outcomes]
    frames = [frame for frame, rests in zip(measurement.items.ids, resting, strict=True) if rests]
    failed: list[list[Cell]] = [
        [frame, outcome, *(1000 * offset_m)]
        for frame, outcome, offset_m in zip(frames, attempts.outcomes, offsets_m, strict=True)
        if outcome != PICKED
    ]
    counts = Counter(attempts.outcomes)
    causes = ", ".join(f"{why} ({count})" for why, count in counts.most_common() if why != PICKED)
    columns = ["frame", "why", "x error (mm)", "y error (mm)", "z error (mm)"]
    outcomes = Curve(
        title="How picks ended",
        x_label="outcome",
        y_label="share of resting frames",
        x=list(counts),
        y=[count / len(frames) for count in counts.values()],
    )
    rate = PICK_RATE.of_items(picked, weights=resting)
    hand_m = [gripper.opening_m, *gripper.pad_size_m]
    settings = {"gripper": hand_m, "size_m": list(solid.size_m), "shape": solid.shape}
    labels, notes = {**measurement.labels}, [*measurement.notes, *attempts.notes]
    if physics:
        settings |= engine.settings
        labels["picked by"] = f"{gripper.name} in {engine.name}"
    if failed:
        notes.append(Aside(f"failed picks: {causes}"))
    return replace(
        measurement,
        metrics={**measurement.metrics, "pick_rate": rate},
        settings={**measurement.settings, "pick": settings},
        labels=labels,
        procedure=engine.procedure or measurement.procedure,
        notes=notes,
        tables=[*measurement.tables, Table(title="Failed picks", columns=columns, rows=failed)],
        curves=[*measurement.curves, outcomes],
        faults=[*measurement.faults, *(f"picking, {fault}" for fault in attempts.faults)],
    )


def with_picks(track: Track[DepthEntry]) -> Track[DepthEntry]:
    """The depth track, with the key `pick` and the metric `pick_rate`."""
    return replace(
        track,
        entry=PickingEntry,
        steps=(load_frames, *track.steps[1:-1], score),
        metrics={**track.metrics, PICK_RATE.name: PICK_RATE},
        labels={**track.labels, **_LABELS},
    )
