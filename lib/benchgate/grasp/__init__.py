"""Parallel-jaw grasps, scored by simulation and against annotations."""

from benchgate.grasp.data import Dataset, Grasps, Predictions, Simulation, Status
from benchgate.grasp.engines.gripper import Gripper
from benchgate.grasp.engines.objects import ObjectModel
from benchgate.grasp.engines.simulation import simulate
from benchgate.grasp.metrics.rule import Matches, Rule, match
from benchgate.grasp.suppression import suppress

__all__ = [
    "Dataset",
    "Grasps",
    "Gripper",
    "Matches",
    "ObjectModel",
    "Predictions",
    "Rule",
    "Simulation",
    "Status",
    "match",
    "simulate",
    "suppress",
]
