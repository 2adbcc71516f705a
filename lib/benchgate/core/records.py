"""The content of `results.json`. A number that is not finite is None throughout."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, JsonValue, model_validator

from benchgate.core.arrays import Floats
from benchgate.core.exhibits import Better, Curve, Numbers, Picture, Table, plain
from benchgate.core.measurement import Items, Measurement, Metric, Statistic
from benchgate.core.statistics import Sample, estimate, groups_of

Number = Annotated[float | None, BeforeValidator(plain)]
Outcome = Literal["passed", "failed", "known_miss", "skipped", "error"]
Verdict = Literal["improved", "unchanged", "inconclusive", "regressed"]


class Threshold(BaseModel):
    min: float | None = None
    max: float | None = None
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


class MetricRecord(BaseModel):
    """`values` are per item, to five significant digits. `custom` marks a user's own metric."""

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
    comparison: Comparison | None = None

    @classmethod
    def of(cls, metric: Metric, items: Items) -> Self:
        record = cls(
            value=metric.value,
            unit=metric.unit,
            better=metric.better,
            n=int(metric.n),
            statistic=metric.statistic,
            values=None if metric.values is None else _rounded(metric.values),
            weights=plain(metric.weights),
            trials=plain(metric.trials),
            volatile=metric.volatile,
        )
        sample = record.sample()
        groups = groups_of(len(items.ids), items.overlapping)
        if (
            sample
            and record.value is not None
            and (found := estimate(sample, metric.statistic, groups))
        ):
            counted = sample.values[sample.weights > 0]
            record.interval = plain(np.clip([found.low, found.high], counted.min(), counted.max()))
        return record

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
    headline: str | None = None
    thresholds: dict[str, Threshold] = {}
    baseline: Literal["compared", "incomparable", "absent"] | None = None
    synthetic: bool = False
    ineligible: str | None = None
    labels: dict[str, str] = {}
    notes: list[str] = []
    tables: list[Table] = []
    curves: list[Curve] = []
    pictures: list[Picture] = []

    @classmethod
    def of(cls, measurement: Measurement) -> Self:
        """A record that is an error until its test says otherwise."""
        items = measurement.items
        return cls(
            outcome="error",
            metrics={name: MetricRecord.of(m, items) for name, m in measurement.metrics.items()},
            item_noun=items.noun,
            item_ids=list(items.ids),
            overlapping=items.overlapping,
            truth=measurement.truth,
            settings={name: plain(value) for name, value in measurement.settings.items()},
            ineligible=measurement.ineligible,
            labels=dict(measurement.labels),
            notes=list(measurement.notes),
            tables=list(measurement.tables),
            curves=list(measurement.curves),
            pictures=list(measurement.pictures),
        )


class TrackRecord(BaseModel):
    """How to show a track: its table's metrics with their headings, and its cross-case tables."""

    columns: list[tuple[str, str]] = []
    tables: list[Table] = []


class Results(BaseModel):
    format: Literal[1]
    run: dict[str, JsonValue] = {}
    cases: dict[str, CaseRecord]
    tracks: dict[str, TrackRecord] = {}


def _rounded(values: Floats) -> list[float | None]:
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values.tolist()]
