"""Contact-GraspNet's `predictions_<shape>.npz`, whose entries are pickled dictionaries."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.grasp.data import Grasps
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.frames import grasps_of
from benchgate.grasp.poses import MAX_GRASPS
from benchgate.io.files import MAX_FILE_BYTES, read_bytes, unpacking
from benchgate.model.errors import bad_input, check_limit

_KEYS = ("pred_grasps_cam", "scores")
_MULTIARRAY = ("numpy.core.multiarray", "numpy._core.multiarray")  # in numpy 1 and 2


class _Array:
    """A stand-in for an array while unpickling, so that numpy never acts on the file's state.

    Given that state, numpy can be made to allocate without limit, or to take bytes for pointers.
    """

    def __init__(self, *_: object) -> None:
        self.value: Any = None

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        if isinstance(data, list):
            [self.value] = data  # the dictionary, which numpy wraps in an array of no dimensions
        else:
            flat = np.frombuffer(data, kind.dtype)
            self.value = flat.reshape(shape, order="F" if fortran else "C")


class _Dtype:
    def __init__(self, code: str, *_: object) -> None:
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Unpickler(pickle.Unpickler):
    """An unpickler that admits only the four globals that numpy's own pickles name."""

    where: object

    def find_class(self, module: str, name: str) -> Any:
        if module == "numpy" and name in ("ndarray", "dtype"):
            return _Array if name == "ndarray" else _Dtype
        if module in _MULTIARRAY and name == "_reconstruct":
            return lambda *_: _Array()
        if module in _MULTIARRAY and name == "scalar":
            return lambda kind, data: np.frombuffer(data, kind.dtype).item()
        raise bad_input(self.where, f"a pickle that calls {module}.{name}", "numpy's arrays only")


def read_contact_graspnet(path: Path, shape: str, reading: Reading) -> Grasps:
    content = read_bytes(path)
    with (
        unpacking(path, "a file of Contact-GraspNet"),
        zipfile.ZipFile(io.BytesIO(content)) as file,
    ):
        poses, scores = (_segments(file, key, path) for key in _KEYS)
        if poses.keys() != scores.keys():
            raise bad_input(path, "scores for other segments than the poses", "the same ids")
    check_limit(path, sum(np.size(own) for own in poses.values()) // 16, MAX_GRASPS, "grasps")
    rows, ids = [np.empty((0, 8))], []
    for segment, matrices in poses.items():
        where = f"{path}, segment {segment:g}"
        own = grasps_of(matrices, where).having(where, scores=scores[segment])
        rows.append(np.c_[own.poses, own.scores])
        ids += [segment] * len(own)
    table = np.vstack(rows)
    grasps = reading.of_one_object(Grasps(table[:, :7], table[:, 7]), np.array(ids), path)
    return reading.convert(grasps, shape)


def _segments(archive: zipfile.ZipFile, key: str, path: Path) -> dict[float, Any]:
    if f"{key}.npy" not in archive.namelist():
        raise bad_input(path, f"no entry {key!r}", " and ".join(_KEYS))
    check_limit(
        path, archive.getinfo(f"{key}.npy").file_size, MAX_FILE_BYTES, "bytes once expanded"
    )
    stream = io.BytesIO(archive.read(f"{key}.npy"))
    np.lib.format.read_magic(stream)
    if not np.lib.format.read_array_header_1_0(stream)[2].hasobject:
        raise bad_input(f"{path}, {key}", "a plain array", "a dictionary by segment")
    unpickler = _Unpickler(stream)
    unpickler.where = f"{path}, {key}"
    segments = unpickler.load().value.items()
    return {float(id_): own.value if isinstance(own, _Array) else own for id_, own in segments}
