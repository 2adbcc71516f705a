"""The pose track's data. A pose is 4×4, from a model to OpenCV's camera axes, in millimetres."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Floats, Ints
from benchgate.model.digest import digest
from benchgate.perception.data import Dataset, Frame
from benchgate.perception.geometry.camera import OPENCV_AXES, Camera
from benchgate.perception.pose.metrics.symmetry import Symmetries, rigid

BLOCK = 32


@dataclass(frozen=True, eq=False)
class Body:
    """An object's mesh. `points` (4, V) are its vertices in millimetres, over a row of ones.

    Each run of `BLOCK` vertices lies close together.
    """

    points: Floats
    faces: Ints
    diameter_mm: float
    symmetries: Symmetries
    fingerprint: str

    @classmethod
    def of(
        cls, vertices_mm: Floats, faces: Ints, diameter_mm: float, symmetries: Symmetries
    ) -> Self:
        order = np.concatenate([*_blocks(vertices_mm, np.arange(len(vertices_mm)))])
        points = np.vstack([vertices_mm[order].T, np.ones(len(order))])
        parts = vertices_mm, np.array([diameter_mm]), symmetries.transforms
        fingerprint = digest(faces, *map(rounded, parts))
        return cls(points.copy(), np.argsort(order)[faces], diameter_mm, symmetries, fingerprint)

    @cached_property
    def box_mm(self) -> Floats:
        """The lowest and the highest corner (2, 3)."""
        return np.array([self.points[:3].min(axis=1), self.points[:3].max(axis=1)])

    @cached_property
    def centre(self) -> Floats:
        """The middle of the box (4,), over a one."""
        return np.append(self.box_mm.mean(axis=0), 1)

    @cached_property
    def blocks(self) -> Floats:
        """The points as blocks (B, 4, BLOCK). The last point fills up the last block."""
        padded = np.pad(self.points, ((0, 0), (0, -self.points.shape[1] % BLOCK)), "edge")
        return padded.reshape(4, -1, BLOCK).swapaxes(0, 1).copy()


def _blocks(vertices: Floats, rows: Ints) -> Iterator[Ints]:
    """Halve the vertices across their widest side, until each part is a block."""
    if len(rows) <= BLOCK:
        yield rows
        return
    own = vertices[rows]
    rows = rows[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
    half = BLOCK * -(-len(rows) // (2 * BLOCK))
    yield from _blocks(vertices, rows[:half])
    yield from _blocks(vertices, rows[half:])


def rounded(values: Floats) -> Ints:
    """Values to four decimals, for a digest that does not depend on the processor.

    They are cut away from halves, on which numbers that were saved with five decimals would lie.
    """
    return np.floor(1e4 * values + 0.4321).astype(np.int64)


class Instances(NamedTuple):
    """The G instances of one kind in an image that an estimate may take.

    Missing one that is not `counted` is no fault. `names` are unique in the image.
    """

    names: Sequence[str]
    poses: Floats
    counted: Sequence[bool]


@dataclass(frozen=True, eq=False)
class Shot:
    """An image to score, and its instances by kind. Ties in score go by the image's `turn`."""

    frame: Frame
    instances: Mapping[str, Instances]
    turn: int = 0

    @property
    def camera(self) -> Camera:
        return self.frame.views[0].camera

    @property
    def matrix(self) -> Floats:
        """The camera's intrinsics (3, 3)."""
        lens = self.camera
        return np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])

    @property
    def world_to_camera(self) -> Floats:
        turn = (self.camera.R_cw @ OPENCV_AXES).T
        pose: Floats = rigid(turn, -1000 * turn @ self.camera.cam_pos)[0]
        return pose


@dataclass(frozen=True, eq=False)
class Targets:
    """What a case is to find: its images, and the mesh of each kind of object in them."""

    dataset: Dataset
    shots: Sequence[Shot]
    bodies: Mapping[str, Body]
    notes: Sequence[str] = ()

    @cached_property
    def names(self) -> dict[str, int | str]:
        """What a user calls each kind that is scored: its number, or its first object's name."""
        first = {kind: name for name, kind in reversed([*self.dataset.kinds.items()])}
        numbered = self.dataset.has.poses
        return {k: int(k) if numbered else first.get(k, "object") for k in self.bodies}

    def groups(self) -> Iterator[tuple[Shot, str, Instances]]:
        return ((shot, *item) for shot in self.shots for item in shot.instances.items())

    @cached_property
    def ids(self) -> list[str]:
        """Each instance's id, in the order of `groups`."""
        return [f"{shot.frame.id}/{name}" for shot, _, own in self.groups() for name in own.names]

    @cached_property
    def kinds(self) -> list[str]:
        """Each instance's kind."""
        return [kind for _, kind, own in self.groups() for _ in own.names]


class Rows(NamedTuple):
    """E estimates of one kind in one image: poses (E, 4, 4) and scores (E,), best first."""

    poses: Floats
    scores: Floats


NO_ROWS = Rows(np.empty((0, 4, 4)), np.empty(0))


@dataclass(frozen=True, eq=False)
class Poses:
    """The estimates that take part, by frame id and kind. One that is no pose is all NaN.

    `times_s` are those of the images, or empty if any is not known.
    """

    rows: Mapping[tuple[str, str], Rows]
    times_s: Sequence[float] = ()
    notes: Sequence[str] = ()
    faults: Sequence[str] = ()

    def of(self, shot: Shot, kind: str) -> Rows:
        return self.rows.get((shot.frame.id, kind), NO_ROWS)


PAIR = np.dtype(
    [
        *((name, "<f8") for name in ("mssd_mm", "mspd_px", "add_mm", "adds_mm")),
        ("vsd", "<f8", 10),
        ("symmetry", "<i8"),
    ]
)
"""An estimate's errors against an instance, with a VSD for each tau. `symmetry` gave its MSSD.

An error is infinite if it was not asked for, and ADD-S also where it is too large to matter.
"""


@dataclass(frozen=True, eq=False)
class Comparison:
    """The errors (E, G) of type `PAIR`, by frame id and kind."""

    errors: Mapping[tuple[str, str], NDArray[np.void]]
    notes: Sequence[str] = ()

    def of(self, shot: Shot, kind: str) -> NDArray[np.void]:
        return self.errors[shot.frame.id, kind]
