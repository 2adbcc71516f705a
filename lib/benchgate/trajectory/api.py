"""What a method's author calls. Arrays may be numpy arrays, lists or torch tensors."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchgate.model.errors import bad_input
from benchgate.runtime.progress import Progress
from benchgate.trajectory.data import Scenes, Window, as_paths, as_samples
from benchgate.trajectory.datasets import OBSERVED_STEPS, PREDICTED_STEPS, Split
from benchgate.trajectory.entry import Settings, known_method
from benchgate.trajectory.evaluation import Evaluation, evaluate_scenes
from benchgate.trajectory.figures import draw_scene
from benchgate.trajectory.formats.discovery import PredictionSet
from benchgate.trajectory.metrics.scoring import score_scenes
from benchgate.trajectory.scene_set import forecast_scenes, load_tracks, read_scenes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def windows(
    tracks: str | os.PathLike[str],
    dataset: str | None = None,
    *,
    split: Split = "test",
    observed_steps: int = OBSERVED_STEPS,
    predicted_steps: int = PREDICTED_STEPS,
    min_agents: int = 1,
) -> Iterator[Window]:
    """The scenes of a dataset or sequence, in time order and in the unit of the raw tracks.

    `tracks` is a folder, or one file, whose name is then the default for `dataset`.
    """
    steps = {"observed_steps": observed_steps, "predicted_steps": predicted_steps}
    settings = Settings.of(tracks=tracks, split=split, min_agents=min_agents, **steps)
    loaded = load_tracks(dataset or Path(tracks).stem, settings)
    return (window for sequence in loaded for window in sequence.windows(min_agents))


def evaluate(
    dataset: str,
    *,
    predictions: str | os.PathLike[str] | None = None,
    method: str | Callable[..., Any] | None = None,
    **keys: Any,
) -> Evaluation:
    """Score saved `predictions`, or a `method`. The other keywords are those of a suite entry."""
    settings = Settings.of(**keys)
    if predictions is not None and method is None:
        with PredictionSet(Path(predictions).expanduser()) as saved:
            return evaluate_scenes(read_scenes(saved, dataset, settings, Progress()))
    if method is not None and predictions is None:
        method = method if callable(method) else known_method(method)
        return evaluate_scenes(forecast_scenes(method, dataset, settings, Progress(), Path.cwd()))
    raise bad_input("evaluate", "neither" if method is None else "both", "predictions or method")


def score(
    samples: Any, truth: Any, *, radius: float = 0.1, miss_threshold: float = 2.0
) -> dict[str, float]:
    """The metrics of one scene, from (K, N, T, 2) samples and the (N, T, 2) truth, in one unit."""
    scene = _scene(samples, truth, None, radius=radius, miss_threshold=miss_threshold)
    scores = score_scenes(scene, radius, miss_threshold)
    return {name: float(values[0, 0]) for name, values in scores.values.items()}


def plot_scene(
    samples: Any,
    truth: Any,
    observed: Any = None,
    *,
    radius: float = 0.1,
    unit: str = "m",
    title: str = "",
) -> "Figure":
    """A matplotlib figure of the truth, the best joint sample and the agents that collide in it."""
    return draw_scene(_scene(samples, truth, observed, radius=radius), radius, unit, title)


def _scene(samples: Any, truth: Any, observed: Any, **lengths: float) -> Scenes:
    for name, length in lengths.items():
        if not 0 < length < np.inf:
            raise bad_input(name, str(length), "a positive number")
    future = as_paths(truth, "truth")
    forecasts = as_samples(samples, len(future), future.shape[1], "samples")
    past = None if observed is None else as_paths(observed, "observed")
    if past is not None and len(past) != len(future):
        raise bad_input("observed", f"{len(past)} agents", f"the {len(future)} of the truth")
    paths = None if past is None else np.concatenate([past, future], axis=1)
    return Scenes.one("scene", np.arange(len(future)), forecasts, future, paths)
