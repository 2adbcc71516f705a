"""File fingerprints, for cache invalidation."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from benchgate.io.files import list_folder
from benchgate.model.digest import digest
from benchgate.runtime.cache import Cache

_KIND = "model-files"
_LARGE_BYTES = 8 * 2**20


class Fingerprints:
    """Content digests of files, and records of them that are kept in the cache.

    A record lists the files that a worker had read by some answer, as additions to an earlier
    record, so that a model which reads a file per frame costs no more than a line per frame.
    """

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._current = {"": True}

    def of_tree(self, path: Path) -> str:
        """A file's digest, or that of all that a folder holds."""
        if path.is_dir():
            return digest([(child.name, self.of_tree(child)) for child in list_folder(path)])
        return self._stamp(path)

    def record(self, earlier: str, paths: Iterable[str], read_after_ns: int) -> str:
        """Return the id of a record of `earlier` and `paths`.

        A file that has changed since the worker started may have been read before that, so no
        later run trusts it.
        """
        stamps = {}
        for name in paths:
            path = Path(name)
            edited = path.is_file() and path.stat().st_ctime_ns > read_after_ns
            stamps[name] = f"edited after {read_after_ns}" if edited else self._stamp(path)
        if not stamps:
            return earlier
        content = json.dumps([earlier, stamps]).encode()
        self._cache.put(_KIND, {digest(content): content})
        self._current[digest(content)] = True
        return digest(content)

    def is_current(self, record: str) -> bool:
        chain = []
        while record not in self._current:
            content = self._cache.get(_KIND, [record]).get(record)
            earlier, stamps = json.loads(content) if content else ("", None)
            if stamps is None or any(self._stamp(Path(p)) != old for p, old in stamps.items()):
                self._current[record] = False
            else:
                chain.append(record)
                record = earlier
        self._current |= dict.fromkeys(chain, self._current[record])
        return self._current[record]

    def _stamp(self, path: Path) -> str:
        """A folder is stamped with the names and versions of the packages installed in it."""
        try:
            if not path.is_file():
                return digest(sorted(package.name for package in path.glob("*.dist-info")))
            status = path.stat()
            if status.st_size < _LARGE_BYTES:
                return digest(path.read_bytes())
            key = digest(str(path), status.st_ino, status.st_size, status.st_ctime_ns)
            if known := self._cache.get(_KIND, [key]):
                return known[key].decode()
            with path.open("rb") as file:
                stamp = hashlib.file_digest(file, "sha256").hexdigest()
            self._cache.put(_KIND, {key: stamp.encode()})
        except OSError:
            return "unreadable"
        return stamp
