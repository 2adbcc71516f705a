"""The record of a trajectory benchmark. Its defaults are the protocol of Joint Metrics Matter."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchgate.model.errors import bad_input
from benchgate.model.figures import Table
from benchgate.model.wording import listing
from benchgate.runtime.context import Context
from benchgate.trajectory import figures
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.evaluation import Evaluation, Pooling, Whole, evaluate_scenes
from benchgate.trajectory.formats import DEFAULT_SAMPLES
from benchgate.trajectory.methods import Method
from benchgate.trajectory.methods.query import Own
from benchgate.trajectory.metrics import METRICS
from benchgate.trajectory.metrics.scores import Groups, Scores
from benchgate.trajectory.metrics.scoring import by_category, score_scenes
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.settings import Settings
from benchgate.trajectory.sources.forecast import forecast_scenes


class Benchmark(NamedTuple):
    """How a benchmark's files are read, scored, gated and shown."""

    # Readers of a dataset: the predictions at a path and, if a method can run on it, its truth.
    # Metrics that need more than positions get it in a subclass of `Scenes`.
    saved: Callable[[Path, str, Settings, Context], SceneSet]
    truth: Callable[[str, Settings, Context], SceneSet] | None = None
    # The suite keys whose values it fixes, has its own defaults for, needs, or has no use for.
    window: Mapping[str, int] = {}
    defaults: Mapping[str, float] = {}
    needed_keys: Collection[str] = ()
    unused_keys: Collection[str] = ()
    # How many samples a method is asked for.
    samples: int = DEFAULT_SAMPLES
    # The names that `score` is asked for, in each of the `groups`. `pool` makes the metrics
    # that are no mean over scenes.
    metrics: Collection[str] = METRICS
    groups: Callable[[Scenes], Groups] = by_category
    score: Callable[..., Scores] = score_scenes
    pool: Pooling = lambda parts, ids: Whole()
    # The headline of each value of the key `task`. It is gated within `tolerance`, and so are
    # the metrics in `held` if the predictions were saved.
    headlines: Mapping[str | None, str] = {None: "min_jade"}
    tolerance: float | str = "2%"
    held: Sequence[str] = ()
    # What the report calls a scene, and whether neighbouring ones share steps.
    noun: str = "scene"
    overlapping: bool = True
    tables: Callable[[Evaluation], Sequence[Table]] = figures.tables
    # A sentence on each heading or group in those tables that is no metric.
    labels: Mapping[str, str] = {}
    # An agent's radius in the pictures, if the key `radius_m` does not give it.
    radius_m: float | None = None

    def completed(self, keys: dict[str, Any]) -> dict[str, Any]:
        """An entry's keys with the benchmark's window. Refuses those that do not fit it."""
        format, tasks = keys.get("format"), list(self.headlines)
        for key, value in keys.items():
            if key in self.unused_keys or value != self.window.get(key, value):
                raise ValueError(f'{key} has no effect with format = "{format}"')
        if keys.get("task") not in tasks and not format:
            raise ValueError("task goes with the key format")
        if keys.get("task") not in tasks:
            choices = " or ".join(f'task = "{task}"' if task else "no task" for task in tasks)
            raise ValueError(f'format = "{format}" goes with {choices}')
        if absent := [key for key in self.needed_keys if keys.get(key) is None]:
            raise ValueError(f'format = "{format}" needs the key {absent[0]}')
        return {**self.defaults, **keys, **self.window}

    def load(
        self, source: Path | Method, dataset: str, settings: Settings, context: Context, own: Own
    ) -> SceneSet:
        """A dataset's scenes, with the forecasts that are saved at a path or made by a method."""
        if not isinstance(source, Path):
            if self.truth is None:
                raise bad_input("method", f'format = "{settings.format}"', "saved predictions")
            truth = self.truth(dataset, settings, context)
            return forecast_scenes(source, truth, self.samples, context, own)
        if settings.train_steps:
            raise bad_input("train_steps", "saved predictions", "a learned method to train")
        return self.saved(source, dataset, settings, context)

    def evaluate(self, scenes: SceneSet) -> Evaluation:
        return evaluate_scenes(scenes, self.metrics, self.groups, self.score, self.pool)


def check_cover(
    path: Path, given: Collection[Any], wanted: Collection[Any], noun: str, dataset: str
) -> None:
    """Refuse forecasts that lack one of a dataset's scenes, or have another."""
    if absent := sorted(set(wanted) - set(given)):
        found = f"no forecast for {len(absent):,} {noun}(s): {listing(absent, 3)}"
        raise bad_input(path, found, f"all {len(wanted):,} of {dataset}")
    if extra := sorted(set(given) - set(wanted)):
        found = f"{len(extra):,} {noun}(s) that the tracks do not have: {listing(extra, 3)}"
        cause = "are the tracks cut short, or another split?"
        raise bad_input(path, found, f"only the {len(wanted):,} of {dataset}; {cause}")
