"""The manual's suite for the six methods of Joint Metrics Matter, on files in their dialects."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from benchgate.runtime.context import Context
from benchgate.trajectory import windows
from benchgate.trajectory.datasets import PUBLISHED
from benchgate.trajectory.track import TRACK

MANUAL = (Path(__file__).parents[2] / "docs/trajectory.md").read_text(encoding="utf-8")
SUITE = tomllib.loads(re.search(r"```toml\n(\[trajectory\]\n.*?)```", MANUAL, re.DOTALL)[1])
METHODS = ["sgan", "trajectron", "view_vertically", "memonet", "agentformer", "joint_agentformer"]


def export(method, window, paths, root):
    """Write a scene. `paths` (1 + K, N, 20, 2) are the truth, then each sample after the past."""
    frames, agents, named, form = window.frames, window.agents, 7, "%.3f"
    m_per_px, folder = PUBLISHED[window.sequence].m_per_px, root / method
    if method in ("sgan", "trajectron"):
        paths = paths * (m_per_px or 1)
    elif m_per_px:
        folder /= "trajnet_sdd"
    if method == "sgan":
        frames, agents, named = frames[0] + np.arange(20), np.arange(len(agents)), 0
    elif method == "trajectron":
        frames, paths = frames - 100, paths - [6.9, 2.3]
    elif method == "view_vertically":
        agents, paths, form = 50 - agents, paths[..., ::-1], "%.18e"
    elif method == "memonet" and not m_per_px:
        pivot, turns = paths[:1, :, 7:8], np.exp(1j * (agents + frames[0]))[:, None]
        paths = pivot + ((paths - pivot) @ [1, 1j] * turns)[..., None].view(float)
    ids = np.stack(np.broadcast_arrays(frames, agents[:, None]), axis=2)
    true, *samples = (np.concatenate([ids, one], axis=2) for one in paths)
    if "agentformer" in method or method == "memonet":
        true[:, :8, 2:] = true[::-1, :8, 2:].copy()  # the past is under other agents' ids
    files = {"obs": true[:, :8], "gt": true[:, 8:]}
    files |= {f"sample_{k:03d}": sample[:, 8:] for k, sample in enumerate(samples)}
    (folder := folder / window.sequence / f"frame_{frames[named]:06d}").mkdir(parents=True)
    for name, rows in files.items():
        np.savetxt(folder / f"{name}.txt", rows.reshape(-1, 4), form)


def test_the_suite_has_the_six_methods():
    assert list(SUITE["trajectory"]) == METHODS


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("sequence", "scale"), [("biwi_hotel", 1), ("gates_2", 30)])
def test_each_dialect_scores_as_it_was_forecast(tmp_path, tracks_at, method, sequence, scale):
    table = SUITE["trajectory"][method] | {"datasets": sequence}
    tracks = tracks_at(tmp_path / table["tracks"] / "set" / f"{sequence}.txt", scale=scale)
    for window in windows(tracks):
        # Every other agent is 0.3 off in one sample and 0.9 in the other, and the rest the reverse.
        aside = np.where(
            np.arange(len(window.agents)) % 2, [[0], [0.9], [0.3]], [[0], [0.3], [0.9]]
        )
        paths = window.paths + scale * aside[..., None, None] * [0, 1]
        export(method, window, paths, tmp_path / "results/trajectories")
    entry = TRACK.entry.model_validate(table, context={"folder": tmp_path})
    found = TRACK.measure(TRACK.expand(method, entry)[0], Context()).metrics
    jade = (2 * 0.3 + 3 * 0.6 + 3 * 0.5) / 8  # two scenes have one agent, and three have three
    values = found["min_ade"].value, found["min_jade"].value
    assert values == pytest.approx((0.3 * scale, jade * scale), rel=3e-3)
    assert ("collision_rate_mean" in found) != ((method, scale) == ("memonet", 1))
