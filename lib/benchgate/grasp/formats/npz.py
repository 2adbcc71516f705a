"""A folder with one `<shape>.npz` for each shape, as GPNet saves them."""

from collections.abc import Collection
from pathlib import Path

from benchgate.grasp.data import NO_GRASPS, Grasps, Predictions
from benchgate.grasp.formats.layout import TEXT_HINT
from benchgate.grasp.poses import MAX_GRASPS
from benchgate.io.arrays import load_npz
from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input, check_limit

_KEYS = ("centers", "quaternions", "scores")


def read_view(folder: Path, listed: Collection[str], widths: bool) -> Predictions:
    """The files of shapes that are not listed are left unread."""
    found, count = {}, 0
    for file in list_folder(folder):
        if file.suffix == ".npz":
            found[file.stem] = read_npz(file, widths) if file.stem in listed else NO_GRASPS
            count += len(found[file.stem])
            check_limit(folder, count, MAX_GRASPS, "grasps")
    if not found and folder.with_name(f"nms_poses_{folder.name}.txt").exists():
        raise bad_input(folder, "no .npz file", f"files like view0/<shape>.npz{TEXT_HINT}")
    return Predictions(found)


def read_npz(path: Path, widths: bool = False) -> Grasps:
    arrays = load_npz(path, (*_KEYS, "widths") if widths else _KEYS)
    if missing := [key for key in _KEYS if key not in arrays]:
        raise bad_input(path, f"no array {missing[0]!r}", "centers, quaternions and scores")
    centres, quaternions, scores = (arrays[key] for key in _KEYS)
    return Grasps.of(centres, quaternions, scores, arrays.get("widths"), path)
