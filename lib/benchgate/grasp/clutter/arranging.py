"""Making a round's layout as VGN does: a pile dropped into a box, or objects stood side by side."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from benchgate.grasp.clutter.data import SCALES, Kind, Layout, scaled
from benchgate.grasp.clutter.tabletop import Tabletop
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.engines.physical.model import GROUND, OBJECT
from benchgate.grasp.engines.physical.world import FAR_BELOW_M
from benchgate.grasp.geometry.objects import Body
from benchgate.grasp.geometry.pieces import joined, unit
from benchgate.grasp.poses import axes_of, lengths
from benchgate.model.digest import seeded
from benchgate.model.errors import bad_input
from benchgate.model.observation import TABLE_Z_M, WORKSPACE_M
from benchgate.model.wording import listing

_BOX_M, _WALL_HEIGHT_M, _WALL_M = 0.26, 0.13, 0.02
_DROP_M, _DROP_S = 0.2, 1.0
_MASS_KG = 0.1
_DRAWS = 10
_WAITS = 4
_ROLLING_M = 0.002  # in the last wait


def perform(
    engine: PhysicalEngine, bodies: Mapping[str, Body], kind: Kind, count: int, number: int
) -> Layout:
    """The layout of round `number`. If nothing stays on the table, the round is drawn again."""
    random, tried = seeded(kind, number), set[str]()
    for _ in range(_DRAWS):
        tries = count if kind == "pile" else 2 * count + 2
        shapes = random.choice(sorted(bodies), tries).tolist()
        names = list(
            zip(shapes, random.uniform(*SCALES[kind], tries).round(3).tolist(), strict=True)
        )
        drawn = [_of_one_mass(scaled(bodies[shape], scale)) for shape, scale in names]
        table = Tabletop(engine, drawn, _add_box)
        if kind == "pile":
            _pile(table, random)
        else:
            _pack(table, count, random)
        _keep_what_rests(table)
        if table.present:
            return table.standing(names)
        tried.update(shapes)
    found = f"that nothing came to rest on the table in {_DRAWS} tries at a {kind} scene"
    raise bad_input(listing(sorted(tried)), found, "objects that do not roll away")


def _of_one_mass(body: Body) -> Body:
    """Entries that differ in their masses must make the same layouts, to the last bit."""
    inertia = (body.inertia_kg_m2 * _MASS_KG / body.mass_kg).round(12)
    return replace(body, mass_kg=_MASS_KG, inertia_kg_m2=inertia)


def _add_box(spec: Any) -> None:
    """Four walls on the last mocap body, which is out of the way until it is moved."""
    box = spec.worldbody.add_body(mocap=True, pos=[WORKSPACE_M / 2, WORKSPACE_M / 2, FAR_BELOW_M])
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1)):
        box.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=[*(_WALL_M if axis else _BOX_M for axis in (x, y)), _WALL_HEIGHT_M],
            pos=np.array([x, y, 0]) * (_BOX_M / 2 + _WALL_M),
            contype=GROUND,
            conaffinity=OBJECT,
        )


def _pile(table: Tabletop, random: np.random.Generator) -> None:
    table.world.data.mocap_pos[-1, 2] = TABLE_Z_M
    for number in range(len(table.bodies)):
        place_m = *random.uniform(WORKSPACE_M / 3, 2 * WORKSPACE_M / 3, 2), TABLE_Z_M + _DROP_M
        table.put(number, np.r_[place_m, unit(random.normal(size=(1, 4)))[0]])
        while _touches(table, number):
            table.world.objects[number, 2] += 0.02
        for _ in table.world.until_rest(_DROP_S):
            pass


def _pack(table: Tabletop, count: int, random: np.random.Generator) -> None:
    for number, body in enumerate(table.bodies):
        if len(table.present) == count:
            return
        height_m = body.centre_m[2] - joined(body.pieces).vertices_m[:, 2].min()
        half_yaw = random.uniform(0, np.pi)
        place_m = *random.uniform(0.08, 0.22, 2), TABLE_Z_M + height_m + 0.002
        table.put(number, np.r_[place_m, np.cos(half_yaw), 0, 0, np.sin(half_yaw)])
        if _touches(table, number):
            table.take(number)
        else:
            table.settle()


def _touches(table: Tabletop, number: int) -> bool:
    world = table.world
    world.collide()
    own = world.model.body(f"object{number}").id
    return bool((world.model.geom_bodyid[world.data.contact.geom] == own).any())


def _keep_what_rests(table: Tabletop) -> None:
    """Wait for rest, and take away whatever goes on rolling."""
    waits = 0
    while table.present:
        before = table.world.objects.copy()
        table.settle()
        after = table.world.objects
        turns = np.abs(axes_of(after) - axes_of(before)).max(axis=(1, 2))
        moved_m = lengths(after[:, :3] - before[:, :3]) + 0.02 * turns
        if not (moving := [n for n in sorted(table.present) if moved_m[n] > _ROLLING_M]):
            return
        if (waits := waits + 1) >= _WAITS:
            table.take(max(moving, key=lambda number: moved_m[number]))
