"""Members of `.zip` and `.tar.gz` files. None is ever written to disk under its own name."""

import gzip
import io
import os
import stat
import tarfile
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

from benchgate.io.files import is_clutter, writing
from benchgate.model.errors import bad_input, check_limit

SUFFIXES = (".tar.gz", ".tgz", ".tar", ".zip")
MAX_EXPANDED_BYTES = 8 * 2**30
MAX_TEXT_BYTES = 16 * 2**20
MAX_MEMBERS = 2_000_000

_CHUNK_BYTES = 2**20
_HEADER_BYTES = 2 * _CHUNK_BYTES
_Opener = Callable[[], Any] | None


class Spool:
    """A nameless temporary file, from which members can be read in any order."""

    def __init__(self) -> None:
        self._size = 0
        with writing(Path(tempfile.gettempdir())):
            self.file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def add(self, stream: IO[bytes]) -> tuple[int, int]:
        """Copy a stream to its end, and return its offset and size."""
        start = self._size
        while chunk := stream.read(_CHUNK_BYTES):
            with writing(Path(tempfile.gettempdir())):
                while chunk:
                    written = os.pwrite(self.file.fileno(), chunk, self._size)
                    chunk, self._size = chunk[written:], self._size + written
        return start, self._size - start

    def read(self, offset: int, size: int) -> bytes:
        return os.pread(self.file.fileno(), size, offset)


def archive_stem(name: str) -> str | None:
    """A file's name without its archive suffix, if it has one."""
    return next((name[: -len(end)] for end in SUFFIXES if name.lower().endswith(end)), None)


def members(path: Path) -> Iterator[tuple[tuple[str, ...], int, _Opener]]:
    """Each file's path, size and opener, without clutter. Use this under `unpacking`.

    The opener is None for a link or a device, and works only until the next member is taken.
    """
    expanded = 0
    entries = _zip_entries(path) if path.suffix.lower() == ".zip" else _tar_entries(path)
    for count, (name, size, opener) in enumerate(entries, start=1):
        expanded += size
        check_limit(path, expanded, MAX_EXPANDED_BYTES, "bytes once expanded")
        check_limit(path, count, MAX_MEMBERS, "members")
        name = name.replace("\\", "/")
        parts = tuple(part for part in name.split("/") if part not in ("", "."))
        if name.startswith("/") or ".." in parts:
            raise bad_input(path, f"the member {name[:200]!r}", "paths that stay in the archive")
        if parts and not name.endswith("/") and not any(map(is_clutter, parts)):
            yield parts, size, opener


def _zip_entries(path: Path) -> Iterator[tuple[str, int, _Opener]]:
    with zipfile.ZipFile(path) as archive:
        expanded = sum(entry.file_size for entry in archive.infolist())
        check_limit(path, expanded, MAX_EXPANDED_BYTES, "bytes once expanded")
        for entry in archive.infolist():
            is_link = stat.S_ISLNK(entry.external_attr >> 16)
            yield entry.filename, entry.file_size, None if is_link else partial(archive.open, entry)


def _tar_entries(path: Path) -> Iterator[tuple[str, int, _Opener]]:
    raw: Any = path.open("rb") if path.suffix.lower() == ".tar" else gzip.open(path)  # noqa: SIM115
    with _ShortReads(raw, _CHUNK_BYTES) as stream, tarfile.open(None, "r:", stream) as archive:
        while entry := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # it would keep every header
            name = f"{entry.name}/" if entry.isdir() else entry.name
            stream.allowance = entry.size + _HEADER_BYTES
            yield name, entry.size, partial(archive.extractfile, entry) if entry.isreg() else None
            stream.allowance = _HEADER_BYTES
        # tarfile takes a damaged header for the end, and leaves gzip's checksum unread.
        rest = stream.read(_CHUNK_BYTES)
        if not rest or rest.strip(b"\0") or stream.read(1):
            raise tarfile.ReadError("it does not end where its last member does")


class _ShortReads(io.BufferedReader):
    """A stream that limits each read, as tarfile reads a header whole whatever size it claims."""

    allowance = _HEADER_BYTES

    def read(self, size: int | None = -1) -> bytes:
        if size is None or not 0 <= size <= self.allowance:
            raise tarfile.ReadError("a header is too large")
        self.allowance -= size
        return super().read(size)
