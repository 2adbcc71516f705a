"""Sampling grasps on objects and labelling them by simulation."""

from collections.abc import Mapping

from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.objects import ObjectModel
from benchgate.grasp.engines.simulation import list_faults, simulate_batches
from benchgate.grasp.poses import to_six_decimals
from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import CrashError, check_limit
from benchgate.runtime.context import Context

MAX_CANDIDATES = 200_000


def annotate(
    engine: Engine, models: Mapping[str, ObjectModel], count: int, seed: int, context: Context
) -> dict[str, tuple[Floats, Bools]]:
    """By shape, up to `count` antipodal (M, 7) poses, and whether each lifted the object.

    They have six decimals, so that a prediction equal to one is given the same status.
    """
    check_limit("count", count, MAX_CANDIDATES, "grasps for each object")
    sampled = dict(engine.run("sampler", [(m, count, seed) for m in models.values()], context))
    batches = {}
    for index, (shape, model) in enumerate(models.items()):
        if isinstance(sampled[index], CrashError):
            raise CrashError(f"sampling grasps on {shape}: {sampled[index]}")
        batches[shape] = model, to_six_decimals(sampled[index])
    simulations = simulate_batches(engine, batches, context, "labelling")
    if faults := list_faults(simulations):
        raise CrashError(f"{len(faults)} grasps could not be labelled; the first: {faults[0]}")
    return {shape: (poses, simulations[shape].success) for shape, (_, poses) in batches.items()}
