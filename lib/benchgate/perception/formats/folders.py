"""Folders with one file for each frame, and which file belongs to which."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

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
    loosely: bool = True,
) -> list[Path]:
    """For each id, the file with that path under the folder.

    Failing that for some id, all may be paired `loosely`: by the numbers in their paths, as
    `rgb_00050` is with `sync_depth_00050`, or by their names alone. Only one to one will do.
    """
    files = [file for file in files_under(folder, suffixes) if file not in excluded]
    rules: list[Callable[[str], object]] = [str, _numbers, lambda name: PurePosixPath(name).name]
    attempts = []
    for rule in rules:
        present = defaultdict(list)
        for file in files:
            present[rule(id_of(file, folder))].append(file)
        attempts.append([present[rule(name)] if rule(name) else [] for name in ids])
        chosen = [found[0] for found in attempts[-1] if len(found) == 1]
        if len(set(chosen)) == len(ids):
            return chosen
        if not loosely or all(attempts[0]):
            break
    name, found = next(pair for pair in zip(ids, attempts[0], strict=True) if len(pair[1]) != 1)
    for attempt in attempts[1:]:  # name a frame that no rule pairs, if there is one
        if not found and any(attempt):
            name = next((n for n, one in zip(ids, attempt, strict=True) if len(one) != 1), name)
            break
    expected = f"one of {', '.join(name + suffix for suffix in suffixes)}; `frames` selects frames"
    raise bad_input(folder, " and ".join(f.name for f in found) or f"no file for {name}", expected)


def _numbers(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\d+", name))
