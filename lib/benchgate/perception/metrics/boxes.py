"""Overlap of boxes, and average precision as COCO defines it and BOP applies it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.perception.data import ScoredBox, TrueBox

THRESHOLDS = np.linspace(0.5, 0.95, 10)
MOST_PER_IMAGE = 100

_RECALLS = np.linspace(0, 1, 101)


def iou(first: ArrayLike, second: ArrayLike) -> Floats:
    """Intersection over union (A, B) of boxes (A, 4) and (B, 4), each (u0, v0, u1, v1)."""
    a, b = np.reshape(first, (-1, 1, 4)).astype(float), np.reshape(second, (1, -1, 4))
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides, 0).prod(axis=2)
    union = sum((box[..., 2:] - box[..., :2]).prod(axis=2) for box in (a, b)) - shared
    overlap: Floats = shared / np.maximum(union, 1e-300)
    return overlap


@dataclass(frozen=True, eq=False)
class Ranking:
    """One kind's D detections, best first, and whether each is right at each threshold (T, D).

    One on an ignored box is neither right nor wrong. `wanted` counts each frame's true boxes.
    """

    frames: Ints
    right: Bools
    wrong: Bools
    wanted: Floats

    def average_precision(self, weights: Floats | None = None) -> Floats:
        """At each threshold (T,), or NaN with no true box. `weights` count each frame so often."""
        weights = np.ones(len(self.wanted)) if weights is None else weights
        if not (total := weights @ self.wanted):
            return np.full(len(THRESHOLDS), np.nan)
        right, wrong = ((x * weights[self.frames]).cumsum(axis=1) for x in (self.right, self.wrong))
        precision = np.pad(right / np.maximum(right + wrong, 1), ((0, 0), (0, 1)))
        best = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        reached = (np.searchsorted(row / total, _RECALLS) for row in right)
        return np.array([row[at].mean() for row, at in zip(best, reached, strict=True)])


def rankings(found: Sequence[ScoredBox], truth: Sequence[Sequence[TrueBox]]) -> dict[str, Ranking]:
    """The ranking of each kind that has a true box. Equal scores keep the order given."""
    ranked = sorted(found, key=lambda one: -one.score)
    ranks: dict[tuple[str, int], list[int]] = defaultdict(list)
    for rank, one in enumerate(ranked):
        ranks[one.kind, one.frame].append(rank)
    result = {}
    for kind in sorted({true.kind for boxes in truth for true in boxes if not true.ignored}):
        own = [[true for true in boxes if true.kind == kind] for boxes in truth]
        kept = [ranks[kind, frame][:MOST_PER_IMAGE] for frame in range(len(truth))]
        outcomes = np.hstack([*map(_outcomes, ([ranked[r] for r in some] for some in kept), own)])
        order = np.argsort(np.concatenate(kept))
        frames = np.repeat(np.arange(len(kept)), [*map(len, kept)])[order]
        wanted = np.array([sum(not true.ignored for true in boxes) for boxes in own], dtype=float)
        result[kind] = Ranking(frames, outcomes[:, order] > 0, outcomes[:, order] < 0, wanted)
    return result


def _outcomes(found: Sequence[ScoredBox], truth: Sequence[TrueBox]) -> Ints:
    """For each threshold and detection (T, D): 1 if right, -1 if wrong, 0 if on an ignored box."""
    outcomes = np.full((len(THRESHOLDS), len(found)), -1)
    if not (found and truth):
        return outcomes
    overlaps = iou([one.box for one in found], [true.box for true in truth])
    counts = np.array([not true.ignored for true in truth])
    free = np.ones((len(THRESHOLDS), len(truth)), dtype=bool)
    for index in np.flatnonzero(overlaps.max(axis=1) >= THRESHOLDS[0]):
        fits = free & (overlaps[index] >= THRESHOLDS[:, None])
        merit = np.where(fits, overlaps[index] + 2 * counts, -1)  # an ignored box comes last
        rows = np.flatnonzero(fits.any(axis=1))
        taken = len(truth) - 1 - merit[rows, ::-1].argmax(axis=1)
        outcomes[rows, index], free[rows, taken] = counts[taken], False
    return outcomes
