import shutil

import pytest

from benchgate.graspnet.evaluation import evaluate
from benchgate.graspnet.formats.scenes import read_scenes
from benchgate.runtime.context import Context


@pytest.fixture
def root(sample, tmp_path):
    """A copy of the sample's dataset, with its dump, to damage."""
    return shutil.copytree(sample / "graspnet", tmp_path / "data")


@pytest.fixture
def ranked(root):
    """Score scene 100 of that copy."""
    return lambda: evaluate(read_scenes(root, [100], "kinect"), root / "dump", Context())[0]


@pytest.fixture
def view(root):
    return root / "dump/scene_0100/kinect/0001.npy"
