"""Three parts on a table, in BOP's layout and millimetres, and a made-up method's poses."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.io.documents import as_text
from benchgate.io.files import write_atomic
from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded
from benchgate.perception.formats.bop_layout import LEAST_VISIBLE, mesh_file
from benchgate.perception.formats.images import png_bytes
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.pose.bodies import ModelInfo, bop_body
from benchgate.perception.pose.data import Body
from benchgate.perception.pose.metrics.symmetry import Axis, rigid

_IMAGES, _SHAPE = 10, (240, 320)
_MATRIX = np.array([[380.0, 0, 160], [0, 380, 120], [0, 0, 1]])
_COLOURS = np.array([(150, 140, 120), (70, 110, 200), (200, 90, 70), (80, 170, 100)])
_PLACES_MM = np.array([(-90, -50), (0, -55), (90, -45), (-45, 45), (50, 50)])
_HALF_TURNS = [
    np.diag(d).ravel().tolist() for d in ((1, -1, -1, 1), (-1, 1, -1, 1), (-1, -1, 1, 1))
]
_SYMMETRIES: dict[int, dict[str, Any]] = {
    1: {},
    2: {"symmetries_discrete": _HALF_TURNS},
    3: {
        "symmetries_discrete": _HALF_TURNS[:1],
        "symmetries_continuous": [{"axis": [0, 0, 1], "offset": [0, 0, 0]}],
    },
}


def write_poses(folder: Path) -> None:
    """A wedge with no symmetry, a block and a can. Each image repeats two of them."""
    rng, bodies = seeded("poses sample"), _write_models(folder / "models_eval")
    scene, rows = folder / "test" / "000001", ["scene_id,im_id,obj_id,score,R,t,time"]
    tables: dict[str, dict[str, Any]] = {"camera": {}, "gt": {}, "gt_info": {}}
    targets = []
    for number in range(_IMAGES):
        camera = Camera.orbit(rng.uniform(0, 360), -rng.uniform(20, 55), 0.48, (0, 0, 0.02))
        to_camera = (camera.R_cw * (1, -1, -1)).T
        table = rigid(to_camera, -1000 * to_camera @ camera.cam_pos)[0]
        things = rng.permutation([*bodies, *rng.choice([*bodies], 2)]).tolist()
        poses = [
            (table @ _resting(bodies[thing], place, rng)).round(6)
            for thing, place in zip(things, _PLACES_MM, strict=True)
        ]
        shown = _write_images(scene, number, table, things, poses, bodies)
        tables["camera"][f"{number}"] = {"cam_K": _MATRIX.ravel().tolist(), "depth_scale": 1.0}
        tables["gt_info"][f"{number}"] = shown
        tables["gt"][f"{number}"] = [
            {"obj_id": n, "cam_R_m2c": x[:3, :3].ravel().tolist(), "cam_t_m2c": x[:3, 3].tolist()}
            for n, x in zip(things, poses, strict=True)
        ]
        seen = (n for n, x in zip(things, shown, strict=True) if x["visib_fract"] >= LEAST_VISIBLE)
        for thing, count in sorted(Counter(seen).items()):
            targets.append({"scene_id": 1, "im_id": number, "obj_id": thing, "inst_count": count})
        for thing, pose in zip(things, poses, strict=True):
            for score, guess in _guesses(pose, bodies[thing], rng):
                turn = " ".join(f"{x:.6f}" for x in guess[:3, :3].ravel())
                shift = " ".join(f"{x:.2f}" for x in guess[:3, 3])
                rows.append(f"1,{number},{thing},{score:.3f},{turn},{shift},-1")
    for name, listed in tables.items():
        write_atomic(scene / f"scene_{name}.json", _text(listed))
    write_atomic(folder / "test_targets_bop19.json", _text(targets))
    write_atomic(folder / "results.csv", "\n".join(rows) + "\n")


def _text(document: Any) -> str:
    return as_text(document, on_one_line=lambda table: table is not document)


def _write_models(folder: Path) -> dict[int, Body]:
    import trimesh

    corners = [(x, y, -15) for x in (-40, 40) for y in (-22, 22)]
    corners += [(x, y, 15) for x in (-40, 5) for y in (-22, 22)]
    meshes = {
        1: trimesh.convex.convex_hull(corners).subdivide().subdivide(),
        2: trimesh.creation.box((70, 44, 26)).subdivide().subdivide(),
        3: trimesh.creation.cylinder(22, 70, sections=32).subdivide(),
    }
    infos = {}
    for thing, mesh in meshes.items():
        vertices = np.round(mesh.vertices, 4) + 0.0
        lines = ["ply", "format ascii 1.0", f"element vertex {len(vertices)}"]
        lines += [*(f"property float {axis}" for axis in "xyz"), f"element face {len(mesh.faces)}"]
        lines += ["property list uchar int vertex_indices", "end_header"]
        lines += [f"{x:g} {y:g} {z:g}" for x, y, z in vertices]
        lines += [f"3 {a} {b} {c}" for a, b, c in mesh.faces]
        write_atomic(mesh_file(folder, f"{thing}"), "\n".join(lines) + "\n")
        diameter = round(float(np.linalg.norm(vertices[:, None] - vertices, axis=2).max()), 3)
        infos[thing] = {"diameter": diameter, **_SYMMETRIES[thing]}
    write_atomic(folder / "models_info.json", _text({f"{n}": x for n, x in infos.items()}))
    parsed = {thing: ModelInfo(**info) for thing, info in infos.items()}
    return {thing: bop_body(folder, f"{thing}", parsed) for thing in parsed}


def _turn(direction: Any, angle_rad: float) -> Floats:
    turn: Floats = Axis(np.asarray(direction), np.zeros(3)).turns(angle_rad)[0]
    return turn


def _resting(body: Body, place_mm: Floats, rng: np.random.Generator) -> Floats:
    pose = _turn((0, 0, 1), rng.uniform(0, 2 * np.pi))
    pose[:3, 3] = *(place_mm + rng.uniform(-3, 3, 2)), -body.box_mm[0, 2]
    return pose


def _write_images(
    scene: Path,
    number: int,
    table: Floats,
    things: list[int],
    poses: list[Floats],
    bodies: dict[int, Body],
) -> list[dict[str, Any]]:
    """Save an image's colours and depth, and return how much shows of each instance."""
    from benchgate.perception.pose.metrics.visible import Drawing

    top = np.array([(x, y, 0, 1) for x in (-170.0, 170.0) for y in (-130.0, 130.0)]).T
    meshes = [(top, np.array([(0, 1, 3), (0, 3, 2)]))]
    meshes += [(bodies[thing].points, bodies[thing].faces) for thing in things]
    layers = np.zeros((len(meshes), *_SHAPE))
    for layer, mesh, pose in zip(layers, meshes, [table, *poses], strict=True):
        drawing = Drawing(*mesh, pose, _MATRIX, _SHAPE)
        first_row, first_column, rows, columns = drawing.window
        layer[first_row:rows, first_column:columns] = drawing.inverse_depth
    inverse, owners = layers.max(axis=0), layers.argmax(axis=0)
    light = 0.8 + 0.2 * np.tanh(2e5 * sum(np.gradient(inverse))).round(1)
    colours = _COLOURS[np.array([0, *things])[owners]] * (light * (inverse > 0))[..., None]
    depth = np.divide(1, inverse, out=np.zeros(_SHAPE), where=inverse > 0)
    write_atomic(scene / "rgb" / f"{number:06}.png", png_bytes(colours.astype(np.uint8)))
    write_atomic(scene / "depth" / f"{number:06}.png", png_bytes(depth.round().astype(np.uint16)))
    masks = [(layer > 0, owners == index) for index, layer in enumerate(layers)][1:]
    return [
        {"bbox_obj": _box(a), "bbox_visib": _box(b), "visib_fract": round(b.sum() / a.sum(), 4)}
        for a, b in masks
    ]


def _box(mask: Any) -> list[int]:
    spots = np.argwhere(mask)[:, ::-1]
    return (
        [*spots.min(axis=0).tolist(), *np.ptp(spots, axis=0).tolist()] if len(spots) else [-1] * 4
    )


def _guesses(true: Floats, body: Body, rng: np.random.Generator) -> Iterator[tuple[float, Floats]]:
    """Up to two estimates of an instance: shaken, at any symmetry, and a few on their side."""
    for _ in range(rng.choice(3, p=[0.06, 0.8, 0.14])):
        wrong, shake = rng.random() < 0.1, rng.lognormal(0, 0.6)
        guess = true @ rng.choice(body.symmetries.transforms) @ _turn((0, 1, 0), wrong * np.pi / 2)
        guess = guess @ _turn(rng.normal(size=3), np.radians(2.5 * shake))
        guess[:3, 3] += shake * rng.normal(0, (1, 1, 4))
        yield rng.uniform(0.8, 1) / (1 + shake / 5 + wrong), guess
