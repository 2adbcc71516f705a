"""A gripper's shape and mechanism in the grasp's frame, and the built-in ones.

Those are built from dimensions in millimetres, which for the real ones follow MuJoCo Menagerie's
models. docs/physics.md says what each leaves out.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from benchgate.grasp.geometry.gripper import PALM_M, Gripper
from benchgate.grasp.geometry.pieces import Piece, joined, loft, primitive, shifted, turned
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Floats

STAGES = 257

# The SO-101's fixed jaw has its face this far towards -x from the grasp's centre.
_FIXED_JAW_M = 0.020
_HALF_TURN = np.diag([-1.0, -1, 1, 1])

_MJCF = """
<mujoco>
  <worldbody><body name="wrist" mocap="true"><body name="hand">{}</body></body></worldbody>{}
  <actuator><motor name="drive" joint="finger0"/></actuator>
</mujoco>
"""
_FINGER = """
<body name="{0}">
  <joint name="{0}" type="{1}" axis="{2}" pos="{3}"/>
  <inertial pos="{3}" mass="1e-6" diaginertia="1e-9 1e-9 1e-9"/>
</body>
"""
_TIED = '<equality><joint joint1="finger0" joint2="finger1"/></equality>'


class Mechanism(NamedTuple):
    """How a hand moves: MJCF without geoms, and the `pieces` of each body in its own frame.

    The mocap body "wrist" is the grasp's frame and holds the body "hand". The motor "drive" closes
    the jaws, and one unit of its travel narrows their gap by `lever_m` on average. `geared` joints
    move with it. `stages` is (STAGES, J): all joints' positions from open to shut.
    """

    mjcf: str
    pieces: Mapping[str, Sequence[Piece]]
    lever_m: float
    geared: Sequence[str]
    stages: Floats


class Jaw(NamedTuple):
    """Where an open jaw's tip faces the object, along the grasp's x, and how far it closes."""

    face_m: float
    travel_m: float


@dataclass(frozen=True, eq=False)
class Hand:
    """An open gripper's pieces: `fixed` ones, the palm last, and `moving` ones.

    `jaws` are at -x and at +x. The tips reach `tip_m` beyond the centre, at the most. A hand from
    a model file has that file's `fingerprint`, and `root`: the grasp's 4×4 pose in its root body.
    """

    fixed: Sequence[Piece]
    moving: Sequence[Piece]
    jaws: tuple[Jaw, Jaw]
    tip_m: float
    mechanism: Mechanism
    fingerprint: str | None = None
    root: Floats | None = None

    @property
    def pieces(self) -> list[Piece]:
        return [*self.fixed, *self.moving]

    @property
    def opening_m(self) -> float:
        return self.jaws[1].face_m - self.jaws[0].face_m

    @property
    def travel_m(self) -> float:
        return self.jaws[0].travel_m + self.jaws[1].travel_m

    @property
    def palm_m(self) -> float:
        """How far behind the centre the approach axis meets a fixed piece, or infinity."""
        entries_m = (piece.crossing(np.zeros((1, 3)), np.eye(3)[2:])[0][0] for piece in self.fixed)
        return float(min(entries_m, default=math.inf))

    @property
    def has_fixed_jaw(self) -> bool:
        return not (self.jaws[0].travel_m and self.jaws[1].travel_m)

    def middle_m(self, widths_m: Floats) -> Floats:
        """The x of the middle of objects of these widths when they touch the fixed jaw."""
        low, high = self.jaws
        return high.face_m - widths_m / 2 if low.travel_m else low.face_m + widths_m / 2

    @cached_property
    def _corners_m(self) -> Floats:
        return joined(self.pieces).vertices_m

    def lowest_m(self, poses: Floats) -> Floats:
        """(N,): the height of the open hand's lowest corner at each of (N, 7) poses."""
        return np.asarray(poses[:, 2] + (axes_of(poses)[:, :, 2] @ self._corners_m.T).min(axis=1))


def hand_of(gripper: Gripper) -> Hand:
    return gripper.hand or _built_in(gripper)


@cache
def _built_in(gripper: Gripper) -> Hand:
    builders = {"gpnet": _boxes, "panda": _panda, "robotiq_2f85": _robotiq, "so101": _so101}
    return builders[gripper.name](gripper)


def _boxes(gripper: Gripper) -> Hand:
    palm = primitive("box", [side / 2 for side in PALM_M]).moved(shifted((0, 0, gripper.palm_z_m)))
    return _sliding(gripper, [palm], [], 500 * gripper.pad_size_m[2])


def _panda(gripper: Gripper) -> Hand:
    palm = _tapered(
        (37.4, -98, 98, 12), (55, -100, 104, 20), (103, -100, 104, 31), (129, -25, 25, 31)
    )
    finger = _tapered((-8.8, 1, 10, 8.5), (20, 1, 22, 10.5), (45, 1, 26, 10.5))
    return _sliding(gripper, [palm], [finger], 8.8)


def _robotiq(gripper: Gripper) -> Hand:
    mount = _tapered((118, -37.5, 37.5, 33), (156, -35, 35, 33))
    palm = _tapered((55, -16, 16, 10), (82, -42, 42, 22), (118, -39.8, 39.8, 35))
    finger = _tapered((2, 6.5, 11.7, 7), (36, 1.6, 27, 7.5), (46, 3, 31.5, 7.5))
    coupler = _tapered((42, 21, 31, 13.5), (100, 13, 25, 13.5))
    link = _tapered((35, 5, 11, 12), (44, -3, 12.5, 15), (88, -38, -24, 19.5))
    return _sliding(gripper, [mount, palm], [finger, coupler, link], 4.4)


def _sliding(gripper: Gripper, palm: list[Piece], finger: list[Piece], tip_mm: float) -> Hand:
    """A hand with two sliding fingers. `finger` backs the pad at +x, measured from its face."""
    half_m, tip_m = [side / 2 for side in gripper.pad_size_m], tip_mm / 1000
    travel_m = gripper.opening_m / 2
    pad = primitive("box", half_m).moved(shifted((half_m[0], 0, half_m[2] - tip_m)))
    right = [piece.moved(shifted((travel_m, 0, 0))) for piece in (pad, *finger)]
    left = [piece.moved(_HALF_TURN) for piece in right]
    axes = {"finger0": "-1 0 0", "finger1": "1 0 0"}
    bodies = "".join(_FINGER.format(name, "slide", axis, "0 0 0") for name, axis in axes.items())
    pieces = {"hand": palm, "finger0": right, "finger1": left}
    stages = np.linspace([0, 0], [travel_m, travel_m], STAGES)
    mechanism = Mechanism(_MJCF.format(bodies, _TIED), pieces, 2, [*axes], stages)
    jaws = Jaw(-travel_m, travel_m), Jaw(travel_m, travel_m)
    return Hand(palm, right + left, jaws, tip_m, mechanism)


def _so101(gripper: Gripper) -> Hand:
    """The SO-101. Its moving jaw is laid out 16 mm from the fixed one, and then turned open."""
    half_m, hinge_m = [side / 2 for side in gripper.pad_size_m], np.array([0.0082, 0, 0.0747])
    pad = primitive("box", half_m)
    fixed = [
        pad.moved(shifted((-_FIXED_JAW_M - half_m[0], 0, 0))),
        _tapered((-5, -27, -21, 4), (61, -46, -25.5, 15)),
        _tapered((61, -47, 18, 15), (98, -47, 18, 15)),
    ]
    jaw = [
        pad.moved(shifted((-0.004 + half_m[0], 0, 0))),
        _tapered((-5, -3, 3, 4), (75, 1, 18, 10)),
    ]
    across_m, down_m = hinge_m[0] + 0.004, hinge_m[2]
    lever_m, lag_rad = math.hypot(across_m, down_m), math.atan2(across_m, down_m)

    def angle_rad(gap_m: float) -> float:
        return lag_rad + math.asin((gap_m - _FIXED_JAW_M - hinge_m[0]) / lever_m)

    opened_rad = angle_rad(gripper.opening_m)
    opening = shifted(hinge_m) @ turned(1, -opened_rad) @ shifted(-hinge_m)
    opened = [piece.moved(opening) for piece in jaw]
    body = _FINGER.format("finger0", "hinge", "0 1 0", " ".join(map(str, hinge_m)))
    stages = np.linspace([0], [opened_rad - angle_rad(0)], STAGES)
    pieces = {"hand": fixed, "finger0": opened}
    mechanism = Mechanism(_MJCF.format(body, ""), pieces, lever_m, ["finger0"], stages)
    jaws = Jaw(-_FIXED_JAW_M, 0), Jaw(gripper.opening_m - _FIXED_JAW_M, gripper.opening_m)
    return Hand(fixed, opened, jaws, half_m[2], mechanism)


def _tapered(*sections_mm: tuple[float, float, float, float]) -> Piece:
    """A convex solid through rectangles: each has a height, two ends in x and a half width in y."""
    rings = [[(a, -y, z), (b, -y, z), (b, y, z), (a, y, z)] for z, a, b, y in sections_mm]
    return loft(np.divide(rings, 1000))
