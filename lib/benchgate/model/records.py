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


class Threshold(BaseModel):
    min: float | None = None
    max: float | None = None
    beats: str | None = None
    by: float | str | None = None
    known_miss: str | None = None
    met: bool


class Comparison(BaseModel):
    """A metric against an earlier value. `interval` is that of the paired difference."""

    verdict: Verdict
    baseline: Number
    difference: Number = None
    interval: Numbers | None = None
    tolerance: float
    gated: bool = False
    causes: list[str] = []
    worst: list[str] = []
    worst_ids: list[str] = []


class MetricRecord(BaseModel):
    """`values` are per item, to five significant digits. `custom` marks a user's own metric,
    and `test` names the test that recorded it.

    `tolerance` is the one that the metric's own gate sets.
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
    volatile: bool = False
    custom: bool = False
    test: str | None = None
    tolerance: float | str | None = None
    comparison: Comparison | None = None

    @property
    def worse_sign(self) -> float:
        """The sign of a change for the worse."""
        return -1.0 if self.better == "higher" else 1.0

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
    item_noun: str = "item"
    item_ids: list[str] = []
    overlapping: bool = False
    truth: str = ""
    settings: dict[str, JsonValue] = {}

    @property
    def data(self) -> str:
        """Equal for cases that were scored on the same items of the same ground truth."""
        return digest(self.truth, sorted(self.item_ids))

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        for name, metric in self.metrics.items():
            for series in (metric.values, metric.weights, metric.trials):
                if series is not None and len(series) != len(self.item_ids):
                    raise ValueError(
                        f"{name} has {len(series)} values for {len(self.item_ids)} items"
                    )
        return self


class CaseRecord(Scores):
    outcome: Outcome
    reason: str | None = None
    accept_command: str | None = None
    tests: list[str] = []
    headline: str | None = None
    thresholds: dict[str, Threshold] = {}
    baseline: Literal["compared", "incomparable", "absent"] | None = None
    synthetic: bool = False
    repeatable: bool = False
    ineligible: str | None = None
    used_labels: bool = False
    labels: dict[str, str] = {}
    notes: list[str] = []
    tables: list[Table] = []
    curves: list[Curve] = []
    pictures: list[Picture] = []


class Definition(BaseModel):
    """What the reports say of a metric."""

    heading: str
    text: str


class TrackRecord(BaseModel):
    """How to show a track: its table's metrics with their headings, and its cross-case tables."""

    columns: list[tuple[str, str]] = []
    definitions: dict[str, Definition] = {}
    labels: dict[str, str] = {}
    tables: list[Table] = []


class Results(BaseModel):
    format: Literal[1]
    run: dict[str, JsonValue] = {}
    cases: dict[str, CaseRecord]
    tracks: dict[str, TrackRecord] = {}
