"""The perception tracks' data: labelled frames, and what is estimated from them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchgate.model.arrays import Bools, Floats, Ints, as_array
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.perception.geometry.camera import Camera

Box = tuple[float, float, float, float]
"""A box (u0, v0, u1, v1) in pixels, from the image's top left corner."""
Rgb = NDArray[np.uint8]
DepthKind = Literal["z", "range", "inverse", "relative"]

SATURATED = 65535
FARTHEST_M = 1e6  # a greater depth marks no reading, as infinity or Blender's 1e10 does


@dataclass(frozen=True, eq=False)
class View:
    """An image and its camera: all that an estimator is shown of a frame."""

    image: Path
    camera: Camera

    @property
    def shape(self) -> tuple[int, int]:
        return self.camera.shape


class Photo(NamedTuple):
    """An image with no camera, and its (height, width) if the labels state it."""

    image: Path
    shape: tuple[int, int] | None


class Recording(NamedTuple):
    """A saved depth map, and what a stored 1 stands for, if that is known."""

    path: Path
    unit_m: float | None


class TrueBox(NamedTuple):
    """A labelled box. If `ignored`, missing it is no fault, and nor is detecting it.

    A `crowd` is an ignored box around many objects, so that any number of detections may lie in it.
    """

    kind: str
    box: Box
    ignored: bool = False
    crowd: bool = False


@dataclass(frozen=True, eq=False)
class Label:
    """One object in one frame: its centre (3,) in the world and (2,) in the main view.

    `name` is None in a single-object manifest. Objects of one `kind` look alike, so a detection of
    one will do for any. `rotation` (3, 3) takes the object's frame to the world. `box` covers its
    hidden parts too, and `mask` only what shows. An `ignored` object is there, but is not scored.
    """

    centre_m: Floats
    uv: Floats
    name: str | None = None
    kind: str = ""
    yaw_deg: float | None = None
    rotation: Floats | None = None
    mask: Path | None = None
    box: Box | None = None
    visible_box: Box | None = None
    ignored: bool = False


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment's views, the main one first, and its labels by name.

    `scene` and `number` are what saved results call it. `true_boxes` are given by a dataset that
    keeps its truth for detection apart from its labels. One with no camera has only those, and a
    `photo` in place of views.
    """

    id: str
    number: int | str
    views: Sequence[View]
    labels: Mapping[str | None, Label]
    true_depth: Recording | None = None
    sensor_depth: Recording | None = None
    scene: int | None = None
    true_boxes: Sequence[TrueBox] | None = None
    photo: Photo | None = None

    @property
    def main(self) -> View | Photo:
        return self.photo or self.views[0]

    def instances(self, kind: str) -> list[Label]:
        return [label for label in self.labels.values() if label.kind == kind]


class Traits(NamedTuple):
    """What a set of frames has, whatever its format."""

    centres: bool = False  # cameras, and a label with each object's centre; or else only boxes
    floor: bool = False  # a world with z up; without one, each camera's own frame is its world
    instances: bool = False  # any number of each kind, with boxes; one case can take every kind
    poses: bool = False  # each label's true rotation, and a mesh of each kind
    words: bool = False  # kinds that are words, with which a detector can be prompted
    scenes: bool = False  # numbered scenes of numbered images, of which an entry reads some


@dataclass(frozen=True, eq=False)
class Dataset:
    """A set of labelled frames, as every reader returns it.

    `kinds` gives each named object's kind, and is empty for a single object. `categories` gives the
    kind that each number in saved results stands for. `meshes` are by kind, in millimetres. A set
    that gives its frames or kinds no numbers `counts` them, and results may have counted otherwise.
    """

    path: Path
    has: Traits
    kinds: Mapping[str, str]
    frames: Sequence[Frame]
    categories: Mapping[int, str]
    meshes: Mapping[str, Path] = field(default_factory=dict)
    counts_frames: bool = False
    counts_kinds: bool = False
    notes: Sequence[str] = ()

    @property
    def fingerprint(self) -> str:
        """A digest of every labelled centre, in any order."""
        return digest(sorted(_micrometres(x for one in self.frames for x in one.labels.values())))

    def select(self, indices: Sequence[int] | None, name: str | None) -> "Frames":
        """One object in the chosen frames, in the order of their ids. Of instances, None is all."""
        if name is None and self.kinds and not self.has.instances:
            raise bad_input(self.path, "several objects", "`objects`, not `prompt` or `object`")
        if name is not None and not self.kinds:
            raise bad_input(self.path, "a single object", "`prompt` and `object`, not `objects`")
        if name is not None and name not in self.kinds:
            raise InputError(f"{self.path}: no object {name!r}; {suggest(name, self.kinds)}")
        count = len(self.frames)
        if indices is not None and max(indices) >= count:
            raise bad_input(self.path, f"frames 0 to {count - 1}", f"a frame {max(indices)}")
        chosen = self.frames if indices is None else [self.frames[index] for index in indices]
        chosen = sorted(chosen, key=lambda frame: frame.id)
        kinds = sorted({self.kinds[name]} if name else set(self.kinds.values()) or {""})
        if not self.has.centres:
            boxes = (box for frame in chosen for box in frame.true_boxes or ())
            if not any(box.kind in kinds and not box.ignored for box in boxes):
                raise bad_input(self.path, "no box to find", "one in a selected frame")
            return Frames(self, [frame.id for frame in chosen], chosen, [], chosen, kinds)
        items = [
            (f"{frame.id}/{key}" if self.has.instances else frame.id, frame, label)
            for frame in chosen
            for key, label in frame.labels.items()
            if name in {None, label.name} and not label.ignored
        ]
        if not items:
            raise bad_input(self.path, f"no label of {name!r}", "one in a selected frame")
        ids, frames, labels = map(list, zip(*items, strict=True))
        return Frames(self, ids, frames, labels, chosen, kinds)


@dataclass(frozen=True, eq=False)
class Frames:
    """The N items of a case: each an id, a frame, and the label of an object to find in it.

    A detector is asked for `kinds` in each frame of `searched`. With `true_boxes` (N, 4), it is
    judged by boxes: a box's centre is not the projection of the object's. In a set that has only
    boxes, the items are its images, and there are no labels.
    """

    dataset: Dataset
    ids: Sequence[str]
    frames: Sequence[Frame]
    labels: Sequence[Label]
    searched: Sequence[Frame]
    kinds: Sequence[str]
    true_boxes: Floats | None = None

    @property
    def true_uv(self) -> Floats:
        """The pixels (N, 2) that a detector should give."""
        if self.true_boxes is None:
            return np.reshape([label.uv for label in self.labels], (-1, 2))
        return (self.true_boxes[:, :2] + self.true_boxes[:, 2:]) / 2

    @property
    def true_centres_m(self) -> Floats:
        return np.array([label.centre_m for label in self.labels])

    @property
    def fingerprint(self) -> str:
        """A digest of the labelled centres, to the micrometre, and of any boxes."""
        if not self.dataset.has.centres:
            return digest(self.ids, self.truths)
        boxes = () if self.true_boxes is None else [self.true_boxes]
        return digest(self.ids, _micrometres(self.labels), *boxes)

    @property
    def truths(self) -> list[str]:
        """A digest of each item's centre and box, or of an image's boxes to 0.01 pixels."""
        if not self.dataset.has.centres:
            kinds = set(self.kinds)
            own = ([x for x in frame.true_boxes or () if x.kind in kinds] for frame in self.frames)
            return [digest(sorted(map(_rounded, boxes))) for boxes in own]
        boxes = np.empty((len(self.ids), 0)) if self.true_boxes is None else self.true_boxes
        return list(map(digest, _micrometres(self.labels), boxes))


def _rounded(true: TrueBox) -> tuple[object, ...]:
    return true.kind, true.ignored, *(round(100 * x) for x in true.box)


def _micrometres(labels: Iterable[Label]) -> list[list[int]]:
    return [[round(1e6 * x) for x in label.centre_m.tolist()] for label in labels]


@dataclass(frozen=True, eq=False)
class Detection:
    """A detected object: its centre `uv` in pixels and, if known, a box and a mask.

    `of_mask` fills `pixels` (K, 2) with the mask's elements as (col, row), and `mask_shape`.
    """

    uv: tuple[float, float]
    box: Box | None = None
    pixels: Ints | None = None
    score: float | None = None
    mask_shape: tuple[int, ...] | None = None

    @classmethod
    def of_box(cls, box: ArrayLike, score: float | None = None) -> Self:
        """The detection at the middle of a box (u0, v0, u1, v1)."""
        u0, v0, u1, v1 = map(float, as_array(box, "a box"))
        return cls(((u0 + u1) / 2, (v0 + v1) / 2), (u0, v0, u1, v1), None, score)

    @classmethod
    def of_mask(cls, mask: ArrayLike, score: float | None = None) -> Self | None:
        """The detection at the centroid of a mask (H, W), or None if it is empty."""
        array = as_array(mask, "a mask")
        if array.ndim != 2:
            raise bad_input("a mask", f"shape {array.shape}", "(height, width)")
        if array.dtype != bool and not np.isin(array, (0, 1, 255)).all():
            raise bad_input("a mask", "scores", "true and false: apply a threshold")
        rows, columns = np.divmod(np.flatnonzero(array), array.shape[1])
        if not len(rows):
            return None
        box = (float(columns.min()), float(rows.min()), columns.max() + 1.0, rows.max() + 1.0)
        uv = (float(columns.mean()) + 0.5, float(rows.mean()) + 0.5)
        return cls(uv, box, np.column_stack([columns, rows]), score, array.shape)

    def mask(self, shape: tuple[int, ...]) -> Bools:
        mask = np.zeros(shape, dtype=bool)
        if self.pixels is not None:
            mask[self.pixels[:, 1], self.pixels[:, 0]] = True
        return mask


@dataclass(frozen=True, eq=False)
class DepthMap:
    """A depth map (H, W) with NaN for holes: metres along the optical axis, unless `relative`.

    A relative map is inverse depth up to an unknown scale and shift. `time_s` is how long its model
    took, or NaN for a saved map. A map lost to a crash is all holes, and has a `fault`. `saturated`
    counts the holes that were stored as 65535.
    """

    values: Floats
    relative: bool = False
    time_s: float = np.nan
    fault: str | None = None
    saturated: int = 0

    @classmethod
    def declared(
        cls, array: NDArray[Any], kind: DepthKind, camera: Camera | None, unit_m: float = 1.0
    ) -> "DepthMap":
        """The map that stored depth, range or inverse depth stands for. Range needs the camera.

        A hole is what is not finite and, unless relative, what is not positive or is 65535 in whole
        numbers, where it marks no reading or a clipped one.
        """
        with np.errstate(all="ignore"):
            values = np.multiply(array, unit_m, dtype=np.float64)
            if kind == "inverse":
                values = 1 / values
            elif kind == "range":
                assert camera is not None
                values /= np.linalg.norm(camera.pixel_rays(), axis=-1)
        lowest, highest = (-1e30, 1e30) if kind == "relative" else (1e-6, FARTHEST_M)
        holes, saturated = ~((values > lowest) & (values < highest)), 0
        if kind != "relative" and array.dtype.kind in "iu":
            full = array == SATURATED
            holes, saturated = holes | full, int(np.count_nonzero(full))
        np.copyto(values, np.nan, where=holes)
        return cls(values, kind == "relative", saturated=saturated)


class ScoredBox(NamedTuple):
    """A detection, for average precision. `frame` is a place in `Frames.searched`."""

    frame: int
    kind: str
    box: Box
    score: float


@dataclass(frozen=True, eq=False)
class Detections:
    """A detector's answers for N items. `found[item][view]` is the detection matched to one.

    `hit` (N,) says that it is on the object. `uv` (N, 2) is its centre in the main view, NaN unless
    a hit. `boxes` are all that the detector gave, matched or not, or None if it gave points.
    `time_s` (N,) is NaN where it is not known, as for saved detections.
    """

    found: Sequence[Sequence[Detection | None]]
    hit: Bools
    uv: Floats
    time_s: Floats
    boxes: Sequence[ScoredBox] | None = None
    faults: Sequence[str] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Estimates:
    """A pipeline's answers: the centre (N, 3) of whatever was detected, and each map's scores.

    `copied` says so if the maps repeat their ground truth.
    """

    detections: Detections
    fitted_m: Floats
    time_s: Floats
    faults: Sequence[str] = ()
    map_scores: Sequence[Mapping[str, float]] = ()
    notes: Sequence[str] = ()
    copied: str | None = None

    @property
    def centres_m(self) -> Floats:
        """The estimates (N, 3). A miss, or a detection of something else, is NaN."""
        return np.where(self.detections.hit[:, None], self.fitted_m, np.nan)
