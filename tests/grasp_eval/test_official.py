"""grasp-evaluator's and GPNet-simulator's own answers on the bundled sample."""

import json
import platform
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import gpnet_sim
from benchgate.cli.main import main

ANSWERS = json.loads(Path(__file__).with_name("official.json").read_text())


@pytest.fixture
def folder(sample, tmp_path):
    return shutil.copytree(sample / "grasp", tmp_path / "grasp", ignore=lambda *_: ["epoch2"])


@pytest.fixture
def simulator():
    pytest.importorskip("pybullet")
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        pytest.skip("a status can rest on the last bit, and these are from x86-64 Linux")


def digits(words):
    return [int(digit) for digit in words.replace(" ", "")]


def evaluated(folder, name, *flags):
    """Each view's records and its row of statistics, beside the official ones."""
    words = ["-DR", folder / "dataset", "-TD", folder / name, *flags]
    assert (
        main(["grasp", "evaluate", *map(str, words), *(["--nms"] if name == "hasty" else [])]) == 0
    )
    records = np.load(folder / name / "evaluation_results.npy")
    lines = (folder / name / "standard_stats.txt").read_text().splitlines()[2:]
    rows = [line.split(";") for line in lines if line and ";avg;" not in line]
    assert len(rows) == len(ANSWERS["evaluator"][name])
    for epoch, view, *cells in rows:
        own = records[(records["epoch"] == int(epoch)) & (records["view"] == int(view))]
        yield own, cells, ANSWERS["evaluator"][name][f"epoch{epoch}/view{view}"]


@pytest.mark.parametrize("name", ANSWERS["evaluator"])
def test_every_match_and_rate_of_the_rule(folder, name):
    for records, cells, official in evaluated(folder, name, "--no_sim"):
        assert records["rule_based_success"].tolist() == digits(official["matches"])
        theirs = official["standard_stats"].split(";")
        assert cells == [*theirs[:5], *["nan"] * 5, *theirs[10:]]


@pytest.mark.slow
@pytest.mark.parametrize("name", ANSWERS["evaluator"])
def test_every_status_and_rate_of_the_simulation(folder, simulator, name):
    for records, cells, official in evaluated(folder, name):
        assert records["simulation_result"].tolist() == digits(official["statuses"])
        assert ";".join(cells) == official["standard_stats"]


def test_the_simulator_alone(folder, simulator):
    conf = gpnet_sim.default_conf()
    conf.testFile = folder / "hasty/epoch1/nms_poses_view0.txt"
    conf.objMeshRoot = folder / "dataset/urdf"
    assert gpnet_sim.simulate(conf) == pytest.approx(ANSWERS["simulator"]["rates"], abs=1e-15)
    log = gpnet_sim.read_sim_csv_file(folder / "hasty/epoch1/nms_poses_view0_log.csv")
    statuses = np.concatenate([rows[:, 8] for rows in log.values()])
    assert statuses.tolist() == digits(ANSWERS["simulator"]["statuses"])
