"""One grasp in a fresh world: test for collisions, close, lift, and see what is still held.

This follows GPNet's simulation (Wu et al. 2020) call for call where a call can change a bit. Two
shortcuts end an attempt whose outcome is plain; perf/grasp_shortcuts.py counts what they change.
"""

import math
from typing import Any, NamedTuple

import pybullet

from benchgate.grasp.data import Status
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gpnet.world import Pose, World, split
from benchgate.grasp.formats.urdf import Urdf
from benchgate.grasp.geometry.gripper import ARM_JOINTS, FINGER_JOINTS
from benchgate.model.errors import bad_input

COLLISION_DEPTH_M = 0.002
GRIP_DEPTH_M = 0.003
LIFT_M = 0.05
STILL = 1e-4
MAX_STEPS = 15_000

# Fingers that tremble this long are in a cycle: those that settle take a few hundred steps at most.
STALLED_STEPS = 1_000
# A hold that changes less than this between two looks lasts. The change is the object's shift in
# the hand, plus the arc that its turn sweeps at the lever's end, plus that of each pad's depth.
STEADY_M = 0.00025
STEADY_LEVER_M = 0.1
STEADY_LOOK_STEPS = 5

_FRICTION = {"lateralFriction": 0.5, "spinningFriction": 0.1, "rollingFriction": 0.1}
_DISTANCE = 8  # the field of a contact point


class Joint(NamedTuple):
    link: int
    freedom: int  # its place in the result of the inverse kinematics
    force: float
    speed: float


class Hold(NamedTuple):
    """The object's offset from the wrist and its quaternion, and each finger's depth in it."""

    offset_m: Pose
    orientation: Pose
    depths_m: tuple[float, ...]

    def change_m(self, other: "Hold") -> float:
        turn_rad = 2 * math.dist(self.orientation, other.orientation)
        pressed_m = sum(abs(a - b) for a, b in zip(self.depths_m, other.depths_m, strict=True))
        return math.dist(self.offset_m, other.offset_m) + turn_rad * STEADY_LEVER_M + pressed_m


def find_joints(hand: int, model: Urdf) -> list[Joint]:
    """The six joints of the arm, then the two of the fingers."""
    infos = [pybullet.getJointInfo(hand, link) for link in range(pybullet.getNumJoints(hand))]
    moving = [info for info in infos if info[2] != pybullet.JOINT_FIXED]
    named = {i[1].decode(): Joint(i[0], n, i[10], i[11]) for n, i in enumerate(moving)}
    wanted = ARM_JOINTS + FINGER_JOINTS
    if missing := [name for name in wanted if name not in named]:
        raise bad_input(model.source, f"no moving joint {missing[0]!r}", ", ".join(wanted))
    return [named[name] for name in wanted]


class Attempt:
    def __init__(self, world: World, engine: GpnetEngine, model: Urdf, pose: Pose) -> None:
        self._gripper, self._shortcuts = engine.gripper, engine.takes_shortcuts
        self._max_steps = STALLED_STEPS if self._shortcuts else MAX_STEPS
        self._position, self._orientation = split(pose)
        self._ground = world.start()
        self._body = world.load(model)
        self._hand = world.load(engine.hand, pose)
        joints = find_joints(self._hand, engine.hand)
        self._arm, self._fingers = joints[:6], joints[6:]
        self._arm_links, self._freedoms, self._forces, _ = zip(*self._arm, strict=True)
        self._finger_links = [finger.link for finger in self._fingers]
        self._wrist = self._arm[-1].link
        pybullet.changeDynamics(self._body, -1, **_FRICTION)
        for link in self._finger_links:
            pybullet.changeDynamics(self._hand, link, **_FRICTION)

    def run(self) -> Status:
        self.step()
        if depth_m(pybullet.getContactPoints(self._hand, self._ground)) > COLLISION_DEPTH_M:
            return Status.COLLISION_WITH_GROUND
        if depth_m(pybullet.getContactPoints(self._hand, self._body)) > COLLISION_DEPTH_M:
            return Status.COLLISION_WITH_OBJECT
        for joint in self._arm:
            self._command(joint, 0.0)  # sets the speed limit, which batched commands then keep
        for target_m in self._gripper.finger_targets_m():
            for finger in self._fingers:
                self._command(finger, target_m)
            if not self._settle():
                return Status.TIME_OUT
            if max(self._grip(), default=0) > GRIP_DEPTH_M:
                return self._lift()
        return Status.OBJECT_UNTOUCHED

    def step(self) -> None:
        pybullet.stepSimulation()

    def _settle(self) -> bool:
        """Step until both fingers are still, and return whether that was in time."""
        before = self._finger_poses()
        for _ in range(self._max_steps):
            self._drive(self._position)
            after = self._finger_poses()
            if math.dist(before[0], after[0]) < STILL and math.dist(before[1], after[1]) < STILL:
                return True
            before = after
        return False

    def _lift(self) -> Status:
        x, y, z = self._position
        goal = (x, y, z + LIFT_M)
        before = None
        for step in range(MAX_STEPS):
            self._drive(goal)
            wrist = pybullet.getLinkState(self._hand, self._wrist)[0]
            if abs(wrist[2] - goal[2]) < STILL:
                return Status.SUCCESS if self._grip() else Status.OBJECT_FALLEN
            if self._shortcuts and step % STEADY_LOOK_STEPS == 0:
                after = self._hold(wrist)
                if before and after and after.change_m(before) < STEADY_M and self._is_airborne():
                    return Status.SUCCESS
                before = after
        return Status.TIME_OUT

    def _hold(self, wrist: Pose) -> Hold | None:
        if not (depths_m := self._grip()):
            return None
        (x, y, z), orientation = pybullet.getBasePositionAndOrientation(self._body)
        return Hold((x - wrist[0], y - wrist[1], z - wrist[2]), orientation, depths_m)

    def _is_airborne(self) -> bool:
        return not pybullet.getContactPoints(self._body, self._ground)

    def _drive(self, goal: Pose) -> None:
        solution = pybullet.calculateInverseKinematics(
            self._hand, self._wrist, goal, self._orientation
        )
        targets = [solution[freedom] for freedom in self._freedoms]
        pybullet.setJointMotorControlArray(
            self._hand, self._arm_links, pybullet.POSITION_CONTROL, targets, forces=self._forces
        )
        self.step()

    def _command(self, joint: Joint, target: float) -> None:
        motor = self._hand, joint.link, pybullet.POSITION_CONTROL
        pybullet.setJointMotorControl2(*motor, target, force=joint.force, maxVelocity=joint.speed)

    def _finger_poses(self) -> tuple[Pose, Pose]:
        left, right = pybullet.getLinkStates(self._hand, self._finger_links)
        return left[0] + left[1], right[0] + right[1]

    def _grip(self) -> tuple[float, ...]:
        """How deep each finger presses into the object. Empty unless both touch it."""
        left = pybullet.getContactPoints(self._hand, self._body, self._finger_links[0])
        right = left and pybullet.getContactPoints(self._hand, self._body, self._finger_links[1])
        return (depth_m(left), depth_m(right)) if right else ()


def depth_m(contacts: Any) -> float:
    """The greatest overlap among pybullet's contact points."""
    return -min((float(contact[_DISTANCE]) for contact in contacts), default=math.inf)
