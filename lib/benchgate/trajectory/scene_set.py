"""All the scenes of a case: the value of the fixture `trajectory_scenes`."""

import pickle
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from benchgate.io.files import write_atomic
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.entry import Settings

_BATCHES_IN_MEMORY = 8


class _OnDisk(NamedTuple):
    ids: Sequence[str]
    path: Path


@dataclass
class SceneSet:
    """The scenes of one dataset, in time order. Iterating gives each as a `Scenes` of its own.

    They are read as they are consumed, and only once unless they are kept. What the reading finds
    is complete after that: `notes`, what was `left_out` and why, the `fingerprint` of the truth,
    the `suspected_unit`, and whether a scene's agents have a `shared_frame` of coordinates.
    `saved` forecasts come from a file, and nothing shows what their method saw. `trusted` ones
    are those of a built-in method.
    """

    dataset: str
    settings: Settings = field(repr=False)
    saved: bool = False
    count: int = 0
    notes: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    fingerprint: str = ""
    suspected_unit: str | None = None
    shared_frame: bool = True
    trusted: bool = False
    stream: Iterable[Scenes | _OnDisk] = field(default=(), repr=False)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Scenes]:
        return chain.from_iterable(self.batches())

    def __getitem__(self, name: str) -> Scenes:
        """The scene with this id."""
        for batch in self.stream:
            if name in batch.ids:
                return _loaded(batch).scene(batch.ids.index(name))
        raise KeyError(name)

    def batches(self) -> Iterator[Scenes]:
        return map(_loaded, self.stream)

    def keep(self, folder: Path | None) -> "SceneSet":
        """Read everything now. Past about 20 MB, scenes wait in a private `folder`, if given."""
        kept: list[Scenes | _OnDisk] = []
        for batch in self.batches():
            kept.append(batch)
            if folder and len(kept) > _BATCHES_IN_MEMORY:
                path = folder / f"scenes-{uuid.uuid4().hex}.pickle"
                write_atomic(path, pickle.dumps(batch, protocol=5), durable=False)
                kept[-1] = _OnDisk(batch.ids, path)
        return replace(self, stream=kept)


def _loaded(batch: Scenes | _OnDisk) -> Scenes:
    scenes: Scenes = batch if isinstance(batch, Scenes) else pickle.loads(batch.path.read_bytes())
    return scenes
