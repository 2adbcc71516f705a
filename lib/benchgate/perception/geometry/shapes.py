"""What a fit needs of an object's shape, and boxes, spheres and cylinders that provide it."""

import itertools
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Floats
from benchgate.perception.geometry.camera import Camera

Primitive = Literal["box", "sphere", "cylinder"]

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Shape(ABC):
    """A surface about a centre. `size_m` is its full extent along its own x, y and z."""

    size_m: tuple[float, float, float]
    yaw_deg: float | None

    @property
    def half_m(self) -> Floats:
        return np.array([side / 2 for side in self.size_m])

    @property
    def inner_radius_m(self) -> float:
        return min(self.size_m) / 2

    @property
    @abstractmethod
    def outer_radius_m(self) -> float: ...

    @property
    @abstractmethod
    def area_m2(self) -> float: ...

    @abstractmethod
    def distance(self, points_m: Floats, centre_m: Floats, yaw_rad: float) -> Floats: ...

    @abstractmethod
    def rim(self, camera: Camera, centre_m: Floats, yaw_rad: float) -> Floats: ...

    @abstractmethod
    def cast(self, camera: Camera, rays: Floats, centre_m: ArrayLike) -> Floats: ...


@dataclass(frozen=True)
class Solid(Shape):
    """An upright box, sphere or cylinder. `yaw_deg` is its turn about z, where that is known."""

    shape: Primitive
    size_m: tuple[float, float, float]
    yaw_deg: float | None = None

    @property
    def outer_radius_m(self) -> float:
        x, y, z = (side / 2 for side in self.size_m)
        return {"box": math.hypot(x, y, z), "cylinder": math.hypot(x, z), "sphere": x}[self.shape]

    @property
    def area_m2(self) -> float:
        x, y, z = self.size_m
        round_m2 = math.pi * x * (x if self.shape == "sphere" else x / 2 + z)
        return 2 * (x * y + y * z + z * x) if self.shape == "box" else round_m2

    def distance(self, points_m: Floats, centre_m: Floats, yaw_rad: float) -> Floats:
        """The signed distance (N,) from world points (N, 3) to the surface, negative inside."""
        local, half = (points_m - centre_m) @ _turn(yaw_rad), self.half_m
        if self.shape == "box":
            excess = np.abs(local) - half
        elif self.shape == "cylinder":
            radial = np.hypot(local[:, 0], local[:, 1])
            excess = np.column_stack([radial, np.abs(local[:, 2])]) - half[1:]
        else:
            excess = np.linalg.norm(local, axis=1, keepdims=True) - half[0]
        outside = np.linalg.norm(np.maximum(excess, 0), axis=1)
        distance: Floats = outside + np.minimum(excess.max(axis=1), 0)
        return distance

    def rim(self, camera: Camera, centre_m: Floats, yaw_rad: float) -> Floats:
        """Pixels (K, 2) whose convex hull is the outline."""
        half = self.half_m
        if self.shape == "box":
            offsets = (_CORNERS * half) @ _turn(yaw_rad).T
        elif self.shape == "cylinder":
            ring = np.column_stack([_CIRCLE * half[0], np.full(len(_CIRCLE), half[2])])
            offsets = np.concatenate([ring, -ring])
        else:  # the circle where the cone from the camera touches the sphere
            sight = camera.cam_pos - centre_m
            sine_squared = min(half[0] ** 2 / (sight @ sight), 0.99)
            radius = half[0] * math.sqrt(1 - sine_squared)
            offsets = sine_squared * sight + radius * _CIRCLE @ across(sight)
        return camera.project(centre_m + offsets)[0]

    def cast(
        self, camera: Camera, rays: Floats, centre_m: ArrayLike, yaw_deg: float | None = None
    ) -> Floats:
        """The depth (...) at which each of the camera's rays (..., 3) enters the solid, or NaN.

        Without `yaw_deg` the declared yaw is used, and failing that 0.
        """
        turn = _turn(math.radians((self.yaw_deg or 0.0) if yaw_deg is None else yaw_deg))
        origin = (camera.cam_pos - np.asarray(centre_m)) @ turn
        rays, half = rays @ turn, self.half_m
        round_axes = {"box": 0, "cylinder": 2, "sphere": 3}[self.shape]
        enter, leave = np.zeros(rays.shape[:-1]), np.full(rays.shape[:-1], np.inf)
        with np.errstate(divide="ignore", invalid="ignore"):
            if round_axes:
                start, step = origin[:round_axes], rays[..., :round_axes]
                a, b = (step**2).sum(axis=-1) + 1e-30, step @ start
                root = np.sqrt(b**2 - a * (start @ start - half[0] ** 2))
                enter, leave = (-b - root) / a, (-b + root) / a
            for axis in range(round_axes, 3):
                low, high = ((s * half[axis] - origin[axis]) / rays[..., axis] for s in (-1, 1))
                enter = np.maximum(enter, np.minimum(low, high))
                leave = np.minimum(leave, np.maximum(low, high))
        return np.where((enter > 0) & (enter <= leave), enter, np.nan)


def ideal_depth(
    camera: Camera,
    solid: Solid | None = None,
    centre_m: ArrayLike = (0.0, 0.0, 0.0),
    yaw_deg: float | None = None,
    floor_z_m: float = 0.0,
) -> Floats:
    """The exact depth map (H, W) of a floor, with or without an object. The sky is NaN."""
    v, u = np.indices(camera.shape) + 0.5
    object_m = np.nan if solid is None else solid.cast(camera, camera.rays(u, v), centre_m, yaw_deg)
    return np.fmin(camera.plane_depth(u, v, floor_z_m), object_m)


def across(direction: Floats) -> Floats:
    """Two unit vectors (2, 3) at right angles to a direction and to each other."""
    return np.linalg.svd(direction[None])[2][1:]


def _turn(yaw_rad: float) -> Floats:
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
