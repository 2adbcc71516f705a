"""Physical simulation in MuJoCo. Only `bodies` and this module are imported outside workers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field

import numpy as np

from benchgate.grasp.data import Grasps, Status, Statuses
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.physical.bodies import load_bodies
from benchgate.grasp.geometry.hands import FIXED_JAW_M, FIXED_JAW_ROOM_M, hand_of
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.geometry.pieces import Piece
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError, InputError, bad_input
from benchgate.runtime.context import Context

# Raise this with any change here, or to a hand, that can alter a status: it is in every cache key.
_PROCEDURE = 3
_RANGES = {"force_n": (0.001, 5000), "friction": (0.001, 10), "mass_scale": (1e-6, 1e6)}


@dataclass(frozen=True)
class Physics:
    """The settings of physical simulation: each finger's `force_n`, and Coulomb's `friction`.

    `shake` also accelerates the hand at 20 m/s² each way along its three axes. Without `ground`
    the object floats until it is gripped. `mass_scale` multiplies every object's mass.
    """

    force_n: float = 40.0
    friction: float = 0.5
    shake: bool = False
    ground: bool = True
    mass_scale: float = 1.0

    def __post_init__(self) -> None:
        for name, (least, most) in _RANGES.items():
            object.__setattr__(self, name, float(getattr(self, name)))
            if not least <= getattr(self, name) <= most:
                raise bad_input(name, str(getattr(self, name)), f"{least:g} to {most:g}")


@dataclass(frozen=True)
class PhysicalEngine(Engine):
    name = library = "mujoco"
    batch_grasps = 16, 400
    how_to_install = "physical simulation needs MuJoCo: run pip install mujoco"

    physics: Physics = field(default_factory=Physics)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gripper.urdf is not None:
            raise InputError("a gripper's URDF is for GPNet's engine; give a name or dimensions")

    @property
    def fingerprint(self) -> str:
        return digest(_PROCEDURE, asdict(self.gripper), asdict(self.physics))

    @property
    def settings(self) -> dict[str, object]:
        hand = self.gripper
        return {
            "engine": self.name,
            "mujoco": self.version().partition(".")[0],
            "physics": asdict(self.physics),
            "retreat_m": self.retreat_m,
            "gripper": {
                "name": hand.name,
                "opening_m": hand.opening_m,
                "pad_size_m": [*hand.pad_size_m],
            },
        }

    @property
    def hand_pieces(self) -> Sequence[Piece]:
        return hand_of(self.gripper).pieces

    @property
    def has_ground(self) -> bool:
        return self.physics.ground

    @property
    def has_fixed_jaw(self) -> bool:
        return hand_of(self.gripper).hinge_m is not None

    def load(self, models: Sequence[ObjectModel], context: Context) -> list[Body | BenchgateError]:
        return load_bodies(self, models, context)

    def place(self, grasps: Grasps) -> Floats:
        return super().place(Grasps(self.beside(grasps.poses, grasps.widths_m)))

    def beside(self, poses: Floats, widths_m: Floats | None) -> Floats:
        """Move (N, 7) poses so that a fixed jaw just clears objects of these widths."""
        if widths_m is None or not self.has_fixed_jaw:
            return poses
        shifts_m = FIXED_JAW_M - widths_m[:, None] / 2 - FIXED_JAW_ROOM_M
        return np.hstack([poses[:, :3] + axes_of(poses)[:, 0] * shifts_m, poses[:, 3:]])

    def remarks(self, body: Body, grasps: Grasps, statuses: Statuses) -> list[str]:
        struck = np.sum(statuses == Status.COLLISION_WITH_OBJECT)
        if self.has_fixed_jaw and grasps.widths_m is None and struck > max(4, 0.8 * len(statuses)):
            return ["most grasps collide. Without widths, the fixed jaw is 20 mm from each centre"]
        return []
