import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.recfunctions import drop_fields

from benchgate.cli.main import main
from benchgate.grasp.formats.dataset import annotation_files, read_dataset
from benchgate.grasp.legacy.results_file import read_results
from benchgate.grasp.legacy.statistics_files import curves_by_epoch
from grasp_eval import evaluate as steps

RESULTS = "evaluation_results.npy"
REPORTS = ("standard_stats.txt", "per_shape_stats.txt")


def run(*words):
    return main(["grasp", "evaluate", *map(str, words)])


def rows(path):
    """A report's lines by column name."""
    header, *lines = (line.split(";") for line in Path(path).read_text().splitlines()[1:] if line)
    return [dict(zip(header, line, strict=True)) for line in lines if line != header]


def column(path, name):
    return [row[name] for row in rows(path)]


@pytest.fixture
def gpnet(data, tmp_path, monkeypatch):
    """The predictions in the working folder, since reports quote the folder as it was typed."""
    monkeypatch.chdir(tmp_path)
    for source in (data / "gpnet").glob("predictions_*"):
        for file in source.rglob("*.*"):
            target = file.relative_to(source.parent)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    return data / "gpnet"


@pytest.fixture
def here(sample, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(sample / "grasp", tmp_path / "mes données"))


def assert_same_curves(folder, gpnet, wanted):
    results = read_results(Path(folder, RESULTS), read_dataset(gpnet / "dataset"))[0]
    ours = {str(epoch): list(curve) for epoch, curve in curves_by_epoch(results, 21).items()}
    theirs = json.loads((wanted / "curve_points.json").read_text())
    theirs = {epoch: list(curve.values()) for epoch, curve in theirs.items()}
    assert {e: curve[0] for e, curve in ours.items()} == {
        e: curve[0] for e, curve in theirs.items()
    }
    return ours, theirs


@pytest.mark.slow
@pytest.mark.parametrize(("name", "flags"), [("nms", ["--nms"]), ("npz_sim", [])])
def test_the_old_tools_files_byte_for_byte(gpnet, expected, name, flags):
    pytest.importorskip("pybullet")
    folder, wanted = Path(f"predictions_{name}"), expected / "grasp" / name
    command = ["-DR", gpnet / "dataset", "-TD", folder, "-OMD", gpnet / "urdf", *flags]
    done = subprocess.run([sys.executable, "-m", "grasp_eval", *command], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"simulated success" in done.stdout
    assert (folder / RESULTS).read_bytes() == (wanted / RESULTS).read_bytes()
    for file in REPORTS:
        caption, _, table = (folder / file).read_bytes().partition(b"\n")
        assert caption.startswith(bytes(folder))
        assert table == (wanted / file).read_bytes().partition(b"\n")[2]
    logs = list(wanted.glob("epoch*/*_log.csv"))
    assert logs
    for log in logs:
        ours = (folder / log.relative_to(wanted)).read_text()
        assert sorted(ours.splitlines()) == sorted(log.read_text().splitlines())
    if name == "npz_sim":
        ours, theirs = assert_same_curves(folder, gpnet, wanted)
        assert ours == theirs


def test_without_simulation_its_rates_are_nan_and_the_rest_is_the_old_tools(gpnet, expected):
    folder, wanted = Path("predictions_npz"), expected / "grasp/npz_no_sim"
    assert run("--dataset_root", gpnet / "dataset", "--test_dir", folder, "--no_sim") == 0
    assert (folder / RESULTS).read_bytes() == (wanted / RESULTS).read_bytes()
    for file in REPORTS:
        theirs = [
            {k: "nan" if "_sim" in k else v for k, v in r.items()} for r in rows(wanted / file)
        ]
        assert rows(folder / file) == theirs
    ours, _ = assert_same_curves(folder, gpnet, wanted)
    assert min(ours["1"][1]) > 0.6
    plots = {f"{name}_precision_coverage.png" for name in ("ep1", "ep2", "all_epochs")}
    assert {file.name for file in folder.glob("*.png")} == plots


@pytest.mark.parametrize("coverage", [True, False])
@pytest.mark.parametrize("name", ["nms", "npz_sim"])
def test_stats_only_opens_the_old_tools_results(gpnet, expected, name, coverage):
    folder, wanted = Path(f"predictions_{name}"), expected / "grasp" / name
    records = np.load(wanted / RESULTS)
    np.save(folder / RESULTS, records if coverage else drop_fields(records, "rule_based_coverage"))
    assert run("-DR", gpnet / "dataset", "-TD", folder, "--stats_only", "--plot_res", 5) == 0
    for file in REPORTS:
        theirs = [{k: r[k] for k in r if coverage or "cov" not in k} for r in rows(wanted / file)]
        assert rows(folder / file) == theirs
    assert bool(list(folder.glob("*.png"))) == (coverage and name == "npz_sim")


@pytest.mark.parametrize("flags", [[], ["--no_cov"]])
def test_a_dataset_without_annotations_gets_simulation_only(here, capsys, flags):
    pytest.importorskip("pybullet")
    shutil.rmtree("dataset/annotations")
    Path("hasty/epoch1/nms_poses_view0.txt").write_text("block\n0.0,0,0.025,1,0,0,0,0.8\n")
    command = ("-DR", "dataset", "-TD", "hasty", "--nms", *flags)
    assert run(*command) == 0
    assert "the rule is not measured" in capsys.readouterr().err
    first = rows("hasty/standard_stats.txt")
    assert (first[0]["t1.0_sim"], first[0]["t1.0_rb"]) == ("1.0", "nan")

    records = np.load(f"hasty/{RESULTS}")
    assert not records["rule_based_success"].any()
    records["rule_based_success"] = True  # as grasp-evaluator leaves it
    np.save(f"hasty/{RESULTS}", records)
    assert run(*command, "--stats_only") == 0
    assert rows("hasty/standard_stats.txt") == first
    assert run(*command, "--no_sim") == 2
    assert "nothing to measure" in capsys.readouterr().err


def test_missing_shapes_keep_the_old_mean_and_warn(here, capsys):
    best = ",".join(map(str, read_dataset(Path("dataset")).annotations("can").poses[0]))
    Path("hasty/epoch1/nms_poses_view0.txt").write_text(f"can\n{best}\nghost\n{best}\n")
    assert run("-DR", "dataset", "-TD", "hasty", "--nms", "--no_sim") == 0
    assert column("hasty/standard_stats.txt", "t1.0_rb") == ["1.0", "1.0"]
    assert np.load(f"hasty/{RESULTS}")["shape"].tolist() == [b"can"]
    warnings = capsys.readouterr().err
    for text in ("5 of 6 shapes have no predictions", "ghost", "per_shape_ranked.txt"):
        assert text in warnings
    assert "1;0;can;1.0;1.0" in Path("hasty/per_shape_ranked.txt").read_text()


@pytest.mark.parametrize("shape", ["théière", "a_long_name_" * 4, "=1+1"])
def test_any_shape_id_and_epoch_number_reach_the_reports(here, shape):
    Path("dataset/test_set.csv").write_text("can\n")
    command = ("-DR", "dataset", "-TD", "careful", "--no_sim", "--no_cov")
    assert run(*command) == 0
    rates = column("careful/standard_stats.txt", "t1.0_rb")

    Path("dataset/test_set.csv").write_text(f"{shape}\n", "utf-8")
    for old, new in zip(
        *(annotation_files(Path("dataset"), s) for s in ("can", shape)), strict=True
    ):
        old.rename(new)
    for file in list(Path("careful").rglob("can.npz")):
        file.rename(file.with_stem(shape))
    Path("careful/epoch2").rename("careful/epoch70000")
    for flags in ([], ["--stats_only"]):
        assert run(*command, *flags) == 0
        assert column("careful/standard_stats.txt", "t1.0_rb") == rates
        assert column("careful/standard_stats.txt", "epoch")[-1] == "70000"
        assert column("careful/per_shape_stats.txt", "shape")[0] == re.sub("^=", "'=", shape)


def test_records_follow_the_folder_names_and_reports_the_numbers(here):
    Path("careful/epoch1").rename("careful/epoch10")
    assert run("-DR", "dataset", "-TD", "careful", "--no_sim", "--no_cov") == 0
    assert np.load(f"careful/{RESULTS}")["epoch"][[0, -1]].tolist() == [10, 2]
    assert column("careful/standard_stats.txt", "epoch") == ["2"] * 3 + ["10"] * 3


def test_the_rules_flags_and_suppression_take_effect(here):
    def first_row(*flags):
        assert run("-DR", "dataset", "-TD", "hasty", "--nms", "--no_sim", "--no_cov", *flags) == 0
        row = rows("hasty/standard_stats.txt")[0]
        return float(row["t1.0_k"]), float(row["t1.0_rb"])

    count, rate = first_row()
    assert first_row("--suppress")[0] < count
    assert first_row("--symmetric")[1] > rate
    assert first_row("--angle-deg", 10)[1] < rate
    assert first_row("--distance-m", 0.005)[1] < rate


def test_the_library_steps_write_what_the_command_does(here):
    assert run("-DR", "dataset", "-TD", "careful", "--no_sim") == 0
    written = {file: file.read_bytes() for file in Path("careful").glob("*.*")}
    for file in written:
        file.unlink()
    steps.evaluate("dataset", "careful", False, False, coverage=True)
    for step in (steps.per_shape_stats, steps.standard_statistics, steps.precision_coverage_curve):
        step("dataset", "careful")
    assert {file: file.read_bytes() for file in Path("careful").glob("*.*")} == written


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-TD", "dataset"], "found no epoch"),
        (["-TD", "hasty"], "pass --nms"),
        (["-TD", "careful", "--nms"], "nms_poses_view0.txt: cannot be read"),
        (["-TD", "careful", "-OMD", "nowhere"], "no such folder"),
        (["-TD", "careful", "--stats_only"], f"{RESULTS}: cannot be read"),
        (["-TD", "hasty", "--stats_only"], "expected the fields epoch"),
    ],
)
def test_bad_input_is_one_line(here, capsys, words, message):
    np.save(f"hasty/{RESULTS}", np.zeros(3))
    assert run("-DR", "dataset", *words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
