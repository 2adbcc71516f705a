"""Baselines from end to end."""

import json
import re
import shlex
import shutil

import pytest

from benchgate.gate.baseline import load_baseline, update_baseline
from benchgate.gate.recording import case_record
from benchgate.runtime.context import Context
from benchgate.tracks import TRACKS


def accept_command(ran, key):
    return shlex.split(ran.cases[key]["reason"].rpartition("to accept the change: ")[2])


def steady(name, source='method = "constant_velocity"'):
    return f'[trajectory.{name}]\n{source}\ndatasets = "plaza"\ntracks = "${{SAMPLE}}/trajectory"\n'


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


def test_an_update_says_what_it_changed_and_keeps_a_case_that_misses_its_threshold(
    bench, forecaster, tmp_path
):
    suite = forecaster(name="held", extra="gates.min_jade = { max = 0.5 }") + forecaster()
    assert (
        "Added trajectory/held/plaza: min_jade 0.45" in bench(suite, "--bg-update-baseline").output
    )
    before = baseline(tmp_path)
    forecaster(error_m=0.25)
    red = bench(None).cases
    assert ["to accept" in case["reason"] for case in red.values()] == [False, True]
    ran = bench(None, "--bg-update-baseline")
    assert ran.status == 1
    assert "Kept the old entry of trajectory/held/plaza: it misses its threshold" in ran.output
    assert re.search(r"Changed trajectory/mine/plaza:\n  min_jade 0.45\d* m -> 0.6", ran.output)
    assert [baseline(tmp_path)[key] == case for key, case in before.items()] == [True, False]


def test_a_case_that_left_the_suite_fails_a_strict_run_until_an_update_removes_it(
    bench, run_in, tmp_path
):
    own = "def test(custom_result): custom_result('own').record('size', 1, better='lower')"
    (tmp_path / "test_own.py").write_text(own)
    bench(steady("kept") + steady("gone"), "--bg-update-baseline")
    run_in(tmp_path, "pytest", "test_own.py", "--bg-suite=suite.toml", "--bg-update-baseline")
    lenient = bench(steady("kept"))
    assert lenient.status == 0
    assert "no longer in the suite: trajectory/gone/plaza" in lenient.output
    assert bench(None, "--bg-strict", "-k", "kept").status == 0
    strict = bench(None, "--bg-strict", "-n", "2")
    assert strict.outcomes == {"trajectory/gone/plaza": "error", "trajectory/kept/plaza": "passed"}
    removal = run_in(tmp_path, *accept_command(strict, "trajectory/gone/plaza"))
    assert "Removed trajectory/gone/plaza" in removal.output
    assert sorted(load_baseline(tmp_path / "suite.baseline.json")) == [
        "custom/own",
        "trajectory/kept/plaza",
    ]


@pytest.mark.parametrize("options", [(), ("-n", "2"), ("-k", "not plain")])
def test_one_method_must_beat_another(bench, forecaster, options):
    ran = bench(
        steady("plain")
        + steady("better", 'predictions = "${SAMPLE}/trajectory/social"')
        + 'gates.collision_rate_mean.beats = "plain"\n'
        + forecaster(0.25, "worse", 'gates.min_jade.beats = "plain"'),
        *options,
    )
    assert [ran.outcomes[f"trajectory/{n}/plaza"] for n in ("better", "worse")] == [
        "passed",
        "failed",
    ]
    assert "min_jade must beat trajectory/plain/plaza, but is no better" in ran.output
    assert "K = 5 against K = 1" in " ".join(ran.cases["trajectory/better/plaza"]["notes"])
    assert ran.results["run"]["partial"] == ("-k" in options) == ("(partial run)" in ran.output)


def test_a_rival_that_is_not_in_the_suite_is_refused(bench):
    ran = bench(steady("plain") + steady("other") + 'gates.min_jade.beats = "plane"')
    assert (ran.status, "did you mean 'plain'" in ran.output) == (4, True)


def test_a_strict_run_fails_for_a_case_that_no_test_asks_for(bench, run_in, maps, tmp_path):
    maps.write([0.1] * 3)
    bench(maps.entry() + steady("other"), "--bg-update-baseline")
    (tmp_path / "test_own.py").write_text("def test(depth_map_result): assert depth_map_result")
    strict = ("pytest", "--bg-suite=suite.toml", "--bg-strict")
    ran = run_in(tmp_path, *strict)
    assert (ran.status, ran.cases["trajectory/other/plaza"]["rule"]) == (1, "not_run")
    assert run_in(tmp_path, *strict, "test_own.py").status == 0


def test_the_closing_lines_count_new_items_and_losses_that_no_gate_covers(bench, maps):
    maps.write([0.1] * 6)
    bench(maps.entry(extra="gates.abs_rel = { tolerance = 0.05 }"), "--bg-update-baseline")
    maps.write([0.12] * 8)
    ran = bench(None, "--bg-strict")
    assert ran.status == 0
    assert "depth_map/mine/none has 2 new images" in ran.output
    assert "Cases: 1 passed; 4 metrics that no gate covers got worse" in ran.output
