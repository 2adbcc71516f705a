import math
from dataclasses import replace

import numpy as np
import pytest

from benchgate.gate.recording import case_record
from benchgate.gate.result import Result
from benchgate.gate.terms import Policy, Terms
from benchgate.model.entry import Gate
from benchgate.model.errors import InputError
from benchgate.model.metrics import Metric


def judged(measurement, gates=None, headline="m", rules=None, **options):
    gates = {name: Gate(**gate) for name, gate in (gates or {}).items()}
    tolerances = {name: g.tolerance for name, g in gates.items() if g.tolerance is not None}
    terms = Terms(gates, tolerances, {headline: "2%"}, **(rules or {}))
    return Result("track/name", measurement, terms, **options)


def test_a_miss_gives_value_limit_and_worst_items(measured):
    assert judged(measured([1, 5, 3]), {"m": {"max": 2}}).missed_thresholds == [
        "m is 3 m; it must be at most 2 m\n  worst scenes: i1 (5), i2 (3), i0 (1)"
    ]


def test_limits_are_inclusive_and_a_near_miss_shows_its_digits(measured):
    assert not judged(measured([2]), {"m": {"min": 2, "max": 2}}).missed_thresholds
    assert "2.0000001" in judged(measured([2.00000011]), {"m": {"max": 2}}).explain()


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize(
    "gates",
    [
        {"m": {"max": 2}},
        {"m": {"min": 0}},
        {"m": {"tolerance": 1}},
        {},
        {"m": {"max": 2, "known_miss": "far"}},
    ],
)
def test_a_value_that_is_not_finite_never_passes(measured, value, gates):
    assert "not finite" in judged(measured([value]), gates).missed_thresholds[0]


@pytest.mark.parametrize("gate", [{"max": 2}, {"tolerance": 1}, {"max": 2, "known_miss": "why"}])
def test_a_gate_on_an_unmeasured_metric_fails(measured, gate):
    assert "was not measured" in judged(measured([1]), {"other": gate}).missed_thresholds[0]


def test_a_known_miss_still_answers_to_the_baseline(measured, scores):
    gates = {"m": {"max": 2, "known_miss": "far away"}}
    result = judged(measured([9, 9]), gates, baseline=scores([5, 5]), accept_command="do this")
    assert (result.missed_thresholds, len(result.known_misses)) == ([], 1)
    assert result.explain().splitlines() == [
        "track/name failed",
        "m regressed: baseline 5 m, current 9 m [no_noise_measure]",
        "  change 4 m (95% interval 4 to 4), tolerance 0.1 m",
        "  scenes that got worst: i0 (5 -> 9), i1 (5 -> 9)",
        "to accept the change: do this",
    ]


def test_an_ineligible_case_meets_no_threshold(measured):
    result = judged(measured([0], ineligible="it read the labels"), {"m": {"max": 2}})
    assert result.missed_thresholds == ["m cannot pass a gate: it read the labels"]


def test_only_the_headline_is_gated_by_default(measured, scores):
    result = judged(measured([9, 9]), headline="other", baseline=scores([5, 5]))
    assert result.case_record.metrics["m"].comparison.verdict == "regressed"
    assert not result.regressions


def test_a_headline_that_is_no_longer_measured_fails(measured, scores):
    baseline = scores([5])
    baseline.metrics["simulated"] = baseline.metrics["m"]
    result = judged(measured([5]), headline="simulated", baseline=baseline)
    assert result.regressions == ["simulated is in the baseline and was not measured"]


def test_policies(measured, scores):
    assert not judged(measured([1])).regressions
    assert judged(measured([1]), policy=Policy(strict=True)).regressions
    other = scores([1], truth="other")
    assert "incomparable" in judged(measured([1]), baseline=other).regressions[0]
    assert not judged(measured([1]), baseline=other, policy=Policy(updating=True)).regressions


def test_own_metrics_are_recorded_and_gated(measured):
    result = judged(measured([1, 3]))
    result.record("doubled", 2 * result.per_item("m"), better="lower", unit="m", max=3)
    result.record("size_mb", np.float32(7), better="lower")
    assert result.metrics == {"m": 2, "doubled": 4, "size_mb": 7}
    assert "doubled is 4 m" in result.explain()


@pytest.mark.parametrize(
    ("name", "value", "options", "message"),
    [
        ("m", 1, {}, "taken"),
        ("x", [1, 2, 3], {}, r"shape \(3,\)"),
        ("x", "text", {}, "real numbers"),
        ("x", 1, {"tolerance": "some"}, "tolerance"),
    ],
)
def test_a_bad_own_metric_is_refused(measured, name, value, options, message):
    with pytest.raises(InputError, match=message):
        judged(measured([1, 3])).record(name, value, better="lower", **options)


@pytest.fixture
def two(measured):
    """A measurement with the headline `m` and one more metric, `g`."""

    def build(values, other, better="lower", unit="m"):
        case = measured(values)
        return replace(case, metrics={**case.metrics, "g": Metric.of_items(other, unit, better)})

    return build


def test_another_tolerance_leaves_the_headline_gated(two):
    result = judged(two([9], [1]), {"g": {"tolerance": 1}}, baseline=case_record(two([5], [1])))
    assert result.regressions[0].startswith("m regressed")


def test_a_known_miss_on_another_metric_does_not_excuse_a_headline_that_is_not_finite(two):
    result = judged(two([math.inf], [5]), {"g": {"max": 1, "known_miss": "far"}})
    assert result.missed_thresholds[0].startswith("m is not finite")


@pytest.mark.parametrize(
    ("better", "unit", "old", "new", "fails"),
    [
        ("higher", "", 0.8, 0.55, True),
        ("higher", "", 0.8, 0.65, False),
        ("lower", "", 0.01, 0.03, True),
        ("lower", "", 0.0, 0.005, True),  # a rare event, but on all eight items
        ("lower", "m", 1.0, 2.1, True),
        ("lower", "m", 1.0, 1.9, False),
        ("lower", "m", 0.001, 0.05, False),  # within the headline's own tolerance
        ("lower", "m", 1.0, math.inf, True),
    ],
)
def test_a_guard_fails_only_when_it_collapses(two, better, unit, old, new, fails):
    before, after = (two([5] * 8, [value] * 8, better, unit) for value in (old, new))
    result = judged(after, rules={"guards": {"g"}}, baseline=case_record(before))
    assert [text.partition(":")[0] for text in result.regressions] == ["g collapsed"] * fails
    assert result.case_record.metrics["g"].comparison.verdict == "regressed"


def test_a_few_more_rare_events_are_no_collapse(two):
    before, after = (two([5] * 400, np.arange(400) < count, "lower", "") for count in (1, 4))
    assert judged(after, rules={"guards": {"g"}}, baseline=case_record(before)).holds_its_baseline()


@pytest.mark.parametrize("custom", [False, True])
def test_any_metric_of_the_baseline_must_be_measured_unless_a_users_test_made_it(
    measured, two, custom
):
    baseline = case_record(two([5], [1]))
    baseline.metrics["g"].custom = custom
    assert judged(measured([5]), baseline=baseline).holds_its_baseline() == custom


def test_a_signed_metric_with_a_tolerance_may_shrink_but_not_grow(two):
    baseline = case_record(two([5], [1], "neither"))
    results = (
        judged(two([5], [v], "neither"), {"g": {"tolerance": 0.5}}, baseline=baseline)
        for v in (0, -2)
    )
    assert [result.regressions for result in results] == [
        [],
        ["g grew: baseline 1 m, current -2 m"],
    ]


def test_repeatable_leaves_the_tolerance_to_decide(measured, scores):
    noisy = measured([8, 3, 7, 3, 6, 4.5])
    assert judged(noisy, baseline=scores([5] * 6)).holds_its_baseline()
    assert not judged(
        noisy, rules={"repeatable": True}, baseline=scores([5] * 6)
    ).holds_its_baseline()


def test_accepting_is_not_offered_where_a_threshold_would_still_fail(measured, scores):
    result = judged(measured([9]), {"m": {"max": 6}}, baseline=scores([5]))
    assert result.regressions
    assert "to accept" not in result.explain()


def test_a_limit_is_the_entrys_own_or_else_the_tests(measured):
    assert judged(measured([3]), {"m": {"max": 4}}).limit("m", 2) == 4
    assert judged(measured([3])).limit("m") == math.inf
    assert (
        judged(measured([3], "higher"), {"m": {"min": 4, "known_miss": "x"}}).limit("m")
        == -math.inf
    )
    result = judged(measured([3]), {"m": {"max": 2}}, rules={"defaults": {"m"}})
    assert (result.limit("m", 5), result.meets_other_thresholds()) == (5, True)
    assert (result.limit("m", 1), result.meets_other_thresholds()) == (1, False)


ERRORS = np.random.default_rng(0).uniform(1, 2, 40)


@pytest.mark.parametrize(
    ("own", "gate", "words"),
    [
        (ERRORS * 0.9, {}, None),
        (ERRORS * 0.9, {"by": "9%"}, None),
        (ERRORS * 0.9, {"by": "11%"}, "must beat track/other by 0.1"),
        (ERRORS, {}, "is no better"),
        (ERRORS[::-1] * 0.99, {}, "noise could explain"),
        (np.r_[0.0, ERRORS[1:]], {}, "noise could explain"),
        (ERRORS[:-1] * 0.5, {}, "leaves out 1"),
    ],
)
def test_beating_a_rival_takes_the_paired_test(measured, scores, own, gate, words):
    rules = {"rivals": {"other": {"track/other": scores(ERRORS)}}}
    result = judged(measured(own), {"m": {"beats": "other", **gate}}, rules=rules)
    assert [words in text for text in result.missed_thresholds] == [True] * bool(words)


@pytest.mark.parametrize("fault", ["crashed", "other data", "not finite"])
def test_a_rival_that_cannot_be_compared_is_not_beaten_or_excused(measured, scores, fault):
    rival = {"other data": scores([9, 9], truth="x"), "not finite": scores([9, math.inf])}
    rules = {"rivals": {"other": {"track/other": rival.get(fault, fault)}}}
    result = judged(measured([1, 1]), {"m": {"beats": "other", "known_miss": "x"}}, rules=rules)
    assert (len(result.missed_thresholds), result.known_misses) == (1, [])


@pytest.mark.parametrize(
    ("lost", "fails"),
    [
        ([math.inf], False),
        ([math.inf] * 2, True),
        ([math.inf, 25], True),
        ([25], True),
        ([4, 4, 4], True),
    ],
)
def test_one_stray_miss_of_a_random_method_is_no_collapse_of_its_p95(measured, lost, fails):
    def frames(errors):
        case = measured(errors, statistic="median")
        p95 = Metric.of_items(errors, "m", "lower", statistic="p95")
        return replace(case, metrics={**case.metrics, "g": p95})

    old = np.linspace(0.5, 1, 9)
    new = frames([*old[: -len(lost)] - 0.01, *lost])
    result = judged(new, rules={"guards": {"g"}}, baseline=case_record(frames(old)))
    assert result.holds_its_baseline() != fails
