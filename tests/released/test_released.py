"""What users stored with release 0.1.0 opens whole."""

import json
from pathlib import Path

from benchgate.cli.main import main
from benchgate.cli.report import load_results

HERE = Path(__file__).parent


def test_its_suite_passes_against_its_baseline_and_compares_with_its_results(run_in, tmp_path):
    ran = run_in(tmp_path, "benchgate", "run", HERE / "suite.toml", "--bg-strict")
    assert ran.status == 0
    for key, old in json.loads((HERE / "results.json").read_text())["cases"].items():
        assert (ran.cases[key]["outcome"], ran.cases[key]["baseline"]) == (
            old["outcome"],
            "compared",
        )
        changes = (metric.get("comparison") for metric in ran.cases[key]["metrics"].values())
        assert {change["verdict"] for change in changes if change} == {"unchanged"}
    assert (
        main(["compare", str(HERE), str(tmp_path / "benchgate-results"), "--fail-on-regression"])
        == 0
    )


def test_its_results_lose_nothing_and_render(tmp_path):
    stored = json.loads((HERE / "results.json").read_text())
    assert load_results(HERE).model_dump(mode="json", exclude_defaults=True) == stored
    assert main(["report", str(HERE), f"--out={tmp_path}"]) == 0
    page = (tmp_path / "report.html").read_text()
    for case in stored["cases"].values():
        assert all(picture["png_base64"] in page for picture in case.get("pictures", []))
