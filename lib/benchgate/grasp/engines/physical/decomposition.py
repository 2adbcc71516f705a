"""Splitting a mesh into convex pieces, with CoACD (Wei et al. 2022) where it is concave."""

import math

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.bodies import CONVEX_M, Split
from benchgate.grasp.geometry.pieces import Piece, joined, on_a_rim, split, survey
from benchgate.model.errors import InputError, UnavailableError

# CoACD's own defaults search for minutes on a mug.
_SEARCH = {"resolution": 500, "mcts_nodes": 8, "mcts_iterations": 20, "mcts_max_depth": 2}
_CONCAVITY = 0.05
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
    measures, pieces, volume_m3 = survey(parts), [], 0.0
    for index in np.flatnonzero(measures.closed):
        part, own_m3 = parts[index], _signed_volume_m3(parts[index])
        volume_m3 += own_m3
        if measures.dents_m[index] <= CONVEX_M:
            pieces.append(part)
            volume_m3 += math.copysign(measures.volumes_m3[index], own_m3) - own_m3
        elif abs(own_m3) > _NEARLY_CONVEX * survey([hull := part.hull()]).volumes_m3[0]:
            pieces.append(hull)
        else:
            pieces += _coacd(part if own_m3 > 0 else Piece(part.vertices_m, part.faces[:, ::-1]))
    if patches := [part for part, closed in zip(parts, measures.closed, strict=True) if not closed]:
        return Split(pieces + _coacd(joined(patches)), math.nan)
    return Split(pieces, abs(volume_m3))


def _components(mesh: Piece) -> list[Piece]:
    starts, ends = mesh.faces.ravel(), np.roll(mesh.faces, 1, axis=1).ravel()
    graph = coo_matrix((np.ones(len(starts)), (starts, ends)), shape=(len(mesh.vertices_m),) * 2)
    owners = connected_components(graph, directed=False)[1][mesh.faces[:, 0]]
    order = np.argsort(owners, kind="stable")
    return split(mesh.vertices_m, mesh.faces[order], owners[order].astype(np.int64))


def _signed_volume_m3(mesh: Piece) -> float:
    """Negative for the wall of a cavity, or a mesh that is inside out."""
    return float(np.linalg.det((mesh.vertices_m - mesh.vertices_m[0])[mesh.faces]).sum() / 6)


def _coacd(mesh: Piece) -> list[Piece]:
    try:
        import coacd
    except ImportError:
        raise UnavailableError("a concave mesh needs CoACD: run pip install coacd") from None
    coacd.set_log_level("error")
    source = coacd.Mesh(mesh.vertices_m, mesh.faces)
    # CoACD thickens a surface before it splits it, which a solid does not need.
    edges = np.stack([mesh.faces, np.roll(mesh.faces, 1, axis=1)], axis=2).reshape(-1, 2)
    forward, backward = np.unique(edges, axis=0), np.unique(edges[:, ::-1], axis=0)
    mode = "off" if len(forward) == len(edges) and np.array_equal(forward, backward) else "on"
    parts = coacd.run_coacd(source, _CONCAVITY, -1, mode, merge=False, seed=0, **_SEARCH)
    if not parts:
        raise InputError("CoACD found no solid in it")
    return [Piece(vertices_m, faces.astype(np.int64)) for vertices_m, faces in parts]
