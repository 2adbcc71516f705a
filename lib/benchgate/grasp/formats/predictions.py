"""Reading one view's predictions, whatever their format."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchgate.grasp.data import NO_GRASPS, Dataset, Grasps, Predictions
from benchgate.grasp.formats import acronym, contact_graspnet, graspnet, npz, pose_list
from benchgate.grasp.formats.dataset import SHAPE_LIST
from benchgate.grasp.formats.layout import TEXT_HINT
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.frames import USUAL_DEPTH_M
from benchgate.grasp.poses import MAX_GRASPS
from benchgate.grasp.suppression import survivors
from benchgate.io.files import list_folder
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.wording import listing


class Format(NamedTuple):
    """A format of predictions. `read` takes `<prefix><shape><suffix>`; a pose list has none."""

    suffix: str
    read: Callable[[Path, Reading], Grasps] | None
    frame: str = "gpnet"
    from_camera: bool = False
    prefix: str = ""


FORMATS = {
    "npz": Format(".npz", npz.read_npz),
    "text": Format(".txt", None),
    "acronym": Format(".h5", acronym.read_acronym, "acronym"),
    "contact_graspnet": Format(
        ".npz", contact_graspnet.read_contact_graspnet, "acronym", True, contact_graspnet.PREFIX
    ),
    "graspnet": Format(".npy", graspnet.read_graspnet, "graspnet", True),
}


def find_files(source: Path, format: str) -> list[Path]:
    """A view's files: those in a folder, or a single one."""
    if source.is_file():
        return [source]
    if format == "acronym":
        return acronym.find_files(source)
    return [file for file in list_folder(source) if file.suffix == FORMATS[format].suffix]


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
            raise bad_input(
                source, f"only the shapes {listing(unlisted)}", f"some of those in {home}"
            )
        notes.append(f"Ignored, as {home.name} does not list them: {listing(unlisted)}.")
    ranked, engine = {}, reading.engine
    for shape in dataset.shapes:
        own = found.grasps.get(shape, NO_GRASPS)
        kept = survivors(own, engine.gripper, engine.has_ground) if reading.suppress else None
        ranked[shape] = own.take(own.ranking() if kept is None else kept)
    if reading.frame == "graspnet" and any(len(g) and g.depths_m is None for g in ranked.values()):
        notes.append(f"Poses without depths were given a depth of {USUAL_DEPTH_M} m.")
    if reading.format == "graspnet":
        notes.append("The gripper starts at its own opening, not at each grasp's width.")
    return Predictions(ranked, notes, found.faults)


def _by_file(
    source: Path, dataset: Dataset, reading: Reading, read: Callable[[Path, Reading], Grasps]
) -> Predictions:
    """Read the file of each listed shape. Any other file's shape has no grasps."""
    found, faults, count, listed = {}, [], 0, set(dataset.shapes)
    for file in find_files(source, reading.format):
        shape = file.stem.removeprefix(FORMATS[reading.format].prefix)
        if shape in found:
            raise bad_input(file, f"a second file for {shape!r}", "one for each shape")
        found[shape] = NO_GRASPS
        try:
            found[shape] = read(file, reading) if shape in listed else NO_GRASPS
        except InputError as error:
            faults.append(str(error))
        count += len(found[shape])
        check_limit(source, count, MAX_GRASPS, "grasps")
    if not found and (source.parent / f"nms_poses_{source.name}.txt").exists():
        raise bad_input(source, "no .npz file", f"files like view0/<shape>.npz{TEXT_HINT}")
    if faults and not count:
        raise InputError(faults[0])
    return Predictions(found, (), faults)
