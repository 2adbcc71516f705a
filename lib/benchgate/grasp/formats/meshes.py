"""Mesh files: OBJ, STL, PLY and GLB."""

import io
import re

import numpy as np

from benchgate.grasp.geometry.pieces import Piece, split
from benchgate.io.files import unpacking
from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import bad_input, check_limit

SUFFIXES = (".obj", ".stl", ".ply", ".glb")
MAX_FACES = 1_000_000

_RECORD = re.compile(rb"\n[ \t]*([vfog])(?:[ \t]([^#\n]*)|(?=\n))")


def parse_mesh(content: bytes, suffix: str, where: object) -> list[Piece]:
    """A piece for each group of an OBJ, or one for the whole of another file. Not always convex."""
    if suffix not in SUFFIXES:
        raise bad_input(where, f"a mesh of type {suffix!r}", f"one of {', '.join(SUFFIXES)}")
    with unpacking(where, f"a {suffix} mesh"):
        if suffix == ".obj":
            vertices, faces, groups = _parse_obj(content)
        else:
            import trimesh

            mesh = trimesh.load(io.BytesIO(content), suffix[1:], force="mesh", process=False)
            vertices, faces = np.array(mesh.vertices, np.float64), np.array(mesh.faces, np.int64)
            groups = np.zeros(len(faces), dtype=np.int64)
    if not len(faces):
        raise bad_input(where, "an empty collision shape", "a mesh with faces")
    check_limit(where, len(faces), MAX_FACES, "faces")
    if not np.isfinite(vertices).all():
        row = int(np.isfinite(vertices).all(axis=1).argmin())
        raise bad_input(f"{where}, vertex {row + 1}", str(vertices[row].tolist()), "finite numbers")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise bad_input(where, "a face with an unknown vertex", f"vertices 1 to {len(vertices):,}")
    return split(vertices, faces, groups)


def _parse_obj(content: bytes) -> tuple[Floats, Ints, Ints]:
    """Vertices, triangles, and each triangle's group, which is a piece, as in pybullet.

    trimesh reads the other formats, but importing it would cost more than most simulations.
    """
    records = _RECORD.findall(b"\n" + content)
    kinds = np.frombuffer(b"".join([kind for kind, _ in records]), dtype="S1")
    points = [words for kind, words in records if kind == b"v"]
    polygons = [words for kind, words in records if kind == b"f"]
    if not (points and polygons):
        return np.empty((0, 3)), np.empty((0, 3), np.int64), np.empty(0, np.int64)
    # No vertex has the number 0, so that marks the end of each polygon.
    text = re.sub(rb"/\S*", b"", b" 0 ".join([*polygons, b""]))
    numbers = np.loadtxt([text], dtype=np.int64, ndmin=1)
    ends = np.flatnonzero(numbers == 0)
    starts = np.r_[0, ends[:-1] + 1]
    if len(ends) != len(polygons) or (ends - starts < 3).any():
        raise ValueError("a face needs three vertices, counted from 1")
    owners = np.repeat(np.arange(len(ends)), ends - starts - 2)
    thirds = np.arange(len(owners)) + 3 * owners + 2
    faces = numbers[np.column_stack([starts[owners], thirds - 1, thirds])]
    counted = [kinds == b"v", np.isin(kinds, (b"o", b"g"))]
    so_far, groups = np.cumsum(counted, axis=1)[:, kinds == b"f"]
    vertices = np.loadtxt(points, usecols=(0, 1, 2), ndmin=2)
    return vertices, np.where(faces > 0, faces - 1, faces + so_far[owners, None]), groups[owners]
