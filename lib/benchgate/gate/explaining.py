"""The words for what a rule decided."""

from benchgate.gate.questions import Ending, Limit, Movement, Presence
from benchgate.gate.thresholds import worst_items
from benchgate.model.records import Comparison
from benchgate.model.wording import listing, number, quantity, span

_ONE_SEED = (
    "one seed on each side cannot tell retraining from regression: "
    "if the model was trained again, give the entry `seeds`"
)


def of_ending(rule: str, ending: Ending) -> str:
    if rule == "strict_skip":
        return f"skipped, which --bg-strict forbids: {ending.skipped}"
    reasons = (ending.error, ending.gone, ending.not_run, ending.skipped, ending.assertion)
    return next(filter(None, reasons), ending.expected_failure or "")


def of_limit(rule: str, limit: Limit) -> str:
    gate, lost = limit.gate, [contest.text for contest in limit.contests if not contest.won]
    if rule == "met":
        return ""
    if rule == "ceiling" and gate:
        return _miss(limit, gate.floor, gate.ceiling, "as a known miss it must be")
    if rule != "not_finite" and limit.record.ineligible:
        whys = [f"{limit.name} cannot pass a gate: {limit.record.ineligible}"]
    elif rule == "not_finite" or limit.is_outside_limits:
        low, high = (gate.min, gate.max) if gate else (None, None)
        whys = [_miss(limit, low, high, "it must be"), *lost]
    else:
        whys = lost
    if rule == "known_miss" and gate:
        return f"{whys[0].splitlines()[0]} ({gate.known_miss})"
    return "\n".join(whys)


def _miss(limit: Limit, low: float | None, high: float | None, must: str) -> str:
    name, metric = limit.name, limit.record.metrics.get(limit.name)
    unit = metric.unit if metric else ""
    ends = {w: end for w, end in (("at least", low), ("at most", high)) if end is not None}
    wanted = " and ".join(f"{w} {quantity(end, unit, 12)}" for w, end in ends.items()) or "finite"
    if metric is None:
        return f"{name} was not measured; {must} {wanted}"
    # Five digits could print a near miss as equal to its limit.
    tied = any(number(end, 5) == number(metric.value, 5) for end in ends.values())
    text = f"{name} is {quantity(metric.value, unit, 17 if tied else 5)}; {must} {wanted}"
    worst = worst_items(metric, limit.record)
    listed = ", ".join(f"{item} ({number(value)})" for item, value in worst.items())
    return f"{text}\n  worst {limit.record.item_noun}s: {listed}" if worst else text


def of_presence(rule: str, presence: Presence) -> str:
    name = presence.name
    if rule == "strict_baseline":
        return f"{name or 'the case'} is missing from the baseline (--bg-strict)"
    if rule == "no_baseline":
        return f"{name} is not in the baseline, so it was not compared" if name else ""
    if rule == "metric_gone":
        return (
            f"{name} is in the baseline and was not {'recorded' if presence.custom else 'measured'}"
        )
    start = f"{name} is incomparable" if name else "incomparable with the baseline"
    return f"{start}: {presence.incomparable}"


def causes_of(rule: str, moved: Movement) -> list[str]:
    """The losses that a metric's own change does not show."""
    noun, anchor, causes = moved.pair.after.item_noun, moved.change.old.anchor, []
    if rule == "items_lost" and (gone := moved.lost_items):
        causes.append(f"{len(gone)} {noun}(s) vanished: {listing(gone)}")
    if rule == "items_lost" and (lost := moved.change.lost_answers):
        causes.append(f"{lost} {noun}s that had an answer now have none")
    if rule == "ruined_group":
        causes.append(f"{noun}{'s' if moved.pair.after.overlapping else ''} {moved.ruined_group}")
    if rule == "drift" and anchor:
        start = quantity(anchor.value, moved.metric.unit)
        causes.append(f"it has drifted from {start}, in steps that updates took in")
    return causes


def of_movement(rule: str, moved: Movement, found: Comparison | None) -> str:
    """Why a metric fails against its baseline."""
    change, unit, noun = moved.change, moved.metric.unit, moved.pair.after.item_noun
    values = (
        f"baseline {quantity(change.old.value, unit)}, current {quantity(change.new.value, unit)}"
    )
    if moved.pair.added:
        values += f" on the baseline's {len(moved.pair.ids):,} {noun}s"
    if found is None:
        return f"{change.name} grew: {values}"
    if found.verdict == "regressed":
        lines = [f"{change.name} {'collapsed' if rule == 'collapse' else 'regressed'}: {values}"]
        causes = found.causes
    else:
        lines, causes = [f"{change.name} hides a loss: {found.causes[0]}", values], found.causes[1:]
    over = " over seeds" if change.seeds else ""
    evidence = f"95% interval{over} {span(found.interval)}" if found.interval else "no interval"
    allowed = quantity(found.tolerance, unit, 4)
    lines += [f"change {quantity(found.difference, unit, 4)} ({evidence}), tolerance {allowed}"]
    lines += causes
    if found.worst:
        lines.append(f"{noun}s that got worst: {', '.join(found.worst)}")
    could_be_retraining = not (change.seeds or moved.nothing_is_random or moved.is_large)
    if could_be_retraining and rule in (
        "paired_test",
        "scatter",
        "no_noise_measure",
        "ruined_group",
    ):
        lines.append(_ONE_SEED)
    return "\n  ".join(lines)
