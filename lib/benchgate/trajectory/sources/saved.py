"""Scenes from saved predictions, checked against the raw tracks if there are any."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input
from benchgate.model.measurement import Aside
from benchgate.model.wording import listing
from benchgate.runtime.context import Context
from benchgate.trajectory.data import Findings, Part, Scenes, batched
from benchgate.trajectory.formats import Reader, Request
from benchgate.trajectory.formats.discovery import PredictionSet
from benchgate.trajectory.formats.npz import open_npy
from benchgate.trajectory.formats.raw_tracks.recording import Tracks
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.settings import Settings
from benchgate.trajectory.sources.recordings import described, load_tracks, raw_scenes
from benchgate.trajectory.verification.coordinates import Aligner
from benchgate.trajectory.verification.numbering import match_numbering
from benchgate.trajectory.verification.units import UnitCheck


def saved_scenes(
    predictions: Path | PredictionSet,
    dataset: str,
    settings: Settings,
    context: Context,
    *,
    past: bool = True,
    truth_only: bool = False,
    fingerprint: bool = True,
) -> SceneSet:
    """A dataset's predictions. Every sequence's list of scenes is checked before any is read.

    Only a baseline needs the `fingerprint`, and only the categories and plots the `past`.
    """
    if isinstance(predictions, Path):
        predictions = PredictionSet(predictions, settings.axes)
    tracks = load_tracks(dataset, settings, context) if settings.tracks else []
    readers = _readers(predictions, dataset, settings, tracks)
    observed_steps = settings.observed_steps if past and not tracks else None
    in_metres = settings.units(readers[0][0]).predictions_m == 1
    request = Request(
        settings.predicted_steps, observed_steps, settings.samples, truth_only, in_metres
    )
    if tracks:
        matched = [
            _verified(raw, reader, share, settings, request)
            for raw, (_, reader, share) in zip(tracks, readers, strict=True)
        ]
        scenes = described(dataset, settings, [raw for raw, _ in matched])
        stream: Iterator[Part] = chain.from_iterable(parts for _, parts in matched)
    else:
        scenes = SceneSet(dataset, settings, count=sum(len(r.frames) for _, r, _ in readers))
        stream = chain.from_iterable(_unverified(n, r, settings, request) for n, r, _ in readers)
        stream = _fingerprinted(stream) if fingerprint else stream
    return replace(scenes, saved=True, stream=stream).in_batches(context.progress)


def _readers(
    predictions: PredictionSet, dataset: str, settings: Settings, tracks: Sequence[Tracks]
) -> list[tuple[str, Reader, Sequence[int] | None]]:
    """Each sequence with its reader, and its share of the scenes where univ has only one."""
    path, sequences = predictions.root, settings.sequences(dataset)
    if path.suffix == ".npy":
        if settings.axes is None:
            expected = 'the key axes, such as "NKT" for (agents, samples, steps, 2)'
            raise bad_input(path, "an array that does not say what its axes are", expected)
        if others := settings.sharing("predictions", dataset):
            found = f"one array for {listing([dataset, *others])}"
            raise bad_input(path, found, 'one for each, as in predictions = "{dataset}.npy"')
        if not tracks and (len(sequences) > 1 or not settings.truth):
            truth = "" if sequences[1:] else ", or truth"
            raise bad_input(
                path, f"samples alone for {listing(sequences)}", f"the key tracks{truth}"
            )
        readers = open_npy(path, settings.truth, settings.axes, [t.row_ids() for t in tracks])
        return [(name, reader, None) for name, reader in zip(sequences, readers, strict=True)]
    if settings.truth is not None:
        raise bad_input("truth", "other predictions than a .npy file", "their own truth, or tracks")
    pooled = predictions.find(dataset) if (dataset, settings.split) == ("univ", "test") else None
    if pooled is None or any(predictions.find(name) for name in sequences):
        return [(name, predictions.require(name), None) for name in sequences]
    if not tracks:
        return [(dataset, pooled, None)]
    for counts in ([len(t) for t in tracks], [int(t.required.sum()) for t in tracks]):
        if sum(counts) == len(pooled.frames):
            frames = pooled.frames[: counts[0]], pooled.frames[counts[0] :]
            return list(zip(sequences, (pooled, pooled), frames, strict=True))
    cause = "its two sequences share frame numbers; write them to students001 and students003"
    found = f"{len(pooled.frames):,} scenes in one folder"
    raise bad_input(pooled.place, found, f"{sum(counts):,}. Likely cause: {cause}")


def _unverified(
    sequence: str, reader: Reader, settings: Settings, request: Request
) -> Iterator[Part]:
    """A sequence's scenes with the truth that was saved beside them."""
    if not reader.has_truth:
        raise bad_input(reader.place, "no array 'truth'", "that array, or the key tracks")
    reader, others = reader.of_classes(settings.classes) if settings.classes else (reader, 0)
    if others:
        note = Aside(f"Left out of {sequence}: {others:,} rows of other classes.")
        yield Findings(notes=[note], left_out={"rows of other classes": others})
    m_per_unit, least, padded = settings.units(sequence).predictions_m, settings.min_agents, 0
    check = UnitCheck(sequence, "unit", m_per_unit, settings.radius_m, settings.unit)
    for part in batched(reader.read(sequence, reader.frames, request)):
        if isinstance(part, Findings):
            yield part
            continue
        batch = replace(part, m_per_unit=m_per_unit)
        check.add(batch.truth, settings.predicted_steps - 1)
        zeros = (batch.truth[..., 0] == 0) & (batch.truth[..., 1] == 0)
        padded += int((zeros[:, -2:].all(axis=1) & ~zeros[:, 0]).sum())
        if few := int((batch.sizes < least).sum()):
            yield Findings(left_out={f"scenes of fewer than {least} agents": few})
            yield from (scene for scene in batch if len(scene.agents) >= least)
        else:
            yield batch
    yield Findings(suspected_unit=check.finish(reader.place))
    if padded:
        found = f"{padded:,} true path(s) of {sequence} end by jumping to (0, 0)"
        yield Findings(notes=[f"{found}. If that is padding, it is scored: give a mask."])


def _fingerprinted(stream: Iterator[Part]) -> Iterator[Part]:
    """The stream, then a digest of its truth. Three decimals survive float32 and most exports."""
    fingerprint = ""
    for part in stream:
        if isinstance(part, Scenes):
            rounded = np.rint(part.truth * 1e3).astype(np.int64, order="C")
            for name, rows in zip(part.ids, part.rows(), strict=True):
                masks = [] if part.mask is None or part.mask[rows].all() else [part.mask[rows]]
                fingerprint = digest(fingerprint, name, rounded[rows], *masks)
        yield part
    yield Findings(fingerprint=fingerprint)


def _verified(
    tracks: Tracks,
    reader: Reader,
    share: Sequence[int] | None,
    settings: Settings,
    request: Request,
) -> tuple[Tracks, Iterator[Part]]:
    """The tracks as the predictions' stride cuts them, and their scenes with the forecasts."""
    sequence, (reader, masked) = tracks.sequence, reader.whole_paths(tracks.other_agents)
    hidden = f"{masked:,} row(s) with masked steps are left out, as tracks score whole paths only."

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise InputError(f"{error}. {hidden}") if masked else error from None

    written = np.array(reader.frames if share is None else share, dtype=np.int64)
    tracks = tracks.following(written)
    with explained():
        frames, numbering = match_numbering(written, tracks, reader.place, reader.has_truth)

    def stream() -> Iterator[Part]:
        windows = zip(frames, chain.from_iterable(raw_scenes(tracks, settings)), strict=True)
        aligner, remarks = Aligner(), Findings()
        with explained():
            for part in reader.read(sequence, frames, request):
                if isinstance(part, Findings):
                    remarks = remarks.plus(part)
                    continue
                for scene, (frame, window) in zip(part, windows, strict=False):
                    yield aligner.align(scene, window, reader.place_of(sequence, frame))
        if differences := "; ".join([*numbering, *aligner.finish()]):
            yield Findings(notes=[Aside(f"{sequence} matches the raw tracks, but {differences}.")])
        yield replace(remarks, shared_frame=not aligner.turned_scenes)
        if masked:
            yield Findings(notes=[hidden], left_out={"rows with masked steps": masked})

    return tracks, stream()
