"""A content-keyed store shared by workers and by concurrent runs: one SQLite file per kind."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import platformdirs

from benchgate.io.files import writing
from benchgate.model.digest import digest
from benchgate.model.errors import StorageError, bad_input

T = TypeVar("T")

_SUFFIX = ".benchgate.sqlite"
_DAMAGE = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR}
_SCHEMA = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, checksum BLOB, value BLOB)"
# A table of its own, since changing one column of an entry would write all its bytes again.
_USES = "CREATE TABLE IF NOT EXISTS uses (key TEXT PRIMARY KEY, time_ns INTEGER) WITHOUT ROWID"
_AGES = "SELECT IFNULL(time_ns, 0), key, LENGTH(value) FROM entries LEFT JOIN uses USING (key)"
_ROW_BYTES = 150  # of keys, checksum and indexes, beside an entry's value
_SELECT = "SELECT CAST(checksum AS BLOB), CAST(value AS BLOB) FROM entries WHERE key = ?"


def default_folder() -> Path:
    chosen = os.environ.get("BENCHGATE_CACHE")
    return (
        Path(chosen).expanduser().absolute()
        if chosen
        else platformdirs.user_cache_path("benchgate")
    )


def limit_bytes() -> float:
    text = os.environ.get("BENCHGATE_CACHE_GB") or "10"
    with suppress(ValueError):
        if float(text) > 0:
            return float(text) * 1e9
    raise bad_input("BENCHGATE_CACHE_GB", repr(text), "a positive number of gigabytes")


class Cache:
    """Bytes by kind and key. A damaged entry reads as absent. Without a folder nothing is kept.

    Past the size limit, the least recently used entries of all kinds are evicted.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder

    def get(self, kind: str, keys: Iterable[str]) -> dict[str, bytes]:
        """The sound entries among `keys`."""
        if self.folder is None:
            return {}
        wanted = list(keys)

        def read(database: sqlite3.Connection) -> dict[str, bytes]:
            rows = ((key, database.execute(_SELECT, (key,)).fetchone()) for key in wanted)
            found = {
                key: row[1]
                for key, row in rows
                if row and row[1] is not None and row[0] == _checksum(key, row[1])
            }
            _note_use(database, found)
            return found

        return self._transact(kind, read)

    def put(self, kind: str, entries: Mapping[str, bytes]) -> None:
        """Store entries in one transaction, which survives a kill as soon as this returns."""
        if self.folder is None or not entries:
            return
        rows = [(key, _checksum(key, value), value) for key, value in entries.items()]

        def write(database: sqlite3.Connection) -> None:
            database.executemany("REPLACE INTO entries VALUES (?,?,?)", rows)
            _note_use(database, entries)

        self._transact(kind, write)
        if sum(self._sizes().values()) > limit_bytes():
            self._evict()

    @contextmanager
    def lock(self, *name: object) -> Iterator[None]:
        """Hold a named lock across processes, so that one computes and the others then read."""
        from filelock import FileLock

        with ExitStack() as stack:
            if self.folder is not None:
                with writing(self.folder):
                    (self.folder / "locks").mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(self.folder / "locks" / f"{digest(*name)}.lock"))
            yield

    def contents(self) -> dict[str, tuple[int, int]]:
        """The number of entries and of bytes on disk, by kind."""
        return {kind: (self._transact(kind, _count), n) for kind, n in self._sizes().items()}

    def clear(self) -> None:
        """Delete the cache's own files, and nothing else that its folder holds."""
        for kind in self.contents():
            with self.lock("file", kind), writing(self._file(kind)):
                self._discard(kind)

    def _sizes(self) -> dict[str, int]:
        sizes = {}
        for file in sorted(self.folder.glob(f"*{_SUFFIX}")) if self.folder else []:
            with suppress(FileNotFoundError):
                sizes[file.name.removesuffix(_SUFFIX)] = file.stat().st_size
        return sizes

    def _evict(self) -> None:
        """Remove the least recently used entries, down to four fifths of the limit."""
        with self.lock("evict"):
            sizes = self._sizes()
            if sum(sizes.values()) <= limit_bytes():
                return
            excess = sum(sizes.values()) - 0.8 * limit_bytes()
            ages = {kind: self._transact(kind, lambda db: [*db.execute(_AGES)]) for kind in sizes}
            doomed: dict[str, list[tuple[str]]] = {}
            for (_, key, size), kind in sorted((row, k) for k in ages for row in ages[k]):
                if excess > 0:
                    doomed.setdefault(kind, []).append((key,))
                    excess -= (size or 0) + _ROW_BYTES
            for kind, keys in doomed.items():
                self._transact(kind, partial(_remove, keys))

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
                database.execute(_USES)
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


def _note_use(database: sqlite3.Connection, keys: Iterable[str]) -> None:
    now_ns = time.time_ns()
    database.executemany("REPLACE INTO uses VALUES (?,?)", ((key, now_ns) for key in keys))


def _remove(keys: list[tuple[str]], database: sqlite3.Connection) -> None:
    database.executemany("DELETE FROM entries WHERE key = ?", keys)
    database.executemany("DELETE FROM uses WHERE key = ?", keys)
    database.commit()
    database.execute("VACUUM")


def _count(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT COUNT(*) FROM entries").fetchone()[0])


def _checksum(key: str, value: bytes) -> bytes:
    return hashlib.sha256(key.encode() + value).digest()[:8]
