"""Recognising grasp predictions: GPNet's, ACRONYM's, GraspNet-1Billion's, and those on meshes."""

import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchgate.grasp.formats.dataset import SHAPE_LIST, read_dataset
from benchgate.grasp.formats.predictions import FORMATS
from benchgate.graspnet.data import CAMERAS, SPLITS
from benchgate.io.arrays import NpyHeader
from benchgate.io.meshes import SUFFIXES
from benchgate.model.errors import InputError
from benchgate.starter.survey import Draft, Survey, nearest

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
    roots = survey.holding(lambda path: path.name == "meshes" and path.is_dir())
    for folder in survey.holding(lambda path: path.suffix == ".h5" and _is_acronym(path)):
        if (root := nearest(roots, folder)) is None:
            survey.leave_out(folder, "ACRONYM's grasps, but no folder named meshes")
            continue
        keys = {"engine": "mujoco", "gripper": "panda", "physics": {"friction": 1.0}}
        yield Draft(
            "grasp", root, {**keys, "objects": root, "predictions": folder, "format": "acronym"}
        )


def on_meshes(survey: Survey) -> Iterator[Draft]:
    """An entry for each folder whose files of grasps are named after meshes."""
    homes: dict[str, list[Path]] = {}
    for model in survey.files(*SUFFIXES, ".urdf"):
        homes.setdefault(model.stem, []).append(model.parent)
    done = set()
    for file in survey.files(".npz", ".npy"):
        name = file.stem.removeprefix(FORMATS["contact_graspnet"].prefix)
        if name in homes and file.parent not in done and (format := _format_of(file)):
            done.add(file.parent)
            keys = {"engine": "mujoco", "gripper": "panda", "objects": nearest(homes[name], file)}
            keys |= {"predictions": file.parent, "format": format, "frame": FORMATS[format].frame}
            comments = ["Check the gripper, and the frame whose axes the poses use."]
            cameras = [
                path
                for path in survey.folders[file.parent] + survey.folders.get(file.parents[1], [])
                if path.stem == "camera_to_world"
            ]
            ready = bool(cameras) or not FORMATS[format].from_camera
            if FORMATS[format].from_camera:
                keys["camera_to_world"] = cameras[0] if cameras else "camera_to_world.npy"
            if not ready:
                comments.append("Save the camera's 4×4 pose, and uncomment.")
            hints = ["meshes = { scale = 1, mass_kg = 0.2 }", _PHYSICS]
            yield Draft("grasp", file.parent, dict(keys), comments, hints, ready)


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


def _is_acronym(path: Path) -> bool:
    import h5py

    with suppress(OSError), h5py.File(path) as file:
        return "grasps/transforms" in file
    return False


def _format_of(file: Path) -> str | None:
    with suppress(OSError, ValueError, zipfile.BadZipFile):
        if file.suffix == ".npy":
            with file.open("rb") as stream:
                return "graspnet" if NpyHeader.read(stream, file).shape[1:] == (17,) else None
        with zipfile.ZipFile(file) as archive:
            names = set(archive.namelist())
        if "pred_grasps_cam.npy" in names:
            return "contact_graspnet"
        return "npz" if names & {"poses.npy", "centers.npy"} else None
    return None
