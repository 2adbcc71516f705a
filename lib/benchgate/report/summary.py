"""What every report says of the run as a whole: the counts, the reasons and what got worse."""

from collections import Counter, defaultdict

from benchgate.model.records import CaseRecord, Results
from benchgate.model.wording import listing, number, quantity, span

STANDINGS = {
    "error": "ERROR",
    "failed": "FAILED",
    "inconclusive": "inconclusive",
    "known_miss": "known miss",
    "skipped": "skipped",
    "passed": "passed",
}
VERDICTS = {
    "regressed": "regressed",
    "inconclusive": "worse but inconclusive",
    "improved": "improved",
    "better_inconclusive": "better but inconclusive",
    "unchanged": "unchanged",
}


def standing(case: CaseRecord) -> str:
    """The outcome, with a case that holds its baseline only for want of evidence told apart."""
    changes = (metric.comparison for metric in case.metrics.values())
    unsure = any(c and c.gated and c.verdict == "inconclusive" for c in changes)
    return "inconclusive" if unsure and case.outcome in ("passed", "known_miss") else case.outcome


def tally(results: Results) -> str:
    counts = Counter(standing(case) for case in results.cases.values())
    parts = [f"{counts[key]} {word.lower()}" for key, word in STANDINGS.items() if counts[key]]
    partial = " (partial run)" if results.run.get("partial") else ""
    return (", ".join(parts) or "no cases") + partial


def reason_of(key: str, case: CaseRecord) -> str:
    return (case.reason or "").removeprefix(f"{key} failed\n")


def reasons(results: Results) -> list[tuple[str, list[str], str]]:
    """The outcome, the cases and the reason of all that did not pass, worst first."""
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for outcome in STANDINGS:
        for key, case in sorted(results.cases.items()):
            if case.outcome == outcome != "passed":
                shared[outcome, reason_of(key, case)].append(key)
    return [(outcome, keys, reason) for (outcome, reason), keys in shared.items()]


def worsenings(results: Results) -> dict[str, list[str]]:
    """By case, each metric that got worse beyond its tolerance, whether that fails it or not."""
    found = defaultdict(list)
    for key, case in sorted(results.cases.items()):
        for name in sorted(case.metrics, key=lambda name: (name != case.headline, name)):
            metric = case.metrics[name]
            if (change := metric.comparison) and change.verdict in ("regressed", "inconclusive"):
                values = f"{number(change.baseline)} -> {quantity(metric.value, metric.unit, 4)}"
                interval = f"change {span(change.interval)} at 95%" if change.interval else ""
                fate = VERDICTS[change.verdict] if change.gated else "not gated"
                found[key].append(f"{name} {values} ({interval or 'no interval'}): {fate}")
    return found


def remarks(results: Results) -> list[str]:
    """What this run left unchecked."""
    run, found = results.run, []
    absent = sorted(key for key, case in results.cases.items() if case.baseline == "absent")
    if absent and not run.get("baseline"):
        found += [
            "There is no baseline, so only thresholds apply. --bg-update-baseline writes one."
        ]
    elif absent:
        found += [f"Not in the baseline, so only thresholds apply: {listing(absent)}"]
    if isinstance(gone := run.get("only_in_baseline"), list):
        found += [f"In the baseline but no longer in the suite: {listing(gone)}"]
    if run.get("partial"):
        chosen = f" ({run['selection']})" if "selection" in run else ""
        found += [f"This run is partial{chosen}: the suite has {run.get('cases_in_suite')} cases."]
    return found
