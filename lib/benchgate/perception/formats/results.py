"""A pipeline's saved results, and which frame and object each belongs to."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, TypeVar

from benchgate.io.documents import refuse_repeats
from benchgate.model.errors import bad_input
from benchgate.model.measurement import Aside
from benchgate.model.wording import listing
from benchgate.perception.data import Dataset, Frame

T = TypeVar("T")

Name = int | str
Image = tuple[int | None, Name]
"""What a result calls its frame: a scene, if it gives one, and a number or a name."""


@dataclass
class Saved(Generic[T]):
    """Results by frame id and then by kind, in the order given, and notes on them."""

    by_frame: dict[str, dict[str, list[T]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def assigned(
    rows: Sequence[tuple[Image, Name | None, T]], dataset: Dataset, path: Path
) -> Saved[T]:
    """Group rows of (image, object, result) by the frame and kind that they name.

    An unknown image is an error, unless the entry may have read only part of the set. An unknown
    object is left out, as a detector may know more of them than the labels do.
    """
    frames = frames_named({image for image, _, _ in rows}, dataset, path)
    kinds = kinds_named({thing for _, thing, _ in rows}, dataset, path)
    saved, strays = Saved[T](), Counter[Name | None]()
    for image, thing, result in rows:
        if (frame := frames[image]) is None:
            strays[None] += 1
        elif (kind := kinds[thing]) is not None:
            saved.by_frame.setdefault(frame.id, defaultdict(list))[kind].append(result)
        else:
            strays[thing] += 1
    if strays:
        note = (
            f"{strays.total():,} of {len(rows):,} saved results are of images or objects not scored"
        )
        if unknown := [thing for thing in strays if thing is not None]:
            note += f": {listing(unknown)}"
        given = {kind for by_kind in saved.by_frame.values() for kind in by_kind}
        misnamed = unknown and not given >= {*dataset.kinds.values()}
        saved.notes.append(note if misnamed else Aside(note))
    return saved


def kinds_named(
    things: Collection[Name | None], dataset: Dataset, path: object
) -> dict[Name | None, str | None]:
    """The kind that each object's number or name stands for, or None if the labels lack it."""
    named = [(kind, kind) for kind in dataset.categories.values()]
    known = dict[object, str]([*dataset.categories.items(), *named, *dataset.kinds.items()])
    kinds = {
        thing: known.get(thing) if dataset.kinds or (known and isinstance(thing, int)) else ""
        for thing in things
    }
    for thing in sorted((thing for thing in things if kinds[thing] is None), key=str):
        if thing is None:
            raise bad_input(path, "no `object` column", "one, since there are several objects")
        if dataset.counts_kinds and isinstance(thing, int):
            expected = f"one of {listing(dataset.categories)}, or each object's own `category_id`"
            raise bad_input(path, f"the object {thing}", expected)
    return kinds


def frames_named(
    images: Collection[Image], dataset: Dataset, path: object
) -> dict[Image, Frame | None]:
    """The frame that each image stands for: by its `image_id`, or else by its name."""
    scenes = {frame.scene for frame in dataset.frames}
    own = [(frame.scene, frame.number) for frame in dataset.frames]
    refuse_repeats(own, dataset.path, "image_id")
    by_number = {(scene, _plain(n)): f for (scene, n), f in zip(own, dataset.frames, strict=True)}
    if dataset.counts_frames:
        numbered = _numbered(dataset, {name for _, name in images}, path)
        by_number = {(None, number): frame for number, frame in numbered.items()}
    by_text = names_of(dataset)
    by_text |= {f.number: f for f in dataset.frames if isinstance(f.number, str)}
    frames = {}
    for scene, name in images:
        if scene is None and len(scenes) > 1 and isinstance(name, int):
            raise bad_input(path, "no scene_id", "one, since each scene numbers its own images")
        place = scene if scene is not None and dataset.has.scenes else next(iter(scenes))
        frames[scene, name] = by_text.get(name) or by_number.get((place, _plain(name)))
    lacking = sorted(repr(name) for (_, name), frame in frames.items() if frame is None)
    if lacking and not dataset.has.scenes:
        index = ", its index from 0" if dataset.counts_frames else ""
        found = f"the image {lacking[0]}, which {dataset.path.name} lacks"
        raise bad_input(path, found, f"a frame's `image_id`{index}, or its image's name")
    return frames


def names_of(dataset: Dataset) -> dict[Name, Frame]:
    """The frames by their ids, and by their images' names where those do not repeat."""
    names: dict[Name, Frame] = {f.main.image.name: f for f in dataset.frames if "/" not in f.id}
    return names | {frame.id: frame for frame in dataset.frames}


def _plain(name: Name) -> Name:
    return int(name) if isinstance(name, str) and name.isdecimal() else name


def _numbered(dataset: Dataset, images: set[Name], path: object) -> Mapping[int, Frame]:
    """Frames that have no `image_id`, by number: the index, or a name that is a number."""
    own = dict(enumerate(dataset.frames))
    named = {int(frame.id): frame for frame in dataset.frames if frame.id.isdecimal()}
    spelt = {frame.id for frame in dataset.frames}
    used = {int(image) for image in images - spelt if str(image).isdecimal()}
    if len(named) < len(own) or not used <= named.keys():
        return own
    if used <= own.keys() and any(own[number] is not named[number] for number in used):
        raise bad_input(
            path, "numbers that are both indices and images' names", "the names as text"
        )
    return named
