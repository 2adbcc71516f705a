"""The table of the track's metrics. The modules beside it compute them, as pure functions."""

from dataclasses import dataclass

from benchgate.model.metrics import MetricSpec


@dataclass(frozen=True)
class Spec(MetricSpec):
    """A `per_agent` metric weights a scene by its agents. The others count each scene once."""

    per_agent: bool = False


def _spec(name: str, heading: str, unit: str, definition: str, per_agent: bool = False) -> Spec:
    guard = name in ("min_ade", "min_jade", "min_jfde", "collision_rate_mean")
    column = guard or name == "truth_collision_rate"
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
    _spec("miss_rate", "MR", "", "Share of agents whose best FDE is above the threshold.", True),
    _spec("kde_nll", "KDE-NLL", "nat", "Negative log density of the samples at the truth.", True),
]
METRICS = {spec.name: spec for spec in _SPECS}
