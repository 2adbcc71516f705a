"""`benchgate compare`: paired differences between two runs, or two methods of one run."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchgate.cli.report import load_results, results_file
from benchgate.model.errors import InputError, suggest
from benchgate.model.records import CaseRecord
from benchgate.report.differences import differences

Side = dict[str, tuple[str, CaseRecord]]


def main(argv: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="benchgate compare",
        description="Show B minus A with 95% intervals. Each is a results.json or its folder, or "
        "names cases in --results: a method (stgcnn), an entry (trajectory/stgcnn) or one case.",
        epilog="The exit status is 1 if a pair cannot be compared or B lacks a case of A.",
    )
    parser.add_argument("a", metavar="A")
    parser.add_argument("b", metavar="B")
    parser.add_argument(
        "--results",
        type=Path,
        default=Path("benchgate-results/results.json"),
        help="the run that holds the methods (default: %(default)s)",
    )
    parser.add_argument("--all", action="store_true", help="every metric, not only the table's")
    arguments = parser.parse_args(argv)
    names = (arguments.a, arguments.b)

    if any(results_file(Path(name)).is_file() for name in names):
        runs = [load_results(Path(name)) for name in names]
        first, second = ({key: (key, case) for key, case in run.cases.items()} for run in runs)
    else:
        runs = [load_results(arguments.results)]
        first, second = (_method(name, runs[0].cases) for name in names)
        if len(first) == len(second) == 1:
            second = dict(zip(first, second.values(), strict=True))
    if not first.keys() & second.keys():
        raise InputError(f"{names[0]} and {names[1]} have no case in common; name one case of each")

    complete = True
    for pairing in sorted(first.keys() | second.keys()):
        if pairing not in first or pairing not in second:
            side, (key, _) = ("A", first[pairing]) if pairing in first else ("B", second[pairing])
            print(f"{key}: only in {side}\n")
            complete &= side == "B"
            continue
        (key_a, a), (key_b, b) = first[pairing], second[pairing]
        layout = runs[-1].tracks.get(key_b.partition("/")[0])
        shown = None if arguments.all or layout is None else [name for name, _ in layout.columns]
        title = key_a if key_a == key_b else f"A = {key_a}, B = {key_b}"
        text, compared = differences(title, a, b, shown)
        print(f"{text}\n")
        complete &= compared
    return 0 if complete else 1


def _method(name: str, cases: dict[str, CaseRecord]) -> Side:
    """The cases under a name, by what their keys hold apart from that name."""
    found = {}
    for key, case in cases.items():
        track, _, rest = key.partition("/")
        for text in (key, rest):
            if f"{text}/".startswith(f"{name}/"):
                found[track + text.removeprefix(name)] = (key, case)
    if not found:
        entries = {key.partition("/")[2].partition("/")[0] for key in cases}
        raise InputError(
            f"{name!r} is neither a results file nor a method; {suggest(name, entries)}"
        )
    return found
