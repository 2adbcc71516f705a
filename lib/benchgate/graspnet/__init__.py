"""GraspNet-1Billion's average precision, from a dataset root and a dump of predicted grasps."""

from benchgate.graspnet.evaluation import view_accuracy
from benchgate.graspnet.formats.scenes import object_poses
from benchgate.graspnet.legacy.evaluator import GraspNetEval

__all__ = ["GraspNetEval", "object_poses", "view_accuracy"]
