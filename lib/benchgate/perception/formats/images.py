"""Frames and masks, from files and to them."""

import io
import struct
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from benchgate.io.files import read_bytes, unpacking
from benchgate.model.arrays import Bools
from benchgate.model.errors import bad_input, check_limit
from benchgate.perception.data import Box, Detection, Rgb
from benchgate.perception.geometry.camera import Camera

MAX_PIXELS = 50_000_000
MAX_DISTANCE_M = 100.0

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP")
_EXPECTED = "a PNG, JPEG, TIFF, BMP or WebP image"
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def read_frame(path: Path, shape: tuple[int, int] | None) -> Rgb:
    """An RGB image (H, W, 3), turned as its EXIF orientation says. Transparency is dropped."""
    image = open_image(path, shape)
    if image.mode.startswith(("I", "F")):
        raise bad_input(path, "a grey image of over 8 bits, like a depth map", "a colour frame")
    return np.asarray(image if image.mode == "RGB" else image.convert("RGBA").convert("RGB"))


def image_size(path: Path) -> tuple[int, int]:
    """The width and height, as `read_frame` gives them, from the header alone."""
    data = read_bytes(path)
    with unpacking(path, _EXPECTED), warnings.catch_warnings(action="ignore"):
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
        if image.format == "PNG" and b"eXIf" in data:  # which may come after the pixels
            return open_image(path).size
        return image.size[::-1] if _orientation(image) in {5, 6, 7, 8} else image.size


def read_mask(path: Path, shape: tuple[int, int]) -> Bools:
    """The pixels (H, W) that are not black. In a palette image, those whose index is not 0."""
    image = open_image(path, shape)
    single = len(image.getbands()) == 1
    values = np.asarray(image) if single else np.asarray(image.convert("RGB")).max(axis=2)
    mask: Bools = values != 0
    return mask


def mask_box(path: Path, camera: Camera) -> Box | None:
    """The box around a mask, or None if the mask is empty."""
    found = Detection.of_mask(read_mask(path, camera.shape))
    return found.box if found else None


def png_bytes(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(array).save(buffer, format="png")
    return buffer.getvalue()


def open_image(
    path: Path,
    shape: tuple[int, int] | None = None,
    formats: tuple[str, ...] = _FORMATS,
    expected: str = _EXPECTED,
) -> Image.Image:
    """An image, turned as `cv2.imread` turns it. Its size is checked before it is decoded."""
    data = read_bytes(path)
    with unpacking(path, expected), warnings.catch_warnings(action="ignore"):
        image: Image.Image = Image.open(io.BytesIO(data), formats=formats)
        check_limit(path, image.width * image.height, MAX_PIXELS, "pixels")
        orientation = 1
        if shape is None or sorted(image.size) == sorted(shape):
            image.verify()  # decoding alone does not check a PNG's checksums
            image = Image.open(io.BytesIO(data), formats=formats)
            image.load()
            orientation = _orientation(image)
    if orientation in _TURNS:
        image = image.transpose(_TURNS[orientation])
    if shape and image.size != shape[::-1]:
        turned = f" once turned by its EXIF orientation {orientation}" if orientation != 1 else ""
        found = f"{image.width}×{image.height} pixels{turned}"
        raise bad_input(path, found, f"the {shape[1]}×{shape[0]} that its camera or labels state")
    return image


def _orientation(image: Image.Image) -> int:
    exif = Image.Exif()
    with suppress(SyntaxError, struct.error):  # OpenCV passes over damaged EXIF too
        exif.load(image.info.get("exif", b""))  # getexif() would also heed XMP and text
    orientation: int = exif.get(ExifTags.Base.Orientation, 1)
    return orientation
