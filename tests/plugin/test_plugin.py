"""The plugin, in real pytest processes."""

import json
import sys
from xml.etree import ElementTree

import pytest

HSV = (
    'manifest = "${SAMPLE}/perception/cube/manifest.json"\nprompt = "red cube"\ndetector = "hsv"\n'
)
PLANE = f'{HSV}backend = "plane"\nplane_z_m = 0.015\n'
SKIPPED = f"""[depth.absent]
{HSV}object = {{ shape = "box", size_m = 0.03 }}
backend = "depthpro"
models.depthpro = "nobody/nothing"
"""
MIXED = f"""
[detection.good]
{HSV}
[detection.strict]
{HSV}gates.pixel_error_median_px = {{ max = 0.001 }}
[detection.excused]
{HSV}gates.pixel_error_median_px = {{ max = 0.001, known_miss = "too tight" }}
[detection.broken]
manifest = "broken.json"
prompt = "red cube"
detector = "hsv"
{SKIPPED}
[grasp.nowhere]
dataset_root = "nowhere"
predictions = "nowhere"
[trajectory.sampled]
method = "constant_velocity_sampled"
datasets = "plaza"
tracks = "${{SAMPLE}}/trajectory"
"""


def steady(cases):
    return {
        key: case
        | {"metrics": {n: m for n, m in case.get("metrics", {}).items() if "time" not in n}}
        for key, case in cases.items()
    }


def test_every_outcome_is_gathered_alike_serially_and_in_parallel(bench, tmp_path):
    (tmp_path / "broken.json").write_text('{"camera": ')
    serial = bench(MIXED, "--junitxml=junit.xml")
    cases = serial.cases
    assert serial.status == 1
    assert serial.outcomes == {
        "depth/absent/hsv/raw": "skipped",
        "detection/broken/hsv": "error",
        "detection/excused/hsv": "known_miss",
        "detection/good/hsv": "passed",
        "detection/strict/hsv": "failed",
        "grasp/nowhere": "error",
        "trajectory/sampled/plaza": "passed",
    }
    assert all(("reason" in case) == (case["outcome"] != "passed") for case in cases.values())
    assert (
        "it must be at most 0.001 px [limit]\n  worst frames: "
        in cases["detection/strict/hsv"]["reason"]
    )
    assert cases["detection/strict/hsv"]["metrics"]["detection_rate"]["n"] == 9
    assert "broken.json: found text that is not JSON" in " ".join(serial.output.split())
    assert "Traceback" not in serial.output
    assert "lib/benchgate" not in serial.output
    assert "There is no baseline" in serial.output
    tables = serial.output.partition("= benchgate =")[2].partition("short test summary")[0]
    assert max(len(line) for line in tables.splitlines() if str(tmp_path) not in line) <= 100

    [failed] = ElementTree.parse(tmp_path / "junit.xml").findall(".//testcase[failure]")
    assert "detection/strict/hsv" in failed.get("name")
    assert failed.find(".//property[@name='detection_rate']").get("value") == "1.0"

    parallel = bench(None, "-n", "2")
    assert parallel.status == 1
    assert steady(parallel.cases) == steady(cases)


@pytest.mark.parametrize("selection", [("-k", "good"), ("-m", "detection")])
def test_a_deselected_case_loads_nothing(bench, tmp_path, forecaster, selection):
    suite = f"[detection.good]\n{HSV}{forecaster()}"
    (tmp_path / "mine.py").write_text("open('loaded', 'w').close()")
    ran = bench(suite, *selection)
    assert (ran.status, list(ran.cases)) == (0, ["detection/good/hsv"])
    assert not (tmp_path / "loaded").exists()


@pytest.mark.parametrize(("suite", "status"), [("", 5), (f"[detection.a]\n{HSV}promt = 1", 4)])
def test_an_empty_or_misspelt_suite_does_not_pass(bench, suite, status):
    ran = bench(suite, "-n", "2")
    assert ran.status == status
    assert ("did you mean 'prompt'" in ran.output) == (status == 4)


def test_depth_is_gated_at_the_basin_by_default(bench):
    ran = bench(f"[depth.right]\n{PLANE}[depth.wrong]\n{PLANE.replace('0.015', '0.0')}")
    assert ran.outcomes == {"depth/right/hsv/raw": "passed", "depth/wrong/hsv/raw": "failed"}
    assert "it must be at most 2 mm" in ran.output


def test_an_oracle_row_is_shown_and_never_passes(bench):
    oracle = (
        f'{HSV}object = {{ shape = "box", size_m = 0.03 }}\n'
        'backend = "recorded"\nanchor = "oracle"\n'
        'maps = "${SAMPLE}/perception/cube/depth"\nmap_unit_m = 0.0001\n'
    )
    ran = bench(f"[depth.a]\n{oracle}[depth.b]\n{oracle}gates.error_median_mm = {{ max = 99 }}")
    assert ran.outcomes == {"depth/a/hsv/oracle": "known_miss", "depth/b/hsv/oracle": "failed"}
    assert ran.value("depth/a/hsv/oracle", "error_median_mm") < 2


def test_strict_fails_skips_and_cases_missing_from_the_baseline(bench):
    assert bench(f"[detection.old]\n{HSV}", "--bg-update-baseline").status == 0
    suite = f"[detection.old]\n{HSV}[detection.new]\n{HSV}{SKIPPED}"
    lenient = bench(suite)
    assert lenient.status == 0
    assert "Not in the baseline, so only thresholds apply: detection/new/hsv" in lenient.output
    strict = bench(None, "--bg-strict", "-n", "2")
    assert strict.status == 1
    assert list(strict.outcomes.values()) == ["failed", "failed", "passed"]
    assert "--bg-download" in strict.cases["depth/absent/hsv/raw"]["reason"]


@pytest.mark.parametrize("options", [(), ("-n", "1")])
def test_a_test_that_takes_its_process_down_is_no_pass(run_in, bench, tmp_path, options):
    (tmp_path / "suite.toml").write_text(f"[detection.a]\n{HSV}")
    leave = "os._exit(0)" if options else "pytest.exit('enough', returncode=0)"
    (tmp_path / "test_own.py").write_text(f"import os, pytest\ndef test(detection_result): {leave}")
    ran = run_in(tmp_path, "pytest", "--bg-suite=suite.toml", "--bg-update-baseline", *options)
    assert ran.status == 1
    assert "did not finish" in ran.cases["detection/a/hsv"]["reason"]
    assert not (tmp_path / "suite.baseline.json").exists()


def test_gates_hold_in_a_test_that_forgets_to_assert_them(run_in, bench, tmp_path):
    (tmp_path / "suite.toml").write_text(
        f"[detection.a]\n{HSV}gates.detection_rate = {{ min = 2 }}"
    )
    (tmp_path / "test_own.py").write_text("def test(detection_result): pass")
    ran = run_in(tmp_path, "pytest", "--bg-suite=suite.toml")
    assert (ran.status, ran.outcomes) == (1, {"detection/a/hsv": "failed"})


def test_options_place_the_output_and_the_step_summary_is_appended(bench, tmp_path):
    (tmp_path / "summary.md").write_text("earlier step\n")
    env = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    assert bench(f"[detection.a]\n{HSV}", "--bg-out=a b", "-n", "2", env=env).status == 0
    names = sorted(path.name for path in (tmp_path / "a b").iterdir())
    assert names == ["report.html", "report.md", "report.tex", "report.tsv", "results.json"]
    report = (tmp_path / "a b/report.md").read_text()
    assert (tmp_path / "summary.md").read_text() == f"earlier step\n\n{report}"
    results = json.loads((tmp_path / "a b/results.json").read_text(), parse_constant=pytest.fail)
    assert results["format"] == 1
    assert {"benchgate", "commit", "python"} <= results["run"].keys()


def test_an_unrelated_run_is_silent_and_imports_nothing_heavy(run_in, tmp_path):
    (tmp_path / "test_other.py").write_text(
        "import sys\n"
        "def test():\n"
        "    assert sum('benchgate.' in name for name in sys.modules) == 2\n"
        "    assert not {'numpy', 'pydantic'} & sys.modules.keys()\n"
    )
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    ran = run_in(tmp_path, sys.executable, "-m", "pytest", "-q", "-p", "benchgate.plugin", env=env)
    assert ran.status == 0
    assert "benchgate" not in ran.output
    assert not (tmp_path / "benchgate-results").exists()
