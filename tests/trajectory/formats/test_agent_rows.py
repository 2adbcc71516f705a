"""The optional arrays of an .npz file, and bare .npy files."""

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.trajectory import PredictionWriter, evaluate, windows


def off_by(truth, *distances):
    """(N, K, T, 2): a sample for each distance."""
    return np.stack([truth + np.array([0, distance]) for distance in distances], axis=1)


@pytest.mark.parametrize("padding", [0, np.nan, 1e12])
@pytest.mark.parametrize("kind", [bool, "u1", "f4"])
def test_masked_steps_are_not_scored(from_arrays, walkers, padding, kind):
    truth, mask = walkers(4), np.ones((4, 12), bool)
    samples = truth[:, None] + np.arange(1, 13)[:, None] * [0, 0.1]
    mask[1, 6:] = mask[2, :10] = mask[3] = False
    truth[~mask] = samples[:, 0][~mask] = padding
    result = from_arrays({"horizons": 2}, truth=truth, samples=samples, mask=mask.astype(kind))
    assert result.metrics["min_ade"] == pytest.approx((0.65 + 0.35 + 1.15) / 3)
    assert result.metrics["min_jfde"] == pytest.approx((1.2 + 0.6 + 1.2) / 3)
    assert result.metrics["min_jade_at_2"] == result.metrics["min_ade_at_2"] == pytest.approx(0.15)
    assert result.metrics["collision_rate_mean"] == result.metrics["truth_collision_rate"] == 0
    assert result.by_step["min_ade"] == pytest.approx(np.arange(1, 13) / 10)
    assert "1 row(s) are left out" in result.notes[0]


def test_a_mask_is_part_of_the_truth_and_unmasked_padding_is_noted(from_arrays, walkers):
    truth, mask = walkers(), np.ones((2, 12), bool)
    arrays = {"truth": truth, "samples": off_by(truth, 0.1)}
    whole = from_arrays(**arrays).fingerprint
    assert from_arrays(**arrays, mask=mask).fingerprint == whole
    mask[0, 3] = False
    assert from_arrays(**arrays, mask=mask).fingerprint != whole
    truth[1, 6:] = 0
    assert "If that is padding" in from_arrays(**arrays).notes[0]


def test_with_tracks_a_mask_cannot_hide_a_hard_step(export, clean):
    path = export.write(format="npz").folder / "yard.npz"
    arrays = {key: np.concatenate([rows, rows[-1:]]) for key, rows in np.load(path).items()}
    arrays["agent"][-1], mask = 99, np.ones((18, 12), bool)
    mask[-1, 5:] = False
    np.savez(path, **arrays, mask=mask)
    result = export.score()
    assert result.metrics == pytest.approx(clean.metrics, rel=1e-4)
    assert result.left_out == {"rows with masked steps": 1}
    mask[-2, -1] = False
    np.savez(path, **arrays, mask=mask)
    with pytest.raises(InputError, match=r"yard/240: found no agent 8.*masked steps"):
        export.score()


@pytest.mark.parametrize(("count", "ade"), [(1, 2), (2, 1), (None, 0.1)])
def test_the_likeliest_samples_are_taken(from_arrays, walkers, count, ade):
    samples, likely = off_by(walkers(), 0.1, 1, 2), np.array([[0.1, 0.2, 0.7]] * 2)
    samples[1], likely[1] = samples[1, ::-1].copy(), likely[1, ::-1].copy()
    result = from_arrays({"samples": count}, truth=walkers(), samples=samples, probabilities=likely)
    assert (result.metrics["min_ade"], result.metrics["top1_jade"]) == pytest.approx((ade, 2))
    assert result.metrics["brier_min_fde"] == pytest.approx({1: 2.09, 2: 1.64, None: 0.91}[count])


def test_probabilities_follow_agents_that_were_renumbered(export):
    with PredictionWriter(export.folder, "npz") as writer:
        for w in windows(export.tracks):
            top = np.arange(len(w.agents)) % 2
            samples = w.truth + np.where(top == [[0], [1]], 1, 3)[..., None, None] * [0, 1]
            renumbered = type(w)(w.sequence, w.frames, -w.agents, w.observed, w.truth)
            writer.write(renumbered, samples, np.where(top == [[0], [1]], 0.8, 0.2))
    assert export.score().metrics["top1_jade"] == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"probabilities": [[1, 2, 3]] * 2}, "yard/0: found probabilities .* sum to 6"),
        ({"probabilities": [[-1, 1, 1]] * 2}, "none below 0"),
        ({"probabilities": [[np.nan, 0, 1]] * 2}, "sum to nan"),
        ({"probabilities": [[0.5, 0.5]] * 3}, r"'probabilities': found the shape \(3, 2\)"),
        ({"mask": np.full((2, 12), 0.5)}, "other than 0 and 1"),
        ({"mask": np.zeros((2, 12))}, "no agent that is left by its mask"),
        ({"valid": np.ones((2, 12))}, "'valid'.*call it mask"),
        ({"keep": np.ones((2, 12), bool)}, "'keep'.*call it mask"),
        ({"mode_logits": np.ones((2, 3))}, "'mode_logits'.*call it probabilities"),
        ({"w": np.ones((2, 3))}, "'w'.*call it probabilities"),
        ({"origin": np.ones((2, 2))}, "'origin'.*apply it"),
    ],
)
def test_an_array_that_would_change_the_answer_is_used_or_refused(
    from_arrays, walkers, arrays, message
):
    with pytest.raises(InputError, match=message):
        from_arrays(truth=walkers(), samples=off_by(walkers(), 1, 2, 3), **arrays)


def test_classes_text_ids_and_other_arrays(from_arrays, walkers):
    arrays = {
        "truth": walkers(),
        "samples": walkers() + np.array([[[0, 1]], [[0, 3]]]),
        "config": 7,
    }
    arrays |= {"agent": ["b", "a"], "classes": ["car", "bike"]}
    result = from_arrays(**arrays)
    assert {name: one["min_ade"] for name, one in result.by_class.items()} == {"bike": 3, "car": 1}
    assert "not used: config" in result.notes[0]
    assert from_arrays({"classes": "Car"}, **arrays).metrics["min_ade"] == 1


def test_float32_map_coordinates_are_noted(from_arrays, walkers):
    truth = walkers() + 5e6
    assert "too coarse" in from_arrays(truth=truth, samples=(truth + 1).astype("f4")).notes[0]


def test_the_axis_order_is_declared(from_arrays, walkers, tmp_path):
    truth = walkers(3)
    samples = off_by(truth, 0.1, 0.2, 0.3)
    assert "see the key axes" in from_arrays(truth=truth, samples=samples).notes[0]
    result = from_arrays({"axes": "TKN"}, truth=truth, samples=samples.swapaxes(0, 2))
    assert result.metrics["max_jade"] == pytest.approx(0.3)
    assert "axes" not in " ".join(result.notes)
    np.save(tmp_path / "samples.npy", samples)
    np.save(tmp_path / "truth.npy", truth)
    keys = {"predictions": tmp_path / "samples.npy", "truth": tmp_path / "truth.npy"}
    assert evaluate("a", axes="NKT", **keys).metrics["min_jade"] == pytest.approx(0.1)
    with pytest.raises(InputError, match="the key axes"):
        evaluate("a", **keys)


def test_a_bare_array_has_the_rows_of_the_windows(export, tmp_path):
    truth = np.concatenate([window.truth for window in windows(export.tracks)])
    np.save(tmp_path / "a.npy", off_by(truth, 2, 1))
    result = export.score(predictions=tmp_path / "a.npy", axes="NKT")
    assert (len(result.scene_ids), result.metrics["min_jade"]) == (8, pytest.approx(1))
    with pytest.raises(InputError, match=r"found 2 agents .* expected the 17"):
        export.score(predictions=tmp_path / "a.npy", axes="KNT")
