"""One sequence's scene folders, on disk or in an archive."""

import os
import re
import sys
from array import array
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchgate.io.files import read_bytes
from benchgate.model.errors import InputError, check_limit
from benchgate.trajectory.formats.archives import MAX_TEXT_BYTES, Spool

MAX_SCENE_BYTES = 128 * 2**20

_SMALL_BYTES = 2**16
_FLAGS = os.O_RDONLY | os.O_NONBLOCK  # a pipe must not hang a read

SCENE_FOLDER = re.compile(r"(?:frame[_-]?)?(-?[0-9]{1,16})(?:\.0+)?")
SCENE_FILE = re.compile(r"(?:(gt|obs)|sample[_-]?([0-9]{1,9}))\.(?:txt|csv|tsv)", re.IGNORECASE)


class Folders:
    """A folder on disk that holds a folder for each scene."""

    def __init__(self, place: str) -> None:
        self.place = place

    def scenes(self) -> list[str]:
        return [name for name in self.files("") if SCENE_FOLDER.fullmatch(name)]

    def files(self, scene: str) -> list[str]:
        path = f"{self.place}/{scene}"
        try:
            return os.listdir(path)  # noqa: PTH208 (pathlib doubles the time of a whole read)
        except OSError as error:
            raise InputError(f"{path}: cannot be listed: {error.strerror}") from None

    def read_all(self, scene: str, names: Sequence[str]) -> tuple[list[bytes], int]:
        """A scene's files, and their total size."""
        contents, size = [], 0
        for data in self._each(scene, names):
            contents.append(data)
            size += len(data)
            if size > MAX_SCENE_BYTES:
                check_limit(f"{self.place}/{scene}", size, MAX_SCENE_BYTES, "bytes in one scene")
        return contents, size

    def read(self, scene: str, name: str) -> bytes:
        return read_bytes(Path(f"{self.place}/{scene}/{name}"), MAX_TEXT_BYTES)

    def _each(self, scene: str, names: Sequence[str]) -> Iterator[bytes]:
        """The files' contents, in three system calls each. Any odd one is left to `read`."""
        path = f"{self.place}/{scene}"
        try:
            folder = os.open(path, _FLAGS)
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        try:
            for name in names:
                try:
                    descriptor = os.open(name, _FLAGS, dir_fd=folder)
                    try:
                        data = os.pread(descriptor, _SMALL_BYTES, 0)
                    finally:
                        os.close(descriptor)
                except OSError:
                    data = b""
                yield data if 0 < len(data) < _SMALL_BYTES else self.read(scene, name)
        finally:
            os.close(folder)


class SpooledFolders(Folders):
    """The scene folders of an archive. It keeps 24 bytes in memory for each file."""

    def __init__(self, place: str, spool: Spool) -> None:
        self.place, self._spool = place, spool
        self._scenes: dict[str, tuple[list[str], array[int]]] = {}

    def add(self, scene: str, name: str, span: tuple[int, int]) -> None:
        names, spans = self._scenes.setdefault(scene, ([], array("q")))
        names.append(sys.intern(name))
        spans.extend(span)

    def scenes(self) -> list[str]:
        return list(self._scenes)

    def files(self, scene: str) -> list[str]:
        return self._scenes[scene][0]

    def read(self, scene: str, name: str) -> bytes:
        names, spans = self._scenes[scene]
        index = 2 * names.index(name)
        return self._spool.read(spans[index], spans[index + 1])

    def _each(self, scene: str, names: Sequence[str]) -> Iterator[bytes]:
        return (self.read(scene, name) for name in names)
