import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

if os.environ.get("BENCHGATE_DATA"):
    os.environ["BENCHGATE_DATA"] = str(Path(os.environ["BENCHGATE_DATA"]).resolve())


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="skip each test that starts a process")


@pytest.fixture(scope="session", autouse=True)
def _quick(request):
    """Under --quick a test skips as it starts a process, so that none needs a mark for it."""
    if not request.config.getoption("quick", False):
        yield
        return
    start = subprocess.Popen.__init__

    def skip(*_, **__):
        pytest.skip("it starts a process")

    def start_a_probe(process, command, *others, **options):
        """Libraries ask these about the machine as they are imported."""
        if Path(command[0]).name not in ("uname", "fc-list", "ldconfig"):
            skip()
        start(process, command, *others, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(subprocess.Popen, "__init__", start_a_probe)
        for executor in ("executor.LocalExecutor", "pool.StandingExecutor"):  # they use threads
            patch.setattr(f"benchgate.runtime.{executor}.map", skip)
        yield


@pytest.fixture(scope="session")
def data():
    """The public datasets and the predictions made on them."""
    if not os.environ.get("BENCHGATE_DATA"):
        pytest.skip("BENCHGATE_DATA is not set")
    return Path(os.environ["BENCHGATE_DATA"])


@pytest.fixture(scope="session")
def expected(data):
    """What the replaced tools answer on that data."""
    folder = data.parent / "expected"
    if not folder.is_dir():
        pytest.skip("there is no folder 'expected' beside BENCHGATE_DATA")
    return folder


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).parents[1]


@pytest.fixture(scope="session")
def sample(checkout):
    return checkout / "fixtures" / "sample"


@pytest.fixture(scope="session", autouse=True)
def _isolated_session(tmp_path_factory):
    """Keep wider-scoped fixtures away from the user's cache and from a CI job's summary."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BENCHGATE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("GITHUB_STEP_SUMMARY", raising=False)
        yield


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("BENCHGATE_CACHE", str(tmp_path_factory.mktemp("cache")))


@dataclass
class Ran:
    status: int
    output: str
    folder: Path

    @property
    def results(self):
        return json.loads((self.folder / "benchgate-results/results.json").read_text())

    @property
    def cases(self):
        return self.results["cases"]

    @property
    def outcomes(self):
        return {key: case["outcome"] for key, case in self.cases.items()}

    def value(self, key, metric):
        return self.cases[key]["metrics"][metric]["value"]


@pytest.fixture(scope="session")
def run_in():
    """Run a command in a folder, as a user would, with this environment's programs on the path."""

    def run(folder, *command, env=None):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        done = subprocess.run(
            [str(word) for word in command],
            cwd=folder,
            env=inherited | {"PATH": path} | (env or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=900,
        )
        print(done.stdout)
        return Ran(done.returncode, done.stdout, Path(folder))

    return run


@pytest.fixture
def bench(run_in, tmp_path, sample, monkeypatch):
    """Write suite.toml, if given, and run it in a real pytest. `${SAMPLE}` is the bundled data."""
    monkeypatch.setenv("SAMPLE", str(sample))

    def run(suite, *arguments, env=None):
        if suite is not None:
            (tmp_path / "suite.toml").write_text(textwrap.dedent(suite), encoding="utf-8")
        return run_in(tmp_path, "benchgate", "run", "suite.toml", *arguments, env=env)

    return run


class Maps:
    """A project of tiny depth maps, which are quick. Map i has an AbsRel of errors[i]."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, errors, name="maps", first_truth_m=1.0):
        for made in ("truth", name):
            (self.folder / made).mkdir(parents=True, exist_ok=True)
        for i, error in enumerate(errors):
            truth = np.linspace(1 if i else first_truth_m, 3, 48).reshape(6, 8) + i / 1000
            np.save(self.folder / f"truth/{i:04d}.npy", truth)
            wrong = truth * (1 + error * np.resize([1, -1], (6, 8)))
            np.save(self.folder / name / f"{i:04d}.npy", wrong)

    @staticmethod
    def entry(name="mine", maps="maps", extra=""):
        return (
            f'[depth_map."{name}"]\nprotocol = "none"\ncap_m = 10\ntruth = "truth"\n'
            f'backend = "recorded"\nmaps = "{maps}"\n{extra}\n'
        )


@pytest.fixture(scope="session")
def maps_in():
    return Maps


@pytest.fixture
def maps(tmp_path):
    return Maps(tmp_path)
