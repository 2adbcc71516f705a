"""Objects' meshes, diameters and symmetries: from BOP's models, or as an entry describes them."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field, model_validator

from benchgate.io.files import read_bytes
from benchgate.io.meshes import parse_mesh
from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import bad_input
from benchgate.perception.entry import check_size
from benchgate.perception.formats.bop_layout import ROUGH_ROTATION, mesh_file
from benchgate.perception.formats.cameras import is_rotation
from benchgate.perception.formats.keys import Number, Triple
from benchgate.perception.geometry.shapes import Solid
from benchgate.perception.pose.data import Body
from benchgate.perception.pose.entry import Modelled
from benchgate.perception.pose.metrics.symmetry import Axis, Symmetries, products

_SLACK = 1.1  # between a stated diameter and a mesh that has been simplified
_AT_ONCE = 32
_ALONG, _AROUND = 17, 128  # vertices of a box or a cylinder, which ADD and ADD-S average over


class _Continuous(BaseModel):
    axis: Triple
    offset: Triple


class ModelInfo(BaseModel):
    """An object in `models_info.json`."""

    diameter: Annotated[Number, Field(gt=0)]
    symmetries_discrete: Annotated[
        list[Annotated[list[Number], Field(min_length=16, max_length=16)]], Field(max_length=240)
    ] = Field(default=[])
    symmetries_continuous: Annotated[list[_Continuous], Field(max_length=3)] = Field(default=[])

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_symmetries(cls, table: Any) -> Any:
        for key in table if isinstance(table, dict) else ():
            if "sym" in key.lower() and key not in cls.model_fields:
                raise ValueError(f"{key!r} is not symmetries_discrete or symmetries_continuous")
        return table


def bop_body(models: Path, kind: str, infos: Mapping[int, ModelInfo]) -> Body:
    path, listed = mesh_file(models, kind), models / "models_info.json"
    if (info := infos.get(int(kind))) is None:
        raise bad_input(listed, f"no object {kind}", "each object's diameter and symmetries")
    vertices, faces, _ = parse_mesh(read_bytes(path), path.suffix, path)
    sides = np.ptp(vertices, axis=0)
    if not (2 < sides.max() < _SLACK * info.diameter < _SLACK**2 * np.linalg.norm(sides)):
        found = f"a mesh {sides.max():.4g} across, with the diameter {info.diameter:g}"
        raise bad_input(path, found, "them to agree, in millimetres")
    discrete = np.reshape(info.symmetries_discrete, (-1, 4, 4))
    axes = [Axis(np.array(one.axis), np.array(one.offset)) for one in info.symmetries_continuous]
    rigid = all(is_rotation(x[:3, :3], ROUGH_ROTATION) and not x[3, :3].any() for x in discrete)
    if not (rigid and all(axis.direction.any() for axis in axes)):
        expected = "4×4 rigid transforms by rows, and axes that are not zero"
        raise bad_input(listed, f"an impossible symmetry of object {kind}", expected)
    return Body.of(vertices, faces, info.diameter, Symmetries(discrete, axes))


def described_body(described: Modelled) -> Body:
    """A mesh in its file's own frame, or a box or a cylinder about its centre."""
    orders: Mapping[Any, Any] = described.symmetries
    if described.mesh:
        path = described.mesh
        vertices, faces, _ = parse_mesh(read_bytes(path), path.suffix, path)
        used, places = np.unique(faces, return_inverse=True)
        vertices, faces = 1000 * described.scale * vertices[used], places.reshape(-1, 3)
        check_size(np.ptp(vertices, axis=0).max() / 1000, path)
    else:
        assert described.solid is not None
        vertices, faces, orders = _solid(described.solid)
    centre = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    axes = {name: Axis(np.eye(3)["xyz".index(name)], centre) for name in sorted(orders)}
    turns = [
        axes[n].turns(2 * np.pi / k)[0] for n, k in sorted(orders.items()) if k != "continuous"
    ]
    continuous = [axes[name] for name in axes if orders[name] == "continuous"]
    return Body.of(vertices, faces, _diameter(vertices), Symmetries(products(turns), continuous))


def _diameter(vertices: Floats) -> float:
    """The greatest distance between two vertices. Both lie far from the middle."""
    centred = vertices - (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    radii = np.linalg.norm(centred, axis=1)
    order, longest = np.argsort(-radii), 0.0
    centred, radii = centred[order], radii[order]
    for start in range(0, len(order), _AT_ONCE):
        if (reaching := np.count_nonzero(radii + radii[start] > longest * (1 + 1e-9))) <= start:
            break
        some, others = slice(start, start + _AT_ONCE), slice(start, reaching)
        squares = radii[others] ** 2 - 2 * centred[some] @ centred[others].T
        longest = max(longest, float((squares.max(axis=1) + radii[some] ** 2).max()) ** 0.5)
    return longest


def _solid(solid: Solid) -> tuple[Floats, Ints, dict[str, int | str]]:
    """An evenly covered mesh in millimetres, and the order of its symmetry about each axis."""
    steps = np.linspace(-1, 1, _ALONG)
    if solid.shape == "box":
        orders: dict[str, int | str] = {
            name: 4 if solid.size_m[axis - 1] == solid.size_m[axis - 2] else 2
            for axis, name in enumerate("xyz")
        }
        sheets = [
            np.roll(np.dstack(np.broadcast_arrays(side, steps[:, None], steps * side)), axis, 2)
            for axis, side in itertools.product(range(3), (-1.0, 1.0))
        ]
    else:
        orders, outward = {"z": "continuous", "x": 2}, np.linspace(0, 1, _ALONG // 3)
        radii = np.concatenate([outward[:-1], np.ones(_ALONG), outward[-2::-1]])[:, None]
        heights = np.pad(-steps, len(outward) - 1, "edge")[:, None]
        angles = 2 * np.pi * (np.arange(_AROUND + 1) % _AROUND) / _AROUND
        circles = radii * np.cos(angles), radii * np.sin(angles)
        sheets = [np.dstack(np.broadcast_arrays(*circles, heights))]
    corners = np.concatenate([_triangles(sheet) for sheet in sheets]).reshape(-1, 3)
    vertices, places = np.unique(corners.round(9) + 0.0, axis=0, return_inverse=True)
    faces = places.reshape(-1, 3)
    return (
        1000 * solid.half_m * vertices,
        faces[(faces != np.roll(faces, 1, 1)).all(axis=1)],
        orders,
    )


def _triangles(sheet: Floats) -> Floats:
    """The triangles (T, 3, 3) of a grid of points (A, B, 3)."""
    a, b, c, d = sheet[:-1, :-1], sheet[1:, :-1], sheet[1:, 1:], sheet[:-1, 1:]
    return np.stack([a, b, c, a, c, d], axis=2).reshape(-1, 3, 3)
