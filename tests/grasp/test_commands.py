import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchgate.cli.main import main
from benchgate.grasp import ObjectModel
from benchgate.grasp.formats.dataset import annotation_files, read_dataset
from benchgate.grasp.formats.pose_list import format_pose_list
from benchgate.grasp.legacy.log_file import read_log
from benchgate.grasp.poses import axes_of
from benchgate.runtime.cache import Cache, default_folder

pytestmark = pytest.mark.usefixtures("engine")


def grasp(*words):
    return main(["grasp", *map(str, words)])


def stored():
    return Cache(default_folder()).contents().get("grasp-simulation", (0,))[0]


def wait_for(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def test_annotations_are_antipodal_and_their_labels_replay(tmp_path, capsys):
    (tmp_path / "urdf").mkdir()
    for shape, size_m in (("slab", (0.03, 0.12, 0.06)), ("crate", 0.2)):
        (tmp_path / f"urdf/{shape}.urdf").write_text(ObjectModel.primitive("box", size_m).text)
    command = ("annotate", tmp_path / "urdf", "--out", tmp_path, "--count", 30)
    assert grasp(*command) == 0
    assert "crate: the open gripper fits round it in few places" in capsys.readouterr().err
    centres, quaternions, lifted = map(np.load, annotation_files(tmp_path, "slab"))
    closing = axes_of(np.hstack([centres, quaternions]))[:, 0]
    assert (np.abs(closing[:, 0]) > 0.85).all()
    assert np.abs(centres[:, 0]).max() < 0.002
    assert 0 < lifted.sum() < len(lifted) == 30

    (tmp_path / "test/epoch1").mkdir(parents=True)
    good = read_dataset(tmp_path).annotations("slab")
    (tmp_path / "test/epoch1/nms_poses_view0.txt").write_text(format_pose_list({"slab": good}))
    assert (
        grasp("evaluate", "-DR", tmp_path, "-TD", tmp_path / "test", "--nms", "--bg-no-cache") == 0
    )
    records = np.load(tmp_path / "test/evaluation_results.npy")
    assert records["simulation_result"].tolist() == [0] * len(good)
    assert records["rule_based_coverage"][-1] == 1

    assert grasp(*command) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert grasp(*command, "--overwrite") == 0
    assert np.array_equal(np.load(annotation_files(tmp_path, "slab")[0]), centres)


def test_a_picture_shows_object_and_gripper_without_a_display(
    sample, tmp_path, capsys, monkeypatch
):
    monkeypatch.delenv("DISPLAY", raising=False)
    block, out = sample / "grasp/dataset/urdf/block.urdf", tmp_path / "grasp.png"
    assert grasp("draw", block, "--pose", -0.04, 0, 0.025, 1, 0, 0, 0, "--out", out) == 0
    assert capsys.readouterr().out.startswith(f"{out}: collision with object\nOrange")
    red, _, blue = np.array(Image.open(out).convert("RGB"), dtype=int).transpose(2, 0, 1)
    assert red.shape == (480, 960)
    assert (red - blue > 50).mean() > 0.01
    assert (blue - red > 50).mean() > 0.05

    ranked = ("draw", block, "--out", out, "--height-px", 50, "--predictions")
    assert grasp(*ranked, sample / "grasp/hasty/epoch1/nms_poses_view0.txt") == 0
    assert "collision with ground" in capsys.readouterr().out
    assert grasp(*ranked, sample / "grasp/careful/epoch1/view0/block.npz", "--rank", 20) == 2
    assert "found 20 grasps" in capsys.readouterr().err


def test_a_crash_ends_the_command_badly_but_keeps_the_rest(copied, sabotage, capsys):
    grasps = "block\n0.000666,0,0.025,1,0,0,0\n0.0,0,0.025,1,0,0,0\n"
    (copied / "hasty/epoch1/nms_poses_view0.txt").write_text(grasps)
    command = ("evaluate", "-DR", copied / "dataset", "-TD", copied / "hasty", "--nms")
    assert grasp(*command) == 2
    assert "epoch1/view0: block, grasp 0" in capsys.readouterr().err
    assert np.load(copied / "hasty/evaluation_results.npy")["simulation_result"].tolist() == [8, 0]
    assert grasp(*command, "--stats_only") == 2


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="looks for orphans in /proc")
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_resumes_and_leaves_nothing_behind(
    copied, counted, monkeypatch, stop, status
):
    words = ["evaluate", "-DR", copied / "dataset", "-TD", copied / "hasty", "--nms"]
    with subprocess.Popen(
        [sys.executable, "-m", "grasp_eval", *words[1:], "--workers", "1"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_for(stored)
        lists = Path(f"/proc/{process.pid}/task").glob("*/children")
        workers = [pid for file in lists for pid in file.read_text().split()]
        process.send_signal(stop)
        assert process.wait() == status
        assert b"Traceback" not in process.stderr.read()
    assert workers
    wait_for(lambda: not any(map(is_running, workers)))
    assert [file.name for file in (copied / "hasty").rglob("*.*")] == ["nms_poses_view0.txt"]

    done = stored()
    assert 0 < done < 120
    monkeypatch.setattr("benchgate.runtime.context.LocalExecutor", lambda workers: counted.executor)
    assert grasp(*words) == 0
    assert counted.executor.take() == 120 - done
    resumed = (copied / "hasty/evaluation_results.npy").read_bytes()
    assert grasp(*words, "--bg-no-cache") == 0
    assert (copied / "hasty/evaluation_results.npy").read_bytes() == resumed


@pytest.mark.slow
def test_a_cluster_gives_the_local_statuses(copied, tmp_path, monkeypatch):
    pytest.importorskip("distributed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"tcp://127.0.0.1:{free.getsockname()[1]}"
    roles = (
        ["scheduler", "--host", address],
        ["worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny"],
    )
    quiet = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    file = copied / "dataset/poses.txt"
    lines = (copied / "hasty/epoch1/nms_poses_view0.txt").read_text().splitlines(keepends=True)
    file.write_text("".join(lines[:21]))
    assert grasp("simulate", "-t", file, "-z", "--bg-no-cache") == 0
    local = read_log(copied / "dataset/poses_log.csv")["block"]

    monkeypatch.setattr("benchgate.runtime.context.LocalExecutor", None)
    env = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *r, *quiet], env=env) for r in roles
    ]
    try:
        assert grasp("simulate", "-t", file, "-z", f"--bg-cluster={address}") == 0
        physical = "--engine=mujoco", f"--bg-cluster={address}", "--count=20", f"--out={tmp_path}"
        assert grasp("annotate", copied / "dataset/meshes/block.obj", *physical) == 0
        assert np.load(annotation_files(tmp_path, "block")[2]).sum() > 10
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert np.array_equal(read_log(copied / "dataset/poses_log.csv")["block"], local)
