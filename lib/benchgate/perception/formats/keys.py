"""The tables of a manifest: the types of their values, and which unknown keys are refused."""

import difflib
import re
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

Number = Annotated[float, Field(strict=True, gt=-1e9, lt=1e9)]
Triple = tuple[Number, Number, Number]
FileName = Annotated[str, Field(pattern=r"^[^\x00]+$")]

_TABLES = {"objects", "views", "frames", "category_id"}
_DESCRIBING = re.compile(
    r"\b(notes?|comments?|description|meta|metadata|name|id|index|serial|source|date|time|"
    r"timestamp|stamp|version|author|licen[cs]e|tags?|exposure|gain|iso|fps|rate|temperature|"
    r"rms|error|balance|brightness|firmware)\b"
)
# Words that bear on geometry, by the key that most likely says the same.
_GEOMETRY = {
    "distortion": r"dist|distort\w*|undistort\w*|coeff\w*|[kps]\d|^d$|radial|tangential",
    "distortion_model": r"fisheye|equidistant",
    "rectified": r"rectif\w*",
    "calibration": r"calib\w*|camera info|intrinsics?|^[kp]$|projection|skew|binning|roi|crop",
    "fx": r"focal|[hv]?fov[xy]?|f[xy]|^f$",
    "cx": r"principal|pp[xy]|c[xy]|cent(er|re)s?",
    "camera_to_world": r"pose|extrinsics?|transform|c2w|w2c|[rt]vec|^[rt]$|axes|convention",
    "map_unit_m": r"units?|scale|mm|cm",
    "gt_rotation": r"rot|rotat\w+|quat\w*|orientation|pitch|roll|tilt|flip\w*|mirror\w*",
    "gt_yaw_deg": r"yaw",
    "gt_xyz": r"xyz|pos|position|translation|offset|origin",
    "gt_uv": r"uv",
    "gt_box": r"b?box",
    "gt_mask": r"mask",
    "depth": r"depth|disparity|baseline",
    "camera": r"cam|cameras?|matrix|(floor|plane) z",
}


class Part(BaseModel):
    """A table of a manifest. An unknown key is refused if it may bear on geometry."""

    model_config = ConfigDict(allow_inf_nan=False)

    harmless: ClassVar[frozenset[str]] = frozenset()
    numbers_are_geometry: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_geometry(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        known = cls.model_fields
        for key in table.keys() - known.keys() - cls.harmless:
            words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", key)).lower()
            if key.startswith("_") or _DESCRIBING.search(words):
                continue
            # Text under `object` or `view` is a remark, and no misspelt table.
            spelt = known.keys() - (_TABLES if isinstance(table[key], str) else ())
            typed = difflib.get_close_matches(key.lower(), spelt, n=1, cutoff=0.8)
            meant = [k for k, pattern in _GEOMETRY.items() if re.search(rf"\b({pattern})\b", words)]
            value = table[key]
            if cls.numbers_are_geometry and re.search(r"fisheye|equidist", str(value), re.I):
                meant.append("distortion_model")
            numeric = cls.numbers_are_geometry and not isinstance(value, str | None)
            if typed or meant or numeric:
                close = difflib.get_close_matches(key, known, n=1, cutoff=0)
                nearest = [*typed, *(k for k in meant if k in known), *meant, *close][0]
                place = "" if nearest in known else ", which belongs in another table"
                raise ValueError(
                    f"the key {key!r} is not understood, and may bear on geometry; did you mean "
                    f"{nearest!r}{place}? If it only describes, name it '_{key}'"
                )
        return table


def beside(folder: Path, name: str) -> Path:
    """A path that a file gives, perhaps as Windows writes it."""
    return folder / name.replace("\\", "/")
