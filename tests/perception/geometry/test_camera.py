"""Lenses and non-square pixels."""

import dataclasses
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.perception import Camera
from benchgate.perception.formats.calibration import read_calibration
from benchgate.perception.formats.cameras import camera_of
from benchgate.perception.geometry.camera import OPENCV_AXES


def own(distortion=(), **keys):
    """In OpenCV's axes, with a focal length of 100."""
    return Camera(100, 0, 0, (0, 0, 0), OPENCV_AXES, 64, 48, distortion=distortion, **keys)


@pytest.mark.parametrize(
    ("camera", "uv"),
    [
        (own(fy=120), (30, 48)),
        (own([0.4, 0, 0, 0]), (33, 44)),
        (own([0, 0, 0.1, 0]), (30 + 2.4, 40 + 5.7)),
        (own([0, 0, 0, 0.1]), (30 + 4.3, 40 + 2.4)),
        (own([0, 0, 0, 0, 0, 1, 0, 0]), (24, 32)),
        (own([0] * 8 + [0.1, 0, 0, 0.16]), (32.5, 41)),
        (own([0] * 4, distortion_model="equidistant"), np.arctan(0.5) * np.array([60, 80])),
    ],
    ids=["fy", "k1", "p1", "p2", "k4", "prism", "fisheye"],
)
def test_each_term_in_closed_form(camera, uv):
    assert camera.project([0.6, 0.8, 2])[0] == pytest.approx(uv)
    assert camera.point_at_depth(*uv, 2) == pytest.approx([0.6, 0.8, 2])
    assert Camera(**camera.as_dict()).project([0.6, 0.8, 2])[0] == pytest.approx(uv)


@given(
    st.lists(st.floats(-0.05, 0.05), min_size=14, max_size=14),
    st.floats(-50, 50),
    st.floats(-50, 50),
)
def test_a_ray_projects_back_onto_its_pixel(distortion, u, v):
    camera = own(distortion, fy=93)
    assert camera.project(camera.rays(u, v))[0] == pytest.approx([u, v], abs=1e-7)


def test_beyond_the_fold_of_a_lens_there_is_no_pixel_and_no_ray():
    camera = own([-1 / 3, 0, 0, 0])  # r - r³ / 3 peaks at r = 1
    assert camera.project([0.9, 0, 1])[0] == pytest.approx([65.7, 0])
    assert np.isnan(camera.project([1.6, 0, 1])[0]).all()
    assert np.isnan(camera.rays(67, 0)).all()


def test_the_released_fields_still_make_a_camera(camera):
    assert list(camera.as_dict()) == ["f", "cx", "cy", "cam_pos", "R_cw", "width", "height"]
    longer = dataclasses.replace(camera, f=900)
    assert (longer.f, longer.fx, longer.fy) == (900, 900, 900)


def test_real_calibrations_agree_with_opencv(data, expected):
    files = json.loads((expected / "perception/real.json").read_text())["calibration"]["files"]
    assert len(files) == 6
    for name, known in files.items():
        camera = camera_of(read_calibration(data / name), known["size"] or (1920, 1080), name)
        uv = camera.project(known["points_m"])[0]
        assert uv - 0.5 == pytest.approx(np.array(known["projected_px"]), abs=1e-5)
        rays = camera.rays(*np.transpose(known["pixels"]) + 0.5)
        assert rays[:, :2] == pytest.approx(np.array(known["undistorted_xy"]), abs=1e-6)


def test_chessboard_corners_land_on_the_board(data, expected):
    from scipy.spatial.transform import Rotation

    lens = read_calibration(data / "calibration/opencv/left_intrinsics.yml")
    board_m = 0.025 * np.array([(c, r, 0) for r in range(6) for c in range(9)])
    boards = json.loads((expected / "perception/real.json").read_text())["chessboards"]["images"]
    for name, known in boards.items():
        to_board = Rotation.from_rotvec(known["rvec"]).as_matrix().T
        camera = camera_of(
            lens, lens.size, name, -to_board @ known["tvec_m"], to_board @ OPENCV_AXES
        )
        found_m = camera.point_on_plane(*np.reshape(known["corners_px"], (-1, 2)).T + 0.5, 0)
        errors_mm = 1000 * np.linalg.norm(found_m - board_m, axis=1)
        assert errors_mm.max() == pytest.approx(
            known["plane_error_mm"]["full_model"]["max"], abs=0.003
        )
