"""Which file is an object's model, in the layouts that datasets have."""

import pytest

from benchgate.grasp.formats.models import find_models
from benchgate.model.errors import InputError


def found(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('<mesh filename="parts/model.obj"/>')
    return {shape: f.relative_to(folder).as_posix() for shape, f in find_models(folder).items()}


@pytest.mark.parametrize(
    "files",
    [
        "model.urdf collision_vhacd.obj textured_simple_reoriented.obj",
        "any.urdf mug.obj",
        "google_16k/nontextured.ply google_16k/textured.obj tsdf/nontextured.ply clouds/all.ply",
        "textured_simple.obj textured.obj points.xyz",
        "meshes/model.obj model.sdf thumbnails/0.jpg",
        "nontextured.ply nontextured_simplified.ply textured.obj",
        "mug.stl handle.stl",
        "scans/Anything.STL",
    ],
)
def test_a_folder_for_each_object(tmp_path, files):
    names = [f"mug/{name}" for name in files.split()]
    assert found(tmp_path, *names, "notes/readme.txt") == {"mug": names[0]}


def test_beside_files_only_an_objects_own_folder_is_one(tmp_path):
    names = "a.urdf", "b/model.urdf", "parts/parts.obj", "old/c.obj", "old/d.obj"
    assert found(tmp_path, *names) == {"a": "a.urdf", "b": "b/model.urdf"}


def test_two_candidates_are_named(tmp_path):
    with pytest.raises(InputError, match=r"mug/a\.obj, mug/b\.obj; expected one mesh"):
        found(tmp_path, "mug/a.obj", "mug/b.obj")
