"""Reading and writing `.npy` and `.npz` files. Nothing here unpickles."""

import io
import math
import zipfile
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.io.files import MAX_FILE_BYTES, read_bytes, replacing, unpacking
from benchgate.model.errors import bad_input, check_limit

MAX_EXPANDED_BYTES = 2 * 2**30


def load_npy(path: Path, limit_bytes: int = MAX_FILE_BYTES) -> NDArray[Any]:
    data = read_bytes(path, limit_bytes)
    with unpacking(path, "a .npy file"):
        return _parse_npy(data, path)


def load_npz(path: Path, keys: Collection[str] | None = None) -> dict[str, NDArray[Any]]:
    """The arrays of an `.npz` file. With `keys`, those of them that it has, and no others."""
    data = read_bytes(path)
    with unpacking(path, "a .npz file"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        named = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        wanted = {key: member for key, member in named.items() if keys is None or key in keys}
        expanded = sum(member.file_size for member in wanted.values())
        check_limit(path, expanded, MAX_EXPANDED_BYTES, "bytes once expanded")
        arrays = {}
        for key, member in wanted.items():
            with archive.open(member) as stream:
                arrays[key] = _parse_npy(stream.read(member.file_size), f"{path}, array {key!r}")
        return arrays


def npz_keys(path: Path) -> list[str]:
    """The names of an `.npz` file's arrays, without reading any."""
    with unpacking(path, "a .npz file"), zipfile.ZipFile(path) as archive:
        return [name.removesuffix(".npy") for name in archive.namelist()]


def save_npy(path: Path, array: NDArray[Any]) -> None:
    with replacing(path) as file:
        np.save(file, array, allow_pickle=False)


def pack_arrays(arrays: Iterable[Any]) -> bytes:
    """Arrays as one value for the cache."""
    stream = io.BytesIO()
    for array in arrays:
        np.save(stream, array, allow_pickle=False)
    return stream.getvalue()


def unpack_arrays(content: bytes) -> Iterator[Any]:
    stream = io.BytesIO(content)
    while stream.tell() < len(content):
        yield np.load(stream)


class NpyHeader(NamedTuple):
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]

    @classmethod
    def read(cls, stream: IO[bytes], where: object) -> "NpyHeader":
        """Read a `.npy` header, and leave the stream at the start of the data."""
        npy = np.lib.format
        first_version = npy.read_magic(stream) == (1, 0)
        read = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        header = cls(*read(stream))
        if header.dtype.hasobject:
            expected = "a plain array; pickles are never loaded"
            raise bad_input(where, "pickled Python objects", expected)
        return header

    def check_size(self, present_bytes: int, where: object) -> None:
        """Refuse data of another size than the header claims, which numpy would allocate."""
        declared = math.prod(self.shape) * self.dtype.itemsize
        if declared != present_bytes:
            expected = f"{declared:,} for shape {self.shape}"
            raise bad_input(where, f"{present_bytes:,} bytes of data", expected)


def _parse_npy(data: bytes, where: object) -> NDArray[Any]:
    stream = io.BytesIO(data)
    header = NpyHeader.read(stream, where)
    header.check_size(len(data) - stream.tell(), where)
    order: Literal["C", "F"] = "F" if header.fortran_order else "C"
    return np.ndarray(header.shape, header.dtype, bytearray(data[stream.tell() :]), order=order)
