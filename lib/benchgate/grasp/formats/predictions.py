"""Reading one view's predictions, whatever their format."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchgate.grasp.data import NO_GRASPS, Dataset, Grasps, Predictions
from benchgate.grasp.formats import acronym, contact_graspnet, graspnet, isaac, npz, pose_list
from benchgate.grasp.formats.dataset import SHAPE_LIST
from benchgate.grasp.formats.layout import TEXT_HINT
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.frames import USUAL_DEPTH_M
from benchgate.grasp.notes import notes_by_shape
from benchgate.grasp.poses import MAX_GRASPS
from benchgate.grasp.suppression import survivors
from benchgate.io.arrays import NpyHeader, npz_keys
from benchgate.io.files import list_folder
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.measurement import Aside
from benchgate.model.wording import listing

_Reader = Callable[[Path, str, Reading], Grasps]


class Format(NamedTuple):
    """A format of predictions. `read` takes one shape's file; a pose list has them all.

    `prefix` is a pattern for what may precede the shape in a file's name.
    """

    suffixes: tuple[str, ...]
    read: _Reader | None
    frame: str | None = "gpnet"
    from_camera: bool = False
    prefix: str = ""

    def shape_of(self, file: Path) -> str:
        return re.sub(f"^{self.prefix}", "", file.stem)


FORMATS = {
    "npz": Format((".npz",), npz.read_npz),
    "text": Format((".txt",), None),
    "acronym": Format((".h5",), acronym.read_acronym, "acronym"),
    "contact_graspnet": Format(
        (".npz",), contact_graspnet.read_contact_graspnet, "acronym", True, "predictions_"
    ),
    "graspnet": Format((".npy",), graspnet.read_graspnet, "graspnet", True),
    "isaac": Format((".yaml", ".yml"), isaac.read_isaac, None, prefix=".+_grasps_"),
}


def find_files(source: Path, format: str) -> list[Path]:
    """A view's files: those in a folder, or a single one."""
    if source.is_file():
        return [source]
    if format == "acronym":
        return acronym.find_files(source)
    return [file for file in list_folder(source) if file.suffix in FORMATS[format].suffixes]


def format_of(file: Path) -> str | None:
    """The format of one shape's file of grasps, by its content. None for any other file."""
    with suppress(OSError, ValueError, InputError), file.open("rb") as stream:
        if file.suffix == ".npy" and NpyHeader.read(stream, file).shape[1:] == (17,):
            return "graspnet"
        if file.suffix in FORMATS["isaac"].suffixes:
            return "isaac" if re.search(rb"format\W+isaac_grasp", stream.read(2**16)) else None
        if file.suffix == ".h5":
            import h5py

            with h5py.File(stream) as content:
                return "acronym" if "grasps/transforms" in content else None
        if file.suffix == ".npz":
            if "pred_grasps_cam" in (keys := npz_keys(file)):
                return "contact_graspnet"
            return "npz" if {"poses", "centers"} & {*keys} else None
    return None


def check_format(source: Path, format: str) -> None:
    """Refuse a file or folder whose grasps are all in another format than this one."""
    files = find_files(source, format)[:10] or list_folder(source)[:100]
    found = {format_of(file): file for file in reversed(files)}
    if format not in found and (other := next(filter(None, found), None)):
        expected = f'the format {format}, or else format = "{other}" in the suite'
        raise bad_input(found[other], f"grasps in the format {other}", expected)


def read_predictions(source: Path, dataset: Dataset, reading: Reading) -> Predictions:
    """The ranked grasps of every listed shape, in the list's order."""
    read = FORMATS[reading.format].read
    found = (
        _by_file(source, dataset, reading, read) if read else pose_list.read_view(source, reading)
    )
    notes, home = list(found.notes), dataset.root / SHAPE_LIST
    home = home if home.exists() else dataset.root
    if unlisted := sorted(set(found.grasps) - set(dataset.shapes)):
        if len(unlisted) == len(found.grasps):
            expected = f"some of those in {home}: {listing(dataset.shapes)}"
            raise bad_input(source, f"only the shapes {listing(unlisted)}", expected)
        notes.append(f"Ignored, as {home.name} does not list them: {listing(unlisted)}.")
    ranked, count = {}, 0
    for shape in dataset.shapes:
        count += len(own := found.grasps.get(shape, NO_GRASPS))
        rows = own.ranking()
        if reading.suppress and len(own):
            rows = survivors(own, reading.engine.gripper, _ground_m(dataset, shape, reading))
        ranked[shape] = own.take(rows)
    notes += notes_by_shape({shape: own.notes for shape, own in ranked.items()})
    if reading.suppress:
        notes.append(Aside(f"Suppression kept {sum(map(len, ranked.values())):,} of {count:,}."))
    if reading.frame == "graspnet" and any(len(g) and g.depths_m is None for g in ranked.values()):
        notes.append(f"Poses without depths were given a depth of {USUAL_DEPTH_M} m.")
    return Predictions(ranked, notes, found.faults)


def _ground_m(dataset: Dataset, shape: str, reading: Reading) -> float:
    try:
        return reading.engine.ground_m(dataset.models.get(shape))
    except InputError:  # simulating reports a bad model, as a fault of its shape alone
        return -math.inf


def _by_file(source: Path, dataset: Dataset, reading: Reading, read: _Reader) -> Predictions:
    """Read the file of each listed shape. Any other file's shape has no grasps."""
    found, faults, count, listed = {}, [], 0, set(dataset.shapes)
    for file in find_files(source, reading.format):
        shape = file.stem if file.stem in listed else FORMATS[reading.format].shape_of(file)
        if shape in found:
            raise bad_input(file, f"a second file for {shape!r}", "one for each shape")
        found[shape] = NO_GRASPS
        try:
            found[shape] = read(file, shape, reading) if shape in listed else NO_GRASPS
        except InputError as error:
            faults.append(str(error))
        count += len(found[shape])
        check_limit(source, count, MAX_GRASPS, "grasps")
    if not found and (source.parent / f"nms_poses_{source.name}.txt").exists():
        raise bad_input(source, "no .npz file", f"files like view0/<shape>.npz{TEXT_HINT}")
    if faults and not count:
        raise InputError(faults[0])
    return Predictions(found, (), faults)
