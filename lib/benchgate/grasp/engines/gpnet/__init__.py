"""GPNet's simulation in pybullet. Only `checks` and this module are imported outside workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from benchgate.grasp.data import Grasps, Status, Statuses
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.gpnet import checks
from benchgate.grasp.formats.urdf import Urdf
from benchgate.grasp.formats.urdf_links import pieces_of, read_links
from benchgate.grasp.geometry.gripper import Gripper
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.geometry.pieces import Piece
from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError, InputError
from benchgate.runtime.context import Context

# Raise this with any change here that can alter a status: it is part of every cache key.
_PROCEDURE = 2


@dataclass(frozen=True)
class GpnetEngine(Engine):
    name = "gpnet"
    batch_grasps = 1, 48
    library = "pybullet"
    how_to_install = (
        "NO GRASP WAS SIMULATED: GPNet's protocol needs pybullet. Run pip install pybullet==3.2.7, "
        'which needs a C++ compiler after Python 3.11, or use engine = "mujoco"'
    )

    shortcuts: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gripper.name != "gpnet":
            raise InputError(f"GPNet's engine has no gripper {self.gripper.name}. {checks.ADVICE}")

    @property
    def takes_shortcuts(self) -> bool:
        """Whether attempts may end early. That was verified on GPNet's own gripper alone."""
        return self.shortcuts and self.gripper == Gripper()

    @cached_property
    def hand(self) -> Urdf:
        """The gripper's URDF. It is read once, and then sent to the workers with the engine."""
        return self.gripper.model()

    @property
    def fingerprint(self) -> str:
        targets_m = self.gripper.finger_targets_m()
        return digest(_PROCEDURE, self.hand.fingerprint, targets_m, self.takes_shortcuts)

    @property
    def settings(self) -> dict[str, object]:
        gripper, urdf = self.gripper, self.gripper.urdf and self.hand.fingerprint
        hand = {"opening_m": gripper.opening_m, "pad_size_m": [*gripper.pad_size_m], "urdf": urdf}
        return {"retreat_m": self.retreat_m, "gripper": hand}

    @property
    def hand_pieces(self) -> Sequence[Piece]:
        return checks.hulls(pieces_of(read_links(self.hand)))

    def load(self, models: Sequence[ObjectModel], context: Context) -> list[Body | BenchgateError]:
        return [checks.inspect(model) for model in models]

    def remarks(self, body: Body, grasps: Grasps, statuses: Statuses) -> list[str]:
        untouched = self.place(grasps)[statuses == Status.OBJECT_UNTOUCHED]
        return checks.thin_parts(body, self.gripper, untouched)
