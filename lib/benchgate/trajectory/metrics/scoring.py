"""From per-agent values to a value per scene, with the weights that pool scenes into a dataset."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.metrics import METRICS, errors
from benchgate.trajectory.metrics.collisions import collisions, starts_of

AGGREGATIONS: dict[str, Callable[..., Floats]] = {"min": np.min, "mean": np.mean, "max": np.max}
MIN_KDE_SAMPLES = 3


@dataclass(frozen=True)
class Scores:
    """Each metric's (S, C) values, for S scenes and C groups of agents of `members` (S, C) each.

    The first group is everyone; the categories follow, if agents were labelled. A value is NaN
    where its group is empty. `horizon` (S, T) sums over agents the error of the best joint sample.
    """

    values: Mapping[str, Floats]
    members: Floats
    horizon: Floats
    singular_steps: int

    def weights(self, name: str) -> Floats:
        """(S, C). Within a category, every metric weights a scene by its members."""
        weights = self.members.copy()
        if not METRICS[name].per_agent:
            weights[:, 0] = 1
        return weights

    def pooled(self, name: str) -> Floats:
        """(C,) values over all scenes, NaN for a group without members."""
        return _ratio(self.total(name), self.weights(name).sum(axis=0))

    def total(self, name: str) -> Floats:
        """(C,) weighted sums over all scenes, correctly rounded."""
        weights = self.weights(name)
        terms = np.where(weights > 0, self.values[name], 0) * weights
        return np.array([math.fsum(group) for group in terms.T.tolist()])

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        """Keeps the groups that all parts have."""
        groups = min(part.members.shape[1] for part in parts)
        names = parts[0].values
        values = {n: np.concatenate([part.values[n][:, :groups] for part in parts]) for n in names}
        members = np.concatenate([part.members[:, :groups] for part in parts])
        horizon = np.concatenate([part.horizon for part in parts])
        return cls(values, members, horizon, sum(part.singular_steps for part in parts))


def score_scenes(
    scenes: Scenes,
    radius_m: float,
    miss_threshold_m: float,
    labels: Bools | None = None,
    wanted: Collection[str] = METRICS,
) -> Scores:
    """Every metric of each scene, in the scenes' unit: overall, and by (A, C - 1) `labels`.

    The costly metrics that are not `wanted` are left out, as is KDE-NLL below three samples.
    """
    samples, truth, sizes = scenes.samples, scenes.truth, scenes.sizes
    radius, miss_threshold = radius_m / scenes.m_per_unit, miss_threshold_m / scenes.m_per_unit
    starts = starts_of(sizes)
    everyone = np.ones((len(truth), 1))
    groups = everyone if labels is None else np.hstack([everyone, labels])
    members = np.add.reduceat(groups, starts)

    def per_scene(values: Floats | Bools) -> Floats:
        """(..., N) to the (..., S, C) means over each group."""
        return _ratio(np.add.reduceat(values[..., None] * groups, starts, axis=-2), members)

    distances = errors.displacement_errors(samples, truth)
    values, joint = {}, {}
    ade = np.einsum("knt->kn", distances) / distances.shape[2]
    for name, error in (("ade", ade), ("fde", distances[..., -1])):
        joint[name] = per_scene(error)
        for aggregation, over_samples in AGGREGATIONS.items():
            values[f"{aggregation}_{name}"] = per_scene(over_samples(error, axis=0))
            values[f"{aggregation}_j{name}"] = over_samples(joint[name], axis=0)
    values["miss_rate"] = per_scene(distances[..., -1].min(axis=0) > miss_threshold)
    best = joint["ade"][..., 0].argmin(axis=0)
    horizon = np.add.reduceat(distances[np.repeat(best, sizes), np.arange(len(truth))], starts)

    rates = per_scene(collisions(samples, radius, sizes))
    values["collision_rate_mean"] = rates.mean(axis=0)
    values["collision_rate_max"] = rates.max(axis=0)
    values["collision_rate_best_jade"] = rates[best, np.arange(len(sizes))]
    if "collision_rate_with_truth" in wanted:
        hits = collisions(samples, radius, sizes, truth)
        values["collision_rate_with_truth"] = per_scene(hits.mean(axis=0))
    if "truth_collision_rate" in wanted:
        values["truth_collision_rate"] = per_scene(collisions(truth[None], radius, sizes)[0])

    singular_steps = 0
    if "kde_nll" in wanted and len(samples) >= MIN_KDE_SAMPLES:
        log_density = errors.kde_log_density(samples, truth)
        singular = np.isnan(log_density)
        log_density[singular], singular_steps = errors.LOG_DENSITY_FLOOR, int(singular.sum())
        values["kde_nll"] = per_scene(-log_density.mean(axis=1))
    kept = {name: values[name] for name in METRICS if name in values}
    return Scores(kept, members, horizon, singular_steps)


def _ratio(total: Floats, count: Floats) -> Floats:
    return total / np.where(count > 0, count, np.nan)
