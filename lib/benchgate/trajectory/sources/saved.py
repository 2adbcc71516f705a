"""Scenes from saved predictions, checked against the raw tracks if there are any."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input
from benchgate.runtime.context import Context
from benchgate.runtime.progress import Progress
from benchgate.trajectory.data import Scenes, batched
from benchgate.trajectory.datasets import sequences_of
from benchgate.trajectory.entry import Settings
from benchgate.trajectory.formats import Reader, Request
from benchgate.trajectory.formats.discovery import PredictionSet
from benchgate.trajectory.formats.npz import open_npy
from benchgate.trajectory.formats.raw_tracks.recording import Tracks
from benchgate.trajectory.metrics.collisions import starts_of
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.sources.recordings import in_batches, load_tracks, raw_scenes, register
from benchgate.trajectory.verification.coordinates import Aligner
from benchgate.trajectory.verification.numbering import match_numbering
from benchgate.trajectory.verification.units import UnitCheck


def read_scenes(
    predictions: PredictionSet,
    dataset: str,
    settings: Settings,
    progress: Progress,
    *,
    past: bool = True,
    truth_only: bool = False,
    fingerprint: bool = True,
    context: Context | None = None,
) -> SceneSet:
    """Every sequence's list of scenes is checked before any scene is read.

    Only a baseline needs the `fingerprint`, and only the categories and plots the `past`.
    """
    scenes = SceneSet(dataset, settings, saved=True)
    observed_steps = settings.observed_steps if past and settings.tracks is None else None
    request = Request(settings.predicted_steps, observed_steps, settings.samples, truth_only)
    tracks = (
        {t.sequence: t for t in load_tracks(dataset, settings, context)} if settings.tracks else {}
    )
    streams = []
    for sequence, reader, frames in _readers(predictions, scenes, tracks):
        if raw := tracks.get(sequence):
            streams.append(_verified(scenes, raw, reader, frames, request))
        else:
            streams.append(_unverified(scenes, sequence, reader, request, fingerprint))
    scenes.stream = in_batches(scenes, streams, request, progress)
    return scenes


def _readers(
    predictions: PredictionSet, scenes: SceneSet, tracks: dict[str, Tracks]
) -> list[tuple[str, Reader, Sequence[int] | None]]:
    """Each sequence with its reader, and its share of the scenes where univ has only one."""
    dataset, settings = scenes.dataset, scenes.settings
    sequences = sequences_of(dataset, settings.split)
    if predictions.root.suffix == ".npy":
        return [(sequences[0], _bare_array(predictions, settings, sequences, tracks), None)]
    if settings.truth is not None:
        raise bad_input("truth", "other predictions than a .npy file", "their own truth, or tracks")
    pooled = predictions.find(dataset) if (dataset, settings.split) == ("univ", "test") else None
    if pooled is None or any(predictions.find(name) for name in sequences):
        return [(name, predictions.require(name), None) for name in sequences]
    if not tracks:
        return [(dataset, pooled, None)]
    for counts in zip(*((len(t), int(t.required.sum())) for t in tracks.values()), strict=True):
        if sum(counts) == len(pooled.frames):
            frames = pooled.frames[: counts[0]], pooled.frames[counts[0] :]
            return list(zip(sequences, (pooled, pooled), frames, strict=True))
    cause = "its two sequences share frame numbers; write them to students001 and students003"
    found = f"{len(pooled.frames):,} scenes in one folder"
    raise bad_input(pooled.place, found, f"{sum(counts):,}. Likely cause: {cause}")


def _bare_array(
    predictions: PredictionSet,
    settings: Settings,
    sequences: Sequence[str],
    tracks: dict[str, Tracks],
) -> Reader:
    path = predictions.root
    if settings.axes is None:
        expected = 'the key axes, such as "NKT" for (agents, samples, steps, 2)'
        raise bad_input(path, "an array that does not say what its axes are", expected)
    if len(sequences) > 1 or not (tracks or settings.truth):
        raise bad_input(path, "samples alone", "one sequence, with the key truth or tracks")
    return open_npy(
        path, settings.truth, settings.axes, tracks[sequences[0]].row_ids() if tracks else None
    )


def _unverified(
    scenes: SceneSet, sequence: str, reader: Reader, request: Request, fingerprint: bool
) -> Iterator[Scenes]:
    settings, m_per_unit = scenes.settings, scenes.settings.units(sequence).predictions_m
    if not reader.has_truth:
        raise bad_input(reader.place, "no array 'truth'", "that array, or the key tracks")
    if settings.classes and (others := reader.keep_classes(settings.classes)):
        scenes.left_out["rows of other classes"] += others
        scenes.notes.append(f"Left out of {sequence}: {others:,} rows of other classes.")
    scenes.count += len(reader.frames)

    def stream() -> Iterator[Scenes]:
        check, padded = UnitCheck(sequence, "unit", m_per_unit, settings.radius_m), 0
        for batch in batched(reader.read(sequence, reader.frames, request)):
            batch = replace(batch, m_per_unit=m_per_unit)
            check.add(batch.truth, settings.predicted_steps - 1)
            padded += _looks_padded(batch)
            if fingerprint:
                _add_to_fingerprint(scenes, batch)
            if few := int((batch.sizes < settings.min_agents).sum()):
                scenes.left_out[f"scenes of fewer than {settings.min_agents} agents"] += few
                yield from (scene for scene in batch if len(scene.agents) >= settings.min_agents)
            else:
                yield batch
        scenes.suspected_unit = check.finish(reader.place) or scenes.suspected_unit
        scenes.notes += reader.notes
        if padded:
            found = f"{padded:,} true path(s) of {sequence} end by jumping to (0, 0)"
            scenes.notes.append(f"{found}. If that is padding, it is scored: give a mask.")

    return stream()


def _looks_padded(scenes: Scenes) -> int:
    zeros = (scenes.truth[..., 0] == 0) & (scenes.truth[..., 1] == 0)
    return int((zeros[:, -2:].all(axis=1) & ~zeros[:, 0]).sum())


def _add_to_fingerprint(scenes: SceneSet, batch: Scenes) -> None:
    # Three decimals survive float32 and the usual export alike.
    rounded = np.rint(batch.truth * 1e3).astype(np.int64, order="C")
    starts, sizes = starts_of(batch.sizes).tolist(), batch.sizes.tolist()
    for name, start, size in zip(batch.ids, starts, sizes, strict=True):
        if size >= scenes.settings.min_agents:
            rows = slice(start, start + size)
            masks = [] if batch.mask is None or batch.mask[rows].all() else [batch.mask[rows]]
            scenes.fingerprint = digest(scenes.fingerprint, name, rounded[rows], *masks)


def _verified(
    scenes: SceneSet, tracks: Tracks, reader: Reader, share: Sequence[int] | None, request: Request
) -> Iterator[Scenes]:
    sequence, masked = tracks.sequence, reader.leave_out(tracks.other_agents)
    hidden = f"{masked:,} row(s) with masked steps are left out, as tracks score whole paths only."

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{error}. {hidden}") if masked else error from None

    written = reader.frames if share is None else share
    tracks.follow(np.array(written))
    register(tracks, scenes)
    with explained():
        frames, note = match_numbering(reader, written, tracks)

    def stream() -> Iterator[Scenes]:
        aligner = Aligner()
        windows = chain.from_iterable(raw_scenes(tracks, scenes.settings))
        forecasts = chain.from_iterable(reader.read(sequence, frames, request))
        with explained():
            for frame, scene, window in zip(frames, forecasts, windows, strict=True):
                yield aligner.align(scene, window, reader.place_of(sequence, frame))
        if differences := ([f"scenes are {note}"] if note else []) + aligner.finish():
            scenes.notes.append(f"{sequence} matches the raw tracks, but {'; '.join(differences)}.")
        scenes.shared_frame &= not aligner.turned_scenes
        scenes.notes += [*reader.notes, *[hidden] * bool(masked)]
        scenes.left_out += Counter({"rows with masked steps": masked})

    return stream()
