import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.perception import Camera
from benchgate.perception.geometry.triangulation import triangulate

points = st.tuples(st.floats(-0.1, 0.1), st.floats(-0.1, 0.1), st.floats(0.03, 0.1))


def rays_to(point_m, count):
    origins_m = np.array([Camera.orbit(45 + 67 * index).cam_pos for index in range(count)])
    return origins_m, np.subtract(point_m, origins_m)


def test_two_skew_rays_meet_half_way():
    origins_m, directions = np.array([[-1.0, 0, 0], [0, -1, 0.002]]), np.eye(3)[:2]
    assert triangulate(origins_m, directions) == pytest.approx([0, 0, 0.001])


@given(points, st.integers(3, 6), st.data())
def test_an_outlier_ray_is_dropped_wherever_it_comes(point_m, count, data):
    origins_m, directions = rays_to(point_m, count)
    directions[data.draw(st.integers(0, count - 1))] += (0.02, -0.01, 0.06)
    assert triangulate(origins_m, directions) == pytest.approx(point_m, abs=1e-9)


@pytest.mark.parametrize("fault", ["none", "one", "parallel", "behind"])
def test_rays_that_fix_no_point_give_none(fault):
    origins_m, directions = rays_to((0, 0, 0), 2)
    count = {"none": 0, "one": 1}.get(fault, 2)
    origins_m, directions = origins_m[:count], directions[:count]
    directions = {"parallel": directions[:1].repeat(2, 0), "behind": -directions}.get(
        fault, directions
    )
    assert np.isnan(triangulate(origins_m, directions)).all()
