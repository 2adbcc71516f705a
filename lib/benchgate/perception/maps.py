"""Where a case's depth maps come from: a folder of recordings, or a model."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input
from benchgate.perception.entries import DepthEntry
from benchgate.perception.images import DepthMap, read_depth
from benchgate.perception.inference import Model
from benchgate.perception.manifest import Frame, View
from benchgate.perception.targets import recipe
from benchgate.runtime.context import Context


class Maps:
    """One map at a time, so that memory does not grow with the number of frames."""

    def __init__(self, entry: DepthEntry, frames: Sequence[Frame], context: Context) -> None:
        self._entry = entry
        self._model, self._files = None, {}
        if entry.maps is None:
            self._model = Model(recipe(entry, entry.backend, entry.python), context)
        else:
            self._files = _recordings(entry.maps, [frame.views[0].image for frame in frames])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        if self._model:
            self._model.__exit__(*details)

    @property
    def faults(self) -> list[str]:
        return list(dict.fromkeys(self._model.faults)) if self._model else []

    def get(self, view: View) -> tuple[DepthMap, float]:
        """A map and the seconds that its model took. One lost to a crash is all holes."""
        kind = self._entry.depth_kind
        if self._model is None:
            file = self._files[view.image.stem]
            return read_depth(file, view.camera, self._entry.map_unit_m, kind), 0.0
        return self._model.depth(view, kind) or (DepthMap(np.full(view.camera.shape, np.nan)), 0.0)


def check_distinct_names(images: Sequence[Path], folder: Path) -> None:
    for name, count in Counter(image.stem for image in images).items():
        if count > 1:
            found = f"{count} frames whose image is named {name!r}"
            raise bad_input(folder, found, "distinct names, since a map is named like its image")


def _recordings(folder: Path, images: Sequence[Path]) -> dict[str, Path]:
    check_distinct_names(images, folder)
    frames = set(images)
    present: dict[str, list[Path]] = {}
    for file in list_folder(folder):
        if file.suffix.lower() in {".npy", ".png"} and file not in frames:
            present.setdefault(file.stem, []).append(file)
    for image in images:
        if len(files := present.get(image.stem, [])) != 1:
            found = " and ".join(file.name for file in files) or f"no map for {image.name}"
            expected = f"either {image.stem}.npy or {image.stem}.png; `frames` selects frames"
            raise bad_input(folder, found, expected)
    return {name: files[0] for name, files in present.items()}
