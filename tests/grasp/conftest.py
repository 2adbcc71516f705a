import shutil
from dataclasses import dataclass, field

import numpy as np
import pytest

from benchgate.grasp.formats.dataset import write_dataset
from benchgate.grasp.track import TRACK
from benchgate.runtime.cache import Cache
from benchgate.runtime.context import Context
from benchgate.runtime.executor import LocalExecutor
from benchgate.runtime.pool import standing_executor

# Grasps that start at these x make the real engine crash or hang, in every new Python process.
SABOTAGE = """
import os, signal, time
import pybullet

load = pybullet.loadURDF

def sabotaged(path, position=(0, 0, 0), *rest, **flags):
    if position[0] == 0.000666:
        os.kill(os.getpid(), signal.SIGSEGV)
    if position[0] == 0.000777:
        time.sleep(1000)
    return load(path, position, *rest, **flags)

pybullet.loadURDF = sabotaged
"""


@dataclass
class CountingExecutor:
    grasps: list = field(default_factory=list)
    jobs: list = field(default_factory=list)

    def map(self, function, tasks, *, timeout_s):
        self.grasps.append(sum(len(task[1]) for kind, *_, task in tasks if kind == "batch"))
        self.jobs += {kind for kind, *_ in tasks}
        return LocalExecutor().map(function, tasks, timeout_s=timeout_s)

    def take(self):
        """The number of grasps simulated since the last call."""
        count, self.grasps = sum(self.grasps), []
        return count

    def take_jobs(self):
        jobs, self.jobs = self.jobs, []
        return jobs


@pytest.fixture(scope="session")
def engine():
    pytest.importorskip("pybullet")


@pytest.fixture
def sabotage(engine, tmp_path, monkeypatch):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(SABOTAGE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))


@pytest.fixture
def counting(tmp_path):
    return Context(Cache(tmp_path / "cache"), CountingExecutor())


@pytest.fixture
def counted(engine, counting):
    return counting


@pytest.fixture
def cup(tmp_path):
    """An STL in millimetres: 80 wide and high, with walls of 4."""
    import trimesh

    profile = [(0, 0), (40, 0), (40, 80), (36, 80), (36, 4), (0, 4)]
    trimesh.creation.revolve(profile, sections=16).export(tmp_path / "cup.stl")
    return tmp_path / "cup.stl"


@pytest.fixture
def copied(sample, tmp_path):
    """The sample, free to be changed, under a path with a space and an accent."""
    return shutil.copytree(sample / "grasp", tmp_path / "mes données")


@pytest.fixture
def toy(tmp_path):
    """Shapes a and b, each annotated with top-down grasps at x = 0 and 0.1, and a negative one."""
    poses = np.array([[x, 0, 0.02, 1, 0, 0, 0] for x in (0, 0.1, 0.2)], dtype=float)
    annotations = poses, np.array([True, True, False])
    write_dataset(tmp_path / "dataset", {"a": annotations, "b": annotations})
    (tmp_path / "test/epoch1").mkdir(parents=True)
    return tmp_path


@pytest.fixture(scope="session")
def expand():
    def cases(folder, **table):
        return TRACK.expand("it", TRACK.entry.model_validate(table, context={"folder": folder}))

    return cases


@pytest.fixture(scope="session")
def measure(expand):
    def first(folder, context=None, **table):
        if context is None and table.get("engine") == "mujoco":
            context = Context(executor=standing_executor())
        return TRACK.measure(expand(folder, **table)[0], context or Context())

    return first


@pytest.fixture
def score(toy, measure):
    """Measure a pose list on the toy dataset."""

    def of_text(text, **table):
        (toy / "test/epoch1/nms_poses_view0.txt").write_bytes(text.encode())
        return measure(toy, dataset_root="dataset", predictions="test", format="text", **table)

    return of_text
