"""Every estimate's errors against its instances: by image, through the cache, on the executor."""

import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchgate.io.files import read_bytes
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import CrashError, InputError, bad_input
from benchgate.model.track import Case
from benchgate.model.wording import number
from benchgate.perception.formats.maps import read_depth
from benchgate.perception.geometry.camera import Camera
from benchgate.perception.pose.data import PAIR, Body, Comparison, Poses, Shot, Targets
from benchgate.perception.pose.entry import PoseEntry
from benchgate.perception.pose.metrics.errors import Sensed, errors_of
from benchgate.runtime.cluster import ClusterExecutor
from benchgate.runtime.context import Context

_KIND = "pose-errors"
_TASK_MS = 600.0  # of work, by a rough estimate
_TIMEOUT_S = 1800.0
_DEPTH_RATIOS = 0.6, 1.5


@dataclass(frozen=True)
class _Depth:
    """A depth file. It is read as it is pickled, since a worker may share no disk."""

    path: Path
    unit_m: float | None
    delta_mm: float
    content: bytes = b""

    def __reduce__(self) -> tuple[Any, ...]:
        content = self.content or read_bytes(self.path)
        return _Depth, (self.path, self.unit_m, self.delta_mm, content)

    def read(self, camera: Camera) -> Sensed:
        if not self.content:
            return Sensed(
                1000 * read_depth(self.path, camera, self.unit_m, "z").values, self.delta_mm
            )
        with tempfile.TemporaryDirectory() as folder:
            (copy := Path(folder) / self.path.name).write_bytes(self.content)
            try:
                return replace(self, path=copy, content=b"").read(camera)
            except InputError as error:
                raise InputError(str(error).replace(str(copy), str(self.path))) from None


class _Image(NamedTuple):
    """An image's work: for each kind, its mesh and its poses (E, 4, 4) and (G, 4, 4)."""

    camera: Camera
    matrix: Floats
    add: bool
    depth: _Depth | None
    groups: Mapping[str, tuple[Body, Floats, Floats]]

    @property
    def pairs(self) -> list[int]:
        return [len(found) * len(true) for _, found, true in self.groups.values()]

    @property
    def key(self) -> str:
        parts: list[object] = [
            x for body, *poses in self.groups.values() for x in (body.fingerprint, *poses)
        ]
        if depth := self.depth:
            parts += [read_bytes(depth.path), depth.unit_m, depth.delta_mm]
        return digest(_code(), self.matrix, self.camera.shape, self.add, *parts)


def compare(case: Case[PoseEntry], context: Context, targets: Targets, poses: Poses) -> Comparison:
    images = {shot.frame.id: _work(case.entry, targets, poses, shot) for shot in targets.shots}
    keys = {name: image.key if context.cache.folder else name for name, image in images.items()}
    known = context.cache.get(_KIND, keys.values())
    parts = [*_parts({key: images[name] for name, key in keys.items() if key not in known})]
    with (
        context.progress("comparing poses", sum(map(len, parts)), "image") as advance,
        closing(_results([[*part.values()] for part in parts], context)) as results,
    ):
        for index, result in results:
            if isinstance(result, CrashError):
                raise result
            known |= (entries := dict(zip(parts[index], result, strict=True)))
            context.cache.put(_KIND, entries)
            advance(len(entries))

    errors, ratios = {}, []
    for name, image in images.items():
        ratios.append(np.frombuffer(known[keys[name]], "<f8", 1)[0])
        listed = np.split(np.frombuffer(known[keys[name]][8:], PAIR), np.cumsum(image.pairs))
        for (kind, (_, found, true)), own in zip(image.groups.items(), listed, strict=False):
            errors[name, kind] = own.reshape(len(found), len(true))
    return Comparison(errors, _depth_notes(np.array(ratios)))


def _work(entry: PoseEntry, targets: Targets, poses: Poses, shot: Shot) -> _Image:
    groups = {
        kind: (targets.bodies[kind], poses.of(shot, kind).poses, own.poses)
        for kind, own in shot.instances.items()
    }
    depth, frame = None, shot.frame
    if "vsd" in entry.measured and groups:
        recording, where = frame.true_depth or frame.sensor_depth, f"image {frame.id}"
        without = 'for VSD; or leave that out: errors = ["mssd", "mspd", "add"]'
        if not (recording and recording.path.exists()):
            raise bad_input(recording.path if recording else where, "no depth", f"a map, {without}")
        if shot.camera.lens:
            raise bad_input(where, "a lens with distortion", f"a pinhole, {without}")
        if targets.dataset.has.scenes and recording.unit_m is None:
            raise bad_input(where, "no depth_scale in scene_camera.json", f"one, {without}")
        depth = _Depth(*recording, entry.vsd_delta_mm)
    return _Image(shot.camera, shot.matrix, "add" in entry.measured, depth, groups)


def _parts(images: Mapping[str, _Image]) -> Iterator[dict[str, _Image]]:
    part, total_ms = {}, 0.0
    for key, image in images.items():
        part[key], draws = image, image.depth is not None
        total_ms += 5 * draws + sum(image.pairs) * (0.2 + image.add + draws)
        if total_ms > _TASK_MS:
            yield part
            part, total_ms = {}, 0.0
    if part:
        yield part


def _results(
    tasks: Sequence[list[_Image]], context: Context
) -> Generator[tuple[int, list[bytes] | CrashError], None, None]:
    executor = context.executor
    if isinstance(executor, ClusterExecutor):
        executor = replace(executor, queued_per_thread=2)
    elif len(tasks) <= 2:  # less work than starting a worker
        yield from enumerate(map(_perform, tasks))
        return
    yield from executor.map(_perform, tasks, timeout_s=_TIMEOUT_S)


def _perform(images: list[_Image]) -> list[bytes]:
    """For each image, how its depth compares with the labels', and then its errors."""
    results = []
    for camera, matrix, add, depth, groups in images:
        sensed = depth.read(camera) if depth else None
        ratio = _depth_ratio(sensed.depth_mm, matrix, groups) if sensed else np.nan
        errors = (errors_of(*group, matrix, add, sensed) for group in groups.values())
        results.append(b"".join(one.tobytes() for one in (np.array(ratio, "<f8"), *errors)))
    return results


def _depth_ratio(
    depth_mm: Floats, matrix: Floats, groups: Mapping[str, tuple[Body, Floats, Floats]]
) -> float:
    """The map's median depth at the instances' centres, as a multiple of the centres' own."""
    seen = np.concatenate([true[:, :3] @ body.centre for body, _, true in groups.values()])
    pixels = (seen @ matrix.T)[:, 1::-1] / seen[:, 2:]
    rows, columns = pixels.clip(0, np.subtract(depth_mm.shape, 1)).astype(int).T
    ratios = depth_mm[rows, columns] / seen[:, 2]
    return float(np.nanmedian(ratios)) if np.isfinite(ratios).any() else np.inf


def _depth_notes(ratios: Floats) -> list[str]:
    """A note if the maps do not show the objects where the labels have them. NaN is no map."""
    ratio = float(np.nanmedian(ratios)) if not np.isnan(ratios).all() else 1.0
    if _DEPTH_RATIOS[0] < ratio < _DEPTH_RATIOS[1]:
        return []
    if np.isinf(ratio):
        return ["the depth maps mostly have holes at the objects, which VSD takes as visible"]
    found = f"the depth maps are {number(ratio, 2)} times as deep as the labels"
    return [f"{found}, which misleads VSD: check depth_scale, or a manifest's map_unit_m"]


@cache
def _code() -> str:
    own = Path(__file__)
    sources = [own, *sorted(own.parent.glob("metrics/*.py")), own.parents[1] / "formats/maps.py"]
    return digest(*(path.read_bytes() for path in sources))
