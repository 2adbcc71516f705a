"""Manifests: cameras, frames and labels, for one object or several."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from benchgate.io.documents import read_json, refuse_repeats, validated
from benchgate.io.files import plain_name
from benchgate.model.errors import bad_input, check_limit
from benchgate.model.wording import listing
from benchgate.perception.data import Dataset, Frame, Label, Recording, Traits, View
from benchgate.perception.formats.cameras import PlacedCamera, is_rotation
from benchgate.perception.formats.folders import MAX_FRAMES, frame_ids
from benchgate.perception.formats.images import MAX_DISTANCE_M
from benchgate.perception.formats.keys import FileName, Number, Part, Triple, beside
from benchgate.perception.geometry.camera import Camera

MANIFEST_HAS = Traits(centres=True, floor=True, words=True)
MAX_MANIFEST_BYTES = 64 * 2**20


class _Label(Part):
    harmless = frozenset({"gt_depth_m"})  # it follows from gt_xyz

    gt_xyz: Triple | None = None
    gt_uv: tuple[Number, Number] | None = None
    gt_yaw_deg: Number | None = None
    gt_rotation: tuple[Triple, Triple, Triple] | None = None
    gt_mask: FileName | None = None
    gt_box: tuple[Number, Number, Number, Number] | None = None


class _Frame(_Label):
    png: FileName
    camera: PlacedCamera | None = None
    views: dict[str, FileName] = Field(default={})
    depth: FileName | None = None
    gt_depth_map: FileName | None = None
    image_id: Annotated[int, Field(strict=True)] | str | None = None
    objects: dict[str, _Label] = Field(default={})


class _Object(Part):
    name: str
    prompt: str
    category_id: int | None = None


class _Manifest(Part):
    camera: PlacedCamera | None = None
    views: dict[str, PlacedCamera] = Field(default={})
    objects: list[_Object] = Field(default=[])
    category_id: int | None = None
    units: Literal["m", "metres", "meters"] = "m"
    map_unit_m: Annotated[Number, Field(gt=0)] | None = None
    frames: Annotated[list[_Frame], Field(min_length=1)]


def read_manifest(path: Path) -> Dataset:
    parsed, read_once = _parse(path), {}

    def camera_of(table: PlacedCamera | None, where: str) -> Camera:
        if table is None:
            raise bad_input(where, "no camera", "a `camera` in the frame or at the top level")
        key = table.model_dump_json(
            exclude={"cam_pos", "R_cw", "camera_to_world", "world_to_camera"}
        )
        if key not in read_once:
            read_once[key] = table.calibrated(path.parent)
        return table.camera(read_once[key], where)

    def recording(name: str | None) -> Recording | None:
        return Recording(beside(path.parent, name), parsed.map_unit_m) if name else None

    shared = parsed.camera and camera_of(parsed.camera, f"{path}, camera")
    cameras = {name: camera_of(view, f"{path}, {name}") for name, view in parsed.views.items()}
    refuse_repeats([plain_name(thing.name, path) for thing in parsed.objects], path, "object")
    kinds = {thing.name: thing.prompt for thing in parsed.objects}
    frames, ids = [], frame_ids([frame.png for frame in parsed.frames], path)
    for index, (frame, name) in enumerate(zip(parsed.frames, ids, strict=True)):
        where = f"{path}, frame {index}"
        for listed, known in ((frame.objects, kinds), (frame.views, cameras)):
            if unknown := sorted(listed.keys() - known.keys()):
                raise bad_input(where, repr(unknown[0]), f"a name from the top level: {[*known]}")
        camera = shared if shared and not frame.camera else camera_of(frame.camera, where)
        views = [View(beside(path.parent, frame.png), camera)]
        views += [
            View(beside(path.parent, frame.views[n]), cameras[n]) for n in sorted(frame.views)
        ]
        label = functools.partial(_label, camera, path.parent, kinds)
        labels: dict[str | None, Label] = {
            thing: label(thing, one, f"{where}, {thing}") for thing, one in frame.objects.items()
        }
        labels = labels if kinds else {None: label(None, frame, where)}
        number = index if frame.image_id is None else frame.image_id
        maps = recording(frame.gt_depth_map), recording(frame.depth)
        frames.append(Frame(name, number, views, labels, *maps))
    return Dataset(
        *(path, MANIFEST_HAS, kinds, frames, _categories(parsed, path)),
        counts_frames=all(frame.image_id is None for frame in parsed.frames),
        counts_kinds=any(thing.category_id is None for thing in parsed.objects),
        notes=_box_notes(frames),
    )


def _box_notes(frames: Sequence[Frame]) -> list[str]:
    """A note on boxes that miss their object's pixel, as [x, y, width, height] often does."""

    def misses(label: Label, camera: Camera) -> bool:
        uv = np.clip(label.uv, 0, camera.shape[::-1])  # a box is cut to the image
        return bool(label.box and np.abs(uv - uv.clip(label.box[:2], label.box[2:])).max() > 1)

    doubted = [f.id for f in frames if any(misses(x, f.views[0].camera) for x in f.labels.values())]
    found = f"gt_box does not hold the projection of gt_xyz in {listing(doubted)}"
    return [f"{found}: is it [left, top, right, bottom], in pixels?"] if doubted else []


def _parse(path: Path) -> _Manifest:
    document = read_json(path, "a manifest", MAX_MANIFEST_BYTES)
    if not isinstance(document, dict):
        raise bad_input(path, f"a JSON {type(document).__name__}", "`camera` and `frames`")
    if isinstance(document.get("frames"), list):
        check_limit(path, len(document["frames"]), MAX_FRAMES, "frames")
    return validated(_Manifest, document, path)


def _label(
    camera: Camera,
    folder: Path,
    kinds: Mapping[str, str],
    name: str | None,
    parsed: _Label,
    where: str,
) -> Label:
    if parsed.gt_xyz is None:
        raise bad_input(where, "no gt_xyz", "the object's centre in metres")
    centre_m = np.array(parsed.gt_xyz)
    projected, depth_m = camera.project(centre_m)
    if abs(depth_m) > MAX_DISTANCE_M:
        raise bad_input(where, f"gt_xyz {abs(depth_m):,.0f} m away", "metres, not millimetres")
    if depth_m < 1e-3:
        expected = "metres, and an R_cw that looks along -z (for OpenCV's axes give the pose as "
        raise bad_input(where, "gt_xyz behind the camera", expected + "camera_to_world)")
    if not np.isfinite(projected).all():
        raise bad_input(where, "gt_xyz beyond the reach of the lens model", "a point in view")
    uv = projected if parsed.gt_uv is None else np.array(parsed.gt_uv)
    if (gap_px := np.linalg.norm(uv - projected)) > 0.01 * np.hypot(*camera.shape):
        found = f"gt_uv {gap_px:,.1f} px from the projection of gt_xyz"
        raise bad_input(where, found, "them to agree: check the camera, and that units are metres")
    if parsed.gt_rotation and not is_rotation(parsed.gt_rotation):
        raise bad_input(where, f"the gt_rotation {parsed.gt_rotation}", "a rotation matrix")
    if (box := parsed.gt_box) and not (box[0] < box[2] and box[1] < box[3]):
        raise bad_input(where, f"the gt_box {list(box)}", "[left, top, right, bottom]")
    return Label(
        centre_m,
        uv,
        name,
        "" if name is None else kinds[name],
        parsed.gt_yaw_deg,
        np.array(parsed.gt_rotation) if parsed.gt_rotation else None,
        beside(folder, parsed.gt_mask) if parsed.gt_mask else None,
        box,
    )


def _categories(parsed: _Manifest, path: Path) -> dict[int, str]:
    """Each category number's kind. By default objects count from 1, and a lone one takes any."""
    if not parsed.objects:
        return {} if parsed.category_id is None else {parsed.category_id: ""}
    pairs = {
        (place if thing.category_id is None else thing.category_id, thing.prompt)
        for place, thing in enumerate(parsed.objects, 1)
    }
    refuse_repeats([number for number, _ in pairs], path, "category_id")
    return dict(pairs)
