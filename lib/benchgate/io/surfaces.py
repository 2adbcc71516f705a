"""The surface that a mesh stands for, however its faces are wound, repeated or joined."""

from typing import NamedTuple

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints

FLAT_M = 1e-5  # a closed surface with less volume than this times its area is a two-sided sheet


class Surface(NamedTuple):
    """(V, 3) vertices and (F, 3) faces, anticlockwise seen from outside, in the mesh's order.

    A closed surface inside another is the wall of a cavity. `ambiguous` is whether the mesh wound
    such a wall as it would a solid.
    """

    vertices_m: Floats
    faces: Ints
    watertight: bool
    ambiguous: bool


def surface_of(vertices_m: Floats, faces: Ints) -> Surface:
    """Join the vertices that coincide, keep each face once, and wind the faces outwards."""
    rounded_m = vertices_m.round(8) + 0  # adding 0 turns -0.0 into 0.0
    _, firsts, numbers = np.unique(rounded_m, axis=0, return_index=True, return_inverse=True)
    vertices_m, faces = vertices_m[firsts], numbers.reshape(-1)[faces]
    faces, patches = _patches(_once(faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]))
    # A closed patch is a shell. The open ones are shell 0 together.
    shells = np.where(_is_open(faces, patches), 0, patches + 1)
    triangles_m = vertices_m[faces] - (vertices_m.min(axis=0) + vertices_m.max(axis=0)) / 2
    volumes_m3 = np.bincount(shells, np.linalg.det(triangles_m), 1) / 6
    turned, nested = volumes_m3 < 0, _nested(triangles_m, shells, np.abs(volumes_m3))
    for inner, _ in nested:
        turned[inner] ^= True
    faces = np.where(turned[shells, None], faces[:, ::-1], faces)
    area_m2 = (
        np.linalg.norm(np.cross(*np.diff(triangles_m, axis=1).swapaxes(0, 1)), axis=1).sum() / 2
    )
    watertight = np.abs(volumes_m3).sum() > FLAT_M * area_m2 and not _is_open(faces, shells).any()
    return Surface(
        vertices_m, faces, bool(watertight), any(turned[i] != turned[o] for i, o in nested)
    )


def edges_of(faces: Ints) -> tuple[Ints, Ints]:
    """(F, 3) each: a number for each edge of each face, and how many faces share that edge."""
    ends = np.roll(faces, -1, axis=1)
    keys = np.minimum(faces, ends) << 32 | np.maximum(faces, ends)
    _, edges, uses = np.unique(keys.ravel(), return_inverse=True, return_counts=True)
    return edges.reshape(-1, 3), uses[edges].reshape(-1, 3)


def components(count: int, starts: Ints, ends: Ints) -> Ints:
    """The number of each node's connected component, in a graph of these links."""
    from scipy.sparse import coo_matrix, csgraph

    graph = coo_matrix((np.ones(starts.size), (starts.ravel(), ends.ravel())), (count, count))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], dtype=np.int64)


def _once(faces: Ints) -> Ints:
    """Drop the copies of faces, and the walls between solids that touch.

    The two sides of a polygon may be cut into other triangles, so patches are compared as well.
    """
    faces, copies = _first(faces, np.arange(len(faces)), np.ones(len(faces)))
    faces, copies = _first(faces, _patches(faces)[1], copies)
    if (edges_of(faces)[1] == 3).any():  # a wall was written twice as often as what it joins
        faces, patches = _patches(faces)
        is_open = _is_open(faces, patches)
        outer = patches[is_open & (copies < 2 * copies[is_open].min())]
        faces = faces[~is_open | np.isin(patches, outer)]
    return faces


def _first(faces: Ints, groups: Ints, copies: Floats) -> tuple[Ints, Floats]:
    """Of groups that have the same vertices, the first one's faces, with the copies of them all."""
    pairs = np.unique(groups[:, None] << 32 | faces)
    marks = np.random.default_rng(0).integers(2**63, size=faces.max(initial=0) + 1)
    sums = np.zeros(groups.max(initial=0) + 1, dtype=np.int64)
    np.add.at(sums, pairs >> 32, marks[pairs % 2**32])
    _, firsts, kinds = np.unique(sums[groups], return_index=True, return_inverse=True)
    kept = groups[firsts][kinds] == groups
    return faces[kept], (np.bincount(kinds, copies) / np.bincount(kinds, kept))[kinds[kept]]


def _patches(faces: Ints) -> tuple[Ints, Ints]:
    """The faces, wound as most of their patch are, and each one's patch.

    A patch is faces that are joined by edges which just two faces share.
    """
    (edges, uses), count = edges_of(faces), len(faces)
    shared = np.flatnonzero(uses == 2)
    pairs = shared[np.argsort(edges.ravel()[shared])].reshape(-1, 2).T
    # Node f is a face as it is, and f + count that face turned over.
    (one, other), clash = pairs // 3, count * np.equal(*faces.ravel()[pairs])
    starts, ends = np.r_[one, one + count], np.r_[other + clash, other + count - clash]
    kept, turned = components(2 * count, starts, ends).reshape(2, -1)
    patches = np.minimum(kept, turned)
    odd = (kept > turned) != (np.bincount(patches, np.sign(kept - turned))[patches] > 0)
    return np.where(odd[:, None], faces[:, ::-1], faces), patches


def _is_open(faces: Ints, groups: Ints) -> Bools:
    """(F,): whether a face's group runs along some edge more often one way than the other."""
    keys = groups[:, None] << 32 | edges_of(faces)[0]
    keys, which = np.unique(keys.ravel(), return_inverse=True)
    balance = np.bincount(which, np.sign(faces - np.roll(faces, -1, axis=1)).ravel())
    return np.isin(groups, keys[balance != 0] >> 32)


def _nested(triangles_m: Floats, shells: Ints, volumes_m3: Floats) -> list[tuple[int, int]]:
    """Each shell with each one that it is inside. Specks are passed over."""
    large = np.flatnonzero(volumes_m3 > 1e-6 * volumes_m3.max()).tolist()
    points_m = {shell: triangles_m[shells == shell].reshape(-1, 3) for shell in large if shell}
    tips_m = {s: own[[*own.argmin(axis=0), *own.argmax(axis=0)]] for s, own in points_m.items()}
    boxes_m = np.array([[*own.min(axis=0), *-own.max(axis=0)] for own in tips_m.values()])
    return [
        (inner, outer)
        for inner, box_m in zip(tips_m, boxes_m, strict=True)
        for outer in np.compress((boxes_m < box_m).all(axis=1), [*tips_m])
        if all(_surrounds(points_m[outer] - tip_m) for tip_m in tips_m[inner])
    ]


def _surrounds(corners: Floats) -> bool:
    """Whether a closed surface's (3F, 3) corners are round the origin, by their solid angle."""
    rays = corners.reshape(-1, 3, 3) / (np.linalg.norm(corners, axis=1) + 1e-300).reshape(-1, 3, 1)
    halves = np.arctan2(np.linalg.det(rays), 1 + (rays * np.roll(rays, 1, axis=1)).sum(axis=(1, 2)))
    return bool(abs(halves.sum()) > 1.5 * np.pi)
