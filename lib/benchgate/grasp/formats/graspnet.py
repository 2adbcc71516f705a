"""GraspNet's `.npy` of 17 columns: score, width, height, depth, rotation, translation, object."""

from pathlib import Path

import numpy as np

from benchgate.grasp.data import Grasps
from benchgate.grasp.formats.reading import WIDTHS_UNUSED, Reading
from benchgate.grasp.frames import grasps_of
from benchgate.grasp.geometry.hands import hand_of
from benchgate.grasp.poses import as_rows
from benchgate.io.arrays import load_npy


def read_graspnet(path: Path, shape: str, reading: Reading) -> Grasps:
    """One object's grasps. Their height is not read: the simulated gripper has its own."""
    rows = as_rows(load_npy(path), 17, path)
    matrices = np.tile(np.eye(4), (len(rows), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = rows[:, 4:13].reshape(-1, 3, 3), rows[:, 13:16]
    grasps = Grasps(grasps_of(matrices, path).poses, rows[:, 0], rows[:, 1], rows[:, 3])
    if not hand_of(reading.engine.gripper).has_fixed_jaw:
        grasps = grasps.noting(WIDTHS_UNUSED)
    return reading.convert(reading.of_one_object(grasps, rows[:, 16], path), shape)
