"""What a method's author calls. Arrays may be numpy arrays, lists or torch tensors."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from benchgate.model.errors import bad_input
from benchgate.runtime.cache import Cache, default_folder
from benchgate.runtime.context import Context
from benchgate.trajectory.accumulator import Accumulator
from benchgate.trajectory.benchmarks import benchmark_of
from benchgate.trajectory.data import Window
from benchgate.trajectory.datasets import OBSERVED_STEPS, PREDICTED_STEPS, Split
from benchgate.trajectory.entry import settings_of
from benchgate.trajectory.evaluation import Evaluation
from benchgate.trajectory.figures import draw_scene
from benchgate.trajectory.formats.arrays import as_paths, known_axes
from benchgate.trajectory.formats.padded import read_padded
from benchgate.trajectory.methods import Method, known_method
from benchgate.trajectory.methods.query import Own
from benchgate.trajectory.sources.recordings import load_tracks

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
    stride: int = 1,
    subsample: int | None = None,
    classes: str | Sequence[str] | None = None,
    columns: Mapping[str, str | int] | None = None,
) -> Iterator[Window]:
    """The scenes of a dataset or sequence, in time order and in the unit of the raw tracks.

    `tracks` is a folder, or one file, whose name is then the default for `dataset`. The keywords
    are those of a suite entry.
    """
    settings = settings_of(
        tracks=tracks,
        split=split,
        observed_steps=observed_steps,
        predicted_steps=predicted_steps,
        min_agents=min_agents,
        stride=stride,
        subsample=subsample,
        columns=columns or {},
        classes=classes if classes is None or isinstance(classes, str) else list(classes),
    )
    loaded = load_tracks(dataset or Path(tracks).stem, settings, Context())
    return (window for sequence in loaded for window in sequence.windows())


def evaluate(
    dataset: str,
    *,
    predictions: str | os.PathLike[str] | None = None,
    method: str | Callable[..., Any] | None = None,
    **keys: Any,
) -> Evaluation:
    """Score saved `predictions`, or a `method`. The other keywords are those of a suite entry."""
    settings, context = settings_of(**keys), Context(Cache(default_folder()))
    source: Path | Method
    if predictions is not None and method is None:
        source = Path(predictions).expanduser()
    elif method is not None and predictions is None:
        source = method if callable(method) else known_method(method)
    else:
        raise bad_input("evaluate", "both" if predictions else "neither", "predictions or method")
    benchmark, own = benchmark_of(settings.format), Own(Path.cwd(), seed=settings.own_seed())
    return benchmark.evaluate(benchmark.load(source, dataset, settings, context, own))


def score(
    samples: Any,
    truth: Any,
    mask: Any = None,
    probabilities: Any = None,
    *,
    radius: float = 0.1,
    miss_threshold: float = 2.0,
    axes: str | None = None,
    horizons: Sequence[int] = (),
) -> dict[str, float]:
    """The metrics of one scene, from (K, N, T, 2) samples and the (N, T, 2) truth, in one unit.

    A padded batch has one more axis in front. The other arguments are those of `Accumulator`.
    """
    total = Accumulator(radius=radius, miss_threshold=miss_threshold, axes=axes, horizons=horizons)
    total.update(samples, truth, mask, probabilities)
    return total.compute()


def plot_scene(
    samples: Any,
    truth: Any,
    observed: Any = None,
    *,
    radius: float = 0.1,
    unit: str = "m",
    title: str = "",
    axes: str | None = None,
) -> "Figure":
    """A matplotlib figure of the truth, the best joint sample and the agents that collide in it."""
    if not 0 < radius < np.inf:
        raise bad_input("radius", str(radius), "a positive number")
    scene = read_padded(samples, truth, axes=axes and known_axes(axes))
    if len(scene.ids) != 1:
        raise bad_input("truth", f"{len(scene.ids)} scenes", "one")
    if observed is not None:
        past = as_paths(observed, "observed")
        if len(past) != len(scene.truth):
            raise bad_input("observed", f"{len(past)} agents", f"the truth's {len(scene.truth)}")
        scene = replace(scene, paths=np.concatenate([past, scene.truth], axis=1))
    return draw_scene(scene, radius, unit, title)
