"""Top-down grasps aimed beside an object's true centre."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.grasp import Grasps, Gripper, ObjectModel, Physics, Status, labels
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.simulation import simulate_batches
from benchgate.grasp.geometry.hands import hand_of
from benchgate.model.arrays import Floats
from benchgate.perception.geometry.shapes import Solid
from benchgate.runtime.context import Context

PICKED = Status.SUCCESS.label
NOT_LOCATED = "not located"
OUT_OF_REACH = "out of reach"
OUTCOMES = {
    NOT_LOCATED: "The pipeline gave no estimate, or one of something else.",
    OUT_OF_REACH: "The estimate is more than half a metre from the object.",
    **{label: text for label, text in labels.OUTCOMES.items() if label != PICKED},
}

REACH_M = 0.5
_TIP_BELOW_CENTRE_M = 0.009
_PALM_CLEARANCE_M = 0.006


@dataclass(frozen=True)
class Attempts:
    """How each pick ended, in words, and which ones crashed the simulator."""

    outcomes: list[str]
    faults: Sequence[str] = ()
    notes: Sequence[str] = ()


def retreat_m(solid: Solid, gripper: Gripper) -> float:
    """How far above the estimated centre the grasp's own centre is held.

    The fingertips go 9 mm below the estimate, or a real gripper's own reach, or less where they
    would come near the floor or the palm near the object's top. With the default pads on a 30 mm
    cube this is GPNet's 15 mm.
    """
    half_height_m, hand = solid.size_m[2] / 2, hand_of(gripper)
    usual_m, throat_m = _TIP_BELOW_CENTRE_M, gripper.pad_size_m[2]
    if gripper.name != "gpnet":
        usual_m, throat_m = hand.tip_m, hand.tip_m + hand.palm_m
    tip_m = min(usual_m, 0.6 * half_height_m, throat_m - half_height_m - _PALM_CLEARANCE_M)
    return round(hand.tip_m - tip_m, 9)


def attempt(
    solid: Solid,
    gripper: Gripper,
    offsets_m: Floats,
    yaws_rad: Floats,
    context: Context,
    physics: Physics | None = None,
) -> Attempts:
    """Try to lift a resting object, as dense as water. Its declared width places a fixed jaw.

    `offsets_m` (N, 3) are estimated minus true centres, in the object's frame, with NaN where there
    is no estimate. `yaws_rad` (N,) turn the closing axis away from the object's x axis.
    """
    distances_m = np.linalg.norm(offsets_m, axis=1)
    outcomes = [OUT_OF_REACH if np.isfinite(d) else NOT_LOCATED for d in distances_m]
    tried = np.flatnonzero(distances_m <= REACH_M)
    if not len(tried):
        return Attempts(outcomes)
    half_rad, zeros = yaws_rad[tried] / 2, np.zeros(len(tried))
    grasps = Grasps.of(
        # A micrometre grid keeps last-digit noise from changing a status or missing the cache.
        np.round(offsets_m[tried] + (0, 0, solid.size_m[2] / 2), 6),
        np.round(np.column_stack([np.cos(half_rad), zeros, zeros, np.sin(half_rad)]), 9),
        widths_m=zeros + solid.size_m[0],
    )
    engine = choose_engine(gripper, physics, retreat_m(solid, gripper))
    batch = ObjectModel.primitive(solid.shape, solid.size_m), grasps
    simulation = simulate_batches(engine, {0: batch}, context)[0]
    for index, status in zip(tried, simulation.statuses, strict=True):
        outcomes[index] = Status(status).label
    return Attempts(outcomes, simulation.faults, simulation.notes)
