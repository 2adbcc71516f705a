"""Every lens model, against OpenCV."""

import cv2
import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.perception import Camera
from benchgate.perception.geometry.camera import OPENCV_AXES

# Of the kind that an OAK-D holds: a pole at a radius of 0.6736, which a root nearly cancels.
RINGED = np.array([-4.8608, 17.282, 0.0, 0.0, -25.1723, -4.9436, 17.5144, -25.2908])
SPREADS = [0.3, 0.1, 0.01, 0.01, 0.03, 0.3, 0.1, 0.03, 0.01, 0.003, 0.01, 0.003, 0.05, 0.05]
STILL = np.zeros(3)
UNTIL_DONE = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 300, 1e-12)


class Both:
    """One camera in benchgate and in OpenCV, whose pixel centres are half a pixel less."""

    def __init__(self, coefficients, model="rational_polynomial", fx=850, fy=850, cx=960, cy=540):
        self.lens = np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]]), coefficients
        self.fisheye = model == "equidistant"
        lens = {"fy": fy, "distortion": coefficients, "distortion_model": model}
        self.ours = Camera(fx, cx, cy, STILL, OPENCV_AXES, 1920, 1080, **lens)

    def opencv_pixels(self, points):
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        return project(points[:, None], STILL, STILL, *self.lens)[0].reshape(-1, 2) + 0.5

    def opencv_rays(self, uv):
        if self.fisheye:
            undistort = cv2.fisheye.undistortPoints
        else:  # OpenCV 5 gave the version that takes criteria the plain name
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        xy = undistort(uv[:, None] - 0.5, *self.lens, R=None, P=None, criteria=UNTIL_DONE)
        return np.column_stack([xy.reshape(-1, 2), np.ones(len(uv))])


def points_at(radii, rng):
    turns = rng.uniform(0, 2 * np.pi, len(radii))
    return np.column_stack([radii * np.cos(turns), radii * np.sin(turns), np.ones(len(radii))])


@pytest.mark.parametrize(
    ("model", "count"),
    [("plumb_bob", 4), ("plumb_bob", 5), ("equidistant", 4)]
    + [("rational_polynomial", count) for count in (8, 12, 14)],
)
def test_pixels_and_rays_of_random_lenses(model, count):
    rng, compared, holes = np.random.default_rng(count), 0, 0
    for _ in range(60):
        spreads = [0.05, 0.02, 0.01, 0.003] if model == "equidistant" else SPREADS[:count]
        fx, cx, cy = rng.uniform(300, 2000), rng.uniform(800, 1100), rng.uniform(450, 650)
        both = Both(rng.normal(0, spreads), model, fx, fx * rng.uniform(0.9, 1.1), cx, cy)
        points = points_at(np.tan(rng.uniform(0, 1.4 if both.fisheye else 0.9, 100)), rng)
        uv, theirs = both.ours.project(points * rng.uniform(0.1, 9))[0], both.opencv_pixels(points)
        shown = np.isfinite(uv[:, 0])
        assert uv[shown] == pytest.approx(theirs[shown], rel=1e-9, abs=1e-6)
        rays = both.ours.rays(*theirs.T)
        landed = np.isfinite(rays[:, 0])
        assert both.opencv_pixels(rays[landed]) == pytest.approx(theirs[landed], abs=1e-5)
        # OpenCV's iteration does not always converge, and at a fold we give no ray.
        inverted = np.abs(both.opencv_rays(theirs) - points).max(axis=1) < 1e-8
        assert rays[inverted & landed] == pytest.approx(points[inverted & landed], abs=1e-6)
        compared, holes = compared + inverted.sum(), holes + (inverted & ~(landed & shown)).sum()
    assert compared > 4500
    assert holes < 0.003 * compared


def ringed(rng):
    """A mild lens, times a root over a pole that lie almost together. Gives the ring's radius."""
    radius, gap = rng.uniform(0.2, 1.0), rng.choice([-1, 1]) * 10 ** rng.uniform(-7, -3.4)
    above, below = (
        np.polymul([rng.uniform(0, 0.02), rng.uniform(-0.1, 0.1), 1], [-1 / root**2, 1])
        for root in (radius * (1 + gap), radius)
    )
    return np.array([above[2], above[1], *rng.normal(0, 2e-4, 2), above[0], *below[2::-1]]), radius


@pytest.mark.parametrize("seed", range(4))
def test_a_rational_lens_holds_on_both_sides_of_its_ring(seed):
    rng = np.random.default_rng(seed)
    for coefficients, ring in [(RINGED, 0.6736), *(ringed(rng) for _ in range(25))]:
        both, radii = Both(coefficients), rng.uniform(0, 1.25, 300)
        points = points_at(radii[np.abs(radii / ring - 1) > 0.04], rng)
        uv = both.opencv_pixels(points)
        assert both.ours.project(points)[0] == pytest.approx(uv, abs=1e-5)
        assert both.ours.rays(*uv.T) == pytest.approx(points, abs=1e-6)


def test_no_pixel_beyond_the_fold_is_given_a_ray_of_the_ring():
    """r - r³ / 3 peaks at 2 / 3, but beside a pole at 0.5 the model takes every value."""
    for gap in (-1e-3, 1e-3):
        k2, k1, _ = np.polymul([-1 / 3, 1], [-4 + gap, 1])
        camera = Both(np.array([k1, k2, 0, 0, 0, -4, 0, 0])).ours
        assert camera.rays(960 + 850 * 0.657, 540) == pytest.approx([0.9, 0, 1], abs=0.002)
        assert np.isnan(camera.rays(960 + 850 * np.linspace(0.67, 1.1, 5000), 540)).all()


def test_coefficients_as_opencv_returns_them_and_an_unknown_model():
    assert Both(RINGED[None]).ours.distortion == tuple(RINGED)
    with pytest.raises(InputError, match=r"'fisheye'.*equidistant"):
        Both(np.zeros(4), "fisheye")
