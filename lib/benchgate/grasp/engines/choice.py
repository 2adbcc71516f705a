"""The choice of an engine from a user's options."""

from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.physical import PhysicalEngine, Physics
from benchgate.grasp.geometry.gripper import Gripper
from benchgate.model.errors import InputError


def choose_engine(
    gripper: Gripper | None = None,
    physics: Physics | None = None,
    retreat_m: float | None = None,
    shortcuts: bool = True,
) -> Engine:
    """MuJoCo's engine if `physics` is given, or else GPNet's. The gripper has a usual retreat."""
    gripper = gripper or Gripper()
    retreat_m = gripper.retreat_m if retreat_m is None else retreat_m
    if physics is None:
        return GpnetEngine(gripper, retreat_m, shortcuts)
    if not shortcuts:
        raise InputError("only GPNet's engine has shortcuts to switch off")
    return PhysicalEngine(gripper, retreat_m, physics)
