"""The commands, with a test for each fault of the evaluator that they replace."""

import json
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from benchgate.trajectory import PredictionWriter, windows
from benchgate.trajectory.datasets import ETH_UCY

EVALUATE = "evaluate --method mine --dataset yard -ns 4"


def stats(root, name, folder="mine/yard"):
    return pickle.loads((root / "results/evaluations" / folder / f"stats_{name}.pkl").read_bytes())


def tsv(root, name):
    text = (root / "results" / "results_tables" / f"{name}.tsv").read_text()
    return [line.split("\t") for line in text.splitlines()]


@pytest.fixture
def project(tmp_path, tracks_at):
    """Raw data where the old tool kept it, and two methods that are off by 1 m and 2 m."""
    for dataset, sequences in ETH_UCY.items():
        for name in sequences:
            tracks_at(tmp_path / "datasets" / "raw_data" / dataset / "test" / f"{name}.txt")
        for method, error in {"near": 1, "=far": 2}.items():
            with PredictionWriter(tmp_path / "results" / "trajectories" / method, "npz") as writer:
                for window in windows(tmp_path / "datasets" / "raw_data", dataset):
                    writer.write(window, [window.truth + np.array([0, error * k]) for k in (1, 2)])
    return tmp_path


def test_the_defaults_compute_real_results_without_masks_or_raw_data(saved, command, clean):
    assert "8 scenes, unverified" in command(saved.root, EVALUATE)
    ade, jade = stats(saved.root, "ade_min"), stats(saved.root, "joint_ade_min")
    assert (ade.avg, jade.avg) == (clean.metrics["min_ade"], clean.metrics["min_jade"])
    assert (ade.count, jade.count, ade.sum) == (17, 8, pytest.approx(17 * ade.avg))
    assert jade.list == clean.per_scene["min_jade"].tolist()
    assert jade.frame_ids == list(range(170, 250, 10))


def test_the_pickles_need_only_numpy(saved, command):
    command(saved.root, EVALUATE, "--evaluate_category", "false", "true")
    code = """if True:
        import glob, pickle, sys
        sys.modules["benchgate"] = None
        print(len([pickle.load(open(p, "rb")).avg for p in glob.glob("**/*.pkl", recursive=True)]))
    """
    assert subprocess.check_output([sys.executable, "-c", code], cwd=saved.root) == b"30\n"


def test_metrics_may_be_named_as_in_the_tables(saved, command, clean):
    command(saved.root, EVALUATE, "--metrics", "max_col_pred", "nll", "--aggregations", "mean")
    assert stats(saved.root, "col_pred_max").avg == clean.metrics["collision_rate_max"]
    assert stats(saved.root, "nll_mean").avg == clean.metrics["kde_nll"]
    assert "did you mean 'joint_ade'" in command(
        saved.root, EVALUATE, "--metrics", "jointade", status=2
    )


def test_the_collision_table_holds_the_mean_and_the_max_has_its_own(saved, command):
    command(saved.root, EVALUATE, "--pedestrian_radius", 0.2)
    command(saved.root, "tables")
    mean, most = (stats(saved.root, f"col_pred_{name}").avg for name in ("mean", "max"))
    assert mean < most
    assert tsv(saved.root, "col_pred") == [["Method", "yard"], ["mine", str(mean)]]
    assert tsv(saved.root, "max_col_pred")[1] == ["mine", str(most)]


def test_a_nan_is_an_error_and_saves_nothing(saved, command):
    saved.edit(lambda lines: ["230 3 nan 0", *lines[1:]])
    assert "frame_000220/sample_001.txt, line 1" in command(saved.root, EVALUATE, status=2)
    assert not (saved.root / "results" / "evaluations").exists()


def test_agents_that_the_masks_lack_still_count(export, command, clean):
    export.write(lambda w, s: (replace(w, agents=np.arange(len(w.agents))), s))
    command(export.root, "masks --dataset_dir raw")
    command(export.root, EVALUATE, "--evaluate_category", "false", "true")
    assert stats(export.root, "ade_min").avg == clean.metrics["min_ade"]
    assert stats(export.root, "ade_cat_min").avg[1] == clean.by_category["linear"]["min_ade"]


def test_a_missing_scene_is_noticed(new_export, command):
    export = new_export(sequence="biwi_eth").write()
    shutil.rmtree(export.file().parent)
    line = "evaluate --method mine -ns 4"
    assert "7 scenes (published: 253), unverified" in command(export.root, line)
    assert "mine has 7 scenes of eth, where the published split has 253" in command(
        export.root, "tables"
    )
    shutil.copytree(export.tracks.parent, export.root / "datasets/raw_data/eth/test")
    assert "without biwi_eth/220" in command(export.root, line, status=2)
    command(export.root, line, "--unverified")


def test_both_category_settings_and_every_category_are_saved_though_some_are_empty(
    saved, command, clean
):
    command(saved.root, EVALUATE, "--evaluate_category", "false", "true")
    command(saved.root, "tables -ec false true")
    by_category = stats(saved.root, "ade_cat_min")
    assert np.isnan(by_category.avg[0])
    assert by_category.count[:2].tolist() == [0, 17]
    table, value = tsv(saved.root, "ade_cat"), str(clean.metrics["min_ade"])
    assert table[:3] == [
        ["Category", "Method", "yard"],
        ["static", "mine", ""],
        ["linear", "mine", value],
    ]
    assert (len(table), tsv(saved.root, "ade")[1]) == (7, ["mine", value])


def test_stored_masks_are_used_and_absent_ones_are_computed(saved, command):
    command(saved.root, "masks --dataset_dir raw")
    masks = saved.root / "results" / "interactions" / "yard"
    assert (masks / "frame_000170.txt").read_text() == "3.0 0.0 1.0 0.0 0.0 0.0 0.0\n"
    (masks / "frame_000170.txt").write_text("3 1 0 0 0 0 0\n")
    (masks / "frame_000220.txt").unlink()
    line = f"{EVALUATE} --evaluate_category true"
    command(saved.root, line)
    assert stats(saved.root, "ade_cat_min").count[:2].tolist() == [1, 16]
    saved.file("obs.txt").unlink()
    assert "expected --tracks" in command(saved.root, line, status=2)
    command(saved.root, line, "--tracks", "raw")


def test_masks_flags(export, command):
    printed = command(
        export.root, "masks --dataset_dir raw --dont_save_masks --include_other --no_mp"
    )
    assert "other" in printed
    assert not (export.root / "results").exists()
    command(
        export.root,
        "masks --dataset_dir raw --obs_len 3 --pred_len 2 --frame_scale 10 --result_dir m",
    )
    assert min((export.root / "m" / "yard").iterdir()).name == "frame_001200.txt"


def test_the_radius_is_converted_on_sdd_and_two_methods_are_known_to_write_metres(
    new_export, command
):
    export = new_export(sequence="quad_0").write()
    shutil.copytree(export.folder, export.folder.with_name("sgan") / "trajnet_sdd")
    flags = "--dataset quad_0 -ns 4 --pedestrian_radius 0.5"
    command(export.root, f"evaluate --method sgan {flags}")
    metres = export.score(False, unit="m", report_unit="m", radius_m=0.5).metrics
    in_pixels = stats(export.root, "ade_min", "sgan/quad_0").avg
    assert in_pixels == pytest.approx(metres["min_ade"] / 0.043606807)
    assert (
        stats(export.root, "col_pred_mean", "sgan/quad_0").avg == metres["collision_rate_mean"] > 0
    )
    assert "metres for pixels" in command(export.root, f"evaluate --method mine {flags}", status=2)


def test_the_truth_and_the_built_in_methods(saved, command):
    shutil.copytree(saved.folder, saved.folder.with_name("gt"))
    command(saved.root, "evaluate --method gt --dataset yard")
    assert stats(saved.root, "ade_max", "gt/yard").avg == 0
    printed = command(saved.root, "evaluate-all -m constant_velocity -d yard --tracks raw")
    assert "nll is not measured" in printed
    assert stats(saved.root, "ade_min", "constant_velocity/yard").avg > 0
    assert "did you mean 'mine'" in command(saved.root, "evaluate --method mien", status=2)
    assert "a name inside" in command(saved.root, "evaluate --method ../mine", status=2)


@pytest.mark.parametrize("at_a_time", [1, 2])
def test_evaluate_all_and_tables(project, command, at_a_time):
    command(project, "evaluate-all -ns 2 -ga 0 1 -ro -mc 3 -a min --glob_str x -c", at_a_time)
    for path in project.rglob("*.pkl"):
        path.write_bytes(b"never loaded")
    command(project, "tables")
    header, far, near = tsv(project, "joint_ade")
    assert header == ["Method", *ETH_UCY, "ETH/UCY avg"]
    assert (far[0], near[0]) == ("'=far", "near")
    assert np.array([far[1:], near[1:]], dtype=float) == pytest.approx(np.array([[2] * 6, [1] * 6]))
    command(project, "tables -m near -d eth hotel -mr max_ade")
    assert tsv(project, "ade")[0] == ["Method", "eth", "hotel"]


def test_evaluate_all_goes_on_after_a_bad_dataset_and_then_fails(project, command):
    (project / "results/trajectories/near/biwi_hotel.npz").write_bytes(b"cut")
    (project / "results/trajectories/empty").mkdir()
    printed = command(project, "evaluate-all -ns 2 -c 1", status=2)
    assert "near on hotel" in printed
    assert "2 evaluation(s) failed" in printed
    command(project, "tables")
    assert [cell == "" for cell in tsv(project, "ade")[2]] == [0, 0, 1, 0, 0, 0, 1]


def test_sample_counts_are_kept_apart_and_counting_can_start_late(project, command):
    command(project, "evaluate-all -m nea -d eth hotel -ns 1 2 -sf 2 -c 1")
    made = sorted(path.parts[-2:] for path in project.glob("results/evaluations/*/*"))
    assert made == [
        ("near_samples1", "hotel"),
        ("near_samples2", "eth"),
        ("near_samples2", "hotel"),
    ]
    assert "differ in samples: 1, 2" in command(project, "tables")


def test_skipping_keeps_only_results_of_the_same_settings(saved, command):
    assert "Skipped" not in command(saved.root, EVALUATE, "-se")
    assert "Skipped" in command(saved.root, EVALUATE, "-se")
    assert "Skipped" not in command(saved.root, EVALUATE, "-se", "--metrics", "ade", "nll")
    assert "Skipped" not in command(saved.root, EVALUATE, "-se", "-ns", 3)


def test_tables_refuses_damage_and_says_when_there_is_nothing(saved, command):
    command(saved.root, EVALUATE)
    assert "no results" in command(saved.root, "tables -mr min_nll", status=2)
    path = saved.root / "results/evaluations/mine/yard/stats_ade_min.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"avg": None}))
    assert "stats_ade_min.json" in command(saved.root, "tables", status=2)


def test_an_output_folder_that_cannot_be_made(saved, command):
    assert "cannot be written" in command(
        saved.root, EVALUATE, "--output_dir", saved.tracks, status=2
    )


def test_plot(saved, command):
    line = "plot --method mine --dataset yard"
    assert "Scene yard/200" in command(saved.root, line, "--scene", 200)
    assert (saved.root / "scene.png").read_bytes().startswith(b"\x89PNG")
    assert "found no scene 5; expected one of yard/170" in command(
        saved.root, line, "--scene", 5, status=2
    )
