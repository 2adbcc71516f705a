"""What users stored with each release opens whole. The first one's files lie beside this one."""

import json
import shutil
from pathlib import Path

import pytest

from benchgate.cli.main import main
from benchgate.gate.baseline import load_baseline
from benchgate.report import load_results


@pytest.fixture(params=[".", "796b20c"], ids=["b698baf", "796b20c"])
def release(request):
    return Path(__file__).parent / request.param


def test_its_suite_passes_against_its_baseline_and_compares_with_its_results(
    release, run_in, tmp_path
):
    ran = run_in(tmp_path, "benchgate", "run", release / "suite.toml", "--bg-strict")
    assert ran.status == 0
    for key, old in json.loads((release / "results.json").read_text())["cases"].items():
        assert (ran.cases[key]["outcome"], ran.cases[key]["baseline"]) == (
            old["outcome"],
            "compared",
        )
        changes = (metric.get("comparison") for metric in ran.cases[key]["metrics"].values())
        assert {change["verdict"] for change in changes if change} == {"unchanged"}
    assert (
        main(["compare", str(release), str(tmp_path / "benchgate-results"), "--fail-on-regression"])
        == 0
    )


def test_its_results_lose_nothing_and_render(release, tmp_path):
    stored = json.loads((release / "results.json").read_text())
    assert load_results(release).model_dump(mode="json", exclude_defaults=True) == stored
    assert main(["report", str(release), f"--out={tmp_path}"]) == 0
    page = (tmp_path / "report.html").read_text()
    for case in stored["cases"].values():
        assert all(picture["png_base64"] in page for picture in case.get("pictures", []))


def test_its_results_can_be_accepted(release, tmp_path):
    suite = shutil.copy(release / "suite.toml", tmp_path)
    assert main(["accept", str(release), f"--suite={suite}"]) == 0
    new, old = (load_baseline(folder / "suite.baseline.json") for folder in (tmp_path, release))
    assert {k: c.metrics for k, c in new.items()} == {k: c.metrics for k, c in old.items()}
