"""Which code a run scores, how often, and what it leaves in the results folder."""

import sys
import textwrap

import pytest

METHOD = """
import numpy as np
def predict(observed):
    {first}
    step = (observed[:, -1] - observed[:, -2]) * {gain}
    return observed[:, -1:] + step[:, None] * np.arange(1, 13)[:, None]
"""
SUITE = """
[trajectory.mine]
method = "mine:predict"
datasets = "plaza"
tracks = "${SAMPLE}/trajectory"
gates.min_jade = { max = 0.5 }
"""
KEY = "trajectory/mine/plaza"


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))


def method(gain=1, first="pass"):
    return METHOD.format(gain=gain, first=first)


@pytest.fixture
def project(bench, run_in, tmp_path):
    write(tmp_path / "suite.toml", SUITE)
    write(tmp_path / "mine.py", method())
    return lambda *command: run_in(tmp_path, *command)


@pytest.mark.parametrize("name", ["mine", "package.inner", "random", "yaml"])
def test_the_module_beside_the_suite_wins(project, tmp_path, name):
    file = f"{name.replace('.', '/')}.py"
    write(tmp_path / "far/suite.toml", SUITE.replace("mine:", f"{name}:"))
    write(tmp_path / "far" / file, method(gain=5))
    write(tmp_path / file, method())
    ran = project(sys.executable, "-m", "benchgate", "run", "far/suite.toml")
    assert ran.outcomes == {KEY: "failed"}
    assert ran.value(KEY, "min_jade") > 5


def test_the_current_folder_is_still_searched_and_its_random_py_breaks_nothing(project, tmp_path):
    write(tmp_path / "far/suite.toml", SUITE)
    for folder in (tmp_path, tmp_path / "far"):
        write(folder / "random.py", "raise SystemExit('not the standard library')")
    write(tmp_path / "mine.py", method(first="import random; random.random()"))
    assert project("benchgate", "run", "far/suite.toml", "-n", "2").outcomes == {KEY: "passed"}


@pytest.mark.parametrize("workers", ["0", "2"])
def test_two_tests_on_one_case_run_its_method_once(project, tmp_path, workers):
    write(tmp_path / "mine.py", "open('loads', 'a').write('x')\n" + method())
    write(
        tmp_path / "test_own.py",
        """
        def test_result(trajectory_result): assert trajectory_result.metric("min_jade") > 0.4
        def test_again(trajectory_result): assert len(trajectory_result.items) == 317
        def test_data(trajectory_scenes): assert len(list(trajectory_scenes)) == 317
        """,
    )
    assert "3 passed" in project("pytest", "--bg-suite=suite.toml", "-n", workers).output
    assert (tmp_path / "loads").read_text() == "x"


def test_last_failed_and_printing_work(project, tmp_path):
    write(tmp_path / "suite.toml", SUITE + SUITE.replace(".mine", ".red").replace("0.5", "0.1"))
    write(tmp_path / "mine.py", "print('loading my model')\n" + method())
    assert len(project("benchgate", "run", "suite.toml").cases) == 2
    again = project("benchgate", "run", "suite.toml", "--lf", "-s")
    assert again.outcomes == {"trajectory/red/plaza": "failed"}
    assert "loading my model" in again.output.partition("FAILURES")[0]


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_rerun_measures_again_and_says_so(project, tmp_path, workers):
    pytest.importorskip("pytest_rerunfailures")
    flaky = "import os\nif not os.path.exists('tried'):\n    os.mkdir('tried')\n    1 / 0\n"
    write(tmp_path / "mine.py", flaky + method())
    ran = project("benchgate", "run", "suite.toml", "--reruns", "1", "-n", workers)
    assert (ran.status, ran.outcomes) == (0, {KEY: "passed"})
    assert "attempt 2" in " ".join(ran.cases[KEY]["notes"])


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_named_suite_that_no_test_uses_is_an_error(project, tmp_path, workers):
    own = "def test(custom_result): custom_result('own').record('size', 1, better='lower')"
    write(tmp_path / "test_own.py", own)
    ran = project("pytest", "--bg-suite=suite.toml", "--lf", "-n", workers)
    assert ran.status == 4
    assert "Run it with: benchgate run suite.toml" in ran.output


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (SUITE + "smaples = 1", ()),
        (SUITE, ("--no-such-option",)),
        (SUITE, ("-k", "nothing")),
        (SUITE, ("--bg-baseline=typo.json",)),
    ],
)
def test_a_refused_run_leaves_no_earlier_report(project, tmp_path, text, options):
    out = tmp_path / "benchgate-results"
    for name in ("results.json", "report.html", "report.md", "junit.xml", "notes.txt"):
        write(out / name, "earlier and green")
    write(tmp_path / "suite.toml", text)
    ran = project("benchgate", "run", "suite.toml", f"--junitxml={out}/junit.xml", *options)
    assert ran.status != 0
    assert [path.name for path in out.iterdir() if "green" in path.read_text()] == ["notes.txt"]


def test_a_killed_run_leaves_no_earlier_report_but_other_tests_leave_it_alone(project, tmp_path):
    write(tmp_path / "benchgate-results/results.json", "earlier and green")
    write(tmp_path / "pytest.ini", "[pytest]\nbg_suite = suite.toml")
    write(tmp_path / "test_unit.py", "def test(): assert 1 + 1 == 2")
    write(tmp_path / "test_own.py", "import os\ndef test(trajectory_result): os._exit(9)")
    assert project("pytest", "test_unit.py").status == 0
    assert (tmp_path / "benchgate-results/results.json").exists()
    assert project("pytest", "test_own.py").status == 9
    assert not (tmp_path / "benchgate-results/results.json").exists()


@pytest.mark.parametrize("leave", ["skip", "xfail"])
def test_a_test_cannot_skip_past_a_failed_gate(project, tmp_path, leave):
    write(tmp_path / "mine.py", method(gain=5))
    write(tmp_path / "test_own.py", f"import pytest\ndef test(trajectory_result): pytest.{leave}()")
    ran = project("pytest", "--bg-suite=suite.toml")
    assert (ran.status, ran.outcomes) == (1, {KEY: "failed"})


def test_a_plain_folder_beside_the_suite_wins_over_a_package_in_the_current_one(project, tmp_path):
    write(tmp_path / "far/suite.toml", SUITE)
    write(tmp_path / "far/mine.py", "from models.net import predict")
    write(tmp_path / "far/models/net.py", method(gain=5))
    write(tmp_path / "models/net.py", method())
    write(tmp_path / "models/__init__.py", "")
    assert project("benchgate", "run", "far/suite.toml").outcomes == {KEY: "failed"}


def test_loading_data_alone_checks_no_gate(project, tmp_path):
    write(tmp_path / "test_own.py", "def test(trajectory_case): assert trajectory_case.key")
    assert "no case was scored" in project("pytest", "--bg-suite=suite.toml").output
    assert project("pytest", "--bg-suite=suite.toml", "--bg-strict").status == 4


def test_a_metric_that_its_own_test_no_longer_records_fails_until_it_is_accepted(project, tmp_path):
    def run(names, *options):
        body = f"r = custom_result('own')\n    for n in {names!r}: r.record(n, 1, better='lower')"
        write(tmp_path / "test_own.py", f"def test(custom_result):\n    {body}")
        return project("pytest", "test_own.py", "--bg-suite=suite.toml", *options)

    run("ab", "--bg-update-baseline")
    assert "b is in the baseline and was not recorded" in run("a").cases["custom/own"]["reason"]
    assert "b 1 -> not measured" in run("a", "--bg-update-baseline").output
    assert run("a").status == 0


def test_a_misplaced_suite_file_leaves_no_earlier_report(project, tmp_path):
    write(tmp_path / "out/results.json", "earlier and green")
    assert project("benchgate", "run", "--bg-out=out", "suite.toml").status == 2
    assert not (tmp_path / "out/results.json").exists()
