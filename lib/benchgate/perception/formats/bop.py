"""A BOP dataset, as it is downloaded. Its lengths are millimetres and its axes OpenCV's."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from benchgate.io.documents import read_json, validated
from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.perception.data import Box, Dataset, Frame, Label, Recording, Traits, TrueBox, View
from benchgate.perception.formats.calibration import Calibration, intrinsics
from benchgate.perception.formats.cameras import camera_of, is_rotation
from benchgate.perception.formats.images import MAX_DISTANCE_M, image_size, mask_box
from benchgate.perception.formats.keys import Number, Triple
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.metrics.boxes import iou

T = TypeVar("T")

BOP_HAS = Traits(centres=True, instances=True, poses=True, scenes=True)
LEAST_VISIBLE = 0.1

_Matrix = Annotated[list[Number], Field(min_length=9, max_length=9)]
_Rectangle = tuple[Number, Number, Number, Number]


class _Camera(BaseModel):
    model_config = ConfigDict(extra="allow")

    cam_K: _Matrix
    depth_scale: Annotated[Number, Field(gt=0)] | None = None


class _Instance(BaseModel):
    obj_id: int
    cam_R_m2c: _Matrix
    cam_t_m2c: Triple


class _Visibility(BaseModel):
    bbox_obj: _Rectangle
    bbox_visib: _Rectangle
    visib_fract: Number


class _Annotation(BaseModel):
    image_id: int
    category_id: int
    bbox: _Rectangle
    ignore: bool = False
    iscrowd: Annotated[int, Field(le=0)] = 0


class _Coco(BaseModel):
    annotations: list[_Annotation]


class _Target(BaseModel):
    scene_id: int
    im_id: int
    obj_id: int | None = None


def read_bop(
    root: Path,
    split: str | None = None,
    scenes: Collection[int] | None = None,
    images: Collection[int] | None = None,
) -> Dataset:
    """The chosen scenes and image numbers of a split. Of a test split, only its targets count."""
    folder = _split_folder(root, split)
    present = {int(one.name): one for one in list_folder(folder) if re.fullmatch(r"\d+", one.name)}
    targets = _targets(root) if folder.name.startswith("test") else None
    wanted = scenes or ({scene for scene, _ in targets} if targets else present)
    if not wanted or set(wanted) - present.keys():
        expected = f"{listing(sorted(wanted)) or 'some'}; `scenes` selects them"
        raise bad_input(folder, f"the scenes {listing(sorted(present)) or 'none'}", expected)
    frames = [one for n in sorted(wanted) for one in _scene(present[n], targets, images)]
    absent = listing(sorted(set(images or ()) - {frame.number for frame in frames}))
    if absent or not frames:
        raise bad_input(folder, f"no image {absent} to score", "`frames` to be BOP's image numbers")
    kinds = {label.kind for frame in frames for label in frame.labels.values()}
    kinds |= {true.kind for frame in frames for true in frame.true_boxes or ()}
    choices = (root / name for name in ("models", "models_cad", "models_eval"))
    models = next((one for one in choices if one.is_dir()), root / "models")
    meshes = {kind: models / f"obj_{int(kind):06}.ply" for kind in kinds}
    return Dataset(root, BOP_HAS, {k: k for k in kinds}, frames, {int(k): k for k in kinds}, meshes)


def _split_folder(root: Path, split: str | None) -> Path:
    names = [one.name for one in list_folder(root) if one.is_dir()]
    tests = [name for name in names if name.startswith("test")]
    name = split or (tests[0] if len(tests) == 1 else "test")
    if name not in names:
        raise bad_input(
            root, f"the folders {listing(names, 9)}", f"{name!r}; `split` names another"
        )
    return root / name


def _targets(root: Path) -> dict[tuple[int, int], set[int | None]] | None:
    """The objects that count in each image. None among them stands for all."""
    for year in ("19", "24"):
        if (path := root / f"test_targets_bop{year}.json").exists():
            targets: dict[tuple[int, int], set[int | None]] = {}
            for one in _read(path, list[_Target]):
                targets.setdefault((one.scene_id, one.im_id), set()).add(one.obj_id)
            return targets
    return None


def _scene(
    folder: Path,
    targets: dict[tuple[int, int], set[int | None]] | None,
    numbers: Collection[int] | None,
) -> list[Frame]:
    scene, poses = int(folder.name), _read(folder / "scene_gt.json", dict[int, list[_Instance]])
    cameras = _read(folder / "scene_camera.json", dict[int, _Camera])
    shown = _read(folder / "scene_gt_info.json", dict[int, list[_Visibility]])
    annotated, size = _true_boxes(folder / "scene_gt_coco.json"), None
    pictures = next((folder / n for n in ("rgb", "gray") if (folder / n).is_dir()), folder / "rgb")
    files = {file.stem: file for file in list_folder(pictures)}
    maps = {file.stem: file for file in folder.glob("depth/*")}
    frames = []
    for number in sorted(poses if targets is None else {n for s, n in targets if s == scene}):
        if numbers and number not in numbers:
            continue
        stem, where = f"{number:06}", f"{folder}, image {number}"
        for name, table in (("gt", poses), ("camera", cameras), ("gt_info", shown)):
            if number not in table:
                raise bad_input(folder / f"scene_{name}.json", f"no image {number}", "every image")
        if len(shown[number]) != len(poses[number]):
            raise bad_input(where, "scene_gt.json and scene_gt_info.json apart", "equal lists")
        if stem not in files:
            raise bad_input(pictures, f"no image {stem}", "every image; `frames` selects them")
        size = size or image_size(files[stem])
        camera = _camera(cameras[number], size, where)
        counted = {None} if targets is None else targets[scene, number]
        given = None if annotated is None else annotated.get(number, [])
        labels: dict[str | None, Label] = {}
        for index, (pose, seen) in enumerate(zip(poses[number], shown[number], strict=True)):
            place = sum(other.obj_id == pose.obj_id for other in poses[number][: index + 1])
            key = f"{pose.obj_id}.{place}" if place > 1 else str(pose.obj_id)
            if seen.visib_fract > 0 and min(seen.bbox_visib[2:]) >= 0:
                mask = folder / "mask_visib" / f"{stem}_{index:06}.png"
                labels[key] = _label(pose, seen, camera, mask, given, counted, where)
        if given is None:
            given = [TrueBox(x.kind, x.box, x.ignored) for x in labels.values() if x.box]
        scale, views = cameras[number].depth_scale, [View(files[stem], camera)]
        depth = Recording(maps.get(stem, folder / "depth" / f"{stem}.png"), scale and scale / 1000)
        frames.append(Frame(f"{scene:06}/{stem}", number, views, labels, None, depth, scene, given))
    return frames


def _camera(parsed: _Camera, size: tuple[int, int], where: str) -> Camera:
    """An image's camera. `cam_K` is unchanged, as BOP draws masks with pixel centres at +0.5."""
    for key, value in (parsed.model_extra or {}).items():
        if re.search(r"dist|cam_model", key) and value and np.any(value):
            raise bad_input(
                where, f"the key {key!r} in scene_camera.json", "a pinhole `cam_K` alone"
            )
    lens = Calibration(*intrinsics(np.array(parsed.cam_K), where), (), None, size, np.eye(3))
    return camera_of(lens, size, where)


def _label(
    pose: _Instance,
    seen: _Visibility,
    camera: Camera,
    mask: Path,
    annotated: list[TrueBox] | None,
    counted: Collection[int | None],
    where: str,
) -> Label:
    kind, centre_m = str(pose.obj_id), np.array(pose.cam_t_m2c) / 1000
    if not (0.01 < centre_m[2] < MAX_DISTANCE_M and is_rotation(pose.cam_R_m2c, 0.05)):
        expected = "a rotation, and a translation in millimetres in front of the camera"
        raise bad_input(f"{where}, scene_gt.json", f"an impossible pose of object {kind}", expected)
    whole = _corners(seen.bbox_obj, 1)  # BOP's width and height here are one pixel too few
    box = tuple(np.clip(whole, 0, camera.shape[::-1] * 2).tolist())
    outline = mask.parents[1] / "mask" / mask.name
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
        ignored=seen.visib_fract < LEAST_VISIBLE or not (None in counted or pose.obj_id in counted),
    )


def _true_boxes(path: Path) -> dict[int, list[TrueBox]] | None:
    if not path.exists():
        return None
    boxes: dict[int, list[TrueBox]] = {}
    for one in _read(path, _Coco).annotations:
        true = TrueBox(str(one.category_id), _corners(one.bbox, 0), one.ignore)
        boxes.setdefault(one.image_id, []).append(true)
    return boxes


def _corners(rectangle: _Rectangle, extra: float) -> Box:
    x, y, width, height = rectangle
    return x, y, x + width + extra, y + height + extra


def _read(path: Path, model: type[T]) -> T:
    return validated(model, read_json(path, "a file of a BOP dataset"), path)
