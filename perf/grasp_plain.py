"""The plain methods that the grasp scripts measure benchgate against, and inputs for both sides.

They follow the published procedure step by step and take no shortcut.
"""

import math
import os
from pathlib import Path

import numpy as np
import pybullet as bullet
import pybullet_data
from scipy.spatial.transform import Rotation

from benchgate.grasp.formats.dataset import read_dataset

SAMPLE = Path(__file__).parents[1] / "fixtures/sample/grasp/dataset"


def plain_status(object_file, gripper_file, pose):
    """Simulate one grasp in a connection of its own, commanding each joint before every step."""
    bullet.connect(bullet.DIRECT)
    try:
        return attempt(object_file, gripper_file, pose)
    finally:
        bullet.disconnect()


def attempt(object_file, gripper_file, pose):
    position, orientation = pose[:3], [*pose[4:], pose[3]]
    bullet.setGravity(0, 0, -9.8)
    plane = bullet.loadURDF(f"{pybullet_data.getDataPath()}/plane.urdf")
    body = bullet.loadURDF(str(object_file))
    hand = bullet.loadURDF(gripper_file, position, orientation)
    limits = [bullet.getJointInfo(hand, joint)[10:12] for joint in range(9)]
    for link in ((body, -1), (hand, 7), (hand, 8)):
        bullet.changeDynamics(*link, lateralFriction=0.5, spinningFriction=0.1, rollingFriction=0.1)

    def drive(goal, finger):
        arm = bullet.calculateInverseKinematics(hand, 5, goal, orientation)[:6]
        for joint, target in (*enumerate(arm), (7, finger), (8, finger)):
            force, speed = limits[joint]
            bullet.setJointMotorControl2(
                hand, joint, bullet.POSITION_CONTROL, target, force=force, maxVelocity=speed
            )
        bullet.stepSimulation()

    def fingers():
        return [np.concatenate(bullet.getLinkState(hand, link)[:2]) for link in (7, 8)]

    def depths(*other):
        return [-contact[8] for contact in bullet.getContactPoints(hand, *other)]

    bullet.stepSimulation()
    for status, other in ((1, plane), (2, body)):
        if max(depths(other), default=0) > 0.002:
            return status
    for i in range(1, 85):
        finger, now = 0.0415 - (0.085 - i * 0.001) / 2, fingers()
        for _ in range(15_000):
            drive(position, finger)
            before, now = now, fingers()
            if all(np.linalg.norm(a - b) < 1e-4 for a, b in zip(before, now, strict=True)):
                break
        else:
            return 6
        left, right = depths(body, 7), depths(body, 8)
        if left and right and max(left + right) > 0.003:
            break
    else:
        return 3
    goal = [*position[:2], position[2] + 0.05]
    for _ in range(15_000):
        drive(goal, finger)
        if abs(bullet.getLinkState(hand, 5)[0][2] - goal[2]) < 1e-4:
            return 0 if depths(body, 7) and depths(body, 8) else 5
    return 6


def plain_rule(predictions, annotations):
    """Success and cumulative coverage from the distance and angle of every pair."""
    success, covered, coverage = [], np.zeros(len(annotations), dtype=bool), []
    for start in range(0, len(predictions), 100):
        some = predictions[start : start + 100]
        distances = np.linalg.norm(some[:, None, :3] - annotations[None, :, :3], axis=2)
        angles = 2 * np.arccos(np.minimum(1, np.abs(some[:, 3:] @ annotations[:, 3:].T)))
        for row in (distances < 0.025) & (angles < math.pi / 6):
            covered |= row
            success.append(row.any())
            coverage.append(covered.mean())
    return np.array(success), np.array(coverage)


def benchmark_data():
    """GPNet's 30 test shapes where BENCHGATE_DATA has annotations for them, or else the sample."""
    gpnet = Path(os.environ.get("BENCHGATE_DATA", ""), "gpnet")
    if (gpnet / "dataset/annotations").is_dir():
        return read_dataset(gpnet / "dataset"), gpnet / "urdf"
    return read_dataset(SAMPLE), SAMPLE / "urdf"


def disturbed(poses, count, random, shift_m=0.008, turn_rad=0.2):
    """Fresh grasps like a network's: good poses, each moved and turned by a random amount."""
    chosen, scale = random.choice(poses, count), random.uniform(0.1, 1, (count, 1))
    centres = chosen[:, :3] + random.normal(0, shift_m, (count, 3)) * scale
    turns = Rotation.from_rotvec(random.normal(0, turn_rad, (count, 3)) * scale)
    rotations = Rotation.from_quat(np.roll(chosen[:, 3:], -1, axis=1)) * turns
    return np.hstack([centres, np.roll(rotations.as_quat(), 1, axis=1)]).round(6)
