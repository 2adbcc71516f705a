"""How NYU and KITTI score a map: crop, cap, alignment and the metrics of Eigen et al. 2014."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input

Crop = Literal["none", "nyu_eigen", "kitti_eigen", "garg", "kb+garg"]
Alignment = Literal["none", "median", "scale_shift_inverse", "scale_shift_depth"]
Window = tuple[slice, slice]

NEAREST_M = 0.001
KB_SHAPE = (352, 1216)

_BLOCK = 12_000  # pixels at a time, which stay in the processor's cache
# Top, bottom, left and right, as shares of the image.
_GARG = (0.40810811, 0.99189189, 0.03594771, 0.96405229)
_KITTI_EIGEN = (0.3324324, 0.91351351, 0.0359477, 0.96405229)


def crop_window(crop: Crop, shape: tuple[int, ...], where: object) -> Window:
    """The rows and columns that count in a true map of (H, W)."""
    if crop == "none":
        return np.s_[:, :]
    if crop == "nyu_eigen":
        if shape != (480, 640):
            raise bad_input(where, f"{shape[1]}×{shape[0]} pixels", "640×480, for NYU's crop")
        return np.s_[45:471, 41:601]
    down = along = 0
    if crop == "kb+garg":
        down, along = (side.start for side in kb_window(shape, where))
        shape = KB_SHAPE
    shares = _KITTI_EIGEN if crop == "kitti_eigen" else _GARG
    top, bottom, left, right = (int(share * shape[i // 2]) for i, share in enumerate(shares))
    return np.s_[down + top : down + bottom, along + left : along + right]


def kb_window(shape: tuple[int, ...], where: object) -> Window:
    """The 1216×352 pixels at the bottom centre, which KITTI's own benchmark keeps."""
    top, left = shape[0] - KB_SHAPE[0], (shape[1] - KB_SHAPE[1]) // 2
    if min(top, left) < 0:
        raise bad_input(
            where, f"{shape[1]}×{shape[0]} pixels", "at least 1216×352, for the KB crop"
        )
    return np.s_[top:, left : left + KB_SHAPE[1]]


def resized(values: Floats, shape: tuple[int, ...]) -> Floats:
    """A map resized bilinearly with its corners aligned, as ZoeDepth does. Holes spread."""
    for axis, count in enumerate(shape):
        places = np.linspace(0, values.shape[axis] - 1, count)
        low, high = (values.take(end(places).astype(int), axis) for end in (np.floor, np.ceil))
        values = low + (high - low) * np.expand_dims(places % 1, 1 - axis)
    return values


def aligned(values: Floats, true_m: Floats, align: Alignment, cap_m: float) -> tuple[Floats, float]:
    """A prediction (K,) fitted to the truth (K,), in metres; and the fit's factor or slope.

    For `scale_shift_inverse` the values are inverse depths. Holes (NaN) stay holes.
    """
    known = np.isfinite(values)
    if align == "none" or not known.any():
        return values, 1.0
    x, y = (values, true_m) if known.all() else (values[known], true_m[known])
    if align == "median":
        factor = float(_median(y) / _median(x))
        return factor * values, factor
    y = 1 / y if align == "scale_shift_inverse" else y
    x = x - (middle := x.mean())
    slope = float(_dot(x, y) / _dot(x, x)) if x.any() else 0.0
    fitted = slope * (values - middle) + y.mean()
    if align == "scale_shift_inverse":
        fitted = 1 / np.maximum(fitted, 1 / (cap_m if math.isfinite(cap_m) else true_m.max()))
    return fitted, slope


def depth_map_errors(
    depth_m: ArrayLike, true_m: ArrayLike, cap_m: float = math.inf
) -> dict[str, float]:
    """The `depth_map` metrics of one image, from two arrays of one shape, with NaN for holes.

    Only the truth decides which pixels count: those between 1 mm and the cap. The prediction is
    clamped to that range. A hole in it is charged as the worst depth in the range, so no depth put
    in its place could score worse.
    """
    predicted, true = np.asarray(depth_m, dtype=float), np.asarray(true_m, dtype=float)
    if predicted.shape != true.shape:
        raise bad_input("depth_m", f"the shape {predicted.shape}", f"the truth's {true.shape}")
    counted = (true > NEAREST_M) & (true < cap_m)
    if not (total := np.count_nonzero(counted)):
        raise bad_input("true_m", "no depth within the cap", "metres")
    if total < true.size:
        predicted, true = predicted[counted], true[counted]
    predicted, true, holes = predicted.ravel(), true.ravel(), np.isnan(predicted.ravel())
    lost = true[holes]
    if len(lost):
        predicted, true = predicted[~holes], true[~holes]
    sums = np.zeros(8)
    for start in range(0, len(true), _BLOCK):
        sums += _sums(predicted[start : start + _BLOCK], true[start : start + _BLOCK], cap_m)
    shares, relative_squares, squares, logs, log_squares, *within = sums
    middle = logs / max(len(true), 1)
    lost_gaps = np.maximum(lost - NEAREST_M, cap_m - lost)
    lost_logs = np.log(np.array([[NEAREST_M], [cap_m]]) / lost)
    # Scatter about any centre is at least that about the mean, whatever fills the holes.
    scatter = max(log_squares - logs * middle, 0) + ((lost_logs - middle) ** 2).max(axis=0).sum()
    errors = {
        "abs_rel": (shares + (lost_gaps / lost).sum()) / total,
        "sq_rel": (relative_squares + (lost_gaps**2 / lost).sum()) / total,
        "rmse_m": math.sqrt((squares + (lost_gaps**2).sum()) / total),
        "rmse_log": math.sqrt((log_squares + (lost_logs**2).max(axis=0).sum()) / total),
        "silog": 100 * math.sqrt(scatter / total),
        **{f"delta{k}": count / total for k, count in enumerate(within, 1)},
        "map_coverage": len(true) / total,
    }
    return {name: float(value) for name, value in errors.items()}


def is_copy(depth_m: Floats, true_m: Floats, unit_m: float | None) -> bool:
    """Whether a prediction (K,) is the truth (K,), but for holes and rounding.

    That is rounding to half precision, and to millimetres or the truth's `unit_m` if coarser.
    """
    rounding_m = max(unit_m or 0.0, 0.001) + true_m / 2**11
    return not (np.abs(depth_m - true_m) > rounding_m).any()


def too_many_copies(copies: Sequence[bool]) -> str | None:
    """Say so if over 5% of the maps are copies. An honest method can be exact on the odd wall."""
    text = f"{sum(copies)} of {len(copies)} maps repeat their ground truth"
    return text if sum(copies) > 0.05 * len(copies) else None


def _sums(predicted: Floats, true: Floats, cap_m: float) -> list[float]:
    predicted = predicted.clip(NEAREST_M, cap_m)
    gaps, ratios = np.abs(predicted - true), predicted / true
    shares, logs = gaps / true, np.log(ratios)
    within = (np.count_nonzero((ratios < 1.25**k) & (ratios > 0.8**k)) for k in (1, 2, 3))
    return [
        shares.sum(),
        _dot(shares, gaps),
        _dot(gaps, gaps),
        logs.sum(),
        _dot(logs, logs),
        *map(float, within),
    ]


def _median(values: Floats) -> float:
    """The median, by one partition. numpy's makes three, which takes longer than the metrics."""
    half = len(values) // 2
    parted = np.partition(values, half)
    return float(parted[half] if len(values) % 2 else (parted[:half].max() + parted[half]) / 2)


def _dot(first: Floats, second: Floats) -> float:
    """The dot product without BLAS, whose threads are slower here and change the last digits."""
    return float(np.einsum("i,i", first, second))
