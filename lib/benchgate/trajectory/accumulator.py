"""The suite's metrics for a training loop, a padded batch at a time."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.trajectory.formats.padded import read_padded
from benchgate.trajectory.metrics.scores import Scores
from benchgate.trajectory.metrics.scoring import score_scenes
from benchgate.trajectory.verification.origins import CENTRED, OriginCheck


class Accumulator:
    """Running metrics over batches, pooled as a suite pools scenes. It needs no torch.

    `radius` and `miss_threshold` are in the unit of the positions. `axes` declares the order of
    the samples' axes, and `horizons` are steps up to which ADE and FDE are also given.
    """

    def __init__(
        self,
        *,
        radius: float = 0.1,
        miss_threshold: float = 2.0,
        axes: str | None = None,
        horizons: Sequence[int] = (),
    ) -> None:
        for name, length in (("radius", radius), ("miss_threshold", miss_threshold)):
            if not 0 < length < np.inf:
                raise bad_input(name, str(length), "a positive number")
        self._lengths, self._axes, self._horizons = (radius, miss_threshold), axes, horizons
        self.reset()

    def reset(self) -> None:
        self._parts: list[Scores] = []
        self._origins = OriginCheck()
        self._form: str | None = None

    def update(self, samples: Any, truth: Any, mask: Any = None, probabilities: Any = None) -> None:
        """Add `samples` (B, K, N, T, 2) with their `truth` (B, N, T, 2), or one scene without B.

        `mask`, (B, N) or (B, N, T), is true where there is something to score. `probabilities`
        are (B, K), or (B, K, N) if each agent has its own.
        """
        scenes = read_padded(samples, truth, mask, probabilities, self._axes)
        count, _, steps, _ = scenes.samples.shape
        having = "without" if probabilities is None else "with"
        form = f"{count} samples of {steps} steps, {having} probabilities"
        if self._form not in (None, form):
            raise bad_input("samples", form, f"{self._form}, as in earlier batches")
        if not all(step in range(1, steps + 1) for step in self._horizons):
            raise bad_input("horizons", str(self._horizons), f"steps from 1 to {steps}")
        self._form = form
        if scenes.ids:
            self._origins.add(scenes)
            self._parts.append(score_scenes(scenes, *self._lengths, horizons=self._horizons))

    def merge(self, *others: "Accumulator") -> Self:
        """Add the batches of other accumulators, such as those of other processes, to this one."""
        every: list[Accumulator] = [self, *others]
        if len(set(map(id, every))) < len(every):
            raise bad_input("merge", "an accumulator twice", "each once")
        if len({(*one._lengths, *one._horizons) for one in every}) > 1:
            raise bad_input("merge", "another radius, miss_threshold or horizons", "the same")
        if len(forms := {one._form for one in every if one._form}) > 1:
            raise bad_input("merge", " and ".join(sorted(forms)), "the same in all")
        self._form = min(forms, default=None)
        for other in others:
            self._parts += other._parts
            self._origins.agents += other._origins.agents
            self._origins.at_origin += other._origins.at_origin
        return self

    def compute(self) -> dict[str, float]:
        """Each metric over all the scenes so far, under its name in a suite."""
        scores = self._scores()
        if self._origins.centred:
            warnings.warn(CENTRED, stacklevel=2)
            scores = scores.without_collisions()
        if len(scores.members) == 1:
            return {name: float(values[0, 0]) for name, values in scores.values.items()}
        return {name: float(scores.pooled(name)[0]) for name in scores.values}

    def by_step(self) -> dict[str, Floats]:
        """The (T,) mean error at each step, as in `Evaluation.by_step`."""
        return self._scores().by_step()

    def _scores(self) -> Scores:
        if not self._parts:
            raise bad_input("mask", "no agent to score", "a batch with a valid step")
        return Scores.joined(self._parts)
