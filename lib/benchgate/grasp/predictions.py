"""A folder of predictions: `epoch<e>/view<v>/<shape>.npz`, or `epoch<e>/nms_poses_view<v>.txt`."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchgate.grasp.dataset import SHAPE_LIST, Dataset
from benchgate.grasp.pose_list import read_pose_list
from benchgate.grasp.poses import MAX_GRASPS, NO_GRASPS, Grasps
from benchgate.grasp.suppression import survivors
from benchgate.io.arrays import load_npz
from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input, check_limit
from benchgate.model.wording import listing

Format = Literal["npz", "text"]

_KEYS = ("centers", "quaternions", "scores")


@dataclass(frozen=True)
class View:
    """One epoch's predictions from one viewpoint. `folder` is the epoch's."""

    epoch: int
    number: int
    folder: Path
    digits: str

    @property
    def npz_folder(self) -> Path:
        return self.folder / f"view{self.digits}"

    @property
    def pose_list(self) -> Path:
        """GPNet's name has no leading zeros, but one that repeats the folder's is found too."""
        padded = self.folder / f"nms_poses_view{self.digits}.txt"
        return padded if padded.exists() else self.folder / f"nms_poses_view{self.number}.txt"


@dataclass(frozen=True)
class Reading:
    """How prediction files are read. `suppress` applies GPNet's non-maximum suppression."""

    format: Format = "npz"
    leading_width: bool = False
    suppress: bool = False


def find_epochs(folder: Path) -> dict[int, Path]:
    """Epoch folders by number, in the order of their names."""
    entries = [entry for entry in list_folder(folder) if entry.is_dir()]
    epochs = _numbered(entries, r"epoch(\d{1,18})")
    if not epochs:
        raise bad_input(folder, "no epoch", "folders with names like epoch1")
    return {epoch: folder / f"epoch{digits}" for epoch, digits in epochs.items()}


def find_views(epoch: int, folder: Path, format: Format) -> list[View]:
    """An epoch's views in the order of their names. A text view needs no folder of its own."""
    entries = list_folder(folder)
    views = _numbered((entry for entry in entries if entry.is_dir()), r"view(\d{1,18})")
    texts = _numbered(entries, r"nms_poses_view(\d{1,18})\.txt")
    if format == "text":
        views = texts | views
    if not views:
        like = "files with names like nms_poses_view0.txt" if format == "text" else _npz_hint(texts)
        raise bad_input(folder, "no view", like)
    return [View(epoch, n, folder, views[n]) for n in sorted(views, key=views.__getitem__)]


def read_view(
    view: View, dataset: Dataset, reading: Reading
) -> tuple[dict[str, Grasps], list[str]]:
    """The ranked grasps of every listed shape, in the list's order, and notes for the user."""
    if reading.format == "text":
        source = view.pose_list
        found, notes = read_pose_list(source, leading_width=reading.leading_width)
        names = [shape for shape, grasps in found.items() if len(grasps)]
        if unsorted := [shape for shape, grasps in found.items() if not grasps.is_ranked()]:
            notes.append(f"{source.name} is not in order of score for {listing(unsorted)}; sorted.")
    else:
        source, notes = view.npz_folder, []
        names, found = _read_npz_folder(view, set(dataset.shapes), reading.suppress)

    if unlisted := sorted(set(names) - set(dataset.shapes)):
        if len(unlisted) == len(names):
            expected = f"some of those in {dataset.root / SHAPE_LIST}"
            raise bad_input(source, f"only the shapes {listing(unlisted)}", expected)
        notes.append(f"Ignored, as {SHAPE_LIST} does not list them: {listing(unlisted)}.")
    order = survivors if reading.suppress else Grasps.ranking
    listed = {shape: found.get(shape, NO_GRASPS) for shape in dataset.shapes}
    return {shape: grasps.take(order(grasps)) for shape, grasps in listed.items()}, notes


def read_npz(path: Path, widths: bool = False) -> Grasps:
    arrays = load_npz(path, (*_KEYS, "widths") if widths else _KEYS)
    if missing := [key for key in _KEYS if key not in arrays]:
        raise bad_input(path, f"no array {missing[0]!r}", "centers, quaternions and scores")
    centres, quaternions, scores = (arrays[key] for key in _KEYS)
    return Grasps.of(centres, quaternions, scores, arrays.get("widths"), path)


def _read_npz_folder(
    view: View, listed: Collection[str], widths: bool
) -> tuple[list[str], dict[str, Grasps]]:
    """The names of all the folder's shapes, and the grasps of the listed ones."""
    files = [file for file in list_folder(view.npz_folder) if file.suffix == ".npz"]
    if not files and view.pose_list.exists():
        raise bad_input(view.npz_folder, "no .npz file", _npz_hint([view.number]))
    found, count = {}, 0
    for file in files:
        if file.stem in listed:
            found[file.stem] = read_npz(file, widths)
            count += len(found[file.stem])
            check_limit(view.npz_folder, count, MAX_GRASPS, "grasps")
    return [file.stem for file in files], found


def _npz_hint(texts: Collection[int]) -> str:
    hint = '. To read the text files, pass --nms, or format = "text" in a suite' if texts else ""
    return f"files like view0/<shape>.npz{hint}"


def _numbered(entries: Iterable[Path], pattern: str) -> dict[int, str]:
    """The digits in each name that fits, by their value."""
    found: dict[int, str] = {}
    for entry in entries:
        if fit := re.fullmatch(pattern, entry.name):
            if int(fit[1]) in found:
                raise bad_input(entry, f"the number {int(fit[1])} a second time", "one name for it")
            found[int(fit[1])] = fit[1]
    return found
