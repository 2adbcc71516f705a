"""Where a case's depth maps come from: saved files, or a model."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchgate.model.errors import bad_input
from benchgate.perception.backends.runner import Model
from benchgate.perception.data import DepthKind, DepthMap, Frames, Recording
from benchgate.perception.entry import DepthEntry
from benchgate.perception.formats.folders import MAPS, paired
from benchgate.perception.formats.images import read_depth
from benchgate.perception.geometry.camera import Camera
from benchgate.runtime.context import Context


class Source(NamedTuple):
    """A saved map, or the image to show a model."""

    file: Recording | Path
    camera: Camera | None


@dataclass(frozen=True, eq=False)
class DepthMaps:
    """Iterate for each item's DepthMap. They come one at a time, so that memory does not grow.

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
        last = None
        with copy.copy(self.model) or nullcontext() as model:
            for source in (self.sources[index] for index in indices):
                if source != last:
                    depth, last = self._read(source, model), source
                yield depth

    def _read(self, source: Source, model: Model | None) -> DepthMap:
        file, camera = source
        if isinstance(file, Recording):
            return read_depth(file.path, camera, file.unit_m, self.kind, self.metric)
        assert model is not None
        depth = model.depth(file, camera, self.kind, self.any_size)
        return model.check_metres(depth, file) if self.metric else depth


def maps_of(entry: DepthEntry, frames: Frames, context: Context) -> DepthMaps:
    """A model's maps, those in the entry's folder, or else each frame's own sensor depth."""
    model, distinct = None, {frame.id: frame for frame in frames.frames}
    files: dict[str, Recording | Path] = {name: f.views[0].image for name, f in distinct.items()}
    if entry.backend != "recorded":
        model = Model(entry.backend, entry, entry.python, context)
    elif entry.maps:
        images = {view.image for frame in frames.dataset.frames for view in frame.views}
        found = paired([*distinct], entry.maps, MAPS, images, by_numbers=frames.dataset.is_bop)
        files = {
            name: Recording(path, entry.map_unit_m)
            for name, path in zip(distinct, found, strict=True)
        }
    else:
        for name, frame in distinct.items():
            if frame.sensor_depth is None:
                expected = "it to name its `depth`, or the entry to give `maps`, a folder"
                raise bad_input(f"{frames.dataset.path}, {name}", "no map for the frame", expected)
            files[name] = Recording(
                frame.sensor_depth.path, entry.map_unit_m or frame.sensor_depth.unit_m
            )
    sources = [Source(files[frame.id], frame.views[0].camera) for frame in frames.frames]
    return DepthMaps(sources, model, entry.depth_kind)


def saturation_notes(count: int) -> list[str]:
    return [f"{count:,} pixels of the maps hold 65535, and count as holes"] if count else []
