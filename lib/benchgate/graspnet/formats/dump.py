"""A dump of predicted grasps: `scene_SSSS/<camera>/VVVV.npy`, an (N, 17) array for each view."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.graspnet.data import CONFIDENCE, DEPTH, ROTATION, TRANSLATION, WIDTH, Scene
from benchgate.graspnet.formats.scenes import FARTHEST_M
from benchgate.io.arrays import load_npy
from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import InputError, bad_input
from benchgate.model.wording import listing

MAX_VIEW_BYTES = 64 * 2**20

# How far R'R may be from the identity. Rounding a rotation to half precision stays within the
# second. Computing it in half precision, or rounding it to bfloat16, stays within the third.
_EXACT, _ROUNDED, _COMPUTED_IN_HALF = 1e-4, 1.5e-3, 2e-2
_LONGEST_M = 1.0


class ViewGrasps(NamedTuple):
    """(N, 17) grasps with their widths clipped, and whether some rotation had been rounded."""

    grasps: Floats
    rounded: bool


def view_path(dump: Path, scene: Scene, view: int) -> Path:
    return dump / scene.name / scene.camera / f"{view:04d}.npy"


def view_sizes(dump: Path, scene: Scene) -> list[int]:
    """The bytes of each view's file. A missing view is an error, and never a score of 0."""
    folder = view_path(dump, scene, 0).parent
    found = {path.name: path for path in folder.glob("[0-9][0-9][0-9][0-9].npy") if path.exists()}
    names = [f"{view:04d}.npy" for view in scene.views]
    if missing := [name for name in names if name not in found]:
        counts = f"{len(missing)} of {len(names)}"
        raise InputError(f"{folder}: {counts} views are missing: {listing(missing)}")
    if extra := sorted(found.keys() - set(names)):
        expected = f"only the {len(names)} views of the scene's camera_poses.npy"
        raise bad_input(folder, listing(extra), expected)
    return [found[name].stat().st_size for name in names]


def read_view(path: Path, max_width_m: float) -> ViewGrasps:
    return checked(load_npy(path, MAX_VIEW_BYTES), path, max_width_m)


def checked(array: NDArray[Any], where: object, max_width_m: float) -> ViewGrasps:
    """A view's array as grasps. What the official evaluator would score wrongly is refused."""
    if array.ndim in (1, 2) and not len(array):
        return ViewGrasps(np.zeros((0, 17)), False)
    if array.ndim != 2 or not 16 <= array.shape[1] <= 18 or array.dtype.kind != "f":
        raise bad_input(where, f"{array.dtype} of shape {array.shape}", "floats of shape (N, 17)")
    grasps = np.full((len(array), 17), -1.0)
    grasps[:, : array.shape[1]] = array[:, :17]
    columns = grasps.T.copy()

    def refuse(sound: Bools, part: int | slice, name: str, expected: str) -> None:
        if not sound.all():
            row = int(np.argmin(sound))
            values = ", ".join(f"{value:.4g}" for value in np.atleast_1d(columns[part, row]))
            raise bad_input(f"{where}, row {row}", f"the {name} {values}", expected)

    metres = "a finite length in metres, not millimetres"
    refuse(~np.isnan(columns[CONFIDENCE]), CONFIDENCE, "confidence", "a number")
    refuse(
        np.abs(columns[TRANSLATION]).max(axis=0) < FARTHEST_M, TRANSLATION, "translation", metres
    )
    refuse(np.abs(columns[WIDTH]) <= _LONGEST_M, WIDTH, "width", metres)
    refuse(np.abs(columns[DEPTH]) < _LONGEST_M, DEPTH, "depth", metres)
    errors = _rotation_errors(columns[ROTATION])
    if not (sound := errors <= _ROUNDED).all():
        entries = columns[ROTATION]
        with np.errstate(over="ignore"):
            in_half = (entries.astype(np.float16) == entries) | (np.abs(entries) < 1e-4)
        coarse = ~sound & in_half.all(axis=0) & (errors <= _COMPUTED_IN_HALF)
        refuse(sound | coarse, ROTATION, "matrix", "a rotation, by rows: orthonormal, not mirrored")
        left, _, right = np.linalg.svd(entries[:, coarse].T.reshape(-1, 3, 3))
        grasps[coarse, ROTATION] = (left @ right).reshape(-1, 9)
    # The official evaluator clips in the file's own precision.
    grasps[:, WIDTH] = np.minimum(np.maximum(columns[WIDTH], 0), array.dtype.type(max_width_m))
    return ViewGrasps(grasps, bool(errors.max() > _EXACT))


def _rotation_errors(entries: Floats) -> Floats:
    """(9, N) matrices to the largest entry of |R'R - I|: infinite for a mirrored one, or NaN."""
    r = entries.reshape(3, 3, -1)
    with np.errstate(invalid="ignore", over="ignore"):
        gram = np.einsum("kin,kjn->ijn", r, r).reshape(9, -1)
        gram[::4] -= 1
        errors = np.abs(gram, out=gram).max(axis=0)
        a, b, c, d, e, f, g, h, i = entries
        volume = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return np.where(volume > 0, errors, np.inf)
