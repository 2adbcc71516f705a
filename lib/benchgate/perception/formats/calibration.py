"""Calibration files: OpenCV's FileStorage, ROS's camera_info, and Open3D's and RealSense's."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from benchgate.io.files import read_text, unpacking
from benchgate.io.table import split_rows
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.perception.geometry.lens import LensModel

MAX_CALIBRATION_BYTES = 4 * 2**20

# The program that saves a file chooses its names. They are compared in lower case, without "_".
_MATRIX = "cameramatrix|k|m|mtx|intrinsic(s|matrix)?"
_DISTORTION = "d|coeffs|dist(ortion)?(coefs|coeffs?|coefficients)?"
_APART = ("fx", "fy", "ppx|cx", "ppy|cy")
_EXPECTED = "a calibration file of OpenCV, ROS, Open3D or RealSense"
_MODELS: dict[str, LensModel] = {
    "plumb_bob": "plumb_bob",
    "radtan": "plumb_bob",
    "rational_polynomial": "rational_polynomial",
    "equidistant": "equidistant",
    "fisheye": "equidistant",
    # RealSense's, which projects its inverse model as it does the modified one.
    "none": "plumb_bob",
    "brown_conrady": "plumb_bob",
    "modified_brown_conrady": "modified_brown_conrady",
    "inverse_brown_conrady": "modified_brown_conrady",
    "kannala_brandt4": "equidistant",
}


@dataclass(frozen=True, eq=False)
class Calibration:
    """A camera's intrinsics, with pixel centres at +0.5. `size` is (width, height), if stated.

    `distortion` and `model` are None if the file does not say. `turn` (3, 3) takes the raw camera's
    axes to those of the images.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] | None
    model: LensModel | None
    size: tuple[int, int] | None
    turn: Floats


def read_calibration(path: Path, rectified: bool = False, which: int | None = None) -> Calibration:
    """The calibration of raw images, or of rectified ones. `which` is 1 or 2 in a stereo pair."""
    fields, suffix = _fields(path), str(which or "")

    def numbers(names: str, count: int | None = None) -> Floats | None:
        present = [name for name in fields if re.fullmatch(f"({names}){suffix}", name)]
        if len(present) > 1:
            raise bad_input(path, " and ".join(present), "one of them")
        values = _numbers(fields[present[0]], f"{path}, {present[0]}") if present else None
        if values is not None and count not in {None, len(values)}:
            raise bad_input(f"{path}, {present[0]}", f"{len(values)} numbers", str(count))
        return values

    matrix, distortion = numbers(_MATRIX, 9), numbers(_DISTORTION)
    apart = [] if matrix is not None else [numbers(names, 1) for names in _APART]
    if len(known := [one[0] for one in apart if one is not None]) == len(_APART):
        matrix = np.array([known[0], 0, known[2], 0, known[1], known[3], 0, 0, 1])
    if matrix is None:
        if which is None and any(re.fullmatch(f"({_MATRIX})2", name) for name in fields):
            raise bad_input(path, "a stereo pair", "`calibration_camera`, 1 or 2, in the camera")
        raise bad_input(path, "no camera matrix", "camera_matrix, K, or fx, fy, ppx and ppy")
    name, turn = _model_name(fields, path), np.eye(3)
    model, is_open3d = _MODELS.get(name), fields.keys() >= {"intrinsicmatrix", "width", "height"}
    if is_open3d and not matrix[[2, 5]].any():  # by columns
        matrix = matrix.reshape(3, 3).T
    if name == "none":
        distortion = np.empty(0)
    elif is_open3d and distortion is None and not any("dist" in key for key in fields):
        distortion = np.empty(0)  # its cameras are pinholes
    elif name == "kannala_brandt4" and distortion is not None:
        distortion = distortion[:4]  # RealSense always lists five
    _refuse_windows(fields, path)
    if rectified:
        projection = numbers("projectionmatrix|p", 12)
        rotation = numbers("rectificationmatrix|r", 9)
        if projection is None or rotation is None:
            expected = "projection_matrix and rectification_matrix, for rectified images"
            raise bad_input(path, "a raw calibration alone", expected)
        matrix, turn = projection.reshape(3, 4)[:, :3], rotation.reshape(3, 3)
        distortion, model = np.empty(0), "plumb_bob"
    fx, fy, cx, cy = intrinsics(matrix, path)
    coefficients = None if distortion is None else tuple(distortion.tolist())
    return Calibration(fx, fy, cx + 0.5, cy + 0.5, coefficients, model, _size(fields, path), turn)


def intrinsics(matrix: Floats, where: object) -> tuple[float, float, float, float]:
    """fx, fy, cx and cy of a camera matrix, as written."""
    fx, skew, cx, lower, fy, cy, *last = matrix.ravel().tolist()
    if lower or last != [0, 0, 1] or min(fx, fy) < 1:
        found = f"the camera matrix {matrix.ravel().tolist()}"
        raise bad_input(where, found, "fx, 0, cx, 0, fy, cy, 0, 0, 1: by rows, in pixels")
    if abs(skew) > 1e-6:
        raise bad_input(where, f"a skew of {skew:g}", "none, since the camera model has none")
    return fx, fy, cx, cy


def _fields(path: Path) -> dict[str, Any]:
    import yaml

    text = read_text(path, MAX_CALIBRATION_BYTES).lstrip()
    with unpacking(path, _EXPECTED):
        if text.startswith("<"):
            root = ElementTree.fromstring(text)
            document: Any = {node.tag: node.findtext("data", node.text) for node in root}
        elif path.suffix.lower() == ".csv":  # as RealSense Viewer saves beside a snapshot
            document = {row.cells[0]: " ".join(row.cells[1:]) for row in split_rows(text, path)}
        else:
            # OpenCV's first line is no valid directive. BaseLoader builds only text, lists and
            # tables, whatever the tag, so it reads `!!opencv-matrix` and runs nothing.
            # Its JSON is YAML too, but for the comments.
            text = re.sub(r"(?m)^%YAML.*|(?<=\s)//.*", "", text).expandtabs()
            document = next(yaml.load_all(text, yaml.BaseLoader), None)
    if not isinstance(document, dict):
        raise bad_input(path, "no named values", _EXPECTED)
    for key in ("intrinsic", "intrinsics"):  # a table of them, as in Open3D's camera parameters
        if isinstance(document.get(key), dict) and "data" not in document[key]:
            document |= document.pop(key)
    return {re.sub("[_ ]", "", name.lower()): value for name, value in document.items()}


def _numbers(value: Any, where: str) -> Floats:
    """A matrix with `data`, a list, a list of rows, or words, as a flat array."""
    value = value.get("data") if isinstance(value, dict) else value
    rows = value.split() if isinstance(value, str) else value
    try:
        flat = [float(word) for row in rows for word in (row if isinstance(row, list) else [row])]
    except (TypeError, ValueError):
        flat = [np.nan]
    if not np.isfinite(flat).all():
        raise bad_input(where, "something that is no list of finite numbers", "a matrix")
    return np.array(flat)


def _model_name(fields: dict[str, Any], path: Path) -> str:
    """The lens model as `_MODELS` names it, or "" if the file does not say."""
    if "fisheyemodel" in fields:  # as OpenCV's calibration sample writes it
        return "equidistant" if _numbers(fields["fisheyemodel"], str(path)).any() else "plumb_bob"
    own = fields.get("model") if "coeffs" in fields else fields.get("distorsion")  # RealSense's
    name = str(fields.get("distortionmodel") or own or "").strip('" ').lower().replace(" ", "_")
    name = re.sub(r"^(rs2_)?distortion[._]", "", name)
    if name and name not in _MODELS:
        raise bad_input(path, f"the distortion_model {name!r:.40}", f"one of {', '.join(_MODELS)}")
    return name


def _size(fields: dict[str, Any], path: Path) -> tuple[int, int] | None:
    for names in (
        ("imagewidth", "imageheight"),
        ("width", "height"),
        ("resolutionx", "resolutiony"),
        ("imagesize",),
    ):
        if fields.keys() >= set(names):
            sides = np.concatenate([_numbers(fields[name], f"{path}, {name}") for name in names])
            if len(sides) != 2:
                raise bad_input(path, f"the size {sides.tolist()}", "a width and a height")
            return int(sides[0]), int(sides[1])
    return None


def _refuse_windows(fields: dict[str, Any], path: Path) -> None:
    """Refuse a binned or cropped image, which camera_info describes with the full one's matrix."""
    roi = fields.get("roi")
    offsets = [roi.get(f"{x}_offset", "0") for x in "xy"] if isinstance(roi, dict) else []
    binning = [fields.get(f"binning{x}", "0") for x in "xy"]
    if _numbers(offsets, f"{path}, roi").any() or _numbers(binning, f"{path}, binning").max() > 1:
        raise bad_input(path, "binning or a roi", "the calibration of the images as they are saved")
