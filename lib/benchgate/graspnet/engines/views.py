"""Ranking and scoring the grasps of some views of one scene."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.graspnet.data import CONFIDENCE, RANKS, Model, Ranking
from benchgate.io.files import exclusively
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest


@dataclass(frozen=True)
class Views:
    """All that scoring needs: M models, (V, M, 4, 4) poses, (V, 4, 4) cameras and V arrays."""

    models: Sequence[Model]
    poses: Floats
    camera_to_table: NDArray[np.floating[Any]]
    grasps: Sequence[Floats]
    notes: Sequence[str] = ()

    @property
    def key(self) -> str:
        """A digest of all that the ranking depends on, the code included."""
        models = [model.fingerprint for model in self.models]
        return digest(_code(), models, self.poses, self.camera_to_table, *self.grasps)


def rank(views: Views) -> Ranking:
    _compile()
    return _rank(views)


@cache
def _code() -> str:
    return digest(*(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))


@cache
def _compile() -> None:
    """Compile the loops in one process, while any others wait and then load its machine code."""
    model = Model(np.zeros((1, 3)), np.ones((2, 2, 2)), np.zeros(3), 1.0, "")
    with exclusively(Path(__file__)):
        _rank(Views([model], np.eye(4)[None, None], np.eye(4)[None], [np.zeros((2, 17))]))


def _rank(views: Views) -> Ranking:
    from benchgate.graspnet.engines import collision, contacts, selection

    samples_m = np.concatenate([model.samples_m for model in views.models])
    starts = np.cumsum([0, *(len(model.samples_m) for model in views.models)])
    grids = [(m.distances_m, m.origin_m, m.cell_m) for m in views.models]
    inverses = np.linalg.inv(views.poses).astype(np.float32).astype(np.float64)
    to_table = views.camera_to_table.astype(np.float64)
    to_camera = np.linalg.inv(views.camera_to_table).astype(np.float64)
    points_m, boxes_m = np.empty_like(samples_m), np.empty((len(grids), 2, 3))
    placed = (points_m, starts, boxes_m)

    shape = (len(views.grasps), RANKS)
    rows, owners = np.full(shape, -1), np.full(shape, -1)
    outcomes, friction = np.zeros(shape, np.int64), np.full(shape, -1.0)
    distinct, tied = np.zeros(shape, bool), np.zeros(shape[0], bool)
    for v, grasps in enumerate(views.grasps):
        poses, objects = views.poses[v], owners[v]
        selection.place(samples_m, starts, poses, points_m, boxes_m)
        order = np.argsort(-grasps[:, CONFIDENCE], kind="stable")
        tied[v] = selection.select(grasps, order, *placed, rows[v], objects)
        ranked, scores = grasps[rows[v][objects >= 0]], (outcomes[v], friction[v])
        collision.collide(ranked, objects, *placed, to_table[v], to_camera[v], outcomes[v])
        for m, grid in enumerate(grids):
            contacts.hold(ranked, objects, m, poses[m], inverses[v, m], *grid, *scores)
        selection.mark_distinct(ranked, objects, friction[v], distinct[v])
    return Ranking(rows, owners, outcomes, friction, distinct, tied)
