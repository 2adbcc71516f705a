"""TrajNet++: the scenes of its files, each with the forecasts of its primary pedestrian."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from benchgate.model.arrays import Bools, Floats
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.measurement import Aside
from benchgate.model.wording import listing
from benchgate.runtime.context import Context
from benchgate.trajectory.benchmarks.record import Benchmark, check_cover
from benchgate.trajectory.data import Findings, Part, Scenes
from benchgate.trajectory.evaluation import Whole
from benchgate.trajectory.formats import trajnetpp as files
from benchgate.trajectory.metrics import trajnetpp as metrics
from benchgate.trajectory.metrics.errors import length
from benchgate.trajectory.metrics.scores import Groups, Scores
from benchgate.trajectory.metrics.scoring import score_scenes
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.settings import RECORDING_KEYS, Settings

# A forecast whose step is this much longer than the last observed one is put out of the way.
_LEAP_M = 10.0


@dataclass(frozen=True, kw_only=True)
class Primaries(Scenes):
    """Scenes with their primary as the one agent, its (A, 8) types and sub-types, and its (A, 2)
    Col-I and Col-II. Col-I is NaN if the neighbours' forecasts do not allow it."""

    BY_AGENT: ClassVar = [*Scenes.BY_AGENT, "types", "collisions"]

    types: Bools
    collisions: Floats


@dataclass(frozen=True, kw_only=True)
class _Scores(Scores):
    skipped_steps: int


def _saved_scenes(root: Path, dataset: str, settings: Settings, context: Context) -> SceneSet:
    names = settings.sequences(dataset)
    if files.COLLISION_TEST in names and names[1:]:
        raise bad_input(
            dataset, f"{files.COLLISION_TEST} among other files", "it as a case of its own"
        )
    truths = {name: files.Truths(files.file_of(Path(str(settings.tracks)), name)) for name in names}

    def stream() -> Iterator[Part]:
        fingerprint = ""
        for name, truth in truths.items():
            forecasts, faults = files.Forecasts(files.file_of(root, name)), list[str]()
            check_cover(
                forecasts.path, forecasts.by_scene, [s.id for s in truth.scenes], "scene", name
            )
            for true in truth.cut(settings.observed_steps, settings.predicted_steps):
                fingerprint = digest(
                    fingerprint, name, true.scene.id, true.primary, *true.neighbours
                )
                yield from _scene(name, true, forecasts, settings, faults)
            if faults:
                count = f"{len(faults):,} of {len(truth.scenes):,} scenes of {name}"
                yield Findings(notes=[f"Col-I is not measured, because of {count}: {faults[0]}."])
        yield Findings(fingerprint=fingerprint)

    count = sum(len(truth.scenes) for truth in truths.values())
    scenes = SceneSet(dataset, settings, saved=True, count=count, stream=stream())
    return scenes.in_batches(context.progress)


def _scene(
    name: str, true: files.Truth, forecasts: files.Forecasts, settings: Settings, faults: list[str]
) -> Iterator[Part]:
    """One scene. If it has no Col-I, the reason is added to `faults`."""
    past, (_, positions, there) = settings.observed_steps, true.neighbours
    modes, others = forecasts.of(true.scene, true.frames[past:])
    if len(modes) > metrics.KDE_MODES:
        yield Findings(notes=[Aside(f"Only the first {metrics.KDE_MODES} modes are scored.")])
    col_1: float = metrics.collides(modes[0], others.positions, others.there, settings.radius_m)
    col_2 = metrics.collides(modes[0], positions[:, past:], there[:, past:], settings.radius_m)
    if fault := _neighbours_fault(true.neighbours, others, past):
        col_1 = np.nan
        faults.append(f"scene {true.scene.id} has {fault}")
    yield Primaries.one(
        f"{name}/{true.scene.id}",
        np.array([true.scene.p]),
        modes[: metrics.KDE_MODES, None],
        true.primary[None, past:],
        true.primary[None],
        joint=False,
        types=np.array([true.scene.types()]),
        collisions=np.array([[col_1, col_2]], dtype=float),
    )


def _neighbours_fault(true: files.Paths, forecast: files.Paths, past: int) -> str | None:
    """Why the forecasts do not cover the neighbours. One that was not in view may be NaN."""
    if not np.array_equal(true.ids, forecast.ids):
        if len(absent := np.setdiff1d(true.ids, forecast.ids)):
            return f"no forecast for the neighbour {listing(absent)}"
        return (
            f"a forecast for {listing(np.setdiff1d(forecast.ids, true.ids))}, who is no neighbour"
        )
    last = true.positions[:, :past][:, -2:]
    steps_m = length(np.diff(forecast.positions, axis=1, prepend=last[:, -1:]))
    limits_m = _LEAP_M + length(last[:, -1] - last[:, 0])  # NaN for one that is not in view
    if len(lost := true.ids[~np.isnan(limits_m) & ~(steps_m.max(axis=1) <= limits_m)]):
        return f"NaN, a gap or a leap of {_LEAP_M:g} m for the neighbour {listing(lost)}"
    return None


def _types(scenes: Any) -> Groups:
    names = chain(files.TYPES, files.SUB_TYPES)
    return {("type", name): flags for name, flags in zip(names, scenes.types.T, strict=True)}


def _score(scenes: Primaries, radius_m: float, miss_m: float, groups: Groups, *_: Any) -> Scores:
    """Each metric that every scene of the batch has, in each group that a scene is in."""
    found, skipped = metrics.mode_errors(scenes.samples, scenes.truth), 0
    found["col_1"], found["col_2"] = scenes.collisions.T
    if len(scenes.samples) >= metrics.KDE_MODES:
        densities = np.ma.masked_invalid(metrics.log_densities(scenes.samples, scenes.truth))
        found["log_likelihood"] = densities.mean(axis=1).filled(np.nan)
        skipped = int(densities.size - densities.count())
    usual = score_scenes(scenes, radius_m, miss_m, groups, ())
    values = {
        name: np.where(usual.members, by_scene[:, None], np.nan)
        for name, by_scene in found.items()
        if not np.isnan(by_scene).any()
    }
    return _Scores(**vars(replace(usual, values=values)), skipped_steps=skipped)


def _notes(parts: Sequence[Any], ids: Sequence[str]) -> Whole:
    if not (skipped := sum(part.skipped_steps for part in parts)):
        return Whole()
    lost = any("log_likelihood" not in part.values for part in parts)
    outcome = "is not measured, as some scene has only such steps" if lost else "skips them"
    return Whole(
        notes=[f"At {skipped:,} step(s) the modes lie on one line. log_likelihood {outcome}."]
    )


TRAJNETPP = Benchmark(
    saved=_saved_scenes,
    defaults={"observed_steps": files.OBSERVED_STEPS},
    needed_keys=["tracks"],
    unused_keys=RECORDING_KEYS - {"radius_m"} | {"samples", "axes", "miss_threshold_m", "horizons"},
    groups=_types,
    score=_score,
    pool=_notes,
    headlines={None: "ade"},
    labels={
        "interacting": "TrajNet++ scenes whose primary has someone ahead, or is in a group.",
        "non_interacting": "TrajNet++ scenes that are not static, linear or interacting.",
        "leader_follower": "Interacting scenes with a neighbour ahead who goes the same way.",
        "collision_avoidance": "Interacting scenes with a neighbour ahead who comes the other way.",
        "other": "Interacting scenes of no other sub-type.",
    },
)
