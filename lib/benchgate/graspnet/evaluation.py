"""Scoring a dump on some scenes: in this process, on every core, or on a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from benchgate.graspnet.data import MAX_WIDTH_M, RankedScene, Ranking, Scene
from benchgate.graspnet.engines.views import Views, rank
from benchgate.graspnet.formats.dump import checked, read_view, view_path, view_sizes
from benchgate.graspnet.formats.models import read_model
from benchgate.graspnet.formats.scenes import read_poses
from benchgate.graspnet.metrics.accuracy import accuracy, successes
from benchgate.io.arrays import pack_arrays, unpack_arrays
from benchgate.model.arrays import Floats, as_array
from benchgate.model.digest import digest
from benchgate.model.errors import CrashError
from benchgate.runtime.cache import Cache
from benchgate.runtime.cluster import ClusterExecutor
from benchgate.runtime.context import Context

_KIND = "graspnet-views"
_PART_BYTES = 24 * 2**20  # of a dump; a scene of 256 views with 1,024 grasps each is one part
_IN_PROCESS_VIEWS = 512  # below this, starting a worker costs more than the work
_TIMEOUT_S = 1800.0
_ROUNDED = "some rotations were rounded, as in half precision; the official evaluator stops on them"


class _Part(NamedTuple):
    """Consecutive views of one scene, and where their files are."""

    scene: Scene
    views: range
    dump: Path
    max_width_m: float
    cache: Cache


class _Scored(NamedTuple):
    """A part's ranking, with its models' fingerprints and its objects' poses."""

    ranking: Ranking
    models: list[str]
    poses: Floats
    notes: list[str]


def view_accuracy(scene: Scene, view: int, grasps: ArrayLike) -> Floats:
    """The (50, 6) precision of (N, 17) grasps in one view, by rank and friction. Its mean is AP."""
    sound = checked(as_array(grasps, "grasps"), "grasps", MAX_WIDTH_M).grasps
    ranking = rank(_views(scene, range(view, view + 1), [sound], Cache(None)))
    return accuracy(ranking.friction[0])


def evaluate(
    scenes: Sequence[Scene], dump: Path, context: Context, max_width_m: float = MAX_WIDTH_M
) -> list[RankedScene]:
    """Rank and score the dump's grasps in each scene. A fault in any scene is an error."""
    parts = [
        _Part(scene, views, dump, max_width_m, context.cache)
        for scene in scenes
        for views in _parts(view_sizes(dump, scene))
    ]
    scored: dict[int, _Scored] = {}
    with context.progress("scoring", sum(len(part.views) for part in parts), "view") as advance:
        for index, result in _score_all(parts, context):
            if isinstance(result, CrashError):
                raise CrashError(f"{dump / parts[index].scene.name}: {result}")
            scored[index] = result
            advance(len(parts[index].views))
    ranked = []
    for scene in scenes:
        own = [scored[index] for index, part in enumerate(parts) if part.scene is scene]
        poses = np.concatenate([part.poses for part in own])
        truth = digest(own[0].models, poses, scene.cameras_digest)
        notes = sorted({note for part in own for note in part.notes})
        ranking = Ranking.joined([part.ranking for part in own])
        ranked.append(RankedScene(scene, dump, ranking, truth, notes))
    return ranked


def notes_on(scenes: Sequence[RankedScene]) -> list[str]:
    """Notes on what may make these scenes' AP mislead: empty views, ties and repeats."""
    notes = sorted({note for ranked in scenes for note in ranked.notes})
    ranking = Ranking.joined([ranked.ranking for ranked in scenes])
    views = len(ranking.rows)
    if empty := (ranking.rows[:, 0] < 0).sum():
        notes.append(f"{empty:,} of {views:,} views have no grasp, and score 0")
    if tied := ranking.tied.sum():
        notes.append(
            f"{tied:,} of {views:,} views have ties in confidence, which keep the file's order; "
            "the official evaluator's order is arbitrary, so its AP may differ"
        )
    held, distinct = successes(ranking.friction).sum(), ranking.distinct.sum()
    if held > 2 * distinct:
        notes.append(
            f"repeats inflate AP: of {held / views:.1f} successes a view, "
            f"only {distinct / views:.1f} are distinct"
        )
    return notes


def _parts(sizes: Sequence[int]) -> Iterator[range]:
    start = total = 0
    for view, size in enumerate(sizes):
        if total and total + size > _PART_BYTES:
            yield range(start, view)
            start, total = view, 0
        total += size
    yield range(start, len(sizes))


def _score_all(parts: list[_Part], context: Context) -> Iterator[tuple[int, _Scored | CrashError]]:
    executor = context.executor
    if isinstance(executor, ClusterExecutor):  # its workers share no disk, so tasks carry the data
        few_at_once = replace(executor, queued_per_thread=2)
        return few_at_once.map(partial(_score, Cache(None)), _Loading(parts), timeout_s=_TIMEOUT_S)
    if sum(len(part.views) for part in parts) <= _IN_PROCESS_VIEWS:
        return enumerate(map(_load_and_score, parts))
    return executor.map(_load_and_score, parts, timeout_s=_TIMEOUT_S)


class _Loading(Sequence[Views]):
    """The parts' data, each read only when it is about to be sent."""

    def __init__(self, parts: list[_Part]) -> None:
        self._parts = parts

    def __len__(self) -> int:
        return len(self._parts)

    def __getitem__(self, index: Any) -> Any:
        return _load(self._parts[index])


def _views(scene: Scene, views: range, grasps: list[Floats], cache: Cache) -> Views:
    models = [read_model(scene.root, number, cache) for number in scene.object_ids]
    return Views(models, read_poses(scene, views), scene.camera_to_table[views], grasps)


def _load(part: _Part) -> Views:
    read = [read_view(view_path(part.dump, part.scene, v), part.max_width_m) for v in part.views]
    views = _views(part.scene, part.views, [view.grasps for view in read], part.cache)
    return replace(views, notes=[_ROUNDED for view in read if view.rounded])


def _load_and_score(part: _Part) -> _Scored:
    return _score(part.cache, _load(part))


def _score(cache: Cache, views: Views) -> _Scored:
    key = views.key if cache.folder else ""
    if stored := cache.get(_KIND, [key]).get(key):
        ranking = Ranking(*unpack_arrays(stored))
    else:
        ranking = rank(views)
        cache.put(_KIND, {key: pack_arrays(vars(ranking).values())})
    notes = [*views.notes, *(note for model in views.models for note in model.notes)]
    return _Scored(ranking, [model.fingerprint for model in views.models], views.poses, notes)
