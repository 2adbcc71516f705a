import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.model.errors import InputError
from benchgate.trajectory import Accumulator, score, windows


@pytest.mark.parametrize("size", [1, 3, 8])
def test_padded_batches_give_the_suites_numbers(export, size):
    export.write(format="npz", decimals=9)
    rows, total = np.load(export.folder / "yard.npz"), Accumulator(axes="BNKT", horizons=[4])
    frames = [window.frame for window in windows(export.tracks)]
    for start in range(0, len(frames), size):
        samples, truth = np.full((size, 5, 4, 12, 2), np.nan), np.zeros((size, 5, 12, 2))
        mask = np.zeros((size, 5), bool)
        for slot, frame in enumerate(frames[start : start + size]):
            own = rows["frame"] == frame
            mask[slot, -own.sum() :] = True
            samples[slot, mask[slot]], truth[slot, mask[slot]] = (
                rows["samples"][own],
                rows["truth"][own],
            )
        total.update(samples, truth, mask)
    suite = export.score(horizons=4)
    assert total.compute() == pytest.approx(suite.metrics, rel=1e-12)
    assert total.by_step()["min_fde"][-1] == pytest.approx(suite.metrics["min_fde"])
    total.reset()
    with pytest.raises(InputError, match="no agent to score"):
        total.compute()


def test_sgan_weights_the_best_joint_sample_by_agents(walkers):
    truth = np.stack([walkers(3)] * 2)
    errors = np.array([[[0.1] * 3, [0.5] * 3], [[0.2, 0.8, 0.8], [0.9, 0.4, 0.8]]])
    samples = truth[:, None] + errors[..., None, None] * [0, 1]
    result = score(samples, truth, [[1, 0, 0], [1, 1, 1]])
    assert [result[n] for n in ("min_ade", "min_jade", "sgan_ade")] == pytest.approx(
        [0.375, 0.35, 0.475]
    )


@given(st.permutations("BKNT"))
def test_any_declared_order_gives_the_same(axes):
    rng = np.random.default_rng(0)
    samples, truth = rng.normal(size=(3, 3, 3, 3, 2)), rng.normal(size=(3, 3, 3, 2))
    mask, likely = rng.random((3, 3, 3)) < 0.8, rng.dirichlet([1] * 3, (3, 3)).swapaxes(1, 2)
    order = "".join(axes)
    moved = (
        np.einsum(f"{own}...->{''.join(a for a in order if a in own)}...", array)
        for own, array in {"BKNT": samples, "BNT": truth}.items()
    )
    flags = np.einsum(f"BNT->{order.replace('K', '')}", mask)
    shares = np.einsum(f"BKN->{order.replace('T', '')}", likely)
    assert score(*moved, flags, shares, axes=order) == score(
        samples, truth, mask, likely, axes="BKNT"
    )


def test_agents_collide_only_while_both_are_there():
    paths = np.array([[(5, 5), (6, 5), (7, 5)], [(7, 5), (6, 9), (5, 5)]], dtype=float)
    assert score(paths, paths, [[1, 0, 1], [1, 0, 1]])["collision_rate_mean"] == 0
    paths[1, 1] = (6, 5)
    assert score(paths, paths, [[1, 1, 1], [0, 1, 0]])["collision_rate_mean"] == 1


def test_what_may_be_misread_is_warned_of(walkers):
    truth = walkers(3)
    with pytest.warns(UserWarning, match="K = N = 3; declare `axes`"):
        score([truth + 1] * 3, truth)
    with pytest.warns(UserWarning, match="relative to its own agent"):
        assert "collision_rate_mean" not in score(truth, truth - truth[:, :1] + [0.4, 0])
    truth[2] = 0
    with pytest.warns(UserWarning, match="give `mask` for padding"):
        score(2 * truth, truth)


def test_batches_must_agree(walkers):
    total = Accumulator()
    total.update([walkers()] * 3, walkers())
    with pytest.raises(InputError, match=r"found 4 samples .* expected 3 samples"):
        total.update([walkers()] * 4, walkers())
    with pytest.raises(InputError, match=r"mask: found the shape \(3,\)"):
        total.update([walkers()] * 3, walkers(), [1, 1, 1])


def test_accumulators_of_several_processes_merge():
    rng = np.random.default_rng(0)
    samples, truth = rng.normal(size=(5, 4, 3, 12, 2)), rng.normal(size=(5, 3, 12, 2))
    ranks, mask = [Accumulator() for _ in range(3)], np.tri(5, 3)
    for rank, share in zip(ranks, (slice(0, 1), slice(1, 5)), strict=False):
        rank.update(samples[share], truth[share], mask[share])
    gathered = pickle.loads(pickle.dumps(ranks))
    assert Accumulator().merge(*gathered).compute() == pytest.approx(score(samples, truth, mask))
    ranks[2].update(samples[:, :2], truth)
    unlike = {"twice": ranks[0], "2 samples": ranks[2], "radius": Accumulator(radius=1)}
    for message, other in unlike.items():
        with pytest.raises(InputError, match=message):
            ranks[0].merge(other)


def test_the_ade_of_the_sample_with_the_least_fde(walkers):
    truth, errors = walkers(1), np.array([[0.2] * 12, [1.3] * 11 + [0.1]])
    result = score(truth + errors[:, None, :, None] * [0, 1], truth)
    assert (result["min_ade"], result["ade_at_best_fde"]) == pytest.approx((0.2, 1.2))
