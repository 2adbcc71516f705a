"""The track's metrics, with one item for each scene."""

from collections.abc import Sequence
from functools import partial

from benchgate.graspnet.data import RankedScene
from benchgate.graspnet.metrics.accuracy import AT_04, AT_08, accuracy, objects_covered
from benchgate.model.metrics import Metric, MetricSpec, by_name

_PRECISION = "Precision of a view's first k grasps, averaged over k from 1 to 50"
_guard = partial(MetricSpec, column=True, guard=True)

METRICS = by_name(
    MetricSpec(
        "ap", "AP", "", "higher", f"{_PRECISION} and over frictions from 0.2 to 1.2.", column=True
    ),
    _guard("ap_08", "AP 0.8", "", "higher", f"{_PRECISION}, at a friction of 0.8."),
    _guard("ap_04", "AP 0.4", "", "higher", f"{_PRECISION}, at a friction of 0.4."),
    _guard(
        "collision_rate",
        "collisions",
        "",
        "lower",
        "Share of the ranked grasps that hit the scene or have nothing between their fingers.",
    ),
    _guard(
        "objects_covered",
        "covered",
        "",
        "higher",
        "Share of a view's objects that have a ranked grasp which holds at a friction of 0.8.",
    ),
    _guard(
        "distinct_successes",
        "distinct",
        "grasps",
        "higher",
        "A view's grasps that hold at a friction of 0.8 and repeat no other's fingertip line.",
    ),
)


def scene_values(ranked: RankedScene) -> dict[str, float]:
    ranking = ranked.ranking
    precision = accuracy(ranking.friction)
    covered = objects_covered(ranking.friction, ranking.objects, len(ranked.scene.object_ids))
    return {
        "ap": precision.mean(),
        "ap_08": precision[..., AT_08].mean(),
        "ap_04": precision[..., AT_04].mean(),
        "collision_rate": ranking.flagged.sum() / max(1, (ranking.rows >= 0).sum()),
        "objects_covered": covered.mean(),
        "distinct_successes": ranking.distinct.sum(axis=1).mean(),
    }


def pooled(scenes: Sequence[RankedScene]) -> dict[str, Metric]:
    """The metrics, with each scene weighted by its views or, for collisions, its ranked grasps."""
    values = [scene_values(ranked) for ranked in scenes]
    views = [len(ranked.scene.views) for ranked in scenes]
    grasps = [(ranked.ranking.rows >= 0).sum() for ranked in scenes]
    return {
        name: spec.of_items(
            [own[name] for own in values], weights=grasps if name == "collision_rate" else views
        )
        for name, spec in METRICS.items()
    }
