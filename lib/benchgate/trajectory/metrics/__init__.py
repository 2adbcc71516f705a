"""The table of the track's metrics. The modules beside it compute them, as pure functions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from benchgate.model.metrics import MetricSpec

_GUARDS = {"min_ade", "min_jade", "min_jfde", "collision_rate_mean"}
_GUARDS |= {"brier_min_jfde", "miss_rate_best_jfde"}
_GUARDS |= {"waymo_min_ade", "waymo_miss_rate", "overlap_rate"}
_GUARDS |= {"ade", "fde", "col_1", "col_2"}
_AT_STEP = re.compile(r"(min_j?[af]de)_at_([1-9][0-9]{0,3})")


@dataclass(frozen=True)
class Spec(MetricSpec):
    """A metric's declaration. One that is `per_agent` weights each scene by its agents."""

    per_agent: bool = False


def _spec(name: str, heading: str, unit: str, definition: str, per_agent: bool = False) -> Spec:
    guard = name in _GUARDS
    column = guard or name in ("truth_collision_rate", "jade_at_best_jfde")
    return Spec(name, heading, unit, "lower", definition, "mean", column, guard, per_agent)


_OVER_SAMPLES = {
    "min": ("", "in the best sample"),
    "mean": ("mean ", "over all samples"),
    "max": ("max ", "in the worst sample"),
}
_ERRORS = {
    "ade": "Mean distance from the true path, {} of each agent, averaged over agents.",
    "fde": "Distance from the true final position, {} of each agent, averaged over agents.",
    "jade": "Mean ADE of a scene's agents, {} of the whole scene, averaged over scenes.",
    "jfde": "Mean FDE of a scene's agents, {} of the whole scene, averaged over scenes.",
}
_COLLIDING = {
    "collision_rate_mean": ("CR", "another's forecast, averaged over the samples"),
    "collision_rate_max": ("max CR", "another's forecast, in the sample where most do"),
    "collision_rate_best_jade": ("CR at best JADE", "another's forecast, in the best joint sample"),
    "collision_rate_with_truth": ("CR with truth", "another's true path, averaged over samples"),
    "truth_collision_rate": ("true CR", "another in the ground truth itself"),
}
_SPECS = [
    *(
        _spec(f"{how}_{e}", prefix + e.upper(), "m", text.format(where), per_agent="j" not in e)
        for how, (prefix, where) in _OVER_SAMPLES.items()
        for e, text in _ERRORS.items()
    ),
    *(
        _spec(name, heading, "", f"Share of a scene's agents that collide with {what}.")
        for name, (heading, what) in _COLLIDING.items()
    ),
    _spec(
        "ade_at_best_fde", "ADE at best FDE", "m", "ADE of each agent's sample of least FDE.", True
    ),
    _spec("miss_rate", "MR", "", "Share of agents whose best FDE is above the threshold.", True),
    _spec("kde_nll", "KDE-NLL", "nat", "Negative log density of the samples at the truth.", True),
    _spec("sgan_ade", "S-GAN ADE", "m", "JADE with each scene weighted by its agents.", True),
    _spec("sgan_fde", "S-GAN FDE", "m", "JFDE with each scene weighted by its agents.", True),
]
_BEST_WORLD = "the sample with the least JFDE"
_BRIER = "plus (1 − its probability)²"
_MISSING = "Share of agents whose FDE is above the threshold"
_CROWDED = "Share of agents within 1 m of another at some step"
# These need probabilities.
_LIKELY = [
    _spec("jade_at_best_jfde", "JADE at best JFDE", "m", f"JADE of {_BEST_WORLD}."),
    _spec("brier_min_jfde", "Brier-JFDE", "m", f"The least JFDE, {_BRIER}."),
    _spec("brier_min_fde", "Brier-FDE", "m", f"An agent's least FDE, {_BRIER}.", True),
    _spec("top1_jade", "top-1 JADE", "m", "JADE of the likeliest sample of each agent."),
    _spec("top1_jfde", "top-1 JFDE", "m", "JFDE of the likeliest sample of each agent."),
    _spec("miss_rate_best_jfde", "MR at best JFDE", "", f"{_MISSING} in {_BEST_WORLD}.", True),
    _spec("miss_rate_top1", "top-1 MR", "", f"{_MISSING} in their likeliest sample.", True),
    _spec("actor_collision_rate", "actor CR", "", f"{_CROWDED} of {_BEST_WORLD}.", True),
]
_CELLS = "averaged over Waymo's three types and three horizons"
_AP = "Average precision of the modes by confidence, over the shapes of path"
_WAYMO = [
    Spec(
        "soft_map",
        "soft mAP",
        "",
        "higher",
        "mAP that ignores all but the first matching mode.",
        column=True,
        guard=True,
    ),
    Spec("map", "mAP", "", "higher", f"{_AP}, {_CELLS}.", column=True, guard=True),
    _spec(
        "waymo_min_ade", "minADE", "m", f"The least ADE of an agent's or pair's modes, {_CELLS}."
    ),
    _spec(
        "waymo_min_fde", "minFDE", "m", f"The least FDE of an agent's or pair's modes, {_CELLS}."
    ),
    _spec(
        "waymo_miss_rate",
        "miss rate",
        "",
        f"Share of agents or pairs that no mode matches, {_CELLS}.",
    ),
    _spec(
        "overlap_rate",
        "overlap",
        "",
        f"Share whose likeliest mode hits another track's true box, {_CELLS}.",
    ),
]
_PRIMARY = "of each scene's primary pedestrian"
_OF_THREE = f"{_PRIMARY}, in the one of its first three modes that has the least ADE."
_HITS = "Share of scenes whose primary, in its first mode, collides with a neighbour's"
_TRAJNETPP = [
    _spec("ade", "primary ADE", "m", f"ADE {_PRIMARY}, in its first mode."),
    _spec("fde", "primary FDE", "m", f"FDE {_PRIMARY}, in its first mode."),
    _spec("col_1", "Col-I", "", f"{_HITS} forecast."),
    _spec("col_2", "Col-II", "", f"{_HITS} true path."),
    _spec("top3_ade", "top-3 ADE", "m", f"ADE {_OF_THREE}"),
    _spec("top3_fde", "top-3 FDE", "m", f"FDE {_OF_THREE}"),
    Spec(
        "log_likelihood",
        "log-likelihood",
        "nat",
        "higher",
        f"Log density of the true path {_PRIMARY} among 50 modes. TrajNet++ calls it NLL.",
    ),
]


def step_of(name: str) -> int | None:
    """The step that ends a name like `min_ade_at_6`, if there is one."""
    match = _AT_STEP.fullmatch(name)
    return int(match[2]) if match else None


class _Metrics(Mapping[str, Spec]):
    """The metrics by name. Those up to a step, like `min_ade_at_6`, are found but not listed."""

    def __init__(self, *specs: Spec) -> None:
        self._listed = {spec.name: spec for spec in specs}

    def __getitem__(self, name: str) -> Spec:
        if not (match := _AT_STEP.fullmatch(name)):
            return self._listed[name]
        whole, step = self._listed[match[1]], match[2]
        heading, text = f"{whole.heading}@{step}", f"{whole.heading} of the first {step} steps."
        return Spec(name, heading, whole.unit, "lower", text, per_agent=whole.per_agent)

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)


METRICS = _Metrics(*_SPECS, *_LIKELY, *_WAYMO, *_TRAJNETPP)
