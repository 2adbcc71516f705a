"""Splitting a mesh into convex pieces, with V-HACD where it is concave."""

from collections.abc import Mapping

import numpy as np

from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.bodies import LEAST_VOLUME_M3, Split
from benchgate.grasp.geometry.pieces import Piece, distinct, joined, split, survey
from benchgate.io.surfaces import components, edges_of, surface_of
from benchgate.model.errors import InputError, UnavailableError

_LIMITS = {"maxConvexHulls": 64, "resolution": 400_000, "maxRecursionDepth": 7}
# Those overlook 1% of a volume, which may be all of a handle's pockets. These take longer.
_FINER = _LIMITS | {"maxRecursionDepth": 10, "minimumVolumePercentErrorAllowed": 0.05}
_SNUG = 1.05
_NEARLY_CONVEX = 0.99
_DENT_M = 0.002  # a mesh with a deeper one is not taken for its hull
_HOLLOW_M = 0.006
_MOST_POINTS = 20_000
_LOOSE = 1.5
_GUESS = "so its volume, and any mass from it, is a guess"


def perform(engine: PhysicalEngine, mesh: Piece) -> Split:
    surface = surface_of(mesh.vertices_m, mesh.faces)
    whole = Piece(surface.vertices_m, surface.faces)
    spans_m = np.linalg.svd(whole.vertices_m - whole.vertices_m.mean(axis=0), compute_uv=False)
    if len(spans_m) < 3 or not len(whole.faces) or spans_m[2] < 1e-6 * spans_m[0]:
        raise InputError("it is flat")
    # Solids that touch stay apart if the file keeps them apart, as each may then be convex.
    apart = (edges_of(mesh.faces)[1] == 2).all() and survey(_parts(mesh)).closed.all()
    parts = distinct(_parts(mesh)) if apart else _parts(whole)
    measures, pieces, concave, filled_m = survey(parts), [], [], 0.0
    for part, closed, convex in zip(parts, measures.closed, measures.convex, strict=True):
        if convex:
            pieces.append(part)
        elif closed and _fills(part, hull := part.hull()):
            pieces.append(hull)
        else:
            concave.append(part)
    if concave:
        cut = _cut(rest := joined(concave), _LIMITS)
        is_solid = surface.watertight and len(concave) == 1
        if is_solid and _buried_m(rest, cut) > _HOLLOW_M and _held(rest, cut) < _SNUG:
            cut = _cut(rest, _FINER)
        pieces, filled_m = pieces + cut, _buried_m(rest, cut)

    measures = survey(pieces)
    held = measures.solid
    pieces = [p for p, v in zip(pieces, measures.volumes_m3, strict=True) if v > LEAST_VOLUME_M3]
    if not surface.watertight:
        return Split(pieces, held, f"its mesh is not watertight, {_GUESS}")
    solid = survey([whole], outward=True).solid
    if surface.ambiguous:
        return Split(pieces, solid, f"a solid inside its mesh was taken for a cavity, {_GUESS}")
    if held.mass > _LOOSE * solid.mass:
        loose = f"its convex pieces hold {held.mass / solid.mass:.1f} times its volume"
        return Split(pieces, solid, loose)
    filled = f"its convex pieces fill in a hollow or an inner face, {1000 * filled_m:.0f} mm deep"
    return Split(pieces, solid, filled if filled_m > _HOLLOW_M else "")


def _parts(mesh: Piece) -> list[Piece]:
    """The mesh's connected components."""
    numbers = components(len(mesh.vertices_m), mesh.faces, np.roll(mesh.faces, 1, axis=1))
    order = np.argsort(owners := numbers[mesh.faces[:, 0]], kind="stable")
    return split(mesh.vertices_m, mesh.faces[order], owners[order])


def _fills(part: Piece, hull: Piece) -> bool:
    return _held(part, [hull]) < 1 / _NEARLY_CONVEX and _buried_m(part, [hull]) < _DENT_M


def _held(part: Piece, pieces: list[Piece]) -> float:
    """The volume of convex pieces, over that of the closed part which they stand for."""
    outward = Piece(*surface_of(part.vertices_m, part.faces)[:2])
    own_m3 = survey([outward], outward=True).solid.mass
    return float(survey(pieces).solid.mass / max(own_m3, LEAST_VOLUME_M3))


def _buried_m(mesh: Piece, pieces: list[Piece]) -> float:
    """How deep the middles of a mesh's faces lie inside any of these convex pieces."""
    points_m = mesh.vertices_m[mesh.faces[:: len(mesh.faces) // _MOST_POINTS + 1]].mean(axis=1)
    planes = (piece.planes for piece in pieces)
    return float(max((ends_m - points_m @ own.T).min(axis=1).max() for own, ends_m in planes))


def _cut(mesh: Piece, limits: Mapping[str, float]) -> list[Piece]:
    """V-HACD's convex pieces. It cuts voxels, so a scan's many faces or holes cost no more."""
    try:
        import vhacdx
    except ImportError:
        raise UnavailableError("a concave mesh needs V-HACD: run pip install vhacdx") from None
    polygons = np.insert(mesh.faces, 0, 3, axis=1).astype(np.uint32).ravel()
    if not (parts := vhacdx.compute_vhacd(mesh.vertices_m, polygons, asyncACD=False, **limits)):
        raise InputError("it encloses no solid")
    return [Piece(vertices_m, faces.astype(np.int64)) for vertices_m, faces in parts]
