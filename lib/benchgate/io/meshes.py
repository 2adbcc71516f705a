"""Reading meshes as triangles: OBJ, PLY, OFF, STL and GLB.

trimesh reads the two formats that hold only triangles. It cuts a concave polygon wrongly, rounds a
text PLY's numbers, and takes longer to import than most simulations take to run.
"""

import io
import re
import struct
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple

import numpy as np

from benchgate.io.files import unpacking
from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import bad_input, check_limit

SUFFIXES = (".obj", ".stl", ".ply", ".off", ".glb")
MAX_TRIANGLES = 2_000_000
MAX_CONCAVE_CORNERS = 2_000

_OBJ_RECORD = re.compile(rb"\n[ \t]*([vfog])(?:[ \t]([^#\n]*)|(?=\n))")
_PLY_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_PLY_TYPES = {"char": "b", "uchar": "B", "int": "i", "uint": "I", "float": "f", "int64": "q"}

_Columns = dict[str, list[str]]


class TriangleMesh(NamedTuple):
    """(V, 3) vertices in the file's unit, (F, 3) faces, and each face's OBJ group, in order."""

    vertices: Floats
    faces: Ints
    groups: Ints


class _Polygons(NamedTuple):
    """`corners` lists the vertices of one polygon after another, and `sizes` how many each has."""

    vertices: Floats
    corners: Ints
    sizes: Ints
    groups: Ints | int = 0


def parse_mesh(content: bytes, suffix: str, where: object) -> TriangleMesh:
    """The faces as they are written. `surface_of` mends their winding."""
    if (suffix := suffix.lower()) not in SUFFIXES:
        raise bad_input(where, f"a mesh of type {suffix!r}", f"one of {', '.join(SUFFIXES)}")
    with unpacking(where, f"a {suffix} mesh"):
        parse = {".obj": _parse_obj, ".ply": _parse_ply, ".off": _parse_off}.get(suffix)
        polygons = parse(content) if parse else _parse_triangles(content, suffix)
    vertices, corners, sizes, _ = polygons
    if not (sizes > 2).any():
        raise bad_input(where, "an empty mesh", "one with faces")
    check_limit(where, int((sizes - 2).clip(0).sum()), MAX_TRIANGLES, "triangles")
    if not np.isfinite(vertices).all():
        row = int(np.isfinite(vertices).all(axis=1).argmin())
        raise bad_input(f"{where}, vertex {row + 1}", str(vertices[row].tolist()), "finite numbers")
    if corners.min() < 0 or corners.max() >= len(vertices):
        raise bad_input(where, "a face with an unknown vertex", f"one of its {len(vertices):,}")
    return _triangulated(polygons, where)


def parse_ply_vertices(content: bytes, where: object) -> Floats:
    """Every vertex (V, 3) of a PLY file, which need have no faces."""
    with unpacking(where, "a PLY file with vertices"):
        vertices: Floats = next(own for name, own in _ply_elements(content) if name == "vertex")
    if not len(vertices):
        raise bad_input(where, "no vertex", "at least one")
    return vertices


def _lines(content: bytes) -> bytes:
    """Text with every line between two line feeds, and lines that end in a backslash joined."""
    text = content.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return re.sub(rb"\\\n(?![a-z#])", b" ", b"\n" + text + b"\n")


def _parse_obj(content: bytes) -> _Polygons:
    records = _OBJ_RECORD.findall(_lines(content))
    kinds = np.frombuffer(b"".join([kind for kind, _ in records]), dtype="S1")
    points = [words for kind, words in records if kind == b"v"]
    polygons = [words for kind, words in records if kind == b"f"]
    # No vertex has the number 0, so that marks the ends of each polygon.
    text = re.sub(rb"/\S*", b"", b" 0 ".join([b"", *polygons, b""]))
    numbers = np.loadtxt([text], dtype=np.int64, ndmin=1)
    sizes, corners = np.diff(np.flatnonzero(numbers == 0)) - 1, numbers[numbers != 0]
    if len(sizes) != len(polygons):
        raise ValueError("a face's vertices are counted from 1")
    counted = [kinds == b"v", np.isin(kinds, (b"o", b"g"))]
    so_far, groups = np.cumsum(counted, axis=1)[:, kinds == b"f"]
    corners = np.where(corners > 0, corners - 1, corners + so_far.repeat(sizes))
    return _Polygons(_points(points), corners, sizes, groups)


def _parse_off(content: bytes) -> _Polygons:
    if not (text := re.sub(rb"#.*", b"", _lines(content)).partition(b"OFF")[2].strip()):
        raise ValueError("it has no counts after the word OFF")
    counts, *lines = filter(bytes.strip, text.splitlines())
    points, faces = map(int, counts.split()[:2])
    rows = [line.split() for line in lines[points : points + faces]]
    if len(rows) < faces or any(len(row) <= int(row[0]) for row in rows):
        raise ValueError("it is cut short")
    return _listed(_points(lines[:points]), [row[1 : 1 + int(row[0])] for row in rows])


def _parse_ply(content: bytes) -> _Polygons:
    elements = dict(_ply_elements(content))
    return _listed(elements["vertex"], elements.get("face", []))


def _listed(vertices: Floats, polygons: list[Any]) -> _Polygons:
    corners = np.array([corner for polygon in polygons for corner in polygon], dtype=np.int64)
    return _Polygons(vertices, corners, np.array(list(map(len, polygons)), dtype=np.int64))


def _ply_elements(content: bytes) -> Iterator[tuple[str, Any]]:
    """Each element's name, with its (V, 3) points or its lists of vertices."""
    header, *after = re.split(rb"\nend_header[ \t]*\r?\n", content, maxsplit=1)
    if not after:
        raise ValueError("it has no line end_header")
    lines = [line.split() for line in header.decode("latin-1").splitlines() if line.strip()]
    order = _PLY_ORDERS[next(words[1] for words in lines if words[0] == "format")]
    elements: list[tuple[str, int, _Columns]] = []
    for word, *rest in lines:
        if word == "element":
            elements.append((rest[0], int(rest[1]), {}))
        elif word == "property":  # a list has two types: its length's, then its items'
            types = [_PLY_TYPES.get(t) or np.dtype(t).char for t in rest[:-1] if t != "list"]
            elements[-1][2][rest[-1]] = types
    stream = io.BytesIO(*after)
    for name, count, columns in elements:
        rows = [] if order else list(islice(filter(bytes.strip, stream), count))
        if not order and len(rows) < count:
            raise ValueError("it is cut short")
        if name == "vertex" and order:
            row = np.dtype([(key, order + kind) for key, (kind,) in columns.items()])
            table = np.frombuffer(stream.read(count * row.itemsize), row, count)
            yield name, np.column_stack([table[axis] for axis in "xyz"]).astype(np.float64)
        elif name == "vertex":
            yield name, _points(rows, [list(columns).index(axis) for axis in "xyz"])
        elif order and (triangles := _ply_triangles(stream, count, columns, order)):
            yield name, triangles
        elif columns:
            sources = (stream for _ in range(count)) if order else (row.split() for row in rows)
            yield name, [_ply_corners(source, columns, order) for source in sources]


def _ply_triangles(stream: io.BytesIO, count: int, columns: _Columns, order: str) -> list[Any]:
    """Read binary rows at once if each is just a triangle, as most are. Otherwise read none."""
    if [*columns] != ["vertex_indices"]:
        return []
    length, item = columns["vertex_indices"]
    row, start = np.dtype(f"{order}{length},{order}3{item}"), stream.tell()
    table = np.frombuffer(stream.read(count * row.itemsize), row, count)
    if (table["f0"] == 3).all():
        return list(table["f1"].tolist())
    stream.seek(start)
    return []


def _ply_corners(source: Any, columns: _Columns, order: str) -> Sequence[Any]:
    """Read one row, from a binary stream or a line's words, and return any list of vertices."""

    def take(kind: str, count: int) -> Sequence[Any]:
        if not order:
            return [source.pop(0) for _ in range(count)]
        layout = f"{order}{count}{kind}"
        return struct.unpack(layout, source.read(struct.calcsize(layout)))

    row = {
        key: take(item, int(*take(length[0], 1)) if length else 1)
        for key, (*length, item) in columns.items()
    }
    return row.get("vertex_indices") or row.get("vertex_index", ())


def _points(lines: Sequence[bytes], columns: Sequence[int] = (0, 1, 2)) -> Floats:
    return np.loadtxt(lines, usecols=columns, ndmin=2) if lines else np.empty((0, 3))


def _parse_triangles(content: bytes, suffix: str) -> _Polygons:
    import trimesh

    stream = io.BytesIO(content)
    mesh = trimesh.load(stream, suffix[1:], force="mesh", process=False, skip_materials=True)
    corners = np.array(mesh.faces, np.int64).ravel()
    return _Polygons(np.array(mesh.vertices, np.float64), corners, np.full(len(mesh.faces), 3))


def _triangulated(polygons: _Polygons, where: object) -> TriangleMesh:
    """Cut each polygon into a fan or, where the fan would fold over itself, into ears."""
    vertices, corners, sizes, groups = polygons
    counts, starts = (sizes - 2).clip(0), np.cumsum(sizes) - sizes
    owners, firsts = np.repeat(np.arange(len(sizes)), counts), np.cumsum(counts) - counts
    seconds = np.arange(len(owners)) + (starts - firsts + 1)[owners]
    faces = corners[np.column_stack([starts[owners], seconds, seconds + 1])]
    if sizes.max() > 3:
        a, b, c = vertices[faces.T]
        normals, totals = np.cross(b - a, c - a), np.zeros((len(sizes), 3))
        np.add.at(totals, owners, normals)
        for row in np.unique(owners[(normals * totals[owners]).sum(axis=1) < 0]):
            check_limit(where, int(sizes[row]), MAX_CONCAVE_CORNERS, "corners in one concave face")
            ring = corners[starts[row] : starts[row] + sizes[row]]
            faces[firsts[row] : firsts[row] + counts[row]] = ring[
                _ears(vertices[ring], totals[row])
            ]
    return TriangleMesh(vertices, faces, np.broadcast_to(groups, sizes.shape)[owners])


def _ears(points: Floats, normal: Floats) -> list[list[int]]:
    """Triangulate a polygon by clipping ears. Every corner is kept, so no seam opens."""
    axis = np.abs(normal).argmax()
    flat = points[:, axis - 2] + 1j * points[:, axis - 1] * np.sign(normal[axis])
    noise = 1e-10 * abs(normal[axis])  # a smaller area is three corners in a line
    ring, ears, tries = list(range(len(flat))), [], 0
    while len(ring) > 3 and tries < len(ring):
        ear, others = flat[ring[:3]], flat[ring[3:]]
        sides = ear[[1, 2, 0]] - ear
        offsets = others[:, None] - ear
        covers = ((offsets * sides.conj()).imag >= -noise).all(axis=1) & (offsets != 0).all(axis=1)
        convex = (sides[1] * sides[0].conj()).imag > noise
        if convex and not covers.any():
            ears.append(ring[:3])
            ring, tries = [ring[-1], ring[0], *ring[2:-1]], 0  # the next ear is usually beside it
        else:
            ring, tries = [*ring[1:], ring[0]], tries + 1
    # That leaves one triangle or, of a polygon that crosses itself, a part that has no ear.
    return ears + [[ring[0], *pair] for pair in pairwise(ring[1:])]
