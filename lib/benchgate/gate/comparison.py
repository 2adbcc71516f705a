"""The verdict on one metric against an earlier value of it. docs/gates.md states the rules."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from benchgate.gate.pairing import Pair
from benchgate.gate.scatter import Scatter
from benchgate.gate.statistics import MIN_ITEMS, Evidence, difference, sign_test_p
from benchgate.model.records import Comparison, MetricRecord, Sample, Verdict
from benchgate.model.wording import listing, number

DEFAULT_TOLERANCE = "2%"
WORST_SHOWN = 3

_LEAST_SIGMAS = 2.0
_SIGMAS_AMONG_TIES = 1.75
_LARGE_SHARE = 0.1
_HUGE_FACTOR = 5.0
_HUGE_IN_A_RATE = 0.1


class _Proof(NamedTuple):
    """The one-sided level of the paired test, and the standard errors that a large loss needs.

    A recording has few blocks, so a test on them would have no power at the usual level.
    """

    level: float
    level_of_blocks: float
    sigmas: float


_FOR_A_GATE = _Proof(0.025, 0.05, 2.65)
_FOR_A_GUARD = _Proof(0.002, 0.002, 3.3)  # a case has several guards, and their false alarms add up


def absolute(tolerance: float | str, baseline: float | None) -> float:
    """A tolerance such as "2%" in the metric's own unit."""
    if isinstance(tolerance, str):
        return float(tolerance.removesuffix("%")) / 100 * abs(baseline or 0)
    return tolerance


@dataclass(frozen=True)
class Change:
    """What became of one metric that both sides of a pair have."""

    pair: Pair
    name: str
    proof: _Proof = _FOR_A_GATE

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
        return self.new.worse_sign * self.difference

    @property
    def is_rate(self) -> bool:
        values = (self.old.value or 0, self.new.value or 0)
        return not self.new.unit and all(0 <= value <= 1 for value in values)

    @cached_property
    def samples(self) -> tuple[Sample, Sample] | None:
        return self.pair.samples(self.name) if self.pair.ids else None

    @cached_property
    def evidence(self) -> Evidence | None:
        """The paired test over groups, if there are enough of them."""
        if self.samples is None:
            return None
        return difference(*self.samples, self.new.statistic, self.pair.groups)

    @property
    def interval(self) -> list[float | None] | None:
        return None if self.evidence is None else [self.evidence.low, self.evidence.high]

    def is_significant(self) -> bool:
        """Whether the paired test, or for a large change the items' scatter, rules out noise."""
        scatter = self._scatter(math.copysign(1, self.difference))
        sigmas = 0.0 if scatter is None else scatter.sigmas
        if self.evidence is not None:
            p = self.evidence.p_above if self.difference > 0 else self.evidence.p_below
            level = self.proof.level_of_blocks if self.pair.after.overlapping else self.proof.level
            # A few shapes can agree by luck, more closely than their counts of grasps warrant.
            if p < level and (self.new.trials is None or sigmas >= _LEAST_SIGMAS):
                return True
            if abs(self.difference) <= _LARGE_SHARE * abs(self.old.value or 0):
                return False
        return sigmas >= self.proof.sigmas

    def judge(self, tolerance: float | str, *, repeatable: bool = False) -> Comparison:
        """With `repeatable`, nothing is put down to noise."""
        allowed = absolute(tolerance, self.old.value)
        verdict: Verdict = "unchanged"
        if abs(self.loss) > allowed + 1e-9 * abs(self.old.value or 0):  # summation order
            real = repeatable or not self._could_be_noise()
            if self.loss > 0:
                verdict = "regressed" if real else "inconclusive"
            else:
                verdict = "improved" if real else "better_inconclusive"
        causes = self._hidden_losses(allowed)
        worst = self._most_worsened()
        return Comparison(
            verdict="regressed" if causes else verdict,
            baseline=self.old.value,
            difference=self.difference,
            interval=self.interval,
            tolerance=allowed,
            causes=causes,
            worst=list(worst.values()),
            worst_ids=list(worst),
        )

    @property
    def is_too_small(self) -> bool:
        """Whether there are too few items to show any noise."""
        new = self.samples[1] if self.samples else None
        return bool(new and new.trials is None and np.count_nonzero(new.weights) < MIN_ITEMS)

    @cached_property
    def repeats(self) -> bool:
        """Whether the items show that nothing in the method is random.

        Ties at 0 or 1 show it only if all changes go one way, by more than a stray grasp or two.
        """
        if self.samples is None or not self.pair.mostly_repeats(self.name, at_the_ends_too=True):
            return False
        if self.pair.mostly_repeats(self.name, at_the_ends_too=False):
            return True
        scatter = Scatter.of(*self.samples, math.copysign(1, self.difference))
        one_way = not (scatter.losses < 0).any()
        return one_way and (self.new.trials is None or scatter.sigmas >= _SIGMAS_AMONG_TIES)

    def _could_be_noise(self) -> bool:
        """A lack of evidence excuses nothing."""
        if self.samples is None or self.is_too_small or self.repeats:
            return False
        if self.old.value is None or self.new.value is None:
            return self.proof is _FOR_A_GUARD and self._is_a_stray_miss(*self.samples)
        testable = self.evidence is not None or self.new.statistic == "mean"
        return testable and not (
            self._is_huge(self.old.value, self.new.value) or self.is_significant()
        )

    def _is_huge(self, old: float, new: float) -> bool:
        if self.new.trials or (self.is_rate and abs(new - old) < _HUGE_IN_A_RATE):
            return False  # counts of rare events do change fivefold by chance
        return 0 <= _HUGE_FACTOR * min(old, new) <= max(old, new)

    def _is_a_stray_miss(self, old: Sample, new: Sample) -> bool:
        """One miss in twenty makes a p95 infinite, so count the items that are far off instead."""
        far = _HUGE_FACTOR * (self.old.value or 0)
        before, after = (int((side.values[side.attempted] > far).sum()) for side in (old, new))
        more = after - before
        return self.new.statistic == "p95" and bool(
            more < max(2, _LARGE_SHARE * new.attempted.sum())
        )

    def _scatter(self, worse_sign: float) -> Scatter | None:
        if self.samples is None or self.new.statistic == "median":
            return None
        return Scatter.of(*self.samples, worse_sign)

    def _hidden_losses(self, allowed: float) -> list[str]:
        """Losses that count however little they move the summary."""
        causes, noun = [], self.pair.after.item_noun
        if gone := self.pair.vanished(self.name):
            causes.append(f"{len(gone)} {noun}(s) vanished: {listing(gone)}")
        if self.samples is None or (self.samples[0].values == self.samples[1].values).all():
            return causes
        old, new = self.samples
        counted = (old.weights > 0) & (new.weights > 0)
        had, has = np.isfinite(old.values[counted]), np.isfinite(new.values[counted])
        if sign_test_p(lost := int((had & ~has).sum()), int((has & ~had).sum())) < 0.05:
            causes.append(f"{lost} {noun}s that had an answer now have none")
        if self.new.statistic == "mean" and (scatter := self._scatter(self.new.worse_sign)):
            overlapping = self.pair.after.overlapping
            if group := scatter.collapsed_group(self.pair.ids, allowed, overlapping=overlapping):
                causes.append(f"{noun}{'s' * overlapping} {group}")
        return causes

    def _most_worsened(self) -> dict[str, str]:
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


def collapse(change: Change, smallest: float, *, repeatable: bool) -> Comparison | None:
    """A guard's verdict, if it lost a quarter of a good value or doubled a bad one.

    A change below `smallest` is no collapse, however near zero the baseline was. Where a few
    random items cannot show their noise, it takes twice as much.
    """
    share = 0.25 if change.new.better == "higher" else 1.0
    if change.is_too_small and not (repeatable or change.repeats):
        share *= 2
    allowed = max(share * abs(change.old.value or 0), 0.01 if change.is_rate else smallest)
    if change.loss <= allowed:
        return None
    found = replace(change, proof=_FOR_A_GUARD).judge(allowed, repeatable=repeatable)
    return found if found.verdict == "regressed" else None
