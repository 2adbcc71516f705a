import numpy as np
import pytest

from benchgate.perception.data import ScoredBox, TrueBox
from benchgate.perception.metrics.boxes import iou, rankings

A, B, NOTHING = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)


def ap(boxes, truth):
    """At each threshold, for one image's boxes in order of falling score."""
    found = [ScoredBox(0, "k", box, -place) for place, box in enumerate(boxes)]
    return rankings(found, [truth])["k"].average_precision()


def test_overlap_adds_no_pixel_to_a_side():
    assert iou([A], [(5, 0, 15, 10), (10, 0, 20, 10), (3, 3, 3, 3)])[0] == pytest.approx(
        [1 / 3, 0, 0]
    )


def test_a_box_counts_up_to_the_threshold_that_it_reaches():
    assert ap([(0, 0, 10, 7.2)], [TrueBox("k", A)]).tolist() == [1] * 5 + [0] * 5


def test_a_duplicate_is_a_mistake_and_a_box_on_an_ignored_object_is_not():
    truth = [TrueBox("k", A), TrueBox("k", B)]
    assert ap([A, A, B], truth) == pytest.approx(np.full(10, (51 + 50 * 2 / 3) / 101))
    assert ap([NOTHING, A, B], [*truth, TrueBox("k", NOTHING, ignored=True)]).tolist() == [1] * 10


def test_only_the_hundred_best_of_an_image_count():
    assert ap([NOTHING] * 99 + [A], [TrueBox("k", A)])[0] == pytest.approx(0.01)
    assert ap([NOTHING] * 100 + [A], [TrueBox("k", A)])[0] == 0
