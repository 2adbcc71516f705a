"""A dataset's scenes, in the unit of the results: read and verified, or forecast on the spot."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.trajectory.alignment import Aligner
from benchgate.trajectory.datasets import sequences_of
from benchgate.trajectory.methods import Query
from benchgate.trajectory.numbering import OTHER_ETH, match_numbering
from benchgate.trajectory.plausibility import UnitCheck
from benchgate.trajectory.predictions import PredictionSet
from benchgate.trajectory.raw import Tracks, require_tracks
from benchgate.trajectory.reading import DEFAULT_SAMPLES, Request, Source
from benchgate.trajectory.scenes import Scene, Window
from benchgate.trajectory.settings import Settings

S = TypeVar("S", Scene, Window)


@dataclass(frozen=True)
class Stream:
    """About `count` scenes of one sequence, in time order."""

    sequence: str
    count: int
    scenes: Iterator[Scene]


@dataclass
class Loader:
    """Gathers notes and a fingerprint of the truth as its streams are consumed."""

    dataset: str
    settings: Settings
    request: Request
    notes: list[str] = field(default_factory=list)
    fingerprint: str = ""
    turned: bool = False

    def __post_init__(self) -> None:
        self.sequences = sequences_of(self.dataset, self.settings.split)

    def saved(self, predictions: PredictionSet) -> list[Stream]:
        """Every sequence's list of scenes is checked before any scene is read."""
        read = self._unverified if self.settings.tracks is None else self._verified
        return [read(*part) for part in self._parts(predictions)]

    def forecast(self, method: Callable[[Query], Floats] | None) -> list[Stream]:
        """Without a method, the truth is the forecast."""
        settings = self.settings

        def scenes(tracks: Tracks) -> Iterator[Scene]:
            units = settings.units(tracks.sequence)
            for raw in tracks.windows(settings.min_agents):
                window = _scaled(raw, units.tracks_m / units.predictions_m)
                name = f"{window.sequence}/{window.frame}"
                if method is None:
                    samples = window.truth[None]
                else:
                    count = settings.samples or DEFAULT_SAMPLES
                    steps, scale = settings.predicted_steps, units.predictions_m
                    samples = method(
                        Query(name, window.observed, steps, count, settings.seed, scale)
                    )
                samples = samples[: self.request.take(len(samples), f"scene {name}")]
                paths = samples, window.truth, window.paths
                scene = Scene(window.sequence, window.frame, window.agents, *paths, name)
                yield _scaled(scene, units.predictions_m / units.report_m)

        loaded = self._tracks.values()
        return [Stream(tracks.sequence, len(tracks), scenes(tracks)) for tracks in loaded]

    def _parts(self, predictions: PredictionSet) -> list[tuple[str, Source, Sequence[int]]]:
        """Each sequence with its source, which for univ may be one folder for both sequences."""
        pooled = None
        if self.dataset == "univ" and self.settings.split == "test":
            pooled = predictions.find(self.dataset)
        if pooled is None or any(predictions.find(name) for name in self.sequences):
            sources = [predictions.require(name) for name in self.sequences]
            return [(n, s, s.frames) for n, s in zip(self.sequences, sources, strict=True)]
        if self.settings.tracks is None:
            return [(self.dataset, pooled, pooled.frames)]
        first, second = self._tracks.values()
        for least in (1, self.settings.min_agents):
            counts = [int((tracks.sizes >= least).sum()) for tracks in (first, second)]
            if sum(counts) == len(pooled.frames):
                frames = pooled.frames[: counts[0]], pooled.frames[counts[0] :]
                return list(zip(self.sequences, (pooled, pooled), frames, strict=True))
        raise bad_input(
            pooled.place,
            f"{len(pooled.frames):,} scenes in one folder",
            f"{sum(counts):,}. Likely cause: its two sequences share frame numbers, so that one "
            "overwrote the other; write them to students001 and students003",
        )

    def _unverified(self, sequence: str, source: Source, frames: Sequence[int]) -> Stream:
        if not source.has_truth:
            raise bad_input(source.place, "no array 'truth'", "that array, or the key tracks")
        units = self.settings.units(sequence)

        def scenes() -> Iterator[Scene]:
            check = UnitCheck(sequence, "unit", units.predictions_m, self.settings.radius_m)
            for scene in source.read(sequence, frames, self.request):
                check.add(scene.truth, self.settings.predicted_steps - 1)
                if len(scene.agents) >= self.settings.min_agents:
                    # Three decimals survive float32 and the usual export alike.
                    rounded = np.rint(scene.truth * 1e3).astype(np.int64)
                    self.fingerprint = digest(self.fingerprint, scene.id, rounded)
                    yield _scaled(scene, units.predictions_m / units.report_m)
            check.finish(source.place)

        return Stream(sequence, len(frames), scenes())

    def _verified(self, sequence: str, source: Source, frames: Sequence[int]) -> Stream:
        tracks, units = self._tracks[sequence], self.settings.units(sequence)
        numbering = match_numbering(
            source.place, frames, tracks, self.settings.min_agents, exact=not source.has_truth
        )

        def scenes() -> Iterator[Scene]:
            aligner = Aligner(units.predictions_m)
            written = source.read(sequence, numbering.frames, self.request)
            for index, scene in zip(numbering.windows, written, strict=True):
                window = _scaled(tracks.window(index), units.tracks_m / units.predictions_m)
                yield _scaled(aligner.align(scene, window), units.predictions_m / units.report_m)
            renamed = [f"scenes are {numbering.note}"] if numbering.note else []
            if differences := renamed + aligner.finish():
                self.notes.append(
                    f"{sequence} matches the raw tracks, but {'; '.join(differences)}."
                )
            self.turned |= aligner.turned

        return Stream(sequence, len(numbering.frames), scenes())

    @cached_property
    def _tracks(self) -> dict[str, Tracks]:
        loaded = load_tracks(self.dataset, self.settings)
        for tracks in loaded:
            check_tracks_unit(tracks, self.settings)
            self.fingerprint = digest(self.fingerprint, tracks.sequence, tracks.fingerprint())
            self.notes += _oddities(tracks, self.settings)
        return {tracks.sequence: tracks for tracks in loaded}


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


def _oddities(tracks: Tracks, settings: Settings) -> Iterator[str]:
    count = int((tracks.sizes >= settings.min_agents).sum())
    published = settings.published(tracks.sequence)
    if published not in (None, count):
        other = f": {OTHER_ETH}" if (tracks.sequence, tracks.frame_step) == ("biwi_eth", 6) else ""
        yield f"{tracks.path.name} has {count:,} scenes, not the published {published:,}{other}."
    if uneven := tracks.uneven_windows():
        yield f"{uneven:,} scene(s) of {tracks.sequence} span a gap in the frame numbers."


def _scaled(item: S, factor: float) -> S:
    if factor == 1:
        return item
    names = ("samples", "truth", "paths") if isinstance(item, Scene) else ("observed", "truth")
    paths = {name: getattr(item, name) for name in names}
    return replace(
        item, **{name: path * factor for name, path in paths.items() if path is not None}
    )
