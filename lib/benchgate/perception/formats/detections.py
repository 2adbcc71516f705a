"""Saved detections: a COCO or BOP results file, or a folder of YOLO's text files."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchgate.io.documents import read_json, refuse_repeats, validated
from benchgate.io.files import unpacking
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.perception.data import Dataset, Detection
from benchgate.perception.formats.coco import Rectangle, check_rectangles, corners
from benchgate.perception.formats.folders import files_under, id_of
from benchgate.perception.formats.keys import Number
from benchgate.perception.formats.results import Name, Saved, assigned, frames_named, names_of
from benchgate.perception.formats.segmentation import decode_mask
from benchgate.perception.formats.yolo import read_predictions


@dataclass(slots=True)
class SavedDetection:
    """A row of a results file. In BOP's, `time` is the seconds for its whole image, or -1."""

    image_id: int | str
    category_id: int
    bbox: Rectangle
    score: Number
    scene_id: int | None = None
    segmentation: Any = None
    file_name: Any = None
    time: Any = None

    def turn(self) -> tuple[object, ...]:
        """COCO's order of images, which decides between equal scores."""
        return self.scene_id or 0, isinstance(self.image_id, str), self.image_id

    def detection(self, shape: tuple[int, int] | None, where: object) -> Detection:
        """The detection, with its mask if it has one and the image's `shape` is given."""
        u0, v0, u1, v1 = box = corners(self.bbox)
        if shape and self.segmentation:
            with unpacking(f"{where}, image {self.image_id}", f"a segmentation of size {shape}"):
                masked = Detection.of_mask(decode_mask(self.segmentation, shape))
            if masked:
                return Detection(masked.uv, box, masked.pixels, self.score)
        return Detection(((u0 + u1) / 2, (v0 + v1) / 2), box, None, self.score)


def read_detections(
    path: Path, dataset: Dataset, first_class: int | None = None
) -> Saved[SavedDetection]:
    """The saved boxes of each frame and kind.

    With `first_class`, their classes are counted from it, in the order of the set's own numbers.
    YOLO's text files count from 0.
    """
    images, classes = dict[Name, Name](), dict[Name, Name]()
    if path.is_dir():
        rows, first_class = list(_in_folder(path, dataset)), first_class or 0
    else:
        document = read_json(path, "a list of detections")
        tables = document if isinstance(document, dict) else {}
        rows = validated(list[SavedDetection], tables.get("annotations", document), path)
        # A file that has names of its own, as Ultralytics' has, may number things otherwise.
        own = [{"id": row.image_id, "file_name": row.file_name} for row in rows if row.file_name]
        images = _known(tables.get("images", own), "file_name", names_of(dataset), path)
        classes = _known(tables.get("categories", []), "name", dataset.kinds, path)
    if first_class is not None and dataset.has.scenes:
        raise bad_input(
            path, "classes that are counted", "BOP's results file, with objects' numbers"
        )
    if first_class is not None and dataset.categories:
        counted = dict(enumerate(sorted(dataset.categories), first_class))
        classes = {n: counted.get(n, f"class {n}") for n in {row.category_id for row in rows}}
    if not dataset.categories and len(named := {row.category_id for row in rows}) > 1:
        found = f"the categories {listing(sorted(named))}"
        raise bad_input(path, found, "`category_id` in the manifest")
    rows.sort(key=SavedDetection.turn)
    keyed = [
        (
            (r.scene_id, images.get(r.image_id, r.image_id)),
            classes.get(r.category_id, r.category_id),
            r,
        )
        for r in rows
    ]
    saved = assigned(keyed, dataset, path)
    shapes = {frame.id: frame.main.shape for frame in dataset.frames}
    groups = ((name, group) for name, kinds in saved.by_frame.items() for group in kinds.values())
    check_rectangles([(row.bbox, shapes[name]) for name, group in groups for row in group], path)
    return saved


def _known(listed: Any, key: str, known: Collection[Name], path: Path) -> dict[Name, Name]:
    """The names of a file's images or categories by their ids, if the labels have such names."""
    with unpacking(path, "a list of tables, each with an `id`"):
        names = {one["id"]: one[key] for one in listed if isinstance(one.get(key), str)}
    return names if any(name in known for name in names.values()) else {}


def _in_folder(folder: Path, dataset: Dataset) -> Iterator[SavedDetection]:
    """The rows of a text file for each image. One with no file has no detection."""
    ids = {frame.id for frame in dataset.frames}
    files = [file for file in files_under(folder, [".txt"]) if file.name != "classes.txt"]
    names = [name if (name := id_of(file, folder)) in ids else file.stem for file in files]
    refuse_repeats(names, folder, "image")
    frames = frames_named([(None, name) for name in names], dataset, folder)
    for file, name in zip(files, names, strict=True):
        if (frame := frames[None, name]) is None or frame.main.shape is None:
            raise bad_input(file, "shares of an image", "its `width` and `height` in the labels")
        yield from (SavedDetection(name, *row) for row in read_predictions(file, frame.main.shape))
