"""The protocol of a method: a query in, samples and their probabilities out."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded


class Own(NamedTuple):
    """How to call a user's own method: the folder of its module, its keywords, and its seed."""

    folder: Path
    options: Mapping[str, Any] = {}
    seed: int | None = None


class Query(NamedTuple):
    """What a method is told: (N, O, 2) observed positions, in units of `m_per_unit` metres."""

    scene: str
    observed: Floats
    steps: int
    samples: int
    seed: int
    m_per_unit: float
    axes: str | None = None

    @property
    def rng(self) -> "np.random.Generator":
        return seeded(self.seed, self.scene)


Forecast = tuple[Floats, Floats | None]
"""(K, N, T, 2) samples, and their (N, K) probabilities if the method has any."""

Forecaster = Callable[[Query], Forecast]
