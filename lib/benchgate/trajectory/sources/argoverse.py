"""The scenarios of an Argoverse 2 split, alone or with a submission's forecasts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.runtime.progress import Progress
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.entry import Settings
from benchgate.trajectory.formats import DEFAULT_SAMPLES, Request, av2
from benchgate.trajectory.formats.archives import Spool
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.sources.recordings import in_batches


def usual_samples(settings: Settings) -> int:
    """How many samples to ask of a method."""
    return av2.MOST_MODES if settings.format == "av2" else DEFAULT_SAMPLES


def true_scenes(scenes: SceneSet, files: dict[str, Path] | None = None) -> Iterator[Scenes]:
    """Each scenario's scored tracks. They are counted at once, and fingerprinted as they come."""
    files = files or _files(scenes)
    scenes.count = len(files)

    def stream() -> Iterator[Scenes]:
        for name, path in files.items():
            scene = av2.read_scenario(path, name, str(scenes.settings.task))
            names = " ".join([scenes.fingerprint, name, *scene.agents]).encode()
            scenes.fingerprint = digest(
                names, np.rint(scene.truth * 1e4).astype(np.int64).tobytes()
            )
            yield scene

    return stream()


@contextmanager
def submitted_scenes(
    path: Path, split: str, settings: Settings, progress: Progress
) -> Iterator[SceneSet]:
    """The submission must have every scenario of the split, and no other."""
    if settings.axes:
        raise bad_input("axes", "a submission", "arrays whose order it could declare")
    scenes, spool = SceneSet(split, settings, saved=True), Spool()
    with spool.file:
        files, submission = _files(scenes), av2.Submission(path, spool)
        if absent := sorted(files.keys() - submission.rows.keys()):
            found = f"no forecast for {len(absent):,} scenario(s): {listing(absent, 3)}"
            raise bad_input(path, found, f"all {len(files):,} of {split}")
        if extra := sorted(submission.rows.keys() - files.keys()):
            found = f"{len(extra):,} scenario(s) that the tracks do not have: {listing(extra, 3)}"
            raise bad_input(path, found, f"only the {len(files):,} of {split}")
        count, truths = settings.samples or submission.most_modes, true_scenes(scenes, files)
        if count > submission.most_modes:
            raise bad_input(path, f"{submission.most_modes} modes", f"the {count} asked for")
        if unused := submission.unused_columns:
            scenes.notes += [f"These columns of {path.name} are not used: {listing(unused, 12)}."]

        def stream() -> Iterator[Scenes]:
            yield from (_with_modes(scene, submission, count) for scene in truths)
            if spare := submission.unscored_tracks:
                scenes.left_out["tracks that the task does not score"] += spare
                scenes.notes += [
                    f"Left out: {spare:,} track(s) that {settings.task} does not score."
                ]

        scenes.stream = in_batches(scenes, [stream()], Request(settings.predicted_steps), progress)
        yield scenes


def _with_modes(scene: Scenes, submission: av2.Submission, count: int) -> Scenes:
    samples, probabilities = submission.modes(scene.id, scene.agents)
    if (spare := count - len(samples)) > 0:
        # A repeat of the first mode, with no probability, is never the best or the likeliest.
        samples = np.concatenate([samples, samples[[0] * spare]])
        probabilities = np.pad(probabilities, [(0, 0), (0, spare)])
    shared = probabilities[[0] * len(probabilities)]
    return replace(scene, samples=samples, probabilities=shared).first(count)


def _files(scenes: SceneSet) -> dict[str, Path]:
    assert scenes.settings.tracks is not None
    return av2.scenario_files(scenes.settings.tracks, scenes.dataset)
