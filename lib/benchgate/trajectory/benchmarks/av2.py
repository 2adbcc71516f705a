"""Argoverse 2 motion forecasting: a split's scenarios, alone or with a submission's forecasts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.measurement import Aside
from benchgate.model.wording import listing
from benchgate.runtime.context import Context
from benchgate.trajectory.benchmarks.record import Benchmark, check_cover
from benchgate.trajectory.data import Findings, Part, Scenes
from benchgate.trajectory.formats import av2
from benchgate.trajectory.metrics import METRICS
from benchgate.trajectory.metrics.scores import Scores
from benchgate.trajectory.metrics.scoring import ACTOR_DISTANCE_M, score_scenes
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.settings import RECORDING_KEYS, Settings

# The radius and the kernel density are made for pedestrians, and modes are not random draws.
_NOT_MEASURED = ("collision_rate", "truth_collision", "kde", "mean_", "max_", "sgan_")


def _files(split: str, settings: Settings) -> dict[str, Path]:
    root, parts = Path(str(settings.tracks)), settings.sequences(split)
    return {name: path for part in parts for name, path in av2.scenario_files(root, part).items()}


def _true_scenes(split: str, settings: Settings, context: Context) -> SceneSet:
    files = _files(split, settings)
    return SceneSet(split, settings, count=len(files), stream=_read(files, settings, context))


def _read(files: dict[str, Path], settings: Settings, context: Context) -> Iterator[Part]:
    fingerprint = ""
    for name, path in files.items():
        scene = context.once(partial(av2.read_scenario, path, name, str(settings.task)), path)
        names = " ".join([fingerprint, name, *scene.agents]).encode()
        fingerprint = digest(names, np.rint(scene.truth * 1e4).astype(np.int64).tobytes())
        yield scene
    yield Findings(fingerprint=fingerprint)


def _submitted_scenes(path: Path, split: str, settings: Settings, context: Context) -> SceneSet:
    """The scenarios with a submission's forecasts. It must have every one, and no other."""
    if settings.axes:
        raise bad_input("axes", "a submission", "arrays whose order it could declare")
    files, submission = _files(split, settings), av2.Submission(path)
    check_cover(path, submission.rows, files, "scenario", split)
    count = settings.samples or submission.most_modes
    if count > submission.most_modes:
        raise bad_input(path, f"{submission.most_modes} modes", f"the {count} asked for")

    def stream() -> Iterator[Part]:
        if unused := listing(submission.unused_columns, 12):
            yield Findings(notes=[Aside(f"These columns of {path.name} are not used: {unused}.")])
        spare = submission.track_count
        for part in _read(files, settings, context):
            if isinstance(part, Scenes):
                part, spare = _with_modes(part, submission, count), spare - len(part.agents)
            yield part
        if spare:
            note = Aside(f"Left out: {spare:,} track(s) that {settings.task} does not score.")
            yield Findings(notes=[note], left_out={"tracks that the task does not score": spare})

    scenes = SceneSet(split, settings, saved=True, count=len(files), stream=stream())
    return scenes.in_batches(context.progress)


def _with_modes(scene: Scenes, submission: av2.Submission, count: int) -> Scenes:
    samples, probabilities = submission.modes(scene.id, scene.agents)
    if (spare := count - len(samples)) > 0:
        # A repeat of the first mode, with no probability, is never the best or the likeliest.
        samples = np.concatenate([samples, samples[[0] * spare]])
        probabilities = np.pad(probabilities, [(0, 0), (0, spare)])
    shared = probabilities[[0] * len(probabilities)]
    return replace(scene, samples=samples, probabilities=shared).first(count)


def _score(scenes: Scenes, *how: Any) -> Scores:
    """The usual metrics, with a method's only sample taken as certain."""
    if scenes.probabilities is None and len(scenes.samples) == 1:
        scenes = replace(scenes, probabilities=np.ones((len(scenes.agents), 1)))
    return score_scenes(scenes, *how)


AV2 = Benchmark(
    truth=_true_scenes,
    saved=_submitted_scenes,
    window={"observed_steps": av2.OBSERVED_STEPS, "predicted_steps": av2.PREDICTED_STEPS},
    needed_keys=["tracks"],
    unused_keys=RECORDING_KEYS,
    samples=av2.MOST_MODES,
    metrics=[name for name in METRICS if not name.startswith(_NOT_MEASURED)],
    groups=lambda scenes: {},
    score=_score,
    headlines={"single_agent": "min_jade", "multi_world": "min_jade"},
    held=["brier_min_jfde"],  # the leaderboard ranks by it, and JADE cannot see probabilities
    noun="scenario",
    overlapping=False,
    radius_m=ACTOR_DISTANCE_M / 2,
)
