"""The rules, called without pytest on measurements of each track."""

import re
from dataclasses import replace

import numpy as np
import pytest

from benchgate.gate.accepting import accept
from benchgate.gate.baseline import load_baseline, update_baseline
from benchgate.gate.recording import case_record
from benchgate.gate.result import Result
from benchgate.gate.rules import RULES
from benchgate.gate.terms import Policy, Terms
from benchgate.model.entry import Gate
from benchgate.model.errors import InputError
from benchgate.model.measurement import Items, Measurement, Procedure
from benchgate.model.metrics import MetricSpec
from benchgate.model.seeds import pooled
from benchgate.runtime.context import Context
from benchgate.suite.reader import load_suite
from benchgate.tracks import TRACKS

TERMS = Terms(headlines={"m": "2%"})
HARDNESS = np.random.default_rng(0).uniform(0.5, 1.5, 40)
HARDNESS /= HARDNESS.mean()


def failed(result):
    return [(f.metric, f.rule) for f in result.findings if f.outcome == "failed"]


def against(old, new, terms=TERMS):
    return Result("a", new, terms, baseline=case_record(old))


@pytest.fixture
def judge(tmp_path):
    """Measure a suite's only case in this process, and judge it against an earlier result."""

    def run(text, earlier=None, policy=None):
        (tmp_path / "suite.toml").write_text(text)
        [case] = load_suite(tmp_path / "suite.toml", TRACKS)
        measurement = TRACKS[case.track].measure(case, Context())
        terms = Terms.of_entry(TRACKS[case.track], case.entry, measurement)
        baseline = earlier and earlier.case_record
        return Result(case.key, measurement, terms, baseline=baseline, policy=policy)

    return run


def test_the_manual_has_one_row_for_each_rule_in_their_order(checkout):
    table = (checkout / "docs/gates.md").read_text().partition("## The rules")[2].split("\n## ")[0]
    assert re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE) == [rule.name for rule in RULES]


@pytest.fixture
def trained(measured):
    return lambda *means: pooled({s: measured(HARDNESS * m) for s, m in enumerate(means)})


@pytest.mark.parametrize(
    ("old", "new", "rule", "verdict"),
    [
        ((1, 1.04, 0.96), (1.03, 1.08, 1.01), "seed_noise", "inconclusive"),
        ((1, 1.01, 0.99), (1.05, 1.06, 1.04), "seeds", "regressed"),
        ((1, 1.01, 0.99), (0.95, 0.96, 0.94), "seeds", "improved"),
        ((1, 1.01, 0.99, 1.02, 0.98), (1.03,), "seed_noise", "inconclusive"),
        ((1, 1.01, 0.99, 1.02, 0.98), (1.08,), "seeds", "regressed"),
        ((1,), (1.08, 1.09, 1.07), "seeds", "regressed"),
        ((1, 1.01, 0.99), (1.1, 1.11, 1.5), "seeds", "regressed"),  # one wild seed
        ((1, 1.01, 0.99), (1, 1.01, 50), "seeds", "regressed"),
        ((1, 1.01, 1.9), (1.7, 1.71, 1.69), "seeds", "regressed"),
        ((1, 1.2), (2,), "too_large", "regressed"),
        ((1, 1.01, 0.99), (0.2, 1, 1.01), "seed_noise", "better_inconclusive"),
        ((1, 1, 1), (1.03, 1.03, 1.03), "paired_test", "regressed"),  # these are one run each
    ],
)
def test_the_spread_over_seeds_is_the_yardstick(trained, old, new, rule, verdict):
    change = against(trained(*old), trained(*new)).case_record.metrics["m"].comparison
    assert (change.rule, change.verdict, change.failed) == (rule, verdict, verdict == "regressed")


def test_the_interval_over_seeds_is_scipys(trained):
    from scipy.stats import ttest_ind

    old, new = (1, 1.04, 0.96, 1.01), (1.03, 1.08)
    change = against(trained(*old), trained(*new)).case_record.metrics["m"].comparison
    assert change.interval == pytest.approx(list(ttest_ind(new, old).confidence_interval()))


def test_a_mean_over_seeds_keeps_each_and_reports_twins(trained):
    record = case_record(trained(1, 2, 1))
    assert record.metrics["m"].value == pytest.approx(4 / 3)
    assert record.metrics["m"].by_seed == pytest.approx({"0": 1, "1": 2, "2": 1})
    assert "seeds 0, 2 give the same figures" in record.notes[0]


def test_seeds_on_other_ground_truth_are_refused(measured):
    with pytest.raises(InputError, match="seeds 0 and 4 differ in their ground truth"):
        pooled({0: measured([1]), 4: measured([1], truth="other")})


@pytest.mark.parametrize(("own", "met"), [((0.9, 0.91, 0.89), True), ((0.8, 1.02, 1.0), False)])
def test_beating_a_rival_takes_the_seeds_and_not_the_items(trained, own, met):
    rivals = {"b": {"b": case_record(trained(1, 1.01, 0.99))}}
    result = Result("a", trained(*own), Terms({"m": Gate(beats="b")}, rivals=rivals))
    assert result.meets_other_thresholds() == met


@pytest.mark.parametrize(("factor", "named"), [(1.05, True), (2, False)])
def test_a_small_failure_with_one_seed_names_seeds(measured, factor, named):
    result = against(measured(HARDNESS), measured(HARDNESS * factor))
    assert ("give the entry `seeds`" in result.explain()) == named


def test_a_metric_that_improved_is_never_called_worse(measured):
    old = np.random.default_rng(0).uniform(0.9, 1.1, 600)
    new = old * 0.8
    new[:60] = 2
    result = against(measured(old, overlapping=True), measured(new, overlapping=True))
    assert failed(result) == [("m", "ruined_group")]
    assert not re.search("regressed|worse", result.explain())


def accepted(tmp_path, measurement, terms=TERMS):
    """Judge against the baseline on disk, and then make the run the baseline."""
    path = tmp_path / "b.json"
    baseline = load_baseline(path)["a"] if path.exists() else None
    result = Result("a", measurement, terms, baseline=baseline)
    update_baseline(path, {"a": result.case_record})
    return result


def test_small_steps_add_up_until_the_drift_is_accepted(tmp_path, measured):
    values = (1, 1.015, 1.015, 1.03, 1.045, 0.9, 0.915, 0.93)
    results = [accepted(tmp_path, measured(HARDNESS * value)) for value in values]
    assert [bool(failed(result)) for result in results] == [0, 0, 0, 1, 0, 0, 0, 1]
    assert failed(results[3]) == [("m", "drift")]
    assert "drifted from 1 m" in results[3].explain()


def test_a_guard_cannot_be_ratcheted_either(tmp_path, measured):
    terms = Terms(guards={"m"})
    results = [accepted(tmp_path, measured(HARDNESS * 1.5**i), terms) for i in range(3)]
    assert [failed(result) for result in results] == [[], [], [("m", "drift")]]


def test_updating_a_random_method_does_not_make_it_drift(tmp_path, measured):
    noise = np.random.default_rng(0).normal(0, 0.2, (60, 40))
    rules = [failed(accepted(tmp_path, measured(HARDNESS + draw))) for draw in noise]
    assert [("m", "drift")] not in rules


@pytest.mark.parametrize(
    ("value", "gate", "rule"),
    [
        (9, {"max": 2, "ceiling": 10}, "known_miss"),
        (11, {"max": 2, "ceiling": 10}, "ceiling"),
        (1, {"min": 5, "floor": 2}, "ceiling"),
        (1, {"max": 2, "ceiling": 10}, "met"),
    ],
)
def test_a_known_miss_is_bounded_without_a_baseline(measured, value, gate, rule):
    result = Result("a", measured([value]), Terms({"m": Gate(**gate, known_miss="far")}))
    assert result.case_record.thresholds["m"].rule == rule
    assert result.meets_other_thresholds() == (rule != "ceiling")


def test_every_bundled_known_miss_has_a_ceiling(checkout):
    lines = [line for f in checkout.glob("benchmarks/*.toml") for line in f.read_text().split("\n")]
    misses = [line for line in lines if "known_miss =" in line]
    assert misses
    assert all("ceiling" in line or "floor =" in line for line in misses)


def test_a_known_miss_on_any_metric_is_held_to_the_baseline(judge, maps):
    suite = maps.entry(extra='gates.sq_rel = { max = 0.001, known_miss = "about 0.02" }')
    suite += "gates.abs_rel = { tolerance = 1 }"
    maps.write([0.1] * 6)
    first = judge(suite)
    assert "nothing bounds the known miss on sq_rel" in first.case_record.notes[0]
    maps.write([0.11] * 6)
    assert failed(judge(suite, first)) == [("sq_rel", "paired_test")]


def test_a_limit_leaves_a_default_tolerance_in_place(measured):
    entry = TRACKS["trajectory"].entry(
        predictions="p", datasets="d", gates={"min_fde": {"max": 3.0}}
    )
    terms = Terms.of_entry(
        TRACKS["trajectory"], entry, replace(measured([1]), held={"min_fde": 0.1})
    )
    assert terms.tolerances == {"min_fde": 0.1}


def test_a_tolerance_on_a_time_is_refused(judge):
    suite = '[detection.a]\nmanifest = "m"\ndetector = "hsv"\ngates.time_per_frame_s.tolerance = 1'
    with pytest.raises(InputError, match="time_per_frame_s: found a tolerance"):
        judge(suite)


def test_a_few_ruined_images_are_not_noise(judge, maps):
    generator = np.random.default_rng(0)
    errors = generator.uniform(0.06, 0.14, 300)
    maps.write(errors)
    first = judge(maps.entry())
    errors *= generator.normal(1, 0.02, 300)
    errors[[5, 99, 200]] = 0.9
    maps.write(errors)
    assert ("abs_rel", "scatter") in failed(judge(maps.entry(), first))


@pytest.mark.parametrize(
    "export", [lambda m: m, lambda m: m.astype(np.float16), lambda m: m.round(3), lambda m: 7 * m]
)
def test_maps_that_repeat_the_truth_meet_no_threshold(judge, maps, tmp_path, export):
    maps.write([0.1] * 6)
    for path in sorted((tmp_path / "truth").iterdir())[:2]:
        np.save(tmp_path / "maps" / path.name, export(np.load(path)))
    result = judge(maps.entry(extra='align = "median"\ngates.abs_rel = { max = 0.5 }'))
    assert failed(result) == [("abs_rel", "saw_truth")]


def test_a_grown_test_set_is_compared_on_its_old_items(judge, maps):
    maps.write([0.1] * 6)
    first = judge(maps.entry())
    maps.write([0.1] * 6 + [0.5] * 2)
    grown = judge(maps.entry(), first, Policy(strict=True))
    assert (failed(grown), grown.case_record.new_items) == ([], 2)
    assert grown.metric("abs_rel") == pytest.approx(0.2)
    maps.write([0.11] * 6 + [0.001] * 2)  # easy new items cannot hide a loss
    assert "current 0.11 on the baseline's 6 images" in judge(maps.entry(), first).explain()
    maps.write([0.1] * 8, first_truth_m=1.5)
    assert "differs for 1 image(s): 0000" in judge(maps.entry(), first).regressions[0]


def _range(values, kept):
    return float(np.ptp(values[kept]))


def test_a_metric_that_is_no_mean_is_compared_on_the_old_items_of_each_seed():
    def measurement(*runs):
        def one(values):
            ids = [f"i{i}" for i in range(len(values))]
            spec = MetricSpec("m", "m", "m", "lower", "")
            metric = spec.of_whole(lambda kept: _range(np.array(values), kept), ids)
            return Measurement(Items("item", ids, truths=ids), {"m": metric}, str(ids))

        return pooled(dict(enumerate(map(one, runs))))

    old = measurement([0, 1, 1], [0, 1, 1.01])
    assert not failed(against(old, measurement([0, 1, 1, 9], [0, 1, 1.01, 9])))
    assert failed(against(old, measurement([0, 2, 1, 0], [0, 2, 1, 0])))


def test_a_grown_recording_and_more_frames_keep_their_old_items(judge, sample, tmp_path):
    rows = (sample / "trajectory/plaza.txt").read_text().splitlines(keepends=True)
    rows.sort(key=lambda row: float(row.split()[0]))
    walking = '[trajectory.a]\nmethod = "constant_velocity"\ndatasets = "plaza"\ntracks = "."'
    (tmp_path / "plaza.txt").write_text("".join(r for r in rows if float(r.split()[0]) < 2000))
    first = judge(walking)
    (tmp_path / "plaza.txt").write_text("".join(rows))
    looking = f'[detection.a]\nmanifest = "{sample}/perception/cube/manifest.json"\n'
    looking += 'prompt = "red cube"\ndetector = "hsv"\nframes = '
    for result in (judge(walking, first), judge(looking + "[0, 1, 2]", judge(looking + "[0, 2]"))):
        assert (result.case_record.baseline, failed(result)) == ("compared", [])
        assert result.case_record.new_items


def test_samples_shuffled_between_agents_fail_by_their_collisions(judge, sample, tmp_path):
    suite = f'[trajectory.a]\ndatasets = "plaza"\ntracks = "{sample}/trajectory"\n'
    suite += "predictions = "
    first = judge(f'{suite}"{sample}/trajectory/social"')
    arrays = dict(np.load(sample / "trajectory/social/plaza.npz"))
    for seed in (0, 10):  # these raise the rate least
        generator = np.random.default_rng(seed)
        samples = [own[generator.permutation(len(own))] for own in arrays["samples"]]
        np.savez(tmp_path / "plaza.npz", **(arrays | {"samples": samples}))
        shuffled = judge(f'{suite}"plaza.npz"', first)
        assert shuffled.metric("collision_rate_mean") < 0.01
        assert failed(shuffled) == [("collision_rate_mean", "collapse")]


def _ruin_the_best(arrays, best):
    arrays["centers"][best] += (0, 0, 0.15)
    return arrays


@pytest.mark.parametrize("view", ["epoch1/view0", "epoch1/view1", "epoch2/view0", "epoch2/view1"])
@pytest.mark.parametrize(
    ("change", "guard"),
    [
        (_ruin_the_best, "rule_success_best"),
        (lambda arrays, best: {n: a[[best]] for n, a in arrays.items()}, "distinct_grasps"),
        (lambda arrays, best: {n: a[[best] * 20] for n, a in arrays.items()}, "distinct_grasps"),
    ],
)
def test_grasps_that_are_ruined_at_the_top_or_vanish_fail(
    judge, sample, tmp_path, view, change, guard
):
    suite = f'[grasp.a]\ndataset_root = "{sample}/grasp/dataset"\n'
    suite += "gates.rule_success_top100 = { tolerance = 0.06 }\npredictions = "
    first = judge(f'{suite}"{sample}/grasp/careful/{view}"')
    for path in (sample / "grasp/careful" / view).iterdir():
        arrays = dict(np.load(path))
        np.savez(tmp_path / path.name, **change(arrays, np.argmax(arrays["scores"])))
    assert (guard, "collapse") in failed(judge(f'{suite}"."', first))


@pytest.mark.parametrize(("version", "said"), [(1, True), (2, False)])
def test_a_regression_says_if_the_procedure_was_corrected_in_between(measured, version, said):
    old = replace(measured([1]), procedure=Procedure(version, "earlier"))
    new = replace(measured([2]), procedure=Procedure(2, "the hold lasts longer"))
    result = against(old, new)
    assert result.regressions
    assert ("corrected since the baseline: the hold lasts longer" in result.explain()) == said


def test_an_update_says_when_it_replaces_several_seeds_by_fewer(trained, tmp_path):
    for means in ((1, 1.01, 0.99), (1,)):
        record = case_record(trained(*means)).model_copy(update={"outcome": "passed"})
        lines = accept(tmp_path / "b.json", {"custom/a": record}, [], TRACKS)
    assert "  1 seed in place of 3, so the gate sees less" in lines
