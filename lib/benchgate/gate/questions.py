"""The four kinds of question that the rules answer, each with the facts that they look at."""

import math
from dataclasses import dataclass
from functools import cached_property

from benchgate.gate.change import FOR_A_GATE, Change, Level
from benchgate.gate.pairing import Pair
from benchgate.gate.terms import DEFAULT_TOLERANCE, Tolerance, absolute
from benchgate.model.entry import Gate
from benchgate.model.records import CaseRecord, MetricRecord

LARGE_SHARE = 0.25
RARE = 0.01


@dataclass(frozen=True)
class Ending:
    """How a case's test ended, apart from its gates. Each text is the reason."""

    error: str | None = None
    gone: str | None = None
    not_run: str | None = None
    skipped: str | None = None
    assertion: str | None = None
    expected_failure: str | None = None
    strict: bool = False


@dataclass(frozen=True)
class Contest:
    """A metric against one rival. `won` is None if the two cannot be compared."""

    won: bool | None
    text: str


@dataclass(frozen=True)
class Limit:
    """Whether a metric meets its gate. With no gate, it must still be finite."""

    name: str
    gate: Gate | None
    record: CaseRecord
    contests: tuple[Contest, ...] = ()

    @property
    def value(self) -> float | None:
        metric = self.record.metrics.get(self.name)
        return metric.value if metric else None

    @property
    def is_outside_limits(self) -> bool:
        return self.gate is not None and self._is_outside(self.gate.min, self.gate.max)

    @property
    def is_missed(self) -> bool:
        lost = not all(contest.won for contest in self.contests)
        return self.gate is not None and bool(
            self.record.ineligible or self.is_outside_limits or lost
        )

    @property
    def is_known_miss(self) -> bool:
        return bool(self.gate and self.gate.known_miss and self.is_missed)

    @property
    def is_past_ceiling(self) -> bool:
        return self.gate is not None and self._is_outside(self.gate.floor, self.gate.ceiling)

    def _is_outside(self, low: float | None, high: float | None) -> bool:
        value = self.value
        if value is None:
            return True
        return (low is not None and value < low) or (high is not None and value > high)


@dataclass(frozen=True)
class Presence:
    """Whether a case, or the metric `name` of it, can be compared with the baseline at all."""

    name: str | None = None
    absent: bool = False
    vanished: bool = False
    custom: bool = False
    incomparable: str | None = None
    strict: bool = False


@dataclass(frozen=True)
class Movement:
    """Whether a metric moved from its baseline.

    With a `tolerance` it is gated. Otherwise a `guard` fails if it collapses, by at least
    `smallest_collapse`, and any other metric is only reported.
    """

    change: Change
    tolerance: Tolerance | None = None
    guard: bool = False
    smallest_collapse: float = 0.0
    repeatable: bool = False
    level: Level = FOR_A_GATE

    @property
    def pair(self) -> Pair:
        return self.change.pair

    @property
    def metric(self) -> MetricRecord:
        return self.change.new

    @property
    def gated(self) -> bool:
        return self.tolerance is not None

    @property
    def signed(self) -> bool:
        """Whether it is a figure, such as a bias, that has no better direction."""
        return self.metric.better == "neither"

    @property
    def allowed(self) -> float:
        tolerance = DEFAULT_TOLERANCE if self.tolerance is None else self.tolerance
        return absolute(tolerance, self.change.old.value)

    @property
    def is_within_tolerance(self) -> bool:
        return abs(self.change.loss) <= self.allowed + self.rounding

    @property
    def rounding(self) -> float:
        """What the order of summation alone can change."""
        return 1e-9 * abs(self.change.old.value or 0)

    @property
    def nothing_is_random(self) -> bool:
        return self.repeatable or self.change.repeats

    @property
    def growth(self) -> float:
        """How much a signed figure grew in size."""
        old, new = self.change.old.value, self.metric.value
        return math.inf if new is None else abs(new) - abs(old or 0)

    @property
    def is_large(self) -> bool:
        """Whether the loss is over a quarter of the baseline, and twice what is allowed."""
        share = LARGE_SHARE * abs(self.change.old.value or 0)
        return self.change.loss > max(share, 2 * self.allowed)

    def collapse_from(self, value: float | None) -> float:
        """The loss at which a guard collapses: a quarter of a good value, or all of a bad one."""
        share = LARGE_SHARE if self.metric.better == "higher" else 1.0
        return max(share * abs(value or 0), self.smallest_collapse)

    @cached_property
    def lost_items(self) -> list[str]:
        return self.pair.vanished(self.change.name)

    @cached_property
    def ruined_group(self) -> str:
        """Retraining and chaos move single groups far more than their mean, so it is left out."""
        if (self.change.seeds or self.pair.after.chaotic) and not self.nothing_is_random:
            return ""
        return self.change.ruined_group(self.allowed)

    @property
    def margin(self) -> float:
        """Half the width of the change's interval, or of one since the anchor if that was wider."""
        evidence, anchor = self.change.evidence, self.change.old.anchor
        own = 0.0 if evidence is None or self.nothing_is_random else evidence.margin
        return max(own if math.isfinite(own) else 0.0, anchor.margin if anchor else 0.0)

    @property
    def total_loss(self) -> float:
        """The loss since the anchor: the best value since a regression was last accepted."""
        old = self.change.old
        if old.anchor is None or old.value is None:
            return self.change.loss
        return self.change.loss + old.worse_sign * (old.value - old.anchor.value)

    @property
    def has_drifted(self) -> bool:
        """Whether this loss and those that earlier updates took in add up to a regression."""
        anchor = self.change.old.anchor
        if anchor is None or self.change.loss <= self.rounding:
            return False
        if self.tolerance is not None:
            allowed = absolute(self.tolerance, anchor.value)
        elif self.guard:
            allowed = max(self.collapse_from(anchor.value), RARE if self.change.is_rate else 0.0)
        else:
            return False
        # The best of several runs was a lucky one, so ask for twice the usual evidence.
        return self.total_loss > max(allowed, 2 * self.margin) + self.rounding
