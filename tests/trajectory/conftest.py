import json
from dataclasses import replace

import numpy as np
import pytest

from benchgate.cli.main import main
from benchgate.runtime.context import Context
from benchgate.trajectory import PredictionWriter, evaluate, windows
from benchgate.trajectory.track import TRACK

# The first and last step of each walker. Scenes 170 and 180 hold one agent, and the others more.
WALKERS = {3: (0, 25), 5: (2, 26), 8: (4, 26)}


def write_tracks(path, frame_step=10, scale=1.0):
    """Eight scenes, 170 to 240, of people on gentle curves."""
    rows = [
        (100 + frame_step * t, agent, 1 + agent / 7 + 0.4 * t, 2 + agent * np.sin(0.07 * t + agent))
        for t in range(27)
        for agent, (first, last) in WALKERS.items()
        if first <= t <= last
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(
        "".join(f"{f}\t{a}.0\t{x * scale:.4f}\t{y * scale:.4f}\n" for f, a, x, y in rows)
    )
    return path


def forecasts(window, count=4, scale=1.0):
    noise = np.random.default_rng(window.frame).normal(0, 0.3, (count, *window.truth.shape))
    return window.truth + scale * noise


class Export:
    """Raw tracks and a method's predictions of them, to be changed and scored."""

    def __init__(self, root, sequence="yard", scale=1.0):
        self.root, self.sequence, self.scale = root, sequence, scale
        self.tracks = write_tracks(root / "raw" / f"{sequence}.txt", scale=scale)
        self.folder = root / "results" / "trajectories" / "mine"

    def write(self, change=lambda window, samples: (window, samples), count=4, **writer):
        """`change` plays an exporter. It may return None to leave a scene out."""
        with PredictionWriter(self.folder, **writer) as out:
            for window in windows(self.tracks):
                if changed := change(window, forecasts(window, count, self.scale)):
                    out.write(*changed)
        return self

    def moved(self, move, **writer):
        """Export with `move(points, window)` applied to the past, the truth and the samples."""

        def change(window, samples):
            paths = {key: move(getattr(window, key), window) for key in ("observed", "truth")}
            return replace(window, **paths), move(samples, window)

        return self.write(change, **writer)

    def file(self, name="sample_001.txt", frame=220):
        return self.folder / self.sequence / f"frame_{frame:06d}" / name

    def edit(self, change, name="sample_001.txt", frame=220):
        """Replace a file's lines by `change(lines)`."""
        path = self.file(name, frame)
        path.write_text("".join(f"{line}\n" for line in change(path.read_text().splitlines())))

    def score(self, verified=True, **keys):
        keys = {"predictions": self.folder, "tracks": self.tracks if verified else None} | keys
        return evaluate(self.sequence, **keys)


@pytest.fixture(scope="session")
def new_export(tmp_path_factory):
    return lambda **keys: Export(tmp_path_factory.mktemp("export"), **keys)


@pytest.fixture
def export(new_export):
    """Nothing is predicted yet."""
    return new_export()


@pytest.fixture
def saved(export):
    return export.write()


@pytest.fixture(scope="session")
def clean(new_export):
    """The evaluation of the unchanged export."""
    return new_export().write().score()


@pytest.fixture(scope="session")
def tracks_at():
    return write_tracks


@pytest.fixture(scope="session")
def answers(expected):
    return json.loads((expected / "trajectory" / "expected.json").read_text())


@pytest.fixture(scope="session")
def measure():
    def run(folder, **table):
        entry = TRACK.entry.model_validate(table, context={"folder": folder})
        (case,) = TRACK.expand("mine", entry)
        return TRACK.measure(case, Context())

    return run


@pytest.fixture
def command(capsys, monkeypatch):
    """Run `benchgate trajectory ...` in a folder, check its status and return all it printed."""

    def run(folder, line, *more, status=0):
        monkeypatch.chdir(folder)
        code = main(["trajectory", *line.split(), *map(str, more)])
        printed = "".join(capsys.readouterr())
        assert code == status, printed
        return printed

    return run


@pytest.fixture
def walkers():
    """(N, T, 2): agents 5 m apart who walk along x at 0.4 m a step."""

    def make(agents=2, steps=12):
        x, y = np.meshgrid(10 + 0.4 * np.arange(steps), 3 + 5.0 * np.arange(agents))
        return np.stack([x, y], axis=-1)

    return make


@pytest.fixture
def from_arrays(tmp_path):
    """Save an .npz whose rows are by default one scene, and evaluate it."""

    def run(keys=None, **arrays):
        rows = len(arrays["truth"])
        ids = {"frame": np.zeros(rows, int), "agent": np.arange(rows)}
        np.savez(tmp_path / "yard.npz", **(ids | arrays))
        return evaluate("yard", predictions=tmp_path / "yard.npz", **(keys or {}))

    return run
