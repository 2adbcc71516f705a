"""The content of `results.json`. A number that is not finite is None throughout."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, JsonValue, model_validator

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.digest import digest
from benchgate.model.figures import Better, Curve, Numbers, Picture, Table, plain
from benchgate.model.metrics import Statistic

Number = Annotated[float | None, BeforeValidator(plain)]
Outcome = Literal["passed", "failed", "known_miss", "skipped", "error"]
Verdict = Literal["improved", "unchanged", "inconclusive", "better_inconclusive", "regressed"]


@dataclass(frozen=True)
class Sample:
    """(N,) per-item values, weights and trials. Weight 0 leaves an item out."""

    values: Floats
    weights: Floats
    trials: Floats | None = None

    def take(self, index: Ints) -> "Sample":
        trials = None if self.trials is None else self.trials[index]
        return Sample(self.values[index], self.weights[index], trials)

    @property
    def attempted(self) -> Bools:
        """The items that count and, where there are trials, had any."""
        return (self.weights > 0) & (True if self.trials is None else self.trials > 0)

    @property
    def totals(self) -> Floats:
        return np.where(self.weights > 0, self.values, 0.0) * self.weights


class Finding(BaseModel):
    """What one of the gate's rules decided, about a case or one `metric` of it."""

    rule: str
    outcome: Outcome
    text: str
    metric: str | None = None

    @property
    def with_rule(self) -> str:
        """The text, with the rule's name at the end of its first line."""
        first, newline, rest = self.text.partition("\n")
        return f"{first} [{self.rule}]{newline}{rest}"


class Threshold(BaseModel):
    min: float | None = None
    max: float | None = None
    beats: str | None = None
    by: float | str | None = None
    known_miss: str | None = None
    ceiling: float | None = None
    floor: float | None = None
    met: bool
    rule: str | None = None


class Anchor(BaseModel):
    """A metric's best value since a regression was last accepted, and the noise since then."""

    value: float
    margin: float = 0.0


class Comparison(BaseModel):
    """A metric against an earlier value. `interval` is that of the difference.

    `causes` are losses that fail the case whichever way the metric went. `anchor` is what the
    baseline keeps with the metric if the case is accepted.
    """

    verdict: Verdict
    rule: str | None = None
    baseline: Number
    difference: Number = None
    interval: Numbers | None = None
    tolerance: float
    gated: bool = False
    causes: list[str] = []
    worst: list[str] = []
    worst_ids: list[str] = []
    anchor: Anchor | None = None

    @property
    def failed(self) -> bool:
        return self.gated and (self.verdict == "regressed" or bool(self.causes))


class MetricRecord(BaseModel):
    """One metric of a case. `values` are per item, to five significant digits.

    A mean over seeds has each one's value in `by_seed`. A metric that is no mean over items has
    `without`: its value with each group of items left out in turn. `custom` marks a user's own
    metric, and `test` names the test that recorded it. One with a `tolerance` is gated.
    """

    value: Number
    unit: str
    better: Better
    n: int
    statistic: Statistic = "mean"
    interval: Numbers | None = None
    values: list[float | None] | None = None
    weights: list[float] | None = None
    trials: list[float] | None = None
    without: list[float | None] | None = None
    by_seed: dict[str, Number] = {}
    anchor: Anchor | None = None
    volatile: bool = False
    custom: bool = False
    test: str | None = None
    tolerance: float | str | None = None
    comparison: Comparison | None = None

    @property
    def worse_sign(self) -> float:
        """The sign of a change for the worse."""
        return -1.0 if self.better == "higher" else 1.0

    @property
    def spread(self) -> float | None:
        """The standard deviation over seeds, if there are several."""
        if len(self.by_seed) < 2 or self.value is None:
            return None
        return float(np.std(np.array([*self.by_seed.values()], dtype=float), ddof=1))

    def sample(self) -> Sample | None:
        """The per-item values, with a missing one as the worst possible."""
        if self.values is None:
            return None
        values = np.array(self.values, dtype=np.float64)
        values[np.isnan(values)] = self.worse_sign * math.inf
        weights = np.ones(len(values)) if self.weights is None else np.array(self.weights)
        return Sample(values, weights, None if self.trials is None else np.array(self.trials))


class Scores(BaseModel):
    """What a paired comparison needs of a case. A baseline keeps exactly this."""

    metrics: dict[str, MetricRecord] = {}
    headline: str | None = None
    item_noun: str = "item"
    item_ids: list[str] = []
    item_truths: list[str] = []
    overlapping: bool = False
    chaotic: bool = False
    truth: str = ""
    procedure: int = 0
    settings: dict[str, JsonValue] = {}

    @property
    def data(self) -> str:
        """A digest of the items and their ground truth, by which rows are ranked together."""
        return digest(self.truth, sorted(self.item_ids))

    @property
    def twin_seeds(self) -> list[list[str]]:
        """The seeds, with those that give the same figures in one list."""
        metrics = [m.by_seed for m in self.metrics.values() if m.by_seed and not m.volatile]
        twins: dict[tuple[float | None, ...], list[str]] = {}
        for seed in metrics[0] if metrics else ():
            twins.setdefault(tuple(values.get(seed) for values in metrics), []).append(seed)
        return list(twins.values())

    def distinct_runs(self, name: str) -> Floats:
        """A metric's value in each run. Seeds that give the same figures are one run."""
        metric = self.metrics[name]
        if not metric.by_seed:
            return np.array([metric.value], dtype=float)
        return np.array([metric.by_seed.get(twins[0]) for twins in self.twin_seeds], dtype=float)

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        if self.item_truths and len(self.item_truths) != len(self.item_ids):
            raise ValueError(f"{len(self.item_truths)} digests for {len(self.item_ids)} items")
        for name, metric in self.metrics.items():
            for series in (metric.values, metric.weights, metric.trials):
                if series is not None and len(series) != len(self.item_ids):
                    raise ValueError(
                        f"{name} has {len(series)} values for {len(self.item_ids)} items"
                    )
        return self


class CaseRecord(Scores):
    """One case of a run. `rule` decided its outcome, and `findings` are all that did not pass.

    `entry` is a digest of its table in the suite. `new_items` counts those that the baseline lacks.
    `asides` are those of the `notes` that warn of nothing.
    """

    outcome: Outcome
    rule: str | None = None
    findings: list[Finding] = []
    entry: str | None = None
    new_items: int = 0
    correction: str | None = None
    reason: str | None = None
    accept_command: str | None = None
    tests: list[str] = []
    thresholds: dict[str, Threshold] = {}
    baseline: Literal["compared", "incomparable", "absent"] | None = None
    synthetic: bool = False
    repeatable: bool = False
    ineligible: str | None = None
    used_labels: bool = False
    labels: dict[str, str] = {}
    notes: list[str] = []
    asides: list[str] = []
    tables: list[Table] = []
    curves: list[Curve] = []
    pictures: list[Picture] = []

    @property
    def is_gone(self) -> bool:
        """Whether the case is only in the baseline, from which accepting would remove it."""
        return self.rule == "case_gone" or bool(self.accept_command and not self.metrics)


class Definition(BaseModel):
    """What the reports say of a metric."""

    heading: str
    text: str


class TrackRecord(BaseModel):
    """How to show a track: its table's metrics with their headings, and its cross-case tables."""

    columns: list[tuple[str, str]] = []
    definitions: dict[str, Definition] = {}
    guards: list[str] = []
    labels: dict[str, str] = {}
    tables: list[Table] = []


class Results(BaseModel):
    """A run. `suite_cases` are all that the suite has; `other_failures` are tests of no case."""

    format: Literal[1]
    run: dict[str, JsonValue] = {}
    cases: dict[str, CaseRecord]
    tracks: dict[str, TrackRecord] = {}
    suite_cases: list[str] = []
    other_failures: list[str] = []

    @property
    def is_partial(self) -> bool:
        return bool(self.run.get("partial") or set(self.suite_cases) - self.cases.keys())
