"""From an object's files to convex pieces with a mass."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from benchgate.grasp.formats.urdf_links import Link, pieces_of, read_links
from benchgate.grasp.geometry.objects import DENSITY_KG_M3, MASS_SCALE, Body, ObjectModel, bounds_m
from benchgate.grasp.geometry.pieces import (
    Inertial,
    Piece,
    Survey,
    combined,
    distinct,
    joined,
    survey,
)
from benchgate.io.arrays import pack_arrays, unpack_arrays
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError, InputError, bad_input
from benchgate.runtime.context import Context

if TYPE_CHECKING:
    from benchgate.grasp.engines.physical import PhysicalEngine, Physics

LEAST_VOLUME_M3 = 1e-13  # MuJoCo refuses a smaller piece

_METHOD = 5  # raise this with any change to `decomposition`
_CACHE = "grasp-decomposition"
_OFF_GROUND_M = 0.005
_DENSITIES_KG_M3 = 5, 25_000
_REMEMBERED = 256

# A training loop asks for the same objects again, usually with no cache.
_recent: OrderedDict[tuple[ObjectModel, "Physics"], Body] = OrderedDict()


class Split(NamedTuple):
    """A mesh's convex pieces, the solid that it encloses, and any doubt about those."""

    pieces: list[Piece]
    solid: Inertial
    note: str


class _Parsed(NamedTuple):
    """A model's pieces: `convex` ones, with their `measures`, and the others by cache key."""

    links: list[Link]
    convex: list[Piece]
    concave: dict[str, Piece]
    measures: Survey


def load_bodies(
    engine: "PhysicalEngine", models: Sequence[ObjectModel], context: Context
) -> list[Body | BenchgateError]:
    physics = engine.physics
    found: dict[ObjectModel, Body | BenchgateError] = {}
    parsed = {}
    for model in dict.fromkeys(models):
        try:
            if body := _recent.get((model, physics)):
                found[model] = body
            else:
                parsed[model] = _parse(model)
        except InputError as error:
            found[model] = error
    meshes = {key: mesh for own in parsed.values() for key, mesh in own.concave.items()}
    splits = _decompose(engine, meshes, context) if meshes else {}
    for model, own in parsed.items():
        try:
            found[model] = _recent[model, physics] = _body(model, own, splits, physics)
        except InputError as error:
            found[model] = error
    while len(_recent) > _REMEMBERED:
        _recent.popitem(last=False)
    return [found[model] for model in models]


def base_m(links: list[Link]) -> float:
    """The height of an object's lowest point, which is where the ground is."""
    return float(min(piece.vertices_m[:, 2].min() for piece in pieces_of(links)))


def _parse(model: ObjectModel) -> _Parsed:
    links = read_links(model)
    if moving := [link for link in links if link.joint != "fixed"]:
        found = f"a {moving[0].joint} joint to {moving[0].name!r}"
        raise bad_input(model.source, found, "a rigid object, with fixed joints only")
    shapes = [shape for link in links for shape in link.shapes]
    pieces = [piece for shape in shapes for piece in shape]
    bounds_m(joined(pieces).vertices_m, model.source)
    measures, convex, meshes, start = survey(pieces), [], [], 0
    for shape in shapes:
        rows = range(start, start := start + len(shape))
        if measures.closed[rows].all():
            convex += [pieces[row] for row in rows if measures.convex[row]]
            meshes += distinct([pieces[row] for row in rows if not measures.convex[row]])
        else:  # its groups are patches of one surface
            meshes.append(joined(shape))
    concave = {digest(_METHOD, mesh.vertices_m, mesh.faces): mesh for mesh in meshes}
    if 0 < len(convex := distinct(convex)) < len(pieces):
        measures = survey(convex)
    return _Parsed(links, convex, concave, measures)


def _decompose(
    engine: "PhysicalEngine", meshes: dict[str, Piece], context: Context
) -> dict[str, Split | BenchgateError]:
    with context.cache.lock(_CACHE, *meshes):
        stored = context.cache.get(_CACHE, meshes)
        splits: dict[str, Split | BenchgateError] = {k: _unpack(v) for k, v in stored.items()}
        if keys := [key for key in meshes if key not in splits]:
            results = engine.run("decomposition", [(meshes[key],) for key in keys], context)
            with context.progress("decomposing", len(keys), "shape") as advance, closing(results):
                for index, split in results:
                    splits[keys[index]] = split
                    if isinstance(split, Split):
                        context.cache.put(_CACHE, {keys[index]: _pack(split)})
                    advance(1)
    return splits


def _pack(split: Split) -> bytes:
    arrays = [array for piece in split.pieces for array in (piece.vertices_m, piece.faces)]
    return pack_arrays([split.note, *split.solid, *arrays])


def _unpack(content: bytes) -> Split:
    note, volume_m3, centre_m, inertia, *arrays = unpack_arrays(content)
    pieces = list(map(Piece, arrays[::2], arrays[1::2]))
    return Split(pieces, Inertial(float(volume_m3), centre_m, inertia), str(note))


def _body(
    model: ObjectModel,
    parsed: _Parsed,
    splits: dict[str, Split | BenchgateError],
    physics: "Physics",
) -> Body:
    volumes_m3 = zip(parsed.convex, parsed.measures.volumes_m3, strict=False)
    pieces = [piece for piece, volume_m3 in volumes_m3 if volume_m3 > LEAST_VOLUME_M3]
    solids, notes = [parsed.measures.solid] if pieces else [], list[str]()
    for key in parsed.concave:
        if isinstance(split := splits[key], BenchgateError):
            raise InputError(f"{model.source}: cannot be split into convex pieces: {split}")
        pieces += split.pieces
        solids.append(split.solid)
        if split.note and split.note not in notes:
            notes.append(split.note)
    if not pieces:
        raise bad_input(model.source, "a flat shape", "a solid")
    corners_m, solid = bounds_m(joined(pieces).vertices_m, model.source), combined(solids)

    mass_kg, centre_m, inertia_m2 = _stated(model, parsed.links, solid, corners_m, notes)
    if mass_kg is None:
        mass_kg = solid.mass * (model.density_kg_m3 or DENSITY_KG_M3)
        if model.density_kg_m3 is None:
            notes.append(f"it has no mass, so it is as dense as water: {mass_kg:.3g} kg")
    mass_kg *= physics.mass_scale
    density, (least, most) = mass_kg / solid.mass, _DENSITIES_KG_M3
    if model.made_from == "urdf" and density < least:
        notes.append("it is about as light as air. GPNet's URDFs need mass_scale = 1000")
    elif density > most and (model.made_from == "urdf" or physics.mass_scale != 1):
        notes.append(f"at {mass_kg:.3g} kg it is denser than any metal: check mass_scale")
    if stated := {link.friction for link in parsed.links} - {None, physics.friction}:
        notes.append(f"its file's friction, {stated.pop():g}, gave way to {physics.friction:g}")

    ground_m = base_m(parsed.links) if physics.ground else None
    if ground_m and abs(ground_m) > min(_OFF_GROUND_M, np.ptp(corners_m[:, 2]) / 10):
        notes.append(f"it does not stand on z = 0, so the ground is at its base, {ground_m:.3g} m")
    shape = digest(joined(pieces).vertices_m) if parsed.concave else None
    fingerprint = digest(model.fingerprint, model.made_from, shape)
    return Body(
        model, fingerprint, pieces, notes, ground_m, mass_kg, centre_m, mass_kg * inertia_m2
    )


def _stated(
    model: ObjectModel, links: Sequence[Link], solid: Inertial, corners_m: Floats, notes: list[str]
) -> tuple[float | None, Floats, Floats]:
    """The mass that the model states, if any, its centre, and the inertia of a kilogram.

    An inertia that no body of this size can have, like GPNet's placeholder, gives way to that of
    the solid shape.
    """
    masses, solid_m2 = np.array([link.mass or 0.0 for link in links]), solid.inertia / solid.mass
    if all(link.mass is None for link in links):
        return None, solid.centre_m, solid_m2
    if masses.min() < 0 or not masses.sum() > 0:
        raise bad_input(model.source, "an object without mass", "a positive mass")
    mass_kg = masses.sum() / (MASS_SCALE if model.made_from == "primitive" else 1)
    if model.made_from != "urdf":
        return mass_kg, solid.centre_m, solid_m2
    if bare := [link.name for link in links if link.shapes and link.mass is None]:
        notes.append(f"its link {bare[0]!r} has no inertial, and weighs nothing")
    _, centre_m, own = combined([Inertial(k.mass or 0.0, k.centre_m, k.inertia) for k in links])
    if np.any((centre_m <= corners_m[0]) | (centre_m >= corners_m[1])):
        notes.append("its centre of mass is not inside it: check the origin of its inertial")
    least, middle, most = np.linalg.eigvalsh(own / mass_kg)
    usual = np.linalg.eigvalsh(solid_m2)
    possible = usual[0] / 10 < least and most <= min(least + middle, 10 * usual[2])
    return mass_kg, centre_m, own / mass_kg if possible else solid_m2
