"""Pairs of agents that share a scene, where the agents of many scenes lie along one axis."""

from collections.abc import Iterator

import numpy as np

from benchgate.model.arrays import Ints


def starts_of(sizes: Ints) -> Ints:
    """The index of each scene's first agent."""
    return np.cumsum(sizes) - sizes


def pairs(sizes: Ints, most: int, *, ordered: bool) -> Iterator[tuple[Ints, Ints]]:
    """Indices (i, j) of two agents of one scene, `most` at a time. Unless `ordered`, i < j."""
    agents = np.arange(sizes.sum())
    later = np.repeat(np.cumsum(sizes), sizes) - agents - 1
    ends = np.cumsum(later)
    for start in range(0, int(ends[-1]), max(1, most)):
        numbers = np.arange(start, min(start + max(1, most), ends[-1]))
        first = ends.searchsorted(numbers, side="right")
        second = first + ends[first] - numbers
        yield first, second
        if ordered:
            yield second, first
