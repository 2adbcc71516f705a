"""Splitting a mesh into convex pieces, with V-HACD where it is concave."""

import math

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.bodies import CONVEX_M, Split
from benchgate.grasp.geometry.pieces import Piece, joined, on_a_rim, split, survey
from benchgate.model.errors import InputError, UnavailableError

_LIMITS = {"maxConvexHulls": 64, "resolution": 400_000, "maxRecursionDepth": 7}
_NEARLY_CONVEX = 0.99


def perform(engine: PhysicalEngine, mesh: Piece) -> Split:
    if on_a_rim(mesh).any():  # STL repeats each vertex, and other formats those on a seam
        vertices_m, numbers = np.unique(mesh.vertices_m.round(8) + 0, axis=0, return_inverse=True)
        faces = numbers.reshape(-1)[mesh.faces]
        mesh = Piece(vertices_m, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)])
    spans_m = np.linalg.svd(mesh.vertices_m - mesh.vertices_m.mean(axis=0), compute_uv=False)
    if len(spans_m) < 3 or not len(mesh.faces) or spans_m[2] < 1e-6 * spans_m[0]:
        raise InputError("it is flat")
    parts = _components(mesh)
    measures, pieces, concave, volume_m3 = survey(parts), [], [], 0.0
    for index in np.flatnonzero(measures.closed):
        part, own_m3 = parts[index], _signed_volume_m3(parts[index])
        volume_m3 += own_m3
        if measures.dents_m[index] <= CONVEX_M:
            pieces.append(part)
            volume_m3 += math.copysign(measures.volumes_m3[index], own_m3) - own_m3
        elif abs(own_m3) > _NEARLY_CONVEX * survey([hull := part.hull()]).volumes_m3[0]:
            pieces.append(hull)
        else:
            concave.append(part)
    patches = [part for part, closed in zip(parts, measures.closed, strict=True) if not closed]
    pieces += _cut(joined(concave + patches)) if concave or patches else []
    return Split(pieces, math.nan if patches else abs(volume_m3))


def _components(mesh: Piece) -> list[Piece]:
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    graph = coo_matrix((np.ones(len(starts)), (starts, ends)), shape=(len(mesh.vertices_m),) * 2)
    owners = connected_components(graph, directed=False)[1][mesh.faces[:, 0]]
    order = np.argsort(owners, kind="stable")
    return split(mesh.vertices_m, mesh.faces[order], owners[order].astype(np.int64))


def _signed_volume_m3(mesh: Piece) -> float:
    """Negative for the wall of a cavity, or a mesh that is inside out."""
    return float(np.linalg.det((mesh.vertices_m - mesh.vertices_m[0])[mesh.faces]).sum() / 6)


def _cut(mesh: Piece) -> list[Piece]:
    """V-HACD cuts a grid of voxels, so a scan with many faces or with holes takes no longer."""
    try:
        import vhacdx
    except ImportError:
        raise UnavailableError("a concave mesh needs V-HACD: run pip install vhacdx") from None
    polygons = np.insert(mesh.faces, 0, 3, axis=1).astype(np.uint32).ravel()
    if not (parts := vhacdx.compute_vhacd(mesh.vertices_m, polygons, asyncACD=False, **_LIMITS)):
        raise InputError("it encloses no solid")
    return [Piece(vertices_m, faces.astype(np.int64)) for vertices_m, faces in parts]
