"""A `camera` table, as a manifest or a suite gives it."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BeforeValidator, Field, model_validator

from benchgate.model.errors import bad_input, check_limit, prefixed
from benchgate.perception.formats.calibration import Calibration, read_calibration
from benchgate.perception.formats.images import MAX_PIXELS
from benchgate.perception.formats.keys import FileName, Number, Part, Triple, beside
from benchgate.perception.geometry.camera import OPENCV_AXES, Camera
from benchgate.perception.geometry.lens import LensModel


def _flat(value: object) -> object:
    """A list of rows as one list. Anything else is returned as it is."""
    nested = isinstance(value, list) and all(isinstance(row, list) for row in value)
    return [x for row in value for x in row] if nested and isinstance(value, list) else value


def is_rotation(matrix: ArrayLike, tolerance: float = 2e-3) -> bool:
    square = np.reshape(matrix, (3, 3))
    return np.allclose(square.T @ square, np.eye(3), atol=tolerance) and np.linalg.det(square) > 0


_Focal = Annotated[Number, Field(ge=1)]
_Side = Annotated[int, Field(ge=8)]
_Numbers = Annotated[list[Number], BeforeValidator(_flat)]
_Pose = Annotated[_Numbers, Field(min_length=16, max_length=16)]


class Intrinsics(Part):
    """A camera without its pose."""

    numbers_are_geometry = True

    f: _Focal | None = None
    fx: _Focal | None = None
    fy: _Focal | None = None
    cx: Number | None = None
    cy: Number | None = None
    width: _Side | None = None
    height: _Side | None = None
    distortion: _Numbers | None = None
    distortion_model: LensModel | None = None
    calibration: FileName | None = None
    calibration_camera: Literal[1, 2] | None = None
    rectified: bool = False

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.calibration is None:
            if self.rectified or self.calibration_camera:
                raise ValueError("`rectified` and `calibration_camera` need a `calibration` file")
            if not (self.f or (self.fx and self.fy)):
                raise ValueError("found no focal length; expected `f`, or `fx` and `fy`")
            for name in ("cx", "cy"):
                if getattr(self, name) is None:
                    raise ValueError(f"found no `{name}`; expected it, or a `calibration` file")
        if (self.width is None) != (self.height is None):
            raise ValueError("`width` and `height` go together")
        return self

    def calibrated(self, folder: Path) -> Calibration:
        """The calibration, from the table or its file. What both give must agree."""
        size = (self.width, self.height) if self.width and self.height else None
        fx, fy = self.fx or self.f, self.fy or self.f
        if self.calibration is None:
            assert fx and fy and self.cx is not None and self.cy is not None  # noqa: PT018
            listed, model = tuple(self.distortion or ()), self.distortion_model or "plumb_bob"
            return Calibration(fx, fy, self.cx, self.cy, listed, model, size, np.eye(3))
        path = beside(folder, self.calibration)
        read = read_calibration(path, self.rectified, self.calibration_camera)
        repeated = {"fx": fx, "fy": self.fy, "cx": self.cx, "cy": self.cy}
        for name, value in repeated.items():
            if value is not None and abs(value - getattr(read, name)) > 0.51:  # either convention
                raise bad_input(path, f"another {name} than the camera's {value:g}", "only one")
        for name, ours, theirs in (
            ("distortion", self.distortion and tuple(self.distortion), read.distortion),
            ("distortion_model", self.distortion_model, read.model),
            ("size", size, read.size),
        ):
            if ours and theirs and ours != theirs:
                raise bad_input(path, f"the {name} {theirs}", f"the camera's {ours}")
        coefficients = read.distortion if self.distortion is None else tuple(self.distortion)
        if coefficients is None:
            expected = "distCoeffs or D, or the camera's `distortion`, which is [] if there is none"
            raise bad_input(path, "no distortion coefficients", expected)
        coefficients, named = read.distortion or coefficients, read.model or self.distortion_model
        if named is None and len(coefficients) == 4:
            found = "four coefficients and no model, so perhaps a fisheye"
            raise bad_input(path, found, '`distortion_model`: "equidistant" or "plumb_bob"')
        return replace(read, distortion=coefficients, model=named, size=read.size or size)


class PlacedCamera(Intrinsics):
    """A camera with its pose: `cam_pos` and `R_cw`, or one 4×4 matrix in OpenCV's axes."""

    cam_pos: Triple | None = None
    R_cw: tuple[Triple, Triple, Triple] | None = None
    camera_to_world: _Pose | None = None
    world_to_camera: _Pose | None = None

    @model_validator(mode="after")
    def _has_one_pose(self) -> Self:
        matrices = [m for m in (self.camera_to_world, self.world_to_camera) if m]
        if len(matrices) + bool(self.R_cw) != 1 or bool(self.R_cw) != bool(self.cam_pos):
            raise ValueError(
                "expected one pose: `cam_pos` with `R_cw`, `camera_to_world` or `world_to_camera`"
            )
        if self.R_cw and not is_rotation(self.R_cw):
            raise ValueError("R_cw is not a rotation matrix")
        for matrix in np.reshape(matrices, (-1, 4, 4)):
            if not (is_rotation(matrix[:3, :3]) and np.allclose(matrix[3], (0, 0, 0, 1))):
                raise ValueError("the 4×4 pose is not a rotation and a translation, by rows")
        return self

    def camera(self, lens: Calibration, where: str) -> Camera:
        if lens.size is None:
            raise bad_input(where, "no image size", "`width` and `height` in the camera")
        if self.R_cw and self.cam_pos:
            return camera_of(lens, lens.size, where, self.cam_pos, self.R_cw)
        pose = np.reshape(self.camera_to_world or self.world_to_camera or (), (4, 4))
        pose = pose if self.camera_to_world else np.linalg.inv(pose)
        return camera_of(lens, lens.size, where, pose[:3, 3], pose[:3, :3] @ OPENCV_AXES)


def camera_of(
    lens: Calibration,
    size: tuple[int, int],
    where: object,
    position_m: ArrayLike = (0, 0, 0),
    rotation: ArrayLike = OPENCV_AXES,
) -> Camera:
    """A camera for images of (width, height). By default its own frame is the world."""
    check_limit(where, size[0] * size[1], MAX_PIXELS, "pixels in an image")
    axes = np.asarray(rotation) @ OPENCV_AXES @ lens.turn.T @ OPENCV_AXES
    with prefixed(str(where)):
        return Camera(
            *(lens.fx, lens.cx, lens.cy, position_m, axes, *size),
            fy=lens.fy,
            distortion=lens.distortion or (),
            distortion_model=lens.model or "plumb_bob",
        )
