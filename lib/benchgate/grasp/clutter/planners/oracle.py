"""The oracle: antipodal grasps on the objects' true shapes, with a free way in."""

from collections.abc import Sequence

import numpy as np

from benchgate.grasp.clutter.data import SCALES, Layout, scaled
from benchgate.grasp.clutter.tabletop import APPROACH_M, Tabletop
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.sampler import pinches
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import unit
from benchgate.grasp.poses import axes_of, lengths, of_matrices
from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded
from benchgate.model.observation import TABLE_Z_M

_SMALLEST = min(low for low, _ in SCALES.values())
_ROOM_M = 0.003
_TILTS_RAD = np.radians([0, -25, 25, -50, 50, -80, 80])
_CHECKED_M = APPROACH_M * np.array([0, 1, 0.2, 0.4, 0.6, 0.8])
_BATCHES = 64, 512
_MOST_PINCHES = 384

_pinches: dict[tuple[str, float, float], list[Floats]] = {}


def plan(
    engine: PhysicalEngine,
    table: Tabletop,
    layout: Layout,
    bodies: Sequence[Body],
    random: np.random.Generator,
) -> Floats | None:
    """A (7,) pose, by preference from above and near a centre of mass. `bodies` are unscaled."""
    poses, hand, found = table.poses, table.world.hand, []
    turns = axes_of(poses)
    for number in sorted(table.present):
        centres_m, closing, widths_m = _pinches_of(engine, bodies[number])
        growth = layout[number].scale / _SMALLEST
        centres_m = poses[number, :3] + growth * centres_m @ turns[number]
        lever_m = lengths(centres_m - table.world.objects[number, :3])
        rows = np.column_stack([centres_m, closing @ turns[number], growth * widths_m, lever_m])
        found.append(rows[rows[:, 6] < engine.gripper.opening_m - _ROOM_M])
    rows = np.vstack(found)
    # Higher pinches are more often free, and the dice keep a failure from being repeated.
    costs = rows[:, 7] + 0.05 * np.abs(rows[:, 5]) - 0.2 * rows[:, 2]
    costs = costs[:, None] + 0.02 * np.abs(_TILTS_RAD) + random.uniform(0, 0.01, (len(rows), 1))
    with table.probing() as touches:
        for batch in np.split(np.argsort(costs, axis=None, kind="stable"), _BATCHES):
            pinch, tilt = np.divmod(batch, len(_TILTS_RAD))
            grasps, backs = _grasps(engine, rows[pinch], _TILTS_RAD[tilt])
            # A low pinch is taken with the very tips, which then clear the table.
            rise_m = np.maximum(TABLE_Z_M + 0.001 - hand.lowest_m(grasps), 0)
            grasps[:, 2] += rise_m
            paths = np.repeat(grasps[:, None], len(_CHECKED_M), axis=1)
            paths[..., :3] += _CHECKED_M[:, None] * backs[:, None]
            for path in paths[rise_m < 0.75 * hand.tip_m]:
                if not any(map(touches, path)):
                    return np.asarray(path[0])
    return None


def _pinches_of(engine: PhysicalEngine, body: Body) -> list[Floats]:
    """An object's pinches at its smallest, where the most of them fit the hand."""
    key = body.fingerprint, engine.gripper.opening_m, engine.physics.friction
    if key not in _pinches:
        found = pinches(engine, scaled(body, _SMALLEST), seeded("oracle"))
        _pinches[key] = [column[:_MOST_PINCHES] for column in found]
    return _pinches[key]


def _grasps(engine: PhysicalEngine, rows: Floats, tilts_rad: Floats) -> tuple[Floats, Floats]:
    """(N, 7) poses on these pinches, each tilted about its closing axis, and their (N, 3) +z."""
    closing = rows[:, 3:6]
    across = unit(np.cross([1e-9, 0, 1], closing))
    back = np.cos(tilts_rad)[:, None] * np.cross(closing, across)
    back += np.sin(tilts_rad)[:, None] * across
    matrices = np.stack([closing, np.cross(back, closing), back, rows[:, :3]], axis=2)
    return engine.beside(of_matrices(matrices), rows[:, 6]), back
