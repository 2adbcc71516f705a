import math

import numpy as np
import pytest

from benchgate.gate.comparison import compare, why_incomparable

ERRORS = np.random.default_rng(0).lognormal(size=600)


@pytest.mark.parametrize("statistic", ["mean", "median"])
@pytest.mark.parametrize(
    ("factor", "better", "verdict"),
    [
        (1.0, "lower", "unchanged"),
        (1.01, "lower", "unchanged"),
        (1.05, "lower", "regressed"),
        (0.95, "lower", "improved"),
        (1.05, "higher", "improved"),
        (0.95, "higher", "regressed"),
    ],
)
def test_a_uniform_change(scores, statistic, factor, better, verdict):
    before, after = (scores(ERRORS * f, better, statistic=statistic) for f in (1, factor))
    assert compare("m", before, after, "2%").verdict == verdict


def test_a_worsening_within_the_noise_is_inconclusive_unless_only_the_tolerance_counts(scores):
    before, after = scores([5, 5, 5, 5]), scores([8, 3, 7, 3])
    assert compare("m", before, after, 0.1).verdict == "inconclusive"
    assert compare("m", before, after, 0.1, tolerance_only=True).verdict == "regressed"
    assert compare("m", before, after, 0.3, tolerance_only=True).verdict == "unchanged"


def test_too_little_data_for_a_test_does_not_excuse_a_worsening(scores):
    found = compare("m", scores([1.0]), scores([1.1]))
    assert (found.verdict, found.interval) == ("regressed", None)


def test_the_order_of_items_does_not_matter(scores):
    before, after = scores([1, 2, 3], ids=["a", "b", "c"]), scores([3, 1, 2], ids=["c", "a", "b"])
    assert compare("m", before, after).interval == [0, 0]


@pytest.mark.parametrize("tolerance_only", [False, True])
@pytest.mark.parametrize("after", [{"values": [1, 1]}, {"values": [1, 1, 9], "weights": [1, 1, 0]}])
def test_dropping_the_worst_item_is_a_regression(scores, after, tolerance_only):
    found = compare("m", scores([1, 1, 9]), scores(**after), tolerance_only=tolerance_only)
    assert (found.verdict, found.causes) == ("regressed", ["1 scene(s) vanished: i2"])


def test_a_value_that_is_no_longer_finite_is_a_regression(scores):
    assert compare("m", scores([1, 2, 3]), scores([1, 2, math.nan])).verdict == "regressed"


@pytest.mark.parametrize(("trials", "verdict"), [(40, "regressed"), (2, "inconclusive")])
def test_one_shape_that_loses_its_successes_counts_when_it_has_enough_grasps(
    scores, trials, verdict
):
    rates = np.ones(30)
    before = scores(rates, "higher", "", trials=[trials] * 30)
    after = scores([0, *rates[1:]], "higher", "", trials=[trials] * 30)
    found = compare("m", before, after, 0.02)
    assert found.verdict == verdict
    assert found.worst == ["i0 (1 -> 0)"]


@pytest.mark.parametrize("start", [0, 90, 540])
def test_a_block_whose_error_rises_by_half_regresses_wherever_it_lies(scores, start):
    ruined = ERRORS.copy()
    ruined[start : start + 60] *= 1.55
    before, after = (scores(values, overlapping=True) for values in (ERRORS, ruined))
    found = compare("m", before, after, "10%")
    assert found.verdict == "regressed"
    assert "ruined scenes" in found.causes[0]


def test_a_few_rare_events_do_not_ruin_a_block(scores):
    old, new = np.zeros((2, 600))
    old[[10, 400]], new[[10, 20, 30]] = 1, 1
    before, after = (scores(values, unit="", overlapping=True) for values in (old, new))
    assert compare("m", before, after).verdict == "inconclusive"


def test_lost_answers_regress_even_when_the_median_hides_them(scores):
    before = scores([1.0] * 48, statistic="median")
    after = scores([1.0] * 40 + [math.inf] * 8, statistic="median")
    assert compare("m", before, after).verdict == "regressed"


def test_fresh_draws_of_grasps_clustered_in_shapes_rarely_fail(scores):
    generator = np.random.default_rng(2)
    skill = generator.beta(3, 2, size=30)

    def draw():
        rates = generator.binomial(25, generator.beta(20 * skill, 20 * (1 - skill))) / 25
        return scores(rates, "higher", "", trials=[25] * 30)

    alarms = np.mean(
        [compare("m", draw(), draw(), 0.02).verdict == "regressed" for _ in range(1000)]
    )
    print(f"false alarms on shapes: {alarms}")
    assert alarms <= 0.06


def test_fresh_draws_of_a_median_rarely_fail(scores):
    generator = np.random.default_rng(3)
    pairs = (generator.lognormal(size=(2, 48)) for _ in range(400))
    found = [compare("m", *(scores(v, statistic="median") for v in pair), 0.1) for pair in pairs]
    alarms = np.mean([each.verdict == "regressed" for each in found])
    print(f"false alarms on frames: {alarms}")
    assert alarms <= 0.06


def test_what_makes_scores_incomparable(scores):
    before = scores([1, 2], settings={"radius_m": 0.1})
    assert why_incomparable(before, scores([3, 4], settings={"radius_m": 0.1, "newer": 1})) is None
    assert "radius_m was 0.1 and is 0.2" in why_incomparable(
        before, scores([1, 2], settings={"radius_m": 0.2})
    )
    assert why_incomparable(before, scores([1], truth="other")) == (
        "the ground truth differs: 1 scene(s) vanished (i1)"
    )
