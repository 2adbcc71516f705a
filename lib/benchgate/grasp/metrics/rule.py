"""Rule-based success and coverage, as GPNet defines them (Wu et al. 2020)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchgate.grasp.poses import as_poses, half_turned
from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.errors import bad_input

# Up to here, comparing every pair is quicker than loading the compiled search.
_DENSE_PAIRS = 250_000


@dataclass(frozen=True)
class Rule:
    """The thresholds of the rule: a prediction matches an annotation strictly within both.

    With `symmetric`, a grasp also matches as its twin, half a turn about its approach axis.
    """

    distance_m: float = 0.025
    angle_deg: float = 30.0
    symmetric: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.distance_m <= 1:
            raise bad_input("distance_m", str(self.distance_m), "above 0 and up to 1 metre")
        if not 0 < self.angle_deg <= 180:
            raise bad_input("angle_deg", str(self.angle_deg), "above 0 and up to 180 degrees")


@dataclass(frozen=True)
class Matches:
    """Whether each ranked prediction matches, and the share of annotations matched up to it."""

    success: Bools
    coverage: Floats


def match(
    centres_m: Any,
    quaternions: Any,
    annotated_centres_m: Any,
    annotated_quaternions: Any,
    rule: Rule | None = None,
) -> Matches:
    """Compare N predictions, best first, with M positive annotations of the same object.

    Centres are (N, 3) and (M, 3). Quaternions are (N, 4) and (M, 4), w first. Arguments may be
    arrays or tensors.
    """
    predictions = as_poses(centres_m, quaternions, "predictions")
    annotations = as_poses(annotated_centres_m, annotated_quaternions, "annotations")
    if not len(annotations):
        raise bad_input("annotations", "none", "at least one positive grasp to compare with")
    return match_poses(predictions, annotations, rule or Rule())


def match_poses(predictions: Floats, annotations: Floats, rule: Rule) -> Matches:
    """`match` on checked (N, 7) and (M, 7) poses, M > 0."""
    count = len(predictions)
    if not count:
        return Matches(np.empty(0, dtype=bool), np.empty(0))
    forms = [predictions, half_turned(predictions)] if rule.symmetric else [predictions]
    probes = np.stack(forms, axis=1).reshape(-1, 7)
    least_dot = math.cos(math.radians(rule.angle_deg) / 2)
    if len(probes) * len(annotations) <= _DENSE_PAIRS:
        matched, first = compare_all(probes, annotations, rule.distance_m, least_dot)
    else:
        from benchgate.grasp.metrics.search import search

        matched, first = search(probes, annotations, rule.distance_m, least_dot)
    newly_covered = np.bincount(first // len(forms), minlength=count + 1)[:count]
    success = np.asarray(matched.reshape(count, -1).any(axis=1))
    return Matches(success, np.cumsum(newly_covered) / len(annotations))


def compare_all(
    probes: Floats, annotations: Floats, distance_m: float, least_dot: float
) -> tuple[Bools, Ints]:
    """Whether each of N probes matches, and each annotation's first matching probe, or N."""
    ours, theirs = probes.T[:, :, None], annotations.T[:, None, :]
    squared_m2 = sum((ours[axis] - theirs[axis]) ** 2 for axis in range(3))
    dots = sum(ours[axis] * theirs[axis] for axis in range(3, 7))
    pairs = (squared_m2 < distance_m * distance_m) & (np.abs(dots) > least_dot)
    return pairs.any(axis=1), np.where(pairs.any(axis=0), pairs.argmax(axis=0), len(probes))
