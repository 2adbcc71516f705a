"""Frames, masks and depth maps, from files and to them."""

import io
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from benchgate.io.arrays import load_npy
from benchgate.io.files import read_bytes, unpacking
from benchgate.model.arrays import Bools, Floats, as_array
from benchgate.model.errors import bad_input
from benchgate.perception.data import DepthKind, DepthMap, Rgb
from benchgate.perception.geometry.camera import Camera

MAX_PIXELS = 50_000_000
MAX_DISTANCE_M = 100.0

_SIXTEEN_BIT = {"I", "I;16"}


def read_frame(path: Path, camera: Camera) -> Rgb:
    """An RGB image (H, W, 3). Transparency is dropped, and the pixels are taken as stored."""
    image = _open(path, camera)
    if image.mode in _SIXTEEN_BIT:
        raise bad_input(path, "a 16-bit grey image, like a depth map", "a colour frame")
    return np.asarray(image if image.mode == "RGB" else image.convert("RGBA").convert("RGB"))


def read_mask(path: Path, camera: Camera) -> Bools:
    """The pixels (H, W) that are not black. In a palette image, those whose index is not 0."""
    image = _open(path, camera)
    single = len(image.getbands()) == 1
    values = np.asarray(image) if single else np.asarray(image.convert("RGB")).max(axis=2)
    mask: Bools = values != 0
    return mask


def read_depth(path: Path, camera: Camera, unit_m: float | None, kind: DepthKind) -> DepthMap:
    """A `.npy` file or a 16-bit PNG. `unit_m` is what a stored 1 stands for."""
    if path.suffix.lower() == ".npy":
        array = as_array(load_npy(path), str(path)).squeeze()
        if array.shape != camera.shape:
            raise bad_input(path, f"a map of shape {array.shape}", f"the camera's {camera.shape}")
    else:
        image = _open(path, camera)
        if image.mode not in _SIXTEEN_BIT:
            found = f"an 8-bit image (mode {image.mode}), which is only a picture of depth"
            raise bad_input(path, found, "a 16-bit grey PNG or a .npy file")
        array = np.asarray(image)
    if unit_m is None and array.dtype.kind != "f" and kind != "relative":
        raise bad_input(path, "whole numbers of no stated unit", "map_unit_m (0.001 for mm)")
    with np.errstate(all="ignore"):
        depth = DepthMap.declared(array.astype(np.float64) * (unit_m or 1.0), kind, camera)
    if not depth.relative:
        check_metres(depth.values, path, "metres: for millimetres set map_unit_m = 0.001")
    return depth


def check_metres(depth_m: Floats, where: object, expected: str) -> None:
    if (depth_m > MAX_DISTANCE_M).sum() > (depth_m <= MAX_DISTANCE_M).sum():
        raise bad_input(where, f"a median depth of {np.nanmedian(depth_m):,.0f} m", expected)


def png_bytes(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, format="png")
    return buffer.getvalue()


def _open(path: Path, camera: Camera) -> Image.Image:
    """The size is checked from the header, before anything is decoded."""
    data, formats = read_bytes(path), ("PNG", "JPEG")
    with (
        unpacking(path, "a PNG or JPEG image"),
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
    ):
        image = Image.open(io.BytesIO(data), formats=formats)
        if image.size != (camera.width, camera.height):
            found = f"{image.width}×{image.height} pixels"
            raise bad_input(path, found, f"the camera's {camera.width}×{camera.height}")
        image.verify()  # decoding alone does not check a PNG's checksums
        image = Image.open(io.BytesIO(data), formats=formats)
        image.load()
    return image
