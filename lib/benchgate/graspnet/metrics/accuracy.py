"""Precision by rank and friction, as GraspNet-1Billion defines it (Fang et al., CVPR 2020)."""

import numpy as np

from benchgate.graspnet.data import FRICTIONS
from benchgate.model.arrays import Bools, Floats, Ints

AT_04, AT_08 = FRICTIONS.index(0.4), FRICTIONS.index(0.8)


def accuracy(friction: Floats, ranks: int | None = None) -> Floats:
    """(..., K) friction scores to (..., ranks, 6): the share of the first k that hold at each.

    A score of -1 never holds, and neither does a rank beyond K. AP is the mean of it all.
    """
    ranks = friction.shape[-1] if ranks is None else ranks
    scores = np.full((*friction.shape[:-1], ranks, 1), -1.0)
    scores[..., : friction.shape[-1], 0] = friction[..., :ranks]
    holds = (scores > 0) & (scores <= FRICTIONS)
    shares: Floats = np.cumsum(holds, axis=-2) / np.arange(1, ranks + 1)[:, None]
    return shares


def successes(friction: Floats) -> Bools:
    """The grasps that hold at a friction of 0.8."""
    return (friction > 0) & (friction <= FRICTIONS[AT_08])


def objects_covered(friction: Floats, objects: Ints, count: int) -> Floats:
    """(V, K) scores and owners to (V,): the share of `count` objects that have a success."""
    covered = np.zeros((len(friction), count))
    views, ranks = np.nonzero(successes(friction))
    covered[views, objects[views, ranks]] = 1
    shares: Floats = covered.mean(axis=1)
    return shares
