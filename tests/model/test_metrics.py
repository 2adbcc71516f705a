import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.model.metrics import Metric, summarise


def test_a_mean_is_weighted_and_counts_what_the_items_hold():
    metric = Metric.of_items([1, 4, math.nan], "m", "lower", weights=[2, 1, 0])
    assert (metric.value, metric.n) == (2.0, 3)


@pytest.mark.parametrize("statistic", ["mean", "median", "p95"])
def test_a_nan_that_counts_is_never_dropped(statistic):
    assert math.isnan(summarise(np.array([1.0, 2.0, math.nan]), statistic))


@pytest.mark.parametrize(
    ("values", "median"),
    [
        ([1, 2, math.inf], 2),
        ([1, math.inf], math.inf),
        ([1, math.inf, math.inf, math.inf], math.inf),
    ],
)
def test_a_miss_is_an_infinite_error_in_a_median(values, median):
    assert summarise(np.array(values), "median") == median


@given(st.lists(st.floats(-1e6, 1e6), min_size=1))
def test_quantiles_interpolate_as_numpy_does(values):
    found = [summarise(np.array(values), statistic) for statistic in ("median", "p95")]
    assert found == pytest.approx(np.percentile(values, [50, 95]), abs=1e-6)
