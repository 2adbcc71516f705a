"""Baselines from end to end."""

import json
import shlex
import shutil

import numpy as np
import pytest

from benchgate.gate.baseline import update_baseline
from benchgate.gate.comparison import compare
from benchgate.gate.recording import case_record
from benchgate.model.measurement import Items, Measurement
from benchgate.model.metrics import Metric
from benchgate.runtime.context import Context
from benchgate.runtime.progress import Progress
from benchgate.tracks import TRACKS
from benchgate.trajectory.entry import Settings
from benchgate.trajectory.evaluation import evaluate_scenes
from benchgate.trajectory.scene_set import forecast_scenes


def accept_command(ran, key):
    return shlex.split(ran.cases[key]["reason"].rpartition("to accept the change: ")[2])


def baseline(folder):
    return json.loads((folder / "suite.baseline.json").read_text())["cases"]


def test_a_regression_explains_itself_and_its_command_accepts_that_case_alone(
    bench, run_in, forecaster, tmp_path
):
    odd = "trajectory/it's é/plaza"
    suite = forecaster(name='"it\'s é"') + forecaster(name="other")
    assert bench(suite, "--bg-update-baseline", "-n", "2").status == 0
    before = baseline(tmp_path)

    forecaster(error_m=0.25)
    worse = bench(None)
    assert (worse.status, set(worse.outcomes.values())) == (1, {"failed"})
    for words in (
        "min_jade regressed: baseline 0.45",
        "95% interval",
        "tolerance",
        "got worst: plaza/",
    ):
        assert words in worse.cases[odd]["reason"]

    assert run_in(tmp_path, *accept_command(worse, odd)).status == 0
    assert baseline(tmp_path)["trajectory/other/plaza"] == before["trajectory/other/plaza"]
    assert bench(None).outcomes == {odd: "passed", "trajectory/other/plaza": "failed"}


def test_other_settings_are_incomparable_but_other_paths_and_gates_are_not(
    bench, forecaster, sample, tmp_path
):
    bench(forecaster(), "--bg-update-baseline")
    (tmp_path / "moved").mkdir()
    tracks = (sample / "trajectory/plaza.txt").read_bytes()
    (tmp_path / "moved/plaza.txt").write_bytes(tracks.replace(b"\n", b"\r\n"))
    moved = forecaster(extra="gates.min_ade = { max = 9, tolerance = 0 }")
    assert bench(moved.replace("${SAMPLE}/trajectory", "moved"), "--bg-strict").status == 0
    other = bench(forecaster(extra="radius_m = 0.2"))
    assert other.status == 1
    assert "incomparable with the baseline: the settings differ: radius_m was 0.1" in other.output


def test_an_errored_case_leaves_its_entry_alone(bench, forecaster, tmp_path):
    bench(forecaster(), "--bg-update-baseline")
    before = baseline(tmp_path)
    forecaster(error_m="np.nan")
    assert bench(None, "--bg-update-baseline").outcomes == {"trajectory/mine/plaza": "error"}
    assert baseline(tmp_path) == before


def test_a_named_baseline_that_is_absent_is_refused(bench, forecaster):
    ran = bench(forecaster(), "--bg-baseline=typo.json")
    assert ran.status == 4
    assert "typo.json: cannot be read" in ran.output


def test_a_view_or_a_shape_that_vanished_counts_against_the_run(bench, run_in, sample, tmp_path):
    shutil.copytree(sample / "grasp/careful", tmp_path / "run")
    suite = """
        [grasp.a]
        dataset_root = "${SAMPLE}/grasp/dataset"
        predictions = "run"
        epochs = "last"
        missing_shapes = "skip"
    """
    assert bench(suite, "--bg-update-baseline").status == 0
    shutil.rmtree(tmp_path / "run/epoch2/view1")
    min((tmp_path / "run/epoch2/view0").iterdir()).unlink()
    ran = bench(None)
    assert ran.outcomes == {"grasp/a/last/view0": "failed", "grasp/a/last/view1": "error"}
    assert "1 shape(s) vanished" in ran.output
    assert run_in(tmp_path, *accept_command(ran, "grasp/a/last/view1")).status == 0
    assert list(baseline(tmp_path)) == ["grasp/a/last/view0"]


def test_a_method_on_all_of_eth_ucy_fits_in_a_megabyte(data, tmp_path):
    track = TRACKS["trajectory"]
    entry = track.entry(
        method="constant_velocity_sampled",
        datasets=["eth", "hotel", "univ", "zara1", "zara2"],
        tracks=data / "ethucy",
    )
    cases = {c.key: case_record(track.measure(c, Context())) for c in track.expand("a", entry)}
    update_baseline(tmp_path / "b.json", cases)
    print(f"baseline bytes: {(tmp_path / 'b.json').stat().st_size}")
    assert (tmp_path / "b.json").stat().st_size < 1e6


@pytest.mark.slow
def test_on_hotel_fresh_draws_rarely_fail_and_five_percent_worse_is_caught(data):
    def draw(seed):
        settings = Settings(tracks=data / "ethucy", seed=seed)
        scenes = forecast_scenes("constant_velocity_sampled", "hotel", settings, Progress(), data)
        return evaluate_scenes(scenes, wanted=(), label=None)

    def scores(draw, factor):
        metric = Metric.of_items(factor * draw.per_scene["min_jade"], "m", "lower")
        return case_record(Measurement(Items("scene", draw.scene_ids, True), {"m": metric}, ""))

    # Pairs that share a draw are correlated, so it takes hundreds to pin a rate down to a point.
    draws = [draw(seed) for seed in range(400)]

    def failing(factor, tolerance):
        old, new = ([scores(draw, f) for draw in draws] for f in (1, factor))
        pairs = [(a, new[(i + k) % len(new)]) for i, a in enumerate(old) for k in range(1, 8)]
        return np.mean([compare("m", a, b, tolerance).verdict == "regressed" for a, b in pairs])

    default = TRACKS["trajectory"].tolerance
    alarms, bare_alarms, caught = failing(1, default), failing(1, 0.0), failing(1.05, default)
    print(f"false alarms {alarms:.3f} ({bare_alarms:.3f} with no tolerance), caught {caught:.3f}")
    assert alarms <= 0.05
    assert caught >= 0.9
