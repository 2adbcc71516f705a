"""Meshes as exporters write them. tests/grasp/geometry/test_solids.py weighs what is read."""

import struct

import numpy as np
import pytest

from benchgate.io.meshes import MAX_CONCAVE_CORNERS, parse_mesh, parse_ply_vertices
from benchgate.io.surfaces import surface_of
from benchgate.model.errors import InputError

SQUARE = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]
POINTS = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n"
CORNERS = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
PLY = (
    "ply\nformat {} 1.0\ncomment no end_header\nelement vertex 4\n"
    "property float x\nproperty float y\nproperty float z\nelement face 1\n{}end_header\n"
)
INDICES = "property list uchar int vertex_indices\n"
TEXT_PLY = PLY.format("ascii", INDICES) + POINTS
SCANNED = "property int16 a\nproperty list uint8 uint32 vertex_index\nproperty list int float uv\n"
BINARY_PLY = PLY.format("binary_big_endian", SCANNED).encode() + struct.pack(
    ">12fhB4Ii2f", *np.ravel(SQUARE), 7, 4, 0, 1, 2, 3, 2, 0.5, 0.5
)


def parsed(content, suffix=".obj"):
    return parse_mesh(content.encode() if isinstance(content, str) else content, suffix, "it")


def polygon(points):
    lines = [f"v {x} {y} {z}\n" for x, y, z in points]
    return parsed("".join(lines) + "f " + " ".join(str(n + 1) for n in range(len(points))))


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".obj", CORNERS + "f 1 2 3\nf 1 3 4\n"),
        (".OBJ", CORNERS + "f 1 2 3 4"),
        (".obj", CORNERS + "f -4 -3 -2 -1\nv 9 9 9\n"),
        (".obj", f"mtllib a\n{CORNERS}vt 0 0\nvn 0 0 1\nusemtl a\ns off\nf 1/1/1 2/1/1 3//1 4/1\n"),
        (".obj", CORNERS.replace("\n", " 0.5 0.5 0.5\n") + "  f\t1  2 3 4 # a square\n"),
        (".obj", f"\ufeff{CORNERS}f 1 2 \\\n3 4\nf 1 2\nl 1 3\n".replace("\n", "\r\n")),
        (
            ".obj",
            f"# pièce C:\\parts\\\n{CORNERS}f 1 2 3 4".replace("\n", "\r").encode("cp1252"),
        ),
        (".off", f"OFF\n# a square\n4 1 0\n\n{POINTS}4 0 1 2 3 255 0 0\n"),
        (".off", f"OFF4 2 0\n{POINTS}3 0 1 2\n3 0 2 3"),
        (".off", "COFF 4 1 4\r\n" + POINTS.replace("\n", " 1 1 1 1\r\n") + "4 0 1 2 3"),
        (".ply", f"{TEXT_PLY}\n4 0 1 2 3 \n".replace("\n", "\r\n")),
        (".ply", PLY.format("ascii", SCANNED) + POINTS + "7 4 0 1 2 3 2 0.5 0.5"),
        (".ply", BINARY_PLY),
        (
            ".ply",
            PLY.format("binary_little_endian", INDICES).replace("face 1", "face 2").encode()
            + struct.pack("<12fB3iB3i", *np.ravel(SQUARE), 3, 0, 1, 2, 3, 0, 2, 3),
        ),
    ],
)
def test_a_square_as_exporters_write_it(suffix, content):
    mesh = parsed(content, suffix)
    assert mesh.vertices[:4].tolist() == SQUARE
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3]]


def test_an_objs_faces_know_their_groups():
    assert parsed(f"{CORNERS}o a\nf 1 2 3\ng\ng b\nf 1 2 3 4\n").groups.tolist() == [1, 3, 3]


def test_a_text_ply_keeps_its_digits_and_a_binary_one_its_byte_order():
    header = "ply\r\nformat {} 1.0\r\nelement vertex 2\r\nproperty uchar red\r\n{}end_header\r\n"
    axes = "property float x\r\nproperty float32 y\r\nproperty double z\r\nelement face 0\r\n"
    text = header.format("ascii", axes) + "9 0.1 0.2 0.3\r\n9 0.1 0.2 0.3\r\n"
    assert parse_ply_vertices(text.encode(), "").tolist() == [[0.1, 0.2, 0.3]] * 2
    rows = np.array([(9, 0.5, 0.25, 0.3)] * 2, "u1,>f4,>f4,>f8").tobytes()
    content = header.format("binary_big_endian", axes).encode() + rows
    assert parse_ply_vertices(content, "").tolist() == [[0.5, 0.25, 0.3]] * 2


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".obj", CORNERS, "empty"),
        (".obj", "f 1 2 3", "unknown vertex"),
        (".off", f"OFF\n4 2 0\n{POINTS}3 0 1 2", "cut short"),
        (".off", f"OFF\n4 1 0\n{POINTS}4 0 1 2", "cut short"),
        (".ply", TEXT_PLY, "cut short"),
        (".ply", TEXT_PLY + "4 0 1 2", "damaged"),
        (".ply", TEXT_PLY + "3 0 1 4", "unknown vertex"),
        (".ply", TEXT_PLY.replace("face 1", "face 0"), "empty"),
        (".ply", BINARY_PLY[:-1], "damaged"),
        (".ply", BINARY_PLY.replace(b"face 1", b"face 99999999999"), "damaged"),
        (".ply", "", "no line end_header"),
        (".off", POINTS, "the word OFF"),
        (".dae", "<COLLADA/>", "one of .obj"),
    ],
)
def test_a_bad_mesh_is_refused(suffix, content, message):
    with pytest.raises(InputError, match=f"it: .*{message}"):
        parsed(content, suffix)


@pytest.mark.parametrize("seed", range(20))
def test_a_polygons_triangles_cover_it_once(seed):
    """A star in any plane, from any corner. Triangles that fold over would have more area."""
    rng = np.random.default_rng(seed)
    count = rng.integers(4, 60)
    radii, step_rad = rng.uniform(0.1, 1, count), 2 * np.pi / count
    star = radii * np.exp(1j * step_rad * np.arange(count))
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0]
    mesh = polygon(np.column_stack([star.real, star.imag]) @ axes[:2] + rng.normal(size=3))
    a, b, c = mesh.vertices[mesh.faces.T]
    areas = np.cross(b - a, c - a) @ np.cross(*axes[:2]) / 2
    assert (len(areas), areas.min() > 0) == (count - 2, True)
    assert areas.sum() == pytest.approx(radii @ np.roll(radii, 1) * np.sin(step_rad) / 2)


def test_corners_in_a_line_do_not_fold_a_polygon():
    """Columns on a grid, with a corner at each step, turned so that rounding bends the lines."""
    rng = np.random.default_rng(0)
    for _ in range(300):
        heights = rng.integers(1, 4, rng.integers(3, 9))
        tops = [x + side + 1j * y for x, y in enumerate(heights) for side in (0, 1)]
        ring = np.array([*dict.fromkeys([*range(len(heights) + 1), *tops[::-1]])])
        ring = np.roll(ring, rng.integers(9)) * np.exp(6j * rng.random())
        mesh = polygon([(point.real, point.imag, 0) for point in ring])
        a, b, c = mesh.vertices[mesh.faces.T]
        assert np.abs(np.cross(b - a, c - a)).sum() / 2 == pytest.approx(heights.sum())


@pytest.mark.parametrize("start", range(10))
def test_a_polygon_with_a_bridge_to_its_hole_leaves_the_hole_open(start):
    ring = [(0, 0), (3, 0), (3, 3), (0, 3), (0, 0), (1, 1), (1, 2), (2, 2), (2, 1), (1, 1)]
    mesh = polygon([(x, y, 0) for x, y in ring[start:] + ring[:start]])
    a, b, c = mesh.vertices[mesh.faces.T]
    assert np.abs(np.cross(b - a, c - a)).sum() / 2 == 8


def test_a_concave_polygon_has_a_limit():
    zigzag = [(n, n % 2, 0) for n in range(MAX_CONCAVE_CORNERS)]
    with pytest.raises(InputError, match="corners in one concave face"):
        polygon([*zigzag, (0, 9, 0)])


@pytest.mark.parametrize("faces", ["f 1 2 3 4", "f 1 2 3 4\nf 1 4 3 2", "f 1 2 3 4\nf 4 3 2 1"])
def test_a_sheet_is_not_watertight_from_one_side_or_two(faces):
    assert not surface_of(*parsed(CORNERS + faces)[:2]).watertight


@pytest.mark.parametrize("turned", [[], [3], range(18)])
def test_an_open_scan_is_wound_outwards(turned):
    import trimesh

    ball = trimesh.creation.icosahedron()
    faces, turned = ball.faces[2:].copy(), list(turned)
    faces[turned] = faces[turned, ::-1]
    surface = surface_of(np.array(ball.vertices), faces)
    assert not surface.watertight
    assert surface.vertices_m[surface.faces].tolist() == ball.triangles[2:].tolist()
