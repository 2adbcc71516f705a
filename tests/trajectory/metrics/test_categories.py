import numpy as np
import pytest

from benchgate.trajectory import Scenes
from benchgate.trajectory.metrics.categories import CATEGORIES, categories_of

T = np.arange(20.0)


def path(x, y):
    return np.stack(np.broadcast_arrays(x, y, T)[:2], axis=1)


def labels(*paths, sizes=None):
    whole, sizes = np.array(paths), np.array(sizes or [len(paths)])
    future = whole[:, 8:]
    flags = categories_of(Scenes("ab", sizes, np.arange(len(whole)), future[None], future, whole))
    return [{name for name, flag in zip(CATEGORIES, row, strict=True) if flag} for row in flags]


@pytest.mark.parametrize(
    ("walk", "category"),
    [
        (path(0.02 * T, 0), "static"),
        (path(0.03 * T, 0), "linear"),
        (path(0.4 * T, 0.02 * T**2), "linear"),
        (path(0.4 * T, np.sin(T / 2)), "non-linear"),
    ],
)
def test_alone(walk, category):
    assert labels(walk) == [{category}]


def test_a_group_walks_side_by_side_within_a_metre_and_in_one_scene():
    walk = path(0.4 * T, 0)
    assert labels(walk, path(0.4 * T, 0.7)) == [{"linear", "group"}] * 2
    assert labels(walk, path(0.4 * T, 1.1)) == [{"linear"}] * 2
    assert labels(walk, path(0.4 * T, 0.7), sizes=[1, 1]) == [{"linear"}] * 2


def test_a_follower_retraces_its_leader():
    leader = path(0.4 * T + 1.2, 0)
    assert labels(leader, path(0.4 * T, 0)) == [{"linear", "leader-follower"}] * 2
    assert labels(leader, path(0.4 * T, 0.25)) == [{"linear"}] * 2


def test_avoidance_is_a_brief_approach():
    walk = path(0.4 * T, 0)
    passing_at_step_11, passing_at_step_17 = (path(0.4 * (2 * t - T), 1) for t in (11, 17))
    assert "collision avoidance" in labels(walk, passing_at_step_11)[0]
    assert "collision avoidance" not in labels(walk, passing_at_step_17)[0]


def test_map_coordinates_change_no_label():
    walks = path(0.096 * T, 0.072 * T), path(0.096 * T, 0.072 * T + 0.7)
    assert labels(*(walk + np.array([465_000, 5_247_000]) for walk in walks)) == labels(*walks)
    assert "linear" in labels(*walks)[0]
