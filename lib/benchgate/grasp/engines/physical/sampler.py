"""Antipodal grasps at which the open gripper touches neither the object nor the ground."""

import math

import numpy as np

from benchgate.grasp.data import Grasps
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.batch import scene_of
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import joined, unit
from benchgate.grasp.poses import lengths, of_matrices
from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded

_LINES = 1024
_APPROACHES = 4
_ROUNDS_WITHOUT_GRASPS = 20
_CLEARANCE_M = 0.003
_GAP_M = 0.002  # pieces nearer than this to each other are one part


def perform(engine: PhysicalEngine, body: Body, count: int, seed: int) -> Floats:
    """(M, 7) antipodal poses: fewer than `count` only if the gripper hardly fits anywhere."""
    random, scene = seeded(seed, body.model.fingerprint), scene_of(engine, body)
    found: list[Floats] = []
    barren = 0
    while len(found) < count and barren < _ROUNDS_WITHOUT_GRASPS:
        poses, before = _sample(engine, body, random), len(found)
        starts = engine.place(Grasps(poses))
        for row in np.flatnonzero(~scene.in_ground(starts)):
            if len(found) < count and not scene.in_object(starts[row]):
                found.append(poses[row])
        barren += len(found) - before < _LINES / 100
    return np.reshape(found, (-1, 7))


def _sample(engine: PhysicalEngine, body: Body, random: np.random.Generator) -> Floats:
    """(M, 7) poses: each pinch, approached from several sides."""
    centres_m, closing, widths_m = pinches(engine, body, random)
    rows = random.permutation(np.repeat(np.arange(len(widths_m)), _APPROACHES))
    closing = closing[rows] * random.choice((-1, 1), (len(rows), 1))
    back = unit(np.cross(closing, random.normal(size=closing.shape)))
    matrices = np.stack([closing, np.cross(back, closing), back, centres_m[rows]], axis=2)
    return engine.beside(of_matrices(matrices), widths_m[rows])


def pinches(
    engine: PhysicalEngine, body: Body, random: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Antipodal pinches that fit the gripper: (M, 3) centres, (M, 3) closing axes and (M,) widths.

    Lines run into the surface near its normal, and pinch the part that each first crosses.
    """
    whole = joined(body.pieces)
    a, b, c = whole.vertices_m[whole.faces.T]
    normals = np.cross(b - a, c - a)
    faces = random.choice(len(normals), _LINES, p=lengths(normals) / lengths(normals).sum())
    weights = random.dirichlet((1, 1, 1), _LINES)
    points_m = np.einsum("ij,ijk->ik", weights, whole.vertices_m[whole.faces[faces]])
    closing = unit(unit(normals[faces]) + random.normal(0, 0.1, (_LINES, 3)))

    # (4, pieces, lines): where a line enters and leaves, and how squarely
    crossings = np.empty((4, len(body.pieces), _LINES))
    for index, piece in enumerate(body.pieces):
        enter_m, leave_m, *planes = piece.crossing(points_m, closing)
        square = (np.abs((piece.planes[0][own] * closing).sum(axis=1)) for own in planes)
        crossings[:, index] = enter_m, leave_m, *square
    enter_m, leave_m, enter_cos, leave_cos = crossings
    low_m, high_m, lines = np.zeros(_LINES), np.zeros(_LINES), np.arange(_LINES)
    for _ in body.pieces:
        linked = (enter_m < high_m + _GAP_M) & (leave_m > low_m - _GAP_M)
        first = np.where(linked, enter_m, np.inf).argmin(axis=0)
        last = np.where(linked, leave_m, -np.inf).argmax(axis=0)
        before, low_m, high_m = (low_m, high_m), enter_m[first, lines], leave_m[last, lines]
        if np.array_equal(before, (low_m, high_m)):
            break
    cone = math.cos(math.atan(engine.physics.friction))
    usable = (enter_cos[first, lines] > cone) & (leave_cos[last, lines] > cone)
    usable &= (low_m < high_m) & (high_m - low_m < engine.gripper.opening_m - _CLEARANCE_M)
    low_m, high_m, closing = low_m[usable], high_m[usable], closing[usable]
    return points_m[usable] + closing * (low_m + high_m)[:, None] / 2, closing, high_m - low_m
