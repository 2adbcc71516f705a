"""Physical simulation in MuJoCo. Only `bodies` and this module are imported outside workers."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np

from benchgate.grasp.data import Grasps, Status, Statuses
from benchgate.grasp.engines.engine import Engine, call_in_worker
from benchgate.grasp.engines.physical.bodies import base_m, load_bodies
from benchgate.grasp.formats.urdf_links import read_links
from benchgate.grasp.geometry.gripper import ModelKeys
from benchgate.grasp.geometry.hands import Hand, hand_of
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.geometry.pieces import Piece
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError, InputError, bad_input
from benchgate.runtime.context import Context

if TYPE_CHECKING:
    from benchgate.model.measurement import Procedure

# Raise this with any change here, or to a hand, that can alter a status: it is in every cache key.
_PROCEDURE = 7
_FIXED_JAW_ROOM_M = 0.005
_RANGES = {"force_n": (0.001, 5000), "friction": (0.001, 10), "mass_scale": (1e-6, 1e6)}


@dataclass(frozen=True)
class Physics:
    """The settings of physical simulation: each finger's `force_n`, and Coulomb's `friction`.

    `shake` also accelerates the hand at 20 m/s² each way along its three axes. Without `ground`
    the object floats until it is gripped. `mass_scale` multiplies every object's mass. The `test`
    "hold" closes without gravity and takes the ground away; "lift" closes under gravity and rises.
    """

    force_n: float = 40.0
    friction: float = 0.5
    shake: bool = False
    ground: bool = True
    mass_scale: float = 1.0
    test: Literal["hold", "lift"] = "hold"

    def __post_init__(self) -> None:
        if self.test not in ("hold", "lift"):
            raise bad_input("test", repr(self.test), '"hold" or "lift"')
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
            raise InputError("a gripper's URDF is for GPNet's engine; here, give it as model")

    @property
    def fingerprint(self) -> str:
        return digest(_PROCEDURE, self.settings["gripper"], asdict(self.physics))

    @property
    def settings(self) -> dict[str, object]:
        own, physics = self.gripper, asdict(self.physics)
        named = {"name": own.name, "opening_m": own.opening_m, "pad_size_m": [*own.pad_size_m]}
        if self.physics.test == "hold":  # baselines from before the lift have no such key
            del physics["test"]
        return {
            "engine": self.name,
            "mujoco": self.version().partition(".")[0],
            "physics": physics,
            "retreat_m": self.retreat_m,
            "gripper": {"model": own.hand.fingerprint} if own.hand else named,
        }

    @property
    def labels(self) -> dict[str, str]:
        return {"engine": self.name, "gripper": self.gripper.name, "test": self.physics.test}

    @property
    def procedure(self) -> "Procedure":
        from benchgate.model.measurement import Procedure  # workers start faster without pydantic

        correction = (
            "the hold lasts until the object is at rest or lost, where it ended at 0.24 s; "
            "the ground is at the object's base; a mesh's mass and hollows are its solid's"
        )
        if self.gripper.name == "robotiq_2f85":
            correction += "; the Robotiq has its true tips and base"
        return Procedure(1, correction)

    @property
    def hand_pieces(self) -> Sequence[Piece]:
        return hand_of(self.gripper).pieces

    def ground_m(self, model: ObjectModel | None) -> float:
        if not self.physics.ground or model is None:
            return -math.inf
        return base_m(read_links(model))

    @property
    def ignores_widths(self) -> bool:
        return not self.has_fixed_jaw

    @property
    def has_fixed_jaw(self) -> bool:
        return hand_of(self.gripper).has_fixed_jaw

    def load(self, models: Sequence[ObjectModel], context: Context) -> list[Body | BenchgateError]:
        return load_bodies(self, models, context)

    def place(self, grasps: Grasps) -> Floats:
        return super().place(Grasps(self.beside(grasps.poses, grasps.widths_m)))

    def beside(self, poses: Floats, widths_m: Floats | None) -> Floats:
        """Move (N, 7) poses so that a fixed jaw just clears objects of these widths."""
        if widths_m is None or not self.has_fixed_jaw:
            return poses
        shifts_m = -hand_of(self.gripper).middle_m(widths_m[:, None] + 2 * _FIXED_JAW_ROOM_M)
        return np.hstack([poses[:, :3] + axes_of(poses)[:, 0] * shifts_m, poses[:, 3:]])

    def remarks(self, body: Body, grasps: Grasps, statuses: Statuses) -> list[str]:
        struck = np.sum(statuses == Status.COLLISION_WITH_OBJECT)
        if self.has_fixed_jaw and grasps.widths_m is None and struck > max(4, 0.8 * len(statuses)):
            [jaw_m] = np.abs(hand_of(self.gripper).middle_m(np.zeros(1)))
            where = f"{1000 * jaw_m:.0f} mm from each centre"
            return [f"most grasps collide. Without widths, the fixed jaw is {where}"]
        return []


def measure_hand(path: Path, keys: ModelKeys) -> Hand:
    """Read a gripper's model file in a worker, where it can crash nothing else."""
    PhysicalEngine.version()
    hand: Hand = call_in_worker(f"{__name__}.own_hand", path.absolute(), keys)
    return hand
