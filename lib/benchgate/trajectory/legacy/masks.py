"""Category labels as files: `<sequence>/frame_NNNNNN.txt`, a row of id and six flags per agent."""

from pathlib import Path

import numpy as np

from benchgate.io.files import read_text, write_atomic
from benchgate.io.table import split_rows
from benchgate.model.arrays import Bools
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import Scenes, numbered
from benchgate.trajectory.metrics.categories import categories_of


def write_masks(folder: Path, scenes: Scenes, labels: Bools, frame_scale: int = 1) -> None:
    for name, own in zip(scenes.ids, scenes.rows(), strict=True):
        rows = np.column_stack([numbered(scenes.agents[own]), labels[own]])
        text = "".join(" ".join(f"{n}.0" for n in row) + "\n" for row in rows.tolist())
        write_atomic(_path(folder, name, frame_scale), text, durable=False)


def stored_labels(folder: Path, scenes: Scenes) -> Bools | None:
    """Each scene's labels from its file if that lists exactly its agents, and else computed."""
    stored = [_read_mask(folder, scene) for scene in scenes] if folder.is_dir() else [None]
    if all(mask is not None for mask in stored):
        return np.concatenate([mask for mask in stored if mask is not None])
    labels = categories_of(scenes)
    for rows, mask in zip(scenes.rows(), stored, strict=False):
        if labels is not None and mask is not None:
            labels[rows] = mask
    return labels


def _read_mask(folder: Path, scene: Scenes) -> Bools | None:
    path = _path(folder, scene.id)
    if not path.is_file():
        return None
    lines = [row.numbers() for row in split_rows(read_text(path, 2**20), path)]
    if not lines or any(len(line) != 7 or set(line[1:]) - {0, 1} for line in lines):
        raise bad_input(path, "other values", "rows of an id and six flags that are 0 or 1")
    rows = np.array(lines, dtype=np.float64)
    rows = rows[np.argsort(rows[:, 0])]
    return rows[:, 1:].astype(bool) if np.array_equal(rows[:, 0], numbered(scene.agents)) else None


def _path(folder: Path, scene: str, frame_scale: int = 1) -> Path:
    sequence, _, frame = scene.rpartition("/")
    return folder / sequence / f"frame_{int(frame) * frame_scale:06d}.txt"
