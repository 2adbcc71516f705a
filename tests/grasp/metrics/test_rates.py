import numpy as np
import pytest

from benchgate.grasp.data import Outcomes
from benchgate.grasp.legacy.simulator import simulator_rates
from benchgate.grasp.metrics.rates import (
    calibration_error,
    confident_counts,
    confident_rates,
    success_and_coverage,
    success_coverage_area,
    success_coverage_curve,
    top_counts,
    top_rates,
)


def outcomes(scores, matched, coverage):
    arrays = np.array(scores), None, np.array(matched, dtype=bool), np.array(coverage)
    return Outcomes(len(scores), *arrays)


@pytest.mark.parametrize(
    ("count", "tops"), [(0, [0] * 5), (1, [1] * 5), (9, [1, 1, 2, 4, 9]), (25, [1, 2, 7, 12, 25])]
)
def test_top_fractions_truncate_but_take_one(count, tops):
    assert top_counts(count).tolist() == tops


def test_the_evaluator_truncates_where_the_simulator_rounds():
    success = np.array([1, 0, 0, 1, 1, 0, 0, 0, 0], dtype=bool)
    assert top_rates(success).tolist() == [1, 1, 1 / 2, 2 / 4, 3 / 9]
    assert simulator_rates(success) == [1, 1 / 3, 2 / 4, 3 / 9]


def test_confidence_levels_are_strict_and_pool_the_views():
    views = [outcomes([0.95, 0.5], [1, 1], [0, 0]), outcomes([0.8], [0], [0])]
    assert confident_counts(views).tolist() == [0, 1, 2, 2]
    np.testing.assert_array_equal(confident_rates(views, simulated=False), [np.nan, 1, 0.5, 0.5])


def test_the_curve_keeps_gains_in_coverage_and_the_best_success_beyond_them():
    shape = outcomes([1, 0.8, 0.7, 0.6], [0, 1, 0, 1], [0, 0.4, 0.4, 0.8])
    silent = outcomes([], [], [])
    assert success_coverage_curve([[shape, silent]], False) == ([0, 0.2, 0.4], [0.5, 0.5, 0.5])


@pytest.mark.parametrize("scores", [[0.4, 0.1], [7, -3]], ids=["low", "logits"])
def test_scores_outside_the_usual_range_still_give_a_curve(scores):
    curve = success_coverage_curve([[outcomes(scores, [1, 1], [0.25, 0.5])]], False)
    assert curve == ([0.25, 0.5], [1, 1])


def test_the_area_of_a_curve_worked_by_hand():
    shape = outcomes([0.6, 0.3, 0.25, 0.2], [1, 0, 1, 1], [0.25, 0.25, 0.5, 1])
    coverage, success = success_and_coverage([shape])
    assert coverage.tolist() == [0.25, 0.25, 0.5, 1]
    assert success == pytest.approx([1, 1 / 2, 2 / 3, 3 / 4])
    area = 0.25 + 0.25 * (1 / 2 + 2 / 3) / 2 + 0.5 * (2 / 3 + 3 / 4) / 2
    assert success_coverage_area([shape]) == pytest.approx(area)
    assert success_coverage_area([shape, outcomes([], [], [])]) == pytest.approx(area / 2)
    assert success_coverage_area([outcomes([], [], [])]) == 0


@pytest.mark.parametrize("seed", range(5))
def test_the_curve_is_that_of_trying_every_threshold(seed):
    random, shapes = np.random.default_rng(seed), []
    for count in random.integers(1, 30, 6):
        scores = -np.sort(random.normal(size=count).round(1))
        shapes.append(outcomes(scores, random.random(count) < 0.6, np.sort(random.random(count))))
    points = []
    for least in sorted({score for shape in shapes for score in shape.scores}, reverse=True):
        kept = [(s, k) for s in shapes if (k := int((s.scores >= least).sum()))]
        covered = sum(s.coverage[k - 1] for s, k in kept) / len(shapes)
        points.append((covered, np.mean([s.matched[:k].mean() for s, k in kept])))
    assert np.transpose(success_and_coverage(shapes)) == pytest.approx(np.array(points))


def test_calibration_error_weighs_bins_by_their_size():
    scores, success = np.array([0.75] * 4 + [1.0]), np.array([1, 1, 1, 0, 0], dtype=bool)
    assert calibration_error(scores, success) == pytest.approx(1 / 5)
