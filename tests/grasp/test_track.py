import pickle
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from benchgate.grasp.formats.dataset import annotation_files
from benchgate.grasp.track import TRACK
from benchgate.model.errors import InputError, UnavailableError
from benchgate.model.track import Row
from benchgate.runtime.context import Context
from benchgate.sample.grasp import write_sample

HIT, OTHER_HIT, MISS = "0.0,0,0.02,1,0,0,0", "0.1,0,0.02,1,0,0,0", "0.2,0,0.02,1,0,0,0"
SAMPLE = {"dataset_root": "dataset", "predictions": "careful"}


def value(measurement, name):
    return measurement.metrics[name].value


def tables(measurement):
    return {table.title.split(" (")[0]: table for table in measurement.tables}


def test_rates_are_means_over_shapes_with_their_trials(score):
    found = score(f"a\n{HIT}\n{MISS}\n{MISS}\n{OTHER_HIT}\nb\n{MISS}\n")
    top100 = found.metrics["rule_success_top100"]
    assert (top100.value, top100.values.tolist(), top100.trials.tolist()) == (
        0.25,
        [0.5, 0],
        [4, 1],
    )
    assert (value(found, "coverage_top50"), value(found, "coverage_top100")) == (0.25, 0.5)
    assert list(found.items.ids) == ["a", "b"]
    assert not [name for name in found.metrics if "sim" in name or "calibration" in name]
    assert (found.curves[0].y_label, found.curves[0].x) == (
        "rule-based success",
        [0.25] * 3 + [0.5],
    )


@pytest.mark.parametrize(("missing_shapes", "rate"), [("zero", 0.5), ("skip", 1.0)])
def test_a_shape_without_predictions_is_counted_and_named(score, missing_shapes, rate):
    found = score(f"a\n{HIT}\n", missing_shapes=missing_shapes)
    assert value(found, "rule_success_top100") == rate
    assert value(found, "shapes_without_predictions") == 1
    assert found.metrics["rule_success_top100"].trials.tolist() == [1, 0]
    assert found.notes[0].endswith(": b.")


@pytest.mark.parametrize("text", ["", "a\nb\n", "# nothing yet\n"])
@pytest.mark.parametrize("missing_shapes", ["zero", "skip"])
def test_a_pose_list_without_grasps_is_an_error(score, text, missing_shapes):
    with pytest.raises(InputError, match=r"view0\.txt: found no grasp"):
        score(text, missing_shapes=missing_shapes)


def test_a_folder_without_grasps_is_an_error(toy, measure, score):
    (toy / "test/epoch1/view0").mkdir()
    for shape in "ab":
        with pytest.raises(InputError, match="view0: found no grasp"):
            measure(toy, dataset_root="dataset", predictions="test")
        np.savez(toy / f"test/epoch1/view0/{shape}", centers=[], quaternions=[], scores=[])
    with pytest.raises(InputError, match="no grasp that survives suppression"):
        score(f"a\n{HIT},0.1\n", suppress=True)


def test_the_data_fixtures_score_a_perfect_method(run_in, sample, tmp_path):
    root = sample / "grasp"
    (tmp_path / "suite.toml").write_text(
        f'[grasp.a]\ndataset_root = "{root}/dataset"\npredictions = "{root}/hasty"\nformat = "text"'
    )
    (tmp_path / "test_own.py").write_text("""
from benchgate.grasp import match

def test_own(grasp_dataset, grasp_predictions):
    good = grasp_dataset.annotations("can")
    assert match(good.centres_m, good.quaternions, good.centres_m, good.quaternions).success.all()
    assert [len(grasp_predictions.grasps[shape]) for shape in grasp_dataset.shapes] == [20] * 6
""")
    assert "1 passed" in run_in(tmp_path, "pytest", "--bg-suite=suite.toml").output


def test_every_steps_value_can_be_sent_to_another_process(sample, expand):
    case, values = expand(sample / "grasp", **SAMPLE)[0], []
    for step in TRACK.steps:
        values.append(pickle.loads(pickle.dumps(step(case, Context(), *values))))
    assert values[-1].truth == TRACK.measure(case, Context()).truth


@pytest.mark.parametrize("labels", [None, [0, 0, 0], [-1, -1, -1]], ids=["no files", "0", "-1"])
def test_a_shape_without_positive_annotations_is_not_measured(toy, score, labels):
    text = f"a\n{MISS}\nb\n{MISS}\n"
    whole = score(text)
    for shape in "ba":
        files = annotation_files(toy / "dataset", shape)
        if labels:
            np.save(files[2], labels)
        for file in [] if labels else files:
            file.unlink()
        if shape == "b":
            found = score(text)
    assert (value(found, "rule_success_top100"), found.metrics["rule_success_top100"].n) == (0, 1)
    assert "lack of positive annotations: b" in found.notes[0]
    assert found.truth != whole.truth
    with pytest.raises(InputError, match="no positive annotations"):
        score(text)


def test_unlisted_shapes_are_ignored_aloud(score):
    found = score(f"a\n{MISS}\nb\n{MISS}\nc\n{HIT}\n")
    assert value(found, "rule_success_top100") == 0
    assert found.notes == ["Ignored, as test_set.csv does not list them: c."]
    with pytest.raises(InputError, match="only the shapes c"):
        score(f"c\n{HIT}\n")


def test_repeated_names_are_joined_and_count_once(toy, score):
    (toy / "dataset/test_set.csv").write_text("a\nb\na\n")
    found = score(f"a\n{MISS}\nb\n{MISS}\na\n{HIT}\n")
    assert value(found, "rule_success_top100") == 0.25
    assert len(found.notes) == 2


def test_text_is_ranked_by_its_scores(score):
    found = score(f"a\n{HIT},0.6\n{MISS},0.92\nb\n{HIT},0.8\n")
    assert value(found, "rule_success_best") == 0.5
    assert "not in order of score for a" in found.notes[0]
    rows = [[0.95, 0, None], [0.9, 1, 0], [0.75, 2, 0.5], [0.5, 3, 0.75]]
    assert tables(found)["By confidence"].rows == rows
    assert value(found, "calibration_error") == pytest.approx((0.4 + 0.92 + 0.2) / 3)


def test_the_rule_and_suppression_can_be_set(score):
    text = "a\n0.03,0,0.02,0,0,0,1\n0.06,0,0.02,0,0,0,1\n"
    loose = {"distance_m": 0.035, "symmetric": True}
    plain, changed = score(text), score(text, rule=loose)
    assert (value(plain, "rule_success_top100"), value(changed, "rule_success_top100")) == (0, 0.25)
    assert value(score(text, rule=loose, suppress=True), "rule_success_top100") == 0.5
    assert plain.truth == changed.truth == score(f"b\n{MISS}").truth
    assert plain.settings != changed.settings


def test_epochs_and_views_are_discovered(copied, expand):
    def keys(**table):
        return [case.key.removeprefix("grasp/it/") for case in expand(copied, **SAMPLE, **table)]

    (copied / "careful/epoch1").rename(copied / "careful/epoch10")
    assert keys() == ["epoch2/view0", "epoch2/view1", "epoch10/view0", "epoch10/view1"]
    assert keys(epochs="all") == keys()
    assert keys(epochs=[2, "last"], views=1) == ["epoch2/view1", "last/view1"]
    assert [(c.detail.epoch, c.discovered) for c in expand(copied, **SAMPLE, epochs="last")] == [
        (10, True)
    ] * 2
    for table, message in (({"epochs": 3}, "expected epoch3"), ({"views": 2}, "expected view2")):
        with pytest.raises(InputError, match=message):
            keys(**table)
    (copied / "careful/epoch11").mkdir()
    with pytest.raises(InputError, match="epoch11: found no view"):
        keys(epochs="last")


@pytest.mark.parametrize("with_folder", [False, True])
def test_text_read_as_npz_names_the_setting(copied, measure, with_folder):
    if with_folder:
        (copied / "hasty/epoch1/view0").mkdir()
    with pytest.raises(InputError, match='format = "text"'):
        measure(copied, dataset_root="dataset", predictions="hasty")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"epochs": "latest"}, '"last"'),
        ({"rule": {"distance_m": 25}}, "up to 1 metre"),
        ({"rule": False}, "nothing to measure"),
        ({"objects": "o", "gripper": {"opening_m": 40}}, "0.5 metres"),
        ({"gripper": {"opening_m": 0.04}}, "needs the key objects"),
        ({"leading_width": True}, "needs format"),
    ],
)
def test_bad_entries(tmp_path, expand, table, message):
    with pytest.raises(ValidationError, match=message):
        expand(tmp_path, **SAMPLE, **table)


def test_the_mean_over_views_is_void_if_one_failed():
    rates = {("a", "view0"): 0.5, ("a", "view1"): 0.75, ("b", "view0"): 1.0, ("b", "view1"): None}
    rows = [
        Row("it", at, {"sim_success_top100": v} if v else {}, {}, {}) for at, v in rates.items()
    ]
    assert TRACK.summarise(rows)[0].rows == [["it/a", 2, 0.625], ["it/b", 2, None]]
    assert TRACK.summarise(rows[:1]) == []


def test_without_pybullet_only_simulation_is_unavailable(sample, measure, monkeypatch):
    monkeypatch.setitem(sys.modules, "pybullet", None)
    assert value(measure(sample / "grasp", **SAMPLE), "rule_success_top100") > 0.5
    with pytest.raises(UnavailableError, match=r"NO GRASP WAS SIMULATED.*pip install pybullet"):
        measure(sample / "grasp", **SAMPLE, objects="dataset/urdf")


def test_a_missing_model_is_named_before_anything_is_simulated(copied, measure, counted):
    (copied / "dataset/urdf/stamp.urdf").unlink()
    with pytest.raises(InputError, match=r"no stamp\.urdf"):
        measure(copied, counted, **SAMPLE, objects="dataset/urdf")
    assert counted.executor.take() == 0


def test_a_crash_is_a_fault_and_a_failure(copied, measure, sabotage):
    (copied / "dataset/test_set.csv").write_text("block\n")
    grasps = "block\n0.0,0,0.025,1,0,0,0\n0.000666,0,0.025,1,0,0,0\n"
    (copied / "hasty/epoch1/nms_poses_view0.txt").write_text(grasps)
    table = {"predictions": "hasty", "format": "text", "objects": "dataset/urdf", "rule": False}
    found = measure(copied, **SAMPLE | table)
    assert value(found, "sim_success_top100") == 0.5
    assert "rule_success_top100" not in found.metrics
    (fault,) = found.faults
    assert fault.startswith("block, grasp 1: the worker process was killed by signal 11")
    assert ["simulator crashed", 1] in tables(found)["Simulation outcomes"].rows


@pytest.mark.slow
def test_gpnets_published_grasps(data, measure, counted):
    table = {"dataset_root": "dataset", "predictions": "predictions_nms", "format": "text"}
    found = measure(data / "gpnet", counted, **table, objects="urdf")
    rates = [value(found, f"sim_success_top{k}") for k in (10, 30, 50, 100)]
    assert rates == pytest.approx([0.8500, 0.8822, 0.7664, 0.6108], abs=5e-5)
    assert value(found, "rule_success_top100") == pytest.approx(0.7347, abs=5e-5)
    assert [row[1] for row in tables(found)["Simulation outcomes"].rows] == [125, 35, 67, 2, 13, 0]
    (_, both, rule_only), (_, sim_only, neither) = tables(found)["Rule against simulation"].rows
    assert (both + sim_only, rule_only + neither) == (125, 117)
    assert value(found, "rule_sim_agreement") == pytest.approx((both + neither) / 242)
    assert (len(tables(found)["Per shape"].rows), len(found.draw(()))) == (30, 2)

    assert [note for note in found.notes if "engine" in note or "frame" in note] == []
    assert counted.executor.take() == 242
    measure(data / "gpnet", counted, **table, objects="urdf", rule={"angle_deg": 10})
    assert counted.executor.take() == 0


@pytest.mark.slow
def test_the_sample_is_what_its_generator_makes(engine, sample, tmp_path):
    """Labels may differ a little on another processor, and the predictions with them."""
    write_sample(tmp_path)
    made, kept = (
        {file.relative_to(root): file for file in root.rglob("*.*")}
        for root in (tmp_path, sample / "grasp")
    )
    assert made.keys() == kept.keys()
    for name in made:
        if name.suffix == ".urdf":
            assert made[name].read_text() == kept[name].read_text()
        elif name.suffix == ".npy":
            assert np.isclose(np.load(made[name]), np.load(kept[name]), atol=1e-5).mean() > 0.9
