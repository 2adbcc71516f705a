"""Models in a worker: cached once, never stale, isolated when they crash."""

import dataclasses
import os
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from benchgate.model.errors import CrashError, InputError
from benchgate.perception.track import DEPTH
from benchgate.runtime.cache import Cache

COUNTING = """
    import os, time
    from pathlib import Path
    from benchgate.perception import ideal_depth

    HERE = Path(__file__).parent

    def calls():
        with open(HERE / "calls", "a") as log:
            log.write(f"{{os.getpid()}}\\n")
        return len((HERE / "calls").read_text().split())

    def floor(image, camera):
        call, scale = calls(), 1.0
        {}
        return scale * ideal_depth(camera)
"""

SUITE = """
[depth.{name}]
manifest = "{cubes}/manifest.json"
frames = [0, 1, 2]
prompt = "red cube"
object = {{ shape = "box", size_m = 0.03 }}
detector = ["truth", "hsv"]
anchor = ["raw", "floor"]
backend = "{name}:floor"
cache = true
gates.error_median_mm = {{ max = 100.0 }}
"""


@pytest.fixture
def calls(tmp_path):
    log = tmp_path / "calls"
    return lambda: log.read_text().split() if log.exists() else []


@pytest.fixture
def bias(depth):
    """The scale that the backend `mine:floor` applied, less 1."""

    def bias(**keys):
        result = depth(**{"backend": "mine:floor", "frames": [0, 1], "cache": True} | keys)
        return round(result.metrics["abs_rel"].value, 2)

    return bias


@pytest.fixture
def command(tmp_path, cubes):
    def command(*names):
        suite = tmp_path / "suite.toml"
        suite.write_text("".join(SUITE.format(name=name, cubes=cubes) for name in names))
        start = "import sys; from benchgate.cli.main import main; sys.exit(main())"
        return [sys.executable, "-c", start, "run", suite, f"--bg-out={tmp_path / 'out'}"]

    return command


def test_one_inference_serves_every_anchor_and_detector(bias, module, calls):
    module(COUNTING.format("scale = 2"))
    assert [bias(), bias(anchor="floor"), bias(anchor="oracle", detector="truth") < 0.1] == [
        1,
        0,
        True,
    ]
    assert len(calls()) == 2


def test_a_changed_image_redoes_that_frame_and_a_moved_one_nothing(bias, module, calls, copied):
    module(COUNTING.format(""))
    bias()
    bias(manifest=copied / "manifest.json")
    assert len(calls()) == 2
    image = Image.open(copied / "frames" / "pose_001.png")
    image.putpixel((0, 0), (1, 2, 3))
    image.save(copied / "frames" / "pose_001.png")
    bias(manifest=copied / "manifest.json")
    assert len(calls()) == 3


def test_a_changed_camera_is_not_served_the_old_map(bias, module, calls, copied, edit):
    module(COUNTING.format(""))
    bias()
    bias(manifest=edit(copied, lambda document: document["camera"].update(f=580)))
    assert len(calls()) == 4


@pytest.mark.parametrize("kind", ["itself", "import", "file", "undetectable"])
def test_editing_what_a_callable_reads_is_never_stale(bias, module, calls, tmp_path, kind):
    line = {
        "itself": "scale = {}",
        "import": "from weights import scale",
        "file": "scale = float((HERE / 'weights.py').read_text()[-1])",
        "undetectable": "scale = float(os.popen(f'cat \"{{HERE}}/weights.py\"').read()[-1])",
    }[kind]
    keys = {"depends_on": "weights.py"} if kind == "undetectable" else {}
    for scale in (2, 3):
        module(COUNTING.format(line.format(scale)))
        module(f"scale = {scale}", "weights")
        assert bias(**keys) == bias(**keys) == scale - 1
    assert len(calls()) == 4


def test_a_callables_answers_last_one_run_unless_it_opts_in(
    case, context, module, calls, tmp_path, monkeypatch
):
    module(COUNTING.format("scale = float(os.environ['SCALE'])"))
    for scale in (2, 3):
        monkeypatch.setenv("SCALE", str(scale))
        run = dataclasses.replace(context, run_cache=Cache(tmp_path / f"run {scale}"))
        for detector in ("truth", "hsv"):
            result = DEPTH.measure(case(backend="mine:floor", frames=0, detector=detector), run)
            assert result.metrics["abs_rel"].value == pytest.approx(scale - 1, abs=0.01)
    assert len(calls()) == 2
    assert "model-output" not in context.cache.contents()


@pytest.mark.parametrize(
    "choice",
    [
        "max(SAVED.glob('*.txt'))",
        "SAVED / ('3.txt' if os.path.exists(SAVED / '3.txt') else '2.txt')",
        "Path(os.path.realpath(HERE / 'latest'))",
    ],
    ids=["listing", "existence", "link"],
)
def test_a_new_checkpoint_is_noticed_however_it_is_found(bias, module, calls, tmp_path, choice):
    module(COUNTING.format(f"SAVED = HERE / 'saved'; scale = float(({choice}).read_text())"))
    (tmp_path / "saved").mkdir()
    for scale in (2, 3):
        (tmp_path / f"saved/{scale}.txt").write_text(str(scale))
        (tmp_path / "latest").unlink(missing_ok=True)
        (tmp_path / "latest").symlink_to(f"saved/{scale}.txt")
        assert bias(frames=0) == bias(frames=0) == scale - 1
    assert len(calls()) == 2


def test_retrained_safetensors_weights_are_never_stale(bias, module, calls, tmp_path):
    save_file = pytest.importorskip("safetensors.numpy").save_file
    line = "from safetensors.numpy import load_file; scale = load_file(HERE / 'w.st')['scale'][0]"
    module(COUNTING.format(line))
    for scale in (2.0, 3.0):
        save_file({"scale": np.array([scale])}, tmp_path / "w.st")
        assert bias() == bias() == scale - 1
    assert len(calls()) == 4


def test_a_module_edited_while_it_runs_is_not_trusted_later(bias, module, tmp_path):
    edit = 'os.system(f\'cp "{HERE}/next.py" "{HERE}/weights.py"\')'
    module(COUNTING.format(f"from weights import scale; {edit}"))
    module("scale = 2", "weights")
    module("scale = 3", "next")
    assert [bias(), bias()] == [1, 2]


def test_a_damaged_cache_is_recomputed(bias, module, calls, context):
    module(COUNTING.format("scale = 2"))
    bias()
    for file in context.cache.folder.glob("model-*"):
        data = bytearray(file.read_bytes())
        data[4200::50] = bytes(len(data[4200::50]))
        file.write_bytes(data)
    assert (bias(), len(calls())) == (1, 4)


@pytest.mark.parametrize(
    ("accident", "cause"),
    [
        ("import ctypes; ctypes.string_at(0)", "Segmentation"),
        ("time.sleep(99)", "no answer in 4 s"),
    ],
)
def test_a_crash_or_hang_costs_one_frame_and_is_not_cached(depth, module, calls, accident, cause):
    module(COUNTING.format(f"if call == 2: {accident}"))
    keys = {"backend": "mine:floor", "frames": [0, 1, 2], "timeout_s": 4, "anchor": "floor"}
    result = depth(**keys)
    assert np.isinf(result.metrics["error_median_mm"].values).tolist() == [False, True, False]
    (fault,) = result.faults
    assert "pose_001.png" in fault
    assert cause in fault
    assert (depth(**keys).faults, len(calls())) == ([], 4)


def test_a_crashing_detector_is_a_miss_and_a_fault(detection, module):
    module("import os\ndef find(image, prompt): os.abort()")
    result = detection(detector="mine:find", frames=0)
    assert (result.metrics["detection_rate"].value, len(result.faults)) == (0, 1)


def test_a_backend_that_always_crashes_is_given_up(depth, module, calls):
    module(COUNTING.format("os.abort()"))
    with pytest.raises(CrashError, match="3 in a row"):
        depth(backend="mine:floor")
    assert len(calls()) == 3


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 / 0", r"pose_000.png raised ZeroDivisionError.*mine.py, line"),
        ("raise SystemExit(0)", "raised SystemExit"),
        ("return image", r"shape \(480, 640, 3\)"),
        ("return None", "real numbers"),
        ("scale = 1000", "not millimetres"),
    ],
)
def test_a_faulty_backend_is_an_error_that_names_the_frame(bias, module, line, cause):
    module(COUNTING.format(line))
    with pytest.raises(InputError, match=cause):
        bias()


def test_a_backend_runs_in_an_environment_with_numpy_alone(bias, module, calls, other_environment):
    packages = other_environment
    module(COUNTING.format("from only_here import scale"))
    for scale in (2, 3):  # installed, then upgraded
        shutil.rmtree(packages / f"only_here-{scale - 1}.dist-info", ignore_errors=True)
        (packages / f"only_here-{scale}.dist-info").mkdir()
        (packages / "only_here.py").write_text(f"scale = {scale}")
        assert bias(python="env/bin/python") == bias(python="env/bin/python") == scale - 1
    assert len(calls()) == 4
    with pytest.raises(InputError, match="No module named 'only_here'"):
        bias()


@pytest.mark.slow
def test_under_xdist_models_take_turns_and_each_frame_is_done_once(module, calls, command):
    for name in ("first", "second"):
        module(COUNTING.format("time.sleep(0.3)"), name)
    run = subprocess.run([*command("first", "second"), "-n", "2"], capture_output=True, text=True)
    assert "8 passed" in run.stdout, run.stdout
    first, second = dict.fromkeys(calls())
    assert calls() == 3 * [first] + 3 * [second]


@pytest.mark.slow
def test_a_killed_run_leaves_no_worker_and_resumes(module, calls, command):
    module(COUNTING.format("if call == 3: time.sleep(99)"))
    with subprocess.Popen(command("mine"), stdout=subprocess.DEVNULL) as run:
        while len(calls()) < 3:
            assert run.poll() is None
            time.sleep(0.1)
        os.kill(run.pid, signal.SIGKILL)
    assert subprocess.run(command("mine"), capture_output=True).returncode == 0
    assert len(calls()) == 4
    state = subprocess.run(["ps", "-o", "stat=", "-p", calls()[0]], capture_output=True, text=True)
    assert state.stdout.strip()[:1] in {"", "Z"}
