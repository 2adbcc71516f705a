"""Scores one method on one dataset, a batch of scenes at a time."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.datasets import sequences_of
from benchgate.trajectory.metrics import METRICS
from benchgate.trajectory.metrics.categories import CATEGORIES, categories_of
from benchgate.trajectory.metrics.scoring import Scores, score_scenes
from benchgate.trajectory.scene_set import SceneSet


@dataclass(frozen=True)
class Evaluation:
    """One method on one dataset. Distances are in `unit`.

    `verified` says that the scenes were checked against raw tracks, and `published` is the number
    of scenes that the dataset has in the literature. `shown` is the scene with the worst JADE.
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
    shown: Scenes = field(repr=False)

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


def evaluate_scenes(
    scenes: SceneSet,
    wanted: Collection[str] = METRICS,
    label: Callable[[Scenes], Bools | None] | None = categories_of,
) -> Evaluation:
    """`label` gives the agents' categories. Costly metrics are left out unless `wanted`."""
    settings, ids, parts = scenes.settings, list[str](), list[Scores]()
    worst, worst_jade = None, -np.inf
    for batch in scenes.batches():
        labels = label(batch) if label else None
        parts += [score_scenes(batch, settings.radius_m, settings.miss_threshold_m, labels, wanted)]
        ids += batch.ids
        jade = parts[-1].values["min_jade"][:, 0]
        if jade.max() > worst_jade:
            worst, worst_jade = batch.scene(int(jade.argmax())), jade.max()
    assert worst is not None

    scores, notes = Scores.joined(parts), list(scenes.notes)
    sequences = sequences_of(scenes.dataset, settings.split)
    counts = [settings.published(name) for name in sequences]
    published = None if None in counts else sum(filter(None, counts))
    if settings.tracks is None:
        known = "" if published is None else f", where the published split has {published:,}"
        notes.append(f"Unverified: {len(ids):,} scenes{known}. Give tracks to check them.")
    if not scenes.shared_frame:
        kept = {name: values for name, values in scores.values.items() if "collision" not in name}
        scores = Scores(kept, scores.members, scores.horizon, scores.singular_steps)
        notes.append("Collisions are not measured: rotating each path on its own destroys them.")
    if scores.singular_steps:
        where = f"{scores.singular_steps:,} step(s) where an agent's samples lie on one line"
        notes.append(f"kde_nll takes its worst value at {where}.")
    unit, verified = settings.units(sequences[0]).report, settings.tracks is not None
    facts = ids, len(worst.samples), unit, verified, published, notes
    return Evaluation(scenes.dataset, *facts, scores, scenes.fingerprint, worst)
