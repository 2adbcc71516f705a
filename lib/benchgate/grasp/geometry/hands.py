"""Each gripper's shape in the grasp's frame, open, built from its dimensions in millimetres.

The dimensions of the real ones follow MuJoCo Menagerie's models. docs/physics.md says what each
leaves out.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from benchgate.grasp.geometry.gripper import PALM_M, Gripper
from benchgate.grasp.geometry.pieces import Piece, joined, loft, primitive, shifted, turned
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Floats

# The SO-101's fixed jaw has its face this far towards -x from the grasp's centre, which leaves
# this much room beside a 30 mm cube. An object of known width is given the same room.
FIXED_JAW_M = 0.020
FIXED_JAW_ROOM_M = 0.005

_HALF_TURN = np.diag([-1.0, -1, 1, 1])


@dataclass(frozen=True)
class Hand:
    """A gripper's pieces: `fixed` ones, the palm last, and `fingers`, which close by `travel`.

    Two fingers slide, in metres, the one at +x first. A single one turns, in radians, about the y
    axis through `hinge_m`, and `lever_m` is from there to its pad. The tips reach `tip_m` beyond
    the centre.
    """

    fixed: Sequence[Piece]
    fingers: Sequence[Sequence[Piece]]
    travel: float
    tip_m: float
    hinge_m: Floats | None = None
    lever_m: float = 1.0

    @property
    def pieces(self) -> list[Piece]:
        return [*self.fixed, *(piece for finger in self.fingers for piece in finger)]

    def lowest_m(self, poses: Floats) -> Floats:
        """(N,): the height of the open hand's lowest corner at each of (N, 7) poses."""
        heights_m = poses[:, 2:3] + axes_of(poses)[:, :, 2] @ joined(self.pieces).vertices_m.T
        return np.asarray(heights_m.min(axis=1))


@cache
def hand_of(gripper: Gripper) -> Hand:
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
    palm = _tapered((70, -42, 42, 30), (95, -42, 42, 37.5), (152, -37.5, 37.5, 37.5))
    finger = _tapered((-11, 1, 13, 11), (45, 1, 26, 11))
    linkage = _tapered((45, 3, 32, 13), (95, 3, 26, 19))
    return _sliding(gripper, [palm], [finger, linkage], 11)


def _sliding(gripper: Gripper, palm: list[Piece], finger: list[Piece], tip_mm: float) -> Hand:
    """A hand with two sliding fingers. `finger` backs the pad at +x, measured from its face."""
    half_m, tip_m = [side / 2 for side in gripper.pad_size_m], tip_mm / 1000
    pad = primitive("box", half_m).moved(shifted((half_m[0], 0, half_m[2] - tip_m)))
    right = [piece.moved(shifted((gripper.opening_m / 2, 0, 0))) for piece in (pad, *finger)]
    left = [piece.moved(_HALF_TURN) for piece in right]
    return Hand(palm, [right, left], gripper.opening_m / 2, tip_m)


def _so101(gripper: Gripper) -> Hand:
    """The SO-101. Its moving jaw is laid out 16 mm from the fixed one, and then turned open."""
    half_m, hinge_m = [side / 2 for side in gripper.pad_size_m], np.array([0.0082, 0, 0.0747])
    pad = primitive("box", half_m)
    fixed = [
        pad.moved(shifted((-FIXED_JAW_M - half_m[0], 0, 0))),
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
        return lag_rad + math.asin((gap_m - FIXED_JAW_M - hinge_m[0]) / lever_m)

    opened_rad = angle_rad(gripper.opening_m)
    opening = shifted(hinge_m) @ turned(1, -opened_rad) @ shifted(-hinge_m)
    opened = [piece.moved(opening) for piece in jaw]
    return Hand(fixed, [opened], opened_rad - angle_rad(0), half_m[2], hinge_m, lever_m)


def _tapered(*sections_mm: tuple[float, float, float, float]) -> Piece:
    """A convex solid through rectangles: each has a height, two ends in x and a half width in y."""
    rings = [[(a, -y, z), (b, -y, z), (b, y, z), (a, y, z)] for z, a, b, y in sections_mm]
    return loft(np.divide(rings, 1000))
