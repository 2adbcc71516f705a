"""Multi-agent trajectory forecasts: displacement errors, their joint forms and collisions."""

from benchgate.trajectory.accumulator import Accumulator
from benchgate.trajectory.api import evaluate, plot_scene, score, windows
from benchgate.trajectory.data import Scenes, Window
from benchgate.trajectory.evaluation import Evaluation
from benchgate.trajectory.formats.writer import PredictionWriter
from benchgate.trajectory.scene_set import SceneSet

__all__ = [
    "Accumulator",
    "Evaluation",
    "PredictionWriter",
    "SceneSet",
    "Scenes",
    "Window",
    "evaluate",
    "plot_scene",
    "score",
    "windows",
]
