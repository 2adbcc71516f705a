"""Grasps that hold a floating object, and what becomes of them when its pose is misjudged."""

import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchgate.grasp import Grasps, ObjectModel
from benchgate.grasp.annotation import annotate
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.simulation import list_faults, simulate_batches
from benchgate.grasp.poses import of_matrices, to_matrices, to_six_decimals
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError
from benchgate.perception.pose.data import Body
from benchgate.runtime.context import Context

GRASPS = 8

_KIND = "pose-grasps"
_CANDIDATES = 48
_MARGIN_M = 0.005
_NUDGES_M = _MARGIN_M * np.vstack([np.eye(3), -np.eye(3)])
_SAME_MM, _SAME_RAD = 0.01, 1e-4


def model_of(name: str, body: Body, mass: Mapping[str, float]) -> ObjectModel:
    """A mesh for the simulator, about its centre. `mass` has its mass or its density, if known."""
    vertices = (body.points - body.centre[:, None])[:3].T
    lines = [f"v {x:.4f} {y:.4f} {z:.4f}" for x, y, z in vertices.tolist()]
    lines += [f"f {a} {b} {c}" for a, b, c in (body.faces + 1).tolist()]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "body.obj").write_text("\n".join(lines))
        return replace(ObjectModel.from_mesh(path, 0.001, **mass), source=name)


def holding_grasps(
    engine: Engine, models: Mapping[str, ObjectModel], context: Context
) -> dict[str, Floats]:
    """For each object, up to `GRASPS` poses (K, 7) that hold it, or none if the gripper cannot.

    Of the antipodal grasps that hold, they are those that best survive 5 mm along each axis of the
    hand: a planner would not choose one that any error spoils.
    """
    recipe = GRASPS, _CANDIDATES, _MARGIN_M, engine.fingerprint, engine.version()
    keys = {}
    for name, body in zip(models, engine.load([*models.values()], context), strict=True):
        if isinstance(body, BenchgateError):
            raise body
        keys[name] = digest(*recipe, body.fingerprint)
    stored = context.cache.get(_KIND, keys.values())
    if new := {name: model for name, model in models.items() if keys[name] not in stored}:
        labelled, _, faults = annotate(engine, new, _CANDIDATES, 0, context)
        held = {name: poses[holds] for name, (poses, holds) in labelled.items()}
        batches = {name: (new[name], _nudged(poses)) for name, poses in held.items()}
        nudged = simulate_batches(engine, batches, context, "choosing grasps")
        if faults := faults + list_faults(nudged):
            raise BenchgateError(f"no grasps could be chosen for {faults[0]}")
        for name, poses in held.items():
            survived = nudged[name].success.reshape(-1, len(_NUDGES_M)).sum(axis=1)
            stored[keys[name]] = poses[np.argsort(-survived, kind="stable")[:GRASPS]].tobytes()
        context.cache.put(_KIND, {keys[name]: stored[keys[name]] for name in new})
    return {name: np.frombuffer(stored[key]).reshape(-1, 7) for name, key in keys.items()}


def _nudged(poses: Floats) -> Grasps:
    moved = poses.repeat(len(_NUDGES_M), axis=0)
    moved[:, :3] += (_NUDGES_M @ to_matrices(poses)[:, :3, :3].swapaxes(1, 2)).reshape(-1, 3)
    return Grasps(to_six_decimals(moved))


def misplaced(grasps: Floats, offset: Floats, body: Body) -> Floats:
    """Where grasps (K, 7) land on the true object, if it is taken to be at `offset` (4, 4), in mm.

    An offset that is only rounding leaves every bit alone, so that a true pose cannot fail.
    """
    left, _, right = np.linalg.svd(offset[:3, :3])
    turn, shift_mm = left @ right, (offset @ body.centre - body.centre)[:3]
    if np.abs(turn - np.eye(3)).max() < _SAME_RAD and np.abs(shift_mm).max() < _SAME_MM:
        return grasps
    matrices = to_matrices(grasps)
    matrices[:, :3] = turn @ matrices[:, :3]
    matrices[:, :3, 3] += shift_mm / 1000
    return to_six_decimals(of_matrices(matrices))
