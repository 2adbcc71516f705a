"""Parallel-jaw grasps, scored by simulation and against annotations."""

from benchgate.grasp.gripper import Gripper
from benchgate.grasp.objects import ObjectModel
from benchgate.grasp.rule import Matches, Rule, match
from benchgate.grasp.simulation import Simulation, simulate
from benchgate.grasp.status import Status
from benchgate.grasp.suppression import suppress

__all__ = [
    "Gripper",
    "Matches",
    "ObjectModel",
    "Rule",
    "Simulation",
    "Status",
    "match",
    "simulate",
    "suppress",
]
