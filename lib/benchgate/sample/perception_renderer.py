"""Images of solids on a tiled floor, with exact depth and masks, from pybullet's CPU renderer."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import BenchgateError, UnavailableError
from benchgate.perception.data import Detection, Rgb
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.geometry.shapes import Solid

_NEAR_M, _FAR_M = 0.1, 6.0
_TILE_M, _TILES = 0.25, 14
_TILE_COLOURS = ((0.55, 0.5, 0.42), (0.4, 0.36, 0.3))
_WORST_CENTROID_PX, _WORST_DEPTH_M = 0.25, 0.0005


@dataclass(frozen=True, eq=False)
class Placed:
    name: str
    prompt: str
    colour: tuple[float, float, float]
    solid: Solid
    centre_m: Floats
    yaw_deg: float


class Shot(NamedTuple):
    """A rendered view. `owner` (H, W) is each pixel's object, or -1. The sky's depth is NaN."""

    image: Rgb
    depth_m: Floats
    owner: Ints


class Renderer:
    def __init__(self) -> None:
        try:
            import pybullet
        except ImportError:
            advice = "pip install '.[sim]' in benchgate's checkout"
            raise UnavailableError(f"rendering needs pybullet: {advice}") from None
        self._bullet: Any = pybullet
        self._client = pybullet.connect(pybullet.DIRECT)
        self._bodies: list[int] = []
        square = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 0, 0), (1, 1, 0), (0, 1, 0)])
        cells = np.mgrid[-_TILES:_TILES, -_TILES:_TILES, :1].reshape(3, -1).T
        for parity, colour in enumerate(_TILE_COLOURS):
            corners = (cells[cells.sum(axis=1) % 2 == parity, None] + square) * _TILE_M
            self._add(corners.reshape(-1, 3, 3), colour, np.zeros(3), 0.0)

    def close(self) -> None:
        self._bullet.disconnect(self._client)

    def arrange(self, objects: Sequence[Placed]) -> None:
        for body in self._bodies:
            self._bullet.removeBody(body, physicsClientId=self._client)
        self._bodies = [
            self._add(_triangles(thing.solid), thing.colour, thing.centre_m, thing.yaw_deg)
            for thing in objects
        ]

    def shoot(self, camera: Camera) -> Shot:
        view = np.eye(4)
        view[:3] = np.column_stack([camera.R_cw.T, -camera.R_cw.T @ camera.cam_pos])
        w, h, span = camera.width, camera.height, _NEAR_M - _FAR_M
        # The renderer samples each pixel at its lower left corner, hence the half pixels.
        projection: list[list[float]] = [
            [2 * camera.f / w, 0, 1 - 2 * (camera.cx - 0.5) / w, 0],
            [0, 2 * camera.f / h, 2 * (camera.cy + 0.5) / h - 1, 0],
            [0, 0, (_FAR_M + _NEAR_M) / span, 2 * _FAR_M * _NEAR_M / span],
            [0, 0, -1, 0],
        ]
        *_, rgba, buffer, bodies = self._bullet.getCameraImage(
            w,
            h,
            view.T.ravel().tolist(),
            np.transpose(projection).ravel().tolist(),
            lightDirection=(1.0, -0.4, 1.5),
            lightSpecularCoeff=0.0,
            renderer=self._bullet.ER_TINY_RENDERER,
            physicsClientId=self._client,
        )
        bodies, buffer = np.reshape(bodies, (h, w)), np.reshape(buffer, (h, w)).astype(float)
        depth_m = np.where(bodies < 0, np.nan, _FAR_M * _NEAR_M / (_FAR_M + span * buffer))
        owner = np.full((h, w), -1)
        for index, body in enumerate(self._bodies):
            owner[bodies == body] = index
        return Shot(np.reshape(rgba, (h, w, 4))[..., :3].astype(np.uint8), depth_m, owner)

    def _add(
        self, triangles: Floats, colour: Sequence[float], centre_m: Floats, yaw_deg: float
    ) -> int:
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        shape = self._bullet.createVisualShape(
            self._bullet.GEOM_MESH,
            vertices=triangles.reshape(-1, 3).tolist(),
            indices=list(range(3 * len(triangles))),
            normals=normals.repeat(3, axis=0).tolist(),
            uvs=[(0.0, 0.0)] * (3 * len(triangles)),
            rgbaColor=(*colour, 1.0),
            physicsClientId=self._client,
        )
        turn = self._bullet.getQuaternionFromEuler((0.0, 0.0, math.radians(yaw_deg)))
        body = self._bullet.createMultiBody(
            baseVisualShapeIndex=shape,
            basePosition=centre_m.tolist(),
            baseOrientation=turn,
            physicsClientId=self._client,
        )
        return int(body)


def self_check(shot: Shot, camera: Camera, objects: Sequence[Placed], where: str) -> float:
    """Compare a shot with what the manifest's camera model predicts, ray by ray.

    Returns the largest distance in pixels between a rendered and a predicted mask's centroid.
    """
    rays = camera.pixel_rays()
    cast_m = np.array([o.solid.cast(camera, rays, o.centre_m, o.yaw_deg) for o in objects])
    nearest_m = np.fmin.reduce(cast_m)
    gaps_px = []
    for index, thing in enumerate(objects):
        drawn, due = shot.owner == index, cast_m[index] == nearest_m
        seen, predicted = Detection.of_mask(drawn), Detection.of_mask(due)
        if seen is None or predicted is None:
            raise BenchgateError(f"{where}: the {thing.prompt} is out of sight")
        gaps_px.append(math.dist(seen.uv, predicted.uv))
        gaps_m = np.abs(shot.depth_m - nearest_m)[drawn & due]
        gap_m = np.median(gaps_m) if len(gaps_m) else np.inf
        if gaps_px[-1] > _WORST_CENTROID_PX or gap_m > _WORST_DEPTH_M:
            raise BenchgateError(
                f"{where}: the projection self-check failed: the {thing.prompt} was drawn "
                f"{gaps_px[-1]:.2f} px and {1000 * gap_m:.2f} mm from where the camera model has it"
            )
    return max(gaps_px)


def _triangles(solid: Solid) -> Floats:
    """A mesh (T, 3, 3) that faces outwards. pybullet's own round shapes are too coarse to label."""
    from scipy.spatial import ConvexHull

    if solid.shape == "box":
        points = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
    elif solid.shape == "cylinder":
        angles = np.linspace(0, 2 * np.pi, 96, endpoint=False)
        points = np.array([(math.cos(a), math.sin(a), z) for a in angles for z in (-1, 1)])
    else:
        z, angles = np.linspace(-1, 1, 3000), np.arange(3000) * np.pi * (3 - math.sqrt(5))
        points = np.column_stack([np.sqrt(1 - z**2) * f(angles) for f in (np.cos, np.sin)] + [z])
    triangles: Floats = (points * solid.half_m)[ConvexHull(points).simplices]
    inward = np.linalg.det(triangles) < 0
    triangles[inward] = triangles[inward, ::-1]
    return triangles
