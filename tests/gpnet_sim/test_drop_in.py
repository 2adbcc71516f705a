import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import gpnet_sim
from benchgate.cli.grasp.simulate import parser
from benchgate.cli.main import main
from benchgate.grasp import ObjectModel
from benchgate.model.errors import InputError

pytest.importorskip("pybullet")

LIFTS, STRIKES = "0.0,0,0.03,1,0,0,0", "0.04,0,0.03,1,0,0,0"


@pytest.fixture
def conf(tmp_path):
    (tmp_path / "urdf").mkdir()
    (tmp_path / "urdf/cube.urdf").write_text(ObjectModel.primitive("box", 0.03).text)
    conf = gpnet_sim.default_conf()
    conf.testFile = str(tmp_path / "poses.txt")
    return conf


@pytest.mark.slow
@pytest.mark.parametrize("name", ["simulator_z_move", "simulator_no_z_move"])
def test_the_old_tools_log_rates_and_counts(data, expected, tmp_path, name):
    """One run has the generated gripper and its shortcuts; the other has GPNet's own file."""
    gpnet, wanted, file = data / "gpnet", expected / "grasp" / name, "nms_poses_view0.txt"
    shutil.copyfile(gpnet / "predictions_nms/epoch440" / file, tmp_path / file)
    flags = ["-z", "False", "-p", "10"]
    if name == "simulator_z_move":
        flags = ["-z", "1", "-p", "1", "--gripperFile", gpnet / "gripper/parallel_simple.urdf"]
    command = ["-m", "gpnet_sim", "-d", tmp_path, "--objMeshRoot", gpnet / "urdf", *flags]
    subprocess.run([sys.executable, *command], check=True)

    ours, theirs = (folder / "nms_poses_view0_log.csv" for folder in (tmp_path, wanted))
    assert sorted(ours.read_text().splitlines()) == sorted(theirs.read_text().splitlines())
    summary = json.loads((wanted / "summary.json").read_text())
    lines = [
        line.split("\t") for line in (tmp_path / "simulation_log_file.txt").read_text().split("\n")
    ]
    rates = [summary[top.lower()] for top in lines[3]]
    assert list(map(float, lines[4])) == pytest.approx(rates, abs=1e-15)
    assert dict(zip(lines[6][:-1], map(int, lines[7][:-1]), strict=True)) == summary["counts"]


def test_simulate_returns_rates_and_writes_a_log_that_reads_back(conf, tmp_path, capsys):
    (tmp_path / "poses.txt").write_text(f"cube\n{LIFTS},0.1,7\nunused\ncube\n{STRIKES},0.9\n")
    assert gpnet_sim.simulate(conf) == (1, 1, 1, 0.5)
    printed = capsys.readouterr()
    assert not printed.out
    for text in ("more than once", "no grasps: unused", "ranks by line"):
        assert text in printed.err

    log = tmp_path / "poses_log.csv"
    log.write_text("\r\n".join(log.read_text().splitlines()[::-1]))
    rows = [[0, 0, 0.03, 1, 0, 0, 0, 0, 0, 1], [0.04, 0, 0.03, 1, 0, 0, 0, 1, 2, 0]]
    assert gpnet_sim.read_sim_csv_file(log)["cube"].tolist() == rows
    assert gpnet_sim.read_sim_csv_file(str(log), keep_num=1)["cube"].tolist() == rows[:1]
    log.write_text("cube,0,0\n")
    with pytest.raises(InputError, match="line 1"):
        gpnet_sim.read_sim_csv_file(log)


def test_simulate_direct(conf, tmp_path):
    grasps = np.array([[0, 0, 0.015], [0.04, 0, 0.015]]), np.array([[1.0, 0, 0, 0]] * 2)
    with pytest.raises(InputError, match=r"no urdf/ball\.urdf.*objMeshRoot"):
        gpnet_sim.simulate_direct(conf, "ball", *grasps)
    conf["objMeshRoot"] = tmp_path / "urdf"
    assert gpnet_sim.simulate_direct(conf, "cube", *grasps)[1] == {"collision with ground": 2}
    conf.z_move = True
    success, counts = gpnet_sim.simulate_direct(conf, "cube", *grasps)
    assert (success.dtype, success.tolist()) == (np.float64, [1, 0])
    assert counts == {"success": 1, "collision with object": 1}


@pytest.mark.parametrize("home", ["urdf", "benchgate-data/gpnet/urdf", "fetched/gpnet/urdf"])
def test_simulate_direct_finds_the_models_by_default(tmp_path, monkeypatch, home):
    (tmp_path / home).mkdir(parents=True)
    (tmp_path / home / "cube.urdf").write_text(ObjectModel.primitive("box", 0.03).text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCHGATE_DATA", "fetched" if "fetched" in home else "")
    found = gpnet_sim.simulate_direct(gpnet_sim.default_conf(), "cube", [0, 0, 0.03], [1, 0, 0, 0])
    assert found[1] == {"success": 1}


def test_a_leading_width_needs_its_flag(conf, tmp_path):
    (tmp_path / "poses.txt").write_text(f"cube\n0.5,{LIFTS}\n")
    with pytest.raises(InputError, match="--width"):
        gpnet_sim.simulate(conf)
    conf.width = True
    assert gpnet_sim.simulate(conf) == (1, 1, 1, 1)


def test_dir_takes_every_file(conf, tmp_path):
    for name, line in (("a", LIFTS), ("b/c", STRIKES), (".ipynb_checkpoints", "junk,")):
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "nms_poses_view0.txt").write_text(f"cube\n{line}\n")
    conf.dir = str(tmp_path)
    assert gpnet_sim.simulate(conf) == (0.5, 0.5, 0.5, 0.5)
    assert (tmp_path / "simulation_log_file.txt").read_text().count("FILE:\n") == 2


@pytest.mark.parametrize(
    ("words", "on"),
    [([], False), (["-z"], True), (["--z_move", "True"], True), (["-z", "False"], False)],
)
def test_switches_mean_what_they_say(words, on):
    assert parser().parse_args(words).z_move is on


def test_the_older_module_name_prints_a_summary(conf, tmp_path):
    (tmp_path / "poses.txt").write_text(f"cube\n{LIFTS}\n")
    command = [sys.executable, "-m", "gpnet_sim.simulator", "-t", conf.testFile, "--verbose"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "top100" in done.stdout
    assert "cube " in done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_visual_needs_a_display(conf, tmp_path, monkeypatch, capsys):
    (tmp_path / "poses.txt").write_text(f"cube\n{LIFTS}\n")
    monkeypatch.delenv("DISPLAY", raising=False)
    assert main(["grasp", "simulate", "-t", conf.testFile, "-v", "1"]) == 2
    assert "needs a display" in capsys.readouterr().err
