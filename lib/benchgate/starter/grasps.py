"""Recognising grasp predictions: GPNet's, ACRONYM's, GraspNet-1Billion's, and those on meshes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from benchgate.grasp.formats import isaac
from benchgate.grasp.formats.dataset import SHAPE_LIST, read_dataset
from benchgate.grasp.formats.models import find_models
from benchgate.grasp.formats.predictions import FORMATS, format_of
from benchgate.graspnet.data import CAMERAS, SPLITS
from benchgate.io.meshes import SUFFIXES
from benchgate.model.errors import InputError
from benchgate.starter.survey import Draft, Survey, nearest

_PANDA: dict[str, object] = {"engine": "mujoco", "gripper": "panda"}
_SUFFIXES = (".npz", ".npy", *FORMATS["isaac"].suffixes)
_FILES_OPENED = 20  # in each folder
_PHYSICS = "physics = { force_n = 40, friction = 0.5 }"


def gpnet(survey: Survey) -> Iterator[Draft]:
    patterns = {"npz": "epoch[0-9]*/view[0-9]*/*.npz", "text": "epoch[0-9]*/nms_poses_view*.txt"}
    for folder in survey.holding(lambda path: path.name.startswith("epoch")):
        format = next((name for name, files in patterns.items() if any(folder.glob(files))), None)
        root = nearest(survey.holding(lambda path: path.name == SHAPE_LIST), folder)
        if format is None:
            continue
        if root is None:
            survey.leave_out(folder, f"grasp predictions, but there is no {SHAPE_LIST} for them")
            continue
        try:
            model = f"{read_dataset(root).shapes[0]}.urdf"
        except InputError as error:
            survey.remarks.append(str(error))
            continue
        keys: dict[str, object] = {"dataset_root": root, "predictions": folder}
        if objects := nearest((f for f in survey.folders if (f / model).is_file()), root):
            keys["objects"], hints = objects, ["gates.sim_success_top10 = { min = 0.8 }"]
        elif (root / "annotations").is_dir():
            hints = ['objects = "urdf"    # a folder of <shape>.urdf files adds simulation']
        else:
            survey.leave_out(folder, "grasp predictions, but no annotations or object models")
            continue
        yield Draft("grasp", folder, keys | {"format": format, "epochs": "last"}, hints=hints)


def acronym(survey: Survey) -> Iterator[Draft]:
    """An entry that replays ACRONYM's own labels, unless there are grasps to score against them."""
    named = {file.stem: file for file in survey.files(*_SUFFIXES)}
    for folder, root in _acronyms(survey).items():
        stems = (file.stem for file in survey.folders[folder] if file.suffix == ".h5")
        if root is None:
            survey.leave_out(folder, "ACRONYM's grasps, but no folder named meshes")
        elif not any(format_of(named[stem]) for stem in stems if stem in named):
            keys = {**_PANDA, "physics": {"friction": 1.0}, "objects": root, "predictions": folder}
            comments = ["This replays ACRONYM's own grasps. It says nothing of a network's."]
            yield Draft("grasp", root, keys | {"format": "acronym"}, comments)


def on_meshes(survey: Survey) -> Iterator[Draft]:
    """An entry for each folder whose files of grasps are named after meshes or ACRONYM's files."""
    homes: dict[str, dict[Path, None]] = {}
    for model in survey.files(*SUFFIXES, ".urdf"):
        for own in (model.with_suffix(""), *model.parents[:2]):
            if own.parent.is_relative_to(survey.root):
                homes.setdefault(own.name, {})[own.parent] = None
    labelled = {
        file.stem: {"physics": {"friction": 1.0}, "dataset_root": folder, "objects": root}
        for folder, root in _acronyms(survey).items()
        for file in survey.folders[folder]
        if root and file.suffix == ".h5"
    }
    for _, inside in groupby(survey.files(*_SUFFIXES), lambda file: file.parent):
        likely = sorted(
            inside, key=lambda file: file.stem not in homes and file.stem not in labelled
        )
        found = [(file, kind) for file in likely[:_FILES_OPENED] if (kind := format_of(file))]
        for file, format in found:
            shape = FORMATS[format].shape_of(file)
            if shape in labelled:
                yield _draft(survey, file, format, {**labelled[shape]}, "acronym")
                break
            if home := nearest((f for f in homes.get(shape, ()) if _has_model(f, shape)), file):
                yield _draft(survey, file, format, {"objects": home}, FORMATS[format].frame)
                break
        else:
            for file, format in found[:1]:
                name = FORMATS[format].shape_of(file)
                lack = f"no mesh named {name}. Name each file after the mesh of its object"
                survey.leave_out(file, f"grasps in the format {format}, but {lack}")


def _draft(
    survey: Survey, file: Path, format: str, keys: dict[str, object], frame: str | None
) -> Draft:
    hints = [] if "physics" in keys else ["meshes = { scale = 1, mass_kg = 0.2 }", _PHYSICS]
    keys = {**_PANDA, **keys, "predictions": file.parent, "format": format}
    comments, ready = ["Check the gripper, and the frame whose axes the poses use."], True
    if format == "isaac":
        with suppress(InputError):
            frame = isaac.frame_of(file)
    keys["frame"] = frame or {"closing": "+x", "approach": "+z", "ahead_m": 0.145}
    if frame is None:
        comments.append("Give the axes of the poses' link, here Isaac's 2F-85, and uncomment.")
        keys["gripper"], ready = "robotiq_2f85", False
    if FORMATS[format].from_camera:
        near = survey.folders[file.parent] + survey.folders.get(file.parents[1], [])
        cameras = [path for path in near if path.stem == "camera_to_world"]
        keys["camera_to_world"] = cameras[0] if cameras else "camera_to_world.npy"
        if not (ready := bool(cameras)):
            comments.append("Save the camera's 4×4 pose, and uncomment.")
        hints.append("segment = 1    # the object's id, if a file has grasps on several")
    return Draft("grasp", file.parent, keys, comments, hints, ready)


def graspnet(survey: Survey) -> Iterator[Draft]:
    with_scenes = survey.holding(lambda path: path.match("scene_[0-9][0-9][0-9][0-9]"))
    roots = [f.parent for f in with_scenes if f.name == "scenes" and (f.parent / "models").is_dir()]
    for dump in with_scenes:
        for camera in CAMERAS:
            found = {
                int(f.parts[-3][-4:]) for f in dump.glob(f"scene_{'[0-9]' * 4}/{camera}/0000.npy")
            }
            splits = [name for name, numbers in SPLITS.items() if found & set(numbers)]
            if not splits:
                continue
            if (root := nearest(roots, dump)) is None:
                survey.leave_out(dump, "a GraspNet-1Billion dump, but no models and scenes for it")
                break
            keys = {"dataset_root": root, "predictions": dump, "camera": camera, "splits": splits}
            wanted = {number for split in splits for number in SPLITS[split]}
            only = {} if wanted <= found else {"scenes": sorted(found & wanted)}
            comments = ["The dump lacks some scenes, so its rows are partial."] if only else []
            yield Draft("graspnet", dump, {**keys, **only}, comments, ["gates.ap = { min = 0.3 }"])


def _acronyms(survey: Survey) -> dict[Path, Path | None]:
    """Each folder of ACRONYM's grasps, with the nearest folder that holds `meshes`."""
    roots = survey.holding(lambda path: path.name == "meshes" and path.is_dir())
    folders = survey.holding(lambda path: path.suffix == ".h5" and format_of(path))
    return {folder: nearest(roots, folder) for folder in folders}


def _has_model(folder: Path, shape: str) -> bool:
    with suppress(InputError):
        return bool(find_models(folder, [shape]))
    return False
