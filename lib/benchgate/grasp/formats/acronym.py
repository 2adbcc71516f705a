"""ACRONYM (Eppner et al. 2021): an HDF5 file of labelled grasps for each object and scale."""

import io
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from benchgate.grasp.data import Dataset, Grasps
from benchgate.grasp.formats.dataset import with_models
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.frames import grasps_of
from benchgate.grasp.geometry.objects import ObjectModel
from benchgate.grasp.poses import MAX_GRASPS, as_rows
from benchgate.io.files import list_folder, plain_name, read_bytes, unpacking
from benchgate.model.errors import bad_input, check_limit

_POSES, _LABELS = "grasps/transforms", "grasps/qualities/flex/object_in_gripper"
_NUMBERS = {"scale": 1, "mass": 1, "friction": 1, "com": 3, "inertia": 9}


def find_files(folder: Path) -> list[Path]:
    """The `.h5` files in a folder, or else in its `grasps`, as the dataset is distributed."""
    for own in (folder, folder / "grasps"):
        if own.is_dir() and (files := [f for f in list_folder(own) if f.suffix == ".h5"]):
            return files
    return []


def read_acronym(path: Path, shape: str, reading: Reading) -> Grasps:
    """A file's grasps, with their labels. It has no scores."""
    poses, labels = _entries(path, _POSES, _LABELS)
    return reading.convert(grasps_of(poses, path).having(path, labels=labels), shape)


def read_dataset(root: Path, objects: Path | None) -> Dataset:
    """A dataset with a shape for each file, whose positive grasps are the annotations."""
    files = {file.stem: file for file in ([root] if root.is_file() else find_files(root))}
    if not files:
        raise bad_input(root, "no .h5 file", "ACRONYM's grasps")
    dataset = Dataset(root, tuple(files), partial(_positives, files), {})
    return with_models(dataset, lambda shape: _model(files[shape], objects)) if objects else dataset


def _positives(files: dict[str, Path], shape: str) -> Grasps:
    grasps = read_acronym(files[shape], shape, Reading(frame="acronym"))
    return grasps.take(np.flatnonzero(grasps.labels == 1))


def _model(path: Path, meshes: Path) -> ObjectModel:
    name, *arrays = _entries(path, "object/file", *(f"object/{key}" for key in _NUMBERS))
    scale, mass_kg, friction, centre_m, inertia = (
        as_rows(np.ravel(array), width, f"{path}, object/{key}", 1)[0].tolist()
        for (key, width), array in zip(_NUMBERS.items(), arrays, strict=True)
    )
    text = name.decode(errors="replace") if isinstance(name, bytes) else str(name)
    parts = [plain_name(part, f"{path}, object/file") for part in PurePosixPath(text).parts]
    # The path starts with the name of the folder of meshes, which `objects` may already end in.
    mesh = meshes.joinpath(*parts)
    mesh = mesh if mesh.exists() else meshes.joinpath(*parts[1:])
    names = [f"i{row}{column}" for row in "xyz" for column in "xyz"]
    moments = " ".join(f'{key}="{value}"' for key, value in zip(names, inertia, strict=True))
    elements = (
        f'<inertial><origin xyz="{" ".join(map(str, centre_m))}"/><mass value="{mass_kg[0]}"/>'
        f"<inertia {moments}/></inertial>"
        f'<contact><lateral_friction value="{friction[0]}"/></contact>'
    )
    return replace(
        ObjectModel.around_mesh(mesh, scale[0], elements), source=f"{path} ({mesh.name})"
    )


def _entries(path: Path, *keys: str) -> list[Any]:
    import h5py

    content, values = read_bytes(path), []
    with unpacking(path, "an HDF5 file of ACRONYM"), h5py.File(io.BytesIO(content)) as file:
        for key in keys:
            entry = file
            for name in key.split("/"):  # a link could lead to another file
                if not isinstance(entry.get(name, getlink=True), h5py.HardLink):
                    raise bad_input(path, f"no entry {key!r}", "an HDF5 file of ACRONYM")
                entry = entry[name]
            if entry.external or entry.is_virtual:
                raise bad_input(f"{path}, {key}", "data kept in another file", "it in this one")
            check_limit(f"{path}, {key}", entry.nbytes, MAX_GRASPS * 16 * 8, "bytes")
            values.append(entry[()])
    return values
