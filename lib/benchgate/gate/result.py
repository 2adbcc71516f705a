"""What a test gets from a fixture: one case's metrics, already judged."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from benchgate.gate.judging import Judge, explain, is_regression
from benchgate.gate.recording import case_record, metric_record
from benchgate.gate.terms import Policy, Terms
from benchgate.model.arrays import Floats, as_array
from benchgate.model.entry import Gate
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.model.figures import Better
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import Metric
from benchgate.model.records import Finding, Scores


class Result:
    """A measured case, judged by `terms`.

    `missed_thresholds` and `regressions` hold one explanation per failed gate, and
    `known_misses` one per threshold that was missed as expected.
    """

    def __init__(
        self,
        key: str,
        measurement: Measurement,
        terms: Terms | None = None,
        *,
        baseline: Scores | None = None,
        policy: Policy | None = None,
        accept_command: str = "run again with --bg-update-baseline",
        test: str | None = None,
    ) -> None:
        self.key = key
        self.case_record = case_record(measurement)
        self.case_record.tests = [test] if test else []
        self.accept_command, self._test = accept_command, test
        self._items, self._baseline = measurement.items, baseline
        self._metrics = dict(measurement.metrics)
        self._judge = Judge(self.case_record, terms or Terms(), baseline, policy, self._metrics)
        self._judge.judge()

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
    def findings(self) -> list[Finding]:
        """What the rules decided, each with the rule's name."""
        return self._judge.findings

    @property
    def missed_thresholds(self) -> list[str]:
        return [f.text for f in self.findings if f.outcome == "failed" and not is_regression(f)]

    @property
    def regressions(self) -> list[str]:
        return [finding.text for finding in self.findings if is_regression(finding)]

    @property
    def known_misses(self) -> list[str]:
        return [finding.text for finding in self.findings if finding.outcome == "known_miss"]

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
        gate = self._judge.terms.gates.get(name)
        if default is not None and (
            name in self._judge.terms.defaults or not (gate and gate.limits)
        ):
            gate = (
                gate.model_copy(update={end: default})
                if gate
                else Gate.model_validate({end: default})
            )
            self._judge.check_threshold(name, gate)
        bound: float | None = getattr(gate, end, None)
        if bound is None or any((f.metric, f.rule) == (name, "known_miss") for f in self.findings):
            return -math.inf if end == "min" else math.inf
        return bound

    def meets_other_thresholds(self) -> bool:
        """Whether every limit and `beats` in the suite entry's gates is met, or a known miss."""
        return not self.missed_thresholds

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
        self._judge.check_threshold(name, gate)
        self._judge.compare(name, tolerance)

    def finish(self) -> None:
        """Fail each metric of the baseline that this test used to record and has not."""
        for name, metric in self._baseline.metrics.items() if self._baseline else ():
            if metric.test and metric.test == self._test and name not in self._metrics:
                self._judge.compare(name, None)

    def explain(self) -> str:
        """Why the case fails, and how to accept the change if that would make it pass."""
        return explain(self.key, self.findings, self.accept_command)
