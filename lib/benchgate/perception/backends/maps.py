"""Where a case's depth maps come from: saved files, or a model."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from benchgate.model.errors import bad_input
from benchgate.model.measurement import Aside
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import DepthKind, DepthMap, Frame, Frames, Recording
from benchgate.perception.entry import DepthEntry
from benchgate.perception.formats.folders import paired
from benchgate.perception.formats.maps import MAPS, read_depth
from benchgate.perception.geometry.camera import Camera
from benchgate.runtime.context import Context


class Source(NamedTuple):
    """The image to show a model, or a saved map with what a stored 1 stands for."""

    file: Path
    camera: Camera | None
    unit_m: float | None = None


@dataclass(frozen=True, eq=False)
class DepthMaps:
    """A case's maps. Iterate for each item's: they come one at a time, so memory does not grow.

    Unless `metric`, their scale does not matter. With `any_size`, a model may resize.
    """

    sources: Sequence[Source]
    model: Model | None
    kind: DepthKind
    metric: bool = True
    any_size: bool = False

    def __iter__(self) -> Iterator[DepthMap]:
        return self.read(range(len(self.sources)))

    def read(self, indices: Iterable[int]) -> Iterator[DepthMap]:
        """The maps of some items. Neighbours that share a frame share its map."""
        with copy.copy(self.model) or nullcontext() as model:
            for (file, camera, unit_m), items in groupby(self.sources[i] for i in indices):
                if model:
                    depth = model.depth(file, camera, self.kind, self.metric, self.any_size)
                else:
                    depth = read_depth(file, camera, unit_m, self.kind, self.metric)
                yield from (depth for _ in items)

    def lens_notes(self) -> list[str]:
        distorted = any(source.camera and source.camera.lens for source in self.sources)
        note = "the network is not told of the lens, and sees the images as they are distorted"
        return [note] if distorted and self.model and self.model.is_network else []


def maps_of(entry: DepthEntry, frames: Frames, context: Context) -> DepthMaps:
    """A model's maps, those in the entry's folder, or else each frame's own sensor depth."""
    saved, dataset, files = "maps" in entry.uses.keys, frames.dataset, {}
    if entry.maps:
        ids = [*dict.fromkeys(frame.id for frame in frames.frames)]
        images = {view.image for frame in dataset.frames for view in frame.views}
        found = paired(ids, entry.maps, MAPS, images, by_numbers=dataset.has.scenes)
        files = {name: Recording(path, None) for name, path in zip(ids, found, strict=True)}

    def source(frame: Frame) -> Source:
        view, recording = frame.views[0], files.get(frame.id, frame.sensor_depth)
        if not saved:
            return Source(view.image, view.camera)
        if recording is None:
            expected = "it to name its `depth`, or the entry to give `maps`, a folder"
            raise bad_input(f"{dataset.path}, {frame.id}", "no map for the frame", expected)
        return Source(recording.path, view.camera, entry.map_unit_m or recording.unit_m)

    model = None if saved else Model(entry.backend, entry, entry.python, context)
    return DepthMaps([*map(source, frames.frames)], model, entry.depth_kind)


def saturation_notes(count: int) -> list[str]:
    return [Aside(f"{count:,} pixels of the maps hold 65535, and count as holes")] if count else []
