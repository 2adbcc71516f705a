import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.perception import Camera
from benchgate.perception.geometry.anchors import check_anchor, robust_line


def test_the_line_fit_ignores_outliers_and_refuses_a_falling_line():
    x = np.linspace(1, 2, 40)
    y = 3 * x + 0.5 + 2 * (np.arange(40) % 5 == 0)
    assert robust_line(x, y) == pytest.approx((3, 0.5))
    assert np.isnan([robust_line(x, -y), robust_line(np.ones(40), y)]).all()


@pytest.mark.parametrize(
    ("anchor", "pose", "cause"),
    [
        ("base", {"look_at_m": (2, 2, 0)}, "origin"),
        ("floor", {"elevation_deg": 40, "look_at_m": (0, 0, 2)}, "in view"),
        ("affine", {"elevation_deg": -90}, "straight down"),
    ],
)
def test_an_anchor_out_of_sight_is_refused(anchor, pose, cause):
    with pytest.raises(InputError, match=cause):
        check_anchor(anchor, [Camera.orbit(**pose)], 0.0)
