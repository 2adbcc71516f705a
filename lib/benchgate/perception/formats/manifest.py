"""Manifests: cameras, frames and labels, for one object or several."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from benchgate.io.files import plain_name, read_text
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.perception.data import Dataset, Frame, Label, View
from benchgate.perception.formats.images import MAX_DISTANCE_M, MAX_PIXELS
from benchgate.perception.geometry.camera import Camera

MAX_MANIFEST_BYTES = 64 * 2**20
MAX_FRAMES = 100_000

_Number = Annotated[float, Field(strict=True, gt=-1e9, lt=1e9)]
_Triple = tuple[_Number, _Number, _Number]
_File = Annotated[str, Field(pattern=r"^[^\x00]+$")]


class _Part(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Camera(_Part):
    f: Annotated[_Number, Field(ge=1)]
    cx: _Number
    cy: _Number
    cam_pos: _Triple
    R_cw: tuple[_Triple, _Triple, _Triple]
    width: Annotated[int, Field(ge=8)]
    height: Annotated[int, Field(ge=8)]

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        check_limit("an image", self.width * self.height, MAX_PIXELS, "pixels")
        matrix = np.array(self.R_cw)
        if not np.allclose(matrix.T @ matrix, np.eye(3), atol=2e-3) or np.linalg.det(matrix) < 0:
            raise ValueError("R_cw is not a rotation matrix")
        return self


class _Label(_Part):
    gt_xyz: _Triple | None = None
    gt_uv: tuple[_Number, _Number] | None = None
    gt_yaw_deg: _Number | None = None
    gt_mask: _File | None = None


class _Frame(_Label):
    png: _File
    views: dict[str, _File] = {}
    gt_depth_map: _File | None = None
    objects: dict[str, _Label] = {}


class _Object(_Part):
    name: str
    prompt: str


class _Manifest(_Part):
    camera: _Camera
    views: dict[str, _Camera] = {}
    objects: list[_Object] = []
    map_unit_m: Annotated[_Number, Field(gt=0)] | None = None
    frames: Annotated[list[_Frame], Field(min_length=1)]


def read_manifest(path: Path) -> Dataset:
    parsed = _parse(path)
    cameras = {name: Camera(**dict(view)) for name, view in parsed.views.items()}
    camera = Camera(**dict(parsed.camera))
    _refuse_repeats([plain_name(thing.name, path) for thing in parsed.objects], path, "object")
    prompts = {thing.name: thing.prompt for thing in parsed.objects}
    frames = []
    for index, (frame, name) in enumerate(zip(parsed.frames, _ids(parsed, path), strict=True)):
        where = f"{path}, frame {index}"
        for listed, known in ((frame.objects, prompts), (frame.views, cameras)):
            for unknown in sorted(listed.keys() - known.keys()):
                raise bad_input(where, repr(unknown), f"a name from the top level: {list(known)}")
        views = [View(_beside(path, frame.png), camera)]
        views += [View(_beside(path, frame.views[n]), cameras[n]) for n in sorted(frame.views)]
        labels: dict[str | None, Label] = {
            thing: _label(label, camera, path, f"{where}, {thing}")
            for thing, label in frame.objects.items()
        }
        if not prompts:
            labels[None] = _label(frame, camera, path, where)
        true_depth = _beside(path, frame.gt_depth_map) if frame.gt_depth_map else None
        frames.append(Frame(name, views, labels, true_depth))
    return Dataset(path, prompts, frames, parsed.map_unit_m)


def _parse(path: Path) -> _Manifest:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            _refuse_repeats([key for key, _ in pairs], path, "key")
        return table

    text = read_text(path, MAX_MANIFEST_BYTES)
    try:
        document = json.loads(text, object_pairs_hook=distinct)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise bad_input(path, f"text that is not JSON ({error})", "a manifest") from None
    if not isinstance(document, dict):
        raise bad_input(path, f"a JSON {type(document).__name__}", "`camera` and `frames`")
    if isinstance(document.get("frames"), list):
        check_limit(path, len(document["frames"]), MAX_FRAMES, "frames")
    try:
        return _Manifest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])[1:]
        found = "nothing" if first["type"] == "missing" else f"{first['input']!r:.60}"
        problem = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{path}, {place}: found {found}; {problem}") from None


def _label(parsed: _Label, camera: Camera, path: Path, where: str) -> Label:
    if parsed.gt_xyz is None:
        raise bad_input(where, "no gt_xyz", "the object's centre in metres")
    centre_m = np.array(parsed.gt_xyz)
    projected, depth_m = camera.project(centre_m)
    if abs(depth_m) > MAX_DISTANCE_M:
        raise bad_input(where, f"gt_xyz {abs(depth_m):,.0f} m away", "metres, not millimetres")
    if depth_m < 1e-3:
        expected = "metres, and a camera that looks along -z (for OpenCV's axes negate the last "
        raise bad_input(where, "gt_xyz behind the camera", expected + "two columns of R_cw)")
    uv = projected if parsed.gt_uv is None else np.array(parsed.gt_uv)
    if (gap_px := np.linalg.norm(uv - projected)) > 0.01 * np.hypot(*camera.shape):
        found = f"gt_uv {gap_px:,.1f} px from the projection of gt_xyz"
        raise bad_input(where, found, "them to agree: check the camera, and that units are metres")
    mask = _beside(path, parsed.gt_mask) if parsed.gt_mask else None
    return Label(centre_m, uv, parsed.gt_yaw_deg, mask)


def _ids(parsed: _Manifest, path: Path) -> list[str]:
    """Images' names without the suffix, with their folders only where names repeat."""
    images = [PurePosixPath(frame.png.replace("\\", "/")) for frame in parsed.frames]
    stems = Counter(image.stem for image in images)
    ids = [i.stem if stems[i.stem] == 1 else str(i.parent / i.stem) for i in images]
    _refuse_repeats(ids, path, "image")
    return ids


def _refuse_repeats(names: Sequence[str], path: Path, noun: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise bad_input(path, f"the {noun} {name!r} {count} times", "it once")


def _beside(manifest: Path, name: str) -> Path:
    return manifest.parent / name.replace("\\", "/")
