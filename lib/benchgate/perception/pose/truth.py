"""What a case is to find: the targets of a BOP dataset, or a manifest's labels."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.model.measurement import Aside
from benchgate.model.wording import number
from benchgate.perception.data import Dataset, Frame, Label
from benchgate.perception.formats.bop import BOP_HAS
from benchgate.perception.formats.bop_layout import (
    LEAST_VISIBLE,
    Listed,
    list_scenes,
    models_folder,
    read_part,
)
from benchgate.perception.formats.images import image_size
from benchgate.perception.formats.manifest import read_manifest
from benchgate.perception.geometry.shapes import rotation_of
from benchgate.perception.pose.bodies import ModelInfo, bop_body, described_body
from benchgate.perception.pose.data import Body, Instances, Shot, Targets
from benchgate.perception.pose.entry import PoseEntry
from benchgate.perception.pose.metrics.symmetry import rigid

_USUAL_SIZE = 640, 480


class _Size(BaseModel):
    width: Annotated[int, Field(ge=8)]
    height: Annotated[int, Field(ge=8)]


def read_targets(entry: PoseEntry) -> Targets:
    if entry.bop:
        targets = _of_bop(entry.bop, entry)
    else:
        assert entry.manifest is not None
        targets = _of_manifest(entry.manifest, entry)
    if not any(any(own.counted) for *_, own in targets.groups()):
        raise bad_input(targets.dataset.path, "no instance to find", "one in a selected image")
    return targets


def _of_bop(root: Path, entry: PoseEntry) -> Targets:
    years = ("24", "19") if entry.detects else ("19", "24")
    models = models_folder(root, ("models_eval", "models", "models_cad"))
    scenes = list_scenes(root, entry.split, entry.scenes, entry.frames, years)
    infos = read_part(models / "models_info.json", dict[int, ModelInfo])
    kinds = {str(thing): str(thing) for thing in sorted(infos)}
    _refuse_unknown(entry.objects or (), kinds, root)
    shots, notes = list[Shot](), list[str]()
    for scene in scenes:
        size = _size(root, scene[0], notes)
        for image in scene:
            own = {k: v for k, v in _instances(image, entry) if k in (entry.objects or [k])}
            shots.append(Shot(image.frame(image.camera(size), {}), own, image.turn))
    present = sorted({kind for shot in shots for kind in shot.instances}, key=int)
    bodies = {kind: bop_body(models, kind, infos) for kind in present}
    if models.name != "models_eval":
        notes.append(Aside(f"the meshes are those of {models.name}, as there is no models_eval"))
    frames = [shot.frame for shot in shots]
    dataset = Dataset(root, BOP_HAS, kinds, frames, {int(kind): kind for kind in kinds})
    return Targets(dataset, shots, bodies, [*dict.fromkeys(notes)])


def _size(root: Path, image: Listed, notes: list[str]) -> tuple[int, int]:
    """A scene's width and height: an image's, the stated one or, if its camera fits, the usual."""
    for path in (image.picture, image.depth):
        with suppress(InputError):
            return image_size(path)
    sensor = image.folder.parent.name.partition("_")[2]
    for path in (root / f"camera_{sensor}.json", root / "camera.json"):
        if path.exists():
            stated = read_part(path, _Size)
            return stated.width, stated.height
    camera = image.camera(_USUAL_SIZE)
    if max(abs(2 * camera.cx / camera.width - 1), abs(2 * camera.cy / camera.height - 1)) > 0.1:
        raise bad_input(root, "no image", "one, or a camera.json with `width` and `height`")
    notes.append("with no image or camera.json, the size that scales MSPD is taken as 640×480")
    return _USUAL_SIZE


def _instances(image: Listed, entry: PoseEntry) -> Iterator[tuple[str, Instances]]:
    """Each kind's instances: all of them for detection, or else as many as are wanted."""
    names, shares = image.names, [one.visib_fract for one in image.shown]
    by_thing: dict[int, list[int]] = {thing: [] for thing in image.wanted if thing is not None}
    for index, one in enumerate(image.instances):
        by_thing.setdefault(one.obj_id, []).append(index)
    for thing, own in sorted(by_thing.items()):
        counted = [index for index in own if shares[index] >= LEAST_VISIBLE]
        if not entry.detects:
            if (count := image.wanted.get(thing, None if None in image.wanted else 0)) is not None:
                if count > len(own):
                    found = f"{len(own)} of object {thing}"
                    raise bad_input(image.where, found, f"{count}, as the file of targets says")
                counted = sorted(sorted(own, key=lambda index: -shares[index])[:count])
            own = counted
        for index in counted:
            image.check(image.instances[index])
        if listed := [image.instances[index] for index in own]:
            poses = rigid([x.cam_R_m2c for x in listed], [x.cam_t_m2c for x in listed])
            yield str(thing), Instances([names[i] for i in own], poses, [i in counted for i in own])


def _of_manifest(path: Path, entry: PoseEntry) -> Targets:
    dataset, notes = read_manifest(path), list[str]()
    for name in entry.objects or [None]:
        frames = dataset.select(entry.frames, name).searched
    described = {dataset.kinds[name]: one for name, one in (entry.objects or {}).items()}
    for name, one in (entry.objects or {}).items():
        if one != described[kind := dataset.kinds[name]]:
            raise bad_input(path, f"two shapes for the prompt {kind!r}", "one, as they look alike")
    described = {"": entry.object} if entry.object else described
    bodies = {kind: described_body(one) for kind, one in described.items()}
    for kind, body in bodies.items():
        apart_mm, mesh = np.linalg.norm(body.centre[:3]), described[kind].mesh
        if mesh and apart_mm > 0.01 * body.diameter_mm:
            notes.append(
                f"{mesh.name}: gt_xyz is the middle of its box, and an "
                f"estimate's t is its origin, {number(float(apart_mm), 3)} mm from there"
            )
    shots = [_shot(frame, bodies, path) for frame in frames]
    return Targets(dataset, shots, bodies, [*dataset.notes, *notes])


def _shot(frame: Frame, bodies: dict[str, Body], path: Path) -> Shot:
    shot, instances = Shot(frame, {}), {}
    for kind, body in bodies.items():
        if labels := frame.instances(kind):
            turns = np.array([_rotation(label, f"{path}, {frame.id}") for label in labels])
            origins_mm = 1000 * np.array([x.centre_m for x in labels]) - turns @ body.centre[:3]
            poses = shot.world_to_camera @ rigid(turns, origins_mm)
            names = [label.name or "object" for label in labels]
            instances[kind] = Instances(names, poses, [True] * len(labels))
    return replace(shot, instances=instances)


def _rotation(label: Label, where: str) -> Floats:
    if label.rotation is not None:
        return label.rotation
    if label.yaw_deg is None:
        raise bad_input(where, "a label with no orientation", "`gt_rotation` or `gt_yaw_deg`")
    return rotation_of(np.radians(label.yaw_deg))


def _refuse_unknown(names: Collection[str], known: Collection[str], where: Path) -> None:
    if unknown := sorted(set(names) - set(known)):
        raise InputError(f"{where}: no object {unknown[0]!r}; {suggest(unknown[0], known)}")
