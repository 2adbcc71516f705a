"""A content-keyed store shared by workers and by concurrent runs: one SQLite file per kind."""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TypeVar

import platformdirs
from filelock import FileLock

from benchgate.io.files import writing
from benchgate.model.digest import digest
from benchgate.model.errors import StorageError

T = TypeVar("T")

_SUFFIX = ".benchgate.sqlite"
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, checksum BLOB, value BLOB)"
_SELECT = "SELECT CAST(checksum AS BLOB), CAST(value AS BLOB) FROM entries WHERE key = ?"


def default_folder() -> Path:
    chosen = os.environ.get("BENCHGATE_CACHE")
    return (
        Path(chosen).expanduser().absolute()
        if chosen
        else platformdirs.user_cache_path("benchgate")
    )


class Cache:
    """Bytes by kind and key. A damaged entry reads as absent. Without a folder nothing is kept."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, kind: str, keys: Iterable[str]) -> dict[str, bytes]:
        """The sound entries among `keys`."""
        if self.folder is None:
            return {}
        wanted = list(keys)

        def read(database: sqlite3.Connection) -> dict[str, bytes]:
            rows = ((key, database.execute(_SELECT, (key,)).fetchone()) for key in wanted)
            return {
                key: row[1]
                for key, row in rows
                if row and row[1] is not None and row[0] == _checksum(key, row[1])
            }

        return self._transact(kind, read)

    def put(self, kind: str, entries: Mapping[str, bytes]) -> None:
        """Store entries in one transaction, which survives a kill as soon as this returns."""
        if self.folder is None or not entries:
            return
        rows = [(key, _checksum(key, value), value) for key, value in entries.items()]
        self._transact(kind, lambda db: db.executemany("REPLACE INTO entries VALUES (?,?,?)", rows))

    @contextmanager
    def lock(self, *name: object) -> Iterator[None]:
        """Hold a named lock across processes, so that one computes and the others then read."""
        with ExitStack() as stack:
            if self.folder is not None:
                with writing(self.folder):
                    (self.folder / "locks").mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(self.folder / "locks" / f"{digest(*name)}.lock"))
            yield

    def contents(self) -> dict[str, tuple[int, int]]:
        """The number of entries and of bytes on disk, by kind."""
        files = sorted(self.folder.glob(f"*{_SUFFIX}")) if self.folder else []
        kinds = [file.name.removesuffix(_SUFFIX) for file in files]
        return {
            kind: (self._transact(kind, _count), self._file(kind).stat().st_size) for kind in kinds
        }

    def clear(self) -> None:
        """Delete the cache's own files, and nothing else that its folder holds."""
        for kind in self.contents():
            with self.lock("file", kind), writing(self._file(kind)):
                self._discard(kind)

    def _file(self, kind: str) -> Path:
        assert self.folder is not None
        return self.folder / f"{kind}{_SUFFIX}"

    def _discard(self, kind: str) -> None:
        self._file(kind).unlink(missing_ok=True)
        Path(f"{self._file(kind)}-journal").unlink(missing_ok=True)

    def _transact(self, kind: str, work: Callable[[sqlite3.Connection], T]) -> T:
        def attempt() -> T:
            with closing(sqlite3.connect(self._file(kind))) as database, database:
                database.execute("PRAGMA synchronous = OFF")  # checksums catch a power cut
                database.execute(_SCHEMA)
                database.execute("BEGIN")
                return work(database)

        # The lock lets a damaged file be replaced while no other process has it open.
        with self.lock("file", kind), writing(self._file(kind)):
            try:
                try:
                    return attempt()
                except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                    if (
                        getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 255
                        not in _DAMAGE
                    ):
                        raise
                self._discard(kind)
                return attempt()
            except sqlite3.Error as error:
                raise StorageError(
                    f"{self._file(kind)}: the cache cannot be written: {error}. "
                    "Set BENCHGATE_CACHE to another folder"
                ) from None


def _count(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT COUNT(*) FROM entries").fetchone()[0])


def _checksum(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).digest()[:8]
