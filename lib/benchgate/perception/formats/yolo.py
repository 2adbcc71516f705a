"""YOLO's data.yaml, and its text files of boxes as shares of the image."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from benchgate.io.documents import refuse_repeats, validated
from benchgate.io.files import read_text, unpacking
from benchgate.io.table import Row, split_rows
from benchgate.model.errors import bad_input, check_limit
from benchgate.model.measurement import Aside
from benchgate.perception.data import Dataset, Frame, Photo, TrueBox
from benchgate.perception.formats.coco import Rectangle, corners, of_boxes
from benchgate.perception.formats.folders import IMAGES, files_under, frame_ids
from benchgate.perception.formats.images import image_size
from benchgate.perception.formats.keys import beside

MAX_YAML_BYTES = 2**20
MAX_CLASSES = 100_000

# YOLO takes these for images too. They are listed so as to be refused, and not passed over.
_IMAGES = (*IMAGES, ".avif", ".dng", ".heic", ".heif", ".jp2", ".mpo")
_SLACK = 0.01  # of the image's side, by which a number may lie outside 0 to 1


class _Data(BaseModel):
    model_config = ConfigDict(extra="allow")

    path: str = ""
    names: dict[int, str] | list[str] = []
    nc: int = 0
    kpt_shape: list[int] = [0]


def read_yolo(path: Path, split: str | None = None) -> Dataset:
    """The images of a split, by default `val`, and the boxes in their files under `labels`."""
    import yaml

    text = read_text(path, MAX_YAML_BYTES)
    with unpacking(path, "YOLO's data.yaml"):  # BaseLoader keeps a class named `no` as text
        data = validated(_Data, yaml.load(text, yaml.BaseLoader), path)
    check_limit(path, data.nc, MAX_CLASSES, "classes")
    names = data.names or [str(number) for number in range(data.nc)]
    classes = dict(sorted(names.items()) if isinstance(names, dict) else enumerate(names))
    refuse_repeats(classes.values(), path, "class")
    images, frames, unlabelled = _images(data, split or "val", path), [], 0
    root = os.path.commonpath([image.parent for image in images])
    ids = frame_ids([os.path.relpath(image, root) for image in images], path)
    for image, name in zip(images, ids, strict=True):
        file = Path("/labels/".join(image.as_posix().rsplit("/images/", 1))).with_suffix(".txt")
        photo = Photo(image, shape := image_size(image)[::-1])
        unlabelled += not file.exists()
        rows = _rows(file) if file.exists() else ()
        boxes = [_label(*row, data, classes, shape, file) for row in rows]
        frames.append(Frame(name, name, [], {}, true_boxes=boxes, photo=photo))
    if unlabelled == len(images):
        raise bad_input(path, f"no labels, such as {file}", "a .txt file for each image with a box")
    note = f"{unlabelled} of {len(images)} images have no file of labels, and count as empty"
    notes = [note if 2 * unlabelled > len(images) else Aside(note)] if unlabelled else []
    return of_boxes(path, frames, classes, notes)


def read_predictions(file: Path, shape: tuple[int, int]) -> Iterator[tuple[int, Rectangle, float]]:
    """The class, box and confidence of each detection that YOLO saved for an image of (H, W)."""
    for row, numbers in _rows(file):
        if len(numbers) != 6:
            expected = "class, x, y, width, height and confidence, as save_conf=True writes them"
            raise row.error(file, f"{len(numbers)} numbers", expected)
        yield int(numbers[0]), _in_pixels(numbers[1:5], shape, row, file), numbers[5]


def _images(data: _Data, split: str, path: Path) -> list[Path]:
    """The images in a split's folders, or in its text files that list them."""
    places = (data.model_extra or {}).get(split)
    if not places:
        raise bad_input(path, f"no `{split}`", "its images; `split` names another key")
    # A set that was moved keeps its old `path`, and Roboflow's places start with a needless "../".
    roots, images = (
        (beside(path.absolute().parent, data.path), path.absolute().parent),
        list[Path](),
    )
    for place in validated(list[str], [places] if isinstance(places, str) else places, path):
        tried = [
            beside(root, name) for name in (place, place.removeprefix("../")) for root in roots
        ]
        if (found := next(filter(Path.exists, tried), None)) is None:
            raise bad_input(path, f"nothing at {tried[0]}", f"the images of `{split}`")
        if found.is_dir():
            images += files_under(found, _IMAGES)
        else:
            lines = filter(None, map(str.strip, read_text(found).splitlines()))
            images += [beside(found.parent, line) for line in lines]
    if not images:
        raise bad_input(path, f"no image in {places}", f"the images of `{split}`")
    return sorted(images)


def _rows(file: Path) -> Iterator[tuple[Row, list[float]]]:
    for row in split_rows(read_text(file), file):
        numbers = row.numbers()
        if None in numbers or not math.isfinite(sum(numbers)) or numbers[0] % 1:
            raise row.error(file, repr(row.text[:80]), "a class's number, and then numbers")
        yield row, numbers


def _label(
    row: Row,
    numbers: list[float],
    data: _Data,
    classes: dict[int, str],
    shape: tuple[int, int],
    file: Path,
) -> TrueBox:
    """A row's box: as written, before any keypoints, or else around its polygon."""
    number, *shares = numbers
    if number not in classes:
        raise row.error(file, f"the class {number:g}", "one of the `names` in data.yaml")
    if len(shares) in (4, 4 + math.prod(data.kpt_shape)):
        shares = shares[:4]
    elif len(shares) >= 6 and len(shares) % 2 == 0:
        x, y = shares[::2], shares[1::2]
        shares = [(min(x) + max(x)) / 2, (min(y) + max(y)) / 2, max(x) - min(x), max(y) - min(y)]
    else:
        expected = "a class with a box or a polygon, and no confidence"
        raise row.error(file, f"{len(numbers)} numbers", expected)
    return TrueBox(classes[int(number)], corners(_in_pixels(shares, shape, row, file)))


def _in_pixels(shares: list[float], shape: tuple[int, int], row: Row, file: Path) -> Rectangle:
    x, y, width, height = shares
    if min(width, height) < 0 or not -_SLACK <= min(x, y) <= max(shares) <= 1 + _SLACK:
        expected = "a centre and a size as shares of the image, from 0 to 1"
        raise row.error(file, repr(row.text[:80]), expected)
    rows, columns = shape
    return (x - width / 2) * columns, (y - height / 2) * rows, width * columns, height * rows
