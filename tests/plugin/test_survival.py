"""Long runs that are stopped, starved of disk, or spread over a cluster. Each is really done."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from benchgate.runtime.cache import Cache

pytest.importorskip("pybullet")
psutil = pytest.importorskip("psutil")
pytestmark = pytest.mark.slow

SUITE = """
[grasp.a]
dataset_root = "${SAMPLE}/grasp/dataset"
objects = "${SAMPLE}/grasp/dataset/urdf"
predictions = "${SAMPLE}/grasp/careful"
epochs = "last"
"""
BIN = Path(sys.executable).parent


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory, run_in, sample):
    folder = tmp_path_factory.mktemp("undisturbed")
    (folder / "suite.toml").write_text(SUITE)
    env = {"SAMPLE": str(sample), "BENCHGATE_CACHE": str(folder / "cache")}
    ran = run_in(folder, "benchgate", "run", "suite.toml", env=env)
    assert ran.status == 0
    return {key: case["metrics"] for key, case in ran.cases.items()}, cached(folder / "cache")


def cached(folder=None):
    contents = Cache(folder or Path(os.environ["BENCHGATE_CACHE"])).contents()
    return sum(entries for entries, _ in contents.values())


def wait_until(condition, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def can_mount(run_in, folder):
    return shutil.which("unshare") and not run_in(folder, "unshare", "-rm", "true").status


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


@contextmanager
def started(folder, program, *arguments):
    """A process that leads its own group and hears Ctrl-C, as one started from a terminal does."""
    process = subprocess.Popen(
        [BIN / program, *map(str, arguments)],
        cwd=folder,
        env={k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")},
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@pytest.mark.parametrize("workers", ["0", "2"])
@pytest.mark.parametrize("how", ["ctrl-c", "kill -9"])
def test_a_stopped_run_leaves_nothing_behind_and_resumes(
    bench, tmp_path, undisturbed, how, workers
):
    metrics, total = undisturbed
    (tmp_path / "suite.toml").write_text(SUITE)
    command = ("benchgate", "run", "suite.toml", "--bg-update-baseline", "-n", workers)
    with started(tmp_path, *command) as run:
        wait_until(cached)
        children = psutil.Process(run.pid).children(recursive=True)
        if how == "ctrl-c":
            os.killpg(run.pid, signal.SIGINT)
        else:
            run.kill()
        assert run.wait(60) != 0
        assert children
        wait_until(lambda: not alive(children), 15)
    assert 0 < cached() < total
    assert not (tmp_path / "suite.baseline.json").exists()
    assert not list(tmp_path.rglob("*.partial"))
    for results in tmp_path.rglob("results.json"):
        assert "did not finish" in json.dumps(json.loads(results.read_text()))
    assert {key: case["metrics"] for key, case in bench(None).cases.items()} == metrics


@pytest.mark.parametrize(
    ("mount", "message"), [("size=4k", "space left|disk is full"), ("ro", "Read-only")]
)
@pytest.mark.parametrize("what", ["--bg-out=disk", "--bg-baseline=disk/b.json", "cache"])
def test_a_full_or_read_only_disk_is_a_clear_error(bench, run_in, tmp_path, mount, message, what):
    if not can_mount(run_in, tmp_path):
        pytest.skip("mounting a small disk needs unshare and user namespaces")
    (tmp_path / "disk").mkdir()
    simulated = SUITE if what == "cache" else SUITE.replace("objects =", "# objects =")
    (tmp_path / "suite.toml").write_text(simulated + "views = 0")
    command = "benchgate run suite.toml --bg-update-baseline"
    command = f"BENCHGATE_CACHE=disk {command}" if what == "cache" else f"{command} {what}"
    script = f"mount -t tmpfs -o {mount} none disk && {{ head -c 4096 /dev/zero > disk/filler; }} "
    script += f'2>/dev/null; {command}; status=$?; echo "left:" $(ls -A disk); exit $status'
    ran = run_in(tmp_path, *shlex.split("unshare -rm sh -c"), script)
    assert ran.status == 1
    assert "cannot be written" in ran.output
    assert any(words in ran.output for words in message.split("|"))
    assert "Traceback" not in ran.output
    assert ".json" not in ran.output.rpartition("left:")[2]
    assert ".partial" not in ran.output


@pytest.fixture
def cluster(tmp_path, sample, run_in, monkeypatch):
    """A scheduler and two workers on loopback. Where possible, they cannot see the data."""
    distributed = pytest.importorskip("distributed")
    away, info, data = tmp_path / "away", tmp_path / "scheduler.json", tmp_path / "data"
    away.mkdir()
    shutil.copytree(sample / "grasp", data / "grasp")
    (tmp_path / "suite.toml").write_text(SUITE)
    monkeypatch.setenv("SAMPLE", str(data))
    hide = ()
    if can_mount(run_in, tmp_path):
        script = 'mount -t tmpfs none "$0" && exec "$@"'
        hide = (shutil.which("unshare"), "-rm", "sh", "-c", script, data)
    loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    with ExitStack() as stack:
        options = (*loopback, "--port", "0", "--scheduler-file", info)
        scheduler = stack.enter_context(started(away, "dask", "scheduler", *options))
        wait_until(lambda: info.exists() and info.read_text().rstrip().endswith("}"))
        address = json.loads(info.read_text())["address"]
        worker = (BIN / "dask", "worker", address, *loopback, "--nthreads", "1", "--no-nanny")
        workers = [stack.enter_context(started(away, *hide, *worker)) for _ in range(2)]
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        command = ("benchgate", "run", "suite.toml", f"--bg-cluster={address}")
        run = stack.enter_context(started(tmp_path, *command))
        wait_until(lambda: cached() > 20 and all(psutil.Process(w.pid).children() for w in workers))
        yield scheduler, workers, run


def saved_cases(folder):
    return json.loads((folder / "benchgate-results/results.json").read_text())["cases"]


def test_a_dask_cluster_that_loses_a_worker_gives_the_local_results(undisturbed, cluster, tmp_path):
    (metrics, total), (_, (doomed, _), run) = undisturbed, cluster
    simulators = psutil.Process(doomed.pid).children()
    doomed.kill()
    assert cached() < total
    assert run.wait(300) == 0
    assert not alive(simulators)
    assert {key: case["metrics"] for key, case in saved_cases(tmp_path).items()} == metrics


def test_a_lost_scheduler_is_an_error_and_keeps_what_was_done(cluster, tmp_path):
    scheduler, _, run = cluster
    scheduler.kill()
    assert run.wait(300) == 1
    cases = saved_cases(tmp_path).values()
    assert {case["outcome"] for case in cases} == {"error"}
    assert all(re.match("lost the Dask cluster|no Dask scheduler", c["reason"]) for c in cases)
    assert cached() > 20


def test_no_cache_leaves_the_cache_alone_and_the_command_shows_and_clears_it(
    bench, run_in, tmp_path
):
    assert bench(SUITE + "views = 0", "--bg-no-cache").status == 0
    assert "It is empty." in run_in(tmp_path, "benchgate", "cache").output
    bench(None)
    count = cached()
    assert re.search(r"grasp-simulation +120 ", run_in(tmp_path, "benchgate", "cache").output)
    assert f"Removed {count} entries" in run_in(tmp_path, "benchgate", "cache", "clear").output
    assert cached() == 0 < count
