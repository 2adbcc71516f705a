"""Computes every metric of a batch of scenes, for all agents and for each group of them."""

from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.metrics import METRICS, errors
from benchgate.trajectory.metrics.categories import CATEGORIES, categories_of
from benchgate.trajectory.metrics.collisions import collisions, near_at_a_step, starts_of
from benchgate.trajectory.metrics.scores import EVERYONE, Groups, Scores, ratio

AGGREGATIONS: dict[str, Callable[..., Floats]] = {"min": np.min, "mean": np.mean, "max": np.max}
MIN_KDE_SAMPLES = 3
ACTOR_DISTANCE_M = 1.0

_Values = Iterator[tuple[str, Floats]]


def score_scenes(
    scenes: Scenes,
    radius_m: float,
    miss_threshold_m: float,
    groups: Groups | None = None,
    wanted: Collection[str] = METRICS,
    horizons: Sequence[int] = (),
) -> Scores:
    """The `wanted` metrics of each scene, in the scenes' unit, and ADE and FDE up to `horizons`.

    They are given for everyone, for the `groups` and for each of the scenes' classes.
    Joint samples always get `min_jade`. A metric that the scenes do not allow is absent.
    """
    batch = _Batch(scenes, groups or {})
    miss_threshold = miss_threshold_m / scenes.m_per_unit
    found = dict(batch.displacements(miss_threshold))
    found.update(batch.collision_rates(radius_m / scenes.m_per_unit, wanted))
    if scenes.probabilities is not None:
        found.update(batch.by_probability(scenes.probabilities, miss_threshold))
    singular_steps = 0
    if "kde_nll" in wanted and len(scenes.samples) >= MIN_KDE_SAMPLES:
        found["kde_nll"], singular_steps = batch.kde_nll()
    always = ["min_jade"] if scenes.joint else []
    values = {n: found[n] for n in METRICS if n in found and (n in wanted or n in always)}
    absent: dict[str, Floats] = {}
    for step in horizons:
        early, hidden = batch.up_to(step)
        values |= early
        absent |= dict.fromkeys(early, hidden)
    return Scores(values, batch.members, batch.groups, batch.by_step(), singular_steps, absent)


def by_category(scenes: Scenes, label: Callable[[Scenes], Bools | None] = categories_of) -> Groups:
    """The interaction categories as groups. There are none if the whole paths are not known."""
    labels = label(scenes)
    if labels is None:
        return {}
    return {("category", name): labels[:, index] for index, name in enumerate(CATEGORIES)}


class _Batch:
    """The errors of K samples of A agents, and their means over C groups in each of S scenes."""

    def __init__(self, scenes: Scenes, groups: Groups) -> None:
        self.scenes, self.starts = scenes, starts_of(scenes.sizes)
        self.everyone = np.arange(len(scenes.truth))
        names = () if scenes.classes is None else np.unique(scenes.classes)
        classes = {("class", str(name)): scenes.classes == name for name in names}
        flags = {EVERYONE: np.ones(len(scenes.truth)), **groups, **classes}
        self.groups, self.flags = list(flags), np.column_stack(list(flags.values()))
        if scenes.mask is not None:
            self.flags *= scenes.mask.any(axis=1, keepdims=True)
        self.members = np.add.reduceat(self.flags, self.starts)
        self.distances = errors.displacement_errors(scenes.samples, scenes.truth)
        self.ade, self.fde = errors.ade_and_fde(self.distances, scenes.mask)
        self.jade, self.jfde = self.per_scene(self.ade), self.per_scene(self.fde)
        self.best_jade = self.jade[..., 0].argmin(axis=0)

    def sums(self, values: Floats | Bools) -> Floats:
        """The (..., S, C) sums of (..., A) values over each group of each scene."""
        return np.add.reduceat(values[..., None] * self.flags, self.starts, axis=-2)

    def per_scene(self, values: Floats | Bools) -> Floats:
        return ratio(self.sums(values), self.members)

    def displacements(self, miss_threshold: float) -> _Values:
        for name, error, joint in (("ade", self.ade, self.jade), ("fde", self.fde, self.jfde)):
            for aggregation, over_samples in AGGREGATIONS.items():
                yield f"{aggregation}_{name}", self.per_scene(over_samples(error, axis=0))
                yield f"{aggregation}_j{name}", over_samples(joint, axis=0)
            yield f"sgan_{name}", joint.min(axis=0)
        yield "ade_at_best_fde", self.per_scene(self.ade[self.fde.argmin(axis=0), self.everyone])
        yield "miss_rate", self.per_scene(self.fde.min(axis=0) > miss_threshold)

    def collision_rates(self, radius: float, wanted: Collection[str]) -> _Values:
        scenes = self.scenes
        samples, truth, sizes, mask = scenes.samples, scenes.truth, scenes.sizes, scenes.mask
        if any(f"collision_rate_{name}" in wanted for name in ("mean", "max", "best_jade")):
            rates = self.per_scene(collisions(samples, radius, sizes, mask=mask))
            yield "collision_rate_mean", rates.mean(axis=0)
            yield "collision_rate_max", rates.max(axis=0)
            yield "collision_rate_best_jade", rates[self.best_jade, np.arange(len(sizes))]
        if "collision_rate_with_truth" in wanted:
            hits = collisions(samples, radius, sizes, truth, mask)
            yield "collision_rate_with_truth", self.per_scene(hits.mean(axis=0))
        if "truth_collision_rate" in wanted:
            (hits,) = collisions(truth[None], radius, sizes, mask=mask)
            yield "truth_collision_rate", self.per_scene(hits)

    def by_probability(self, probabilities: Floats, miss_threshold: float) -> _Values:
        """Argoverse 2's metrics. Every group is scored in the whole scene's best world."""
        scenes, everyone = self.scenes, self.everyone
        best = np.repeat(self.jfde[..., 0].argmin(axis=0), scenes.sizes), everyone
        top, own = (probabilities.argmax(axis=1), everyone), (self.fde.argmin(axis=0), everyone)
        brier = self.fde + (1 - probabilities.T) ** 2 / scenes.m_per_unit
        distance = ACTOR_DISTANCE_M / scenes.m_per_unit
        crowded = near_at_a_step(scenes.samples[best], distance, scenes.sizes, scenes.mask)
        yield "jade_at_best_jfde", self.per_scene(self.ade[best])
        yield "brier_min_jfde", self.per_scene(brier[best])
        yield "brier_min_fde", self.per_scene(brier[own])
        yield "top1_jade", self.per_scene(self.ade[top])
        yield "top1_jfde", self.per_scene(self.fde[top])
        yield "miss_rate_best_jfde", self.per_scene(self.fde[best] > miss_threshold)
        yield "miss_rate_top1", self.per_scene(self.fde[top] > miss_threshold)
        yield "actor_collision_rate", self.per_scene(crowded)

    def kde_nll(self) -> tuple[Floats, int]:
        """KDE-NLL, and the number of steps that get the floor since no density fits them."""
        shown = True if self.scenes.mask is None else self.scenes.mask
        log_density = errors.kde_log_density(self.scenes.samples, self.scenes.truth)
        singular = np.isnan(log_density)
        log_density[singular] = errors.LOG_DENSITY_FLOOR
        return self.per_scene(-log_density.mean(axis=1, where=shown)), int((singular & shown).sum())

    def up_to(self, step: int) -> tuple[dict[str, Floats], Floats]:
        """The best errors of the first steps, and the (S, C) agents that have none of them."""
        mask = None if self.scenes.mask is None else self.scenes.mask[:, :step]
        hidden = np.zeros_like(self.members) if mask is None else self.sums(mask.sum(axis=1) == 0)
        early, values = errors.ade_and_fde(self.distances[..., :step], mask), {}
        for name, error in zip(("ade", "fde"), early, strict=True):
            values[f"min_{name}_at_{step}"] = self.sums(error.min(axis=0))
            values[f"min_j{name}_at_{step}"] = self.sums(error).min(axis=0)
        return {name: ratio(sums, self.members - hidden) for name, sums in values.items()}, hidden

    def by_step(self) -> dict[str, Floats]:
        scenes = self.scenes
        shown = np.ones(scenes.truth.shape[:2]) if scenes.mask is None else 1.0 * scenes.mask
        chosen = {
            "min_ade": self.ade.argmin(axis=0),
            "min_fde": self.fde.argmin(axis=0),
            "min_jade": np.repeat(self.best_jade, scenes.sizes),
        }
        steps = {name: self.distances[k, self.everyone] * shown for name, k in chosen.items()}
        return {n: np.add.reduceat(e, self.starts) for n, e in (steps | {"agents": shown}).items()}
