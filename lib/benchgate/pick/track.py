"""The depth track with `pick`: each estimate is tried on the object at its true place."""

from collections import Counter
from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from benchgate.grasp import Gripper
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.model.entry import Section
from benchgate.model.figures import Cell, Curve, Table
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import MetricSpec, by_name
from benchgate.model.track import Case, Track
from benchgate.perception import track as perception
from benchgate.perception.backends.maps import DepthMaps
from benchgate.perception.data import Estimates, Frames
from benchgate.perception.entry import DepthEntry
from benchgate.perception.metrics.scoring import raised
from benchgate.pick.attempts import PICKED, attempt
from benchgate.runtime.context import Context

_DEFINITION = "The share of resting frames in which a grasp at the estimate lifts the object."
PICK_RATE = MetricSpec("pick_rate", "picks", "", "higher", _DEFINITION, column=True, guard=True)


class PickSection(Section):
    opening_m: float
    pad_size_m: tuple[float, float, float] = Gripper.pad_size_m

    @property
    def gripper(self) -> Gripper:
        return Gripper(self.opening_m, self.pad_size_m)


class PickingEntry(DepthEntry):
    pick: PickSection | None = None

    @model_validator(mode="after")
    def _can_be_simulated(self) -> Self:
        if self.pick is None and "pick_rate" in self.gates:
            raise ValueError("a gate on pick_rate needs a gripper: pick = { opening_m = 0.04 }")
        if self.pick is not None:
            _ = self.pick.gripper
            names: list[str | None] = [*(self.objects or ())]
            if any(self.described(name).solid is None for name in names or [None]):
                raise ValueError("`pick` needs each object's `shape` and `size_m`")
        return self


def load_frames(case: Case[PickingEntry], context: Context) -> Frames:
    if case.entry.pick is not None:
        GpnetEngine.version()  # without the simulator, skip before any model has run
    return perception.load_frames(case, context)


def score(
    case: Case[Any], context: Context, items: Frames, maps: DepthMaps | None, estimates: Estimates
) -> Measurement:
    """The gripper is turned by the declared yaw alone. Labels only place the object."""
    measurement = perception.score_depth(case, context, items, maps, estimates)
    if case.entry.pick is None:
        return measurement
    gripper, resting = case.entry.pick.gripper, ~raised(case, items)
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
    attempts = attempt(solid, gripper, offsets_m, np.radians(declared_deg) - true_rad, context)

    picked = np.zeros(len(resting))
    picked[resting] = attempts.picked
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
    pick = {"gripper": [gripper.opening_m, *gripper.pad_size_m], "size_m": list(solid.size_m)}
    return replace(
        measurement,
        metrics={**measurement.metrics, "pick_rate": rate},
        settings={**measurement.settings, "pick": pick | {"shape": solid.shape}},
        notes=[*measurement.notes, *([f"failed picks: {causes}"] if failed else [])],
        tables=[*measurement.tables, Table(title="Failed picks", columns=columns, rows=failed)],
        curves=[*measurement.curves, outcomes],
        faults=[*measurement.faults, *(f"picking, {fault}" for fault in attempts.faults)],
    )


DEPTH: Track[DepthEntry] = replace(
    perception.DEPTH,
    entry=PickingEntry,
    steps=(load_frames, perception.load_maps, perception.estimate, score),
    metrics={**perception.DEPTH.metrics} | by_name(PICK_RATE),
)
