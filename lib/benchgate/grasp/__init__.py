"""Parallel-jaw grasps, scored by simulation and against annotations."""

from benchgate.grasp.data import Dataset, Grasps, Predictions, Simulation, Status
from benchgate.grasp.engines.physical import Physics
from benchgate.grasp.engines.simulation import simulate
from benchgate.grasp.frames import from_matrices
from benchgate.grasp.geometry.gripper import Gripper
from benchgate.grasp.geometry.objects import ObjectModel
from benchgate.grasp.metrics.rule import Matches, Rule, match
from benchgate.grasp.suppression import suppress

__all__ = [
    "Dataset",
    "Grasps",
    "Gripper",
    "Matches",
    "ObjectModel",
    "Physics",
    "Predictions",
    "Rule",
    "Simulation",
    "Status",
    "from_matrices",
    "match",
    "simulate",
    "suppress",
]
