"""The grasp track's data: what the readers return, the engines report and the metrics take."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from benchgate.grasp.geometry.objects import ObjectModel
from benchgate.grasp.poses import USUAL_REACH_M, as_poses, as_rows
from benchgate.model.arrays import Bools, Floats, Ints

Statuses = NDArray[np.uint8]


@dataclass(frozen=True)
class Grasps:
    """One shape's grasps: (N, 7) poses, with (N,) scores and opening widths if known.

    A pose is a centre in metres and a quaternion, w first, in the object's frame. `depths_m`
    are GraspNet's. `labels` are 1 for the grasps that the file itself calls a success. `notes`
    say what their file holds that was not used.
    """

    poses: Floats
    scores: Floats | None = None
    widths_m: Floats | None = None
    depths_m: Floats | None = None
    labels: Floats | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        centres_m: Any,
        quaternions: Any,
        scores: Any = None,
        widths_m: Any = None,
        where: object = "grasps",
        reach_m: float = USUAL_REACH_M,
    ) -> Self:
        """Checked grasps from arrays or tensors, in their order."""
        grasps = cls(as_poses(centres_m, quaternions, where, reach_m))
        return grasps.having(where, scores=scores, widths_m=widths_m)

    def having(self, where: object, **columns: Any) -> Self:
        """A copy with those of these (N,) fields that are not None, once they are checked."""
        checked: dict[str, Any] = {
            name: as_rows(value, 1, f"{where}, {name.removesuffix('_m')}", len(self))[:, 0]
            for name, value in columns.items()
            if value is not None
        }
        return replace(self, **checked)

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    @property
    def centres_m(self) -> Floats:
        return self.poses[:, :3]

    @property
    def quaternions(self) -> Floats:
        return self.poses[:, 3:]

    def __len__(self) -> int:
        return len(self.poses)

    def take(self, rows: Ints) -> "Grasps":
        scores, widths_m, depths_m, labels = (
            None if own is None else own[rows]
            for own in (self.scores, self.widths_m, self.depths_m, self.labels)
        )
        return Grasps(self.poses[rows], scores, widths_m, depths_m, labels, self.notes)

    def ranking(self) -> Ints:
        """Rows by descending score. Ties, and grasps without scores, keep their order."""
        if self.scores is None:
            return np.arange(len(self))
        return np.argsort(-self.scores, kind="stable")

    def is_ranked(self) -> bool:
        return self.scores is None or bool((self.scores[1:] <= self.scores[:-1]).all())


NO_GRASPS = Grasps(np.empty((0, 7)), np.empty(0))


@dataclass(frozen=True)
class Dataset:
    """The distinct shapes to score, in the order of their list, and any object models by shape.

    `annotations(shape)` reads that shape's positive grasps, if any: all at once may fill memory.
    `faults` has the error of each shape whose model could not be read.
    """

    root: Path
    shapes: tuple[str, ...]
    annotations: Callable[[str], Grasps]
    models: Mapping[str, ObjectModel]
    notes: Sequence[str] = ()
    faults: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Predictions:
    """One view's grasps by shape. `notes` say what was sorted, joined or ignored on reading.

    `faults` has the error of each file that could not be read. Its shape has no grasps.
    """

    grasps: Mapping[str, Grasps]
    notes: Sequence[str] = ()
    faults: Sequence[str] = ()


class Status(IntEnum):
    """How a grasp ended. 0 to 6 are GPNet-simulator's, which never gives 4; 7 the evaluator's."""

    SUCCESS = 0
    COLLISION_WITH_GROUND = 1
    COLLISION_WITH_OBJECT = 2
    OBJECT_UNTOUCHED = 3
    INCORRECT_CONTACT = 4
    OBJECT_FALLEN = 5
    TIME_OUT = 6
    NOT_SIMULATED = 7
    SIMULATOR_CRASHED = 8

    @property
    def label(self) -> str:
        """The name in words, such as "object fallen"."""
        return self.name.lower().replace("_", " ")


def count_statuses(statuses: Statuses) -> dict[str, int]:
    """The number of grasps by label, for the statuses that occur."""
    counts = np.bincount(statuses).tolist()
    return {Status(code).label: count for code, count in enumerate(counts) if count}


@dataclass(frozen=True)
class Simulation:
    """The result of simulating grasps: a `Status` code for each of the gripper's (N, 7) `poses`.

    `faults` has a line for each grasp that crashed or hung the simulator. `notes` warn of what
    may make the statuses mislead.
    """

    poses: Floats
    statuses: Statuses
    faults: Sequence[str] = ()
    notes: Sequence[str] = ()

    @property
    def success(self) -> Bools:
        return np.asarray(self.statuses == Status.SUCCESS)

    @property
    def counts(self) -> dict[str, int]:
        """The number of grasps by status label, for the statuses that occur."""
        return count_statuses(self.statuses)


@dataclass(frozen=True)
class Outcomes:
    """One shape's N predictions in rank order. Each field is (N,), or None if not measured."""

    count: int
    scores: Floats | None = None
    statuses: Statuses | None = None
    matched: Bools | None = None
    coverage: Floats | None = None

    @property
    def lifted(self) -> Bools | None:
        return None if self.statuses is None else np.asarray(self.statuses == Status.SUCCESS)

    def success(self, simulated: bool) -> Bools | None:
        return self.lifted if simulated else self.matched


ByShape = Mapping[str, Outcomes]
