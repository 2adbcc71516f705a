import math

import numpy as np
import pytest

from benchgate.grasp.geometry.gripper import NAMES, Gripper
from benchgate.grasp.geometry.hands import hand_of
from benchgate.grasp.geometry.pieces import Piece, joined, primitive, shifted, survey

CUBE = primitive("box", [1, 1, 1])


def test_a_survey_finds_volume_dents_and_holes():
    pair = joined([CUBE, CUBE.moved(shifted((4, 0, 0)))])
    found = survey([CUBE, pair, Piece(CUBE.vertices_m, CUBE.faces[1:])])
    assert found.volumes_m3[0] == pytest.approx(8)
    assert (found.dents_m > 0.1).tolist() == [False, True, False]
    assert found.closed.tolist() == [True, True, False]
    assert survey([pair.hull()]).volumes_m3 == pytest.approx([24])


@pytest.mark.parametrize(
    ("kind", "sizes", "volume"),
    [("sphere", [1], 4 / 3), ("cylinder", [1, 2], 4), ("capsule", [1, 2], 4 + 4 / 3)],
)
def test_round_primitives_are_nearly_their_solids(kind, sizes, volume):
    assert survey([primitive(kind, sizes)]).volumes_m3 == pytest.approx(
        [volume * math.pi], rel=0.03
    )


def test_a_line_enters_and_leaves_or_misses():
    enter, leave, first, _ = CUBE.crossing(np.array([[-3.0, 0, 0], [-3, 2, 0]]), np.eye(3)[:1])
    assert (enter.tolist(), leave[0]) == ([2, np.inf], 4)
    assert CUBE.planes[0][first[0]].tolist() == [-1, 0, 0]


@pytest.mark.parametrize("name", NAMES)
def test_a_hand_is_convex_pieces_with_its_opening_between_the_pads(name):
    gripper = Gripper.named(name)
    hand = hand_of(gripper)
    assert survey(hand.pieces).dents_m.max() < 1e-9
    assert joined(hand.pieces).vertices_m[:, 2].min() == pytest.approx(-hand.tip_m)
    pads_x = sorted(p.vertices_m[:, 0].mean() for p in hand.pieces if p.primitive)
    assert pads_x[-1] - pads_x[0] - gripper.pad_size_m[0] == pytest.approx(
        gripper.opening_m, abs=0.002
    )
