"""Sampling grasps on objects and labelling them by simulation."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from benchgate.grasp.data import Grasps
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.simulation import list_faults, list_notes, simulate_batches
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.poses import to_six_decimals
from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import check_limit
from benchgate.runtime.context import Context

MAX_CANDIDATES = 200_000


class Annotated(NamedTuple):
    """Each shape's poses and labels. One that could not be labelled is named in `faults`."""

    labelled: dict[str, tuple[Floats, Bools]]
    notes: list[str]
    faults: list[str]


def annotate(
    engine: Engine, models: Mapping[str, ObjectModel], count: int, seed: int, context: Context
) -> Annotated:
    """By shape, up to `count` antipodal (M, 7) poses with their labels.

    The poses have six decimals, so that a prediction equal to one is given the same status.
    """
    check_limit("count", count, MAX_CANDIDATES, "grasps for each object")
    engine.version()
    loaded = dict(zip(models, engine.load([*models.values()], context), strict=True))
    shapes = [shape for shape, body in loaded.items() if isinstance(body, Body)]
    sampled = dict(engine.run("sampler", [(loaded[s], count, seed) for s in shapes], context))
    found: dict[str, object] = {**loaded} | {
        shape: sampled[index] for index, shape in enumerate(shapes)
    }
    faults = [f"{shape}, {own}" for shape, own in found.items() if isinstance(own, Exception)]
    batches = {
        shape: (models[shape], Grasps(to_six_decimals(poses)))
        for shape, poses in found.items()
        if isinstance(poses, np.ndarray)
    }
    simulations = simulate_batches(engine, batches, context, "labelling", keep_going=True)
    labelled = {
        shape: (batches[shape][1].poses, own.success)
        for shape, own in simulations.items()
        if not own.faults
    }
    return Annotated(labelled, list_notes(simulations), faults + list_faults(simulations))
