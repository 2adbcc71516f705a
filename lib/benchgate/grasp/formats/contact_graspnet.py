"""Contact-GraspNet's `predictions_<shape>.npz`, whose entries are pickled dictionaries."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.grasp.data import Grasps
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.frames import grasps_of
from benchgate.grasp.poses import MAX_GRASPS
from benchgate.io.files import MAX_FILE_BYTES, read_bytes, unpacking
from benchgate.io.pickles import load_pickle
from benchgate.model.errors import bad_input, check_limit

_KEYS = ("pred_grasps_cam", "scores")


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
    return {float(id_): own for id_, own in load_pickle(stream, f"{path}, {key}").items()}
