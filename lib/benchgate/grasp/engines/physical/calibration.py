"""Scaling a hand's drive, so that its jaws press on a test box with the force that is asked."""

import mujoco
import numpy as np

from benchgate.grasp.engines.physical.world import World
from benchgate.grasp.geometry.hands import Hand
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.geometry.pieces import primitive
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input

_BOX_M = 0.04, 0.03, 0.02
_FORCE_ERROR = 0.01

_efforts_n: dict[tuple[str, float], float] = {}


def perform(hand: Hand, force_n: float) -> tuple[float, float]:
    """The force that is then measured on the box, and the box's width."""
    return _press(hand, effort_for(hand, force_n)), float(_box_m(hand)[0])


def effort_for(hand: Hand, force_n: float) -> float:
    """The drive's effort for this force. A built-in hand's is the force at its pads."""
    if hand.fingerprint is None:
        return force_n
    if (hand.fingerprint, force_n) not in _efforts_n:
        _efforts_n[hand.fingerprint, force_n] = _search(hand, force_n)
    return _efforts_n[hand.fingerprint, force_n]


def _search(hand: Hand, force_n: float) -> float:
    """The secant method. Springs and friction in the linkage take a part of the effort."""
    effort_n, before = force_n, (0.0, 0.0)
    for _ in range(16):
        found_n = _press(hand, effort_n)
        if abs(found_n / force_n - 1) < _FORCE_ERROR:
            return effort_n
        slope, before = (found_n - before[1]) / (effort_n - before[0]), (effort_n, found_n)
        step_n = (force_n - found_n) / max(slope, 0.1) if found_n else effort_n
        effort_n += min(max(step_n, -effort_n / 2), effort_n)
    found = f"{found_n:.3g} N on a box {1000 * _box_m(hand)[0]:.3g} mm wide at the centre"
    expected = f"force_n, {force_n:g}. Is centre_m between the pads, and closed_at shut?"
    raise bad_input("the gripper's model", found, expected)


def _box_m(hand: Hand) -> Floats:
    return np.array([min(_BOX_M[0], hand.opening_m / 2), *_BOX_M[1:]])


def _press(hand: Hand, effort_n: float) -> float:
    """The mean normal force of the two jaws on a weightless box at the grasp's centre."""
    pieces, inertia = [primitive("box", (_box_m(hand) / 2).tolist())], np.eye(3) / 1e4
    box = Body(ObjectModel("the test box", ""), "", pieces, mass_kg=0.1, inertia_kg_m2=inertia)
    world = World(hand, effort_n, 1.0, [box])
    world.reset(np.array([0, 0, 0, 1.0, 0, 0, 0]))
    world.objects[0, 0] = hand.middle_m(_box_m(hand))[0] if hand.has_fixed_jaw else 0
    world.gravity[:] = 0
    if not (world.skip_to_touch() and world.close()):
        return 0.0
    mujoco.mj_step(world.model, world.data, 100)
    return float(world.data.efc_force[world.data.contact.efc_address].sum()) / 2
