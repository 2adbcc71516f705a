import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.perception import depth_map_errors
from benchgate.perception.metrics.benchmark import aligned, crop_window, resized
from benchgate.perception.metrics.specs import DEPTH_MAP_METRICS


def test_the_metrics_in_closed_form():
    """The truth of 12 m is beyond the cap, and the prediction of 30 m is clamped to it."""
    errors = depth_map_errors([[3, 30], [1, 1]], [[2, 10 / 1.5], [12, np.nan]], cap_m=10)
    assert errors == pytest.approx(
        {
            "abs_rel": 0.5,
            "sq_rel": (0.5 + 5 / 3) / 2,
            "rmse_m": np.sqrt((1 + 100 / 9) / 2),
            "rmse_log": np.log(1.5),
            "silog": 0,
            "delta1": 0,
            "delta2": 1,
            "delta3": 1,
            "map_coverage": 1,
        },
        abs=1e-5,
    )


@given(
    st.lists(st.tuples(st.floats(1e-4, 99), st.floats(0.01, 9.9), st.booleans()), min_size=1),
    st.sampled_from([10, np.inf]),
)
def test_a_hole_never_improves_any_metric(pixels, cap_m):
    depth_m, true_m, blank = np.transpose(pixels)
    whole, holed = (
        depth_map_errors(d, true_m, cap_m) for d in (depth_m, np.where(blank, np.nan, depth_m))
    )
    for name, spec in DEPTH_MAP_METRICS.items():
        assert (holed[name] - whole[name]) * (1 if spec.better == "lower" else -1) >= -1e-4, name


@pytest.mark.parametrize(
    ("align", "change"),
    [
        ("median", lambda m: 3 * m),
        ("scale_shift_depth", lambda m: 3 * m - 7),
        ("scale_shift_inverse", lambda m: 3 / m - 7),
    ],
)
def test_each_alignment_undoes_its_own_kind_of_change(align, change):
    true_m = np.linspace(1, 9, 20)
    values = np.append(change(true_m[:-1]), np.nan)
    assert aligned(values, true_m, align, 10)[0] == pytest.approx(
        [*true_m[:-1], np.nan], nan_ok=True
    )


@pytest.mark.parametrize(
    ("crop", "shape", "ends"),
    [
        ("nyu_eigen", (480, 640), (45, 470, 41, 600)),
        ("garg", (375, 1242), (153, 370, 44, 1196)),
        ("kitti_eigen", (375, 1242), (124, 341, 44, 1196)),
        ("kb+garg", (375, 1242), (166, 371, 56, 1184)),
    ],
)
def test_the_published_crops(crop, shape, ends):
    rows, columns = crop_window(crop, shape, "it")
    assert (rows.start, rows.stop - 1, columns.start, columns.stop - 1) == ends


def test_enlarging_aligns_the_corners_and_spreads_a_hole():
    larger = resized(np.array([[0, 2, np.nan], [4, 6, 8]]), (3, 5))
    assert larger[1] == pytest.approx([2, 3, 4, np.nan, np.nan], nan_ok=True)
    assert larger[2].tolist() == [4, 5, 6, 7, 8]
