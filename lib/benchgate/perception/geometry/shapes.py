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
_STEPS_M = 1e-8 * np.eye(4, 3, -1)
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Shape(ABC):
    """A surface about a centre. `size_m` is its full extent along its own x, y and z.

    An `upright` one has the world's z axis, and `yaw_deg` is its turn about it, if that is known.
    A subclass works in its own frame. Where a method takes a yaw, a rotation (3, 3) from that frame
    to the world will do.
    """

    size_m: tuple[float, float, float]
    yaw_deg: float | None
    upright: bool

    @property
    def half_m(self) -> Floats:
        return np.array([side / 2 for side in self.size_m])

    @property
    def inner_radius_m(self) -> float:
        return min(self.size_m) / 2

    def distance(self, points_m: Floats, centre_m: Floats, yaw_rad: float | Floats) -> Floats:
        """The signed distance (N,) from world points (N, 3) to the surface, negative inside."""
        return self._distance((points_m - centre_m) @ rotation_of(yaw_rad))

    def rim(self, camera: Camera, centre_m: Floats, yaw_rad: float | Floats) -> Floats:
        """Pixels (K, 2) whose convex hull is that of the outline, if the camera has no lens."""
        turn = rotation_of(yaw_rad)
        return camera.project(centre_m + self._rim((camera.cam_pos - centre_m) @ turn) @ turn.T)[0]

    def cast(
        self,
        camera: Camera,
        rays: Floats,
        centre_m: ArrayLike,
        yaw_deg: float | Floats | None = None,
    ) -> Floats:
        """The depth (...) at which each of the camera's rays (..., 3) enters the shape, or NaN.

        Without `yaw_deg` the declared yaw is used, and failing that 0.
        """
        given = (self.yaw_deg or 0.0) if yaw_deg is None else yaw_deg
        turn = rotation_of(given if np.ndim(given) else math.radians(given))
        return self._cast((camera.cam_pos - np.asarray(centre_m)) @ turn, rays @ turn)

    def closest(self, own_m: Floats) -> tuple[Floats, Floats]:
        """The signed distance (N,) of points (N, 3) in its own frame, and its gradient (N, 3)."""
        distance_m, *stepped_m = (self._distance(own_m + step) for step in _STEPS_M)
        return distance_m, (np.transpose(stepped_m) - distance_m[:, None]) / _STEPS_M.max()

    @property
    @abstractmethod
    def outer_radius_m(self) -> float: ...

    @property
    @abstractmethod
    def area_m2(self) -> float: ...

    @abstractmethod
    def surface(self, count: int) -> tuple[Floats, Floats]:
        """About `count` points spread over it, and their outward normals; the same every time."""

    @abstractmethod
    def _distance(self, own_m: Floats) -> Floats: ...

    @abstractmethod
    def _rim(self, eye_m: Floats) -> Floats: ...

    @abstractmethod
    def _cast(self, origin: Floats, rays: Floats) -> Floats: ...


@dataclass(frozen=True)
class Solid(Shape):
    """A box, a sphere or a cylinder about its z axis."""

    shape: Primitive
    size_m: tuple[float, float, float]
    yaw_deg: float | None = None
    upright: bool = True

    @property
    def outer_radius_m(self) -> float:
        x, y, z = (side / 2 for side in self.size_m)
        return {"box": math.hypot(x, y, z), "cylinder": math.hypot(x, z), "sphere": x}[self.shape]

    @property
    def area_m2(self) -> float:
        x, y, z = self.size_m
        round_m2 = math.pi * x * (x if self.shape == "sphere" else x / 2 + z)
        return 2 * (x * y + y * z + z * x) if self.shape == "box" else round_m2

    def surface(self, count: int) -> tuple[Floats, Floats]:
        rng, half = np.random.default_rng(0), self.half_m
        points = rng.uniform(-1, 1, (count, 3))
        faces = rng.choice(3, count, p=1 / half / sum(1 / half))
        points[np.arange(count), faces] = rng.choice((-1, 1), count)
        if self.shape == "sphere":
            points /= np.linalg.norm(points, axis=1, keepdims=True)
        elif self.shape == "cylinder":  # each square about the axis becomes a circle
            points[:, :2] *= (abs(points[:, :2]).max(axis=1) / np.hypot(*points[:, :2].T))[:, None]
        return points * half, self.closest(points * half)[1]

    def _distance(self, own_m: Floats) -> Floats:
        half = self.half_m
        if self.shape == "box":
            excess = np.abs(own_m) - half
        elif self.shape == "cylinder":
            radial = np.hypot(own_m[:, 0], own_m[:, 1])
            excess = np.column_stack([radial, np.abs(own_m[:, 2])]) - half[1:]
        else:
            excess = np.linalg.norm(own_m, axis=1, keepdims=True) - half[0]
        outside = np.linalg.norm(np.maximum(excess, 0), axis=1)
        distance: Floats = outside + np.minimum(excess.max(axis=1), 0)
        return distance

    def _rim(self, eye_m: Floats) -> Floats:
        half = self.half_m
        if self.shape == "box":
            return np.array(_CORNERS * half)
        if self.shape == "cylinder":
            ring = np.column_stack([_CIRCLE * half[0], np.full(len(_CIRCLE), half[2])])
            return np.concatenate([ring, -ring])
        # The circle where the cone from the camera touches the sphere.
        sine_squared = min(half[0] ** 2 / (eye_m @ eye_m), 0.99)
        radius = half[0] * math.sqrt(1 - sine_squared)
        circle: Floats = sine_squared * eye_m + radius * _CIRCLE @ across(eye_m)
        return circle

    def _cast(self, origin: Floats, rays: Floats) -> Floats:
        half = self.half_m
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
    solid: Shape | None = None,
    centre_m: ArrayLike = (0.0, 0.0, 0.0),
    yaw_deg: float | Floats | None = None,
    floor_z_m: float = 0.0,
) -> Floats:
    """The exact depth map (H, W) of a floor, with or without an object. The sky is NaN."""
    rays = camera.pixel_rays()
    object_m = np.nan if solid is None else solid.cast(camera, rays, centre_m, yaw_deg)
    return np.fmin(camera.depth_to_plane(rays, floor_z_m), object_m)


def across(direction: Floats) -> Floats:
    """Two unit vectors (2, 3) at right angles to a direction and to each other."""
    return np.linalg.svd(direction[None])[2][1:]


def rotation_of(yaw_rad: float | Floats) -> Floats:
    """The matrix (3, 3) of a turn about z. A matrix is returned as it is."""
    if np.ndim(yaw_rad):
        return np.asarray(yaw_rad)
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])
