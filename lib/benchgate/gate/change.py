"""How one metric changed between two sets of scores, and the evidence that it is not noise."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchgate.gate.pairing import Pair
from benchgate.gate.scatter import Scatter
from benchgate.gate.statistics import (
    MIN_ITEMS,
    Evidence,
    difference,
    jackknife,
    over_seeds,
    sign_test_p,
)
from benchgate.model.arrays import Floats
from benchgate.model.records import MetricRecord, Sample
from benchgate.model.wording import number

WORST_SHOWN = 3


class Level(NamedTuple):
    """The evidence that is asked: a one-sided p-value, or standard errors of the items' scatter."""

    p: float
    sigmas: float


FOR_A_GATE = Level(0.025, 2.65)
FOR_A_GUARD = Level(0.002, 3.3)  # a case has several guards, and their false alarms add up

# A few shapes can agree by luck, more closely than their counts of grasps warrant.
_SIGMAS_OF_COUNTS = 1.75


@dataclass(frozen=True)
class Change:
    """A metric that both sides of a pair have."""

    pair: Pair
    name: str

    @property
    def old(self) -> MetricRecord:
        return self.pair.before.metrics[self.name]

    @property
    def new(self) -> MetricRecord:
        return self.pair.after.metrics[self.name]

    @property
    def difference(self) -> float:
        """The new value minus the old. A value that is not finite is the worst possible."""
        old, new = self.old.value, self.new.value
        worst = self.new.worse_sign * math.inf
        if old == new:
            return 0.0
        return (worst if new is None else new) - (worst if old is None else old)

    @property
    def loss(self) -> float:
        """The change for the worse. A gain is negative."""
        return self.new.worse_sign * self.difference

    @property
    def is_rate(self) -> bool:
        values = (self.old.value or 0, self.new.value or 0)
        return not self.new.unit and all(0 <= value <= 1 for value in values)

    @cached_property
    def samples(self) -> tuple[Sample, Sample] | None:
        return self.pair.samples(self.name) if self.pair.ids else None

    @cached_property
    def seeds(self) -> tuple[Floats, Floats] | None:
        """Each side's values by seed, if they have a spread to measure the change by."""
        old, new = (side.distinct_runs(self.name) for side in (self.pair.before, self.pair.after))
        finite = np.isfinite(old).all() and np.isfinite(new).all()
        return (old, new) if finite and (np.ptp(old) or np.ptp(new)) else None

    @cached_property
    def evidence(self) -> Evidence | None:
        """The test over seeds or, without those, the paired test over groups of items."""
        if self.seeds:
            return over_seeds(*self.seeds)
        if self.samples:
            return difference(*self.samples, self.new.statistic, self.pair.groups)
        old, new = self.old.without, self.new.without
        if old and new and len(old) == len(new):
            return jackknife(self.difference, np.array(new, float) - np.array(old, float))
        return None

    @property
    def interval(self) -> list[float | None] | None:
        return None if self.evidence is None else [self.evidence.low, self.evidence.high]

    @property
    def has_noise_measure(self) -> bool:
        """Whether both values are finite and there are seeds, counted grasps or enough items."""
        if self.old.value is None or self.new.value is None:
            return False
        if self.seeds or self.new.trials is not None:
            return True
        if self.samples is None:
            return self.evidence is not None and len(self.new.without or ()) >= MIN_ITEMS
        return bool(np.count_nonzero(self.samples[1].weights) >= MIN_ITEMS)

    @cached_property
    def repeats(self) -> bool:
        """Whether the items show that nothing in the method is random.

        A random method also ties on items that always succeed or always fail. Such ties show it
        only if all the changes go one way, by more than a stray grasp or two.
        """
        if self.pair.after.chaotic or not self.pair.mostly_repeats(
            self.name, whole_numbers_too=True
        ):
            return False
        if self.pair.mostly_repeats(self.name, whole_numbers_too=False):
            return True
        return bool(self._scatter and (self._scatter.losses >= 0).all() and self.counts_differ)

    def groups_agree(self, level: Level) -> bool:
        """Whether the test in `evidence` rejects chance."""
        if self.evidence is None:
            return False
        p = self.evidence.p_above if self.difference > 0 else self.evidence.p_below
        return p < level.p and bool(self.seeds or self.counts_differ)

    def is_beyond_scatter(self, level: Level) -> bool:
        """The scatter is that of a mean, so it must say more to speak for a median or a p95."""
        sigmas = level.sigmas if self.new.statistic == "mean" else FOR_A_GUARD.sigmas
        return self._scatter is not None and self._scatter.sigmas >= sigmas

    def other_seeds_agree(self) -> bool:
        """Whether a loss is beyond doubt once the wildest seed is left out of the spread."""
        if not self.seeds or self.loss <= 0:
            return False
        evidence = over_seeds(*self.seeds, without_the_wildest=True)
        return bool(evidence and min(evidence.p_above, evidence.p_below) < FOR_A_GUARD.p)

    def more_items_worsen_than_improve(self, level: Level) -> bool:
        """A sign test, by which rare events are judged: they are counted and not averaged."""
        if self._scatter is None:
            return False
        losses = self._scatter.losses
        return sign_test_p(int((losses > 0).sum()), int((losses < 0).sum())) < level.p

    def more_items_beyond(self, limit: float) -> float:
        """How many more of a run's items have a value above `limit` than before."""
        if self.samples is None:
            return math.inf
        old, new = (
            (sample.values[sample.attempted] > limit).sum() / max(1, len(metric.by_seed))
            for sample, metric in zip(self.samples, (self.old, self.new), strict=True)
        )
        return float(new - old)

    @cached_property
    def lost_answers(self) -> int:
        """How many items had an answer and now have none, if that is more than chance."""
        # An item has no answer if any seed has none, so more seeds alone would lose some.
        if self.samples is None or len(self.new.by_seed) > max(1, len(self.old.by_seed)):
            return 0
        old, new = self.samples
        counted = (old.weights > 0) & (new.weights > 0)
        had, has = np.isfinite(old.values[counted]), np.isfinite(new.values[counted])
        lost, gained = int((had & ~has).sum()), int((has & ~had).sum())
        return lost if sign_test_p(lost, gained) < 2 * FOR_A_GATE.p else 0

    def ruined_group(self, tolerance: float) -> str:
        """The shape, scene or run of windows that lost half, far beyond its scatter, if any did."""
        if self.samples is None or self.new.statistic != "mean":
            return ""
        scatter = Scatter.of(*self.samples, self.new.worse_sign)
        return scatter.ruined_group(self.pair.ids, tolerance, self.pair.after.overlapping)

    def most_worsened(self) -> dict[str, str]:
        """By id, the few items that lost most, each with its old and new value."""
        if self.samples is None:
            return {}
        (old, new), ids = self.samples, self.pair.ids
        with np.errstate(invalid="ignore"):
            loss = self.new.worse_sign * (new.values - old.values)
        worse = np.flatnonzero((loss > 0) & (old.weights > 0) & (new.weights > 0))
        order = worse[np.argsort(-loss[worse], kind="stable")][:WORST_SHOWN]
        return {
            ids[i]: f"{ids[i]} ({number(old.values[i])} -> {number(new.values[i])})" for i in order
        }

    @cached_property
    def _scatter(self) -> Scatter | None:
        """The items' changes, as losses where they go the way that the summary went."""
        if self.samples is None:
            return None
        return Scatter.of(*self.samples, math.copysign(1, self.difference))

    @property
    def counts_differ(self) -> bool:
        """Whether more than a stray grasp or two changed, where grasps are counted."""
        if self.new.trials is None or self._scatter is None:
            return True
        return self._scatter.sigmas >= _SIGMAS_OF_COUNTS
