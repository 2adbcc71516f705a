"""`benchgate compare`: paired differences between two runs, or two methods of one run."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from benchgate.cli.output import show
from benchgate.gate.judging import Judge, is_regression
from benchgate.gate.pairing import samples_note
from benchgate.gate.terms import DEFAULT_TOLERANCE, Terms
from benchgate.model.errors import InputError, suggest
from benchgate.model.records import CaseRecord
from benchgate.report import load_results, results_file
from benchgate.report.differences import average, differences
from benchgate.report.text import paragraph
from benchgate.tracks import TRACKS

Side = dict[str, tuple[str, CaseRecord]]

_ETH_UCY = ("eth", "hotel", "univ", "zara1", "zara2")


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
    parser.add_argument(
        "--fail-on-regression",
        action="store_true",
        help="exit with 1 if B would fail with A as its baseline",
    )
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

    passed = True
    compared: dict[str, tuple[CaseRecord, CaseRecord]] = {}
    columns = {} if arguments.all else {t: [*dict(r.columns)] for t, r in runs[-1].tracks.items()}
    for pairing in sorted(first.keys() | second.keys()):
        if pairing not in first or pairing not in second:
            side, (key, _) = ("A", first[pairing]) if pairing in first else ("B", second[pairing])
            show(f"{key}: only in {side}\n")
            passed &= side == "B"
            continue
        (key_a, a), (key_b, b) = first[pairing], second[pairing]
        track = key_b.partition("/")[0]
        title = key_a if key_a == key_b else f"A = {key_a}, B = {key_b}"
        difference = differences(title, a, b, columns.get(track))
        show(f"{difference.text}\n")
        passed &= difference.compared
        if difference.compared and a.metrics:
            compared[pairing] = a, b
            for regression in _regressions(track, a, b) if arguments.fail_on_regression else ():
                show("\n".join(map(paragraph, f"FAILED {key_b}: {regression}".splitlines())) + "\n")
                passed = False
    for entry in sorted({key.rpartition("/")[0] for key in compared}):
        five = [compared[key] for name in _ETH_UCY if (key := f"{entry}/{name}") in compared]
        if len(five) == len(_ETH_UCY):
            title = f"{entry}: average of the five ETH/UCY sets"
            show(average(title, five, columns.get("trajectory")) + "\n")
    return 0 if passed else 1


def _regressions(name: str, a: CaseRecord, b: CaseRecord) -> list[str]:
    """What the track's gate would say, with the tolerances that B's own run applied, if any."""
    terms = Terms.of_record(TRACKS.get(name), b)
    earlier = {n: m.tolerance for n, m in a.metrics.items() if m.custom and m.tolerance is not None}
    tolerances = earlier | dict(terms.tolerances)
    if name not in TRACKS and not tolerances:
        tolerances = dict.fromkeys(a.metrics, DEFAULT_TOLERANCE)
    if samples_note(a, b):  # a metric such as the KDE-NLL needs several samples
        a = a.model_copy(update={"metrics": {n: m for n, m in a.metrics.items() if n in b.metrics}})
    judge = Judge(
        b.model_copy(deep=True), replace(terms, tolerances=tolerances), a, any_samples=True
    )
    return [finding.with_rule for finding in judge.judge() if is_regression(finding)]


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
