import json

import pytest

from benchgate.cli.main import main

ENTRY = 'datasets = "plaza"\ntracks = "${SAMPLE}/trajectory"\npredictions = "${SAMPLE}/trajectory/'
SUITE = f'[trajectory.social]\n{ENTRY}social"\n[trajectory.straight]\n{ENTRY}straight"\n'


@pytest.fixture(scope="module")
def run(run_in, tmp_path_factory, sample):
    folder = tmp_path_factory.mktemp("run")
    (folder / "suite.toml").write_text(SUITE)
    return run_in(folder, "benchgate", "run", "suite.toml", env={"SAMPLE": str(sample)})


@pytest.fixture
def in_run(run, monkeypatch):
    monkeypatch.chdir(run.folder)


@pytest.mark.usefixtures("in_run")
def test_report_gives_the_same_files_from_the_results_alone(run, tmp_path):
    assert main(["report", f"--out={tmp_path}"]) == 0
    for name in ("report.md", "report.tsv", "report.tex", "report.html"):
        assert (tmp_path / name).read_text() == (
            run.folder / "benchgate-results" / name
        ).read_text()


@pytest.mark.usefixtures("in_run")
@pytest.mark.parametrize("form", ["{}", "trajectory/{}", "trajectory/{}/plaza"])
def test_compare_two_methods(run, capsys, form):
    assert main(["compare", form.format("straight"), form.format("social")]) == 0
    a, b = (run.value(f"trajectory/{name}/plaza", "min_jade") for name in ("straight", "social"))
    [row] = [line.split() for line in capsys.readouterr().out.splitlines() if "min_jade" in line]
    assert row[2:5] == [f"{a:.4f}", f"{b:.4f}", f"{b - a:.4f}"]
    assert float(row[5]) < b - a < float(row[7]) < 0
    assert row[8] == "improved"


@pytest.mark.usefixtures("in_run")
@pytest.mark.parametrize(
    ("edit", "status", "words"),
    [
        (lambda cases, key: None, 0, "unchanged"),
        (lambda cases, key: cases.pop(key), 1, "only in A"),
        (lambda cases, key: cases[key].update(truth="other"), 1, "incomparable"),
        (lambda cases, key: cases[key].update(outcome="error"), 1, "B was not measured"),
    ],
)
def test_compare_two_runs(run, tmp_path, capsys, edit, status, words):
    results = run.results
    edit(results["cases"], "trajectory/social/plaza")
    (tmp_path / "results.json").write_text(json.dumps(results))
    assert main(["compare", "benchgate-results", str(tmp_path)]) == status
    assert words in capsys.readouterr().out


@pytest.mark.usefixtures("in_run")
def test_a_wrong_name_or_file_is_explained(capsys):
    assert main(["compare", "socail", "straight"]) == main(["report", "suite.toml"]) == 2
    errors = capsys.readouterr().err
    assert "did you mean 'social'" in errors
    assert "not JSON" in errors


def test_the_least_that_format_1_promises_is_enough_for_a_report(tmp_path, capsys):
    metric = {"value": 0.76605, "unit": "m", "better": "lower", "n": 364, "added_later": 1}
    cases = {"trajectory/stgcnn/eth": {"outcome": "passed", "metrics": {"min_ade": metric}}}
    (tmp_path / "results.json").write_text(json.dumps({"format": 1, "run": {}, "cases": cases}))
    assert main(["report", str(tmp_path)]) == 0
    assert "0.766" in capsys.readouterr().out


@pytest.mark.usefixtures("in_run")
@pytest.mark.parametrize(
    ("a", "b", "status"), [("social", "straight", 1), ("straight", "social", 0)]
)
def test_a_regression_is_the_exit_status_only_on_request(capsys, a, b, status):
    assert main(["compare", a, b]) == 0
    assert main(["compare", a, b, "--fail-on-regression"]) == status
    assert ("min_jade regressed" in capsys.readouterr().out) == bool(status)


def test_compare_notes_another_k_and_averages_the_five_sets(run, tmp_path, capsys):
    results, cases = run.results, {}
    for index, name in enumerate(("eth", "hotel", "univ", "zara1", "zara2")):
        for method, samples in (("a", 1), ("b", 20)):
            metric = {"value": index / samples, "unit": "m", "better": "lower", "n": 1}
            case = {"metrics": {"min_jade": metric}, "settings": {"samples": samples}}
            cases[f"trajectory/{method}/{name}"] = case | {"outcome": "passed"}
    (tmp_path / "results.json").write_text(json.dumps(results | {"cases": cases}))
    assert main(["compare", "a", "b", f"--results={tmp_path}"]) == 0
    each, _, mean = capsys.readouterr().out.partition("average of the five")
    assert each.count("K = 1 against K = 20") == 5
    assert mean.split()[-3:] == ["2.0000", "0.1000", "-1.9000"]


def test_compare_keeps_its_status_when_the_pipe_closes(run, run_in):
    command = "benchgate compare social straight --fail-on-regression | true; echo ${PIPESTATUS[0]}"
    assert run_in(run.folder, "bash", "-c", command).output == "1\n"
