"""Frames, masks and depth maps, from files and to them."""

import io
import struct
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from benchgate.io.arrays import load_npy
from benchgate.io.files import read_bytes, unpacking
from benchgate.model.arrays import Bools, Floats, as_array
from benchgate.model.errors import bad_input, check_limit
from benchgate.perception.data import Box, DepthKind, DepthMap, Detection, Rgb
from benchgate.perception.geometry.camera import Camera

MAX_PIXELS = 50_000_000
MAX_DISTANCE_M = 100.0

_FORMATS = ("PNG", "JPEG")
_SIXTEEN_BIT = {"I", "I;16"}
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_frame(path: Path, camera: Camera | None) -> Rgb:
    """An RGB image (H, W, 3), turned as its EXIF orientation says. Transparency is dropped."""
    image = _open(path, camera)
    if image.mode in _SIXTEEN_BIT:
        raise bad_input(path, "a 16-bit grey image, like a depth map", "a colour frame")
    return np.asarray(image if image.mode == "RGB" else image.convert("RGBA").convert("RGB"))


def image_size(path: Path) -> tuple[int, int]:
    """The width and height, as `read_frame` gives them."""
    return _open(path, None).size


def read_mask(path: Path, camera: Camera) -> Bools:
    """The pixels (H, W) that are not black. In a palette image, those whose index is not 0."""
    image = _open(path, camera)
    single = len(image.getbands()) == 1
    values = np.asarray(image) if single else np.asarray(image.convert("RGB")).max(axis=2)
    mask: Bools = values != 0
    return mask


def mask_box(path: Path, camera: Camera) -> Box | None:
    """The box around a mask, or None if the mask is empty."""
    found = Detection.of_mask(read_mask(path, camera))
    return found.box if found else None


def read_stored(path: Path, camera: Camera | None = None) -> NDArray[Any]:
    """The values (H, W) of a `.npy` file or a 16-bit PNG, as stored."""
    if path.suffix.lower() != ".npy":
        image = _open(path, camera)
        if image.mode not in _SIXTEEN_BIT:
            found = f"an 8-bit image (mode {image.mode}), which is only a picture of depth"
            raise bad_input(path, found, "a 16-bit grey PNG or a .npy file")
        return np.asarray(image)
    array = as_array(load_npy(path), str(path)).squeeze()
    if array.ndim != 2 or (camera and array.shape != camera.shape):
        expected = f"the camera's {camera.shape}" if camera else "(height, width)"
        raise bad_input(path, f"a map of shape {array.shape}", expected)
    return array


def read_depth(
    path: Path, camera: Camera | None, unit_m: float | None, kind: DepthKind, metric: bool = True
) -> DepthMap:
    """A saved map, whose stored 1 stands for `unit_m`. Its scale is checked only if `metric`."""
    array, metric = read_stored(path, camera), metric and kind != "relative"
    if metric and unit_m is None and array.dtype.kind != "f":
        raise bad_input(path, "whole numbers of no stated unit", "map_unit_m (0.001 for mm)")
    depth = DepthMap.declared(array, kind, camera, unit_m or 1.0)
    if metric:
        check_metres(depth.values, path, "metres: for millimetres set map_unit_m = 0.001")
    return depth


def check_metres(depth_m: Floats, where: object, expected: str) -> None:
    """Refuse a map that is mostly too deep to be in metres."""
    if np.count_nonzero(depth_m > MAX_DISTANCE_M) > np.count_nonzero(depth_m <= MAX_DISTANCE_M):
        raise bad_input(where, f"a median depth of {np.nanmedian(depth_m):,.0f} m", expected)


def png_bytes(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, format="png")
    return buffer.getvalue()


def _open(path: Path, camera: Camera | None) -> Image.Image:
    """An image, turned as `cv2.imread` turns it. Its size is checked before it is decoded."""
    data, exif = read_bytes(path), Image.Exif()
    with unpacking(path, "a PNG or JPEG image"), warnings.catch_warnings(action="ignore"):
        image: Image.Image = Image.open(io.BytesIO(data), formats=_FORMATS)
        check_limit(path, image.width * image.height, MAX_PIXELS, "pixels")
        if camera is None or sorted(image.size) == sorted(camera.shape):
            image.verify()  # decoding alone does not check a PNG's checksums
            image = Image.open(io.BytesIO(data), formats=_FORMATS)
            image.load()
            with suppress(SyntaxError, struct.error):  # OpenCV passes over damaged EXIF too
                exif.load(image.info.get("exif", b""))  # getexif() would also heed XMP and text
        orientation = exif.get(ExifTags.Base.Orientation, 1)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    if camera and image.size != (camera.width, camera.height):
        turned = f" once turned by its EXIF orientation {orientation}" if orientation != 1 else ""
        found = f"{image.width}×{image.height} pixels{turned}"
        raise bad_input(path, found, f"the camera's {camera.width}×{camera.height}")
    return image
