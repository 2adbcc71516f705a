"""A simulated hand among free objects: placing, closing, moving, and waiting for rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mujoco
import numpy as np

from benchgate.grasp.engines.physical import model as parts
from benchgate.grasp.engines.physical.model import FINGER, GROUND, OBJECT, PALM, STEP_S
from benchgate.grasp.geometry.hands import STAGES, Hand
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import bad_input

HAND = PALM | FINGER
GRAVITY_M_S2 = np.array([0, 0, -9.81])
GROUND_DEPTH_M = 0.002
OBJECT_DEPTH_M = 0.001
FAR_BELOW_M = -100.0
LOOK_STEPS = 5
LOOK_S = LOOK_STEPS * STEP_S

_CLOSING_M_S = 0.1
_LONGEST_CLOSING_S = 1.5
_GRIPPING_DAMPING = 0.4
_STILL_M_S = 0.002
_STILL_LEVER_M = 0.05
_STRIDE_M = 0.005  # less than a pad's thickness, so that no part is stepped over
_CROSSING_M = 0.002  # pads that strike a thin plate sink in, and may pass each other for a moment


class World:
    """One compiled model. `reset` restores all of its state, so that order changes nothing.

    `effort_n` is from `calibration.effort_for`. A `carried` hand can `move`, and meets the ground.
    `amend` may add to the `MjSpec`. `objects` is (N, 7), each centre of mass and quaternion, and
    may be written to; so may `gravity`.
    """

    def __init__(
        self,
        hand: Hand,
        effort_n: float,
        friction: float,
        bodies: Sequence[Body],
        *,
        carried: bool = False,
        amend: Callable[[Any], None] = lambda spec: None,
    ) -> None:
        self.hand, self._effort_n = hand, effort_n
        # The quick test closes each jaw at the speed at which a real hand closes both.
        jaws = 1 if hand.has_fixed_jaw else 2
        closing_m_s = _CLOSING_M_S * (1 if carried else jaws)
        spec = parts.build(hand, self._effort_n, closing_m_s, friction, bodies, carried)
        if carried:
            parts.add_carriage(spec)
        amend(spec)
        try:
            self.model = model = spec.compile()
        except ValueError as error:
            where = ", ".join(body.model.source for body in bodies)
            found = f"a model that MuJoCo refuses ({str(error).splitlines()[0]})"
            raise bad_input(where, found, "a solid object") from None
        self.data = data = mujoco.MjData(model)

        self._carried, self._stages = carried, (stages := hand.mechanism.stages)
        joints = slice(int(carried), carried + stages.shape[1])
        self._joints, self._joint_speeds = data.qpos[joints], data.qvel[joints]
        self.objects = data.qpos[joints.stop :].reshape(-1, 7)
        self._velocities = data.qvel[joints.stop :].reshape(-1, 6)
        self.gravity, self.kinds = model.opt.gravity, model.geom_contype.copy()
        self._places, self._gap, self._gap_speed = (
            data.mocap_pos,
            data.actuator_length,
            data.actuator_velocity,
        )
        self._damping, driven = model.dof_damping.copy(), map(model.joint, hand.mechanism.geared)
        self._hinges = [own.dofadr[0] for own in driven if own.type == mujoco.mjtJoint.mjJNT_HINGE]
        self._stages_per_s = (STAGES - 1) * closing_m_s / hand.travel_m
        self._stride = max(1, int((STAGES - 1) * _STRIDE_M * jaws / hand.travel_m))
        self._still_m_s, self._joints[:] = _STILL_M_S * jaws, stages[-1]
        mujoco.mj_fwdPosition(model, data)
        self._shut_m = self._gap[0] + _CROSSING_M

    def reset(self, pose: Floats, ground_m: float = FAR_BELOW_M) -> None:
        """Stop everything, and put the open hand at a (7,) pose and the objects at their own."""
        mujoco.mj_resetData(self.model, self.data)
        self.model.dof_damping[:] = self._damping
        self._places[0], self.data.mocap_quat[0] = pose[:3], pose[3:]
        self._places[1, 2], self._joints[:] = ground_m, self._stages[0]
        if self._carried:
            self._aim(np.array([0, 0, 1.0]))

    def set_ground(self, height_m: float) -> None:
        self._places[1, 2] = height_m

    def collide(self) -> int:
        """Find the contacts without any dynamics, and return their number."""
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_collision(self.model, self.data)
        return int(self.data.ncon)

    def contacts(self, ones: int, others: int) -> Bools:
        """Which of `data.contact` are between these kinds, such as `HAND` and `OBJECT`."""
        first, second = self.kinds[self.data.contact.geom].T
        return np.asarray(
            ((first & ones) * (second & others) + (first & others) * (second & ones)) > 0
        )

    def in_object(self) -> bool:
        """Whether the hand starts inside an object, beyond what is forgiven."""
        if not self.collide():
            return False
        return bool((self.data.contact.dist[self.contacts(HAND, OBJECT)] < -OBJECT_DEPTH_M).any())

    def skip_to_touch(self, kinds: int = OBJECT | GROUND) -> bool:
        """Close, without dynamics, to just short of touching these. False if nothing is."""

        def touches(stage: int) -> bool:
            self._joints[:] = self._stages[stage]
            return bool(self.collide() and self.contacts(FINGER, kinds).any())

        free, stage = 0, 0
        while not touches(stage):
            if stage == STAGES - 1:
                return False
            free, stage = stage, min(stage + self._stride, STAGES - 1)
        while stage - free > 1:
            middle = (free + stage) // 2
            free, stage = (free, middle) if touches(middle) else (middle, stage)
        self._joints[:] = self._stages[free]
        self._joint_speeds[:] = (self._stages[free + 1] - self._stages[free]) * self._stages_per_s
        return True

    def looks(self, longest_s: float) -> Iterator[None]:
        """Step, and pause every `LOOK_S`."""
        for _ in range(round(longest_s / LOOK_S)):
            mujoco.mj_step(self.model, self.data, LOOK_STEPS)
            yield

    @property
    def is_shut(self) -> bool:
        """Whether the fingers have passed their shut position, or are not finite."""
        return not self._gap[0] < self._shut_m

    @property
    def diverged(self) -> bool:
        return bool(self.data.warning.number.any())

    def close(self) -> bool:
        """Press until the fingers stop, and go on pressing. False if they shut.

        The damping that paces a hinged jaw would let go of an object that shifts as it is carried,
        where a servo follows it. So it is then reduced. A slide's screw is no quicker under load.
        """
        if not self._press():
            return False
        if self._carried:
            self.model.dof_damping[self._hinges] = _GRIPPING_DAMPING * self._damping[self._hinges]
            return self._press()
        return True

    def _press(self) -> bool:
        self.data.ctrl[0], was_still = self._effort_n, False
        for _ in self.looks(_LONGEST_CLOSING_S):
            if self.is_shut:
                return False
            still = abs(self._gap_speed[0]) < self._still_m_s
            if still and was_still:
                break
            was_still = still
        return True

    def move(self, by_m: Floats, duration_s: float) -> Iterator[None]:
        """Carry the hand along a (3,) line with the least jerk, pausing every `LOOK_S`.

        If the caller leaves the loop, the hand stops where it is.
        """
        data, length_m = self.data, float(np.linalg.norm(by_m))
        self._aim(by_m / length_m)
        t = np.linspace(0, 1, round(duration_s / LOOK_S) + 1)
        try:
            for speed_m_s in length_m * np.diff(t**3 * (10 - 15 * t + 6 * t**2)) / LOOK_S:
                data.ctrl[1] = speed_m_s
                mujoco.mj_step(self.model, data, LOOK_STEPS)
                yield
        finally:
            data.ctrl[1], data.qvel[0], data.act[0] = 0, 0, data.qpos[0]

    def _aim(self, direction: Floats) -> None:
        """Start the carriage's slide afresh from where the hand is, along a direction."""
        data, axis = self.data, self.model.jnt_axis[0]
        own = axes_of(np.r_[self._places[0], data.mocap_quat[0]][None])[0]
        self._places[0] += axis @ own * data.qpos[0]
        axis[:], data.qpos[0], data.act[0] = own @ direction, 0, 0

    def until_rest(self, longest_s: float) -> Iterator[None]:
        """As `looks`, but ending once every object is at rest at two looks in a row."""
        was_still = False
        for _ in self.looks(longest_s):
            yield
            still = self.at_rest()
            if still and was_still:
                return
            was_still = still

    def at_rest(self) -> bool:
        return all(
            math.hypot(*own[:3]) + _STILL_LEVER_M * math.hypot(*own[3:]) < _STILL_M_S
            for own in self._velocities.tolist()
        )
