"""GPNet's simulation in pybullet. The other modules here are imported in workers only."""

from dataclasses import dataclass
from functools import cached_property

from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.gripper import Gripper
from benchgate.grasp.formats.urdf import Urdf
from benchgate.model.digest import digest

# Raise this with any change here that can alter a status: it is part of every cache key.
_PROCEDURE = 2


@dataclass(frozen=True)
class GpnetEngine(Engine):
    library = "pybullet"
    how_to_install = "simulation needs pybullet: in benchgate's checkout, run pip install '.[sim]'"

    shortcuts: bool = True

    @property
    def takes_shortcuts(self) -> bool:
        """The shortcuts were verified on GPNet's gripper, so no other takes them."""
        return self.shortcuts and self.gripper == Gripper()

    @cached_property
    def hand(self) -> Urdf:
        """Read once, for the fingerprint, and then sent to the workers with the engine."""
        return self.gripper.model()

    @property
    def fingerprint(self) -> str:
        targets_m = self.gripper.finger_targets_m()
        return digest(_PROCEDURE, self.hand.fingerprint, targets_m, self.takes_shortcuts)
