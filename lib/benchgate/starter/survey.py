"""Recognising prediction sets, datasets and manifests in a folder."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchgate.grasp.formats.dataset import SHAPE_LIST, read_dataset
from benchgate.io.files import list_folder, read_bytes
from benchgate.model.errors import InputError, check_limit
from benchgate.perception.backends.colour import colour_in
from benchgate.perception.formats.manifest import MAX_MANIFEST_BYTES, read_manifest
from benchgate.trajectory.datasets import sequences_of
from benchgate.trajectory.formats.discovery import datasets_in
from benchgate.trajectory.formats.track_files import looks_like_tracks

MAX_DEPTH = 5
MAX_FOLDERS = 20_000

_NOT_ENTERED = re.compile(r"epoch\d+|frame_\d+|annotations|node_modules")

Keys = dict[str, str | list[str]]


@dataclass
class Survey:
    """Entries by track and name, with relative paths, and remarks on what could not be used."""

    entries: dict[str, dict[str, Keys]] = field(
        default_factory=lambda: {"grasp": {}, "trajectory": {}, "detection": {}}
    )
    remarks: list[str] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [f"{track}/{name}" for track, entries in self.entries.items() for name in entries]


class Surveyor:
    """`prompt` names the object of any single-object manifest, as such a file does not."""

    def __init__(self, root: Path, prompt: str) -> None:
        self._root, self._prompt = root, prompt
        self._survey = Survey()
        self._folders = 0
        self._grasp_sets: dict[Path, str] = {}
        self._datasets: list[Path] = []
        self._model_folders: list[Path] = []
        self._forecasts: dict[Path, list[str]] = {}
        self._tracks: dict[str, Path] = {}

    def survey(self) -> Survey:
        self._visit(self._root, 0)
        for predictions, format in self._grasp_sets.items():
            self._add_grasps(predictions, format)
        for predictions, datasets in self._forecasts.items():
            self._add_forecasts(predictions, datasets)
        return self._survey

    def _visit(self, folder: Path, depth: int) -> None:
        self._folders += 1
        check_limit(self._root, self._folders, MAX_FOLDERS, "folders")
        try:
            entries = list_folder(folder)
            datasets = datasets_in(folder)
        except InputError as error:
            self._survey.remarks.append(str(error))
            return
        names = {entry.name for entry in entries}
        is_environment = names & {"pyvenv.cfg", "conda-meta"}
        if is_environment or (datasets and folder.parent in self._forecasts):
            return
        if datasets:
            self._forecasts[folder] = datasets
        if any(folder.glob("epoch[0-9]*/view[0-9]*/*.npz")):
            self._grasp_sets[folder] = "npz"
        elif any(folder.glob("epoch[0-9]*/nms_poses_view*.txt")):
            self._grasp_sets[folder] = "text"
        if SHAPE_LIST in names:
            self._datasets.append(folder)
        if any(name.endswith(".urdf") for name in names):
            self._model_folders.append(folder)
        for entry in entries:
            if entry.is_dir():
                if depth < MAX_DEPTH and not _NOT_ENTERED.fullmatch(entry.name):
                    self._visit(entry, depth + 1)
            elif entry.suffix == ".json":
                self._add_manifest(entry)
            elif looks_like_tracks(entry):
                self._tracks.setdefault(entry.stem, entry)

    def _add_grasps(self, predictions: Path, format: str) -> None:
        root = _nearest(self._datasets, predictions)
        if root is None:
            self._remark(predictions, f"grasp predictions, but there is no {SHAPE_LIST} for them")
            return
        keys: Keys = {
            "dataset_root": self._relative(root),
            "predictions": self._relative(predictions),
        }
        try:
            model = f"{read_dataset(root).shapes[0]}.urdf"
        except InputError as error:
            self._survey.remarks.append(str(error))
            return
        objects = _nearest((f for f in self._model_folders if (f / model).is_file()), root)
        if objects is not None:
            keys["objects"] = self._relative(objects)
        elif not (root / "annotations").is_dir():
            self._remark(predictions, "grasp predictions, but no annotations or object models")
            return
        self._add("grasp", predictions, keys | {"format": format})

    def _add_forecasts(self, predictions: Path, datasets: list[str]) -> None:
        """One entry for each folder of raw tracks, and one for the datasets that have none."""
        by_tracks: dict[Path | None, list[str]] = {}
        for dataset in datasets:
            homes = {
                self._tracks[s].parent if s in self._tracks else None for s in sequences_of(dataset)
            }
            by_tracks.setdefault(homes.pop() if len(homes) == 1 else None, []).append(dataset)
        for tracks, names in by_tracks.items():
            keys: Keys = {"predictions": self._relative(predictions), "datasets": names}
            self._add(
                "trajectory",
                predictions,
                keys | ({"tracks": self._relative(tracks)} if tracks else {}),
            )

    def _add_manifest(self, path: Path) -> None:
        with suppress(InputError):
            if b'"R_cw"' not in read_bytes(path, MAX_MANIFEST_BYTES):
                return
        try:
            prompts = read_manifest(path).prompts
        except InputError as error:
            self._survey.remarks.append(str(error))
            return
        keys: Keys = {"manifest": self._relative(path)}
        keys |= {"objects": list(prompts)} if prompts else {"prompt": self._prompt}
        by_colour = all(map(_names_a_colour, prompts.values() or [self._prompt]))
        named = path.parent if path.stem == "manifest" else path.with_suffix("")
        self._add("detection", named, keys | {"detector": "hsv" if by_colour else "owlvit"})

    def _add(self, track: str, path: Path, keys: Keys) -> None:
        entries = self._survey.entries[track]
        name = stem = re.sub(r"[^A-Za-z0-9_-]+", "_", path.name).strip("_") or track
        while name in entries:
            name = f"{stem}_{int(name.removeprefix(stem).lstrip('_') or 1) + 1}"
        entries[name] = keys

    def _remark(self, path: Path, found: str) -> None:
        self._survey.remarks.append(f"{self._relative(path)}: found {found}")

    def _relative(self, path: Path) -> str:
        return path.relative_to(self._root).as_posix()


def _nearest(folders: Iterable[Path], path: Path) -> Path | None:
    return max(folders, key=lambda folder: len(os.path.commonpath([folder, path])), default=None)


def _names_a_colour(prompt: str) -> bool:
    try:
        return bool(colour_in(prompt))
    except InputError:
        return False
