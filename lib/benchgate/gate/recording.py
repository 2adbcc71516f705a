"""Turning a measurement into the records of `results.json`, with an interval for each metric."""

import math
from collections.abc import Mapping
from itertools import compress

import numpy as np

from benchgate.gate.statistics import estimate, groups_of, jackknife, of_seeds
from benchgate.model.arrays import Bools, Floats
from benchgate.model.figures import plain
from benchgate.model.measurement import Aside, Items, Measurement
from benchgate.model.metrics import Metric, summarise
from benchgate.model.records import CaseRecord, MetricRecord, Scores
from benchgate.model.wording import listing

_GROUPS_LEFT_OUT = 20


def case_record(measurement: Measurement) -> CaseRecord:
    """A measurement as a case's record, whose outcome is an error until it is judged."""
    items = measurement.items
    record = CaseRecord(
        outcome="error",
        metrics={name: metric_record(m, items) for name, m in measurement.metrics.items()},
        item_noun=items.noun,
        item_ids=list(items.ids),
        item_truths=[truth[:8] for truth in items.truths],
        overlapping=items.overlapping,
        chaotic=items.chaotic,
        truth=measurement.truth,
        settings={name: plain(value) for name, value in measurement.settings.items()},
        ineligible=measurement.ineligible,
        used_labels=measurement.used_labels,
        labels=dict(measurement.labels),
        notes=list(map(str, measurement.notes)),
        asides=[str(note) for note in measurement.notes if isinstance(note, Aside)],
        tables=list(measurement.tables),
        curves=list(measurement.curves),
        pictures=list(measurement.pictures),
    )
    if measurement.procedure:
        record.procedure, record.correction = measurement.procedure
    record.notes += [
        f"seeds {listing(twins)} give the same figures, so they count as one run: "
        "does a path or an option lack {seed}?"
        for twins in record.twin_seeds
        if len(twins) > 1
    ]
    return record


def metric_record(metric: Metric, items: Items) -> MetricRecord:
    """A metric's record, with its interval: over seeds if they differ, or else over items."""
    record = _without_interval(metric)
    if record.value is None:
        return record
    counted = np.array(
        [0.0, 1.0] if 0 <= metric.value <= 1 and not metric.unit else [-np.inf, np.inf]
    )
    found = None
    if record.spread:
        found = of_seeds(np.array([run.value for run in metric.by_seed.values()]))
    elif sample := record.sample():
        found = estimate(sample, metric.statistic, groups_of(len(items.ids), items.overlapping))
        counted = sample.values[sample.weights > 0]
    elif record.without:
        found = jackknife(metric.value, np.array(record.without, dtype=float))
    if found:
        record.interval = plain(np.clip([found.low, found.high], counted.min(), counted.max()))
    return record


def on_earlier_items(before: Scores, after: Scores, measured: Mapping[str, Metric]) -> Scores:
    """`after` without the items that `before` lacks, and without the metrics that need them."""
    earlier = set(before.item_ids)
    kept = np.array([item in earlier for item in after.item_ids], dtype=bool)
    if kept.all():
        return after
    metrics = {}
    for name, record in after.metrics.items():
        if name in measured and (part := measured[name].only(kept)):
            metrics[name] = _without_interval(part)
        elif name not in measured and (sample := record.sample()) and not record.by_seed:
            part_of = sample.take(np.flatnonzero(kept))
            value = summarise(part_of.values, record.statistic, part_of.weights)
            series = {field: plain(values) for field, values in vars(part_of).items()}
            metrics[name] = record.model_copy(update={"value": plain(value), **series})
        elif before.truth == after.truth:  # a user's own figure, which no ground truth defines
            metrics[name] = record
    ids = list(compress(after.item_ids, kept))
    return after.model_copy(update={"metrics": metrics, "item_ids": ids})


def _without_interval(metric: Metric) -> MetricRecord:
    return MetricRecord(
        value=metric.value,
        unit=metric.unit,
        better=metric.better,
        n=int(metric.n),
        statistic=metric.statistic,
        values=None if metric.values is None else _rounded(metric.values),
        weights=plain(metric.weights),
        trials=plain(metric.trials),
        without=[_value_on(metric, kept) for kept in _leaving_out_groups(metric)] or None,
        by_seed={str(seed): run.value for seed, run in metric.by_seed.items()},
        volatile=metric.volatile,
    )


def _leaving_out_groups(metric: Metric) -> list[Bools]:
    """Masks that each leave out one group of clusters, which are dealt to the groups in turn."""
    places = {cluster: place for place, cluster in enumerate(dict.fromkeys(metric.clusters))}
    groups = np.array([places[cluster] % _GROUPS_LEFT_OUT for cluster in metric.clusters])
    return [groups != group for group in np.unique(groups)] if len(places) > 1 else []


def _value_on(metric: Metric, kept: Bools) -> float | None:
    part = metric.only(kept)
    return float(f"{part.value:.8g}") if part and math.isfinite(part.value) else None


def _rounded(values: Floats) -> list[float | None]:
    return [float(f"{value:.5g}") if math.isfinite(value) else None for value in values.tolist()]
