"""How far estimates are from their labels, and whether a detection is on its object."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Bools, Floats
from benchgate.perception.data import Detection, Frames


def distances(estimates: ArrayLike, labels: ArrayLike) -> Floats:
    """The distances (N,) between points (N, D), in their unit. No estimate (NaN) is infinite."""
    lengths = np.linalg.norm(np.subtract(estimates, labels), axis=-1)
    return np.where(np.isfinite(lengths), lengths, np.inf)


def on_target(found_uv: Floats, true_uv: Floats, radius_px: float, others_uv: Floats) -> bool:
    """Whether a centre is within the radius of its label and no nearer to another's (M, 2)."""
    error_px = distances(found_uv, true_uv)
    return bool(error_px <= radius_px and (error_px <= distances(found_uv, others_uv)).all())


def hits(found: Sequence[Sequence[Detection | None]], frames: Frames, radius_m: float) -> Bools:
    """The frames in which some view's detection is on the object, and not on something else."""
    hit = np.zeros(len(found), dtype=bool)
    for index, (frame, label) in enumerate(zip(frames.frames, frames.labels, strict=True)):
        others_m = [other.centre_m for other in frame.labels.values() if other is not label]
        for view, detection in zip(frame.views, found[index], strict=False):
            if detection is not None:
                uv, depth_m = view.camera.project(label.centre_m)
                uv = label.uv if view is frame.views[0] else uv
                others_uv = view.camera.project(np.reshape(others_m, (-1, 3)))[0]
                radius_px = radius_m * view.camera.f / float(depth_m)
                hit[index] |= on_target(np.array(detection.uv), uv, radius_px, others_uv)
    return hit
