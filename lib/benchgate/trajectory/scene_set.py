"""All the scenes of a case: the value of the fixture `trajectory_scenes`."""

import pickle
import uuid
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from benchgate.io.files import write_atomic
from benchgate.model.errors import bad_input
from benchgate.runtime.progress import Progress
from benchgate.trajectory.data import Findings, Part, Scenes, batched, reuse_freed_memory
from benchgate.trajectory.settings import Settings

_BATCHES_IN_MEMORY = 8


class _OnDisk(NamedTuple):
    ids: Sequence[str]
    path: Path


@dataclass(frozen=True)
class SceneSet(Findings):
    """The scenes of one dataset, in time order. Iterating gives each as a `Scenes` of its own.

    They are read as they are consumed, and only once, so the `stream` also brings what the reading
    finds. A set from `keep` has all its findings, and can be read again. `saved` forecasts come
    from a file, and nothing shows what their method saw. `trusted` ones are a built-in method's.
    """

    dataset: str
    settings: Settings = field(repr=False)
    saved: bool = False
    count: int = 0
    trusted: bool = False
    stream: Iterable[Part | _OnDisk] = field(default=(), repr=False)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Scenes]:
        return chain.from_iterable(self.batches())

    def __getitem__(self, name: str) -> Scenes:
        for part in self.stream:
            if not isinstance(part, Findings) and name in part.ids:
                return next(replace(self, stream=[part]).batches()).scene(part.ids.index(name))
        raise KeyError(name)

    def parts(self) -> Iterator[Part]:
        reuse_freed_memory()
        for part in self.stream:
            yield pickle.loads(part.path.read_bytes()) if isinstance(part, _OnDisk) else part

    def batches(self) -> Iterator[Scenes]:
        return (part for part in self.parts() if isinstance(part, Scenes))

    def in_batches(self, progress: Progress) -> "SceneSet":
        """The same scenes in batches, in the unit of the results. All must have as many samples."""

        def stream() -> Iterator[Part]:
            first_id, samples = "", 0
            with progress(self.dataset, self.count, "scene") as advance:
                for part in batched(self.parts()):
                    if isinstance(part, Scenes):
                        if not samples:
                            first_id, samples = part.ids[0], len(part.samples)
                        if len(part.samples) != samples:
                            found, where = f"{len(part.samples)} samples", f"scene {part.ids[0]}"
                            raise bad_input(where, found, f"{samples}, as in scene {first_id}")
                        part = part.in_unit(self.settings.units(part.sequence).report_m)
                        advance(len(part.ids))
                    yield part
            if not samples:
                found = f"no scene with {self.settings.min_agents} or more agents"
                raise bad_input(self.dataset, found, "a lower min_agents or stride")

        return replace(self, stream=stream())

    def keep(self, folder: Path | None) -> "SceneSet":
        """Read everything now. Past about 20 MB, scenes wait in a private `folder`, if given."""
        found, kept = self, list[Scenes | _OnDisk]()
        for part in self.parts():
            if isinstance(part, Findings):
                found = found.plus(part)
            elif folder and len(kept) >= _BATCHES_IN_MEMORY:
                path = folder / f"scenes-{uuid.uuid4().hex}.pickle"
                write_atomic(path, pickle.dumps(part, protocol=5), durable=False)
                kept.append(_OnDisk(part.ids, path))
            else:
                kept.append(part)
        return replace(found, stream=kept, count=sum(len(batch.ids) for batch in kept))
