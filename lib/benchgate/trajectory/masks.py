"""Category labels as files: `<sequence>/frame_NNNNNN.txt`, a row of id and six flags per agent."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from benchgate.io.files import read_text, write_atomic
from benchgate.model.arrays import Bools
from benchgate.model.errors import bad_input
from benchgate.trajectory.categories import CATEGORIES, label_agents
from benchgate.trajectory.raw import Tracks
from benchgate.trajectory.scenes import Scene, Window

_SCENES_AT_ONCE = 64


def labelled_windows(tracks: Tracks, m_per_unit: float) -> Iterator[tuple[Window, Bools]]:
    """Each window with its agents' (N, 6) labels."""
    windows = tracks.windows()
    while batch := list(islice(windows, _SCENES_AT_ONCE)):
        sizes = np.array([len(window.agents) for window in batch])
        paths_m = np.concatenate([window.paths for window in batch]) * m_per_unit
        labels = label_agents(paths_m, tracks.observed_steps, sizes)
        yield from zip(batch, np.split(labels, np.cumsum(sizes)[:-1]), strict=True)


def write_mask(folder: Path, window: Window, labels: Bools, frame_scale: int = 1) -> None:
    path = _path(folder, window.sequence, window.frame * frame_scale)
    rows = np.column_stack([window.agents, labels]).tolist()
    text = "".join(" ".join(f"{n}.0" for n in row) + "\n" for row in rows)
    write_atomic(path, text, durable=False)


def read_mask(folder: Path, scene: Scene) -> Bools | None:
    """A scene's stored labels, if there is a file that lists exactly its agents."""
    path = _path(folder, scene.sequence, scene.frame)
    if not path.is_file():
        return None
    expected = f"rows of an id and {len(CATEGORIES)} flags that are 0 or 1"
    lines = read_text(path, 2**20).replace(",", " ").splitlines()
    try:
        rows = np.array([line.split() for line in lines if line.strip()], dtype=np.float64)
    except ValueError:
        raise bad_input(
            path, "rows that are not all numbers, or differ in length", expected
        ) from None
    if rows.shape[1:] != (1 + len(CATEGORIES),) or not np.isin(rows[:, 1:], (0, 1)).all():
        raise bad_input(path, f"other values, in the shape {rows.shape}", expected)
    rows = rows[np.argsort(rows[:, 0])]
    return rows[:, 1:].astype(bool) if np.array_equal(rows[:, 0], scene.agents) else None


def _path(folder: Path, sequence: str, frame: int) -> Path:
    return folder / sequence / f"frame_{frame:06d}.txt"
