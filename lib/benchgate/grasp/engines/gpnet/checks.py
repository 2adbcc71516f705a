"""Checks for the objects to which GPNet's protocol would give a wrong status in silence."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from benchgate.grasp.formats.urdf_links import Link, pieces_of, read_links
from benchgate.grasp.geometry.gripper import Gripper
from benchgate.grasp.geometry.objects import Body, ObjectModel, bounds_m
from benchgate.grasp.geometry.pieces import Piece, joined, survey
from benchgate.grasp.poses import axes_of
from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError

ADVICE = 'Use engine = "mujoco", --engine mujoco, or physics=Physics() in Python'

_OFF_GROUND_M = 0.005
_DENT_M = 0.0005
_LOOKS = 50
# The closed pads stay 2 mm apart, and must press 3 mm into a part before they lift it.
_THINNEST_M = 0.008
# GPNet wants a thousandth of the real mass. A mass is taken for the real one if a thousand times it
# would be denser than any metal, or both denser than stone and too heavy for a hand.
_DENSEST_KG_M3 = 25.0
_HEAVIEST_KG, _STONE_KG_M3 = 0.02, 3.0


@lru_cache(maxsize=256)
def inspect(model: ObjectModel) -> Body | InputError:
    try:
        return _inspect(model)
    except InputError as error:
        return error


def hulls(pieces: Sequence[Piece]) -> list[Piece]:
    """The pieces as pybullet collides with them: each with its concavities filled in."""
    dented = survey(pieces).dents_m > _DENT_M
    return [piece.hull() if own else piece for piece, own in zip(pieces, dented, strict=True)]


def thin_parts(body: Body, gripper: Gripper, untouched: Floats) -> list[str]:
    """A warning if some of the (N, 7) "untouched" grasps have a thin part between their pads."""
    if not len(untouched):
        return []
    untouched = untouched[:: len(untouched) // _LOOKS + 1]
    axes, (_, width_m, length_m) = axes_of(untouched), gripper.pad_size_m
    grid_m = [(0, y * width_m, z * length_m) for y in (-0.4, 0, 0.4) for z in (-0.4, -0.2, 0, 0.3)]
    origins_m = (untouched[:, None, :3] + grid_m @ axes).reshape(-1, 3)
    closing, half_m = np.repeat(axes[:, 0], len(grid_m), axis=0), gripper.opening_m / 2
    first_m, last_m = np.full(len(closing), np.inf), np.full(len(closing), -np.inf)
    for piece in body.pieces:
        enter_m, leave_m, *_ = piece.crossing(origins_m, closing)
        between = (enter_m < half_m) & (leave_m > -half_m)
        first_m = np.where(between, np.minimum(first_m, enter_m), first_m)
        last_m = np.where(between, np.maximum(last_m, leave_m), last_m)
    spans_m = (last_m - first_m).reshape(len(untouched), -1).max(axis=1)
    if not len(thin_m := spans_m[(spans_m > 0) & (spans_m < _THINNEST_M)]):
        return []
    return [
        f"grasps that count as untouched have a part {1000 * thin_m.max():.2g} mm thick or "
        f"less between the pads, too thin for GPNet's engine to grip. {ADVICE}"
    ]


def _inspect(model: ObjectModel) -> Body:
    def refusal(cause: str) -> InputError:
        return InputError(f"{model.source}: GPNet's engine cannot judge {cause}. {ADVICE}")

    if model.made_from == "mesh":
        raise refusal("a mesh that has no URDF")
    for name, content in model.meshes:
        if name.endswith((".ply", ".off", ".glb")):
            raise refusal(f"its {name[-3:].upper()} mesh, which pybullet cannot load")
        faces = int.from_bytes(content[80:84], "little")
        if name.endswith(".stl") and len(content) != 84 + 50 * faces:
            raise refusal("an STL file that is text or cut short: pybullet loads binary STL only")
    if not all(name.endswith((".obj", ".stl")) for name, _ in model.meshes):
        note = "its mesh is neither OBJ nor STL, so its place, mass and shape were not checked"
        return Body(model, model.fingerprint, [], [note])

    links = read_links(model)
    pieces = pieces_of(links)
    lowest_m, measures = bounds_m(joined(pieces).vertices_m, model.source)[0, 2], survey(pieces)
    if cause := _unfit(model, links, lowest_m, measures.volumes_m3.sum()):
        raise refusal(cause)
    notes = []
    if dented := int((measures.dents_m > _DENT_M).sum()):
        notes.append(f"GPNet's engine fills in {dented} concave piece(s) of it. {ADVICE}")
    if lowest_m > _OFF_GROUND_M:
        notes.append(f"it starts {1000 * lowest_m:.0f} mm above the ground, and falls. {ADVICE}")
    return Body(model, model.fingerprint, hulls(pieces) if dented else pieces, notes)


def _unfit(model: ObjectModel, links: Sequence[Link], lowest_m: float, volume_m3: float) -> str:
    if not links[0].shapes:
        return f"an empty root link, {links[0].name!r}: only the root is given friction and a mass"
    if bare := [link.name for link in links if link.mass is None]:
        return f"the link {bare[0]!r}, which has no inertial: pybullet would give it 1 kg"
    if not (links[0].mass or 0) > 0:
        return "an object without mass, which pybullet fixes in place"
    if lowest_m < -_OFF_GROUND_M:
        return f"an object that starts {-1000 * lowest_m:.0f} mm inside the ground, which is z = 0"
    mass = sum(link.mass or 0 for link in links)
    density = mass / max(volume_m3, 1e-12)
    too_dense = density > _DENSEST_KG_M3 and model.made_from == "urdf"
    if too_dense or (mass > _HEAVIEST_KG and density > _STONE_KG_M3):
        return f"a real mass: its gripper needs a thousandth of it in the URDF, and found {mass:g}"
    return ""
