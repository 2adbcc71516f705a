"""The public datasets: where each file is, and downloading it with its checksum verified."""

import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import pooch
import requests

from benchgate.io.files import writing
from benchgate.model.errors import BenchgateError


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
    pooch.get_logger().setLevel("WARNING")
    for remote in remotes:
        target = folder / remote.path
        url = f"{mirror.rstrip('/')}/{quote(remote.path)}" if mirror else remote.url
        with writing(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                pooch.retrieve(url, f"sha256:{remote.sha256}", target.name, target.parent)
            except (requests.RequestException, ValueError) as error:
                raise BenchgateError(f"{url}: download failed: {error}") from None
        advance(remote.size_bytes)
