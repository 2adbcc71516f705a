"""Depth maps in files: one reader for each format, and the check of their unit."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.io.arrays import load_npy, load_npz
from benchgate.io.files import read_bytes, unpacking
from benchgate.model.arrays import Floats, as_array
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.wording import listing
from benchgate.perception.data import DepthKind, DepthMap
from benchgate.perception.formats.images import MAX_DISTANCE_M, MAX_PIXELS, open_image
from benchgate.perception.geometry.camera import Camera

Array = NDArray[Any]

_BEARS_ON_DEPTH = re.compile("mask|valid|scale|shift|unit", re.IGNORECASE)


class PictureError(InputError):
    """A file holds colours or 8-bit greys, and no depths."""


def _picture(path: Path) -> PictureError:
    found = "a colour or 8-bit image, which is only a picture of depth"
    return PictureError(str(bad_input(path, found, f"depths in one of {', '.join(MAPS)}")))


def _npz(path: Path) -> Array:
    """The array `depth`, as Depth Pro names it, or else the only one."""
    arrays = load_npz(path)
    if "depth" not in arrays and len(arrays) != 1:
        raise bad_input(path, f"the arrays {listing(arrays)}", "a single one, or `depth`")
    if bearing := [name for name in arrays if _BEARS_ON_DEPTH.search(name)]:
        raise bad_input(path, f"the array {bearing[0]!r}", "it applied to the depth, and gone")
    return arrays.get("depth", next(iter(arrays.values())))


def _png_or_pfm(path: Path) -> Array:
    image = open_image(path, None, ("PNG", "JPEG", "PPM"), "a PNG, or a PFM of one channel")
    if not image.mode.startswith(("I", "F")):
        raise _picture(path)
    return np.asarray(image)


def _tiff(path: Path) -> Array:
    import tifffile

    with unpacking(path, "a TIFF file"), tifffile.TiffFile(io.BytesIO(read_bytes(path))) as file:
        series = file.series[0]
        if series.dtype.itemsize == 1:
            raise _picture(path)
        check_limit(path, series.size, MAX_PIXELS, "pixels")
        array: Array = series.asarray()
        return array


def _exr(path: Path) -> Array:
    """The channel named Z or depth, or else the one that R, G and B repeat, as in Blender."""
    import OpenEXR

    data = read_bytes(path)
    with unpacking(path, "an OpenEXR file"):
        for part in OpenEXR.File(io.BytesIO(data), header_only=True).parts:
            low, high = np.array(part.header["dataWindow"], dtype=np.int64)
            check_limit(path, int(np.prod(high - low + 1)), MAX_PIXELS, "pixels")
        parts = OpenEXR.File(io.BytesIO(data), separate_channels=True).parts
        channels = {name: one.pixels for part in parts for name, one in part.channels.items()}
        named = [name for name in channels if re.search("^z$|depth", name, re.IGNORECASE)]
        first, *others = (channels[n] for n in named or channels if not re.search(r"\bA$", n))
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        raise bad_input(path, f"the channels {listing(channels)}, which differ", "one, or `Z`")
    array: Array = first
    return array


_READERS: dict[str, Callable[[Path], Array]] = {
    ".npy": load_npy,
    ".npz": _npz,
    ".png": _png_or_pfm,
    ".tif": _tiff,
    ".tiff": _tiff,
    ".exr": _exr,
    ".pfm": _png_or_pfm,
}
MAPS = tuple(_READERS)


def read_stored(path: Path, camera: Camera | None = None) -> Array:
    """The values (H, W) of a map, as stored."""
    array = as_array(_READERS.get(path.suffix.lower(), _png_or_pfm)(path), str(path)).squeeze()
    if array.ndim != 2 or (camera and array.shape != camera.shape):
        expected = f"the camera's {camera.shape}" if camera else "(height, width)"
        raise bad_input(path, f"a map of shape {array.shape}", expected)
    return array


def is_picture(path: Path) -> bool:
    try:
        read_stored(path)
    except InputError as error:
        return isinstance(error, PictureError)
    return False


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


def check_metres(
    depth_m: Floats, where: object, expected: str, limit_m: float = MAX_DISTANCE_M
) -> None:
    """Refuse depths that are mostly too great to be in metres.

    A renderer gives its far plane where a ray hits nothing, so the greatest depth does not count.
    """
    near, beyond = np.count_nonzero(depth_m <= limit_m), depth_m[depth_m > limit_m]
    if len(beyond) > near and (not near or np.sum(beyond < 0.999 * beyond.max()) > near):
        raise bad_input(where, f"a median depth of {np.nanmedian(depth_m):,.0f} m", expected)
