"""Scores one method on one dataset, a batch of scenes at a time."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.model.metrics import Metric
from benchgate.trajectory.data import Findings, Scenes
from benchgate.trajectory.metrics import METRICS
from benchgate.trajectory.metrics.scores import Groups, Scores
from benchgate.trajectory.metrics.scoring import by_category, score_scenes
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.verification.copies import CopyCheck
from benchgate.trajectory.verification.origins import CENTRED, OriginCheck
from benchgate.trajectory.verification.units import SUSPECTED


class Whole(NamedTuple):
    """The metrics that are no mean over scenes, their values in each cell, and notes on them."""

    metrics: Mapping[str, Metric] = {}
    by_cell: Mapping[str, Mapping[str, float]] = {}
    notes: Sequence[str] = ()


Pooling = Callable[[Sequence[Scores], Sequence[str]], Whole]
"""Makes those from each batch's scores and the scenes' ids."""


@dataclass(frozen=True)
class Evaluation:
    """The scores of one method on one dataset. Distances are in `unit`.

    `verified` says that the scenes were checked against raw tracks, and `published` is the number
    of scenes that the dataset has in the literature. `shown` is the scene with the worst error.
    `left_out` counts what was not scored, by the reason. `copied` says why the forecasts are taken
    for a copy of the truth, if they are.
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
    left_out: Mapping[str, int] = field(default_factory=dict)
    copied: str | None = None
    whole: Whole = field(default=Whole(), repr=False)

    @property
    def metrics(self) -> dict[str, float]:
        means = {name: float(self.scores.pooled(name)[0]) for name in self.scores.values}
        return means | {name: metric.value for name, metric in self.whole.metrics.items()}

    @property
    def per_scene(self) -> dict[str, Floats]:
        """Each metric's values, in the order of `scene_ids`."""
        return {name: values[:, 0] for name, values in self.scores.values.items()}

    @property
    def by_step(self) -> dict[str, Floats]:
        """The (T,) mean error at each predicted step, under the metric that it goes with.

        That is in each agent's sample of least ADE for `min_ade`, of least FDE for `min_fde`, and
        in the scene's sample of least JADE for `min_jade`.
        """
        return self.scores.by_step()

    @property
    def by_category(self) -> dict[str, dict[str, float]]:
        """The number of `agents` and the metrics of each interaction category that has members."""
        return self.grouped("category", self.scores.values)

    @property
    def by_class(self) -> dict[str, dict[str, float]]:
        """The number of `agents` and the metrics of each class that the input names."""
        return self.grouped("class", self.scores.values)

    @property
    def by_type(self) -> dict[str, dict[str, float]]:
        """The number of `agents` and the metrics of each of TrajNet++'s types and sub-types."""
        return self.grouped("type", self.scores.values)

    @property
    def by_cell(self) -> Mapping[str, Mapping[str, float]]:
        """The metrics in each cell of a leaderboard, such as Waymo's `cyclist, 8 s`."""
        return self.whole.by_cell

    def grouped(self, kind: str, names: Collection[str]) -> dict[str, dict[str, float]]:
        scores, agents = self.scores, self.scores.members.sum(axis=0)
        groups = {g[1]: at for at, g in enumerate(scores.groups) if g[0] == kind and agents[at]}
        measured = [name for name in names if name in scores.values and groups]
        pooled = {"agents": agents} | {name: scores.pooled(name) for name in measured}
        return {
            g: {n: float(values[at]) for n, values in pooled.items()} for g, at in groups.items()
        }


def evaluate_scenes(
    scenes: SceneSet,
    wanted: Collection[str] = METRICS,
    groups: Callable[[Scenes], Groups] = by_category,
    score: Callable[..., Scores] = score_scenes,
    pool: Pooling = lambda parts, ids: Whole(),
) -> Evaluation:
    """Check and score each batch, then pool them. `Benchmark` explains the arguments."""
    settings, ids, parts = scenes.settings, list[str](), list[Scores]()
    lengths, horizons = (settings.radius_m, settings.miss_threshold_m), settings.steps_to_report()
    copies, origins, forecast_origins = CopyCheck(), OriginCheck(), OriginCheck()
    found, worst, worst_error = scenes, None, -np.inf
    for batch in scenes.parts():
        if isinstance(batch, Findings):
            found = found.plus(batch)
            continue
        if not scenes.trusted:
            copies.add(batch)
            forecast_origins.add(replace(batch, truth=batch.samples[0], paths=None))
        if settings.tracks is None:
            origins.add(batch)
        parts.append(score(batch, *lengths, groups(batch), wanted, horizons))
        ids += batch.ids
        values = parts[-1].values
        error = np.nan_to_num(values.get("min_jade", next(iter(values.values())))[:, 0])
        if error.max() > worst_error:
            worst, worst_error = batch.scene(int(error.argmax())), error.max()
    assert worst is not None

    scores, whole = Scores.joined(parts), pool(parts, ids)
    sequences = settings.sequences(scenes.dataset)
    if len({settings.units(name).report for name in sequences}) > 1:
        raise bad_input(scenes.dataset, "recordings in metres and in pixels", "one report_unit")
    notes = [*found.notes, *whole.notes]
    counts = [settings.published(name) for name in sequences]
    published = None if None in counts else sum(filter(None, counts))
    if settings.tracks is None:
        known = "" if published is None else f", where the published split has {published:,}"
        notes.append(f"Unverified: {len(ids):,} scenes{known}. Give tracks to check them.")
    if origins.centred:
        scores = scores.without_collisions().without_categories()
        notes.append(CENTRED)
    elif forecast_origins.centred:
        scores = scores.without_collisions()
        notes.append(f"{CENTRED} The truth is not, so add each agent's position to its forecasts.")
    elif not found.shared_frame:
        scores = scores.without_collisions()
        notes.append("Collisions are not measured: moving each path on its own destroys them.")
    if suspected := found.suspected_unit:
        notes.append(f"The positions look like {suspected}, not metres. {SUSPECTED[suspected]}")
    copied = None if scenes.trusted else copies.finding(saved=scenes.saved)
    if not copied and (hint := copies.hint()):
        notes.append(hint)
    if scores.singular_steps:
        where = f"{scores.singular_steps:,} step(s) where an agent's samples lie on one line"
        notes.append(f"kde_nll takes its worst value at {where}.")
    return Evaluation(
        dataset=scenes.dataset,
        scene_ids=ids,
        samples=len(worst.samples),
        unit=settings.units(sequences[0]).report,
        verified=settings.tracks is not None,
        published=published,
        notes=notes,
        scores=scores,
        fingerprint=found.fingerprint,
        shown=worst,
        left_out=dict(found.left_out),
        copied=copied,
        whole=whole,
    )
