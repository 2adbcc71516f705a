"""Where a case's depth maps come from: a folder of recordings, or a model."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import DepthMap, View
from benchgate.perception.entry import DepthEntry
from benchgate.perception.formats.images import read_depth
from benchgate.runtime.context import Context


class DepthMaps:
    """Iterate for each item's DepthMap. They come one at a time, so that memory does not grow."""

    def __init__(self, entry: DepthEntry, views: Sequence[View], context: Context) -> None:
        self._entry, self._views = entry, views
        self._model = None if entry.maps else Model(entry.backend, entry, entry.python, context)
        self._files = _recordings(entry.maps, [view.image for view in views]) if entry.maps else {}

    def __iter__(self) -> Iterator[DepthMap]:
        return self.read(range(len(self._views)))

    def read(self, indices: Iterable[int]) -> Iterator[DepthMap]:
        """The maps of some items."""
        views, kind = (self._views[index] for index in indices), self._entry.depth_kind
        if self._model is None:
            for view in views:
                file = self._files[view.image.stem]
                yield read_depth(file, view.camera, self._entry.map_unit_m, kind)
        else:
            with copy.copy(self._model) as model:
                yield from (model.depth(view, kind) for view in views)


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
