"""The track's data. Lengths are in metres, and a pose is a 4×4 matrix.

A view's grasps are an (N, 17) array in its camera's frame: confidence, width, height, depth, the
rotation by rows, the translation and an object id. The rotation's columns are the approach
direction, the closing line and the direction across the fingers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats, Ints

SPLITS = {
    "seen": range(100, 130),
    "similar": range(130, 160),
    "novel": range(160, 190),
    "train": range(100),
}
TEST_SPLITS = ("seen", "similar", "novel")
CAMERAS = ("kinect", "realsense")
FRICTIONS = (0.2, 0.4, 0.6, 0.8, 1.0, 1.2)
RANKS = 50
MAX_WIDTH_M = 0.1

CONFIDENCE, WIDTH, DEPTH = 0, 1, 3
ROTATION, TRANSLATION = slice(4, 13), slice(13, 16)


class Outcome(IntEnum):
    """What became of the grasp at one rank."""

    NO_GRASP = 0
    HOLDS = 1
    EMPTY = 2
    COLLISION = 3
    NO_CONTACT = 4
    TOO_SLIPPERY = 5

    @property
    def label(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Model:
    """An object in its own frame: (S, 3) surface samples, and its signed distance grid.

    `distances_m[k, j, i]` belongs to the node at `origin_m + cell_m * (i, j, k)`.
    """

    samples_m: Floats
    distances_m: Floats
    origin_m: Floats
    cell_m: float
    fingerprint: str
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Scene:
    """One scene as one camera saw it. `camera_to_table` (V, 4, 4) has a pose for each view."""

    root: Path
    id: int
    camera: str
    object_ids: tuple[int, ...]
    camera_to_table: NDArray[np.floating[Any]]
    cameras_digest: str

    @property
    def name(self) -> str:
        return f"scene_{self.id:04d}"

    @property
    def views(self) -> range:
        return range(len(self.camera_to_table))


@dataclass(frozen=True)
class Ranking:
    """The ranked grasps of V views, as (V, 50) arrays.

    `rows` are rows of the view's file, and `objects` are places in the scene's `object_ids`; both
    are -1 at a rank that has no grasp. `friction` is the least coefficient at which the grasp
    holds, or -1. `distinct` marks the successes that repeat no better-ranked one. `tied` (V,) marks
    the views whose order depended on equal confidences.
    """

    rows: Ints
    objects: Ints
    outcomes: Ints
    friction: Floats
    distinct: Bools
    tied: Bools

    @property
    def flagged(self) -> Bools:
        """The official collision flag, which an empty grasp has too."""
        return np.isin(self.outcomes, (Outcome.EMPTY, Outcome.COLLISION))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class RankedScene:
    """A scene with the ranking of a dump's grasps. `truth` digests its models and poses."""

    scene: Scene
    dump: Path
    ranking: Ranking
    truth: str
    notes: Sequence[str] = ()
