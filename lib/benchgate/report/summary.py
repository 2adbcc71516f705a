"""What every report says of the run as a whole: the counts, the reasons and what got worse."""

import shlex
from collections import Counter, defaultdict

from benchgate.model.records import CaseRecord, MetricRecord, Results
from benchgate.model.wording import counted, listing, number, quantity, span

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
_MOST_CASES_NAMED = 5


def standing(case: CaseRecord) -> str:
    """The outcome, with a case that holds its baseline only for want of evidence told apart."""
    changes = (metric.comparison for metric in case.metrics.values())
    unsure = any(c and c.gated and c.verdict == "inconclusive" for c in changes)
    return "inconclusive" if unsure and case.outcome in ("passed", "known_miss") else case.outcome


def ungated_losses(results: Results) -> dict[str, list[str]]:
    """By case, the metrics that got worse beyond noise and that no gate covers."""
    losses = defaultdict(list)
    for key, case in sorted(results.cases.items()):
        for name, metric in sorted(case.metrics.items()):
            if (change := metric.comparison) and not change.gated and change.verdict == "regressed":
                losses[key].append(name)
    return losses


def tally(results: Results) -> str:
    counts = Counter(standing(case) for case in results.cases.values())
    parts = [f"{counts[key]} {word.lower()}" for key, word in STANDINGS.items() if counts[key]]
    if results.other_failures:
        parts.append(counted(len(results.other_failures), "other test") + " failed")
    text = (", ".join(parts) or "no cases") + (" (partial run)" if results.is_partial else "")
    if ungated := sum(map(len, ungated_losses(results).values())):
        text += f"; {counted(ungated, 'metric')} that no gate covers got worse"
    return text


def reason_of(key: str, case: CaseRecord) -> str:
    """Why a case did not pass, with the name of the rule that decided on its first line."""
    reason = (case.reason or "").removeprefix(f"{key} failed\n")
    first, newline, rest = reason.partition("\n")
    named = case.rule in (None, case.outcome) or not reason or first.endswith(f"[{case.rule}]")
    return reason if named else f"{first} [{case.rule}]{newline}{rest}"


def reasons(results: Results) -> list[tuple[str, list[str], str]]:
    """The outcome, the cases and the reason of all that did not pass, worst first."""
    shared: dict[tuple[str, str], list[str]] = defaultdict(list)
    for outcome in STANDINGS:
        for key, case in sorted(results.cases.items()):
            if case.outcome == outcome != "passed":
                shared[outcome, reason_of(key, case)].append(key)
    return [(outcome, keys, reason) for (outcome, reason), keys in shared.items()]


def compared_value(metric: MetricRecord) -> float | None:
    """The value that was held against the baseline: that on its items, if the test set grew."""
    change = metric.comparison
    if change is None or change.baseline is None or change.difference is None:
        return metric.value
    return change.baseline + change.difference


def worsenings(results: Results) -> dict[str, list[str]]:
    """By case, each metric that got worse beyond its tolerance, whether that fails it or not."""
    found = defaultdict(list)
    for key, case in sorted(results.cases.items()):
        for name in sorted(case.metrics, key=lambda name: (name != case.headline, name)):
            metric = case.metrics[name]
            if (change := metric.comparison) and change.verdict in ("regressed", "inconclusive"):
                now = quantity(compared_value(metric), metric.unit, 4)
                values = f"{number(change.baseline)} -> {now}"
                interval = f"change {span(change.interval)} at 95%" if change.interval else ""
                fate = VERDICTS[change.verdict] if change.gated else "not gated"
                fate += f" [{change.rule}]" if change.rule else ""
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
    found += [
        f"{key} has {counted(case.new_items, f'new {case.item_noun}')}; the old were compared."
        for key, case in sorted(results.cases.items())
        if case.new_items
    ]
    if results.other_failures:
        found += [f"Tests that belong to no case failed: {listing(results.other_failures)}"]
    if results.is_partial:
        ways = [f"shard {run['shard']}" if "shard" in run else "", str(run.get("selection", ""))]
        chosen = f" ({', '.join(filter(None, ways))})" if any(ways) else ""
        found += [f"This run is partial{chosen}: the suite has {run.get('cases_in_suite')} cases."]
    return found


def accept_command(results: Results) -> str | None:
    """One command for all the cases that accepting would make pass."""
    commands = {
        key: c.accept_command for key, c in sorted(results.cases.items()) if c.accept_command
    }
    words = shlex.split(next(iter(commands.values()), ""))
    if words[:2] != ["benchgate", "accept"]:
        return None
    named = commands if results.is_partial or len(commands) <= _MOST_CASES_NAMED else []
    return shlex.join([*words[:-2], *(word for key in named for word in ("--case", key))])
