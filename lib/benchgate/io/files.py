"""Reading and writing users' files, with benchgate's errors and limits."""

import hashlib
import os
import stat
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from benchgate.model.errors import BenchgateError, InputError, StorageError, bad_input, check_limit

MAX_FILE_BYTES = 512 * 2**20


def read_bytes(path: Path, limit_bytes: int = MAX_FILE_BYTES) -> bytes:
    """Read a regular file, refusing an oversized one before any of it is loaded."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise bad_input(path, "a folder or special file", "a regular file")
        check_limit(path, status.st_size, limit_bytes, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def decode(data: bytes, where: object) -> str:
    """Decode UTF-8, with or without a byte-order mark."""
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise bad_input(
            where, f"a byte that is not UTF-8 at offset {error.start}", "text saved as UTF-8"
        ) from None


def read_text(path: Path, limit_bytes: int = MAX_FILE_BYTES) -> str:
    return decode(read_bytes(path, limit_bytes), path)


def is_clutter(name: str) -> bool:
    """Whether a name is one that file managers, archivers and notebooks leave behind."""
    return name.startswith(".") or name in {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


def list_folder(folder: Path) -> list[Path]:
    """A folder's entries in name order, without clutter."""
    try:
        return sorted(path for path in folder.iterdir() if not is_clutter(path.name))
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed: {error.strerror}") from None


def plain_name(name: str, where: object) -> str:
    """Return a name that is about to become part of a path, if it cannot leave its folder."""
    if name in {"", ".", ".."} or any(character in name for character in "/\\\0"):
        raise bad_input(where, f"the name {name!r}", "a plain name that is not a path")
    return name


@contextmanager
def unpacking(where: object, expected: str) -> Iterator[None]:
    """Turn whatever a library raises on a binary file into an error that names the file."""
    try:
        yield
    except BenchgateError:
        raise
    except Exception as error:  # numpy, zipfile, tarfile and zlib have no common base for damage
        raise bad_input(where, f"a damaged or foreign file ({error})", expected) from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or a read-only folder into an error that names the path."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"{path}: cannot be written: {error.strerror or error}") from None


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Keep other runs on this machine from writing to a file or folder meanwhile."""
    from filelock import FileLock

    name = hashlib.sha256(bytes(path.resolve())).hexdigest()[:32]
    with (
        writing(path),
        FileLock(Path(tempfile.gettempdir()) / f"benchgate-{name}.lock", mode=0o666),
    ):
        yield


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Replace a file in one step, so that an interrupted write leaves the old content whole.

    `durable` also waits for the disk, which is too slow for thousands of small files.
    """
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()


def write_atomic(path: Path, content: str | bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def write_together(contents: Mapping[Path, str]) -> None:
    """Replace several files, none of them before all are safely on the disk."""
    with ExitStack() as stack:
        for path, content in contents.items():
            file = stack.enter_context(replacing(path, durable=False))
            file.write(content.encode())
            file.flush()
            os.fsync(file.fileno())


def shown(path: Path) -> str:
    """A path as the user would type it from the current folder."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
