"""Sampling grasps on objects and labelling them by simulation."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchgate.grasp import engine
from benchgate.grasp.dataset import SHAPE_LIST, annotation_files
from benchgate.grasp.evaluation import Protocol, list_faults
from benchgate.grasp.objects import ObjectModel
from benchgate.grasp.poses import retreated, to_six_decimals
from benchgate.grasp.simulation import Batch, Setup, simulate_batches
from benchgate.grasp.urdf import Urdf
from benchgate.io.arrays import save_npy
from benchgate.io.files import write_atomic
from benchgate.model.arrays import Floats
from benchgate.model.errors import CrashError, bad_input
from benchgate.runtime.context import Context

MAX_CANDIDATES = 200_000


@dataclass(frozen=True)
class Sampling:
    """A request for up to `count` antipodal grasps that fit between the open pads."""

    model: Urdf
    opening_m: float
    count: int
    seed: int


@dataclass(frozen=True)
class Annotations:
    """(M, 7) candidate poses, and whether each lifted the object."""

    poses: Floats
    labels: NDArray[np.bool_]


def annotate(
    models: Mapping[str, ObjectModel], count: int, seed: int, protocol: Protocol, context: Context
) -> dict[str, Annotations]:
    """Candidates have six decimals, so that a prediction equal to one is given the same status."""
    if not 0 < count <= MAX_CANDIDATES:
        raise bad_input("count", str(count), f"1 to {MAX_CANDIDATES:,} grasps for each object")
    shapes = list(models)
    requests = [Sampling(models[s], protocol.gripper.opening_m, count, seed) for s in shapes]
    candidates = {}
    with closing(engine.run("sampler", requests, context)) as results:
        for index, poses in results:
            if isinstance(poses, CrashError):
                raise CrashError(f"sampling grasps on {shapes[index]}: {poses}")
            candidates[shapes[index]] = to_six_decimals(poses)
    setup = Setup.of(protocol.gripper, protocol.shortcuts)
    batches = [
        Batch(models[s], setup, retreated(candidates[s], protocol.retreat_m)) for s in shapes
    ]
    simulations = dict(zip(shapes, simulate_batches(batches, context, "labelling"), strict=True))
    if faults := list_faults(simulations):
        raise CrashError(f"{len(faults)} grasps could not be labelled; the first: {faults[0]}")
    return {shape: Annotations(candidates[shape], simulations[shape].success) for shape in shapes}


def write_dataset(root: Path, annotations: Mapping[str, Annotations]) -> None:
    for shape, own in annotations.items():
        arrays = own.poses[:, :3], own.poses[:, 3:], own.labels
        for path, array in zip(annotation_files(root, shape), arrays, strict=True):
            save_npy(path, array)
    write_atomic(root / SHAPE_LIST, "".join(f"{shape}\n" for shape in annotations))
