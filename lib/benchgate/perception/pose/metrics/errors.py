"""All the errors of one kind's estimates in one image."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Floats
from benchgate.perception.pose.data import PAIR, Body
from benchgate.perception.pose.metrics.matching import STEPS
from benchgate.perception.pose.metrics.vertices import add_mm, mspd_px, mssd_mm

ADD_SHARE = 0.1  # of the diameter, below which ADD(-S) counts as right
AUC_LIMIT_MM = 100.0


class Sensed(NamedTuple):
    """A depth map (H, W) with NaN for holes, and how far behind it a surface is still visible."""

    depth_mm: Floats
    delta_mm: float


def errors_of(
    body: Body, found: Floats, true: Floats, matrix: Floats, add: bool, sensed: Sensed | None
) -> NDArray[np.void]:
    """The `PAIR`s (E, G) of poses (E, 4, 4) and (G, 4, 4), for the intrinsics (3, 3).

    MSSD and MSPD cost little, and are always there. numba is loaded only for the others.
    """
    errors, points = np.zeros((len(found), len(true)), PAIR), body.points
    errors[["mssd_mm", "mspd_px", "add_mm", "adds_mm", "vsd"]] = np.inf
    rows = np.flatnonzero(np.isfinite(found).all(axis=(1, 2))).tolist()
    pairs = [*itertools.product(rows, range(len(true)))]
    alike = true[:, None] @ body.symmetries.transforms
    for e, g in pairs:
        errors["mssd_mm"][e, g], errors["symmetry"][e, g] = mssd_mm(points, found[e], alike[g])
        errors["mspd_px"][e, g] = mspd_px(points, found[e], alike[g], matrix)
    if add:
        from benchgate.perception.pose.metrics.nearest import adds_mm

        limit_mm = max(AUC_LIMIT_MM, ADD_SHARE * body.diameter_mm)
        for e, g in pairs:
            errors["add_mm"][e, g] = add_mm(points, found[e], true[g])
            errors["adds_mm"][e, g] = adds_mm(body, found[e], true[g], limit_mm)
    if sensed and pairs:
        from benchgate.perception.pose.metrics.visible import Drawing, vsd

        depth_mm, taus_mm = sensed.depth_mm, STEPS * body.diameter_mm
        drawn = [Drawing(points, body.faces, pose, matrix, depth_mm.shape) for pose in true]
        for e in rows:
            own = Drawing(points, body.faces, found[e], matrix, depth_mm.shape)
            for g, other in enumerate(drawn):
                errors["vsd"][e, g] = vsd(own, other, depth_mm, matrix, sensed.delta_mm, taus_mm)
    return errors
