import numpy as np
import pytest
from scipy import stats

from benchgate.gate.statistics import (
    difference,
    estimate,
    groups_of,
    sign_test_p,
)
from benchgate.model.records import Sample


def sample(values):
    return Sample(np.asarray(values, float), np.ones(len(values)))


@pytest.mark.parametrize(("count", "blocks"), [(1, 1), (119, 1), (120, 2), (445, 7), (5000, 30)])
def test_blocks_are_contiguous_at_most_30_and_hold_at_least_60(count, blocks):
    groups = groups_of(count, overlapping=True)
    assert (np.diff(groups) >= 0).all()
    assert len(np.bincount(groups)) == blocks
    assert np.bincount(groups).min() >= min(count, 60)


def test_on_independent_items_the_jackknife_is_the_paired_t_test():
    before, after = np.random.default_rng(0).normal(size=(2, 25))
    found = difference(sample(before), sample(after), "mean", np.arange(25))
    assert found.p_above == pytest.approx(
        stats.ttest_rel(after, before, alternative="greater").pvalue
    )
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_rel(after, before).confidence_interval()
    )


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_intervals_cover_the_true_value_about_95_times_in_100(statistic):
    generator = np.random.default_rng(1)
    found = [
        estimate(sample(generator.normal(size=48)), statistic, np.arange(48)) for _ in range(300)
    ]
    assert 0.91 <= np.mean([each.low <= 0 <= each.high for each in found]) <= 0.98


@pytest.mark.parametrize(("statistic", "count"), [("mean", 1), ("median", 4)])
def test_too_few_groups_give_no_interval(statistic, count):
    assert estimate(sample(range(count)), statistic, np.arange(count)) is None


def test_sign_test():
    assert [sign_test_p(5, 0), sign_test_p(1, 1), sign_test_p(0, 0)] == pytest.approx(
        [1 / 32, 0.75, 1]
    )
