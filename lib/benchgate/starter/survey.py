"""A user's folder, listed once, and the suite entries that its files suggest."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.io.files import list_folder
from benchgate.model.errors import BenchgateError, InputError, check_limit
from benchgate.model.measurement import Measurement
from benchgate.runtime.context import Context
from benchgate.tracks import TRACKS

MAX_DEPTH = 5
MAX_FOLDERS = 20_000

# Datasets have thousands of these: epochs, scenes and Argoverse's scenarios.
_NOT_ENTERED = re.compile(
    r"epoch\d+|frame_\d+|scene_\d{4}|\w{8}(-\w{4}){3}-\w{12}|annotations|node_modules"
)


@dataclass(frozen=True)
class Draft:
    """An entry named after `source`. `comments` go above it, and `hints` below as comments too.

    One that is not `ready` lacks a fact that no file holds, and is written as a comment.
    """

    track: str
    source: Path
    keys: dict[str, object]
    comments: Sequence[str] = ()
    hints: Sequence[str] = ()
    ready: bool = True


@dataclass
class Survey:
    """The files under `root`. `prompt` names the object of any single-object manifest."""

    root: Path
    prompt: str
    folders: dict[Path, list[Path]] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._visit(self.root, 0)

    def files(self, *suffixes: str) -> Iterator[Path]:
        for entries in self.folders.values():
            yield from (path for path in entries if path.suffix.lower() in suffixes)

    def holding(self, test: Callable[[Path], object]) -> list[Path]:
        """The folders that have an entry which passes the test."""
        return [folder for folder, entries in self.folders.items() if any(map(test, entries))]

    def leave_out(self, path: Path, found: str) -> None:
        self.remarks.append(f"{path.relative_to(self.root).as_posix()}: found {found}")

    def _visit(self, folder: Path, depth: int) -> None:
        check_limit(self.root, len(self.folders) + 1, MAX_FOLDERS, "folders")
        try:
            entries = list_folder(folder)
        except InputError as error:
            self.remarks.append(str(error))
            return
        if {entry.name for entry in entries} & {"pyvenv.cfg", "conda-meta", "report.html"}:
            return
        self.folders[folder] = entries
        for entry in entries if depth < MAX_DEPTH else ():
            if not _NOT_ENTERED.fullmatch(entry.name) and entry.is_dir():
                self._visit(entry, depth + 1)


def trial(track_name: str, keys: Mapping[str, object]) -> Measurement | BenchgateError:
    """Measure an entry's first case, where only that shows whether the entry would work."""
    track = TRACKS[track_name]
    try:
        return track.measure(track.expand("trial", track.entry.model_validate(keys))[0], Context())
    except BenchgateError as error:
        return error


def nearest(candidates: Iterable[Path], path: Path) -> Path | None:
    return max(candidates, key=lambda other: len(os.path.commonpath([other, path])), default=None)
