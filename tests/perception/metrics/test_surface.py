import numpy as np
import pytest

from benchgate.perception.metrics.surface import dense_errors


def test_dense_errors_in_closed_form():
    errors = dense_errors(np.array([2.0, 1.0, 7.0, np.nan]), np.array([1.0, 1.0, np.nan, 1.0]))
    assert errors == pytest.approx(
        {
            "abs_rel": 0.5,
            "rmse_mm": 1000 / np.sqrt(2),
            "delta1": 1 / 3,
            "silog": 50 * np.log(2),
            "map_coverage": 2 / 3,
        }
    )
    assert dense_errors(np.array([1.0, np.nan, np.nan]), np.ones(3))["abs_rel"] == np.inf
