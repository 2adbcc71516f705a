"""Trying grasps: test for collisions, close without gravity, take the ground away, and hold."""

import math

import mujoco
import numpy as np

from benchgate.grasp.data import Status
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.model import CLOSING_M_S, STEP_S, compile_model
from benchgate.grasp.geometry.hands import hand_of
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Bools, Floats

GROUND_DEPTH_M = 0.002
OBJECT_DEPTH_M = 0.001
SLIP_M = 0.01
HOLD_S = 0.24
PULSE_S = 0.1
SHAKE_M_S2 = 20.0
GRAVITY_M_S2 = np.array([0, 0, -9.81])

_LOOK_STEPS = 5
_LONGEST_CLOSING_S = 1.5
_STILL_M_S = 0.002
_STILL_LEVER_M = 0.05
_STRIDE_M = 0.005  # less than a pad's thickness, so that no part is stepped over
_CROSSING_M = 0.001  # pads that strike a thin plate sink in, and may pass each other for a moment
_FAR_BELOW_M = -100.0
_KEPT_SCENES = 32

_scenes: dict[tuple[str, str], "Scene"] = {}

# Scene reads MuJoCo's warnings from its data. By default they would also be written to a file.
mujoco.set_mju_user_warning(lambda message: None)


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
    """One compiled model. Each attempt resets all of its state, so that order changes nothing."""

    def __init__(self, engine: PhysicalEngine, body: Body) -> None:
        self._hand, self._physics = hand_of(engine.gripper), engine.physics
        self.model = compile_model(body, self._hand, engine.physics)
        self.data = data = mujoco.MjData(self.model)
        self._ground_m = -math.inf if body.ground_m is None else body.ground_m
        lowest_m = min(piece.vertices_m[:, 2].min() for piece in body.pieces)
        self._floor_m = _FAR_BELOW_M if body.ground_m is None else lowest_m
        count = len(self._hand.fingers)
        self._shut = self._hand.travel + _CROSSING_M / self._hand.lever_m
        self._fingers, self._finger_speeds = data.qpos[:count], data.qvel[:count]
        self._object, self._velocity = data.qpos[count:], data.qvel[count:]
        self._drive, self._gravity = data.qfrc_applied[:count], self.model.opt.gravity
        self._places, self._turns = data.mocap_pos, data.mocap_quat
        fingers = [self.model.body(f"finger{number}").id for number in range(count)]
        self._is_finger = np.isin(self.model.geom_bodyid, fingers)

    def in_ground(self, poses: Floats) -> Bools:
        return self._hand.lowest_m(poses) < self._ground_m - GROUND_DEPTH_M

    def in_object(self, pose: Floats) -> bool:
        """Whether the open hand is inside the object at this pose. It resets the scene."""
        mujoco.mj_resetData(self.model, self.data)
        self._places[0], self._turns[0], self._places[1, 2] = pose[:3], pose[3:], _FAR_BELOW_M
        return bool(self._touches(0) and self.data.contact.dist.min() < -OBJECT_DEPTH_M)

    def attempt(self, pose: Floats) -> Status:
        if self.in_object(pose):
            return Status.COLLISION_WITH_OBJECT
        if not self._approach():
            return Status.OBJECT_UNTOUCHED
        self._finger_speeds[:] = CLOSING_M_S / self._hand.lever_m
        grip_m = self._close(self._floor_m)
        if grip_m is not None and self._hand.hinge_m is not None:
            # A hinged jaw can pin the object to the ground short of the fixed one. A lift frees it.
            grip_m = self._close(_FAR_BELOW_M)
        if grip_m is None:
            return Status.OBJECT_FALLEN
        self._places[1, 2] = _FAR_BELOW_M
        in_object_m, inverse = np.empty(3), self._object[3:] * (1, -1, -1, -1)
        mujoco.mju_rotVecQuat(in_object_m, grip_m - self._object[:3], inverse)
        pulses, duration_s = [np.zeros(3)], HOLD_S
        if self._physics.shake:
            pulses += [
                sign * SHAKE_M_S2 * own for own in axes_of(pose[None])[0] for sign in (1, -1)
            ]
        for pulse in pulses:
            self._gravity[:] = GRAVITY_M_S2 + pulse
            if not self._holds(in_object_m, grip_m, duration_s):
                return Status.OBJECT_FALLEN
            duration_s = PULSE_S
        return Status.OBJECT_FALLEN if self.data.warning.number.any() else Status.SUCCESS

    def _touches(self, travel: float) -> bool:
        self._fingers[:] = travel
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return bool(self.data.ncon)

    def _approach(self) -> bool:
        """Move the fingers, without dynamics, to just short of a touch. False if there is none."""
        end, free = self._hand.travel, 0.0
        if self.data.ncon and self._is_finger[self.data.contact.geom].any():
            return True
        known, stride = self.data.ncon, _STRIDE_M / self._hand.lever_m
        while not (self._touches(min(free + stride, end)) and self.data.ncon > known):
            if (free := free + stride) >= end:
                return False
        for _ in range(4):
            stride /= 2
            if not (self._touches(min(free + stride, end)) and self.data.ncon > known):
                free += stride
        self._fingers[:] = free
        return True

    def _close(self, floor_m: float) -> Floats | None:
        """Close the fingers. Returns the mean of their contacts, or None if the object is lost."""
        lever_m = self._hand.lever_m
        self._places[1, 2], self._gravity[:] = floor_m, 0
        self._drive[:] = self._physics.force_n * lever_m
        was_still = False
        for _ in range(round(_LONGEST_CLOSING_S / STEP_S / _LOOK_STEPS)):
            mujoco.mj_step(self.model, self.data, _LOOK_STEPS)
            if not self._fingers[0] < self._shut:
                return None
            still = abs(self._finger_speeds[0]) * lever_m < _STILL_M_S
            if still and was_still:
                break
            was_still = still
        contacts = self.data.contact
        points_m = contacts.pos[self._is_finger[contacts.geom].any(axis=1)]
        return points_m.mean(axis=0) if len(points_m) else None

    def _holds(self, in_object_m: Floats, grip_m: Floats, duration_s: float) -> bool:
        """Whether the gripped point stays in place. Contacts cannot tell, as they come and go."""
        now_m, was_still = np.empty(3), False
        for _ in range(round(duration_s / STEP_S / _LOOK_STEPS)):
            mujoco.mj_step(self.model, self.data, _LOOK_STEPS)
            mujoco.mju_rotVecQuat(now_m, in_object_m, self._object[3:])
            slip_m = math.dist((now_m + self._object[:3]).tolist(), grip_m.tolist())
            if not (slip_m < SLIP_M and self._fingers[0] < self._shut):  # NaN fails too
                return False
            velocity = self._velocity.tolist()
            speed_m_s = math.hypot(*velocity[:3]) + _STILL_LEVER_M * math.hypot(*velocity[3:])
            if speed_m_s < _STILL_M_S and was_still:
                break
            was_still = speed_m_s < _STILL_M_S
        return True
