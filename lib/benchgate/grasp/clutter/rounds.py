"""One round: look, plan and grasp, until VGN's rules end it."""

from collections.abc import Sequence

import numpy as np

from benchgate.grasp.clutter.cameras import observe
from benchgate.grasp.clutter.data import Attempt, Layout, Planner, Round, scaled
from benchgate.grasp.clutter.planners import antipodal, oracle, users
from benchgate.grasp.clutter.tabletop import Tabletop
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.grasp.geometry.objects import Body
from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded


def perform(
    engine: PhysicalEngine, planner: Planner, layout: Layout, bodies: Sequence[Body], name: str
) -> Round:
    """Play a layout. `bodies` has each placement's at full size, and `name` seeds the round."""
    sized = [scaled(body, own.scale) for body, own in zip(bodies, layout, strict=True)]
    table = Tabletop(engine, sized)
    table.lay_out(layout)

    def plan(random: np.random.Generator) -> Floats | None:
        if planner.name == "oracle":
            return oracle.plan(engine, table, layout, bodies, random)
        seen = observe(table, planner.views, random if planner.noise else None)
        if not len(seen.points_m):
            return None
        if planner.name == "antipodal":
            return antipodal.plan(engine, seen, random)
        return users.plan(planner, seen, random)

    attempts: list[Attempt] = []
    knocked_out, ending, last_seen = table.settle(), "table empty", layout
    while table.present:
        if [attempt.outcome != "success" for attempt in attempts[-2:]] == [True, True]:
            ending = "two failures"
            break
        last_seen = table.standing([(own.shape, own.scale) for own in layout])
        if (pose := plan(seeded(planner.seed, name, len(attempts)))) is None:
            ending = "no grasp"
            break
        attempts.append(table.attempt(pose))
        knocked_out += table.settle()
    return Round(attempts, ending, knocked_out, last_seen)
