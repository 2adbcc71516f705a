"""Drawing a scene with pybullet's software renderer, which needs no display."""

import io
import math

import numpy as np
import pybullet
from PIL import Image

from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gpnet.world import Pose, connected
from benchgate.grasp.formats.urdf import Urdf
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Floats

_FIELD_DEG = 30.0
_OVERSAMPLING = 2
_OBJECT = (0.95, 0.65, 0.25, 1)
_HAND = (0.3, 0.5, 0.85, 1)
_GROUND = (0.93, 0.93, 0.93, 1)


def perform(engine: GpnetEngine, model: Urdf, pose: Pose, height_px: int) -> bytes:
    with connected(visible=True) as world:
        body, bounds_m = world.load_object(model)
        hand = world.load(engine.hand, pose)
        links = range(pybullet.getNumJoints(hand))
        solid = [link for link in links if pybullet.getCollisionShapeData(hand, link)]
        corners_m = np.vstack([bounds_m, *(pybullet.getAABB(hand, link) for link in solid)])
        for part, colour in ((body, _OBJECT), (hand, _HAND)):
            for link in range(-1, pybullet.getNumJoints(part)):
                pybullet.changeVisualShape(part, link, rgbaColor=colour)
        centre_m = (corners_m.min(axis=0) + corners_m.max(axis=0)) / 2
        radius_m = float(np.linalg.norm(np.ptp(corners_m, axis=0))) / 2
        slab = pybullet.createVisualShape(
            pybullet.GEOM_BOX, halfExtents=(radius_m, radius_m, 0.001), rgbaColor=_GROUND
        )
        pybullet.createMultiBody(baseVisualShapeIndex=slab, basePosition=(*centre_m[:2], -0.001))

        closing, _, back = axes_of(np.array([pose]))[0]
        if np.cross(closing, back)[2] < 0:  # the palm would stand between camera and object
            closing = -closing
        front_deg = math.degrees(math.atan2(closing[1], closing[0]))
        size_px = height_px * _OVERSAMPLING
        views = [_view(centre_m, radius_m, front_deg + turn, size_px) for turn in (12, 70)]
    image = Image.fromarray(np.hstack(views).astype(np.uint8)).reduce(_OVERSAMPLING)
    buffer = io.BytesIO()
    image.save(buffer, format="png")
    return buffer.getvalue()


def _view(centre_m: Floats, radius_m: float, yaw_deg: float, size_px: int) -> Floats:
    distance_m = radius_m / math.tan(math.radians(_FIELD_DEG / 2))
    light_rad = math.radians(yaw_deg - 60)
    pixels = pybullet.getCameraImage(
        size_px,
        size_px,
        pybullet.computeViewMatrixFromYawPitchRoll(centre_m, distance_m, yaw_deg, -18, 0, 2),
        pybullet.computeProjectionMatrixFOV(_FIELD_DEG, 1, distance_m / 10, distance_m * 3),
        lightDirection=(math.cos(light_rad), math.sin(light_rad), 1.2),
        lightSpecularCoeff=0,
        renderer=pybullet.ER_TINY_RENDERER,
        flags=pybullet.ER_NO_SEGMENTATION_MASK,
    )[2]
    return np.reshape(pixels, (size_px, size_px, 4))[..., :3]
