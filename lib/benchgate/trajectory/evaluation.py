"""Scoring one method on one dataset, a batch of scenes at a time."""

from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.runtime.progress import Progress
from benchgate.trajectory.categories import CATEGORIES, label_agents
from benchgate.trajectory.loading import Loader, Stream
from benchgate.trajectory.methods import GROUND_TRUTH, Method, forecaster
from benchgate.trajectory.predictions import PredictionSet
from benchgate.trajectory.reading import DEFAULT_SAMPLES, Request
from benchgate.trajectory.scenes import Scene
from benchgate.trajectory.scoring import METRICS, Scores, batches, score_scenes
from benchgate.trajectory.settings import Settings


@dataclass(frozen=True)
class Evaluation:
    """One method on one dataset. Distances are in `unit`.

    `verified` says that the scenes were checked against raw tracks, and `published` is the number
    of scenes that the dataset has in the literature.
    """

    dataset: str
    scene_ids: Sequence[str]
    samples: int
    unit: str
    verified: bool
    published: int | None
    notes: Sequence[str]
    scores: Scores = field(repr=False)
    fingerprint: str = field(repr=False)
    shown: Scene = field(repr=False)

    @property
    def metrics(self) -> dict[str, float]:
        return {name: float(self.scores.pooled(name)[0]) for name in self.scores.values}

    @property
    def per_scene(self) -> dict[str, Floats]:
        """Each metric's values, in the order of `scene_ids`."""
        return {name: values[:, 0] for name, values in self.scores.values.items()}

    @property
    def by_category(self) -> dict[str, dict[str, float]]:
        """The number of `agents` and the metrics of each category that has members."""
        agents = self.scores.members.sum(axis=0)
        pooled = {"agents": agents} | {n: self.scores.pooled(n) for n in self.scores.values}
        return {
            category: {name: float(values[group]) for name, values in pooled.items()}
            for group, category in zip(range(1, len(agents)), CATEGORIES, strict=False)
            if agents[group]
        }


@dataclass(frozen=True)
class Evaluator:
    """`masks` gives a scene's stored labels, if it has any. A method's module may lie in `folder`.

    `shown` names the scene to keep for a picture, by its id or frame; the default is the worst.
    """

    settings: Settings
    wanted: Collection[str] = tuple(METRICS)
    categories: bool = True
    masks: Callable[[Scene], Bools | None] | None = None
    shown: str | None = None
    folder: Path = field(default_factory=Path.cwd)
    progress: Progress = field(default_factory=Progress)

    def of_predictions(
        self, predictions: PredictionSet, dataset: str, *, truth_only: bool = False
    ) -> Evaluation:
        settings = self.settings
        past = settings.observed_steps if self.categories and settings.tracks is None else None
        request = Request(settings.predicted_steps, past, settings.samples, truth_only)
        loader = Loader(dataset, settings, request)
        return self._score(loader, loader.saved(predictions))

    def of_method(self, method: Method, dataset: str) -> Evaluation:
        settings = self.settings
        one_sample = method in (GROUND_TRUTH, "constant_velocity")
        request = Request(settings.predicted_steps, samples=1 if one_sample else settings.samples)
        loader = Loader(dataset, settings, request)
        with ExitStack() as stack:
            running = forecaster(method, self.folder, settings.timeout_s)
            forecast = None if method == GROUND_TRUTH else stack.enter_context(running)
            return self._score(loader, loader.forecast(forecast))

    def _score(self, loader: Loader, streams: Sequence[Stream]) -> Evaluation:
        ids: list[str] = []
        parts: list[Scores] = []
        worst: tuple[float, Scene] | None = None
        with self.progress(loader.dataset, sum(s.count for s in streams), "scene") as advance:
            for stream in streams:
                m_per_unit = self.settings.units(stream.sequence).report_m
                for batch in batches(stream.scenes):
                    parts.append(self._score_batch(batch, m_per_unit))
                    ids += [scene.id for scene in batch]
                    jade = parts[-1].values["min_jade"][:, 0]
                    jade = np.where([self._is_shown(scene) for scene in batch], np.inf, jade)
                    if worst is None or jade.max() > worst[0]:
                        worst = jade.max(), batch[jade.argmax()]
                    advance(len(batch))
        if worst is None:
            found = f"no scene with {self.settings.min_agents} or more agents"
            raise bad_input(loader.dataset, found, "a lower min_agents")
        if self.shown is not None and not self._is_shown(worst[1]):
            raise bad_input(loader.dataset, f"no scene {self.shown}", f"one of {listing(ids)}")

        scores = Scores.joined(parts)
        if loader.turned:
            kept = {name: v for name, v in scores.values.items() if "collision" not in name}
            scores = Scores(kept, scores.members, scores.horizon, scores.singular_steps)
        counts = [self.settings.published(name) for name in loader.sequences]
        published = None if None in counts else sum(filter(None, counts))
        return Evaluation(
            dataset=loader.dataset,
            scene_ids=ids,
            samples=len(worst[1].samples),
            unit=self.settings.units(streams[0].sequence).report,
            verified=self.settings.tracks is not None,
            published=published,
            notes=[*loader.notes, *self._notes(loader, scores, published)],
            scores=scores,
            fingerprint=loader.fingerprint,
            shown=worst[1],
        )

    def _is_shown(self, scene: Scene) -> bool:
        return self.shown in (scene.id, str(scene.frame))

    def _score_batch(self, batch: Sequence[Scene], m_per_unit: float) -> Scores:
        sizes = np.array([len(scene.agents) for scene in batch])
        truth = np.concatenate([scene.truth for scene in batch])
        # With x and y apart in memory, every later pass reads contiguously.
        planes = np.empty((2, len(batch[0].samples), *truth.shape[:2]))
        samples = np.concatenate([s.samples for s in batch], axis=1, out=np.moveaxis(planes, 0, 3))
        return score_scenes(
            samples,
            truth,
            sizes,
            radius=self.settings.radius_m / m_per_unit,
            miss_threshold=self.settings.miss_threshold_m / m_per_unit,
            labels=self._labels(batch, m_per_unit) if self.categories else None,
            wanted=self.wanted,
        )

    def _labels(self, batch: Sequence[Scene], m_per_unit: float) -> Bools | None:
        stored = [self.masks(scene) if self.masks else None for scene in batch]
        unlabelled = [scene for scene, mask in zip(batch, stored, strict=True) if mask is None]
        paths = [scene.paths for scene in unlabelled if scene.paths is not None]
        if len(paths) < len(unlabelled):
            return None
        computed: list[Bools] = []
        if unlabelled:
            sizes = np.array([len(agents) for agents in paths])
            labels = label_agents(
                np.concatenate(paths) * m_per_unit, self.settings.observed_steps, sizes
            )
            computed = np.split(labels, np.cumsum(sizes)[:-1])
        fresh = iter(computed)
        return np.concatenate([next(fresh) if mask is None else mask for mask in stored])

    def _notes(self, loader: Loader, scores: Scores, published: int | None) -> list[str]:
        notes, count = [], len(scores.members)
        if self.settings.tracks is None:
            known = "" if published is None else f", where the published split has {published:,}"
            notes.append(f"Unverified: {count:,} scenes{known}. Give tracks to check them.")
        if loader.turned:
            notes.append(
                "Collisions are not measured: rotating each path on its own destroys them."
            )
        if loader.request.unused_samples:
            notes.append(
                f"Only the first {DEFAULT_SAMPLES} samples are scored; see the key samples."
            )
        if scores.singular_steps:
            notes.append(
                f"kde_nll takes its worst value at {scores.singular_steps:,} step(s) where an "
                "agent's samples lie on one line."
            )
        return notes
