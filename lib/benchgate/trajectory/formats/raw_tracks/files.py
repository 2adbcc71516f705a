"""Finds the file of a sequence's raw tracks."""

import glob
from itertools import chain
from pathlib import Path

from benchgate.io.files import is_clutter, read_bytes
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.model.wording import listing
from benchgate.trajectory.datasets import DATASETS, Split, dataset_of, is_part, is_sdd, names_of
from benchgate.trajectory.formats.columns import SUFFIXES, TABLE_OR_TRAJNET
from benchgate.trajectory.formats.raw_tracks.recording import read_tracks
from benchgate.trajectory.formats.raw_tracks.table import MAX_TRACKS_BYTES
from benchgate.trajectory.settings import Settings

_DEPTHS = ("", "*/", "*/*/")


def find_tracks(root: Path, sequence: str, split: Split = "test") -> Path | None:
    """A sequence's tracks: `root` if it is a file, or else the nearest file of that name.

    For training or validation, the file's name or its folder must say so.
    """

    def in_split(path: Path) -> bool:
        return is_part(path.stem, split) or path.absolute().parent.name == split

    if root.is_file():
        return root if in_split(root) else None
    for name in [
        *([] if is_part(sequence, split) else [f"{sequence}_{split}"]),
        *names_of(sequence),
    ]:
        for depth in _DEPTHS:
            named = _files(root, depth, glob.escape(name))
            found = [path for path in named if path.stem == name and in_split(path)]
            found = [path for path in found if path.parent.name == split] or found
            if found[1:] and len({digest(read_bytes(p, MAX_TRACKS_BYTES)) for p in found}) > 1:
                raise bad_input(root, f"different tracks for {sequence} in {listing(found)}", "one")
            if found:
                return found[0]
    place, _, number = sequence.rpartition("_")
    videos = (root.glob(f"{depth}{place}/video{number}/annotations.txt") for depth in _DEPTHS)
    is_video = is_sdd(sequence) and is_part(sequence, split)
    return next(chain.from_iterable(videos), None) if is_video else None


def require_tracks(root: Path, sequence: str, split: Split = "test") -> Path:
    path = find_tracks(root, sequence, split)
    if path is not None:
        return path
    if not root.exists():
        raise bad_input(root, "no such file or folder", f"the raw tracks of {sequence}")
    if root.is_file() or not is_part(sequence, split):
        expected = f"{sequence}_{split}.txt, or {split}/{sequence}.txt"
        raise bad_input(root, f'no tracks for split = "{split}"', expected)
    if other := next(root.glob(f"{glob.escape(sequence)}.ndjson"), None):
        raise bad_input(other, "JSON lines", TABLE_OR_TRAJNET)
    present = {path.stem for depth in _DEPTHS for path in _files(root, depth)}
    hint = f"; {suggest(sequence, present | set(DATASETS))}" if 0 < len(present) < 100 else ""
    published = dataset_of(sequence) is not None
    hint = "; `benchgate fetch` downloads the public test data" if published else hint
    raise InputError(f"{root}: found no raw tracks; expected {sequence}.txt{hint}")


def sequence_files(root: Path) -> dict[str, Path]:
    """The files of `root/<dataset>/test`, or else those nearest to `root`, by sequence."""
    found = (_files(root, depth) for depth in ("*/test/", *_DEPTHS))
    paths = [root] if root.is_file() else next(filter(None, found), None)
    if paths is None:
        raise bad_input(root, "no raw tracks", "<dataset>/test/<sequence>.txt, or <sequence>.txt")
    return {path.stem: path for path in paths}


def looks_like_tracks(path: Path) -> bool:
    """Whether a file holds rows of frame, agent, x, y with at least one window of 20 steps."""
    try:
        return path.suffix.lower() in SUFFIXES and bool(read_tracks(path, path.stem, Settings()))
    except InputError:
        return False


def _files(root: Path, depth: str, stem: str = "*") -> list[Path]:
    named = (path for path in root.glob(f"{depth}{stem}.*") if path.suffix.lower() in SUFFIXES)
    return sorted(path for path in named if not any(map(is_clutter, path.relative_to(root).parts)))
