"""Detect poses read in the wrong frame: most collide or miss, and in another frame they do not."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchgate.grasp.data import Dataset, Simulation, Status
from benchgate.grasp.engines.simulation import simulate_batches
from benchgate.grasp.formats.predictions import read_predictions
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.frames import FRAMES, ROOT, Frame
from benchgate.model.errors import InputError
from benchgate.runtime.context import Context

_ASTRAY = Status.COLLISION_WITH_GROUND, Status.COLLISION_WITH_OBJECT, Status.OBJECT_UNTOUCHED
# A quarter turn puts 70 to 80% of ACRONYM's grasps astray. GPNet's own predictions have 43%.
_SUSPECT = 0.65
_FEWEST, _TRIED, _SHAPES = 4, 40, 8


def frame_hint(
    source: Path,
    dataset: Dataset,
    reading: Reading,
    simulations: Mapping[str, Simulation],
    context: Context,
) -> list[str]:
    """A note that names a frame in which a few of the grasps do far better, if there is one."""
    judged = {shape: own for shape, own in simulations.items() if not own.faults}
    if not (judged and (astray := _astray(judged)) >= _SUSPECT):
        return []
    few = replace(dataset, shapes=tuple(judged)[:_SHAPES])
    frames = [name for name in (*FRAMES, ROOT) if name not in (reading.frame, "contact_graspnet")]
    others = {f'with frame = "{name}"': replace(reading, frame=name) for name in frames}
    if isinstance(given := reading.frame, Frame):
        turned = given._replace(closing=np.cross(given.approach, given.closing))
        others["with the frame's other axis as closing"] = replace(reading, frame=turned)
    if reading.camera_to_world is not None or reading.format == "npz":  # that may hold its own
        others["with camera_to_world inverted"] = replace(reading, invert_camera=True)
    shares = {}
    for words, other in others.items():
        with suppress(InputError):  # that frame does not suit these files
            batches = {}
            for shape, own in read_predictions(source, few, other).grasps.items():
                step = max(1, len(own) * len(few.shapes) // _TRIED)
                batches[shape] = dataset.models[shape], own.take(np.arange(0, len(own), step))
            shares[words] = _astray(simulate_batches(other.engine, batches, context, "checking"))
    if not (better := [words for words in shares if shares[words] <= min(0.55, astray - 0.3)]):
        return []
    best = min(better, key=shares.__getitem__)
    return [
        f"{astray:.0%} of the grasps collide or miss, but {shares[best]:.0%} of a sample do "
        f"{best}. The poses are probably read in the wrong frame."
    ]


def _astray(simulations: Mapping[str, Simulation]) -> float:
    """The share of grasps that collide or miss, or NaN if they are too few to tell."""
    statuses = np.concatenate([own.statuses for own in simulations.values()])
    return float(np.isin(statuses, _ASTRAY).mean()) if len(statuses) >= _FEWEST else math.nan
