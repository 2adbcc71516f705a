"""Multi-agent trajectory forecasts: displacement errors, their joint forms and collisions."""

from benchgate.trajectory.api import evaluate, plot_scene, score, windows
from benchgate.trajectory.evaluation import Evaluation
from benchgate.trajectory.scenes import Window
from benchgate.trajectory.writer import PredictionWriter

__all__ = ["Evaluation", "PredictionWriter", "Window", "evaluate", "plot_scene", "score", "windows"]
