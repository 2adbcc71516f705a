"""From an entry to its cases, and from a case to the object and frames that it is about."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.measurement import Items
from benchgate.model.track import Case
from benchgate.perception.anchors import Anchor
from benchgate.perception.entries import DepthEntry, PerceptionEntry
from benchgate.perception.inference import Recipe
from benchgate.perception.manifest import Frame, Label, Manifest, fingerprint, read_manifest

E = TypeVar("E", bound=PerceptionEntry)


class Choice(NamedTuple):
    """A case's `detail`. `object` is None for a single-object manifest."""

    detector: str
    anchor: Anchor | None
    object: str | None


def expand(track: str, name: str, entry: E) -> list[Case[E]]:
    """The manifest is read only if the entry does not say which objects it means."""
    objects: list[str | None] = [*(entry.objects or ())]
    discovered = False
    if not (objects or entry.prompt or entry.object):
        objects = [*read_manifest(entry.manifest).prompts]
        discovered = bool(objects)
    anchors: Sequence[Anchor | None] = entry.anchor if isinstance(entry, DepthEntry) else [None]
    choices = itertools.starmap(
        Choice, itertools.product(entry.detector, anchors, objects or [None])
    )
    return [
        Case(track, name, entry, tuple(filter(None, choice)), choice, discovered)
        for choice in choices
    ]


def recipe(entry: PerceptionEntry, name: str, python: Path | None) -> Recipe:
    models = {str(network): source for network, source in entry.models.items()}
    depends_on = entry.depends_on or ()
    return Recipe(name, entry.folder, models, entry.device, python, depends_on, entry.timeout_s)


@dataclass(frozen=True)
class Target:
    """One object in the selected frames. `prompts` are those of all the entry's objects."""

    manifest: Manifest
    name: str | None
    frames: Sequence[Frame]
    prompt: str | None
    prompts: Sequence[str]

    @classmethod
    def of(cls, entry: PerceptionEntry, name: str | None) -> "Target":
        manifest = read_manifest(entry.manifest)
        frames = manifest.select(entry.frames, name)
        prompts = {n: p for n, p in manifest.prompts.items() if n in (entry.objects or [n])}
        prompt = entry.prompt if name is None else prompts[name]
        return cls(manifest, name, frames, prompt, sorted(set(prompts.values())))

    @property
    def labels(self) -> list[Label]:
        return [frame.labels[self.name] for frame in self.frames]

    @property
    def centres_m(self) -> Floats:
        return np.array([label.centre_m for label in self.labels])

    @property
    def items(self) -> Items:
        return Items("frame", [frame.id for frame in self.frames])

    @property
    def truth(self) -> str:
        return fingerprint(self.frames, self.name)
