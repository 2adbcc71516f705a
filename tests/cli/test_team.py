"""`accept`, `merge` and `history`, on results that real runs wrote."""

import json
import shutil
import subprocess

import pytest

from benchgate.cli.main import main
from benchgate.gate.baseline import load_baseline, update_baseline
from benchgate.report import append_markdown, load_results

NAMES = {"vit-b": "a", "ViT-B": "a", "limited": "a", "steady": "b"}


@pytest.fixture(scope="module")
def ci(run_in, maps_in, tmp_path_factory):
    """A project whose model got worse, with the results of a whole run and of three shards."""
    folder = tmp_path_factory.mktemp("ci")
    maps = maps_in(folder)
    gates = {"limited": "gates.abs_rel = { max = 0.15 }"}
    suite = "".join(maps.entry(name, own, gates.get(name, "")) for name, own in NAMES.items())
    (folder / "suite.toml").write_text(suite)
    maps.write([0.1] * 6, "a")
    maps.write([0.1] * 6, "b")
    run_in(folder, "benchgate", "run", "suite.toml", "--bg-update-baseline")
    maps.write([0.2] * 6, "a")
    whole = run_in(folder, "benchgate", "run", "suite.toml", "--bg-strict")
    for number in (1, 2, 3):
        options = (f"--bg-shard={number}/3", f"--bg-out=part{number}", "--bg-strict")
        run_in(folder, "benchgate", "run", "suite.toml", *options, f"-n{2 * (number == 1)}")
    for data in ("truth", "a", "b"):
        shutil.rmtree(folder / data)
    return whole


@pytest.fixture
def laptop(ci, tmp_path, monkeypatch):
    """A copy with the results and no data. Returns the baseline's values."""
    shutil.copytree(ci.folder, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda: {
        key.split("/")[1]: round(case.metrics["abs_rel"].value, 6)
        for key, case in load_baseline(tmp_path / "suite.baseline.json").items()
    }


def edit(path, change):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


def test_the_printed_command_accepts_its_case_alone(ci, laptop, capsys):
    command = ci.cases["depth_map/vit-b/none"]["accept_command"]
    assert command in ci.output
    assert main(command.split()[1:]) == 0
    assert laptop() == {"vit-b": 0.2, "ViT-B": 0.1, "limited": 0.1, "steady": 0.1}
    assert "abs_rel 0.1 -> 0.2: REGRESSION [paired_test]" in capsys.readouterr().out


def test_a_case_that_misses_its_threshold_is_not_accepted(laptop, capsys):
    assert main(["accept", "benchgate-results", "--suite", "suite.toml"]) == 1
    assert laptop() == {"vit-b": 0.2, "ViT-B": 0.2, "limited": 0.1, "steady": 0.1}
    assert "2 cases with a REGRESSION" in capsys.readouterr().out
    main(["accept", "benchgate-results", "--suite", "suite.toml"])  # the baseline has moved on
    assert "REGRESSION" not in capsys.readouterr().out


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        ("cut", "not JSON"),
        ("case deleted", "is partial"),
        ("shard", "merge the shards"),
        ("other suite", "from another suite"),
        ("misspelt case", "did you mean 'depth_map/steady/none'"),
        ("absent", "cannot be read"),
    ],
)
def test_bad_results_leave_the_baseline_untouched(laptop, tmp_path, capsys, fault, words):
    results, suite = tmp_path / "benchgate-results/results.json", tmp_path / "suite.toml"
    before = (tmp_path / "suite.baseline.json").read_bytes()
    arguments = ["part1" if fault == "shard" else "benchgate-results", "--suite=suite.toml"]
    if fault == "cut":
        results.write_text(results.read_text()[:500])
    if fault == "case deleted":
        edit(results, lambda document: document["cases"].popitem())
    if fault == "other suite":
        suite.write_text(suite.read_text().replace('"b"', '"c"'))
    if fault == "misspelt case":
        arguments.append("--case=depth_map/stedy/none")
    if fault == "absent":
        results.unlink()
    assert main(["accept", *arguments]) == 2
    assert words in capsys.readouterr().err
    assert (tmp_path / "suite.baseline.json").read_bytes() == before


def test_merged_shards_are_the_whole_run(ci, laptop, tmp_path):
    assert main(["merge", "part3", "part1", "part2", "--out", "benchgate-results"]) == 1
    merged = json.loads((tmp_path / "benchgate-results/results.json").read_text())
    assert (merged["cases"], merged["tracks"]) == (ci.cases, ci.results["tracks"])
    assert not merged["run"]["partial"]
    assert main(["accept", "benchgate-results", "--suite=suite.toml"]) == 1
    assert laptop()["vit-b"] == 0.2


@pytest.mark.parametrize(
    ("parts", "change", "words"),
    [
        ("12", {}, "shard 3/3 is missing"),
        ("122", {}, "shard 3/3 is missing"),
        ("123", {"commit": "other"}, "another commit"),
        ("123", {"suite_digest": "other"}, "another suite"),
        ("123", {"shard": "2/4"}, "cut in different ways"),
        ("123", {"interrupted": True}, "did not finish"),
        ("123", {"strict": False}, "--bg-strict"),
        ("123", None, "missing from every part"),
    ],
)
def test_parts_that_are_not_one_whole_run_are_refused(
    laptop, tmp_path, capsys, parts, change, words
):
    edit(
        tmp_path / "part2/results.json",
        lambda part: part["cases"].clear() if change is None else part["run"].update(change),
    )
    assert main(["merge", *(f"part{n}" for n in parts), "--out=benchgate-results"]) == 2
    assert words in capsys.readouterr().err
    assert not (tmp_path / "benchgate-results/results.json").exists()


def test_an_empty_shard_passes_and_a_failed_test_of_no_case_is_not_lost(
    bench, run_in, maps, tmp_path
):
    maps.write([0.1] * 3)
    assert bench(maps.entry(), "--bg-shard=2/2", "--bg-out=empty").status == 0
    assert bench(None, "--bg-shard=1/2", "--bg-out=full").status == 0
    parts = [str(tmp_path / name) for name in ("empty", "full")]
    assert main(["merge", *parts, f"--out={tmp_path}/all"]) == 0
    (tmp_path / "test_own.py").write_text(
        "def test_maps(depth_map_result): assert depth_map_result.metrics\n"
        "def test_other(): assert 1 == 2\n"
    )
    run_in(tmp_path, "pytest", "--bg-suite=suite.toml", "--bg-shard=1/1", "--bg-out=own")
    assert main(["merge", str(tmp_path / "own"), f"--out={tmp_path}/all"]) == 1


def test_a_step_summary_stays_within_its_limit(ci, tmp_path):
    results, path = load_results(ci.folder / "benchgate-results"), tmp_path / "summary.md"
    results.cases["depth_map/steady/none"].notes = [f"é{i} " * 100 for i in range(2000)]
    for _ in range(2):
        append_markdown(results, path)
    assert 2**19 < path.stat().st_size < 2**20
    assert path.read_text().lstrip().startswith("# benchgate: 3 failed")
    assert "cut here" in path.read_text()


def git(folder, *words):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def test_history_follows_each_case_through_the_commits(ci, tmp_path, capsys):
    record = load_results(ci.folder / "benchgate-results").cases["depth_map/steady/none"]
    repository, name = tmp_path / "repository", "suite"
    repository.mkdir()

    def accept(subject, dropped=(), **values):
        cases = {f"depth_map/{key}": record.model_copy(deep=True) for key in values}
        for case, value in zip(cases.values(), values.values(), strict=True):
            case.metrics["abs_rel"].value = value
        update_baseline(repository / f"{name}.baseline.json", cases, dropped)
        if subject:
            git(repository, "add", "-A")
            git(repository, "commit", "-qm", subject)

    def history(folder, *words):
        status = main(["history", str(folder / f"{name}.toml"), *words])
        return status, " ".join("".join(capsys.readouterr()).split())

    accept("", first=0.125)
    assert "not in a git repository" in history(repository)[1]
    git(repository, "init", "-q")
    accept("Start")
    accept("Add another", second=0.5)
    accept("Improve", first=0.0625)
    accept("Drop", ["depth_map/second"])
    name = "renamed"
    git(repository, "mv", "suite.baseline.json", "renamed.baseline.json")
    git(repository, "commit", "-qm", "Rename")
    accept("", first=0.25)

    status, text = history(repository, f"--plot={tmp_path}/plot.png")
    wanted = [
        "0.1250 Start",
        "0.0625 Improve",
        "uncommitted 0.2500",
        "0.5000 Add",
        "(removed) Drop",
    ]
    assert status == 0
    assert sorted(wanted, key=text.index) == wanted
    assert "Rename" not in text
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert "0.1250" not in history(repository, "second")[1]
    assert history(repository, "third")[0] == 2
    git(tmp_path, "clone", "-q", "--depth=1", f"file://{repository}", "shallow")
    assert "git fetch --unshallow" in history(tmp_path / "shallow")[1]
