"""A solid has its closed-form mass, centre, inertia and area, however its mesh is written.

The solids are sums of boxes under a linear map, so the closed forms use no triangle.
"""

import struct
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
import trimesh

from benchgate.grasp import Gripper, ObjectModel, Physics, simulate
from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.physical import decomposition
from benchgate.grasp.geometry.pieces import Piece
from benchgate.io.meshes import parse_mesh
from benchgate.io.surfaces import surface_of
from benchgate.runtime.context import Context

DENSITY_KG_M3 = 700


@dataclass
class Solid:
    """`boxes` are (sign, low corner, high corner). `shells` are lists of (K, 3) polygons."""

    boxes: list
    shells: list
    hidden_area: float = 0.0


def prism(outline, low=0.0, high=1.0):
    below, above = (np.array([(x, y, z) for x, y in outline], float) for z in (low, high))
    sides = [np.array([below[i - 1], below[i], above[i], above[i - 1]]) for i in range(len(below))]
    return [*sides, below[::-1], above]


def box(low, high):
    (a, b, c), (d, e, f) = low, high
    return prism([(a, b), (d, b), (d, e), (a, e)], c, f)


def block(rng):
    high = rng.uniform(1, 3, 3)
    return Solid([(1, (0, 0, 0), high)], [box((0, 0, 0), high)])


def comb(rng):
    """Teeth of any height, so that each end is one concave polygon."""
    xs = np.cumsum(rng.uniform(0.2, 1, rng.integers(4, 9)))
    teeth = [(a, b, rng.uniform(0.2, 4)) for a, b in pairwise(xs)]
    tops = [point for a, b, y in teeth[::-1] for point in ((b, y), (a, y))]
    boxes = [(1, (a, 0, 0), (b, y, 1)) for a, b, y in teeth]
    return Solid(boxes, [prism([(xs[0], 0), (xs[-1], 0), *tops])])


def hollow(rng):
    low, high = rng.uniform(0.1, 1, 3), rng.uniform(2, 2.9, 3)
    shells = [box((0, 0, 0), (3, 3, 3)), [face[::-1] for face in box(low, high)]]
    return Solid([(1, (0, 0, 0), (3, 3, 3)), (-1, low, high)], shells)


def pair(rng, low=(2, 1, 0), hidden_area=0.0):
    high = (3 + rng.random(), low[1] + 1, 1)
    boxes = [(1, (0, 0, 0), (1, 1, 1)), (1, low, high)]
    return Solid(boxes, [box(*own[1:]) for own in boxes], hidden_area)


def edge_to_edge(rng):
    return pair(rng, (1, 1, 0))


def face_to_face(rng):
    return pair(rng, (1, 0, 0), 2.0)


def closed_form(solid, linear, offset_m):
    """Volume, centroid, and the inertia of a kilogram."""
    signs, lows, highs = (np.array(own, float) for own in zip(*solid.boxes, strict=True))
    volumes, centres = signs * np.prod(highs - lows, axis=1), (lows + highs) / 2
    shares = volumes / volumes.sum()
    centre = shares @ centres
    spread = np.diag(shares @ (highs - lows) ** 2 / 12) + (centres.T * shares) @ centres
    spread = linear @ (spread - np.outer(centre, centre)) @ linear.T
    inertia = np.trace(spread) * np.eye(3) - spread
    return volumes.sum() * abs(np.linalg.det(linear)), linear @ centre + offset_m, inertia


def each(change):
    """A change of polygons, as a change of a shell."""
    return lambda faces, rng: [new for face in faces for new in change(face, rng)]


def from_any_corner(face, rng):
    return np.roll(face, rng.integers(len(face)), axis=0)


CHANGES = {
    "as it is": each(lambda face, rng: [face]),
    "inside out": each(lambda face, rng: [face[::-1]]),
    "one face turned": lambda faces, rng: [*faces[:-1], faces[-1][::-1]],
    "any winding": each(lambda face, rng: [face[:: rng.choice([1, -1])]]),
    "two-sided": each(lambda face, rng: [face, np.roll(face[::-1], 1, axis=0)]),
    "two-sided, cut otherwise": each(lambda face, rng: [face, from_any_corner(face[::-1], rng)]),
    "written twice": lambda faces, rng: faces * 2,
    "one face twice": lambda faces, rng: [faces[0], *faces],
}


def indexed(shells, joints):
    """Vertices and lists of them. They are shared within the whole, each shell, or not at all."""
    numbers, faces = {}, []
    for index, shell in enumerate(shells):
        for face in shell:
            owner = {"whole": 0, "shell": index, "none": len(faces)}[joints]
            faces.append([numbers.setdefault((owner, *point), len(numbers)) for point in face])
    vertices = [key[1:] for key in numbers]
    return np.array(vertices), faces


def written(form, vertices, faces):
    points = [" ".join(map(repr, point)) for point in vertices.tolist()]
    rows = [" ".join(map(str, [len(face), *face])) for face in faces]
    header = (
        f"ply\nformat {form[:-4]} 1.0\nelement vertex {len(points)}\n"
        + "".join(f"property double {axis}\n" for axis in "xyz")
        + f"element face {len(faces)}\nproperty list uchar uint vertex_indices\nend_header\n"
    )
    if form == "ascii.ply":
        return (header + "\n".join(points + rows)).encode()
    if form.endswith(".ply"):
        order = "<" if "little" in form else ">"
        packed = [struct.pack(f"{order}B{len(face)}I", len(face), *face) for face in faces]
        return header.encode() + vertices.astype(f"{order}f8").tobytes() + b"".join(packed)
    if form == "a.off":
        return "\n".join([f"OFF\n{len(points)} {len(faces)} 0", *points, *rows]).encode()
    start = "g\nf " if form == "groups.obj" else "f "
    lines = [f"v {p}" for p in points] + [start + " ".join(str(n + 1) for n in f) for f in faces]
    content = "\n".join(lines).encode()
    if form.endswith(".obj"):
        return content
    return trimesh.Trimesh(*parse_mesh(content, ".obj", "")[:2], process=False).export(
        None, form[-3:]
    )


FORMS = ["a.obj", "groups.obj", "a.off", "a.stl", "a.glb", "ascii.ply"]
FORMS += ["binary_little_endian.ply", "binary_big_endian.ply"]


class InProcess:
    def map(self, function, tasks, *, timeout_s):
        yield from enumerate(map(function, tasks))


@pytest.fixture
def body_of(monkeypatch):
    """V-HACD takes seconds, and a watertight mesh's mass does not depend on its pieces."""
    monkeypatch.setattr(decomposition, "_cut", lambda mesh, _: [mesh.hull()])

    def load(path):
        model = ObjectModel.from_mesh(path, density_kg_m3=DENSITY_KG_M3)
        [body] = choose_engine(physics=Physics()).load([model], Context(executor=InProcess()))
        return body

    return load


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("make", [block, comb, hollow, pair, edge_to_edge, face_to_face])
def test_a_solid_however_it_is_written(tmp_path, body_of, make, change):
    rng = np.random.default_rng([*change.encode(), *make.__name__.encode()])
    for form in FORMS:
        solid, single = make(rng), form[-3:] in ("stl", "glb")
        shells = [[from_any_corner(face, rng) for face in shell] for shell in solid.shells]
        shells = [CHANGES[change](shell, rng) for shell in shells]
        vertices, faces = indexed(shells, rng.choice(["whole", "shell", "none"]))
        size_m, offset_m = rng.uniform(0.005, 0.1), rng.normal(0, 0.05 if single else 3, 3)
        linear = size_m * np.linalg.qr(rng.normal(size=(3, 3)))[0] * rng.choice([1, -1])
        content = written(form, vertices @ linear.T + offset_m, faces)
        (tmp_path / form).write_bytes(content)

        body, close = body_of(tmp_path / form), 1e-4 if single else 1e-9
        volume_m3, centre_m, inertia_m2 = closed_form(solid, linear, offset_m)
        assert body.mass_kg == pytest.approx(DENSITY_KG_M3 * volume_m3, rel=close), form
        assert body.centre_m == pytest.approx(centre_m, abs=close * size_m), form
        per_kg = body.inertia_kg_m2 / body.mass_kg
        assert per_kg == pytest.approx(inertia_m2, abs=close * size_m**2), form
        assert not any("watertight" in note for note in body.notes), form

        surface = surface_of(*parse_mesh(content, form[-4:], form)[:2])
        found = trimesh.Trimesh(surface.vertices_m, surface.faces, process=False)
        polygons = [face for shell in solid.shells for face in shell]
        area = sum(np.abs(np.cross(f, np.roll(f, 1, axis=0)).sum(axis=0)).max() for f in polygons)
        assert found.area == pytest.approx((area / 2 - solid.hidden_area) * size_m**2, rel=close)
        assert found.volume == pytest.approx(volume_m3, rel=100 * close), form


def saved(path, shells, scale=0.01):
    vertices, faces = indexed(shells, "shell")
    path.write_bytes(written("a.obj", scale * vertices, faces))
    return path


def test_a_solid_inside_a_solid_and_a_hole_are_noted(tmp_path, body_of):
    outer, inner = box((0, 0, 0), (3, 3, 3)), box((1, 1, 1), (2, 2, 2))
    [note] = body_of(saved(tmp_path / "a.obj", [outer, inner])).notes
    assert "taken for a cavity" in note
    assert not body_of(saved(tmp_path / "a.obj", [outer, [face[::-1] for face in inner]])).notes
    for faces in (outer[1:], outer[1:] + [face[::-1] for face in outer[1:]]):
        [note] = body_of(saved(tmp_path / "a.obj", [faces])).notes
        assert "not watertight" in note


def test_a_part_in_anothers_notch_is_no_cavity(tmp_path, body_of):
    bracket = prism([(0, 0), (5, 0), (5, 5), (4, 5), (4, 1), (1, 1), (1, 5), (0, 5)], 0, 3)
    body = body_of(saved(tmp_path / "a.obj", [bracket, box((2, 2, 1), (3, 3, 2))]))
    assert body.mass_kg == pytest.approx(DENSITY_KG_M3 * 40e-6)


def test_a_convex_group_counts_once_whichever_side_another_shows(tmp_path, body_of):
    cube = box((0, 0, 0), (0.03, 0.03, 0.03))
    vertices, faces = indexed([cube, [face[::-1] for face in cube]], "shell")
    lines = written("a.obj", vertices, faces).splitlines()
    (tmp_path / "a.obj").write_bytes(b"\n".join([*lines[:-6], b"g back", *lines[-6:]]))
    body = body_of(tmp_path / "a.obj")
    assert (len(body.pieces), body.mass_kg) == (1, pytest.approx(DENSITY_KG_M3 * 27e-6))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_finger_fits_the_notch_of_a_two_sided_bracket_whose_ends_are_concave(tmp_path):
    """With V-HACD and MuJoCo."""
    outline = [(-75, -45), (15, -45), (15, 45), (-75, 45), (-75, 30), (-15, 30), (-15, -30)]
    faces = prism([*outline, (-75, -30)], 0, 40)
    path = saved(tmp_path / "a.obj", [faces + [face[::-1] for face in faces]], 0.001)
    model, panda = ObjectModel.from_mesh(path, density_kg_m3=1000), Gripper.named("panda")
    centres_m = [[0, y, 0.03] for y in (-0.018, 0.018)]
    found = simulate(model, centres_m, [[1, 0, 0, 0]] * 2, gripper=panda, physics=Physics())
    assert found.counts == {"success": 2}
    [body] = choose_engine(panda, Physics()).load([model], Context())
    assert body.mass_kg == pytest.approx(0.18)


def pocketed(folder):
    """A case of 300 x 200 x 150 mm, whose two pockets beside a bar are 0.8% of its volume."""
    xs, ys, zs = [-150, -65, -20, 20, 65, 150], [-100, -16, 16, 100], [0, 125, 150]
    cells = {*np.ndindex(5, 3, 2)} - {(1, 1, 1), (3, 1, 1)}
    sides = [
        face
        for i, j, k in cells
        for face in box((xs[i], ys[j], zs[k]), (xs[i + 1], ys[j + 1], zs[k + 1]))
    ]
    middles = [tuple(face.mean(axis=0)) for face in sides]
    outer = [face for face, own in zip(sides, middles, strict=True) if middles.count(own) == 1]
    vertices, faces = indexed([outer], "whole")
    trimesh.Trimesh(vertices, faces).export(folder / "case.stl")
    return ObjectModel.from_mesh(folder / "case.stl", 0.001, mass_kg=0.1)


@pytest.mark.slow
def test_fingers_fit_into_a_handles_pockets(tmp_path):
    options = {"gripper": Gripper.named("panda"), "physics": Physics()}
    found = simulate(pocketed(tmp_path), [0, 0, 0.14], [1, 0, 0, 0], **options)
    assert (found.counts, found.notes) == ({"success": 1}, [])


def test_a_hollow_that_stays_filled_is_noted(tmp_path, monkeypatch):
    monkeypatch.setattr(decomposition, "_cut", lambda mesh, _: [mesh.hull()])
    mesh = parse_mesh(pocketed(tmp_path).meshes[0][1], ".stl", "case")
    split = decomposition.perform(None, Piece(mesh.vertices / 1000, mesh.faces))
    assert split.note.endswith("a hollow or an inner face, 25 mm deep")
