"""`benchgate merge`: one set of results and reports from the shards of a run."""

import argparse
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchgate.cli.output import show
from benchgate.model.errors import InputError
from benchgate.model.records import CaseRecord, Results
from benchgate.model.wording import listing
from benchgate.report import (
    append_markdown,
    load_results,
    remove_reports,
    results_file,
    terminal_report,
    write_reports,
)
from benchgate.report.assembly import assemble, merged

_MUST_AGREE = {
    "suite_digest": "suite, or one whose files give other cases",
    "commit": "commit",
    "strict": "setting of --bg-strict",
    "tolerance_only": "setting of --bg-tolerance-only",
}


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate merge",
        description="Join the results of runs made with --bg-shard.",
        epilog="The exit status is 1 if a case failed, and 2 if the parts are not one whole run.",
    )
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS", help="the folders")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    arguments = parser.parse_args(argv)
    out = arguments.out
    if (out / "results.json").resolve() not in {
        results_file(p).resolve() for p in arguments.results
    }:
        remove_reports(out)  # so that a refusal leaves no earlier result to be published
    parts = {path: load_results(path) for path in arguments.results}
    _check_one_run(parts)
    first = next(iter(parts.values()))
    cases: dict[str, CaseRecord] = {}
    for part in parts.values():
        for key, record in part.cases.items():
            _point_at(out, record)
            cases[key] = merged(cases[key], record) if key in cases else record
    _check_whole(parts, cases)

    facts = {key: value for key, value in first.run.items() if key != "shard"}
    if "shard" not in first.run:
        facts.pop("selection", None)
    facts["finished"] = max(str(part.run.get("finished")) for part in parts.values())
    failures = [test for part in parts.values() for test in part.other_failures]
    results = assemble(cases, first.suite_cases, facts, failures)
    write_reports(results, out, with_results=True)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        append_markdown(results, Path(summary))
    show(f"{terminal_report(results)}\nResults and reports: {out / 'report.html'}")
    return int(bool(failures) or any(c.outcome in ("failed", "error") for c in cases.values()))


def _check_one_run(parts: Mapping[Path, Results]) -> None:
    first_path, first = next(iter(parts.items()))
    owners: dict[str, Path] = {}
    for path, part in parts.items():
        if "suite_digest" not in part.run:
            raise InputError(f"{path} was written by a benchgate that had no shards")
        if part.run.get("interrupted"):
            raise InputError(f"{path} is from a run that did not finish")
        for fact, what in _MUST_AGREE.items():
            if len({str(one.run.get(fact)).removesuffix("-dirty") for one in (first, part)}) > 1:
                raise InputError(f"{path} is from another {what}, unlike {first_path}")
        for key in part.cases.keys() & set(part.suite_cases):
            if owners.setdefault(key, path) != path:
                raise InputError(f"{path} and {owners[key]} both have {key}")


def _check_whole(parts: Mapping[Path, Results], cases: Mapping[str, CaseRecord]) -> None:
    """Every shard must be there, and every case unless all the shards deselected alike."""
    runs = [part.run for part in parts.values()]
    shards = {str(run.get("shard")) for run in runs}
    if shards != {"None"}:
        total = int(max(shards - {"None"}).partition("/")[2])
        wanted = [f"{number}/{total}" for number in range(1, total + 1)]
        if extra := sorted(shards - set(wanted)):
            raise InputError(f"the parts were cut in different ways: {wanted[0]} and {extra[0]}")
        if lost := [shard for shard in wanted if shard not in shards]:
            raise InputError(f"shard {listing(lost)} is missing, so this is not the whole suite")
        if cases and len({run.get("selection") for run in runs}) == 1 and "selection" in runs[0]:
            return
    expected = next(iter(parts.values())).suite_cases
    if lost := [key for key in expected if key not in cases]:
        raise InputError(f"these cases are missing from every part: {listing(lost)}")


def _point_at(out: Path, record: CaseRecord) -> None:
    """Make the command that accepts a case name the merged results, and not its shard's."""
    if old := record.accept_command:
        words = shlex.split(old)
        record.accept_command = shlex.join([*words[:2], str(out), *words[3:]])
        record.reason = (record.reason or "").replace(old, record.accept_command)
