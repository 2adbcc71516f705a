"""VGN's two rates, each pooled over all rounds."""

from collections.abc import Sequence

import numpy as np

from benchgate.model.metrics import Metric, MetricSpec, by_name

METRICS = by_name(
    MetricSpec(
        "declutter_rate",
        "Declutter",
        "",
        "higher",
        "The objects that were cleared, of all that lay on the table when the rounds began.",
        column=True,
    ),
    MetricSpec(
        "success_rate",
        "Success",
        "",
        "higher",
        "The grasps that cleared an object, of all that were tried.",
        column=True,
        guard=True,
    ),
)


def rates(
    present: Sequence[int], attempts: Sequence[int], cleared: Sequence[int]
) -> dict[str, Metric]:
    """The rates, from each round's counts. Without any attempt there is no success rate."""
    return {
        name: METRICS[name].of_items(np.divide(cleared, np.maximum(of, 1)), weights=of)
        for name, of in (("declutter_rate", present), ("success_rate", attempts))
        if any(of)
    }
