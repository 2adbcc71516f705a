"""The public datasets: where each file is, and downloading it with its checksum verified."""

import hashlib
import time
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import requests

from benchgate.io.files import read_bytes, write_atomic
from benchgate.model.errors import BenchgateError

_PAUSES_S = (0.5, 1, 2, 4)


@dataclass(frozen=True)
class Remote:
    path: str
    url: str
    size_bytes: int
    sha256: str
    licence: str


@dataclass(frozen=True)
class Dataset:
    credit: str
    files: list[Remote]


def catalogue() -> dict[str, Dataset]:
    document = tomllib.loads((files(__name__) / "catalogue.toml").read_text(encoding="utf-8"))
    return {
        name: Dataset(
            dataset["credit"],
            [
                Remote(path, origin["address"] + there, size_bytes, sha256, origin["licence"])
                for origin in dataset["origins"]
                for path, there, size_bytes, sha256 in origin["files"]
            ],
        )
        for name, dataset in document.items()
    }


def download(
    remotes: Iterable[Remote], folder: Path, mirror: str | None, advance: Callable[[int], object]
) -> None:
    """Fetch the files that are absent or altered. A file appears only once it is whole."""
    with requests.Session() as session:
        for remote in remotes:
            target = folder / remote.path
            url = f"{mirror.rstrip('/')}/{quote(remote.path)}" if mirror else remote.url
            if not (target.is_file() and _sha256(read_bytes(target)) == remote.sha256):
                content = _get(session, url)
                if _sha256(content) != remote.sha256:
                    raise BenchgateError(f"{url}: its SHA256 checksum is not the pinned one")
                write_atomic(target, content)
            advance(remote.size_bytes)


def _get(session: requests.Session, url: str) -> bytes:
    """Download one file, trying again after a broken connection or a passing error."""
    for pause_s in (*_PAUSES_S, None):
        try:
            response = session.get(url, timeout=30)
            response.raise_for_status()
        except requests.RequestException as error:
            status = 500 if error.response is None else error.response.status_code
            if pause_s is None or (status < 500 and status not in (408, 429)):
                raise BenchgateError(f"{url}: download failed: {error}") from None
            time.sleep(pause_s)
        else:
            break
    return response.content


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
