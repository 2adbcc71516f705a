"""Turning a measurement into the records of `results.json`, with an interval for each metric."""

import math

import numpy as np

from benchgate.gate.statistics import estimate, groups_of
from benchgate.model.arrays import Floats
from benchgate.model.figures import plain
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import Metric
from benchgate.model.records import CaseRecord, MetricRecord


def case_record(measurement: Measurement) -> CaseRecord:
    """A record that is an error until its test says otherwise."""
    items = measurement.items
    return CaseRecord(
        outcome="error",
        metrics={name: metric_record(m, items) for name, m in measurement.metrics.items()},
        item_noun=items.noun,
        item_ids=list(items.ids),
        overlapping=items.overlapping,
        truth=measurement.truth,
        settings={name: plain(value) for name, value in measurement.settings.items()},
        ineligible=measurement.ineligible,
        used_labels=measurement.used_labels,
        labels=dict(measurement.labels),
        notes=list(measurement.notes),
        tables=list(measurement.tables),
        curves=list(measurement.curves),
        pictures=list(measurement.pictures),
    )


def metric_record(metric: Metric, items: Items) -> MetricRecord:
    record = MetricRecord(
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


def _rounded(values: Floats) -> list[float | None]:
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values.tolist()]
