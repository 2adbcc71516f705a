"""A folder of object models: `<shape>.urdf`, or a mesh named after its shape."""

from collections.abc import Mapping
from os.path import lexists
from pathlib import Path

from benchgate.grasp.formats.urdf import MAX_URDF_BYTES
from benchgate.grasp.geometry.objects import ObjectModel
from benchgate.io.files import list_folder, plain_name, read_bytes
from benchgate.io.meshes import SUFFIXES
from benchgate.model.errors import bad_input


def find_model(folder: Path, shape: str) -> Path:
    urdf = folder / f"{plain_name(shape, folder)}.urdf"
    if lexists(urdf):
        return urdf
    files = list_folder(folder) if folder.is_dir() else []
    meshes = [file for file in files if file.stem == shape and file.suffix.lower() in SUFFIXES]
    if not meshes:
        raise bad_input(folder, f"no {urdf.name}", f"a model of the shape {shape!r}")
    if len(meshes) > 1:
        raise bad_input(folder, f"{meshes[0].name} and {meshes[1].name}", "one mesh for a shape")
    return meshes[0]


def list_models(folder: Path) -> list[Path]:
    """Every URDF, and every mesh that is no URDF's part."""
    files = list_folder(folder)
    urdfs = [file for file in files if file.suffix == ".urdf"]
    text = b"".join(read_bytes(file, MAX_URDF_BYTES) for file in urdfs)
    shapes = {file.stem for file in urdfs} | {
        file.stem
        for file in files
        if file.suffix.lower() in SUFFIXES
        and not any(f"{mark}{file.name}".encode() in text for mark in "\"'/\\")
    }
    if not shapes:
        raise bad_input(folder, "no .urdf file or mesh", "one for each object")
    return [find_model(folder, shape) for shape in sorted(shapes)]


def read_model_file(path: Path, mesh: Mapping[str, float] | None = None) -> ObjectModel:
    """Read a URDF, or a bare mesh with the arguments of `ObjectModel.from_mesh` in `mesh`."""
    if path.suffix.lower() in SUFFIXES:
        return ObjectModel.from_mesh(path, **(mesh or {}))
    return ObjectModel.from_urdf(path)


def read_model(folder: Path, shape: str) -> ObjectModel:
    return read_model_file(find_model(folder, shape))
