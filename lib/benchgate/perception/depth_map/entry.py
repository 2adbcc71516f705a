"""The `[depth_map.*]` table of a suite."""

import math
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from benchgate.model.entry import SuitePath
from benchgate.perception.backends.registry import DEPTH_NETWORKS, method
from benchgate.perception.data import DepthKind
from benchgate.perception.entry import BackendKeys, Indices, Positive, one_of, suite_path
from benchgate.perception.formats.cameras import Intrinsics
from benchgate.perception.metrics.benchmark import Alignment, Crop


class Protocol(NamedTuple):
    """A benchmark's rules. `unit_m` is what a stored 1 stands for in a true map of integers."""

    unit_m: float | None
    crop: Crop
    cap_m: float


PROTOCOLS = {
    "nyu": Protocol(0.001, "nyu_eigen", 10.0),
    "kitti": Protocol(1 / 256, "garg", 80.0),
    "none": Protocol(None, "none", math.inf),
}


class DepthMapEntry(BackendKeys):
    protocol: Literal["nyu", "kitti", "none"]
    truth: SuitePath
    truth_unit_m: Positive | None = None
    crop: Crop | Literal["eigen"] | None = None
    cap_m: Annotated[Positive, Field(gt=0.001)] | None = None
    frames: Indices | None = None
    backend: Annotated[str, one_of(*DEPTH_NETWORKS, "recorded")]
    images: SuitePath | None = None
    camera: Intrinsics | None = None
    depth_kind: DepthKind | Literal["relative_depth"] = "z"
    align: Alignment = "none"

    @property
    def rules(self) -> Protocol:
        """The protocol, with what the entry overrides."""
        unit_m, crop, cap_m = PROTOCOLS[self.protocol]
        eigen: Crop = "nyu_eigen" if self.protocol == "nyu" else "kitti_eigen"
        crop = eigen if self.crop == "eigen" else self.crop or crop
        return Protocol(self.truth_unit_m or unit_m, crop, self.cap_m or cap_m)

    @field_validator("camera", mode="before")
    @classmethod
    def _calibration_is_a_suite_path(cls, table: Any, info: ValidationInfo) -> Any:
        if isinstance(table, dict) and isinstance(table.get("calibration"), str):
            return table | {"calibration": str(suite_path(table["calibration"], info))}
        return table

    @model_validator(mode="after")
    def _backend_has_its_inputs(self) -> Self:
        backend = f"the backend {self.backend!r}"
        key = "maps" if "maps" in self.uses.keys else "images"
        if getattr(self, key) is None:
            raise ValueError(f"{backend} needs `{key}`, a folder with a file per map")
        is_range = self.depth_kind == "range"
        if not self.camera and (is_range or method(self.backend).focal == "needed"):
            what = "range" if is_range else backend
            raise ValueError(f"{what} needs a `camera`, with fx, fy, cx and cy or a calibration")
        if self.crop == "eigen" and self.protocol == "none":
            raise ValueError('"eigen" is either crop: write "nyu_eigen" or "kitti_eigen"')
        needed = {"relative": "scale_shift_inverse", "relative_depth": "scale_shift_depth"}
        if needed.get(self.depth_kind, self.align) != self.align:
            raise ValueError(f'this `depth_kind` needs align = "{needed[self.depth_kind]}"')
        return self
