"""What a test gets from a fixture: one case's metrics, already judged."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from benchgate.gate.comparison import DEFAULT_TOLERANCE, compare, why_incomparable
from benchgate.gate.recording import case_record, metric_record
from benchgate.gate.thresholds import Policy, check_threshold, explain_miss, explain_regression
from benchgate.model.arrays import Floats, as_array
from benchgate.model.entry import Gate
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.model.figures import Better
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import Metric
from benchgate.model.records import Scores, Threshold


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
    ) -> None:
        self.key = key
        self.missed_thresholds: list[str] = []
        self.regressions: list[str] = []
        self.known_misses: list[str] = []
        self.case_record = case_record(measurement)
        self._items = measurement.items
        self._metrics = dict(measurement.metrics)
        self._policy = policy or Policy()
        self._accept_command = accept_command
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
        self.case_record.metrics[name] = recorded.model_copy(update={"custom": True})
        self._check_threshold(name, gate)
        self._check_baseline(name, tolerance)

    def explain(self) -> str:
        """Why the case fails, and how to accept a change."""
        lines = [f"{self.key} failed", *self.missed_thresholds, *self.regressions]
        if self.regressions:
            lines.append(f"to accept the change: {self._accept_command}")
        return "\n".join(lines)

    def judge(
        self, gates: Mapping[str, Gate], headlines: Sequence[str], tolerance: float | str
    ) -> None:
        """Apply a suite entry's gates. Without a tolerance among them, the headline is gated."""
        present = self._metrics.keys() | (self._baseline.metrics if self._baseline else {})
        headline = next((name for name in headlines if name in present), None)
        self.case_record.headline = headline
        tolerances = {n: g.tolerance for n, g in gates.items() if g.tolerance is not None}
        if not tolerances and headline:
            tolerances = {headline: tolerance}
        for name, gate in gates.items():
            self._check_threshold(name, gate)
        # A case with nothing to show does not pass for want of a threshold.
        if headline in self._metrics and not (self.missed_thresholds or self.known_misses):
            self._check_threshold(headline, None)
        for name in {**self._metrics, **tolerances}:
            self._check_baseline(name, tolerances.get(name))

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
        record, metric = self.case_record, self.case_record.metrics.get(name)
        if gate is None or (gate.min is None and gate.max is None):
            if metric is None or metric.value is None:
                self.missed_thresholds.append(explain_miss(name, Threshold(met=False), record))
            return
        threshold = record.thresholds[name] = check_threshold(gate, metric)
        if record.ineligible:
            threshold.met = False
            why = f"{name} cannot pass a gate: {record.ineligible}"
        elif threshold.met:
            if gate.known_miss:
                record.notes.append(f"{name} now meets its threshold; remove its known_miss")
            return
        else:
            why = explain_miss(name, threshold, record)
        if gate.known_miss and metric is not None:
            self.known_misses.append(f"{why.splitlines()[0]} ({gate.known_miss})")
        else:
            self.missed_thresholds.append(why)

    def _check_baseline(self, name: str, tolerance: float | str | None) -> None:
        """Compare with the baseline; only a metric that has a tolerance can fail."""
        record, metric = self.case_record, self.case_record.metrics.get(name)
        if self._baseline is None:
            return
        old, gated = self._baseline.metrics.get(name), tolerance is not None
        if old is None:
            if gated and self._policy.strict:
                self.regressions.append(f"{name} is missing from the baseline (--bg-strict)")
            elif gated:
                record.notes.append(f"{name} is not in the baseline, so it was not compared")
        elif metric is None:
            self.regressions.append(f"{name} is in the baseline and was not measured")
        elif (old.unit, old.better, old.statistic) != (
            metric.unit,
            metric.better,
            metric.statistic,
        ):
            if gated:
                self.regressions.append(f"{name} is incomparable: its unit or direction changed")
        elif metric.better != "neither":
            allowed = DEFAULT_TOLERANCE if tolerance is None else tolerance
            metric.comparison = compare(
                name, self._baseline, record, allowed, tolerance_only=self._policy.tolerance_only
            )
            metric.comparison.gated = gated
            if gated and metric.comparison.verdict == "regressed":
                self.regressions.append(explain_regression(name, metric.comparison, record))
