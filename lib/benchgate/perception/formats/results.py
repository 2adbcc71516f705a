"""A pipeline's saved results: COCO or BOP detections, and tables of 3D positions."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
from pydantic import BaseModel, Field

from benchgate.io.documents import read_json, refuse_repeats, validated
from benchgate.io.files import unpacking
from benchgate.io.table import read_table
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.perception.data import Dataset, Detection, Frame
from benchgate.perception.formats.images import MAX_DISTANCE_M
from benchgate.perception.formats.keys import Number
from benchgate.perception.formats.segmentation import decode_mask

T = TypeVar("T")

_Extent = Annotated[Number, Field(ge=0)]
_FRAME_COLUMNS = frozenset({"frame", "im_id"})
_UNITS_M = {"": 1.0, "_m": 1.0, "_mm": 0.001}
_BEARS_ON_POSITIONS = re.compile(
    r"(^|_)(units?|scale|offset|axes|frame_id|valid|success|found)(_|$)"
)


class SavedDetection(BaseModel):
    scene_id: int | None = None
    image_id: int | str
    category_id: int
    score: Number
    bbox: tuple[Number, Number, _Extent, _Extent]
    segmentation: Any = None

    def rank(self) -> tuple[object, ...]:
        """COCO's order: by image and, within one, best first."""
        return self.scene_id or 0, isinstance(self.image_id, str), self.image_id, -self.score

    def detection(self, shape: tuple[int, int] | None, where: object) -> Detection:
        """The detection, with its mask if it has one and the image's `shape` is given."""
        x, y, width, height = self.bbox
        found = Detection.of_box((x, y, x + width, y + height), self.score)
        if shape and self.segmentation:
            with unpacking(f"{where}, image {self.image_id}", f"a segmentation of size {shape}"):
                masked = Detection.of_mask(decode_mask(self.segmentation, shape))
            if masked:
                return Detection(masked.uv, found.box, masked.pixels, self.score)
        return found


@dataclass
class Saved(Generic[T]):
    """Results by frame id and kind, best first, and notes on those that belong to none."""

    by_frame: dict[tuple[str, str], list[T]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)


def read_detections(path: Path, dataset: Dataset) -> Saved[SavedDetection]:
    """Saved boxes: a JSON list of `image_id`, `category_id`, `score` and `bbox` [x, y, w, h]."""
    document = read_json(path, "a list of detections")
    document = document.get("annotations", document) if isinstance(document, dict) else document
    rows = validated(list[SavedDetection], document, path)
    if rows and max(max(row.bbox) for row in rows) <= 1:
        raise bad_input(path, "no bbox beyond 1", "pixels, not shares of the image")
    if not dataset.categories and len(named := {row.category_id for row in rows}) > 1:
        raise bad_input(
            path, f"the categories {listing(sorted(named))}", "`category_id` in the manifest"
        )
    ranked = sorted(rows, key=SavedDetection.rank)
    saved = _assigned(((r.scene_id, r.image_id, r.category_id, r) for r in ranked), dataset, path)
    _refuse_corners(saved, dataset, path)
    return saved


def read_positions(path: Path, dataset: Dataset) -> Saved[tuple[float, Floats]]:
    """Scores and centres (3,) in metres, from a CSV of `frame`, `x`, `y` and `z`, or BOP's own."""
    table = read_table(path, _FRAME_COLUMNS.intersection)
    names, found = table.names, []
    refuse_repeats(filter(None, names), path, "column")
    if bearing := [name for name in names if _BEARS_ON_POSITIONS.search(name)]:
        raise bad_input(path, f"the column {bearing[0]!r}", "it applied to the positions, and gone")
    units = [unit for unit in _UNITS_M if {axis + unit for axis in "xyz"} <= set(names)]
    if len(units) + ("t" in names) != 1 or _FRAME_COLUMNS.isdisjoint(names):
        expected = "`frame` with `x_m`, `y_m` and `z_m`, or BOP's `scene_id`, `im_id` and `t`"
        raise bad_input(path, f"the columns {listing(table.header, 12)}", expected)
    unit_m = _UNITS_M[units[0] if units else "_mm"]
    for line in table.rows:
        row = dict(zip(names, line.cells, strict=False))
        words = [row[axis + units[0]] or "nan" for axis in "xyz"] if units else row["t"].split()
        try:
            centre_m = unit_m * np.array(words, dtype=float).reshape(3)
            score = float(row.get("score") or 0)
            scene = int(row["scene_id"]) if "scene_id" in row else None
            image = row["frame"] if "frame" in row else int(row["im_id"])
            thing = int(row["obj_id"]) if "obj_id" in row else row.get("object")
        except ValueError as error:
            raise line.error(path, f"a fault ({error})", "a number in each column") from None
        if np.isfinite([*centre_m, score]).all():
            found.append((scene, image, thing, (score, centre_m)))
    if found and np.median([np.linalg.norm(row[3][1]) for row in found]) > MAX_DISTANCE_M:
        expected = "metres, or columns like `x_mm`"
        raise bad_input(path, f"positions beyond {MAX_DISTANCE_M:g} m", expected)
    saved = _assigned(sorted(found, key=lambda row: -row[3][0]), dataset, path)
    frames = {frame.id: frame for frame in dataset.frames}
    for (name, kind), rows in saved.by_frame.items():
        if "score" not in names and 0 < len(frames[name].instances(kind)) < len(rows):
            raise bad_input(path, f"more positions than objects in {name}", "a `score` column")
    return saved


def _assigned(
    rows: Iterable[tuple[int | None, int | str, int | str | None, T]], dataset: Dataset, path: Path
) -> Saved[T]:
    """Group rows of (scene, image, object, result) by the frame and kind that they name.

    A row that names another is an error, unless the entry may have read only part of the set.
    """
    scenes = {frame.scene for frame in dataset.frames}
    refuse_repeats(
        [(frame.scene, frame.number) for frame in dataset.frames], dataset.path, "image_id"
    )
    rows = list(rows)
    frames: dict[object, Frame] = {(frame.scene, frame.number): frame for frame in dataset.frames}
    if not dataset.has.scenes:
        frames = {
            (None, n): f for n, f in _numbered(dataset, {row[1] for row in rows}, path).items()
        }
        frames |= {
            frame.views[0].image.name: frame for frame in dataset.frames if "/" not in frame.id
        }
    frames |= {frame.id: frame for frame in dataset.frames}
    kinds = dict[object, str]([*dataset.categories.items(), *dataset.kinds.items()])
    saved, strays, total = Saved[T](), 0, 0
    for scene, image, thing, result in rows:
        if scene is None and len(scenes) > 1 and isinstance(image, int):
            raise bad_input(path, "no scene_id", "one, since each scene numbers its own images")
        scene = scene if scene is not None and dataset.has.scenes else next(iter(scenes))
        number = int(image) if isinstance(image, str) and image.isdecimal() else image
        frame = frames.get(image) or frames.get((scene, number))
        kind = kinds.get(thing) if dataset.kinds or (kinds and isinstance(thing, int)) else ""
        total += 1
        if frame and kind is not None:
            saved.by_frame[frame.id, kind].append(result)
        elif frame and thing is None:
            raise bad_input(path, "no `object` column", "one, since there are several objects")
        elif dataset.has.scenes or (frame and not dataset.kinds):
            strays += 1
        elif frame:
            raise bad_input(path, f"the object {thing!r}", f"one of {listing(kinds, 12)}")
        else:
            expected = "a frame's `image_id`, its index from 0, or its image's name"
            raise bad_input(path, f"the image {image!r}, which {dataset.path.name} lacks", expected)
    if strays:
        saved.notes.append(f"{strays} of {total} saved results are of images or objects not scored")
    return saved


def _numbered(dataset: Dataset, images: set[int | str], path: Path) -> dict[int, Frame]:
    """A manifest's frames by number: the `image_id`, the index, or a name that is a number."""
    own = {frame.number: frame for frame in dataset.frames}
    named = {int(frame.id): frame for frame in dataset.frames if frame.id.isdecimal()}
    spelt = {frame.id for frame in dataset.frames}
    used = {int(image) for image in images - spelt if str(image).isdecimal()}
    if [*own] != [*range(len(own))] or len(named) < len(own) or not used <= named.keys():
        return own
    if used <= own.keys() and any(own[number] is not named[number] for number in used):
        raise bad_input(
            path, "numbers that are both indices and images' names", "the names as text"
        )
    return named


def _refuse_corners(saved: Saved[SavedDetection], dataset: Dataset, path: Path) -> None:
    """Refuse boxes saved as two corners, which read as valid boxes that are far too large."""
    shapes = {frame.id: frame.views[0].camera.shape[::-1] for frame in dataset.frames}
    rows = [(*row.bbox, *shapes[key[0]]) for key, rows in saved.by_frame.items() for row in rows]
    start, extent, size = np.split(np.reshape(rows, (-1, 6)), 3, axis=1)
    beyond = (start + extent > 1.1 * size).any(axis=1)
    if len(rows) and (extent > start).all() and beyond.mean() > 0.25:
        raise bad_input(path, "boxes that look like two corners", "bbox as [x, y, width, height]")
