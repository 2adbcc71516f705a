"""Simulating a few grasps on one object."""

import numpy as np
import pybullet

from benchgate.grasp.data import Status
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gpnet.attempt import COLLISION_DEPTH_M, Attempt, depth_m, find_joints
from benchgate.grasp.engines.gpnet.world import World, connected, split
from benchgate.grasp.formats.urdf import Urdf
from benchgate.grasp.geometry.hands import hand_of
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.poses import lengths
from benchgate.model.arrays import Floats

# A pose nearer than this to the collision depth is left to the engine's own first step.
_GROUND_MARGIN_M = 0.0001
_OBJECT_MARGIN_M = 0.0005


def perform(engine: GpnetEngine, body: Body, poses: Floats) -> bytes:
    """One status for each pose."""
    with connected() as world:
        statuses = _clear(world, engine, body.model, poses)
        for row, pose in enumerate(poses.tolist()):
            if statuses[row] == Status.NOT_SIMULATED:
                statuses[row] = Attempt(world, engine, body.model, pose).run()
    return bytes(statuses)


def _clear(world: World, engine: GpnetEngine, model: Urdf, poses: Floats) -> list[Status]:
    """Check the models, and settle the poses that plainly start inside the ground or the object."""
    body, _ = world.load_object(model)
    hand = world.load(engine.hand)
    find_joints(hand, engine.hand)
    statuses = [Status.NOT_SIMULATED] * len(poses)
    if engine.gripper.urdf is not None:  # a user's URDF has no known corners
        return statuses
    clearances_m = hand_of(engine.gripper).lowest_m(poses) + COLLISION_DEPTH_M
    # The engine does not normalise quaternions, so it and the geometry agree only on unit ones.
    for row in np.flatnonzero(np.abs(lengths(poses[:, 3:]) - 1) < 1e-5):
        if clearances_m[row] < -_GROUND_MARGIN_M:
            statuses[row] = Status.COLLISION_WITH_GROUND
        elif clearances_m[row] > _GROUND_MARGIN_M:
            pybullet.resetBasePositionAndOrientation(hand, *split(poses[row].tolist()))
            overlap_m = depth_m(pybullet.getClosestPoints(hand, body, 0.0))
            if overlap_m > COLLISION_DEPTH_M + _OBJECT_MARGIN_M:
                statuses[row] = Status.COLLISION_WITH_OBJECT
    return statuses
