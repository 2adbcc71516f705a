"""COCO's file of labels: images, classes and boxes, with no camera."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, field_validator

from benchgate.io.documents import read_json, refuse_repeats, validated
from benchgate.model.errors import bad_input
from benchgate.perception.data import Box, Dataset, Frame, Photo, Traits, TrueBox
from benchgate.perception.formats.folders import frame_ids
from benchgate.perception.formats.keys import FileName, Number, beside

BOXES_HAVE = Traits(instances=True, words=True)

_Extent = Annotated[Number, Field(ge=0)]
Rectangle = tuple[Number, Number, _Extent, _Extent]
"""COCO's `bbox`: the left and top edges, the width and the height, in pixels."""


class _Image(BaseModel):
    id: int | str
    file_name: FileName | None = None
    width: int = 0
    height: int = 0
    not_exhaustive_category_ids: Any = None

    @field_validator("not_exhaustive_category_ids")
    @classmethod
    def _is_not_lvis(cls, _: Any) -> None:
        raise ValueError("these are LVIS's partial labels, to which COCO's AP does not apply")


class _Category(BaseModel):
    id: int
    name: str | None = None
    supercategory: Any = None


class _Annotation(BaseModel):
    image_id: int | str
    category_id: int
    bbox: Rectangle
    iscrowd: bool = False
    ignore: bool = False


class _Labels(BaseModel):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def read_coco(path: Path, images: Path | None = None) -> Dataset:
    """The labels, whose images are in the folder `images`, or else beside them. None is opened."""
    document = read_json(path, "COCO labels")
    if isinstance(document, list):
        raise bad_input(path, "a list, like saved detections", "COCO labels, with `images`")
    parsed = validated(_Labels, document, path)
    refuse_repeats([image.id for image in parsed.images], path, "image id")
    refuse_repeats([category.id for category in parsed.categories], path, "category id")
    names, boxes = _classes(parsed, path), defaultdict(list)
    shapes = {i.id: (i.height, i.width) if i.height and i.width else None for i in parsed.images}
    for place, one in enumerate(parsed.annotations):
        for key, known in (("image_id", shapes), ("category_id", names)):
            if getattr(one, key) not in known:
                found = f"the {key} {getattr(one, key)!r}"
                raise bad_input(f"{path}, annotations[{place}]", found, "one that the file lists")
        true = TrueBox(names[one.category_id], corners(one.bbox), one.iscrowd, one.iscrowd)
        boxes[one.image_id].append(true)
    check_rectangles([(one.bbox, shapes[one.image_id]) for one in parsed.annotations], path)
    files, frames = [image.file_name or str(image.id) for image in parsed.images], []
    for image, file, name in zip(parsed.images, files, frame_ids(files, path), strict=True):
        photo = Photo(beside(images or path.parent, file), shapes[image.id])
        frames.append(Frame(name, image.id, [], {}, true_boxes=boxes[image.id], photo=photo))
    notes = []
    if marked := sum(one.ignore and not one.iscrowd for one in parsed.annotations):
        notes.append(f"{marked} true boxes have `ignore`, and are scored, as in pycocotools")
    return of_boxes(path, frames, names, notes)


def of_boxes(
    path: Path, frames: Sequence[Frame], classes: dict[int, str], notes: Sequence[str]
) -> Dataset:
    """A set whose frames have only boxes. As in COCO, a class with no box is not scored."""
    labelled = {one.kind for frame in frames for one in frame.true_boxes or () if not one.ignored}
    kinds = {kind: kind for kind in classes.values() if kind in labelled}
    return Dataset(path, BOXES_HAVE, kinds, frames, classes, notes=notes)


def corners(rectangle: Rectangle) -> Box:
    x, y, width, height = rectangle
    return x, y, x + width, y + height


def check_rectangles(boxes: Sequence[tuple[Rectangle, tuple[int, int] | None]], path: Path) -> None:
    """Refuse boxes, each with its image's (H, W), that are two corners or shares of the image.

    Both read as valid rectangles, of quite the wrong size.
    """
    if not boxes:
        return
    start, extent = np.split(np.array([box for box, _ in boxes]), 2, axis=1)
    if max(start.max(), extent.max()) <= 1:
        raise bad_input(path, "no bbox beyond 1", "pixels, not shares of the image")
    if (extent > start).all():
        sizes = np.array([shape[::-1] if shape else (np.inf, np.inf) for _, shape in boxes])
        if (start + extent > 1.1 * sizes).any(axis=1).mean() > 0.25:
            found = "boxes that look like two corners"
            raise bad_input(path, found, "bbox as [x, y, width, height]")


def _classes(parsed: _Labels, path: Path) -> dict[int, str]:
    """The names by number, without an unused heading of others, as Roboflow puts first."""
    used = {one.category_id for one in parsed.annotations}
    headings = [one.supercategory for one in parsed.categories if one.id in used]
    kept = [
        one for one in parsed.categories if one.id or one.id in used or one.name not in headings
    ]
    names = {one.id: one.name or str(one.id) for one in sorted(kept, key=lambda one: one.id)}
    refuse_repeats(names.values(), path, "category name")
    return names
