import math

import numpy as np
import pytest

from benchgate.gate.pairing import why_incomparable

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
def test_a_uniform_change(scores, compare, statistic, factor, better, verdict):
    before, after = (scores(ERRORS * f, better, statistic=statistic) for f in (1, factor))
    assert compare(before, after, "2%").verdict == verdict


def test_a_worsening_within_the_noise_is_inconclusive_unless_only_the_tolerance_counts(
    scores, compare
):
    before, after = scores([5] * 6), scores([8, 3, 7, 3, 6, 4.5])
    assert compare(before, after, 0.1).verdict == "inconclusive"
    assert compare(before, after, 0.1, repeatable=True).verdict == "regressed"
    assert compare(before, after, 0.3, repeatable=True).verdict == "unchanged"


def test_too_little_data_for_a_test_does_not_excuse_a_worsening(scores, compare):
    found = compare(scores([1.0]), scores([1.1]))
    assert (found.verdict, found.interval) == ("regressed", None)


def test_the_order_of_items_does_not_matter(scores, compare):
    before, after = scores([1, 2, 3], ids=["a", "b", "c"]), scores([3, 1, 2], ids=["c", "a", "b"])
    assert compare(before, after).interval == [0, 0]


@pytest.mark.parametrize("tolerance_only", [False, True])
@pytest.mark.parametrize("after", [{"values": [1, 1]}, {"values": [1, 1, 9], "weights": [1, 1, 0]}])
def test_dropping_the_worst_item_fails_without_being_called_a_regression(
    scores, compare, after, tolerance_only
):
    found = compare(scores([1, 1, 9]), scores(**after), repeatable=tolerance_only)
    assert (found.failed, found.causes) == (True, ["1 scene(s) vanished: i2"])
    assert (found.rule, found.verdict) == ("items_lost", "improved")


def test_a_value_that_is_no_longer_finite_is_a_regression(scores, compare):
    assert compare(scores([1, 2, 3]), scores([1, 2, math.nan])).verdict == "regressed"


@pytest.mark.parametrize(
    ("trials", "verdict"), [(40, "regressed"), (4, "regressed"), (2, "inconclusive")]
)
def test_one_shape_that_loses_its_successes_counts_when_it_has_enough_grasps(
    scores, compare, trials, verdict
):
    rates = np.ones(30)
    before = scores(rates, "higher", "", trials=[trials] * 30)
    after = scores([0, *rates[1:]], "higher", "", trials=[trials] * 30)
    found = compare(before, after, 0.02)
    assert found.verdict == verdict
    assert found.worst == ["i0 (1 -> 0)"]


@pytest.mark.parametrize("start", [0, 90, 540])
def test_a_block_whose_error_rises_by_half_regresses_wherever_it_lies(scores, compare, start):
    ruined = ERRORS.copy()
    ruined[start : start + 60] *= 1.55
    before, after = (scores(values, overlapping=True) for values in (ERRORS, ruined))
    found = compare(before, after, "10%")
    assert found.verdict == "regressed"
    assert "were ruined" in found.causes[0]


def test_a_few_rare_events_do_not_ruin_a_block(scores, compare):
    old, new = np.zeros((2, 600))
    old[[10, 400]], new[[10, 20, 30]] = 1, 1
    before, after = (scores(values, unit="", overlapping=True) for values in (old, new))
    assert compare(before, after).verdict == "inconclusive"


def test_lost_answers_fail_even_when_the_median_hides_them(scores, compare):
    before = scores([1.0] * 48, statistic="median")
    after = scores([1.0] * 40 + [math.inf] * 8, statistic="median")
    assert (compare(before, after).failed, compare(before, after).rule) == (True, "items_lost")


def grasps(scores, hits, each=20):
    return scores(np.array(hits) / each, "higher", "", trials=[each] * len(hits))


@pytest.mark.parametrize(
    ("before", "after", "each", "verdict"),
    [
        ([18] * 8, [0, 0, 0, 20, 16, 20, 17, 20], 20, "regressed"),
        ([18] * 4, [19, 17, 1, 0], 20, "regressed"),
        ([5, 4], [2, 1], 5, "regressed"),
        ([45], [30], 50, "regressed"),
        ([45], [42], 50, "inconclusive"),
        ([18] * 10, [18] * 9 + [13], 20, "regressed"),  # most shapes repeat
        ([20] * 10, [20] * 9 + [15], 20, "regressed"),
        ([20] * 6 + [10] * 4, [20] * 6 + [7, 7, 9, 12], 20, "inconclusive"),  # ties by chance
        ([14, 16, 12, 15], [16, 12, 13, 12], 20, "inconclusive"),
        ([16, 12, 13, 12], [14, 16, 12, 15], 20, "better_inconclusive"),
    ],
)
def test_few_shapes_excuse_only_what_noise_could_do(scores, compare, before, after, each, verdict):
    found = compare(grasps(scores, before, each), grasps(scores, after, each), 0.02)
    assert found.verdict == verdict


def test_one_shape_that_collapses_counts_even_within_the_tolerance(scores, compare):
    before, after = np.random.default_rng(0).binomial(20, 0.9, (2, 100))
    after[7] = 0
    found = compare(grasps(scores, before), grasps(scores, after), 0.05)
    assert (found.verdict, found.causes[0][:9]) == ("regressed", "scene i7 ")


@pytest.mark.parametrize("count", [100, 250])
@pytest.mark.parametrize("shape", ["one block", "five scenes"])
def test_a_fifth_more_error_regresses_however_few_the_blocks(scores, compare, count, shape):
    old, new = 1 + 0.1 * np.random.default_rng(1).normal(size=(2, count))
    hit = slice(0, count // 2 if shape == "one block" else 5)
    new[hit] += 0.2 * count / len(new[hit])
    assert compare(*(scores(v, overlapping=True) for v in (old, new))).verdict == "regressed"


def test_a_median_that_rises_fivefold_needs_no_test(scores, compare):
    old = np.random.default_rng(0).uniform(0.1, 0.5, 9)
    new = np.concatenate([old[::-1][:4] + 0.01, [25] * 5])
    assert compare(*(scores(v, statistic="median") for v in (old, new)), 0.1).verdict == "regressed"


def test_what_makes_scores_incomparable(scores):
    before = scores([1, 2], settings={"radius_m": 0.1})
    assert why_incomparable(before, scores([3, 4], settings={"radius_m": 0.1, "pick": 1})) is None
    assert 'engine was the default and is "mujoco"' in why_incomparable(
        before, scores([3, 4], settings={"radius_m": 0.1, "engine": "mujoco"})
    )
    assert "radius_m was 0.1 and is 0.2" in why_incomparable(
        before, scores([1, 2], settings={"radius_m": 0.2})
    )
    assert why_incomparable(before, scores([1], truth="other", settings=before.settings)) == (
        "the ground truth differs: 1 scene(s) vanished (i1)"
    )


@pytest.mark.parametrize(("ruined", "count"), [(1, 30), (3, 30), (3, 5), (5, 8)])
def test_ruined_scenes_do_not_hide_in_the_scatter_that_they_cause(scores, compare, ruined, count):
    old, new = 0.5 + 0.01 * np.random.default_rng(0).normal(size=(2, count))
    new[:ruined] = 0.02
    before, after = (scores(v, "higher", "", weights=[256] * count) for v in (old, new))
    assert compare(before, after, 0.005).verdict == "regressed"


@pytest.mark.parametrize(("each", "chance"), [(5, 0.95), (1, 0.8), (20, 0.97)])
def test_shapes_that_tie_by_always_succeeding_rarely_make_a_random_method_fail(
    scores, compare, each, chance
):
    pairs = np.random.default_rng(0).binomial(each, chance, (600, 2, 10))
    verdicts = [
        compare(*(grasps(scores, hits, each) for hits in pair), 0.02).verdict for pair in pairs
    ]
    assert verdicts.count("regressed") <= 0.05 * len(pairs)
