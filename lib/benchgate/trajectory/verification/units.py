"""Checks whether true paths look like pixels, millimetres or degrees in place of metres."""

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.trajectory.datasets import PUBLISHED, dataset_of, is_sdd

# No published site is wider than this, and every drone video is far wider in pixels.
WIDEST_SITE_M = 130.0
LONGEST_MEAN_STEP_RADII = 500
WIDEST_IMAGE_PX = 8192
# A tracker follows its boxes past the image's edge, by up to this share of the largest value.
OVERHANG = 0.2
# Mean steps: a car at 2 Hz covers a ten-thousandth of a degree, and few agents cover 3 m.
DEGREE_STEP = 5e-4
PIXEL_STEP = 3.0

SUSPECTED = {
    "degrees": "Errors would be far too small: project them to metres.",
    "pixels": 'If so, set unit = "px" and m_per_px; if not, unit = "m".',
}


class UnitCheck:
    """Gathers the size of a sequence's true paths, which `key` says are in `m_per_unit` metres.

    Where a header or a key has `said` the unit, large values are not suspected to be pixels.
    """

    def __init__(
        self, sequence: str, key: str, m_per_unit: float, radius_m: float, said: str | None
    ) -> None:
        self._sequence, self._key, self._said = sequence, key, said
        self._m_per_unit, self._radius_m = m_per_unit, radius_m
        self._largest = self._travelled = 0.0
        self._steps, self._least = 0, np.inf
        self._on_pixels = True

    def add(self, paths: Floats, steps: int) -> None:
        """Add (N, T, 2) positions, whose first and last are `steps` apart."""
        self._largest = max(self._largest, np.abs(paths).max())
        self._least = min(self._least, paths.min())
        self._on_pixels = self._on_pixels and not (paths % 0.5).any()
        self._travelled += np.hypot(*(paths[:, -1] - paths[:, 0]).T).sum()
        self._steps += len(paths) * steps

    def finish(self, where: object) -> str | None:
        """Refuse what cannot be metres, and return the other unit that the sizes suggest."""
        step = self._travelled / max(1, self._steps)
        in_metres = self._m_per_unit == 1
        in_image = not self._said and self._least >= -OVERHANG * self._largest
        published = self._sequence in PUBLISHED or dataset_of(self._sequence) is not None
        found = f"coordinates up to {self._largest:.4g} and a mean step of {step:.3g}"
        if is_sdd(self._sequence) and not in_metres:
            if self._steps and self._largest < WIDEST_SITE_M and step < 1.5:
                cause = f'metres for pixels; set {self._key} = "m"'
                raise bad_input(where, found, f"pixels. Likely cause: {cause}")
        elif step * self._m_per_unit > LONGEST_MEAN_STEP_RADII * self._radius_m or (
            published and in_metres and self._largest > WIDEST_SITE_M and step > 1.5
        ):
            cause = f"pixels or millimetres for metres; see {self._key}, m_per_px and radius_m"
            raise bad_input(where, found, f"metres. Likely cause: {cause}")
        elif in_metres and 1 < self._largest <= 180 and 0 < step < DEGREE_STEP:
            return "degrees"
        elif in_metres and in_image and WIDEST_SITE_M < self._largest < WIDEST_IMAGE_PX:
            return "pixels" if step > PIXEL_STEP or (self._on_pixels and step >= 1) else None
        return None
