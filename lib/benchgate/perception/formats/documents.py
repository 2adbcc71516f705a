"""JSON files that users write, checked against a model, with errors that name the place."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from benchgate.io.files import MAX_FILE_BYTES, read_text
from benchgate.model.errors import InputError, bad_input

T = TypeVar("T")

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
    def _drops_nothing(cls, table: Any) -> Any:
        known = cls.model_fields
        for key in table.keys() - known.keys() - cls.harmless if isinstance(table, dict) else ():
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


def read_json(path: Path, what: str, limit_bytes: int = MAX_FILE_BYTES) -> Any:
    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            refuse_repeats([key for key, _ in pairs], path, "key")
        return table

    text = read_text(path, limit_bytes)
    try:
        return json.loads(text, object_pairs_hook=distinct)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise bad_input(path, f"text that is not JSON ({error})", what) from None


def validated(model: type[T], document: Any, path: Path) -> T:
    try:
        return TypeAdapter(model).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
        where = f"{path}, {place.lstrip('.') or 'the top level'}"
        if first["type"] == "value_error":
            raise InputError(f"{where}: {first['msg'].removeprefix('Value error, ')}") from None
        found = "nothing" if first["type"] == "missing" else f"{first['input']!r:.60}"
        raise InputError(f"{where}: found {found}; {first['msg']}") from None


def refuse_repeats(names: Iterable[object], path: Path, noun: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise bad_input(path, f"the {noun} {name!r} {count} times", "it once")


def beside(folder: Path, name: str) -> Path:
    """A path that a file gives, perhaps as Windows writes it."""
    return folder / name.replace("\\", "/")
