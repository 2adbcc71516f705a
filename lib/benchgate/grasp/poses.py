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

# Centres further than this from the origin suggest millimetres. Meshes that nobody centred, and
# cameras, are given the longer reach.
USUAL_REACH_M = 2.0
LONG_REACH_M = 10.0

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


def as_poses(
    centres_m: Any, quaternions: Any, where: object = "grasps", reach_m: float = USUAL_REACH_M
) -> Floats:
    """Checked (N, 7) poses from (N, 3) centres and (N, 4) quaternions, w first."""
    centres = as_rows(centres_m, 3, f"{where}, centres")
    rotations = as_rows(quaternions, 4, f"{where}, quaternions", len(centres))
    return checked(np.hstack([centres, rotations]), where, reach_m=reach_m)


def checked(
    poses: Floats, where: object, lines: Sequence[int] | None = None, reach_m: float = USUAL_REACH_M
) -> Floats:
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
    distances_m = lengths(poses[:, :3])
    if (distances_m > reach_m).mean() > 0.5:
        raise bad_input(
            where,
            f"centres about {np.median(distances_m):.3g} from the origin, as if in millimetres",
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
    """The poses rounded as `%f` prints them, since the published evaluation does that."""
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


def to_matrices(poses: Floats) -> Floats:
    """(N, 4, 4) transforms from the grasps' frames to the object's."""
    matrices = np.tile(np.eye(4), (len(poses), 1, 1))
    matrices[:, :3, :3], matrices[:, :3, 3] = axes_of(poses).transpose(0, 2, 1), poses[:, :3]
    return matrices


def of_matrices(matrices: Floats) -> Floats:
    """The inverse of `to_matrices`."""
    from scipy.spatial.transform import Rotation

    if not len(matrices):
        return np.empty((0, 7))
    quaternions = Rotation.from_matrix(matrices[:, :3, :3]).as_quat(canonical=True)
    return np.hstack([matrices[:, :3, 3], np.roll(quaternions, 1, axis=1)])


def as_matrices(value: Any, where: object) -> Floats:
    """(N, 4, 4) rigid transforms, from that shape or from one matrix."""
    array = as_array(value, str(where))
    if array.size and array.shape[-2:] != (4, 4):
        raise bad_input(where, f"an array of shape {array.shape}", "shape (N, 4, 4)")
    matrices = as_rows(array.reshape(-1, 16), 16, where).reshape(-1, 4, 4)
    turns = np.clip(matrices[:, :3, :3], -9, 9)
    skew = np.abs(turns @ turns.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    for bad, found in (
        (np.abs(matrices[:, 3] - [0, 0, 0, 1]).max(axis=1) > 1e-4, "a last row other than 0 0 0 1"),
        (skew > 0.02, "axes that are scaled or not at right angles"),
        (np.linalg.det(turns) < 0, "a mirrored frame"),
    ):
        if bad.any():
            expected = "a rotation, with the translation in the last column"
            raise bad_input(f"{where}, pose {bad.argmax()}", found, expected)
    return matrices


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
