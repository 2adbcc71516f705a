"""A dataset's scenes with one method's forecasts: read and verified, or forecast on the spot."""

import pickle
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from benchgate.io.files import write_atomic
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.runtime.progress import Progress
from benchgate.trajectory.data import Scenes, batched
from benchgate.trajectory.datasets import sequences_of
from benchgate.trajectory.entry import Settings
from benchgate.trajectory.formats import DEFAULT_SAMPLES, Reader, Request
from benchgate.trajectory.formats.discovery import PredictionSet
from benchgate.trajectory.formats.tracks import Tracks, require_tracks
from benchgate.trajectory.methods import GROUND_TRUTH, Method, forecaster
from benchgate.trajectory.methods.query import Forecaster, Query
from benchgate.trajectory.verification.coordinates import Aligner
from benchgate.trajectory.verification.numbering import OTHER_ETH, match_numbering
from benchgate.trajectory.verification.units import UnitCheck

_BATCHES_IN_MEMORY = 8


@dataclass
class SceneSet:
    """The scenes of one dataset, in time order. Iterating gives each as a `Scenes` of its own.

    They are read as they are consumed, and only once unless they are kept. `notes`, `fingerprint`
    and `shared_frame`, which says that a scene's agents share their axes, are complete after that.
    """

    dataset: str
    settings: Settings = field(repr=False)
    count: int = 0
    notes: list[str] = field(default_factory=list)
    fingerprint: str = ""
    shared_frame: bool = True
    stream: Iterable[Scenes | Path] = field(default=(), repr=False)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Scenes]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[Scenes]:
        for batch in self.stream:
            yield pickle.loads(batch.read_bytes()) if isinstance(batch, Path) else batch

    def keep(self, folder: Path | None) -> "SceneSet":
        """Read everything now. Past about 20 MB, scenes wait in a private `folder`, if given."""
        kept: list[Scenes | Path] = []
        for batch in self.batches():
            kept.append(batch)
            if folder and len(kept) > _BATCHES_IN_MEMORY:
                kept[-1] = path = folder / f"scenes-{uuid.uuid4().hex}.pickle"
                write_atomic(path, pickle.dumps(batch, protocol=5), durable=False)
        return replace(self, stream=kept)


def read_scenes(
    predictions: PredictionSet,
    dataset: str,
    settings: Settings,
    progress: Progress,
    *,
    past: bool = True,
    truth_only: bool = False,
) -> SceneSet:
    """Every sequence's list of scenes is checked before any scene is read."""
    scenes = SceneSet(dataset, settings)
    observed_steps = settings.observed_steps if past and settings.tracks is None else None
    request = Request(settings.predicted_steps, observed_steps, settings.samples, truth_only)
    tracks = _checked_tracks(scenes) if settings.tracks else {}
    streams = []
    for sequence, reader, frames in _readers(predictions, scenes, tracks):
        if raw := tracks.get(sequence):
            frames, note = match_numbering(reader, frames, raw, settings.min_agents)
            places = [reader.place_of(sequence, frame) for frame in frames]
            written = zip(reader.read(sequence, frames, request), places, strict=True)
            streams.append(_verified(scenes, raw, written, note))
        elif reader.has_truth:
            streams.append(_unverified(scenes, sequence, reader, frames, request))
        else:
            raise bad_input(reader.place, "no array 'truth'", "that array, or the key tracks")
        scenes.count += len(frames)
    scenes.stream = _stream(scenes, streams, request, progress)
    return scenes


def forecast_scenes(
    method: Method, dataset: str, settings: Settings, progress: Progress, folder: Path
) -> SceneSet:
    """Run a method on the raw tracks. Its module may lie in `folder`."""
    scenes, is_truth = SceneSet(dataset, settings), method == GROUND_TRUTH
    at_once = is_truth or method == "constant_velocity"  # one sample, and no agent sees another
    request = Request(settings.predicted_steps, samples=1 if at_once else settings.samples)
    recordings = _checked_tracks(scenes).values()
    scenes.count = sum(int((tracks.sizes >= settings.min_agents).sum()) for tracks in recordings)
    asked = settings.predicted_steps, settings.samples or DEFAULT_SAMPLES, settings.seed

    def forecasts(tracks: Tracks, run: Forecaster | None) -> Iterator[Scenes]:
        for batch in _raw_scenes(tracks, settings):
            for part in [batch] if at_once else batch:
                name, samples = part.ids[0], part.samples
                if run:
                    samples = run(Query(name, np.array(part.observed), *asked, part.m_per_unit))
                yield replace(part, samples=samples[: request.take(len(samples), f"scene {name}")])

    def stream() -> Iterator[Scenes]:
        with nullcontext() if is_truth else forecaster(method, folder, settings.timeout_s) as run:
            yield from _stream(scenes, (forecasts(t, run) for t in recordings), request, progress)

    scenes.stream = stream()
    return scenes


def _stream(
    scenes: SceneSet, sequences: Iterable[Iterator[Scenes]], request: Request, progress: Progress
) -> Iterator[Scenes]:
    """Each sequence's scenes in batches, in the unit of the results."""
    settings, count = scenes.settings, 0
    with progress(scenes.dataset, scenes.count, "scene") as advance:
        for batch in chain.from_iterable(map(batched, sequences)):
            yield batch.in_unit(settings.units(batch.ids[0].rpartition("/")[0]).report_m)
            advance(len(batch.ids))
            count += len(batch.ids)
    if not count:
        found = f"no scene with {settings.min_agents} or more agents"
        raise bad_input(scenes.dataset, found, "a lower min_agents")
    scenes.count = count
    if request.unused_samples:
        note = f"Only the first {request.samples} samples are scored; see the key samples."
        scenes.notes.append(note)


def _readers(
    predictions: PredictionSet, scenes: SceneSet, tracks: dict[str, Tracks]
) -> list[tuple[str, Reader, Sequence[int]]]:
    """Each sequence with its reader and scenes. For univ, one folder may hold both sequences."""
    dataset, settings = scenes.dataset, scenes.settings
    sequences = sequences_of(dataset, settings.split)
    pooled = predictions.find(dataset) if (dataset, settings.split) == ("univ", "test") else None
    if pooled is None or any(predictions.find(name) for name in sequences):
        readers = {name: predictions.require(name) for name in sequences}
        return [(name, reader, reader.frames) for name, reader in readers.items()]
    if not tracks:
        return [(dataset, pooled, pooled.frames)]
    for least in (1, settings.min_agents):
        counts = [int((one.sizes >= least).sum()) for one in tracks.values()]
        if sum(counts) == len(pooled.frames):
            frames = pooled.frames[: counts[0]], pooled.frames[counts[0] :]
            return list(zip(sequences, (pooled, pooled), frames, strict=True))
    cause = "its two sequences share frame numbers; write them to students001 and students003"
    found = f"{len(pooled.frames):,} scenes in one folder"
    raise bad_input(pooled.place, found, f"{sum(counts):,}. Likely cause: {cause}")


def _unverified(
    scenes: SceneSet, sequence: str, reader: Reader, frames: Sequence[int], request: Request
) -> Iterator[Scenes]:
    settings, m_per_unit = scenes.settings, scenes.settings.units(sequence).predictions_m
    check = UnitCheck(sequence, "unit", m_per_unit, settings.radius_m)
    for scene in reader.read(sequence, frames, request):
        check.add(scene.truth, settings.predicted_steps - 1)
        if len(scene.agents) >= settings.min_agents:
            # Three decimals survive float32 and the usual export alike.
            rounded = np.rint(scene.truth * 1e3).astype(np.int64)
            scenes.fingerprint = digest(scenes.fingerprint, scene.id, rounded)
            yield replace(scene, m_per_unit=m_per_unit)
    check.finish(reader.place)


def _verified(
    scenes: SceneSet, tracks: Tracks, written: Iterable[tuple[Scenes, str]], note: str | None
) -> Iterator[Scenes]:
    aligner, sequence = Aligner(), tracks.sequence
    windows = chain.from_iterable(_raw_scenes(tracks, scenes.settings))
    for (scene, place), window in zip(written, windows, strict=True):
        yield aligner.align(scene, window, place)
    if differences := ([f"scenes are {note}"] if note else []) + aligner.finish():
        scenes.notes.append(f"{sequence} matches the raw tracks, but {'; '.join(differences)}.")
    scenes.shared_frame &= not aligner.turned_scenes


def _raw_scenes(tracks: Tracks, settings: Settings) -> Iterator[Scenes]:
    """In the unit of the predictions."""
    units = settings.units(tracks.sequence)
    batches = tracks.scenes(settings.min_agents, units.tracks_m)
    return (batch.in_unit(units.predictions_m) for batch in batches)


def _checked_tracks(scenes: SceneSet) -> dict[str, Tracks]:
    """Load a set's raw tracks, and note their fingerprint and whatever is odd about them."""
    settings, notes = scenes.settings, scenes.notes
    loaded = {tracks.sequence: tracks for tracks in load_tracks(scenes.dataset, settings)}
    for name, tracks in loaded.items():
        check_tracks_unit(tracks, settings)
        scenes.fingerprint = digest(scenes.fingerprint, name, tracks.fingerprint())
        count, usual = int((tracks.sizes >= settings.min_agents).sum()), settings.published(name)
        if usual not in (None, count):
            why = f": {OTHER_ETH}" if (name, tracks.frame_step) == ("biwi_eth", 6) else ""
            notes += [f"{tracks.path.name} has {count:,} scenes, not the published {usual:,}{why}."]
        if uneven := tracks.uneven_windows():
            notes += [f"{uneven:,} scene(s) of {name} span a gap in the frame numbers."]
    return loaded


def load_tracks(dataset: str, settings: Settings) -> list[Tracks]:
    root, sequences = settings.tracks, sequences_of(dataset, settings.split)
    if root is None:
        raise bad_input("tracks", "none", f"the raw tracks of {dataset}")
    if root.is_file() and len(sequences) > 1:
        raise bad_input(root, "one file", f"a folder with the sequences of {dataset}")
    steps = settings.observed_steps, settings.predicted_steps
    return [Tracks(require_tracks(root, name), name, *steps) for name in sequences]


def check_tracks_unit(tracks: Tracks, settings: Settings) -> None:
    m_per_unit = settings.units(tracks.sequence).tracks_m
    check = UnitCheck(tracks.sequence, "tracks_unit", m_per_unit, settings.radius_m)
    check.add(tracks.ends(), settings.observed_steps + settings.predicted_steps - 1)
    check.finish(tracks.path)
