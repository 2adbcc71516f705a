"""One grasp in a fresh world: test for collisions, close, lift, and see what is still held.

This follows GPNet's simulation (Wu et al. 2020) call for call where a call can change a bit.
"""

import math
from typing import Any, NamedTuple

import pybullet

from benchgate.core.errors import bad_input
from benchgate.grasp.engine.world import Pose, World, split
from benchgate.grasp.gripper import ARM_JOINTS, FINGER_JOINTS
from benchgate.grasp.simulation import Setup
from benchgate.grasp.status import Status
from benchgate.grasp.urdf import Urdf

COLLISION_DEPTH_M = 0.002
GRIP_DEPTH_M = 0.003
LIFT_M = 0.05
STILL = 1e-4
MAX_STEPS = 15_000

_FRICTION = {"lateralFriction": 0.5, "spinningFriction": 0.1, "rollingFriction": 0.1}
_DISTANCE = 8  # the field of a contact point


class Joint(NamedTuple):
    link: int
    freedom: int  # its place in the result of the inverse kinematics
    force: float
    speed: float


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
    def __init__(self, world: World, model: Urdf, setup: Setup, pose: Pose) -> None:
        self._setup = setup
        self._position, self._orientation = split(pose)
        self._ground = world.start()
        self._body = world.load(model)
        self._hand = world.load(setup.hand, pose)
        joints = find_joints(self._hand, setup.hand)
        self._arm, self._fingers = joints[:6], joints[6:]
        self._arm_links, self._freedoms, self._forces, _ = zip(*self._arm, strict=True)
        self._finger_links = [finger.link for finger in self._fingers]
        self._wrist = self._arm[-1].link
        pybullet.changeDynamics(self._body, -1, **_FRICTION)
        for link in self._finger_links:
            pybullet.changeDynamics(self._hand, link, **_FRICTION)

    def run(self) -> Status:
        self.step()
        if _deeper(pybullet.getContactPoints(self._hand, self._ground), COLLISION_DEPTH_M):
            return Status.COLLISION_WITH_GROUND
        if _deeper(pybullet.getContactPoints(self._hand, self._body), COLLISION_DEPTH_M):
            return Status.COLLISION_WITH_OBJECT
        for joint in self._arm:
            self._command(joint, 0.0)  # sets the speed limit, which batched commands then keep
        for target_m in self._setup.finger_targets_m:
            for finger in self._fingers:
                self._command(finger, target_m)
            if not self._settle():
                return Status.TIME_OUT
            if _deeper(self._grip(), GRIP_DEPTH_M):
                return self._lift()
        return Status.OBJECT_UNTOUCHED

    def step(self) -> None:
        pybullet.stepSimulation()

    def _settle(self) -> bool:
        """Step until both fingers are still."""
        before = self._finger_poses()
        for _ in range(MAX_STEPS):
            self._drive(self._position)
            after = self._finger_poses()
            if math.dist(before[0], after[0]) < STILL and math.dist(before[1], after[1]) < STILL:
                return True
            before = after
        return False

    def _lift(self) -> Status:
        x, y, z = self._position
        goal = (x, y, z + LIFT_M)
        for _ in range(MAX_STEPS):
            self._drive(goal)
            if abs(pybullet.getLinkState(self._hand, self._wrist)[0][2] - goal[2]) < STILL:
                return Status.SUCCESS if self._grip() else Status.OBJECT_FALLEN
        return Status.TIME_OUT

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
        pybullet.setJointMotorControl2(
            self._hand,
            joint.link,
            pybullet.POSITION_CONTROL,
            target,
            force=joint.force,
            maxVelocity=joint.speed,
        )

    def _finger_poses(self) -> tuple[Pose, Pose]:
        left, right = pybullet.getLinkStates(self._hand, self._finger_links)
        return left[0] + left[1], right[0] + right[1]

    def _grip(self) -> Any:
        """The fingers' contact points with the object, or none unless both touch it."""
        left = pybullet.getContactPoints(self._hand, self._body, self._finger_links[0])
        right = left and pybullet.getContactPoints(self._hand, self._body, self._finger_links[1])
        return right and left + right


def _deeper(contacts: Any, depth_m: float) -> bool:
    return any(contact[_DISTANCE] < -depth_m for contact in contacts)
