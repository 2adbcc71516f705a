"""Whether a case fails: one ordered list of named rules. docs/gates.md has a row for each.

A rule answers one kind of question, and the first that applies to a question decides it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from benchgate.gate.change import FOR_A_GATE, FOR_A_GUARD
from benchgate.gate.questions import RARE, Ending, Limit, Movement, Presence
from benchgate.model.records import Outcome

Question = Ending | Limit | Presence | Movement


class Rule(NamedTuple):
    """`real` says that a change is not noise, which fails a gated metric if it is for the worse."""

    name: str
    about: type[Question]
    outcome: Outcome | Literal["real", "noise"]
    applies: Callable[[Any], object]


def _collapses(moved: Movement) -> bool:
    """Whether a guard lost a quarter of a good value or doubled a bad one, beyond doubt."""
    change, allowed = moved.change, moved.collapse_from(moved.change.old.value)
    if not moved.guard or moved.gated or change.loss <= allowed or not change.counts_differ:
        return False
    if change.is_rate and change.loss <= RARE:
        counted = change.more_items_worsen_than_improve(FOR_A_GATE)
        return counted and (not change.seeds or change.groups_agree(FOR_A_GATE))
    if not (moved.nothing_is_random or change.has_noise_measure):
        if change.new.value is None and change.new.statistic == "p95":
            # One miss in twenty makes a p95 infinite, so count the items that are far off.
            far_off = change.more_items_beyond((change.old.value or 0) + 2 * allowed)
            return far_off >= max(min(2, change.new.n // 2), change.new.n / 10)
        return change.loss > 2 * allowed
    level = FOR_A_GATE if change.new.value == 0 else FOR_A_GUARD  # nothing at all is left
    return decide(replace(moved, tolerance=allowed, level=level)).outcome in ("real", "failed")


def _is_too_large(moved: Movement) -> bool:
    """A test over a few seeds, or of a metric with no items, has too little power to excuse it."""
    return moved.is_large and bool(moved.change.seeds or not moved.change.samples)


def _seeds_agree(moved: Movement) -> bool:
    change = moved.change
    return bool(change.seeds) and (change.groups_agree(moved.level) or change.other_seeds_agree())


RULES = (
    # How the case's test ended
    Rule("error", Ending, "error", lambda e: e.error),
    Rule("case_gone", Ending, "error", lambda e: e.gone),
    Rule("not_run", Ending, "error", lambda e: e.not_run),
    Rule("strict_skip", Ending, "failed", lambda e: e.skipped and e.strict),
    Rule("skipped", Ending, "skipped", lambda e: e.skipped),
    Rule("assertion", Ending, "failed", lambda e: e.assertion),
    Rule("xfail", Ending, "known_miss", lambda e: e.expected_failure),
    Rule("finished", Ending, "passed", lambda e: True),
    # A metric against its thresholds
    Rule("not_finite", Limit, "failed", lambda m: m.value is None),
    Rule("no_rival", Limit, "failed", lambda m: any(c.won is None for c in m.contests)),
    Rule("ceiling", Limit, "failed", lambda m: m.is_known_miss and m.is_past_ceiling),
    Rule("known_miss", Limit, "known_miss", lambda m: m.is_known_miss),
    Rule("saw_truth", Limit, "failed", lambda m: m.is_missed and m.record.ineligible),
    Rule("limit", Limit, "failed", lambda m: m.is_outside_limits),
    Rule("beats", Limit, "failed", lambda m: m.is_missed),
    Rule("met", Limit, "passed", lambda m: True),
    # Whether the case, and then each metric, can be compared with the baseline
    Rule("strict_baseline", Presence, "failed", lambda p: p.absent and p.strict),
    Rule("no_baseline", Presence, "passed", lambda p: p.absent),
    Rule("metric_gone", Presence, "failed", lambda p: p.vanished),
    Rule("incomparable", Presence, "failed", lambda p: p.incomparable),
    # A metric against its baseline: losses that its summary can hide
    Rule("grew", Movement, "failed", lambda m: m.signed and m.gated and m.growth > m.allowed),
    Rule(
        "items_lost",
        Movement,
        "failed",
        lambda m: m.gated and not m.signed and (m.lost_items or m.change.lost_answers),
    ),
    Rule("ruined_group", Movement, "failed", lambda m: m.gated and not m.signed and m.ruined_group),
    Rule("drift", Movement, "failed", lambda m: m.has_drifted),
    Rule("collapse", Movement, "failed", _collapses),
    # And then whether noise can explain the change in its summary
    Rule("within_tolerance", Movement, "passed", lambda m: m.signed or m.is_within_tolerance),
    Rule("repeatable", Movement, "real", lambda m: m.nothing_is_random),
    Rule("no_noise_measure", Movement, "real", lambda m: not m.change.has_noise_measure),
    Rule("seeds", Movement, "real", _seeds_agree),
    Rule("too_large", Movement, "real", _is_too_large),
    Rule("seed_noise", Movement, "noise", lambda m: m.change.seeds),
    Rule("paired_test", Movement, "real", lambda m: m.change.groups_agree(m.level)),
    Rule("scatter", Movement, "real", lambda m: m.change.is_beyond_scatter(m.level)),
    Rule("noise", Movement, "noise", lambda m: True),
)


def decide(question: Question) -> Rule:
    return next(r for r in RULES if isinstance(question, r.about) and r.applies(question))
