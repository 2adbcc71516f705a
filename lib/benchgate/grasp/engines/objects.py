"""The object to be grasped."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

import numpy as np

from benchgate.grasp.formats.urdf import Urdf
from benchgate.model.arrays import as_array
from benchgate.model.errors import InputError, bad_input, suggest

Primitive = Literal["box", "sphere", "cylinder"]

# GPNet's models weigh a thousandth of the real object, and its gripper is tuned to that.
MASS_SCALE = 0.001
DENSITY_KG_M3 = 1000.0

_FILL = {"box": 1.0, "cylinder": math.pi / 4, "sphere": math.pi / 6}
_SIZES = {"box": "x, y and z", "cylinder": "diameter and height", "sphere": "diameter"}


class ObjectModel(Urdf):
    """A rigid object that rests on z = 0, in the frame that its grasps are given in."""

    @classmethod
    def from_urdf(cls, path: str | os.PathLike[str]) -> Self:
        """Read a URDF and its collision meshes. Each `o` group of an OBJ is one convex piece."""
        return cls.read(Path(path))

    @classmethod
    def primitive(
        cls, shape: Primitive, size_m: float | Sequence[float], mass_kg: float | None = None
    ) -> Self:
        """An upright solid, centred on the z axis.

        `size_m` is the extent along x, y and z. One number stands for all three, and a cylinder
        may give its diameter and height. `mass_kg` is the real mass: by default, that of water.
        """
        x, y, z = _extents(shape, size_m)
        if mass_kg is None:
            mass_kg = DENSITY_KG_M3 * _FILL[shape] * x * y * z
        if not 0 < mass_kg < math.inf:
            raise bad_input("mass_kg", str(mass_kg), "a positive number")
        geometry = {
            "box": f'<box size="{x} {y} {z}"/>',
            "cylinder": f'<cylinder radius="{x / 2}" length="{z}"/>',
            "sphere": f'<sphere radius="{x / 2}"/>',
        }[shape]
        return cls(shape, rigid_body(shape, geometry, mass_kg, (0, 0, z / 2), (0, 0, z / 2)))


def rigid_body(
    name: str,
    geometry: str,
    mass_kg: float,
    centre_of_mass_m: Sequence[float],
    origin_m: Sequence[float] = (0, 0, 0),
) -> str:
    """The URDF of one link. pybullet takes the inertia from the shape, whatever the file says."""
    centre, origin = (" ".join(f"{v:.9g}" for v in point) for point in (centre_of_mass_m, origin_m))
    return f"""<robot name="{name}">
  <link name="body">
    <inertial>
      <origin xyz="{centre}"/>
      <mass value="{mass_kg * MASS_SCALE:.9g}"/>
      <inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/>
    </inertial>
    <collision>
      <origin xyz="{origin}"/>
      <geometry>{geometry}</geometry>
    </collision>
  </link>
</robot>
"""


def _extents(shape: str, size_m: float | Sequence[float]) -> list[float]:
    if shape not in _FILL:
        raise InputError(f"unknown shape {shape!r}: {suggest(shape, _FILL)}")
    size: list[float] = as_array(size_m, "size_m").astype(np.float64).ravel().tolist()
    if len(size) == 1:
        size *= 3
    elif len(size) == 2 and shape == "cylinder":
        size.insert(0, size[0])
    equal = {"box": 1, "cylinder": 2, "sphere": 3}[shape]
    if len(size) != 3 or len(set(size[:equal])) > 1 or not all(0 < side <= 2 for side in size):
        raise bad_input("size_m", str(size_m), f"the {shape}'s {_SIZES[shape]}, up to 2 metres")
    return size
