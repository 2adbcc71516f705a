"""The object to be grasped."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np

from benchgate.grasp.formats.urdf import Urdf, read_mesh
from benchgate.grasp.formats.urdf_links import pieces_of, read_links
from benchgate.grasp.geometry.pieces import Piece, joined
from benchgate.io.meshes import SUFFIXES
from benchgate.model.arrays import Floats, as_array
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, suggest

Primitive = Literal["box", "sphere", "cylinder"]

# GPNet's models weigh a thousandth of the real object, and its gripper is tuned to that.
MASS_SCALE = 0.001
DENSITY_KG_M3 = 1000.0

_SMALLEST_M, _LARGEST_M = 0.001, 5.0
_FILL = {"box": 1.0, "cylinder": math.pi / 4, "sphere": math.pi / 6}
_SIZES = {"box": "x, y and z", "cylinder": "diameter and height", "sphere": "diameter"}


@dataclass(frozen=True)
class ObjectModel(Urdf):
    """A rigid object, in the frame that its grasps are given in. It usually rests on z = 0.

    `made_from` says how to read the mass in `text`. A primitive's is a thousandth of the real one,
    as GPNet's engine wants it. A mesh has a real mass, or else a density.
    """

    made_from: Literal["urdf", "primitive", "mesh"] = "urdf"
    density_kg_m3: float | None = None

    @cached_property
    def fingerprint(self) -> str:
        density = [float(self.density_kg_m3)] if self.density_kg_m3 else []
        return digest(self.text, *(content for _, content in self.meshes), *density)

    @classmethod
    def from_mesh(
        cls,
        path: str | os.PathLike[str],
        scale: float = 1.0,
        mass_kg: float | None = None,
        density_kg_m3: float | None = None,
    ) -> Self:
        """Read an OBJ, STL, PLY, OFF or GLB file, for physical simulation. It may be concave.

        `scale` turns the file's unit into metres, and its axes are kept. Give the real mass or the
        density: with neither, the object is as dense as water.
        """
        given = {"scale": scale, "mass_kg": mass_kg, "density_kg_m3": density_kg_m3}
        for name, value in given.items():
            if value is not None and not 0 < value < math.inf:
                raise bad_input(path, f"{name} = {value}", "a positive number")
        if mass_kg and density_kg_m3:
            raise bad_input(path, "both a mass and a density", "one of them")
        inertial = f'<inertial><mass value="{float(mass_kg)}"/></inertial>' if mass_kg else ""
        model = cls.around_mesh(Path(path), scale, inertial)
        bounds_m(joined(pieces_of(read_links(model))).vertices_m, path)
        return replace(model, made_from="mesh", density_kg_m3=density_kg_m3)

    @classmethod
    def around_mesh(cls, path: Path, scale: float, elements: str) -> Self:
        """The URDF of one link with this mesh and these further XML elements."""
        name = f"mesh{path.suffix.lower()}"
        if name[4:] not in SUFFIXES:
            raise bad_input(path, "an unknown kind of mesh", f"one of {', '.join(SUFFIXES)}")
        mesh = f'<geometry><mesh filename="{name}" scale="{float(scale)}"/></geometry>'
        text = f'<robot><link name="body">{elements}<collision>{mesh}</collision></link></robot>'
        return cls(str(path), text, ((name, read_mesh(path)),))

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
        text = rigid_body(shape, geometry, mass_kg, (0, 0, z / 2), (0, 0, z / 2))
        return cls(shape, text, made_from="primitive")


@dataclass(frozen=True)
class Body:
    """An object as an engine holds it: the pieces that collide, and notes for the user.

    `inertia_kg_m2` is 3×3, about `centre_m`, the centre of mass. `ground_m` is the ground's
    height, or None without one. `fingerprint` changes whenever a status could.
    """

    model: ObjectModel
    fingerprint: str
    pieces: Sequence[Piece]
    notes: Sequence[str] = ()
    ground_m: float | None = 0.0
    mass_kg: float = 0.0
    centre_m: Floats = field(default_factory=lambda: np.zeros(3))
    inertia_kg_m2: Floats = field(default_factory=lambda: np.zeros((3, 3)))


def bounds_m(points_m: Floats, where: object) -> Floats:
    """The (2, 3) corners of the box round an object's points. An implausible size is refused."""
    corners_m = np.array([points_m.min(axis=0), points_m.max(axis=0)])
    size_m = np.ptp(corners_m, axis=0).max()
    if size_m >= _LARGEST_M:
        found = f"an object {size_m:.3g} across, as if in millimetres"
        raise bad_input(where, found, "metres: a mesh in millimetres needs the scale 0.001")
    if size_m < _SMALLEST_M:
        raise bad_input(where, f"an object {size_m:.3g} m across", "a millimetre: check its scale")
    return corners_m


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
