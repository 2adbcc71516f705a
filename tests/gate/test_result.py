import math

import numpy as np
import pytest

from benchgate.gate.result import Result
from benchgate.gate.thresholds import Policy
from benchgate.model.entry import Gate
from benchgate.model.errors import InputError


def judged(measurement, gates=None, headline="m", **options):
    result = Result("track/name", measurement, **options)
    result.judge({name: Gate(**gate) for name, gate in (gates or {}).items()}, [headline], "2%")
    return result


def test_a_miss_gives_value_limit_and_worst_items(measured):
    assert judged(measured([1, 5, 3]), {"m": {"max": 2}}).missed_thresholds == [
        "m is 3 m; it must be at most 2 m\n  worst scenes: i1 (5), i2 (3), i0 (1)"
    ]


def test_limits_are_inclusive_and_a_near_miss_shows_its_digits(measured):
    assert not judged(measured([2]), {"m": {"min": 2, "max": 2}}).missed_thresholds
    assert "2.0000001" in judged(measured([2.00000011]), {"m": {"max": 2}}).explain()


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
@pytest.mark.parametrize(
    "gates", [{"m": {"max": 2}}, {"m": {"min": 0}}, {"m": {"tolerance": 1}}, {}]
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
        "m regressed: baseline 5 m, current 9 m",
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
