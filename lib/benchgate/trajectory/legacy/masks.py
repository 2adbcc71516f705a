"""Category labels as files: `<sequence>/frame_NNNNNN.txt`, a row of id and six flags per agent."""

from pathlib import Path

import numpy as np

from benchgate.io.files import read_text, write_atomic
from benchgate.model.arrays import Bools
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import Scenes, numbered
from benchgate.trajectory.metrics.categories import CATEGORIES, categories_of


def write_masks(folder: Path, scenes: Scenes, labels: Bools, frame_scale: int = 1) -> None:
    for scene, flags in zip(scenes, np.split(labels, np.cumsum(scenes.sizes)[:-1]), strict=True):
        name, rows = scene.id, np.column_stack([numbered(scene.agents), flags])
        text = "".join(" ".join(f"{n}.0" for n in row) + "\n" for row in rows.tolist())
        write_atomic(_path(folder, name, frame_scale), text, durable=False)


def stored_labels(folder: Path, scenes: Scenes) -> Bools | None:
    """Each scene's labels from its file if that lists exactly its agents, and else computed."""
    stored = [_read_mask(folder, scene) for scene in scenes] if folder.is_dir() else [None]
    if all(mask is not None for mask in stored):
        return np.concatenate([mask for mask in stored if mask is not None])
    labels = categories_of(scenes)
    for end, mask in zip(np.cumsum(scenes.sizes), stored, strict=False):
        if labels is not None and mask is not None:
            labels[end - len(mask) : end] = mask
    return labels


def _read_mask(folder: Path, scene: Scenes) -> Bools | None:
    path = _path(folder, scene.id)
    if not path.is_file():
        return None
    expected = f"rows of an id and {len(CATEGORIES)} flags that are 0 or 1"
    lines = read_text(path, 2**20).replace(",", " ").splitlines()
    try:
        rows = np.array([line.split() for line in lines if line.strip()], dtype=np.float64)
    except ValueError:
        raise bad_input(path, "text, or rows that differ in length", expected) from None
    if rows.shape[1:] != (1 + len(CATEGORIES),) or not np.isin(rows[:, 1:], (0, 1)).all():
        raise bad_input(path, f"other values, in the shape {rows.shape}", expected)
    rows = rows[np.argsort(rows[:, 0])]
    return rows[:, 1:].astype(bool) if np.array_equal(rows[:, 0], numbered(scene.agents)) else None


def _path(folder: Path, scene: str, frame_scale: int = 1) -> Path:
    sequence, _, frame = scene.rpartition("/")
    return folder / sequence / f"frame_{int(frame) * frame_scale:06d}.txt"
