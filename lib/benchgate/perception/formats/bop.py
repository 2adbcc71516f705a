"""A BOP dataset, as it is downloaded, with its instances' centres, boxes and masks as labels."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from benchgate.model.errors import bad_input
from benchgate.perception.data import Box, Dataset, Frame, Label, Traits, TrueBox
from benchgate.perception.formats.bop_layout import (
    LEAST_VISIBLE,
    Listed,
    Rectangle,
    list_scenes,
    mesh_file,
    models_folder,
    read_part,
)
from benchgate.perception.formats.images import image_size, mask_box
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.metrics.boxes import iou

BOP_HAS = Traits(centres=True, instances=True, poses=True, scenes=True)


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    bbox: Rectangle
    ignore: bool = False
    iscrowd: Annotated[int, Field(le=0)] = 0


class _Coco(BaseModel):
    annotations: list[_Annotation]


def read_bop(
    root: Path,
    split: str | None = None,
    scenes: Collection[int] | None = None,
    images: Collection[int] | None = None,
) -> Dataset:
    """The chosen scenes and image numbers of a split. Of a test split, only its targets count."""
    frames = [one for scene in list_scenes(root, split, scenes, images) for one in _frames(scene)]
    kinds = {label.kind for frame in frames for label in frame.labels.values()}
    kinds |= {true.kind for frame in frames for true in frame.true_boxes or ()}
    models = models_folder(root, ("models", "models_cad", "models_eval"))
    meshes = {kind: mesh_file(models, kind) for kind in kinds}
    return Dataset(root, BOP_HAS, {k: k for k in kinds}, frames, {int(k): k for k in kinds}, meshes)


def _frames(scene: Sequence[Listed]) -> Iterator[Frame]:
    annotated, size = _true_boxes(scene[0].folder / "scene_gt_coco.json"), None
    for image in scene:
        if not (picture := image.picture).exists():
            expected = "every image; `frames` selects them"
            raise bad_input(picture.parent, f"no image {picture.stem}", expected)
        camera = image.camera(size := size or image_size(picture))
        given = None if annotated is None else annotated.get(image.number, [])
        labels: dict[str | None, Label] = {
            name: _label(image, index, camera, given)
            for index, (name, seen) in enumerate(zip(image.names, image.shown, strict=True))
            if seen.visib_fract > 0 and min(seen.bbox_visib[2:]) >= 0
        }
        if given is None:
            given = [TrueBox(x.kind, x.box, x.ignored) for x in labels.values() if x.box]
        yield image.frame(camera, labels, given)


def _label(image: Listed, index: int, camera: Camera, annotated: list[TrueBox] | None) -> Label:
    pose, seen = image.instances[index], image.shown[index]
    image.check(pose)
    kind, centre_m = str(pose.obj_id), np.array(pose.cam_t_m2c) / 1000
    whole = _corners(seen.bbox_obj, 1)  # BOP's width and height here are one pixel too few
    box = tuple(np.clip(whole, 0, camera.shape[::-1] * 2).tolist())
    name = f"{image.number:06}_{index:06}.png"
    mask, outline = (image.folder / folder / name for folder in ("mask_visib", "mask"))
    if own := [true.box for true in annotated or () if true.kind == kind]:
        box = own[iou([box], own).argmax()]
    elif box != whole and outline.exists():  # the part in the image may have a smaller box
        box = mask_box(outline, camera) or box
    return Label(
        centre_m,
        camera.project(centre_m)[0],
        kind,
        kind,
        rotation=np.reshape(pose.cam_R_m2c, (3, 3)),
        mask=mask if mask.exists() else None,
        box=box,
        visible_box=_corners(seen.bbox_visib, 1),
        ignored=seen.visib_fract < LEAST_VISIBLE or not {None, pose.obj_id} & image.wanted.keys(),
    )


def _true_boxes(path: Path) -> dict[int, list[TrueBox]] | None:
    if not path.exists():
        return None
    boxes: dict[int, list[TrueBox]] = {}
    for one in read_part(path, _Coco).annotations:
        true = TrueBox(str(one.category_id), _corners(one.bbox, 0), one.ignore)
        boxes.setdefault(one.image_id, []).append(true)
    return boxes


def _corners(rectangle: Rectangle, extra: float) -> Box:
    x, y, width, height = rectangle
    return x, y, x + width + extra, y + height + extra
