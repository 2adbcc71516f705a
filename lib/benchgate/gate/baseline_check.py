"""Checking all of a case's metrics against its baseline: which are gated, and why they fail."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from benchgate.gate.comparison import DEFAULT_TOLERANCE, Change, absolute, collapse
from benchgate.gate.pairing import Pair
from benchgate.model.records import CaseRecord, Comparison, Scores
from benchgate.model.wording import quantity, span


@dataclass(frozen=True)
class Tolerances:
    """The metrics in `own` are gated, and so is the headline, by default within `of_headline`.

    The headline is the first of `headlines` that either side has. `guards` fail if they collapse.
    """

    own: Mapping[str, float | str]
    headlines: Sequence[str] = ()
    of_headline: float | str = DEFAULT_TOLERANCE
    guards: Collection[str] = ()
    repeatable: bool = False


class BaselineCheck:
    """Writes each comparison into `record`. With `strict`, a gated metric needs a baseline."""

    def __init__(
        self, baseline: Scores, record: CaseRecord, tolerances: Tolerances, *, strict: bool = False
    ) -> None:
        self._pair, self._record = Pair(baseline, record), record
        self._tolerances, self._strict = tolerances, strict
        # A user's own test may not have been selected, and a time is never compared.
        earlier = {n for n, m in baseline.metrics.items() if not (m.custom or m.volatile)}
        self._names = earlier | {n for n, m in record.metrics.items() if not m.volatile}
        self.headline = next((name for name in tolerances.headlines if name in self._names), None)

    def of_all(self) -> list[str]:
        """An explanation for each regression, the headline's first."""
        gated = {self.headline: self._tolerances.of_headline} if self.headline else {}
        gated |= self._tolerances.own
        names = sorted(self._names | gated.keys(), key=lambda name: (name != self.headline, name))
        return [why for name in names if (why := self.of(name, gated.get(name)))]

    def of(self, name: str, tolerance: float | str | None) -> str | None:
        """Why one metric fails, if it does. Without a tolerance, only a guard's collapse fails."""
        old, new = self._pair.before.metrics.get(name), self._record.metrics.get(name)
        gated, guarded = tolerance is not None, name in self._tolerances.guards
        if old is None:
            if gated and self._strict:
                return f"{name} is missing from the baseline (--bg-strict)"
            if gated:
                self._record.notes.append(f"{name} is not in the baseline, so it was not compared")
            return None
        if new is None:
            return f"{name} is in the baseline and was not measured"
        if (old.unit, old.better, old.statistic) != (new.unit, new.better, new.statistic):
            why = f"{name} is incomparable: its unit or direction changed"
            return why if gated or guarded else None
        values = (
            f"baseline {quantity(old.value, old.unit)}, current {quantity(new.value, new.unit)}"
        )
        if new.better == "neither":  # a signed figure, such as a bias, may not grow in size
            growth = math.inf if new.value is None else abs(new.value) - abs(old.value or 0)
            grew = tolerance is not None and growth > absolute(tolerance, old.value)
            return f"{name} grew: {values}" if grew else None

        change, exact = Change(self._pair, name), self._tolerances.repeatable
        found = change.judge(
            DEFAULT_TOLERANCE if tolerance is None else tolerance, repeatable=exact
        )
        fall = None
        if guarded and not gated:
            fall = collapse(change, self._smallest_collapse(new.unit), repeatable=exact)
        found = new.comparison = fall or found
        found.gated = gated or fall is not None
        if not found.gated or found.verdict != "regressed":
            return None
        verb = "collapsed" if fall else "regressed"
        return "\n  ".join([f"{name} {verb}: {values}", *self._details(found, new.unit)])

    def _smallest_collapse(self, unit: str) -> float:
        """The headline's default tolerance, for a guard in the headline's unit."""
        headline = self._record.metrics.get(self.headline or "")
        if headline is None or headline.unit != unit:
            return 0.0
        return absolute(self._tolerances.of_headline, headline.value)

    def _details(self, found: Comparison, unit: str) -> list[str]:
        evidence = f"95% interval {span(found.interval)}" if found.interval else "no interval"
        worst = f"{self._record.item_noun}s that got worst: {', '.join(found.worst)}"
        return [
            f"change {quantity(found.difference, unit, 4)} ({evidence}), "
            f"tolerance {quantity(found.tolerance, unit, 4)}",
            *found.causes,
            *([worst] if found.worst else []),
        ]
