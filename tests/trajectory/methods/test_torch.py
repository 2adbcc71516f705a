"""Modules as methods, and the learned forecasters."""

import shutil
import sys

import numpy as np
import pytest

from benchgate.model.errors import InputError, UnavailableError
from benchgate.runtime.cache import Cache, default_folder
from benchgate.trajectory import evaluate


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def learn(tmp_path, tracks_at):
    tracks_at(tmp_path / "yard.txt")
    tracks_at(tmp_path / "lane.txt", scale=1.1)

    def run(method="learned_joint", **keys):
        return evaluate("yard", method=method, tracks=tmp_path, **{"train_steps": 3} | keys)

    return run


def test_a_module_runs_in_evaluation_mode_on_its_own_type(torch, export):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.gain, self.drop = torch.nn.Parameter(torch.ones(1)), torch.nn.Dropout(0.9)

        def forward(self, observed, steps):
            assert (observed.dtype, torch.is_grad_enabled()) == (torch.float32, False)
            step = self.drop(self.gain * (observed[:, -1:] - observed[:, -2:-1]))
            path = observed[:, -1:] + step * torch.arange(1, steps + 1)[:, None]
            return torch.stack([path, path + 50 + torch.rand(1)], dim=1)

    model, state = Model(), torch.get_rng_state()
    first, second = (evaluate("yard", method=model, tracks=export.tracks, axes="NKT") for _ in "ab")
    plain = evaluate("yard", method="constant_velocity", tracks=export.tracks)
    assert first.metrics["min_jade"] == pytest.approx(plain.metrics["min_jade"], rel=1e-4)
    assert first.metrics == second.metrics
    assert (model.drop.training, torch.equal(state, torch.get_rng_state())) == (True, True)


def test_training_learns(torch, learn):
    assert learn(train_steps=120).metrics["min_jade"] < 0.5 * learn().metrics["min_jade"]


def test_weights_are_kept_by_training_data_and_settings_but_not_by_the_test_set(
    torch, learn, tmp_path, tracks_at
):
    def models():
        return Cache(default_folder()).contents()["forecasters"][0]

    first = learn().metrics
    assert (learn().metrics, models()) == (first, 1)
    tracks_at(tmp_path / "yard.txt", scale=0.9)
    assert (learn().metrics != first, models()) == (True, 1)
    learn("learned_marginal"), learn(seed=1), learn(samples=2)
    tracks_at(tmp_path / "lane.txt", scale=1.2)
    learn()
    assert models() == 5


def test_the_test_set_is_refused_as_training_data(torch, learn, tmp_path):
    shutil.copy(tmp_path / "yard.txt", tmp_path / "spare.txt")
    with pytest.raises(InputError, match="found paths of yard in spare"):
        learn()


def test_inputs_do_not_depend_on_where_a_scene_is(torch):
    from benchgate.trajectory.methods.network import features

    observed = np.random.default_rng(0).normal(size=(9, 8, 2)).cumsum(axis=1)
    moved = observed @ [[0.6, 0.8], [-0.8, 0.6]] + 100
    for here, there in zip(features(observed)[:2], features(moved), strict=False):
        assert np.allclose(here, there)


def test_without_torch_a_learned_method_is_unavailable(learn, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(UnavailableError, match=r"install .*\[torch\]"):
        learn()
