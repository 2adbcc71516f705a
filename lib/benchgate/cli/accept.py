"""`benchgate accept`: make saved results the baseline, without measuring anything."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchgate.bundled import suite_path
from benchgate.cli.output import show
from benchgate.gate.accepting import accept, why_not_acceptable
from benchgate.gate.baseline import baseline_beside
from benchgate.model.errors import InputError, suggest
from benchgate.model.records import Results
from benchgate.model.wording import listing
from benchgate.report import load_results
from benchgate.suite.reader import entry_digests, entry_key
from benchgate.tracks import TRACKS


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate accept",
        description="Update the baseline from a results folder, such as CI's artifact. "
        "It needs no data.",
        epilog="The exit status is 1 if a case cannot be accepted, as when it misses a threshold.",
    )
    parser.add_argument("results", type=Path, metavar="RESULTS", help="results.json or its folder")
    parser.add_argument("--suite", type=suite_path, required=True, metavar="FILE")
    parser.add_argument(
        "--case", action="append", default=[], metavar="KEY", help="accept only these cases"
    )
    parser.add_argument(
        "--baseline", type=Path, metavar="FILE", help="default: the one beside the suite"
    )
    arguments = parser.parse_args(argv)
    results, where = load_results(arguments.results), arguments.results
    for key in arguments.case:
        if key not in results.cases:
            raise InputError(f"{where} has no case {key!r}; {suggest(key, results.cases)}")
    if not arguments.case:
        _check_whole(results, where)
    records = {key: results.cases[key] for key in arguments.case or results.cases}
    digests = entry_digests(arguments.suite, TRACKS)
    _check_suite(results, [*records], arguments.suite, digests, where)

    gone = [key for key, record in records.items() if record.is_gone]
    left = results.run.get("only_in_baseline")
    if isinstance(left, list) and not arguments.case:
        added_since = digests.keys() - map(entry_key, records)
        gone += [key for key in map(str, left) if entry_key(key) not in added_since]
    baseline = arguments.baseline or baseline_beside(arguments.suite)
    show("\n".join(accept(baseline, records, gone, TRACKS)))
    wanted = (r for r in records.values() if arguments.case or r.outcome != "skipped")
    return int(any(why_not_acceptable(record) and not record.is_gone for record in wanted))


def _check_whole(results: Results, where: Path) -> None:
    if results.is_partial or results.run.get("interrupted") or not results.cases:
        cure = "merge the shards first" if "shard" in results.run else "accept a whole run"
        raise InputError(
            f"{where} is partial, with {len(results.cases)} of the suite's "
            f"{results.run.get('cases_in_suite', '?')} cases: {cure}, or name each with --case"
        )


def _check_suite(
    results: Results, keys: list[str], suite: Path, digests: dict[str, str], where: Path
) -> None:
    """Each case must have been run from the entry that the suite has now."""
    foreign = []
    same_name = suite_path(str(results.run.get("suite"))).name == suite.name
    for key in keys:
        record, entry = results.cases[key], entry_key(key)
        if record.entry is not None:
            belongs = digests.get(entry) == record.entry
        else:  # a custom case, one that is gone, or results that predate the digests
            belongs = same_name and (
                entry in digests or key.startswith("custom/") or record.is_gone
            )
            belongs &= not (record.is_gone and record.rule and entry in digests)  # it is back
        if not belongs:
            foreign.append(key)
    if foreign:
        raise InputError(
            f"{where} is from another suite ({results.run.get('suite')}), or {suite} has changed "
            f"since: it lacks the entries that gave {listing(foreign)}"
        )
