"""Simulating a few grasps on one object."""

import numpy as np
import pybullet

from benchgate.grasp.engine.attempt import COLLISION_DEPTH_M, Attempt, depth_m, find_joints
from benchgate.grasp.engine.world import World, connected, split
from benchgate.grasp.poses import axes_of, lengths
from benchgate.grasp.simulation import Batch
from benchgate.grasp.status import Status
from benchgate.model.arrays import Floats

# How far from the collision depth geometry must be to stand in for the engine's first step.
_GROUND_MARGIN_M = 0.0001
_OBJECT_MARGIN_M = 0.0005


def perform(batch: Batch) -> bytes:
    """One status for each pose."""
    with connected() as world:
        statuses = clear_collisions(world, batch)
        for row, pose in enumerate(batch.poses.tolist()):
            if statuses[row] == Status.NOT_SIMULATED:
                statuses[row] = Attempt(world, batch.model, batch.setup, pose).run()
    return bytes(statuses)


def clear_collisions(world: World, batch: Batch) -> list[Status]:
    """Check the models, and settle the poses that plainly start inside the ground or the object."""
    body, _ = world.load_object(batch.model)
    hand = world.load(batch.setup.hand)
    find_joints(hand, batch.setup.hand)
    statuses = [Status.NOT_SIMULATED] * len(batch.poses)
    if batch.setup.corners_m is None:
        return statuses
    clearances_m = lowest_m(batch.poses, batch.setup.corners_m) + COLLISION_DEPTH_M
    # The engine does not normalise quaternions, so it and the geometry agree only on unit ones.
    for row in np.flatnonzero(np.abs(lengths(batch.poses[:, 3:]) - 1) < 1e-5):
        if clearances_m[row] < -_GROUND_MARGIN_M:
            statuses[row] = Status.COLLISION_WITH_GROUND
        elif clearances_m[row] > _GROUND_MARGIN_M:
            pybullet.resetBasePositionAndOrientation(hand, *split(batch.poses[row].tolist()))
            overlap_m = depth_m(pybullet.getClosestPoints(hand, body, 0.0))
            if overlap_m > COLLISION_DEPTH_M + _OBJECT_MARGIN_M:
                statuses[row] = Status.COLLISION_WITH_OBJECT
    return statuses


def lowest_m(poses: Floats, corners_m: Floats) -> Floats:
    """(N,): the height of the lowest of the gripper's (C, 3) corners at each pose."""
    heights_m: Floats = poses[:, 2] + (axes_of(poses)[:, :, 2] @ corners_m.T).min(axis=1)
    return heights_m
