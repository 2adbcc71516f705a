"""`benchgate report`: render saved results again, without measuring."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchgate.io import documents
from benchgate.model.records import Results
from benchgate.report import terminal_report, write_reports


def results_file(path: Path) -> Path:
    return path / "results.json" if path.is_dir() else path


def load_results(path: Path) -> Results:
    return documents.load(results_file(path), Results, "a results.json written by benchgate")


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
    arguments = parser.parse_args(argv)
    results = load_results(arguments.results)
    folder = arguments.out or results_file(arguments.results).parent
    write_reports(results, folder)
    print(f"{terminal_report(results)}\nReports: {folder}")
    return 0
