"""Trains a learned method on every recording but a case's own, once, through the cache."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.errors import UnavailableError, bad_input
from benchgate.runtime.context import Context
from benchgate.trajectory.data import Scenes
from benchgate.trajectory.datasets import PUBLISHED, is_sdd
from benchgate.trajectory.formats import DEFAULT_SAMPLES
from benchgate.trajectory.formats.raw_tracks.files import require_tracks, sequence_files
from benchgate.trajectory.formats.raw_tracks.recording import Tracks, read_tracks
from benchgate.trajectory.methods.query import Forecaster
from benchgate.trajectory.metrics.errors import length
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.settings import Settings
from benchgate.trajectory.sources.recordings import check_tracks_unit, load_tracks

TRAIN_STEPS = 2000

_ETH_UCY = [name for name in PUBLISHED if not is_sdd(name)]


def trained(joint_weight: float, scenes: SceneSet, context: Context) -> Forecaster:
    """A trained forecaster, cached under a digest of its training paths, recipe and code."""
    try:
        import torch

        from benchgate.trajectory import losses
        from benchgate.trajectory.methods import network
    except ImportError as error:
        needed = "pip install '.[torch]' in benchgate's checkout"
        raise UnavailableError(f"a learned method needs torch ({error}): {needed}") from None

    settings = scenes.settings
    if settings.format or settings.split != "test" or settings.observed_steps < 2:
        expected = "the test split of raw tracks, with two observed steps or more"
        raise bad_input(scenes.dataset, "settings that a learned method is not made for", expected)
    recordings = _training_tracks(scenes.dataset, settings)
    batches = [batch for tracks in recordings for batch in _in_metres(tracks, settings)]
    _check_unseen(batches, scenes, context)
    recipe = network.Recipe(
        joint_weight,
        settings.train_steps or TRAIN_STEPS,
        settings.seed,
        settings.samples or DEFAULT_SAMPLES,
        settings.observed_steps,
        settings.predicted_steps,
    )
    code = [Path(str(module.__file__)).read_bytes() for module in (network, losses)]
    data = [digest(batch.sizes, batch.paths) for batch in batches]
    key = digest(data, recipe, *code, str(torch.__version__))
    with context.cache.lock("forecaster", key):
        weights = context.cache.get("forecasters", [key]).get(key)
        if weights is None:
            label = f"training for {scenes.dataset}"
            with context.progress(label, recipe.train_steps, "step") as advance:
                weights = network.train([s for batch in batches for s in batch], recipe, advance)
            context.cache.put("forecasters", {key: weights})
    return network.forecaster(weights, recipe)


def _training_tracks(dataset: str, settings: Settings) -> list[Tracks]:
    """The other ETH/UCY sequences or, for other data, the other files of the folder."""
    root, tested = settings.tracks, settings.sequences(dataset)
    if root is None or root.is_file():
        raise bad_input("tracks", "one file" if root else "none", "a folder with more to train on")
    if tested[0] in _ETH_UCY:
        files = {name: require_tracks(root, name) for name in _ETH_UCY if name not in tested}
    else:
        files = {name: path for name, path in sequence_files(root).items() if name not in tested}
    if not files:
        raise bad_input(root, f"only the tracks of {dataset}", "other recordings to train on")
    every_window = settings.model_copy(update={"stride": 1, "min_agents": 1})
    return [read_tracks(path, name, every_window) for name, path in files.items()]


def _in_metres(tracks: Tracks, settings: Settings) -> Iterator[Scenes]:
    check_tracks_unit(tracks, settings)
    return (batch.in_unit(1.0) for batch in tracks.scenes(settings.units(tracks.sequence).tracks_m))


def _check_unseen(training: list[Scenes], scenes: SceneSet, context: Context) -> None:
    """Refuse a training file that holds the test set's paths under another name."""

    def moving(batch: Scenes) -> set[bytes]:
        paths = np.asarray(batch.paths)
        paths = paths[length(paths[:, -1] - paths[:, 0]) > 0.1]
        return {path.tobytes() for path in np.rint(paths * 1e3).astype(np.int64)}

    recordings = load_tracks(scenes.dataset, scenes.settings, context)
    tested = {p for t in recordings for b in _in_metres(t, scenes.settings) for p in moving(b)}
    for batch in training:
        if tested & moving(batch):
            found = f"paths of {scenes.dataset} in {batch.sequence}"
            raise bad_input(scenes.settings.tracks, found, "training data without the test set")
