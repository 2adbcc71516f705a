"""An object's symmetries, as rigid transforms of its model points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError

TURNS = math.ceil(math.pi / 0.01)  # into which BOP cuts a continuous symmetry
MOST_IN_A_GROUP = 240


class Axis(NamedTuple):
    """A line through `point_mm` (3,), along `direction` (3,) of any length."""

    direction: Floats
    point_mm: Floats

    def turns(self, angles_rad: ArrayLike) -> Floats:
        """The transforms (N, 4, 4) that turn about this line."""
        angles = np.reshape(angles_rad, (-1, 1, 1))
        cross = np.cross(np.eye(3), self.direction / np.linalg.norm(self.direction))
        rotations = np.eye(3) + np.sin(angles) * cross + (1 - np.cos(angles)) * (cross @ cross)
        return rigid(rotations, self.point_mm - rotations @ self.point_mm)


@dataclass(frozen=True, eq=False)
class Symmetries:
    """The `discrete` transforms (K, 4, 4) beside the identity, and the axes of continuous ones."""

    discrete: Floats = field(default_factory=lambda: np.empty((0, 4, 4)))
    continuous: Sequence[Axis] = ()

    def __bool__(self) -> bool:
        return bool(len(self.discrete) or self.continuous)

    @cached_property
    def transforms(self) -> Floats:
        """BOP's set (S, 4, 4): each discrete transform followed by each turn, and no products."""
        discrete = np.concatenate([np.eye(4)[None], self.discrete])
        angles_rad = 2 * np.pi * np.arange(TURNS) / TURNS
        turns = np.concatenate([axis.turns(angles_rad) for axis in self.continuous] or [np.eye(4)])
        return (turns.reshape(-1, 4, 4) @ discrete[:, None]).reshape(-1, 4, 4)

    def offset(self, estimate: Floats, true: Floats, nearest: int) -> Floats:
        """The estimated pose (4, 4) in the true object's frame, less what the symmetries allow.

        `nearest` is a place in `transforms`. The rest of a continuous turn is taken out exactly.
        """
        offset: Floats = np.linalg.solve(true @ self.transforms[nearest], estimate)
        for axis in self.continuous:
            turn, along = offset[:3, :3], axis.direction / np.linalg.norm(axis.direction)
            sine = along @ (turn - turn.T)[[2, 0, 1], [1, 2, 0]]
            offset = offset @ axis.turns(-math.atan2(sine, turn.trace() - along @ turn @ along))[0]
        return offset


def rigid(rotations: ArrayLike, translations: ArrayLike) -> Floats:
    """Transforms (N, 4, 4) from rotations (N, 3, 3) or (N, 9), by rows, and translations (N, 3)."""
    turns = np.reshape(rotations, (-1, 3, 3))
    poses = np.tile(np.eye(4), (len(turns), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = turns, np.reshape(translations, (-1, 3))
    return poses


def products(generators: Sequence[Floats]) -> Floats:
    """Every product (K, 4, 4) of some transforms, but for the identity."""
    group = [np.eye(4)]
    for known in group:  # which grows meanwhile
        for product in (known @ one for one in generators):
            if np.abs(product - group).max(axis=(1, 2)).min() > 1e-6:
                group.append(product)
        if len(group) > MOST_IN_A_GROUP:
            raise InputError("no solid but a sphere has all these symmetries at once")
    return np.reshape(group[1:], (-1, 4, 4))


def angle_deg(transform: Floats) -> float:
    """How far a transform (4, 4) turns. This holds near 0 even if it is not quite a rotation."""
    turn = transform[:3, :3]
    sine = np.linalg.norm(turn - turn.T) / math.sqrt(2)
    return math.degrees(math.atan2(sine, turn.trace() - 1))
