"""Finds one method's predictions: folders, archives and `.npz` files, by sequence or dataset."""

import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from benchgate.io.files import MAX_FILE_BYTES, list_folder, unpacking
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.wording import listing
from benchgate.trajectory.datasets import DATASETS, SDD, dataset_of, names_of
from benchgate.trajectory.formats import Reader
from benchgate.trajectory.formats.archives import MAX_TEXT_BYTES, Spool, archive_stem, members
from benchgate.trajectory.formats.npz import open_npz
from benchgate.trajectory.formats.scene_text.folders import (
    SCENE_FILE,
    SCENE_FOLDER,
    Folders,
    SpooledFolders,
)
from benchgate.trajectory.formats.scene_text.reader import TextReader

# The formats that hold a whole sequence in one file, by suffix.
FILE_READERS = {".npz": open_npz}

_ARCHIVE = "a .zip or .tar.gz archive"


class _Found(NamedTuple):
    name: str
    place: str
    open: Callable[[], Reader]


class PredictionSet:
    """A folder, archive or `.npz` file. An archive is unpacked once, when it is first needed."""

    def __init__(self, root: Path, axes: str | None = None) -> None:
        self.root, self._axes, self._spool = root, axes, Spool()
        self._unpacked: dict[Path, list[_Found]] = {}

    def names(self) -> list[str]:
        """The sequences and datasets here. An archive inside a folder is taken at its name."""
        loose, archives = self._contents
        names = {found.name for found in loose}
        for stem, path in archives:
            if path == self.root or len(DATASETS.get(stem, ())) > 1:
                names |= {found.name for found in self._unpack(path)}
            else:
                names.add(stem)
        return sorted(names)

    def find(self, sequence: str) -> Reader | None:
        """A sequence's reader, found under its name or that of a dataset with no other sequence.

        A folder wins over an archive, which it was presumably unpacked from.
        """
        dataset, names = dataset_of(sequence), names_of(sequence)
        loose, archives = self._contents
        candidates = [found for found in loose if found.name in names]
        if all(Path(found.place).suffix in FILE_READERS for found in candidates):
            for stem, path in archives:
                if path == self.root or stem in (sequence, dataset):
                    candidates += [found for found in self._unpack(path) if found.name in names]
        nested = [found for found in candidates if Path(found.place).parent.name == SDD]
        candidates = nested or candidates
        if len(candidates) > 1:
            places = listing(found.place for found in candidates)
            raise bad_input(self.root, f"predictions for {sequence} in {places}", "one set")
        return candidates[0].open() if candidates else None

    def require(self, sequence: str) -> Reader:
        if (reader := self.find(sequence)) is None:
            present = f" (only for {listing(self.names(), 8)})" if self.names() else ""
            forms = f"{sequence}/frame_NNNNNN/, {sequence}.npz, {sequence}.tar.gz or {sequence}.zip"
            raise bad_input(self.root, f"no predictions for {sequence}{present}", forms)
        return reader

    @cached_property
    def _contents(self) -> tuple[list[_Found], list[tuple[str, Path]]]:
        if not self.root.is_dir() and not any(_candidates(self.root)):
            found = f"a {self.root.suffix} file" if self.root.exists() else "no such file or folder"
            expected = "a folder, an archive or an .npz file; a submission needs the key format"
            raise bad_input(self.root, found, expected)
        loose, archives = [], []
        for path in _candidates(self.root, top=True):
            stem = archive_stem(path.name)
            if path.is_dir():
                opener = partial(TextReader, Folders(str(path)))
                loose.append(_Found(_folder_name(path), str(path), opener))
            elif stem is not None:
                archives.append((stem, path))
            else:
                loose.append(_Found(path.stem, str(path), partial(self._open, path, str(path))))
        return loose, archives

    def _open(self, content: Path | tuple[int, int], place: str) -> Reader:
        file = content if isinstance(content, Path) else io.BytesIO(self._spool.read(*content))
        return FILE_READERS[Path(place).suffix](file, place, self._spool, self._axes)

    def _unpack(self, path: Path) -> list[_Found]:
        if path not in self._unpacked:
            with unpacking(path, _ARCHIVE):
                self._unpacked[path] = list(self._spool_members(path))
        return self._unpacked[path]

    def _spool_members(self, path: Path) -> Iterator[_Found]:
        sequences: dict[tuple[str, ...], SpooledFolders] = {}
        for parts, size, opener in members(path):
            is_whole = parts[-1].endswith(tuple(FILE_READERS))
            in_scene = len(parts) > 1 and SCENE_FOLDER.fullmatch(parts[-2])
            if not (SCENE_FILE.fullmatch(parts[-1]) if in_scene else is_whole):
                continue
            place = "/".join((str(path), *parts))
            if opener is None:
                raise bad_input(place, "a link or special file", "a regular file")
            check_limit(place, size, MAX_FILE_BYTES if is_whole else MAX_TEXT_BYTES, "bytes")
            with opener() as stream:
                span = self._spool.add(stream)
            if is_whole:
                yield _Found(Path(place).stem, place, partial(self._open, span, place))
                continue
            above = parts[:-2]
            if above not in sequences:
                sequences[above] = folders = SpooledFolders(place.rsplit("/", 2)[0], self._spool)
                name = above[-1] if above else str(archive_stem(path.name))
                yield _Found(name, folders.place, partial(TextReader, folders))
            sequences[above].add(parts[-2], parts[-1], span)


def _candidates(path: Path, top: bool = False) -> Iterator[Path]:
    """Folders of scenes, archives and `.npz` files, in `path` and in its folders of datasets."""
    if not path.is_dir():
        if path.is_file() and (path.suffix in FILE_READERS or archive_stem(path.name) is not None):
            yield path
        return
    folders = Folders(str(path))
    scenes = [name for name in folders.scenes() if not top or (path / name).is_dir()]
    # At the top, a number may also be the name of a user's own sequence.
    if scenes and (not top or any(map(SCENE_FILE.fullmatch, folders.files(scenes[0])))):
        yield path
    elif top or path.name in DATASETS:
        for entry in list_folder(path):
            yield from _candidates(entry)


def _folder_name(path: Path) -> str:
    return path.resolve().name if path.name in ("", "..") else path.name


def group_datasets(names: list[str]) -> list[str]:
    """Names of sequences as the datasets that they complete, followed by the rest."""
    whole = [name for name, parts in DATASETS.items() if name in names or set(parts) <= set(names)]
    return whole + [name for name in names if name not in whole and dataset_of(name) not in whole]


def datasets_in(root: Path) -> list[str]:
    """What a suite entry can list as `datasets` for these predictions; empty if there are none.

    An archive is judged by the names of its first members, and none of it is unpacked.
    """
    names: set[str] = set()
    for path in _candidates(root, top=True):
        with suppress(InputError), unpacking(path, _ARCHIVE):
            if path.is_dir():
                folders = Folders(str(path))
                if any(map(SCENE_FILE.fullmatch, folders.files(min(folders.scenes())))):
                    names.add(_folder_name(path))
            elif path.suffix == ".npz":
                with zipfile.ZipFile(path) as arrays:
                    if {"frame.npy", "agent.npy", "samples.npy"} <= set(arrays.namelist()):
                        names.add(path.stem)
            else:
                names |= _names_in_archive(path, whole=path == root)
    return group_datasets(sorted(names))


def _names_in_archive(path: Path, whole: bool) -> set[str]:
    """The sequences in an archive. Unless it is the `whole` set, only those it is named after."""
    stem, names = str(archive_stem(path.name)), set[str]()
    for count, (parts, _, _) in enumerate(members(path)):
        *above, scene, file = (stem, stem, *parts)
        if SCENE_FOLDER.fullmatch(scene) and SCENE_FILE.fullmatch(file):
            names.add(above[-1])
        elif file.endswith(".npz") and dataset_of(file[:-4]):
            names.add(file[:-4])
        if (count > 100 and not names) or (names and not whole and stem not in DATASETS):
            break
    return {name for name in names if whole or stem in (name, dataset_of(name))}
