"""Overlap of boxes, and average precision as COCO defines it and BOP applies it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import compress
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.perception.data import ScoredBox, TrueBox

THRESHOLDS = np.linspace(0.5, 0.95, 10)
MOST_PER_IMAGE = 100

_RECALLS = np.linspace(0, 1, 101)
RIGHT, IGNORED, WRONG = 1, 0, -1
_SCORE = attrgetter("score")


def iou(first: ArrayLike, second: ArrayLike) -> Floats:
    """Intersection over union (A, B) of boxes (A, 4) and (B, 4), each (u0, v0, u1, v1)."""
    return _overlap(np.reshape(first, (-1, 1, 4)).astype(float), np.reshape(second, (1, -1, 4)))


def _overlap(found: Floats, true: Floats, crowd: ArrayLike = False) -> Floats:
    """The IoU of boxes (..., 4) in pairs. With a crowd, the share of the found box inside it."""
    sides = np.minimum(found[..., 2:], true[..., 2:]) - np.maximum(found[..., :2], true[..., :2])
    shared = np.maximum(sides, 0).prod(axis=-1)
    own, other = ((box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (found, true))
    overlap: Floats = shared / np.maximum(np.where(crowd, own, own + other - shared), 1e-300)
    return overlap


@dataclass(frozen=True, eq=False)
class Ranking:
    """One kind's detections, best first, by the `frames` (D,) that they are in.

    Most are wrong at every threshold. The others are at `places` (M,), with `outcomes` (T, M) of 1
    if right, -1 if wrong and 0 if on an ignored box. `wanted` is the frame of each true box.
    """

    frames: Ints
    places: Ints
    outcomes: NDArray[np.int8]
    wanted: Ints

    def average_precision(self, kept: Bools | None = None, at: slice = slice(None)) -> Floats:
        """At some thresholds (T,), on the frames that are `kept`. NaN if they have no true box."""
        outcomes = self.outcomes[at]
        if not (total := len(self.wanted) if kept is None else kept[self.wanted].sum()):
            return np.full(len(outcomes), np.nan)
        counted = np.ones(len(self.frames), bool) if kept is None else kept[self.frames]
        right, ignored = (
            ((outcomes == outcome) & counted[self.places]).cumsum(axis=1)
            for outcome in (RIGHT, IGNORED)
        )
        precision = np.zeros((len(outcomes), len(self.places) + 1))
        precision[:, :-1] = right / np.maximum(counted.cumsum()[self.places] - ignored, 1)
        best = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
        reached = [row.searchsorted(_RECALLS) for row in right / total]
        return np.asarray(np.take_along_axis(best, np.array(reached), axis=1).mean(axis=1))

    def missed(self, count: int) -> Ints:
        """How many true boxes no detection reaches at the lowest threshold, in each frame."""
        found = self.frames[self.places[self.outcomes[0] == RIGHT]]
        return np.bincount(self.wanted, minlength=count) - np.bincount(found, minlength=count)


class _Boxes(NamedTuple):
    """N boxes as arrays. `kinds` are numbers, and `groups` one for each kind in each frame."""

    frames: Ints
    kinds: Ints
    corners: Floats
    groups: Ints

    @classmethod
    def of(cls, frames: list[int], boxes: Sequence[Any], kinds: dict[str, int]) -> "_Boxes":
        numbers = np.array([kinds[one.kind] for one in boxes], dtype=int)
        corners = np.array([one.box for one in boxes], dtype=float).reshape(-1, 4)
        places = np.array(frames, dtype=int)
        return cls(places, numbers, corners, places * len(kinds) + numbers)


def rankings(found: Sequence[ScoredBox], truth: Sequence[Sequence[TrueBox]]) -> dict[str, Ranking]:
    """The ranking of each kind that has a true box. Equal scores keep the order given."""
    scored = sorted({one.kind for boxes in truth for one in boxes if not one.ignored})
    kinds = {kind: number for number, kind in enumerate(scored)}
    listed = [(n, one) for n, boxes in enumerate(truth) for one in boxes if one.kind in kinds]
    true = _Boxes.of([n for n, _ in listed], [one for _, one in listed], kinds)
    ignored, crowd = np.array([(x.ignored, x.crowd) for _, x in listed], bool).reshape(-1, 2).T
    found = sorted((one for one in found if one.kind in kinds), key=_SCORE, reverse=True)
    ranked = _Boxes.of([one.frame for one in found], found, kinds)
    outcomes, counted = _outcomes(ranked, true, ignored, crowd)
    result = {}
    for kind, number in kinds.items():
        own = np.flatnonzero((ranked.kinds == number) & counted)
        places = np.flatnonzero((outcomes[:, own] != WRONG).any(axis=0))
        wanted = true.frames[(true.kinds == number) & ~ignored]
        result[kind] = Ranking(ranked.frames[own], places, outcomes[:, own[places]], wanted)
    return result


def _outcomes(
    found: _Boxes, true: _Boxes, ignored: Bools, crowd: Bools
) -> tuple[NDArray[np.int8], Bools]:
    """The outcomes (T, D) of ranked detections, and which (D,) are among their group's best 100.

    Each takes the free true box that it overlaps most, and an ignored one only if no other fits.
    A crowd stays free. All groups take their first detection at once, then their second, and so on.
    """
    outcomes = np.full((len(THRESHOLDS), len(found.groups)), WRONG, dtype=np.int8)
    free = np.ones((len(THRESHOLDS), len(true.groups)), dtype=bool)
    by_group = np.argsort(found.groups, kind="stable")
    groups = found.groups[by_group]
    starts, ends = (np.searchsorted(groups, true.groups, side) for side in ("left", "right"))
    for turn in range(min(MOST_PER_IMAGE, (ends - starts).max(initial=0))):
        boxes = np.flatnonzero(starts + turn < ends)
        takers = by_group[starts[boxes] + turn]
        overlaps = _overlap(found.corners[takers], true.corners[boxes], crowd[boxes])
        # Each detection's candidates, the best first. Of equal ones COCO takes the later.
        order = np.lexsort((-boxes, -overlaps, ignored[boxes], takers))
        order = order[overlaps[order] >= THRESHOLDS[0]]
        for row, threshold in enumerate(THRESHOLDS):
            fitting = order[free[row, boxes[order]] & (overlaps[order] >= threshold)]
            chosen = fitting[np.diff(takers[fitting], prepend=-1) != 0]
            outcomes[row, takers[chosen]] = np.where(ignored[boxes[chosen]], IGNORED, RIGHT)
            free[row, boxes[chosen]] = crowd[boxes[chosen]]
    counted = np.empty(len(groups), dtype=bool)
    counted[by_group] = np.arange(len(groups)) - np.searchsorted(groups, groups) < MOST_PER_IMAGE
    return outcomes, counted


def confusion(
    found: Sequence[ScoredBox], truth: Sequence[Sequence[TrueBox]], count: int
) -> Counter[tuple[str, str]]:
    """Of the `count` surest detections, those on a true box, by their kind and the box's."""
    pairs = Counter[tuple[str, str]]()
    for one in nlargest(count, found, key=_SCORE):
        overlaps = iou(one.box, [true.box for true in truth[one.frame]])[0]
        under = [true.kind for true in compress(truth[one.frame], overlaps >= THRESHOLDS[0])]
        if under:
            pairs[one.kind, one.kind if one.kind in under else under[0]] += 1
    return pairs
