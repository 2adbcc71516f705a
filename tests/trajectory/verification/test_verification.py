"""With raw tracks given, every method is scored on the same scenes, agents and truth."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.trajectory import PredictionWriter, evaluate, windows


def same_scores(result, clean):
    return result.scene_ids == clean.scene_ids and all(
        value == pytest.approx(clean.metrics[name], abs=0.02 if name == "kde_nll" else 1e-3)
        for name, value in result.metrics.items()
    )


def turned(points, window):
    pivot = window.observed[:, -1:]
    turn = np.exp(1j * (window.agents + window.frame))[:, None]
    return pivot + ((points - pivot) @ [1, 1j] * turn)[..., None].view(float)


def test_a_clean_export_is_verified_without_notes(clean):
    assert clean.scene_ids == [f"yard/{frame}" for frame in range(170, 250, 10)]
    assert (clean.verified, clean.notes, clean.samples) == (True, [], 4)


@pytest.mark.parametrize(
    ("frames", "note"),
    [
        (lambda f: f[0] + np.arange(20) - 7, "named by their first observed frame"),
        (lambda f: f - 100, "counted from the sequence's first"),
        (lambda f: f // 10, "counted in steps"),
        (lambda f: f + 3, "shifted by 3 frames"),
        (lambda f: f // 10 - 16, "numbered in order"),
    ],
)
def test_other_scene_numbers(export, clean, frames, note):
    result = export.write(lambda w, samples: (replace(w, frames=frames(w.frames)), samples)).score()
    assert same_scores(result, clean)
    assert note in result.notes[0]


@pytest.mark.parametrize("ids", [np.arange, lambda n: 100 - np.arange(n)], ids=["up", "down"])
def test_renumbered_agents_score_the_same_and_keep_their_categories(export, clean, ids):
    result = export.write(lambda w, s: (replace(w, agents=ids(len(w.agents))), s)).score()
    assert (result.metrics, result.by_category) == (clean.metrics, clean.by_category)
    assert "agents are renumbered" in result.notes[0]


@pytest.mark.parametrize(
    ("move", "note"),
    [
        (lambda points, window: points - [5.25, -1], "shifted by (-5.250, 1.000)"),
        (lambda points, window: points[..., ::-1], "x and y are swapped"),
    ],
)
def test_other_coordinates(export, clean, move, note):
    result = export.moved(move).score()
    assert same_scores(result, clean)
    assert set(result.metrics) == set(clean.metrics)
    assert note in result.notes[0]


def test_paths_rotated_one_by_one_keep_their_errors_and_get_no_collision_rate(export, clean):
    result = export.moved(turned).score()
    assert same_scores(result, clean)
    assert not [name for name in result.metrics if "collision" in name]
    assert "Collisions are not measured" in result.notes[1]


@pytest.mark.parametrize("frame", [170, 220])
@pytest.mark.parametrize("move", [turned, lambda points, window: points + 0.05])
def test_one_scene_in_other_coordinates_is_an_error(export, move, frame):
    export.moved(lambda points, window: move(points, window) if window.frame == frame else points)
    with pytest.raises(InputError, match=f"frame_000{frame}"):
        export.score()


def test_truth_that_was_moved_towards_the_forecast_is_an_error(saved):
    shutil.copy(saved.file(), saved.file("gt.txt"))
    with pytest.raises(InputError, match=r"frame_000220, ground truth: found agent \d at \("):
        saved.score()


def test_coarse_truth_is_replaced_by_the_raw_tracks(export):
    result = export.write(lambda w, _: (replace(w, truth=w.truth + 0.008), w.truth + 0.008)).score()
    assert result.metrics["min_ade"] == pytest.approx(0.008 * 2**0.5, abs=1e-3)


def test_a_missing_scene_is_named(saved):
    shutil.rmtree(saved.file().parent)
    with pytest.raises(InputError, match="7 of 8 scenes, without yard/220"):
        saved.score()


@pytest.mark.parametrize("frame", [170, 240])
def test_a_missing_first_or_last_scene_is_not_taken_for_a_shift(saved, frame):
    shutil.rmtree(saved.file(frame=frame).parent)
    with pytest.raises(InputError, match=f"without yard/{frame};"):
        saved.score()


def test_a_scene_that_the_tracks_lack_is_named(saved):
    shutil.copytree(saved.file().parent, saved.file(frame=999).parent)
    with pytest.raises(InputError, match="raw tracks do not have: 999"):
        saved.score()


def test_a_missing_agent_is_named(export):
    def without_the_last(w, samples):
        keep = slice(2 if w.frame == 220 else None)
        paths = {key: getattr(w, key)[keep] for key in ("agents", "observed", "truth")}
        return replace(w, **paths), samples[:, keep]

    with pytest.raises(InputError, match="frame_000220: found no agent 8; expected the 3"):
        export.write(without_the_last).score()


@pytest.mark.parametrize("shift", [0, -70], ids=["last observed", "first observed"])
def test_the_two_pedestrian_filter_is_recognised_and_can_be_chosen(export, new_export, shift):
    export.write(
        lambda w, s: (replace(w, frames=w.frames + shift), s) if len(w.agents) > 1 else None
    )
    with pytest.raises(InputError, match=r"without yard/170, yard/180;.*two-pedestrian filter"):
        export.score()
    assert export.score(min_agents=2).metrics == new_export().write().score(min_agents=2).metrics


def test_the_other_eth_version_is_recognised(new_export, tracks_at):
    export = new_export(sequence="biwi_eth")
    tracks_at(export.tracks, frame_step=6)
    assert "not the published 253: the other version of ETH" in export.write().score().notes[0]
    tracks_at(export.tracks)
    with pytest.raises(InputError, match="the predictions are the other version of ETH"):
        export.score()


@pytest.mark.parametrize(
    ("factor", "cause"),
    [(27, "pixels for metres"), (1000, "millimetres for metres"), (0.04, "metres for pixels")],
)
def test_another_unit_is_recognised(export, factor, cause):
    with pytest.raises(InputError, match=f"Likely cause: {cause}"):
        export.moved(lambda points, window: points * factor).score()


def test_millimetres_are_refused_without_tracks_and_in_the_tracks(new_export):
    export = new_export(scale=1000).write()
    for verified in (False, True):
        with pytest.raises(InputError, match="millimetres for metres"):
            export.score(verified)


def test_own_pixels_need_a_scale_and_then_match_metres(new_export, clean):
    export = new_export(scale=50).write()
    with pytest.raises(InputError, match="pixels of unknown size"):
        export.score(unit="px")
    assert same_scores(export.score(unit="px", m_per_px=0.02, report_unit="m"), clean)
    in_pixels = export.score(unit="px", m_per_px=0.02).metrics
    assert in_pixels["min_ade"] == pytest.approx(50 * clean.metrics["min_ade"], rel=1e-3)


def test_without_tracks_the_scenes_present_are_scored_and_counted(new_export, clean):
    export = new_export(sequence="biwi_eth").write()
    result = export.score(verified=False)
    assert (result.metrics, result.verified) == (clean.metrics, False)
    assert "Unverified: 8 scenes, where the published split has 253" in result.notes[0]
    shutil.rmtree(export.file().parent)
    assert export.score(verified=False).fingerprint != result.fingerprint


def test_univ_pools_its_sequences_from_two_folders_or_one(tmp_path, tracks_at):
    for name in ("students001", "students003"):
        tracks_at(tmp_path / "raw" / "univ" / "test" / f"{name}.txt")
    for number, window in enumerate(windows(tmp_path / "raw", "univ")):
        samples = window.truth + np.array([0, 1 if window.sequence == "students001" else 3])
        PredictionWriter(tmp_path / "two" / "univ").write(window, samples)
        PredictionWriter(tmp_path / "clash").write(replace(window, sequence="univ"), samples)
        in_order = replace(window, sequence="univ", frames=np.arange(20) - 7 + number)
        PredictionWriter(tmp_path / "one").write(in_order, samples)
    for folder in ("two", "one"):
        result = evaluate("univ", predictions=tmp_path / folder, tracks=tmp_path / "raw")
        assert result.metrics["min_jade"] == pytest.approx(2, abs=1e-3)
        assert result.scene_ids[7:9] == ["students001/240", "students003/170"]
    with pytest.raises(InputError, match="share frame numbers"):
        evaluate("univ", predictions=tmp_path / "clash", tracks=tmp_path / "raw")


@pytest.mark.parametrize("first", [170, 180])
def test_a_stride_verifies_every_third_scene(export, clean, first):
    export.write(lambda w, s: (w, s) if (w.frame - first) % 30 == 0 else None)
    with pytest.raises(InputError, match="set stride = 3"):
        export.score()
    every_third = clean.per_scene["min_jade"][(first - 170) // 10 :: 3]
    assert export.score(stride=3).per_scene["min_jade"].tolist() == every_third.tolist()
    shutil.rmtree(export.file(frame=first + 30).parent)
    with pytest.raises(InputError, match=f"2 of 3 scenes, without yard/{first + 30}"):
        export.score(stride=3)
