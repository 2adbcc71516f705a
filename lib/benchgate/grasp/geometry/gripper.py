"""The gripper that a user chooses, and the URDF of GPNet's, generated from its dimensions."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np

from benchgate.grasp.formats.urdf import Urdf
from benchgate.model.errors import InputError, bad_input, suggest

if TYPE_CHECKING:
    from benchgate.grasp.geometry.hands import Hand

# Name, type, axis, lower and upper limit, force and speed of the joints that carry the hand.
_ARM = (
    ("center_x", "prismatic", "1 0 0", -0.5, 0.5, 1000, 0.2),
    ("center_y", "prismatic", "0 1 0", -0.5, 0.5, 1000, 0.2),
    ("center_z", "prismatic", "0 0 1", -0.25, 1, 1000, 0.2),
    ("gripper_yaw", "revolute", "0 0 1", -31.4, 31.4, 10000, 3.14),
    ("gripper_pitch", "revolute", "0 1 0", -31.4, 31.4, 10000, 3.14),
    ("gripper_roll", "revolute", "1 0 0", -31.4, 31.4, 100000, 3.14),
)
ARM_JOINTS = tuple(joint[0] for joint in _ARM)
FINGER_JOINTS = ("box_left_joint", "box_right_joint")

PALM_M = (0.075, 0.075, 0.090)
_PALM_GAP_M = 0.0001
_CLOSING_STEP_M = 0.001
_PADS_M = (0.030, 0.022, 0.048)
_RETREAT_M = 0.015

# The widest opening and the pads of each real gripper. `hands` has the rest of their shapes.
_REAL = {
    "panda": (0.08, (0.008, 0.017, 0.0176)),
    "robotiq_2f85": (0.085, (0.008, 0.022, 0.0375)),
    "so101": (0.085, (0.006, 0.008, 0.012)),
}
NAMES = ("gpnet", *_REAL)

Axis = Literal["+x", "+y", "+z", "-x", "-y", "-z"]
AXES = dict(zip(get_args(Axis), np.vstack([np.eye(3), -np.eye(3)]), strict=True))


class ModelKeys(NamedTuple):
    """What a user says of a gripper's model file. `Gripper.from_model` describes them."""

    centre_m: str | list[float]
    approach: str
    open_at: float
    closed_at: float
    closing: str | None
    drive: str | None
    root: str | None


@dataclass(frozen=True)
class Gripper:
    """A parallel-jaw gripper: by default GPNet's, which is two box fingers below a box palm.

    `opening_m` is the gap between the open pads. `pad_size_m` is a finger's thickness along the
    closing axis, its width, and its length along the approach axis. `urdf` replaces the generated
    model by a file with the same eight joint names; `opening_m` must then be that model's.
    `Gripper.named` gives a real gripper in their place, and `Gripper.from_model` your own.
    """

    opening_m: float = 0.085
    pad_size_m: tuple[float, float, float] = _PADS_M
    urdf: str | os.PathLike[str] | None = None
    name: str = "gpnet"
    hand: "Hand | None" = field(default=None, repr=False)

    @classmethod
    def named(cls, name: str, opening_m: float | None = None) -> "Gripper":
        """One of gpnet, panda, robotiq_2f85 and so101, fully open or opened to `opening_m`."""
        widest_m, pads_m = _REAL.get(name, (cls.opening_m, _PADS_M))
        return cls(widest_m if opening_m is None else opening_m, pads_m, name=name)

    @classmethod
    def from_model(
        cls,
        path: str | os.PathLike[str],
        *,
        centre_m: str | Sequence[float],
        approach: str,
        open_at: float,
        closed_at: float,
        closing: str | None = None,
        drive: str | None = None,
        root: str | None = None,
    ) -> "Gripper":
        """A gripper from its MJCF or URDF, for physical simulation.

        `root` is the hand's body, where the file holds more. In that body's frame, `centre_m` is
        the grasp's centre, or the name of a site or link there, `approach` is an axis such as "+z",
        and `closing` is the grasp's x, which two jaws that move alike do not need. `drive` is an
        actuator or a joint, if there are several. `open_at` and `closed_at` are in its own unit.
        """
        from benchgate.grasp.engines.physical import measure_hand

        for key, axis in (("approach", approach), ("closing", closing or approach)):
            if axis not in AXES:
                raise bad_input(key, repr(axis), f"one of {', '.join(AXES)}")
        centre = centre_m if isinstance(centre_m, str) else [float(own) for own in centre_m]
        if not (isinstance(centre, str) or (len(centre) == 3 and np.abs(centre).max() < 2)):
            raise bad_input("centre_m", str(centre), "x, y and z in metres, or a name")
        if not 0 < abs(open_at - closed_at) < np.inf:
            raise bad_input("open_at and closed_at", f"{open_at} and {closed_at}", "two numbers")
        keys = ModelKeys(centre, approach, float(open_at), float(closed_at), closing, drive, root)
        hand = measure_hand(Path(path), keys)
        return cls(hand.opening_m, name=Path(path).name, hand=hand)

    @property
    def retreat_m(self) -> float:
        """How far behind a grasp's centre it starts by default. Only GPNet's starts behind."""
        return _RETREAT_M if self.name == "gpnet" else 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "opening_m", float(self.opening_m))
        object.__setattr__(self, "pad_size_m", tuple(map(float, self.pad_size_m)))
        if not 0.005 <= self.opening_m <= 0.5:
            raise bad_input("opening_m", str(self.opening_m), "0.005 to 0.5 metres")
        if len(self.pad_size_m) != 3 or not all(0.001 <= side <= 0.5 for side in self.pad_size_m):
            raise bad_input(
                "pad_size_m", str(self.pad_size_m), "three sizes of 0.001 to 0.5 metres"
            )
        if self.urdf is not None and self.pad_size_m != _PADS_M:
            raise bad_input("gripper", "both a URDF and a pad size", "one of them")
        if self.name not in NAMES and self.hand is None:
            raise InputError(f"unknown gripper {self.name!r}: {suggest(self.name, NAMES)}")
        if self.name in _REAL:
            widest_m, pads_m = _REAL[self.name]
            if self.opening_m > widest_m or self.pad_size_m != pads_m:
                expected = f"its own pads, and an opening of up to {widest_m} m"
                raise bad_input(f"the gripper {self.name}", "other dimensions", expected)

    def model(self) -> Urdf:
        return Urdf("gripper", self._text()) if self.urdf is None else Urdf.read(Path(self.urdf))

    def finger_targets_m(self) -> list[float]:
        """Each finger's joint position as the opening narrows, a millimetre at a time."""
        steps = range(1, round(self.opening_m / _CLOSING_STEP_M))
        return [self._travel_m - (self.opening_m - i * _CLOSING_STEP_M) / 2 for i in steps]

    @property
    def _travel_m(self) -> float:
        return round(self.opening_m / 2 - 0.001, 9)

    @property
    def finger_x_m(self) -> float:
        return round((self.opening_m + self.pad_size_m[0]) / 2, 9)

    @property
    def palm_z_m(self) -> float:
        return round((self.pad_size_m[2] + PALM_M[2]) / 2 + _PALM_GAP_M, 9)

    def _text(self) -> str:
        parts, parent = [_link("base", 0)], "base"
        for name, kind, axis, *limits in _ARM:
            parts += [_joint(name, kind, parent, "0 0 0", _motion(axis, *limits)), _link(name, 0.1)]
            parent = name
        parts += [
            _joint("palm", "fixed", parent, f"0 0 {self.palm_z_m}"),
            _link("palm", 0.636951, PALM_M),
        ]
        for name, side in zip(FINGER_JOINTS, (1, -1), strict=True):
            origin = f"{side * self.finger_x_m} 0 {-self.palm_z_m}"
            motion = _motion(f"{-side} 0 0", 0, self._travel_m, 1000, 3)
            parts += [
                _joint(name, "prismatic", "palm", origin, motion),
                _link(name, 0.018491, self.pad_size_m),
            ]
        return "\n".join(['<robot name="gripper">', *parts, "</robot>"])


def gripper_of(name: str | None, opening_m: float | None, pad_size_m: Any, urdf: Any) -> Gripper:
    """The gripper that a suite or a command describes. What is None is the named one's own."""
    usual = Gripper.named("gpnet" if name is None else name, opening_m)
    return Gripper(usual.opening_m, pad_size_m or usual.pad_size_m, urdf, usual.name)


def _link(name: str, mass_kg: float, box_m: tuple[float, float, float] | None = None) -> str:
    inertia = '<inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/>'
    shape = ""
    if box_m:
        size = " ".join(map(str, box_m))
        shape = f'<collision><geometry><box size="{size}"/></geometry></collision>'
    inertial = f'<inertial><mass value="{mass_kg}"/>{inertia}</inertial>'
    return f'<link name="{name}_link">{inertial}{shape}</link>'


def _joint(name: str, kind: str, parent: str, origin: str, motion: str = "") -> str:
    links = f'<parent link="{parent}_link"/><child link="{name}_link"/>'
    return f'<joint name="{name}" type="{kind}">{links}<origin xyz="{origin}"/>{motion}</joint>'


def _motion(axis: str, lower: float, upper: float, force: float, speed: float) -> str:
    limit = f'<limit lower="{lower}" upper="{upper}" effort="{force}" velocity="{speed}"/>'
    return f'<axis xyz="{axis}"/>{limit}'
