"""What a detector says of one object in one image."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from benchgate.model.arrays import Bools, Floats, Ints, as_array
from benchgate.model.errors import bad_input


@dataclass(frozen=True, eq=False)
class Detection:
    """A centre `uv` in pixels and, if known, a box (u0, v0, u1, v1) and a mask.

    `of_mask` fills `pixels` (K, 2) with the mask's elements as (col, row), and `mask_shape`.
    """

    uv: tuple[float, float]
    box: tuple[float, float, float, float] | None = None
    pixels: Ints | None = None
    score: float | None = None
    mask_shape: tuple[int, ...] | None = None

    @classmethod
    def of_box(cls, box: ArrayLike, score: float | None = None) -> Self:
        """Box coordinates are continuous already, so their centre takes no half pixel."""
        u0, v0, u1, v1 = map(float, as_array(box, "a box"))
        return cls(((u0 + u1) / 2, (v0 + v1) / 2), (u0, v0, u1, v1), None, score)

    @classmethod
    def of_mask(cls, mask: ArrayLike, score: float | None = None) -> Self | None:
        """From a mask (H, W). An empty one is no detection."""
        array = as_array(mask, "a mask")
        if array.ndim != 2:
            raise bad_input("a mask", f"shape {array.shape}", "(height, width)")
        if array.dtype != bool and not np.isin(array, (0, 1, 255)).all():
            raise bad_input("a mask", "scores", "true and false: apply a threshold")
        rows, columns = np.divmod(np.flatnonzero(array), array.shape[1])
        if not len(rows):
            return None
        box = (float(columns.min()), float(rows.min()), columns.max() + 1.0, rows.max() + 1.0)
        uv = (float(columns.mean()) + 0.5, float(rows.mean()) + 0.5)
        return cls(uv, box, np.column_stack([columns, rows]), score, array.shape)

    def mask(self, shape: tuple[int, ...]) -> Bools:
        mask = np.zeros(shape, dtype=bool)
        if self.pixels is not None:
            mask[self.pixels[:, 1], self.pixels[:, 0]] = True
        return mask


def as_detection(answer: Any, shape: tuple[int, ...], where: str) -> Detection | None:
    """Interpret what a user's detector returned for an image of the given (H, W)."""
    if answer is None:
        return None
    if isinstance(answer, Detection):
        if answer.mask_shape not in {None, shape}:
            raise bad_input(where, f"a mask of shape {answer.mask_shape}", f"the image's {shape}")
        found = answer
    else:
        array = as_array(answer, where).squeeze()
        if array.shape == shape:
            return Detection.of_mask(array)
        if array.shape not in {(2,), (4,)}:
            expected = f"None, (u, v), (u0, v0, u1, v1), a mask of shape {shape} or a Detection"
            raise bad_input(where, f"an array of shape {array.shape}", expected)
        first, second = map(float, array[:2])
        found = Detection.of_box(array) if len(array) == 4 else Detection((first, second))
    return found if np.isfinite([*found.uv, *(found.box or ())]).all() else None


def on_target(found_uv: Floats, true_uv: Floats, radius_px: float, others_uv: Floats) -> bool:
    """Whether a centre is within the radius of its label and no nearer to another's (M, 2)."""
    error_px = np.linalg.norm(found_uv - true_uv)
    rivals_px = np.linalg.norm(others_uv - found_uv, axis=1)
    return bool(error_px <= radius_px and (error_px <= rivals_px).all())
