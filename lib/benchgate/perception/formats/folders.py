"""Folders with one file for each frame, and which file belongs to which."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath

from benchgate.io.documents import refuse_repeats
from benchgate.io.files import list_folder
from benchgate.model.errors import bad_input, check_limit
from benchgate.perception.formats.maps import MAPS, is_picture

MAX_FRAMES = 100_000
IMAGES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")

_DEEPEST = 6
# Words by which tools tell the files of one frame apart, as in NAME_raw_depth_meter.npy.
_ROLES = {"raw", "depth", "meter", "metric", "pred", "gt", "rgb", "color", "colour"}


def files_under(folder: Path, suffixes: Sequence[str], depth: int = _DEEPEST) -> Iterator[Path]:
    for path in list_folder(folder):
        if path.suffix.lower() in suffixes:
            yield path
        elif depth and path.is_dir():
            yield from files_under(path, suffixes, depth - 1)


def id_of(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


def frame_ids(images: Sequence[str], source: Path) -> list[str]:
    """Images' names without the suffix, with their folders only where names repeat."""
    check_limit(source, len(images), MAX_FRAMES, "frames")
    paths = [PurePosixPath(image.replace("\\", "/")) for image in images]
    stems = Counter(path.stem for path in paths)
    ids = [path.stem if stems[path.stem] == 1 else str(path.parent / path.stem) for path in paths]
    refuse_repeats(ids, source, "image")
    return ids


def maps_among(files: Iterable[Path]) -> dict[Path, Path | None]:
    """The depth maps among some files, each with any NAME_mask or NAME_valid beside it.

    A picture gives way to a map of the same frame. One that has none is kept, to be refused.
    """
    files = list(files)
    stems, masks = {file.with_suffix("") for file in files}, {}
    by_frame = defaultdict(list)
    for file in files:
        masked = re.fullmatch(r"(.+)_(mask|valid)", file.stem)
        if masked and file.with_name(masked[1]) in stems:
            masks[file.with_name(masked[1])] = file
        else:
            by_frame[file.parent, bare(file.stem)].append(file)
    maps = []
    for rivals in by_frame.values():
        pictures = [
            f for f in rivals if len(rivals) > 1 and f.suffix.lower() in IMAGES and is_picture(f)
        ]
        maps += [file for file in rivals if file not in pictures] or rivals
    return {file: masks.get(file.with_suffix("")) for file in maps}


def paired(
    ids: Sequence[str],
    folder: Path,
    suffixes: Sequence[str],
    excluded: Collection[Path] = (),
    by_numbers: bool = True,
) -> list[Path]:
    """For each id, the file with that path under the folder.

    If some id has none, all are paired without words such as `depth` in their names; or
    `by_numbers` in their paths, as `rgb_00050` is with `sync_depth_50`; or by name with the files
    at the top. The pairing must be one to one.
    """
    depth = _DEEPEST if by_numbers else max(name.count("/") for name in ids)
    listed = [file for file in files_under(folder, suffixes, depth) if file not in excluded]
    files = {f: id_of(f, folder) for f in (maps_among(listed) if suffixes == MAPS else listed)}

    def candidates(
        of_id: Callable[[str], object], of_file: Callable[[str], object]
    ) -> list[list[Path]]:
        present = defaultdict(list)
        for file, name in files.items():
            present[of_file(name)].append(file)
        return [present[of_id(name)] if of_id(name) else [] for name in ids]

    attempts = [candidates(str, str)]
    if not all(attempts[0]):
        keys = (bare, _distinct_numbers, _numbers) if by_numbers else (bare,)
        attempts += [candidates(key, key) for key in keys]
        attempts += [candidates(_name, str), candidates(lambda name: bare(_name(name)), bare)]
    for attempt in attempts:
        if len({found[0] for found in attempt if len(found) == 1}) == len(ids):
            return [found[0] for found in attempt]
    nearest = max(attempts, key=lambda attempt: len({found[0] for found in attempt if found}))
    unpaired = (pair for pair in zip(ids, nearest, strict=True) if len(pair[1]) != 1)
    name, found = next(unpaired, (ids[attempts[0].index([])] if [] in attempts[0] else "", []))
    expected = f"one named like it, ending in {', '.join(suffixes)}; `frames` selects frames"
    raise bad_input(folder, " and ".join(f.name for f in found) or f"no file for {name}", expected)


def _name(path: str) -> str:
    return path.rpartition("/")[2]


def bare(path: str) -> str:
    """A path without the words of its name that give the file's role."""
    words = [word for word in re.split(r"[_.-]", _name(path)) if word.lower() not in _ROLES]
    return path.removesuffix(_name(path)) + "_".join(words)


def _numbers(path: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", path)))


def _distinct_numbers(path: str) -> tuple[str, ...]:
    """The numbers in a path, each once, as KITTI's images have their date twice and maps once."""
    return tuple(dict.fromkeys(re.findall(r"\d+", path)))
