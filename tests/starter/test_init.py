import shutil
import tomllib
from importlib.util import find_spec

import yaml

from benchgate.cli.main import main


def test_the_written_suite_runs_and_so_do_its_commented_entries(sample, tmp_path, bench):
    shutil.copytree(sample, tmp_path / 'my "dätä"')
    (tmp_path / "notes.json").write_text("{}")
    assert main(["init", str(tmp_path)]) == 0
    text = (tmp_path / "suite.toml").read_text()
    suite = tomllib.loads(text)
    assert {track: sorted(entries) for track, entries in suite.items()} == {
        "grasp": ["careful", "hasty"],
        "trajectory": ["social", "straight"],
        "detection": ["cube", "tabletop"],
    }
    assert suite["grasp"]["hasty"]["format"] == "text"
    assert suite["trajectory"]["social"]["tracks"] == 'my "dätä"/trajectory'

    keys = ("[depth", "manifest", "prompt", "object =", "objects.", "detector", "backend")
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
