"""Checking and transforming grasp poses.

A pose is a row `x, y, z, qw, qx, qy, qz` in metres, in the frame of an object that stands on z = 0.
In a grasp's own frame the fingers close along x and the hand approaches along -z, so the identity
quaternion is a top-down grasp.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from benchgate.model.arrays import Bools, Floats, as_array
from benchgate.model.errors import bad_input, check_limit

MAX_GRASPS = 2_000_000
NEAR_UNIT = 1e-3

_USUAL_REACH_M = 2.0
_LARGEST_VALUE = 1e6


def as_rows(value: Any, width: int, where: object, count: int | None = None) -> Floats:
    """An (N, width) array of finite float64, from that shape, one flat row or a batch of one."""
    array = as_array(value, str(where))
    check_limit(where, array.size // width, MAX_GRASPS, "grasps")
    long_axes = [length for length in array.shape if length != 1]
    fits = (
        len(long_axes) <= 1 if width == 1 else len(long_axes) <= 2 and array.shape[-1:] == (width,)
    )
    if array.size and not fits:
        expected = "(N,)" if width == 1 else f"(N, {width})"
        raise bad_input(where, f"an array of shape {array.shape}", f"shape {expected}")
    with np.errstate(invalid="ignore", over="ignore"):
        rows = array.reshape(-1, width).astype(np.float64)
    if count is not None and len(rows) != count:
        raise bad_input(where, f"{len(rows):,} rows", f"{count:,}, one for each centre")
    if not np.isfinite(rows).all():
        row = int(np.isfinite(rows).all(axis=1).argmin())
        raise bad_input(f"{where}, row {row}", str(rows[row].tolist()), "finite numbers")
    return rows


def as_poses(centres_m: Any, quaternions: Any, where: object = "grasps") -> Floats:
    """Checked (N, 7) poses from (N, 3) centres and (N, 4) quaternions, w first."""
    centres = as_rows(centres_m, 3, f"{where}, centres")
    rotations = as_rows(quaternions, 4, f"{where}, quaternions", len(centres))
    return checked(np.hstack([centres, rotations]), where)


def checked(poses: Floats, where: object, lines: Sequence[int] | None = None) -> Floats:
    """Refuse (N, 7) poses that are no grasps, and normalise quaternions that are not near unit.

    Near-unit quaternions keep every bit, because the last digit can change a simulated status.
    """

    def refuse(bad: Bools, expected: str) -> None:
        if bad.any():
            row = int(bad.argmax())
            place = f"row {row}" if lines is None else f"line {lines[row]}"
            raise bad_input(f"{where}, {place}", f"the pose {poses[row].tolist()}", expected)

    if not len(poses):
        return poses
    if not np.abs(poses).max() < _LARGEST_VALUE:
        refuse(~(np.abs(poses).max(axis=1) < _LARGEST_VALUE), "finite numbers below a million")
    norms = lengths(poses[:, 3:])
    refuse(norms < 1e-4, "a quaternion that is not zero")
    reach_m = lengths(poses[:, :3])
    if (reach_m > _USUAL_REACH_M).mean() > 0.5:
        raise bad_input(
            where,
            f"centres about {np.median(reach_m):.3g} from the origin, as if in millimetres",
            "metres, in the object's frame",
        )
    stretched = np.abs(norms - 1) > NEAR_UNIT
    if stretched.any():
        poses = poses.copy()
        poses[stretched, 3:] /= norms[stretched, None]
    return poses


def lengths(vectors: Floats) -> Floats:
    """The Euclidean norm of each row."""
    squares: Floats = np.einsum("ij,ij->i", vectors, vectors)
    return np.sqrt(squares)


def to_six_decimals(poses: Floats) -> Floats:
    """What survives `%f` text, through which the published evaluation passes every pose."""
    return np.array([round(value, 6) for value in poses.ravel().tolist()]).reshape(poses.shape)


def axes_of(poses: Floats) -> Floats:
    """(N, 3, 3): each grasp's own x, y and z axis, as rows, in the object's frame."""
    w, x, y, z = poses[:, 3:].T
    n = w * w + x * x + y * y + z * z
    # The order of these operations fixes the last bit of a retreated centre, and so its status.
    axes = [
        [1 - 2 * (y * y + z * z) / n, 2 * (x * y + z * w) / n, 2 * (x * z - y * w) / n],
        [2 * (x * y - z * w) / n, 1 - 2 * (x * x + z * z) / n, 2 * (y * z + x * w) / n],
        [2 * (x * z + y * w) / n, 2 * (y * z - x * w) / n, 1 - 2 * (x * x + y * y) / n],
    ]
    return np.array(axes).transpose(2, 0, 1)


def retreated(poses: Floats, retreat_m: float) -> Floats:
    """The poses moved back along their own +z, away from the object."""
    moved = poses.copy()
    if retreat_m:
        moved[:, :3] += axes_of(poses)[:, 2] * retreat_m
    return moved


def half_turned(poses: Floats) -> Floats:
    """The same physical grasps with the fingers swapped: half a turn about their own z."""
    turned: Floats = poses[:, [0, 1, 2, 6, 5, 4, 3]] * [1, 1, 1, -1, 1, -1, 1]
    return turned
