"""A round's objects, its rules, and the record of what happened in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import Piece
from benchgate.model.arrays import Floats

Kind = Literal["pile", "packed"]
Views = Literal["side", "ring"]

SCALES: dict[Kind, tuple[float, float]] = {"pile": (0.8, 1.0), "packed": (0.7, 0.9)}

OUTCOMES = {
    "success": "The hand kept hold of an object, which is then taken off the table.",
    "hit table": "The open hand touched the table where it appeared, 50 mm before the grasp.",
    "hit object": "The open hand touched an object where it appeared, 50 mm before the grasp.",
    "missed": "The fingers shut on nothing.",
    "dropped": "The fingers closed on an object, and lost it in the retreat or the hold.",
    "diverged": "The simulation became unstable, which counts as a failure.",
}
ENDINGS = {
    "table empty": "No object was left in the workspace.",
    "two failures": "Two grasps in a row failed.",
    "no grasp": "The planner proposed nothing, or nothing could be seen above the table.",
}


class Placement(NamedTuple):
    """An object on the table: its shape's name, its scale, and the pose of its mesh's frame."""

    shape: str
    scale: float
    pose: tuple[float, float, float, float, float, float, float]


Layout = Sequence[Placement]


@dataclass(frozen=True)
class Scenes:
    """A case's ground truth: each round's layout, and by name the `bodies` at their full size."""

    bodies: Mapping[str, Body]
    layouts: Sequence[Layout]
    truths: Sequence[str]
    notes: Sequence[str] = ()


class Attempt(NamedTuple):
    """One grasp: its outcome, the number of its object in the layout, and the hand's pose.

    `stopped_short` says that the hand met something on its way in, and closed there.
    """

    outcome: str
    target: int
    pose: Sequence[float]
    stopped_short: bool = False


class Round(NamedTuple):
    """What happened in a round. `last_seen` is the table as it stood before the last plan."""

    attempts: Sequence[Attempt]
    ending: str
    knocked_out: Sequence[int]
    last_seen: Layout

    @property
    def cleared(self) -> int:
        return sum(attempt.outcome == "success" for attempt in self.attempts)


@dataclass(frozen=True)
class Planner:
    """A built-in planner's name or a user's `module:callable`, and what it gets to see."""

    name: str
    views: Views
    noise: bool
    seed: int
    frame: str
    options: Mapping[str, Any]
    folder: Path
    python: Path | None
    timeout_s: float


def scaled(body: Body, scale: float) -> Body:
    """The same object at another size and the same density."""
    return replace(
        body,
        pieces=[_scaled(piece, scale) for piece in body.pieces],
        mass_kg=body.mass_kg * scale**3,
        centre_m=body.centre_m * scale,
        inertia_kg_m2=body.inertia_kg_m2 * scale**5,
    )


def _scaled(piece: Piece, scale: float) -> Piece:
    if exact := piece.primitive:
        pose: Floats = np.array(exact.pose)
        pose[:3, 3] *= scale
        exact = exact._replace(half_sizes_m=tuple(scale * m for m in exact.half_sizes_m), pose=pose)
    return Piece(piece.vertices_m * scale, piece.faces, exact)
