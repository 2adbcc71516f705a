import numpy as np
import pytest
import trimesh


@pytest.fixture
def boxes(tmp_path):
    """A folder of two meshes that any planner can take."""
    (folder := tmp_path / "boxes").mkdir()
    for name, size_m in (("cube", [0.04] * 3), ("brick", [0.03, 0.07, 0.04])):
        box = trimesh.creation.box(size_m)
        box.apply_translation(np.array([0.2, 0, 0.1]))  # a mesh's origin can be anywhere
        box.export(folder / f"{name}.stl")
    return folder
