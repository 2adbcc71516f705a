"""What a run prints."""

import re
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def nine(run_in, maps_in, tmp_path_factory):
    """Nine cases, of which three have regressed."""
    folder = tmp_path_factory.mktemp("nine")
    maps = maps_in(folder)
    entries = (maps.entry(f"model{i}", "steady" if i > 2 else "maps") for i in range(9))
    (folder / "suite.toml").write_text("".join(entries))
    for name in ("steady", "maps"):
        maps.write([0.1] * 6, name)
    run_in(folder, "benchgate", "run", "suite.toml", "--bg-update-baseline")
    maps.write([0.5] * 6)
    return run_in(folder, "benchgate", "run", "suite.toml", "-n", "2", "--junitxml=junit.xml")


def test_each_failure_is_explained_once_in_a_short_log(nine):
    lines = nine.output.splitlines()
    assert len(lines) <= 70
    assert nine.output.count("abs_rel regressed: baseline 0.1, current 0.5 [") == 3
    assert nine.output.count("to accept the change: benchgate accept") == 3
    assert not re.search("assert False|site-packages|/dev/null|benchmarks/", nine.output)
    assert [line.partition(":")[0] for line in lines[-4:-1]] == [
        "Failed",
        "Cases",
        "Results and reports",
    ]
    assert all(len(line) <= 100 for line in lines if "benchgate accept" not in line)
    assert (nine.folder / "junit.xml").read_text().count("<failure") == 3


def test_a_tests_id_is_short_and_can_be_pasted(nine, run_in):
    test = "test_depth_map.py::test_depth_map[depth_map/model4/none]"
    ran = run_in(nine.folder, "benchgate", "run", "suite.toml", test, "-v", "--bg-out=one")
    assert f"\n{test} PASSED" in ran.output
    assert "1 passed in" in ran.output
    assert "gate: AbsRel 0.1000 [" in ran.output


def test_a_callables_prints_appear_as_they_happen(forecaster, sample, tmp_path, monkeypatch):
    """The method waits for a file that the test writes only once it has seen the print."""
    monkeypatch.setenv("SAMPLE", str(sample))
    (tmp_path / "suite.toml").write_text(forecaster(extra="timeout_s = 60\nmin_agents = 7"))
    with (tmp_path / "mine.py").open("a") as module:
        module.write("import os, time\nprint('loading')\n")
        module.write("while not os.path.exists('seen'): time.sleep(0.05)\n")
    command = [sys.executable, "-m", "benchgate", "run", "suite.toml", "-s"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as run:
        assert any("loading" in line for line in run.stdout)
        (tmp_path / "seen").touch()
        run.communicate()
    assert run.returncode == 0


def test_verbose_keeps_pytests_own_summary_with_short_ids(nine, run_in):
    ran = run_in(nine.folder, "benchgate", "run", "suite.toml", "-vk", "model0", "--bg-out=one")
    assert "\nFAILED test_depth_map.py::test_depth_map[depth_map/model0/none]" in ran.output
    assert (ran.status, "site-packages" in ran.output) == (1, False)
