"""Folders with one file for each frame, and which file belongs to which."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input

MAPS = (".npy", ".png")
IMAGES = (".jpg", ".jpeg", ".png")

_DEEPEST = 6


def files_under(folder: Path, suffixes: Sequence[str], depth: int = _DEEPEST) -> Iterator[Path]:
    for path in list_folder(folder):
        if path.suffix.lower() in suffixes:
            yield path
        elif depth and path.is_dir():
            yield from files_under(path, suffixes, depth - 1)


def id_of(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


def paired(
    ids: Sequence[str],
    folder: Path,
    suffixes: Sequence[str],
    excluded: Collection[Path] = (),
    by_numbers: bool = True,
) -> list[Path]:
    """For each id, the file with that path under the folder.

    If some id has none, all are paired `by_numbers` in their paths, as `rgb_00050` is with
    `sync_depth_00050`, or else by name with the files at the top. The pairing must be one to one.
    """
    depth = _DEEPEST if by_numbers else max(name.count("/") for name in ids)
    files = {
        file: id_of(file, folder)
        for file in files_under(folder, suffixes, depth)
        if file not in excluded
    }

    def candidates(
        of_id: Callable[[str], object], of_file: Callable[[str], object]
    ) -> list[list[Path]]:
        present = defaultdict(list)
        for file, name in files.items():
            present[of_file(name)].append(file)
        return [present[of_id(name)] if of_id(name) else [] for name in ids]

    attempts = [candidates(str, str)]
    if not all(attempts[0]):
        attempts += [candidates(_numbers, _numbers)] if by_numbers else []
        attempts += [candidates(lambda name: name.rpartition("/")[2], str)]
    for attempt in attempts:
        if len({found[0] for found in attempt if len(found) == 1}) == len(ids):
            return [found[0] for found in attempt]
    nearest = max(attempts, key=lambda attempt: len({found[0] for found in attempt if found}))
    unpaired = (pair for pair in zip(ids, nearest, strict=True) if len(pair[1]) != 1)
    name, found = next(unpaired, (ids[attempts[0].index([])] if [] in attempts[0] else "", []))
    expected = f"one of {', '.join(name + suffix for suffix in suffixes)}; `frames` selects frames"
    raise bad_input(folder, " and ".join(f.name for f in found) or f"no file for {name}", expected)


def _numbers(name: str) -> tuple[str, ...]:
    """The numbers in a path, each once, as KITTI's images have their date twice and maps once."""
    return tuple(dict.fromkeys(re.findall(r"\d+", name)))
