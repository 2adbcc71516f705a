"""Contacts and precision, in cases that can be solved by hand."""

import numpy as np
import pytest

from benchgate.graspnet.data import Outcome
from benchgate.graspnet.engines import contacts
from benchgate.graspnet.metrics.accuracy import accuracy


@pytest.mark.parametrize(
    ("values", "place"),
    [
        ((0.0004, -0.0001, 0.0002), 0.304806),
        ((0.0004, 0.0001, 0.0002), 0.625),
        ((0.0009, 0.0005, 0.0002), np.nan),
        ((0.0004, 0.0, -0.0004), np.nan),
    ],
)
def test_the_parabola(values, place):
    assert contacts.crossing(0.5, 1.0, *values) == pytest.approx(place, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(
    ("offset_m", "outcome", "frictions"),
    [
        (0.001, "HOLDS", (0.2, 0.4)),
        (0.018, "HOLDS", (0.6, 0.8, 1.0)),
        (0.027, "TOO_SLIPPERY", (-1,)),
        (0.036, "NO_CONTACT", (-1,)),
    ],
)
def test_a_line_further_from_a_balls_centre_needs_more_friction(offset_m, outcome, frictions):
    nodes = np.indices((41, 41, 41)).T * 0.002 - 0.04
    grid = (np.ascontiguousarray(np.linalg.norm(nodes, axis=-1)) - 0.03, (-0.04,) * 3, 0.002)
    found, friction = contacts.close(grid, (0.0003, offset_m, 0.0007), (1.0, 0.0, 0.0), 0.08)
    assert (Outcome(found).name, friction in frictions) == (outcome, True)


@pytest.mark.parametrize(("score", "ap"), [(0.2, 0.089984), (0.6, 0.089984 * 2 / 3), (-1, 0)])
def test_the_ap_of_one_grasp(score, ap):
    assert accuracy(np.array([score]), 50).mean() == pytest.approx(ap, abs=1e-6)
