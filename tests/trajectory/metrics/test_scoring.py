from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import gaussian_kde

from benchgate.model.errors import InputError
from benchgate.trajectory import score
from benchgate.trajectory.metrics.collisions import collisions, pairs

seeds = st.integers(0, 2**32)


def crowd(seed, samples=5, agents=6, steps=12):
    rng = np.random.default_rng(seed)
    truth = rng.uniform(0, 2, (agents, 1, 2)) + rng.normal(0, 0.2, (agents, steps, 2)).cumsum(1)
    return truth + rng.normal(0, 0.15, (samples, *truth.shape)).cumsum(2), truth


def standing(*places, steps=3):
    return np.repeat(np.array(places, dtype=float)[:, None], steps, axis=1)


def test_the_best_sample_is_per_agent_for_ade_and_per_scene_for_jade():
    truth = standing((0, 0), (10, 0))
    result = score([standing((0, 1), (10, 5)), standing((0, 3), (10, 1))], truth)
    assert (result["min_ade"], result["mean_ade"], result["max_ade"]) == (1, 2.5, 4)
    assert (result["min_jade"], result["mean_jade"], result["max_jade"]) == (2, 2.5, 3)


def test_fde_picks_its_own_sample():
    late, early = [[(0, 0), (0, 0), (3, 0)]], [[(3, 4), (3, 4), (2, 0)]]
    result = score([late, early], standing((0, 0)))
    assert (result["min_ade"], result["min_fde"], result["min_jfde"]) == (1, 2, 2)


def test_a_miss_is_a_best_final_error_strictly_above_the_threshold():
    truth = standing((0, 0), (0, 10))
    assert (
        score([standing((2, 0), (2.5, 10)), standing((9, 0), (3, 10))], truth)["miss_rate"] == 0.5
    )


@pytest.mark.parametrize(
    ("first", "second", "collide"),
    [
        pytest.param([(-1, 0), (1, 0)], [(1, 0), (-1, 0)], True, id="swap between steps"),
        pytest.param([(-1, 0), (1, 0)], [(0, 0), (0, 9)], False, id="cross at other times"),
        pytest.param([(0, 0), (0, 0)], [(0.49, 0), (0.49, 0)], True, id="stand close"),
        pytest.param([(0, 0), (1, 0)], [(0, 0.5), (1, 0.5)], False, id="exactly two radii"),
        pytest.param([(0, 0), (0, 0)], [(3, 0), (1, 0)], False, id="stop short"),
        pytest.param([(0, 0)], [(0.3, 0)], True, id="one step"),
    ],
)
def test_collisions(first, second, collide):
    far = np.add(first, 100)
    paths = np.array([first, second, far], dtype=float)
    assert score(paths, paths, radius=0.25)["collision_rate_mean"] == (2 / 3 if collide else 0)


def test_the_best_jade_sample_may_collide_more_than_the_mean():
    truth = standing((0, 0), (0.3, 0))
    result = score([standing((0.1, 0), (0.2, 0)), standing((-5, 0), (5, 0))], truth)
    assert result["collision_rate_best_jade"] == result["collision_rate_max"] == 1
    assert result["collision_rate_mean"] == 0.5
    assert result["truth_collision_rate"] == 0


def test_collisions_with_true_paths_leave_out_the_agents_own():
    truth = standing((0, 0), (5, 0), (9, 0))
    result = score(standing((0, 0), (9, 0), (20, 0)), truth)
    assert (result["collision_rate_with_truth"], result["collision_rate_mean"]) == (1 / 3, 0)


def closest(a, b):
    offsets = a - b
    between = np.linspace(offsets[:-1], offsets[1:], 400)
    return np.linalg.norm(between, axis=-1).min()


@given(seeds, st.booleans())
def test_collisions_agree_with_dense_sampling_and_stay_inside_their_scene(seed, with_truth):
    samples, truth = crowd(seed, samples=2)
    least = np.full((2, 6), np.inf)
    for k in range(2):
        for i, j in [*permutations(range(4), 2), (4, 5), (5, 4)]:
            other = truth[j] if with_truth else samples[k, j]
            least[k, i] = min(least[k, i], closest(samples[k, i], other))
    hit = collisions(samples, 0.2, np.array([4, 2]), truth if with_truth else None)
    clear = np.abs(least - 0.4) > 1e-3
    assert np.array_equal(hit[clear], least[clear] < 0.4)


@given(st.lists(st.integers(1, 7), min_size=1, max_size=5), st.integers(0, 9))
def test_pairs_lists_each_pair_of_a_scene_once(sizes, most):
    scene = np.repeat(np.arange(len(sizes)), sizes)
    found = [p for chunk in pairs(np.array(sizes), most, ordered=True) for p in np.transpose(chunk)]
    wanted = [(i, j) for i, j in permutations(range(len(scene)), 2) if scene[i] == scene[j]]
    assert sorted(map(tuple, found)) == wanted


@given(seeds)
def test_kde_nll_agrees_with_scipy(seed):
    samples, truth = crowd(seed, agents=2, steps=4)
    densities = [
        max(-20, gaussian_kde(samples[:, n, t].T).logpdf(truth[n, t])[0])
        for n, t in np.ndindex(2, 4)
    ]
    assert score(samples, truth)["kde_nll"] == pytest.approx(-np.mean(densities))


def test_collapsed_samples_get_the_worst_likelihood_and_two_samples_get_none():
    truth = standing((0.1, 0.7))
    assert score([truth + 0.1] * 20, truth)["kde_nll"] == 20
    assert score([truth + 0.1 * k for k in range(20)], truth)["kde_nll"] == 20
    assert "kde_nll" not in score([truth, truth + 1], truth)


@given(seeds, st.floats(0, 7), st.floats(-1e3, 1e3))
def test_metrics_ignore_rigid_motion_and_the_order_of_agents_and_samples(seed, angle, shift):
    samples, truth = crowd(seed)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    order = np.random.default_rng(seed).permutation(6)
    moved = score(samples[::-1, order] @ turn + shift, truth[order] @ turn + shift)
    assert moved == pytest.approx(score(samples, truth), abs=1e-6)


@given(seeds)
def test_more_samples_never_raise_a_minimum_and_joint_is_never_below_marginal(seed):
    samples, truth = crowd(seed)
    few, many = score(samples[:2], truth), score(samples, truth)
    assert all(many[name] <= few[name] for name in ("min_ade", "min_jfde", "miss_rate"))
    assert many["min_ade"] <= many["min_jade"] + 1e-12


def test_five_hundred_agents():
    truth = standing(*[(n // 2, n % 2 * (0.1 if n < 100 else 0.5)) for n in range(500)], steps=12)
    result = score([truth + np.array([0, 1])] * 20, truth)
    assert (result["min_jade"], result["collision_rate_mean"]) == pytest.approx((1, 0.2))


def test_torch_tensors():
    torch = pytest.importorskip("torch")
    samples, truth = crowd(0)
    tensors = torch.tensor(samples, requires_grad=True), torch.tensor(truth)
    assert score(*tensors) == score(samples, truth)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros((2, 5, 3, 2)), r"found the shape \(2, 5, 3, 2\); expected \(samples, 2, 3, 2\)"),
        (np.zeros((0, 2, 3, 2)), "found the shape"),
        (np.full((1, 2, 3, 2), np.nan), r"found nan at index \(0, 0, 0, 0\)"),
        (np.broadcast_to(0.0, (10_001, 2, 3, 2)), "10,001 samples; expected at most"),
        ([["a"]], "real numbers"),
    ],
)
def test_bad_arrays(samples, message):
    with pytest.raises(InputError, match=message):
        score(samples, np.zeros((2, 3, 2)))
