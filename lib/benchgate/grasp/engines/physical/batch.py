"""Trying grasps on one object: test for collisions, close, and then hold or lift."""

import math

import mujoco
import numpy as np

from benchgate.grasp.data import Status
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.calibration import effort_for
from benchgate.grasp.engines.physical.model import FINGER, GROUND, OBJECT
from benchgate.grasp.engines.physical.world import (
    FAR_BELOW_M,
    GRAVITY_M_S2,
    GROUND_DEPTH_M,
    HAND,
    World,
)
from benchgate.grasp.geometry.hands import hand_of
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Bools, Floats

SLIP_M = 0.01
HOLD_S = 2.0
LIFT_M = np.array([0, 0, 0.15])
LIFT_S = 1.0
PULSE_S = 0.1
SHAKE_M_S2 = 20.0

_JUDGED_S = 0.1
_KEPT_SCENES = 32

_scenes: dict[tuple[str, str], "Scene"] = {}


def perform(engine: PhysicalEngine, body: Body, poses: Floats) -> bytes:
    """One status for each pose."""
    scene = scene_of(engine, body)
    return bytes(
        Status.COLLISION_WITH_GROUND if grounded else scene.attempt(pose)
        for pose, grounded in zip(poses, scene.in_ground(poses), strict=True)
    )


def scene_of(engine: PhysicalEngine, body: Body) -> "Scene":
    key = engine.fingerprint, body.fingerprint
    _scenes[key] = _scenes.pop(key) if key in _scenes else Scene(engine, body)
    if len(_scenes) > _KEPT_SCENES:
        del _scenes[next(iter(_scenes))]
    return _scenes[key]


class Scene:
    """One object, and the test that grasps on it must pass."""

    def __init__(self, engine: PhysicalEngine, body: Body) -> None:
        self._physics, self._lifts = engine.physics, engine.physics.test == "lift"
        hand, physics = hand_of(engine.gripper), engine.physics
        effort_n = effort_for(hand, physics.force_n)
        self.world = World(hand, effort_n, physics.friction, [body], carried=self._lifts)
        self._ground_m = -math.inf if body.ground_m is None else body.ground_m
        lowest_m = min(piece.vertices_m[:, 2].min() for piece in body.pieces)
        self._floor_m = FAR_BELOW_M if body.ground_m is None else lowest_m

    def in_ground(self, poses: Floats) -> Bools:
        return self.world.hand.lowest_m(poses) < self._ground_m - GROUND_DEPTH_M

    def in_object(self, pose: Floats) -> bool:
        """Whether the open hand is inside the object at this pose. It resets the scene."""
        self.world.reset(pose)
        return self.world.in_object()

    def attempt(self, pose: Floats) -> Status:
        if self.in_object(pose):
            return Status.COLLISION_WITH_OBJECT
        if not self.world.skip_to_touch():
            return Status.OBJECT_UNTOUCHED
        held = self._lifted() if self._lifts else self._gripped()
        if held and (self._physics.shake or not self._lifts):
            held = self._holds(pose)
        return Status.SUCCESS if held and not self.world.diverged else Status.OBJECT_FALLEN

    def _gripped(self) -> bool:
        """Close without gravity."""
        world = self.world
        world.set_ground(self._floor_m)
        world.gravity[:] = 0
        closed = world.close()
        world.set_ground(FAR_BELOW_M)
        # One moving jaw can pin the object to the ground short of the fixed one. A lift frees it.
        return closed and (not world.hand.has_fixed_jaw or world.close())

    def _lifted(self) -> bool:
        """Close under gravity, rise and wait. The object may slip, and must leave the ground."""
        world = self.world
        world.set_ground(self._floor_m)
        world.skip_to_touch()  # the tips may meet the ground first
        world.gravity[:] = GRAVITY_M_S2 * self._physics.ground
        if not world.close():
            return False
        world.gravity[:] = GRAVITY_M_S2
        if any(world.is_shut for _ in world.move(LIFT_M, LIFT_S)):
            return False
        if any(world.is_shut for _ in world.until_rest(HOLD_S - _JUDGED_S)):
            return False
        held = False
        for _ in world.until_rest(_JUDGED_S):
            if world.contacts(OBJECT, GROUND).any():
                return False
            held |= bool(world.contacts(OBJECT, HAND).any())
        return held

    def _holds(self, pose: Floats) -> bool:
        """Whether the gripped point stays in place. Contacts cannot tell, as they come and go."""
        world, own = self.world, self.world.objects[0]
        points_m = world.data.contact.pos[world.contacts(FINGER, OBJECT)]
        if not len(points_m):
            return False
        grip_m, in_object_m, now_m = points_m.mean(axis=0), np.empty(3), np.empty(3)
        mujoco.mju_rotVecQuat(in_object_m, grip_m - own[:3], own[3:] * (1, -1, -1, -1))
        phases = [(np.zeros(3), HOLD_S)]
        if self._physics.shake:
            axes = axes_of(pose[None])[0]
            phases += [(k * SHAKE_M_S2 * axis, PULSE_S) for axis in axes for k in (1, -1)] + phases
        for pulse, duration_s in phases:
            world.gravity[:] = GRAVITY_M_S2 + pulse
            for _ in world.until_rest(duration_s):
                mujoco.mju_rotVecQuat(now_m, in_object_m, own[3:])
                slip_m = math.dist((now_m + own[:3]).tolist(), grip_m.tolist())
                if not slip_m < SLIP_M or world.is_shut:  # NaN fails too
                    return False
        return True
