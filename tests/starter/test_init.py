import shutil
import subprocess
import tomllib
from importlib.util import find_spec

import numpy as np
import pytest
import yaml

from benchgate.cli.main import main
from benchgate.starter import workflow_text


def test_the_written_suite_runs_and_so_do_its_commented_entries(sample, tmp_path, bench):
    shutil.copytree(sample, tmp_path / 'my "dätä"')
    (tmp_path / "notes.json").write_text("{}")
    assert main(["init", str(tmp_path)]) == 0
    text = (tmp_path / "suite.toml").read_text()
    suite = tomllib.loads(text)
    assert {track: sorted(entries) for track, entries in suite.items()} == {
        "grasp": ["careful", "hasty"],
        "graspnet": ["dump"],
        "trajectory": ["interaction", "motion", "social", "straight", "test_pred"],
        "detection": ["cube", "results", "tabletop"],
        "pose": ["results"],
    }
    assert suite["grasp"]["hasty"]["format"] == "text"
    assert suite["trajectory"]["social"]["tracks"] == 'my "dätä"/trajectory'

    keys = ("[depth", "manifest", "prompt", "object =", "objects = {", "detector", "backend", "bop")
    lines = [line[2:] if line[2:].startswith(keys) else line for line in text.splitlines()]
    ran = bench("\n".join(lines), "-k", "not careful")
    assert ran.status == 0
    assert ran.outcomes["depth/cube/hsv/raw"] == "passed"
    simulated = "passed" if find_spec("pybullet") else "skipped"
    assert ran.outcomes["grasp/hasty/last/view0"] == simulated


def test_the_workflow_is_strict_and_keeps_its_source_as_text(sample, tmp_path):
    shutil.copytree(sample / "trajectory", tmp_path / "data")
    source = 'git+https://example.org/a b"; c: d'
    main(["init", str(tmp_path), f"--source={source}"])
    workflow = yaml.safe_load((tmp_path / ".github/workflows/benchgate.yml").read_text())
    job = workflow["jobs"]["benchmarks"]
    assert job["env"] == {"BENCHGATE_SOURCE": source}
    assert any("--bg-strict" in step.get("run", "") for step in job["steps"])


def test_nothing_is_overwritten_and_an_empty_folder_is_explained(tmp_path, capsys):
    (tmp_path / "run/epoch1").mkdir(parents=True)
    (tmp_path / "run/epoch1/nms_poses_view0.txt").touch()
    assert main(["init", str(tmp_path)]) == 2
    printed = capsys.readouterr()
    assert "there is no test_set.csv" in printed.out
    assert "nothing to score" in printed.err
    (tmp_path / "suite.toml").write_text("mine")
    assert main(["init", str(tmp_path)]) == 2
    assert (tmp_path / "suite.toml").read_text() == "mine"


@pytest.mark.parametrize(
    "source",
    [
        "git@example.org:lab/benchgate.git@abc",
        "git+ssh://git@example.org/lab/benchgate.git@abc",
        "ssh://git@example.org:2222/lab/benchgate.git@abc",
        "git+https://example.org/lab/benchgate.git@abc",
    ],
)
def test_ci_fetches_over_https_and_keeps_the_cache_when_it_fails(source):
    job = yaml.safe_load(workflow_text(source))["jobs"]["benchmarks"]
    assert job["env"]["BENCHGATE_SOURCE"] == "git+https://example.org/lab/benchgate.git@abc"
    assert [step["if"] for step in job["steps"] if "cache/save" in step.get("uses", "")] == [
        "always()"
    ]


@pytest.mark.parametrize("source", [None, "git@example.org:lab/benchgate.git"])
def test_actionlint_accepts_the_workflow(source):
    program = shutil.which("actionlint") or pytest.skip("actionlint is not on the path")
    done = subprocess.run(
        [program, "-"], input=workflow_text(source), text=True, capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, "")


def test_grasps_on_a_users_mesh_and_bare_tracks_are_found(sample, tmp_path, bench):
    for folder in ("meshes", "mine", "seen"):
        (tmp_path / folder).mkdir()
    shutil.copy(sample / "grasp/dataset/meshes/can.obj", tmp_path / "meshes")
    shutil.copy(sample / "grasp/careful/epoch2/view0/can.npz", tmp_path / "mine")
    shutil.copy(sample / "trajectory/plaza.txt", tmp_path / "seen")
    np.save(tmp_path / "seen/can.npy", np.zeros((3, 17)))
    assert main(["init", str(tmp_path)]) == 0
    assert "# [grasp.seen]" in (tmp_path / "suite.toml").read_text()  # it lacks the camera's pose
    ran = bench(None)
    assert (ran.status, sorted(ran.cases)) == (0, ["grasp/mine", "trajectory/seen/plaza"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cases"),
    [
        ("acronym", 1),
        ("av2", 2),
        ("bop", 2),
        ("dense_depth", 8),
        ("gpnet", 5),
        ("graspnet", 6),
        ("predictions", 5),
        ("so101", 5),
    ],
)
def test_the_suite_for_each_public_folder_runs_unedited(data, tmp_path, bench, name, cases):
    if name == "gpnet":
        pytest.importorskip("pybullet")
    shutil.copytree(data / name, tmp_path / name)
    assert main(["init", str(tmp_path)]) == 0
    ran = bench(None, "--bg-update-baseline")
    assert (ran.status, len(ran.cases)) == (0, cases)


@pytest.mark.parametrize("name", ["runs/{}", "runs/seed_{}/test", "model-seed{}"])
def test_a_folder_for_each_seed_is_one_entry(sample, tmp_path, name):
    shutil.copy(sample / "trajectory/plaza.txt", tmp_path)
    for folder in (*map(name.format, (0, 7, 42)), "other"):
        shutil.copytree(sample / "trajectory/social", tmp_path / folder)
    assert main(["init", str(tmp_path)]) == 0
    entries = tomllib.loads((tmp_path / "suite.toml").read_text())["trajectory"].values()
    assert {entry["predictions"]: entry.get("seeds") for entry in entries} == {
        name.format("{seed}"): [0, 7, 42],
        "other": None,
    }
