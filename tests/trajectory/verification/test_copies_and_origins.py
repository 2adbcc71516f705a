import numpy as np
import pytest

from benchgate.trajectory import evaluate, windows


@pytest.mark.parametrize(
    "copy",
    [
        lambda w, s: [w.truth.round(2)],
        lambda w, s: [*s, w.truth + 0.001 * (s[0] - w.truth)],
    ],
    ids=["rounded", "one sample of five"],
)
@pytest.mark.parametrize("verified", [True, False])
def test_a_copy_of_the_truth_is_recognised(export, clean, copy, verified):
    assert (
        "repeat the ground truth"
        in export.write(lambda w, s: (w, copy(w, s))).score(verified).copied
    )
    assert clean.copied is None


def test_a_copy_of_a_few_scenes_is_recognised(from_arrays, walkers):
    truth = walkers(20) + np.random.default_rng(0).normal(0, 0.03, (20, 12, 2))
    samples = truth + (np.arange(20) > 1)[:, None, None]
    assert (
        "2 of 20 agents with an irregular path" in from_arrays(truth=truth, samples=samples).copied
    )


def test_centred_forecasts_of_a_truth_that_is_not_are_pointed_out(export):
    result = export.write(lambda w, s: (w, w.truth + 0.001 - w.observed[:, -1:])).score()
    assert "collision_rate_mean" not in result.metrics
    assert "add each agent's position" in result.notes[-1]


def test_a_method_that_reads_the_tracks_is_recognised_and_one_that_is_exact_on_lines_is_not(
    export, tmp_path
):
    futures = (window.truth for window in windows(export.tracks))
    assert evaluate("yard", method=lambda past: next(futures), tracks=export.tracks).copied
    np.savetxt(tmp_path / "a.txt", [(t, 1, t, 0) for t in range(22)])
    onward = np.arange(1, 13)[:, None] * [1, 0]
    result = evaluate("a", method=lambda past: past[:, -1:] + onward, tracks=tmp_path)
    assert (result.metrics["min_ade"], result.copied) == (0, None)


@pytest.mark.parametrize("dataset", ["eth", "hotel", "zara1", "zara2"])
def test_honest_forecasts_of_real_tracks_are_no_copy(data, dataset):
    def onward(past):
        return past[:, -1:] + (past[:, -1:] - past[:, -2:-1]) * np.arange(1, 13)[:, None]

    result = evaluate(dataset, method=onward, tracks=data)
    assert result.copied is None
    assert not [note for note in result.notes if "ground truth" in note]


@pytest.mark.parametrize(
    ("error", "noted"),
    [
        (lambda rng: rng.normal(0, 0.02, (30, 12, 2)), True),
        (lambda rng: 0.03, True),
        (lambda rng: 0.01 * np.arange(1, 13)[:, None], False),
        (lambda rng: 5.0, False),
    ],
    ids=["noise", "offset", "growing", "far off"],
)
def test_the_truth_with_a_small_steady_error_gets_a_note(from_arrays, walkers, error, noted):
    rng = np.random.default_rng(0)
    truth = walkers(30) + rng.normal(0, 0.05, (30, 12, 2)).cumsum(axis=1).cumsum(axis=1)
    result = from_arrays(truth=truth, samples=truth + error(rng))
    assert result.copied is None
    assert any("made from the ground truth" in note for note in result.notes) == noted


@pytest.mark.parametrize("turn", [np.eye(2), [[0, 1], [-1, 0]]])
@pytest.mark.parametrize("form", ["verified", "unverified", "without the past"])
def test_paths_centred_on_their_agent_keep_their_errors_and_get_no_collision_rate(
    export, clean, turn, form
):
    export.moved(lambda points, window: (points - window.observed[:, -1:]) @ turn)
    for path in export.folder.rglob("obs.txt") if form == "without the past" else ():
        path.unlink()
    result = export.score(form == "verified")
    assert result.metrics["min_jade"] == pytest.approx(clean.metrics["min_jade"], abs=1e-3)
    assert not [name for name in result.metrics if "collision" in name]
    assert "Collisions are not measured" in result.notes[-1]
