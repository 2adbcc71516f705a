"""Putting the cases' records together into the content of `results.json`."""

from collections.abc import Mapping, Sequence

from pydantic import JsonValue

from benchgate.gate.judging import severity
from benchgate.model.records import CaseRecord, Definition, Results, TrackRecord
from benchgate.model.track import Row
from benchgate.tracks import TRACKS


def merged(first: CaseRecord, second: CaseRecord) -> CaseRecord:
    """Two tests' records of one case: all their metrics, and the worse outcome."""
    # A test that skipped says nothing of a case that another one scored.
    milder, worse = sorted(
        (first, second), key=lambda r: (r.outcome != "skipped", severity(r.outcome), r.reason or "")
    )
    base, other = (worse, milder) if worse.metrics else (milder, worse)
    # Accepting turns the case green only if that is so for each test that failed.
    command = milder.accept_command if milder.outcome == "failed" else worse.accept_command
    command = worse.accept_command and command
    update = {"outcome": worse.outcome, "reason": worse.reason, "accept_command": command}
    update["rule"] = worse.rule
    if other.metrics and other.item_ids != base.item_ids:
        update = {"outcome": "error", "rule": "error", "accept_command": None}
        update |= {"reason": "two tests gave this case different items"}
        return base.model_copy(update=update)
    return base.model_copy(
        update={
            "metrics": other.metrics | base.metrics,
            "thresholds": other.thresholds | base.thresholds,
            "findings": [*base.findings, *(f for f in other.findings if f not in base.findings)],
            "tests": sorted({*base.tests, *other.tests}),
            "pictures": base.pictures or other.pictures,
            "notes": sorted({*base.notes, *other.notes}),
            **update,
        }
    )


def assemble(
    records: Mapping[str, CaseRecord],
    suite_cases: Sequence[str],
    facts: Mapping[str, JsonValue],
    other_failures: Sequence[str] = (),
) -> Results:
    """The results of a run, with each track's layout and the tables that span its cases."""
    tracks = {}
    for name in TRACKS:
        own = {key: record for key, record in records.items() if key.startswith(f"{name}/")}
        if not own:
            continue
        track, measured = TRACKS[name], {metric for case in own.values() for metric in case.metrics}
        known = dict.fromkeys([*track.metrics, *sorted(measured)])
        specs = [track.metrics[n] for n in known if n in measured and n in track.metrics]
        # An entry whose cases could not be listed has a key with no parts, and no row.
        listed = (key for key in suite_cases if key in own)
        rows = [_row(key, own[key]) for key in listed if own[key].metrics or key.count("/") > 1]
        tracks[name] = TrackRecord(
            columns=[(spec.name, spec.heading) for spec in specs if spec.column],
            definitions={s.name: Definition(heading=s.heading, text=s.definition) for s in specs},
            guards=[spec.name for spec in specs if spec.guard],
            labels=dict(track.labels),
            tables=list(track.summarise(rows)) if rows else [],
        )
    extent = {"partial": not set(suite_cases) <= records.keys(), "cases_in_suite": len(suite_cases)}
    return Results(
        format=1,
        run={**facts, **extent},
        cases=dict(records),
        tracks=tracks,
        suite_cases=list(suite_cases),
        other_failures=sorted(other_failures),
    )


def _row(key: str, record: CaseRecord) -> Row:
    _, name, *parts = key.split("/")
    metrics = {} if record.outcome == "error" else record.metrics
    return Row(
        name,
        tuple(parts),
        {name: metric.value for name, metric in metrics.items()},
        {name: metric.unit for name, metric in metrics.items()},
        record.labels,
        record.data,
        record.ineligible,
        {name: metric.by_seed for name, metric in metrics.items() if metric.by_seed},
    )
