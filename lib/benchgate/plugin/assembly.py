"""Putting the cases' records together into the content of `results.json`."""

import platform
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from benchgate import __version__
from benchgate.model.records import CaseRecord, Definition, Results, TrackRecord
from benchgate.model.track import Case, Row
from benchgate.plugin.run import Run
from benchgate.tracks import TRACKS

_RISING_SEVERITY = ("skipped", "passed", "known_miss", "failed", "error")
_PACKAGES = ("numpy", "scipy", "pybullet", "mujoco", "torch", "transformers")


def merged(first: CaseRecord, second: CaseRecord) -> CaseRecord:
    """Two tests' records of one case: all their metrics, and the worse outcome."""
    milder, worse = sorted(
        (first, second), key=lambda r: (_RISING_SEVERITY.index(r.outcome), r.reason or "")
    )
    base, other = (worse, milder) if worse.metrics else (milder, worse)
    # Accepting turns the case green only if that is so for each test that failed.
    command = milder.accept_command if milder.outcome == "failed" else worse.accept_command
    command = worse.accept_command and command
    update = {"outcome": worse.outcome, "reason": worse.reason, "accept_command": command}
    if other.metrics and other.item_ids != base.item_ids:
        update = {"outcome": "error", "reason": "two tests gave this case different items"}
        return base.model_copy(update=update)
    return base.model_copy(
        update={
            "metrics": other.metrics | base.metrics,
            "thresholds": other.thresholds | base.thresholds,
            "tests": sorted({*base.tests, *other.tests}),
            "pictures": base.pictures or other.pictures,
            "notes": sorted({*base.notes, *other.notes}),
            **update,
        }
    )


def assemble(records: Mapping[str, CaseRecord], run: Run) -> Results:
    tracks = {}
    for name in TRACKS:
        if cases := [c for c in run.cases if c.key in records and c.key.startswith(f"{name}/")]:
            track = TRACKS[name]
            rows = [_row(case, records[case.key]) for case in cases if isinstance(case, Case)]
            measured = {metric for case in cases for metric in records[case.key].metrics}
            specs = [
                track.metrics[n]
                for n in dict.fromkeys([*track.metrics, *sorted(measured)])
                if n in measured and n in track.metrics
            ]
            tracks[name] = TrackRecord(
                columns=[(spec.name, spec.heading) for spec in specs if spec.column],
                definitions={
                    s.name: Definition(heading=s.heading, text=s.definition) for s in specs
                },
                labels=dict(track.labels),
                tables=list(track.summarise(rows)) if rows else [],
            )
    return Results(format=1, run=_provenance(run, records), cases=dict(records), tracks=tracks)


def _row(case: Case[Any], record: CaseRecord) -> Row:
    metrics = {} if record.outcome == "error" else record.metrics
    values = {name: metric.value for name, metric in metrics.items()}
    units = {name: metric.unit for name, metric in metrics.items()}
    return Row(case.name, case.parts, values, units, record.labels, record.data, record.ineligible)


def _provenance(run: Run, records: Mapping[str, CaseRecord]) -> dict[str, JsonValue]:
    facts: dict[str, JsonValue] = {
        "benchgate": __version__,
        "commit": _commit(run.suite_path.parent),
        "python": platform.python_version(),
        "platform": platform.platform(),
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "suite": run.shown(run.suite_path),
        "baseline": run.shown(run.baseline_path) if run.has_baseline else None,
        "strict": run.policy.strict,
        "tolerance_only": run.policy.tolerance_only,
        "partial": not run.defined <= records.keys(),
        "cases_in_suite": len(run.defined),
    }
    option = run.config.option
    if selection := " and ".join(filter(None, (option.keyword, option.markexpr))):
        facts["selection"] = selection
    if run.leftovers:
        facts["only_in_baseline"] = [*run.leftovers]
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            facts[package] = metadata.version(package)
    return facts


def _commit(folder: Path) -> str | None:
    """The commit of the repository that holds the suite, if there is one."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.check_output(
            command, cwd=folder, text=True, stderr=subprocess.DEVNULL, timeout=10
        ).strip()
    except (OSError, subprocess.SubprocessError):
        return None
