"""`benchgate report`: render saved results again, and draw the pictures that a run left out."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchgate.bundled import suite_path
from benchgate.gate.recording import case_record
from benchgate.gate.thresholds import items_to_blame
from benchgate.model.errors import BenchgateError, InputError
from benchgate.model.figures import Picture
from benchgate.model.records import CaseRecord, Results
from benchgate.model.track import Case
from benchgate.report import load_results, results_file, terminal_report, write_reports
from benchgate.runtime.context import Context
from benchgate.suite.reader import load_suite
from benchgate.tracks import TRACKS


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate report", description="Print the tables and write every report again."
    )
    parser.add_argument(
        "results",
        nargs="?",
        type=Path,
        default=Path("benchgate-results/results.json"),
        help="results.json or its folder (default: %(default)s)",
    )
    parser.add_argument(
        "--out", type=Path, help="where the reports go (default: beside the results)"
    )
    parser.add_argument(
        "--draw",
        nargs="?",
        const="",
        metavar="WORDS",
        help="add pictures to the cases whose key has these words, or to all; measures them again",
    )
    parser.add_argument("--suite", type=Path, help="for --draw (default: the one that was run)")
    parser.add_argument("-v", "--verbose", action="store_true", help="print every table and note")
    arguments = parser.parse_args(argv)
    results = load_results(arguments.results)
    folder = arguments.out or results_file(arguments.results).parent
    drawn = True
    if arguments.draw is not None:
        suite = arguments.suite or suite_path(str(results.run.get("suite")))
        drawn = _draw(results, arguments.draw.split(), suite)
    write_reports(results, folder, with_results=arguments.draw is not None)
    print(terminal_report(results, verbose=arguments.verbose))
    print(f"Reports: {folder / 'report.html'}")
    return 0 if drawn else 1


def _draw(results: Results, words: list[str], suite: Path) -> bool:
    """Add the missing pictures, and return whether all could be drawn."""
    wanted = {
        key: record
        for key, record in results.cases.items()
        if record.metrics and all(word in key for word in words) and not key.startswith("custom/")
    }
    if not wanted:
        raise InputError(f"no measured case has {' '.join(words)!r} in its key")
    cases = {case.key: case for case in load_suite(suite, TRACKS) if isinstance(case, Case)}
    context, complete = Context.for_command(), True
    for key, record in wanted.items():
        try:
            if key not in cases:
                raise InputError(f"{suite} no longer yields it")
            record.pictures = record.pictures or _pictures(cases[key], record, context)
        except BenchgateError as error:
            print(f"{key} was not drawn: {error}", file=sys.stderr)
            complete = False
    return complete


def _pictures(case: Case[Any], record: CaseRecord, context: Context) -> list[Picture]:
    measurement = TRACKS[case.track].measure(case, context)
    again = case_record(measurement)
    steady = [name for name, m in record.metrics.items() if not (m.volatile or m.custom)]
    if again.data != record.data or any(
        name not in again.metrics or again.metrics[name].values != record.metrics[name].values
        for name in steady
    ):
        raise InputError("it now scores differently, so the pictures would be of another run")
    return list(measurement.draw(items_to_blame(record))) if measurement.draw else []
