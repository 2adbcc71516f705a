"""The options that every reader of predictions takes, and its last step, the change of frame."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchgate.grasp.data import Grasps
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.frames import Frame, as_camera, converted
from benchgate.grasp.geometry.hands import hand_of
from benchgate.grasp.poses import USUAL_REACH_M
from benchgate.io.arrays import load_npy
from benchgate.io.files import read_text, unpacking
from benchgate.io.table import split_rows
from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing

WIDTHS_UNUSED = "the gripper starts at its own opening, not at each grasp's width"

_MAX_CAMERA_BYTES = 2**16


@dataclass(frozen=True)
class Reading:
    """How to read predictions. `suppress` applies GPNet's suppression, for `engine`'s gripper.

    `camera_to_world` is a 4×4 matrix, a file of one, or a folder with such a file for each shape.
    `segment` chooses among the objects of a file. Centres beyond `reach_m` suggest millimetres.
    A `frame` of None is left to each file. `scale_of` gives the scale of a shape's mesh.
    """

    format: str = "npz"
    leading_width: bool = False
    suppress: bool = False
    frame: str | Frame | None = "gpnet"
    camera_to_world: Path | list[list[float]] | None = None
    invert_camera: bool = False
    segment: int | None = None
    engine: Engine = field(default_factory=GpnetEngine)
    reach_m: float = USUAL_REACH_M
    scale_of: Callable[[str], float] = lambda shape: 1.0

    @property
    def needs_widths(self) -> bool:
        return self.suppress or hand_of(self.engine.gripper).has_fixed_jaw

    def convert(self, grasps: Grasps, shape: str, camera: Floats | None = None) -> Grasps:
        """The grasps in the object's frame. `camera` is the file's own camera-to-world pose."""
        camera = self._camera(shape) if camera is None else camera
        if camera is not None and self.invert_camera:
            camera = np.linalg.inv(camera).astype(np.float64)
        poses = converted(grasps, self.frame or "gpnet", camera, self.engine.gripper)
        return replace(grasps, poses=poses)

    def of_one_object(self, grasps: Grasps, ids: Floats | Ints, where: object) -> Grasps:
        """Keep the grasps of `segment`, given each grasp's (N,) id."""
        present = listing(distinct := np.unique(ids).tolist(), 20)
        if self.segment is None:
            if len(distinct) > 1:
                expected = "one object: choose it with the key segment"
                raise bad_input(where, f"grasps on the objects {present}", expected)
            return grasps
        if distinct and self.segment not in distinct:
            grasps = grasps.noting(f"no grasp is on the segment {self.segment}, only on {present}")
        return grasps.take(np.flatnonzero(ids == self.segment))

    def _camera(self, shape: str) -> Floats | None:
        path = self.camera_to_world
        if not isinstance(path, Path):
            return None if path is None else as_camera(path, "camera_to_world")
        if path.is_dir():
            array = path / f"{shape}.npy"
            path = array if array.exists() else path / f"{shape}.txt"
        if path.suffix == ".npy":
            return as_camera(load_npy(path), path)
        rows = split_rows(read_text(path, _MAX_CAMERA_BYTES), path)
        with unpacking(path, "four rows of four numbers"):
            return as_camera([[float(cell) for cell in row.cells] for row in rows], path)
