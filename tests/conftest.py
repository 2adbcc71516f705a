import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

if os.environ.get("BENCHGATE_DATA"):
    os.environ["BENCHGATE_DATA"] = str(Path(os.environ["BENCHGATE_DATA"]).resolve())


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
