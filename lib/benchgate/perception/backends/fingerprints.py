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
        return self._stamp(f"content:{path}")

    def record(self, earlier: str, dependencies: Iterable[str], read_after_ns: int) -> str:
        """Return the id of a record of `earlier` and more dependencies, each `kind:path`.

        What has changed since the worker started may have been read before that, so no later run
        trusts it.
        """
        stamps = {
            one: f"edited after {read_after_ns}"
            if _changed_ns(one) > read_after_ns
            else self._stamp(one)
            for one in dependencies
        }
        if not stamps:
            return earlier
        content = json.dumps([earlier, stamps]).encode()
        self._cache.put(_KIND, {digest(content): content})
        self._current[digest(content)] = True
        return digest(content)

    def is_current(self, record: str) -> bool:
        """Whether nothing that a record lists has changed."""
        chain = []
        while record not in self._current:
            content = self._cache.get(_KIND, [record]).get(record)
            earlier, stamps = json.loads(content) if content else ("", None)
            if stamps is None or any(self._stamp(one) != old for one, old in stamps.items()):
                self._current[record] = False
            else:
                chain.append(record)
                record = earlier
        self._current |= dict.fromkeys(chain, self._current[record])
        return self._current[record]

    def _stamp(self, dependency: str) -> str:
        """A digest of what a dependency is now."""
        kind, _, name = dependency.partition(":")
        path = Path(name)
        try:
            match kind:
                case "packages":
                    return digest(sorted(package.name for package in path.glob("*.dist-info")))
                case "modules":
                    files = (f for one in ("*.py", "*.so", "*/__init__.py") for f in path.glob(one))
                    return digest(sorted(map(str, files)))
                case "listing":
                    return digest(sorted((one.name, _link(one)) for one in path.iterdir()))
                case "status" if path.is_file():
                    return digest(_link(path), path.stat().st_size, path.stat().st_mtime_ns)
            return self._content(path) if path.is_file() else digest(_link(path), path.exists())
        except (OSError, ValueError):
            return "unreadable"

    def _content(self, path: Path) -> str:
        status = path.stat()
        if status.st_size < _LARGE_BYTES:
            return digest(path.read_bytes())
        key = digest(str(path.resolve()), status.st_ino, status.st_size, status.st_ctime_ns)
        if known := self._cache.get(_KIND, [key]):
            return known[key].decode()
        with path.open("rb") as file:
            stamp = hashlib.file_digest(file, "sha256").hexdigest()
        self._cache.put(_KIND, {key: stamp.encode()})
        return stamp


def _link(path: Path) -> str | None:
    return str(path.readlink()) if path.is_symlink() else None


def _changed_ns(dependency: str) -> int:
    """When a file, a link on the way to it, or a listed folder last changed."""
    kind, _, name = dependency.partition(":")
    path = Path(name)
    try:
        times_ns = [one.lstat().st_ctime_ns for one in (path, *path.parents) if one.is_symlink()]
        counts = path.is_file() or kind == "listing"
        return max([*times_ns, path.stat().st_ctime_ns if counts else 0])
    except (OSError, ValueError):
        return 0
