"""The grasp basin: how far off a top-down grasp may be aimed and still lift its object."""

import itertools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from benchgate.grasp import Gripper, Physics
from benchgate.model.arrays import Floats
from benchgate.model.errors import BenchgateError, InputError, check_limit
from benchgate.perception.geometry.shapes import Solid
from benchgate.pick.attempts import PICKED, attempt
from benchgate.runtime.context import Context

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_STEPS = 500
AXES = ("x (closing)", "y (across)", "z (up)")

_DIAGONALS = np.array([d for d in itertools.product((-1, 0, 1), repeat=3) if np.abs(d).sum() > 1])
_UNIT_DIAGONALS = _DIAGONALS / np.linalg.norm(_DIAGONALS, axis=1, keepdims=True)
_UNIT_AXES = np.array([sign * axis for axis in np.eye(3) for sign in (-1, 1)])


@dataclass(frozen=True)
class Ray:
    """The outcomes at 1, 2, ... steps from the true centre in one direction."""

    step_mm: float
    outcomes: list[str]

    @property
    def tolerated_steps(self) -> int:
        """The number of steps before the first failure."""
        return len(list(itertools.takewhile(PICKED.__eq__, self.outcomes)))

    @property
    def tolerated_mm(self) -> float:
        return self.step_mm * self.tolerated_steps

    @property
    def first_failure(self) -> str | None:
        return next((outcome for outcome in self.outcomes if outcome != PICKED), None)


@dataclass(frozen=True)
class Basin:
    """The rays of a sweep: towards minus and plus of each axis, and along twenty diagonals."""

    axes: dict[str, tuple[Ray, Ray]]
    diagonals: list[Ray]

    @property
    def radius_mm(self) -> float:
        """The largest error that every one of the 26 directions tolerates."""
        rays = [*itertools.chain(*self.axes.values()), *self.diagonals]
        return min(ray.tolerated_mm for ray in rays)


def sweep(
    solid: Solid,
    gripper: Gripper,
    step_mm: float,
    max_mm: float,
    context: Context,
    physics: Physics | None = None,
) -> Basin:
    steps = int(max_mm / step_mm + 1e-9)
    check_limit("the sweep", steps, MAX_STEPS, "steps")

    def outcomes(offsets_m: Floats) -> list[str]:
        attempts = attempt(solid, gripper, offsets_m, np.zeros(len(offsets_m)), context, physics)
        if attempts.faults:
            raise BenchgateError(f"the sweep is incomplete: {attempts.faults[0]}")
        return attempts.outcomes

    def rays(directions: Floats, count: int) -> list[Ray]:
        distances_m = step_mm / 1000 * np.arange(1, count + 1)
        found = outcomes((directions[:, None] * distances_m[:, None]).reshape(-1, 3))
        return [Ray(step_mm, found[i * count : (i + 1) * count]) for i in range(len(directions))]

    if (centred := outcomes(np.zeros((1, 3)))[0]) != PICKED:
        raise InputError(f"this gripper cannot lift the object even with no error: {centred}")
    along = rays(_UNIT_AXES, steps)
    # The radius cannot pass the narrowest axis, so the diagonals need go no further.
    diagonals = rays(_UNIT_DIAGONALS, min(ray.tolerated_steps for ray in along))
    return Basin({name: (along[2 * i], along[2 * i + 1]) for i, name in enumerate(AXES)}, diagonals)


def plot(basin: Basin, title: str) -> "Figure":
    """Success against offset, one panel for each axis."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    figure.suptitle(f"{title}: radius {basin.radius_mm:g} mm (shaded)", fontsize=11)
    panels = figure.subplots(len(AXES), sharex=True)
    for panel, (name, (minus, plus)) in zip(panels, basin.axes.items(), strict=True):
        lifted = [outcome == PICKED for outcome in (*minus.outcomes[::-1], PICKED, *plus.outcomes)]
        offsets_mm = plus.step_mm * np.arange(-len(minus.outcomes), len(plus.outcomes) + 1)
        panel.axvspan(-basin.radius_mm, basin.radius_mm, color="tab:green", alpha=0.2, linewidth=0)
        panel.plot(offsets_mm, lifted, ".-", drawstyle="steps-mid", markersize=4)
        panel.set(ylabel=name, ylim=(-0.25, 1.25), yticks=[0, 1], yticklabels=["failed", "lifted"])
    panels[-1].set_xlabel("offset of the grasp from the true centre (mm)")
    return figure
