"""Finding epochs and views: `epoch<e>/view<v>/`, or `epoch<e>/nms_poses_view<v>.txt`."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input

TEXT_HINT = '. To read the text files, pass --nms, or format = "text" in a suite'

_EPOCH = r"epoch(\d{1,18})"


class View(NamedTuple):
    """One epoch's predictions from one viewpoint. `source` is their folder or their file."""

    epoch: int
    number: int
    source: Path


def has_epochs(folder: Path) -> bool:
    return folder.is_dir() and any(re.fullmatch(_EPOCH, own.name) for own in list_folder(folder))


def find_epochs(folder: Path) -> dict[int, Path]:
    """Epoch folders by number, in the order of their names."""
    if epochs := _numbered(filter(Path.is_dir, list_folder(folder)), _EPOCH):
        return {epoch: folder / f"epoch{digits}" for epoch, digits in epochs.items()}
    raise bad_input(folder, "no epoch", "folders with names like epoch1")


def find_views(epoch: int, folder: Path, format: str) -> list[View]:
    """An epoch's views in the order of their names. A text view needs no folder of its own."""
    views = _numbered(filter(Path.is_dir, list_folder(folder)), r"view(\d{1,18})")
    texts = _numbered(list_folder(folder), r"nms_poses_view(\d{1,18})\.txt")
    names = {n: f"view{digits}" for n, digits in views.items()}
    like = f"files like view0/<shape>.npz{TEXT_HINT if texts else ''}"
    if format == "text":
        views, like = texts | views, "files with names like nms_poses_view0.txt"
        names = {n: f"nms_poses_view{texts.get(n, n)}.txt" for n in views}
    if not views:
        raise bad_input(folder, "no view", like)
    return [View(epoch, n, folder / names[n]) for n in sorted(views, key=views.__getitem__)]


def _numbered(entries: Iterable[Path], pattern: str) -> dict[int, str]:
    """The digits in each name that fits, by their value."""
    found: dict[int, str] = {}
    for entry in entries:
        if fit := re.fullmatch(pattern, entry.name):
            if int(fit[1]) in found:
                raise bad_input(entry, f"the number {int(fit[1])} a second time", "one name for it")
            found[int(fit[1])] = fit[1]
    return found
