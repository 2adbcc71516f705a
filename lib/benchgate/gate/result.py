"""What a test gets from a fixture: one case's metrics, already judged."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from benchgate.gate.baseline_check import BaselineCheck, Tolerances
from benchgate.gate.comparison import DEFAULT_TOLERANCE
from benchgate.gate.pairing import samples_note, why_incomparable
from benchgate.gate.recording import case_record, metric_record
from benchgate.gate.thresholds import against_rival, explain_miss, within_limits
from benchgate.model.arrays import Floats, as_array
from benchgate.model.entry import Gate
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.model.figures import Better
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import Metric
from benchgate.model.records import Scores, Threshold

Rivals = Mapping[str, Scores | str]
"""The cases of one entry by key: each one's scores, or why it has none."""


@dataclass(frozen=True)
class Policy:
    """The options of a run that bear on verdicts. `updating` sets the baseline aside."""

    strict: bool = False
    updating: bool = False
    tolerance_only: bool = False


@dataclass(frozen=True)
class Rules:
    """What a case is judged by.

    The first of `headlines` that either side has is gated within `tolerance`, unless its own gate
    has one. `defaults` are the gates that a test's `limit` may replace. `rivals` holds the cases of
    each entry that a gate's `beats` names.
    """

    gates: Mapping[str, Gate]
    headlines: Sequence[str]
    tolerance: float | str
    guards: Collection[str] = ()
    defaults: Collection[str] = ()
    repeatable: bool = False
    rivals: Mapping[str, Rivals] = field(default_factory=dict)


class Result:
    """A measured case.

    `missed_thresholds` and `regressions` hold one explanation per failed gate, and
    `known_misses` one per threshold that was missed as expected.
    """

    def __init__(
        self,
        key: str,
        measurement: Measurement,
        *,
        baseline: Scores | None = None,
        policy: Policy | None = None,
        accept_command: str = "run again with --bg-update-baseline",
        test: str | None = None,
    ) -> None:
        self.key = key
        self.regressions: list[str] = []
        self.case_record = case_record(measurement)
        self.case_record.tests = [test] if test else []
        self.accept_command, self._test = accept_command, test
        self._missed: dict[str, str] = {}
        self._excused: dict[str, str] = {}
        self._items = measurement.items
        self._metrics = dict(measurement.metrics)
        self._policy = policy or Policy()
        self._rules = Rules({}, (), DEFAULT_TOLERANCE)
        self._baseline = self._comparable(baseline)

    def __repr__(self) -> str:
        return f"<{self.key}>"

    @property
    def metrics(self) -> dict[str, float]:
        """Every measured metric's value."""
        return {name: float(metric.value) for name, metric in self._metrics.items()}

    @property
    def items(self) -> list[str]:
        """The ids of the shapes, scenes or frames."""
        return list(self._items.ids)

    @property
    def headline(self) -> str:
        """The name of the metric that is always gated against the baseline."""
        return self.case_record.headline or ""

    @property
    def missed_thresholds(self) -> list[str]:
        return list(self._missed.values())

    @property
    def known_misses(self) -> list[str]:
        return list(self._excused.values())

    def metric(self, name: str) -> float:
        if name not in self._metrics:
            raise InputError(f"{self.key}: {name} was not measured; {suggest(name, self._metrics)}")
        return float(self._metrics[name].value)

    def limit(self, name: str, default: float | None = None) -> float:
        """The worst value allowed: the suite entry's own limit if it has one, or else `default`.

        It is infinite where there is none, and for a known miss, which ends as an xfail.
        """
        self.metric(name)
        end = "min" if self._metrics[name].better == "higher" else "max"
        gate = self._rules.gates.get(name)
        if default is not None and (name in self._rules.defaults or not (gate and gate.limits)):
            gate = (
                gate.model_copy(update={end: default})
                if gate
                else Gate.model_validate({end: default})
            )
            self._check_threshold(name, gate)
        bound: float | None = getattr(gate, end, None)
        if bound is None or name in self._excused:
            return -math.inf if end == "min" else math.inf
        return bound

    def meets_other_thresholds(self) -> bool:
        """Whether every limit and `beats` in the suite entry's gates is met, or a known miss."""
        return not self._missed

    def holds_its_baseline(self) -> bool:
        return not self.regressions

    def per_item(self, name: str) -> Floats:
        """A metric's value on each of `items`; NaN where the item does not count."""
        known = {key: m for key, m in self._metrics.items() if m.values is not None}
        if name not in known:
            raise InputError(f"{self.key}: no per-item metric {name!r}; {suggest(name, known)}")
        values, weights = np.array(known[name].values), known[name].weights
        return values if weights is None else np.where(weights > 0, values, np.nan)

    def record(
        self,
        name: str,
        value: ArrayLike,
        *,
        better: Better,
        unit: str = "",
        min: float | None = None,
        max: float | None = None,
        tolerance: float | str | None = None,
    ) -> None:
        """Add a metric of your own: one number, or one per item, which are then averaged."""
        where, values = f"{self.key}, metric {name!r}", as_array(value, name).astype(np.float64)
        if name in self._metrics:
            raise bad_input(where, "a name that is taken", "a new name")
        if better not in ("lower", "higher"):
            raise bad_input(where, f"better={better!r}", "'lower' or 'higher'")
        if values.shape not in ((), (len(self.items),)):
            raise bad_input(
                where, f"shape {values.shape}", f"a number or {len(self.items)} of them"
            )
        try:
            gated = (min, max, tolerance) != (None, None, None)
            gate = Gate(min=min, max=max, tolerance=tolerance) if gated else None
        except ValidationError as error:
            raise InputError(f"{where}: {error.errors()[0]['msg']}") from None
        metric = Metric.of_items(np.atleast_1d(values), unit, better)
        self._metrics[name] = metric if values.ndim else replace(metric, values=None)
        recorded = metric_record(self._metrics[name], self._items)
        self.case_record.metrics[name] = recorded.model_copy(
            update={"custom": True, "test": self._test, "tolerance": tolerance}
        )
        self._check_threshold(name, gate)
        if (check := self._baseline_check({})) and (why := check.of(name, tolerance)):
            self.regressions.append(why)

    def finish(self) -> None:
        """Once the test has ended: what it recorded for the baseline must be recorded again."""
        for name, metric in self._baseline.metrics.items() if self._baseline else ():
            if metric.test and metric.test == self._test and name not in self._metrics:
                self.regressions.append(f"{name} is in the baseline and was not recorded")

    def explain(self) -> str:
        """Why the case fails, and how to accept the change if that would make it pass."""
        lines = [f"{self.key} failed", *self.missed_thresholds, *self.regressions]
        if self.regressions and not self._missed:
            lines.append(f"to accept the change: {self.accept_command}")
        return "\n".join(lines)

    def judge(self, rules: Rules) -> None:
        self._rules, record = rules, self.case_record
        own = {n: gate.tolerance for n, gate in rules.gates.items() if gate.tolerance is not None}
        for name in own.keys() & record.metrics.keys():
            record.metrics[name].tolerance = own[name]
        record.repeatable = rules.repeatable
        record.headline = next((name for name in rules.headlines if name in self._metrics), None)
        if check := self._baseline_check(own):
            self.regressions += check.of_all()
        for name, gate in rules.gates.items():
            self._check_threshold(name, gate)
        if record.headline and record.headline not in rules.gates:
            self._check_threshold(record.headline, None)

    def _baseline_check(self, own: Mapping[str, float | str]) -> BaselineCheck | None:
        if self._baseline is None:
            return None
        rules, exact = self._rules, self._rules.repeatable or self._policy.tolerance_only
        tolerances = Tolerances(own, rules.headlines, rules.tolerance, rules.guards, exact)
        strict = self._policy.strict
        return BaselineCheck(self._baseline, self.case_record, tolerances, strict=strict)

    def _comparable(self, baseline: Scores | None) -> Scores | None:
        if self._policy.updating:
            return None
        if baseline is None:
            self.case_record.baseline = "absent"
            if self._policy.strict:
                self.regressions.append("the case is missing from the baseline (--bg-strict)")
            return None
        if reason := why_incomparable(baseline, self.case_record):
            self.case_record.baseline = "incomparable"
            self.regressions.append(f"incomparable with the baseline: {reason}")
            return None
        self.case_record.baseline = "compared"
        return baseline

    def _check_threshold(self, name: str, gate: Gate | None) -> None:
        """A gated metric must at least be finite, and `known_miss` excuses only a finite miss."""
        record, metric = self.case_record, self.case_record.metrics.get(name)
        excusable = finite = metric is not None and metric.value is not None
        self._missed.pop(name, None)
        self._excused.pop(name, None)
        if gate is None or not (gate.limits or gate.beats):
            if not finite:
                self._missed[name] = explain_miss(name, Threshold(met=False), record)
            return
        threshold = record.thresholds[name] = Threshold(
            **gate.model_dump(exclude={"tolerance"}), met=False
        )
        whys = [] if within_limits(gate, metric) else [explain_miss(name, threshold, record)]
        if finite and record.ineligible:
            whys = [f"{name} cannot pass a gate: {record.ineligible}"]
        elif finite and gate.beats:
            for won, text in self._contests(name, gate):
                (record.notes if won else whys).append(text)
                excusable &= won is not None
        threshold.met = not whys
        if not whys:
            if gate.known_miss:
                record.notes.append(f"{name} now meets its threshold; remove its known_miss")
        elif gate.known_miss and excusable:
            self._excused[name] = f"{whys[0].splitlines()[0]} ({gate.known_miss})"
        else:
            self._missed[name] = "\n".join(whys)

    def _contests(self, name: str, gate: Gate) -> list[tuple[bool | None, str]]:
        contests: list[tuple[bool | None, str]] = []
        for key, rival in self._rules.rivals[str(gate.beats)].items():
            if isinstance(rival, str):
                contests.append((None, f"{name} must beat {key}, which was not measured: {rival}"))
            else:
                won, text = against_rival(name, gate, self.case_record, key, rival)
                note = samples_note(self.case_record, rival)
                contests.append((won, f"{text}; {note}" if note else text))
        return contests
