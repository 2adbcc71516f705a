"""A folder of object models: a URDF or mesh named after each shape, or a folder for each."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from benchgate.grasp.formats.urdf import MAX_URDF_BYTES
from benchgate.grasp.geometry.objects import ObjectModel
from benchgate.io.files import list_folder, plain_name, read_bytes
from benchgate.io.meshes import SUFFIXES
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing

# Where datasets keep the model in an object's folder. The first that exists is read.
_USUAL = (
    "{}.urdf",
    "model.urdf",  # pybullet's YCB
    *(f"{{}}{suffix}" for suffix in SUFFIXES),
    "nontextured.ply",  # GraspNet-1Billion
    "textured_simple.obj",  # YCB-Video
    "textured.obj",
    *(
        f"{scan}/{file}"  # YCB
        for scan in ("google_16k", "google_64k", "google_512k", "tsdf", "poisson")
        for file in ("nontextured.ply", "nontextured.stl", "textured.obj")
    ),
    "meshes/model.obj",  # Google's Scanned Objects
    "models/model_normalized.obj",  # ShapeNet
)


def find_models(folder: Path, shapes: Iterable[str] | None = None) -> dict[str, Path]:
    """The model file of each of these shapes or, by default, of every shape in the folder."""
    entries = list_folder(folder) if folder.is_dir() or shapes is None else []
    files: dict[str, list[Path]] = {}
    for file in _models(entries):
        files.setdefault(file.stem, []).append(file)
    found = {}
    for shape in _shapes(folder, entries) if shapes is None else shapes:
        home = folder / plain_name(shape, folder)
        own = files.get(shape) or (_within(home) if home.is_dir() else [])
        own = [file for file in own if file.suffix == ".urdf"] or own
        if not own:
            raise bad_input(folder, f"no {shape}.urdf", f"a model of the shape {shape!r}")
        if len(own) > 1:
            names = listing(file.relative_to(folder).as_posix() for file in own)
            raise bad_input(folder, names, f"one mesh for a shape, or one named {shape}.obj")
        found[shape] = own[0]
    return found


def read_model_file(path: Path, mesh: Mapping[str, float] | None = None) -> ObjectModel:
    """Read a URDF, or a bare mesh with the arguments of `ObjectModel.from_mesh` in `mesh`."""
    if path.suffix.lower() in SUFFIXES:
        return ObjectModel.from_mesh(path, **(mesh or {}))
    return ObjectModel.from_urdf(path)


def read_model(folder: Path, shape: str) -> ObjectModel:
    return read_model_file(find_models(folder, [shape])[shape])


def _shapes(folder: Path, entries: list[Path]) -> list[str]:
    """The names of the URDFs, and of the meshes and objects' folders that are no URDF's parts.

    Beside such files, a folder is an object's only if its model is in a usual place.
    """
    files = _models(entries)
    text = b"".join(read_bytes(file, MAX_URDF_BYTES) for file in files if file.suffix == ".urdf")

    def is_part(name: str) -> bool:
        return any(f"{mark}{name}".encode() in text for mark in "\"'/\\")

    shapes = {file.stem for file in files if file.suffix == ".urdf" or not is_part(file.name)}
    for home in filter(Path.is_dir, entries):
        if _usual(home) and not is_part(f"{home.name}/") if files else _within(home):
            shapes.add(home.name)
    if not shapes:
        raise bad_input(folder, "no .urdf file or mesh", "one, or a folder, for each object")
    return sorted(shapes)


def _models(entries: Iterable[Path]) -> list[Path]:
    return [path for path in entries if path.suffix == ".urdf" or path.suffix.lower() in SUFFIXES]


def _usual(home: Path) -> list[Path]:
    return [path for name in _USUAL if (path := home / name.format(home.name)).is_file()][:1]


def _within(home: Path) -> list[Path]:
    """The candidates for the model in an object's folder. A URDF comes before its meshes."""
    entries = list_folder(home)
    urdfs = [path for path in entries if path.suffix == ".urdf"]
    if len(urdfs) == 1:
        return urdfs
    deeper = (path for own in entries if own.is_dir() for path in list_folder(own))
    return _usual(home) or _models(entries) or _models(deeper)
