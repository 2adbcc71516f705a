"""The layouts file: every round's settled poses, which are the benchmark's ground truth.

A shift of a nanometre changes most piles, so a seed would give another machine other scenes.
"""

from collections.abc import Callable, Mapping, Sequence
from os.path import lexists
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict

from benchgate.grasp.clutter.data import SCALES, Kind, Layout, Placement
from benchgate.grasp.formats.urdf_links import pieces_of, read_links
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.geometry.pieces import joined
from benchgate.grasp.poses import to_matrices
from benchgate.io import documents
from benchgate.io.files import exclusively, write_atomic
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input
from benchgate.model.observation import WORKSPACE_M
from benchgate.model.wording import listing

_Row = tuple[str, float, float, float, float, float, float, float, float]


class Layouts(BaseModel):
    """`meshes` has each shape's digest. A row is a shape, a scale, x, y, z, qw, qx, qy and qz."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    format: int = documents.FORMAT
    meshes: dict[str, str]
    rounds: int
    objects_per_round: int
    scenes: dict[Kind, list[list[_Row]]] = {}


def digest_of(model: ObjectModel) -> str:
    """A digest of an object's vertices to a micrometre, whatever its mass and its file's format."""
    vertices_m = joined(pieces_of(read_links(model))).vertices_m
    return digest(np.unique(np.rint(vertices_m * 1e6).astype(np.int64), axis=0))[:12]


def kept(
    path: Path,
    wanted: Layouts,
    kind: Kind,
    bodies: Mapping[str, Body],
    make: Callable[[], Sequence[Layout]],
) -> list[Layout]:
    """The file's layouts of one kind. If it has none, they are made and saved first."""
    with exclusively(path):
        saved = documents.load(path, Layouts, "a layouts file") if lexists(path) else wanted
        if why := _difference(saved, wanted):
            remedy = "Delete it to make them again, or give this entry its own `layouts`"
            raise InputError(f"{path}: these layouts were made for {why}. {remedy}")
        if kind not in saved.scenes:
            made = [[(own.shape, own.scale, *own.pose) for own in layout] for layout in make()]
            saved.scenes = dict(sorted((saved.scenes | {kind: made}).items()))
            write_atomic(path, documents.as_text(saved.model_dump(mode="json")))
    rounds = saved.scenes[kind]
    if len(rounds) != saved.rounds:
        raise bad_input(f"{path}, {kind}", f"{len(rounds)} rounds", str(saved.rounds))
    return [
        _checked(rows, saved.objects_per_round, kind, bodies, f"{path}, {kind}, round {number}")
        for number, rows in enumerate(rounds)
    ]


def _difference(saved: Layouts, wanted: Layouts) -> str | None:
    for key in ("rounds", "objects_per_round"):
        if getattr(saved, key) != getattr(wanted, key):
            return f"{key} = {getattr(saved, key)}, and not {getattr(wanted, key)}"
    changed = _changed(saved.meshes, wanted.meshes)
    return f"other meshes: {listing(changed)}" if changed else None


def _changed(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [
        f"{name} {'is new' if name not in old else 'changed' if name in new else 'is gone'}"
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name)
    ]


def _checked(
    rows: Sequence[_Row], count: int, kind: Kind, bodies: Mapping[str, Body], where: str
) -> Layout:
    if not 0 < len(rows) <= count:
        raise bad_input(where, f"{len(rows)} objects", f"1 to {count}")
    layout, (least, most) = [Placement(row[0], row[1], row[2:]) for row in rows], SCALES[kind]
    for own in layout:
        if own.shape not in bodies:
            raise bad_input(where, f"the object {own.shape!r}", "one of the file's meshes")
        if not least <= own.scale <= most:
            raise bad_input(where, f"the scale {own.scale}", f"{least} to {most}")
        if not abs(np.linalg.norm(own.pose[3:]) - 1) < 1e-3:
            raise bad_input(where, f"the quaternion {own.pose[3:]}", "one of length 1")
        [pose] = to_matrices(np.array([own.pose]))
        centre_m = pose[:3] @ [*own.scale * bodies[own.shape].centre_m, 1]
        if not (np.abs(centre_m - WORKSPACE_M / 2) < WORKSPACE_M).all():
            raise bad_input(where, f"{own.shape} outside the workspace", "it on the table")
    return layout
