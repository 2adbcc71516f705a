"""Where a case's scenes come from: saved predictions, or a method that is run on the truth."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchgate.model.errors import bad_input
from benchgate.runtime.context import Context
from benchgate.trajectory.entry import Settings
from benchgate.trajectory.formats.discovery import PredictionSet
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.sources.argoverse import submitted_scenes
from benchgate.trajectory.sources.saved import read_scenes


@contextmanager
def saved_scenes(
    path: Path, dataset: str, settings: Settings, context: Context
) -> Iterator[SceneSet]:
    """The scenes of the predictions at `path`, which can be read until the block ends."""
    if settings.train_steps:
        raise bad_input("train_steps", "saved predictions", "a learned method to train")
    if settings.format == "av2":
        with submitted_scenes(path, dataset, settings, context.progress) as scenes:
            yield scenes
    elif path.suffix == ".parquet":
        raise bad_input(path, "a parquet file", 'format = "av2" and a task, for a submission')
    else:
        with PredictionSet(path, settings.axes) as predictions:
            yield read_scenes(predictions, dataset, settings, context.progress, context=context)
