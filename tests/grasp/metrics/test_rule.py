import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchgate.grasp import Gripper, Rule, match, suppress
from benchgate.model.errors import InputError

ORIGIN, DOWN = [0, 0, 0], [1, 0, 0, 0]
seeds = st.integers(0, 2**32)


def about_z(degrees):
    return [math.cos(math.radians(degrees) / 2), 0, 0, math.sin(math.radians(degrees) / 2)]


def quaternions(rotation):
    return np.roll(rotation.as_quat(), 1, axis=-1)


def cloud(random, count, spread_m=0.02, spread_rad=0.5):
    """Clustered round a half turn, where w changes sign, and with both signs of quaternion."""
    turns = Rotation.from_rotvec(random.normal([0, 3, 0], spread_rad, (count, 3)))
    signs = random.choice([-1, 1], (count, 1)) * random.uniform(0.9991, 1.0009, (count, 1))
    return random.normal(0, spread_m, (count, 3)), quaternions(turns) * signs


def by_definition(ours, theirs, rule):
    forms = [ours[1]]
    if rule.symmetric:
        turned = Rotation.from_quat(np.roll(ours[1], -1, axis=1)) * Rotation.from_euler("z", np.pi)
        forms.append(quaternions(turned) * np.linalg.norm(ours[1], axis=1, keepdims=True))
    dots = np.max([np.abs(form @ theirs[1].T) for form in forms], axis=0)
    near = np.linalg.norm(ours[0][:, None] - theirs[0], axis=2) < rule.distance_m
    pairs = near & (2 * np.arccos(np.minimum(1, dots)) < math.radians(rule.angle_deg))
    return pairs.any(axis=1), np.logical_or.accumulate(pairs).mean(axis=1)


@pytest.mark.parametrize(
    ("centre", "quaternion", "matches"),
    [
        pytest.param([0.0249, 0, 0], DOWN, True, id="just near enough"),
        pytest.param([0.025, 0, 0], DOWN, False, id="on the distance threshold"),
        pytest.param(ORIGIN, about_z(29.9), True, id="just aligned enough"),
        pytest.param(ORIGIN, about_z(30.1), False, id="turned too far"),
        pytest.param(ORIGIN, [-1, 0, 0, 0], True, id="the other sign"),
        pytest.param(ORIGIN, about_z(180), False, id="half a turn"),
        pytest.param(ORIGIN, 2 * np.array(about_z(90)), False, id="norm 2 earns nothing"),
        pytest.param(ORIGIN, [0.9, 0, 0, 0], True, id="norm 0.9 costs nothing"),
        pytest.param(ORIGIN, 1.0009 * np.array(about_z(30.1)), True, id="near unit is kept"),
    ],
)
def test_one_pair(centre, quaternion, matches):
    assert match(centre, quaternion, ORIGIN, DOWN).success.tolist() == [matches]


def test_symmetry_is_about_the_grasps_own_approach_axis():
    tilted = Rotation.from_euler("x", 70, degrees=True)
    twin, other = (quaternions(tilted * Rotation.from_euler(axis, np.pi)) for axis in "zx")
    found = match([ORIGIN] * 2, [twin, other], ORIGIN, quaternions(tilted), Rule(symmetric=True))
    assert found.success.tolist() == [True, False]


def test_an_annotation_is_covered_once():
    centres = [[x, 0, 0] for x in (0.5, 0, 0.001, 0.1)]
    found = match(centres, [DOWN] * 4, [[x, 0, 0] for x in (0, 0.01, 0.1, 0.2)], [DOWN] * 4)
    assert found.success.tolist() == [False, True, True, True]
    assert found.coverage.tolist() == [0, 0.5, 0.5, 0.75]


@given(
    seed=seeds,
    sizes=st.sampled_from([(1, 1), (40, 60), (200, 2000), (3000, 100)]),
    spread_rad=st.sampled_from([0, 0.2, 2]),
    rule=st.builds(Rule, st.floats(0.002, 0.1), st.floats(5, 180), st.booleans()),
)
def test_small_and_large_sets_follow_the_definition(seed, sizes, spread_rad, rule):
    random = np.random.default_rng(seed)
    ours, theirs = (cloud(random, size, spread_rad=spread_rad) for size in sizes)
    found, (success, coverage) = match(*ours, *theirs, rule), by_definition(ours, theirs, rule)
    assert np.array_equal(found.success, success)
    assert np.array_equal(found.coverage, coverage)
    assert (np.diff(found.coverage) >= 0).all()


def test_identical_annotations_and_outliers_do_not_upset_the_search():
    centres = np.zeros((5000, 3))
    centres[:60, 0] = 1e5 / 2.0 ** np.arange(60)
    ours, theirs = (
        cloud(np.random.default_rng(0), 100),
        (centres, np.tile([0, 0, 1.0, 0], (5000, 1))),
    )
    assert np.array_equal(match(*ours, *theirs).coverage, by_definition(ours, theirs, Rule())[1])


@given(seeds)
def test_rigid_motion_and_annotation_order_change_nothing(seed):
    random = np.random.default_rng(seed)
    sets = [
        (c, q / np.linalg.norm(q, axis=1)[:, None]) for c, q in (cloud(random, 80) for _ in "ab")
    ]
    turn, shift = Rotation.from_rotvec(random.normal(size=3)), random.uniform(-0.5, 0.5, 3)
    ours, theirs = (
        (turn.apply(c) + shift, quaternions(turn * Rotation.from_quat(np.roll(q, -1, axis=1))))
        for c, q in sets
    )
    order = random.permutation(80)
    moved, still = match(*ours, theirs[0][order], theirs[1][order]), match(*sets[0], *sets[1])
    assert np.array_equal(moved.success, still.success)
    assert np.array_equal(moved.coverage, still.coverage)


def test_tensors_from_a_training_loop():
    torch = pytest.importorskip("torch")
    centres = torch.tensor([[[0.0, 0, 0.1], [0.2, 0, 0.1]]], requires_grad=True)
    rotations = torch.tensor([DOWN, DOWN], dtype=torch.bfloat16)
    assert match(centres, rotations, [0, 0, 0.1], DOWN).success.tolist() == [True, False]
    assert suppress(centres, rotations, torch.tensor([[0.6], [0.7]])).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ORIGIN, DOWN, [], []), "at least one positive"),
        (([0, np.nan, 0], DOWN, ORIGIN, DOWN), "row 0.*finite"),
        ((ORIGIN, [0, 0, 0, 0], ORIGIN, DOWN), "not zero"),
        (([10, 5, 40], DOWN, ORIGIN, DOWN), "millimetres"),
        (([ORIGIN] * 2, DOWN, ORIGIN, DOWN), "one for each centre"),
        ((np.zeros((3, 6)), [DOWN] * 6, ORIGIN, DOWN), r"shape \(3, 6\)"),
        ((np.broadcast_to(0.0, (3_000_000, 3)), DOWN, ORIGIN, DOWN), "limit"),
    ],
)
def test_bad_arrays(arguments, message):
    with pytest.raises(InputError, match=message):
        match(*arguments)


def test_suppression_keeps_what_is_far_or_turned_and_passes_the_filter():
    rows = [
        ([0.039, 0, 0.1], about_z(59), 0.8, 0.05),  # too like row 1
        ([0, 0, 0.1], DOWN, 0.9, 0.05),
        ([0.041, 0, 0.1], DOWN, 0.7, 0.05),  # near row 0 only, which was not kept
        ([0, 0, 0.1], about_z(61), 0.5, 0.05),
        ([0.2, 0, 0.1], DOWN, 0.49, 0.05),
        ([0.3, 0, 0.1], DOWN, 0.9, 0.085),
        ([0.4, 0, 0.0], DOWN, 0.9, 0.05),
    ]
    assert suppress(*zip(*rows, strict=True)).tolist() == [1, 2, 3]


def test_suppression_respects_the_grippers_opening():
    grasps = [[0, 0, 0.1], [0.2, 0, 0.1]], [DOWN] * 2, [0.9, 0.8], [0.082, 0.07]
    assert suppress(*grasps).tolist() == [0, 1]
    assert suppress(*grasps, gripper=Gripper.named("panda")).tolist() == [1]
