"""What a grasp planner sees of a table: depth images, and the points and TSDF made from them.

The world is VGN's: the workspace is the cube from 0 to 0.3 m, and z is up. This module needs numpy
alone, as it is also imported in a planner's own environment.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from benchgate.model.arrays import Floats

WORKSPACE_M = 0.3
TABLE_Z_M = 0.05

_ABOVE_TABLE_M = 0.005
_TRUNCATION_VOXELS = 4
_SATURATED = 0.98


@dataclass(frozen=True, eq=False)
class Camera:
    """A pinhole camera in OpenCV's axes: x right, y down, z ahead. `intrinsics` is 3×3."""

    intrinsics: Floats
    camera_to_world: Floats

    @property
    def world_to_camera(self) -> Floats:
        """The 4×4 matrix that VGN calls the extrinsic."""
        return np.asarray(np.linalg.inv(self.camera_to_world), dtype=np.float64)

    def rays(self, rows: Any, columns: Any) -> Floats:
        """(..., 3): each pixel's direction in the world, of length 1 along the optical axis."""
        (fx, _, cx), (_, fy, cy), _ = self.intrinsics
        right, down, ahead = self.camera_to_world[:3, :3].T
        across, along = (columns[..., None] - cx) / fx, (rows[..., None] - cy) / fy
        return np.asarray(across * right + along * down + ahead)

    def project(self, points_m: Floats) -> Floats:
        """(3, N): the row, the column and the depth in metres of (N, 3) points in the world."""
        (fx, _, cx), (_, fy, cy), _ = self.intrinsics
        x, y, z = ((points_m - self.camera_to_world[:3, 3]) @ self.camera_to_world[:3, :3]).T
        return np.array([y * fy / z + cy, x * fx / z + cx, z])


@dataclass(frozen=True, eq=False)
class Observation:
    """`depth_m` is (V, H, W) float32 along each camera's axis, and 0 where nothing is in range."""

    depth_m: Any
    cameras: Sequence[Camera]
    table_z_m: float = TABLE_Z_M

    @cached_property
    def points_m(self) -> Floats:
        """(M, 3): what is seen in the workspace, over 5 mm above the table, in the world."""
        found, (height, width) = [], self.depth_m.shape[1:]
        for depth_m, camera in zip(self.depth_m, self.cameras):  # noqa: B905 (for Python 3.8)
            eye_m, down = camera.camera_to_world[:3, 3], np.arange(height)[:, None]
            first, top = camera.rays(down, np.zeros(1)), camera.rays(np.zeros(1), np.arange(width))
            rise = first[..., 2] + top[:, 2] - top[0, 2]
            above = eye_m[2] + depth_m * rise > self.table_z_m + _ABOVE_TABLE_M
            rows, columns = np.nonzero(above & (depth_m > 0))
            found.append(eye_m + depth_m[rows, columns, None] * camera.rays(rows, columns))
        points_m = np.vstack(found)
        return np.asarray(points_m[((points_m >= 0) & (points_m <= WORKSPACE_M)).all(axis=1)])

    def tsdf(self, resolution: int = 40, *, free: float = 0.0) -> Any:
        """The workspace's TSDF as VGN feeds it to its network: (1, R, R, R) float32, by x, y and z.

        A voxel is 0.5 at the surface, and nears 1 four voxels in front of it and 0 four behind.
        Unseen voxels are 0. Those further in front are `free`: VGN leaves them at 0 too.
        """
        voxel_m = WORKSPACE_M / resolution
        centres_m = (np.indices((resolution,) * 3).reshape(3, -1).T + 0.5) * voxel_m
        total, views = np.zeros((2, len(centres_m)))
        for depth_m, camera in zip(self.depth_m, self.cameras):  # noqa: B905
            *pixels, own_m = camera.project(centres_m)
            rows, columns = np.floor(np.array(pixels) + 0.5).astype(int)
            inside = (rows >= 0) & (rows < len(depth_m)) & (columns >= 0)
            inside &= (columns < depth_m.shape[1]) & (own_m > 0)
            seen_m = np.where(inside, depth_m[rows * inside, columns * inside], 0)
            along_m = (seen_m - own_m) * np.linalg.norm(camera.rays(rows, columns), axis=1)
            signed = along_m / (_TRUNCATION_VOXELS * voxel_m)
            counted = (seen_m > 0) & (signed > -1)
            total, views = total + counted * np.minimum(signed, 1), views + counted
        mean = np.where(views > 0, total / np.maximum(views, 1), -1)
        grid = np.select([mean < -_SATURATED, mean >= _SATURATED], [0, free], (mean + 1) / 2)
        return grid.reshape(1, *(resolution,) * 3).astype(np.float32)
