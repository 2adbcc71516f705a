"""OpenCV's lens models, between ideal and distorted image coordinates.

Coordinates are (..., 2) arrays of (X / Z, Y / Z) in OpenCV's axes: x right, y down, z forward.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError

LensModel = Literal["plumb_bob", "rational_polynomial", "equidistant", "modified_brown_conrady"]

_ROUND_TRIP = 1e-10
_STEP = 1e-7
_RADII = np.tan(np.linspace(0, math.radians(89.9), 8000))
_RING = 400  # steps of _RADII, or 4.5°; a fall for less than half of that is a ring, not a fold


@dataclass(frozen=True)
class Lens:
    """A lens, by OpenCV's k1, k2, p1, p2, k3 to k6, s1 to s4, tau x and y, or a fisheye's k1 to k4.

    The model holds out to the radius at which it folds back into the image. A rational model often
    has a pole that a root of its numerator nearly cancels. That disturbs only a thin ring, and the
    model holds on both sides of it.

    RealSense's `modified` model applies p1 and p2 after the radial factor.
    """

    coefficients: tuple[float, ...]
    fisheye: bool
    modified: bool = False

    def __post_init__(self) -> None:
        lengths = (4,) if self.fisheye else (4, 5, 8, 12, 14)
        if len(self.coefficients) not in lengths:
            model = "a fisheye" if self.fisheye else "OpenCV's model"
            count = len(self.coefficients)
            raise InputError(f"{count} distortion coefficients, where {model} has {list(lengths)}")

    def distort(self, ideal: Floats) -> Floats:
        """Where ideal points are seen. NaN beyond the fold."""
        inside = np.hypot(ideal[..., 0], ideal[..., 1]) <= self._radii[0][-1]
        return np.where(inside[..., None], self._apply(ideal), np.nan)

    def undistort(self, seen: Floats) -> Floats:
        """The ideal points that are seen at these, by Newton's method. NaN where no ray lands."""
        targets = seen.reshape(-1, 2)
        ideal_radii, seen_radii = self._radii
        radii = np.maximum(np.hypot(*targets.T), 1e-300)
        # At the fold the model is flat, and a step from there could go anywhere.
        start = np.interp(radii, seen_radii, ideal_radii, right=0.98 * ideal_radii[-1])
        ideal = targets * (start / radii)[:, None]
        pending, stretch = np.arange(len(ideal)), np.ones(len(ideal))
        with np.errstate(all="ignore"):
            for _ in range(30):
                reached = self._apply(ideal[pending])
                far = np.abs(reached - targets[pending]).max(axis=1) > _ROUND_TRIP / 100
                pending, reached = pending[far], reached[far]
                if not len(pending):
                    break
                (a, c), (b, d) = (
                    (self._apply(ideal[pending] + step) - reached).T / _STEP
                    for step in _STEP * np.eye(2)
                )
                x, y = (reached - targets[pending]).T
                stretch[pending] = a * d - b * c
                ideal[pending] -= (np.array([d * x - b * y, a * y - c * x]) / stretch[pending]).T
            landed = np.abs(self.distort(ideal) - targets).max(axis=1) <= _ROUND_TRIP
            landed &= stretch > 0  # tangential terms can bring the fold inwards
            # A pole sends some ray to every pixel, but only those near its ring are meant.
            found = np.hypot(*ideal.T)
            usual = np.interp(found * self._radial(found**2), seen_radii, ideal_radii)
            landed &= np.abs(np.arctan(found) - np.arctan(usual)) < np.arctan(_RADII[_RING])
        return np.where(landed[:, None], ideal, np.nan).reshape(seen.shape)

    @cached_property
    def _radii(self) -> tuple[Floats, Floats]:
        """Ideal radii up to the fold, and the distorted ones, sorted so as to bridge any ring."""
        seen = _RADII * self._radial(_RADII**2)
        rises = np.append(np.diff(seen) > 0, False)
        goes_on = rises & np.append(seen[_RING:] > seen[:-_RING], np.zeros(_RING, bool))
        near_fold = sliding_window_view(goes_on, _RING // 2).any(axis=1).argmin()
        fold = near_fold + rises[near_fold:].argmin()
        kept = np.append(np.flatnonzero(rises[:fold]), fold)
        return _RADII[kept], np.sort(seen[kept])

    def _radial(self, s: Floats) -> Floats:
        if self.fisheye:
            radius = np.sqrt(np.maximum(s, 1e-300))
            angle = np.arctan(radius)
            factor: Floats = angle * np.polyval([*self.coefficients[::-1], 1], angle**2) / radius
            return factor
        k1, k2, _, _, k3, k4, k5, k6 = (*self.coefficients, 0, 0, 0, 0)[:8]
        return (1 + s * (k1 + s * (k2 + s * k3))) / (1 + s * (k4 + s * (k5 + s * k6)))

    def _apply(self, ideal: Floats) -> Floats:
        x, y = ideal[..., 0], ideal[..., 1]
        s = x * x + y * y
        factor = self._radial(s)
        if self.fisheye:
            return ideal * factor[..., None]
        _, _, p1, p2, *_, s1, s2, s3, s4, tau_x, tau_y = (*self.coefficients, *[0.0] * 10)[:14]
        a, b = (factor * x, factor * y) if self.modified else (x, y)
        x, y = (
            factor * x + 2 * p1 * a * b + p2 * (s + 2 * a * a) + s * (s1 + s2 * s),
            factor * y + p1 * (s + 2 * b * b) + 2 * p2 * a * b + s * (s3 + s4 * s),
        )
        if tau_x or tau_y:  # a tilted sensor
            cos_x, sin_x, cos_y, sin_y = (f(t) for t in (tau_x, tau_y) for f in (np.cos, np.sin))
            w = sin_y * x - cos_y * sin_x * y + cos_y * cos_x
            x, y = cos_x * x / w, (cos_y * y - sin_x * sin_y * x) / w
        return np.stack([x, y], axis=-1)
