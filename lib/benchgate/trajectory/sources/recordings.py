"""A dataset's raw tracks, with notes on whatever is odd about them or left out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.measurement import Aside
from benchgate.model.wording import listing
from benchgate.runtime.context import Context
from benchgate.trajectory.data import Findings, Scenes
from benchgate.trajectory.datasets import PUBLISHED
from benchgate.trajectory.formats.columns import check_unit
from benchgate.trajectory.formats.raw_tracks.files import require_tracks
from benchgate.trajectory.formats.raw_tracks.recording import Tracks, read_tracks
from benchgate.trajectory.formats.raw_tracks.table import UNTRACKED
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.settings import Settings
from benchgate.trajectory.verification.motion import check_motion, odd_motion
from benchgate.trajectory.verification.numbering import OTHER_ETH
from benchgate.trajectory.verification.units import UnitCheck


def true_scenes(dataset: str, settings: Settings, context: Context) -> SceneSet:
    """The windows of a dataset's raw tracks, with the truth as their one sample."""
    recordings = load_tracks(dataset, settings, context)
    stream = (batch for tracks in recordings for batch in raw_scenes(tracks, settings))
    return replace(described(dataset, settings, recordings), stream=stream)


def load_tracks(dataset: str, settings: Settings, context: Context) -> list[Tracks]:
    root, sequences = settings.tracks, settings.sequences(dataset)
    if root is None:
        raise bad_input("tracks", "none", f"the raw tracks of {dataset}")
    others = settings.sharing("tracks", dataset) if root.is_file() else []

    def read(name: str) -> Tracks:
        tracks = read_tracks(require_tracks(root, name, settings.split), name, settings)
        if root.is_file() and (others or sequences[1:]) and not tracks.rows.is_one_of_several:
            expected = f"a folder with the sequences of {listing([dataset, *others])}"
            raise bad_input(root, "one recording", f"{expected}, or a column that names them")
        return tracks

    return context.once(lambda: [read(name) for name in sequences], root)


def check_tracks_unit(tracks: Tracks, settings: Settings) -> str | None:
    """Refuse a unit that is surely wrong, and return one that is suspected."""
    m_per_unit = settings.units(tracks.sequence).tracks_m
    check_unit(tracks.rows.unit, m_per_unit == 1, tracks.path)
    said = tracks.rows.unit or settings.tracks_unit or settings.unit
    check = UnitCheck(tracks.sequence, "tracks_unit", m_per_unit, settings.radius_m, said)
    check.add(tracks.ends(), settings.observed_steps + settings.predicted_steps - 1)
    return check.finish(tracks.path)


def described(dataset: str, settings: Settings, recordings: Sequence[Tracks]) -> SceneSet:
    """A set with the count, fingerprint and notes of some recordings, and no scenes yet."""
    scenes = SceneSet(dataset, settings, count=sum(int(t.required.sum()) for t in recordings))
    for tracks in recordings:
        fingerprint = digest(scenes.fingerprint, tracks.sequence, tracks.fingerprint())
        scenes = replace(scenes.plus(_oddities(tracks, settings)), fingerprint=fingerprint)
    return scenes


def _oddities(tracks: Tracks, settings: Settings) -> Findings:
    notes, name = list[str](), tracks.sequence
    count, usual = int(tracks.required.sum()), settings.published(name)
    if usual not in (None, count):
        why = f": {OTHER_ETH}" if (name, tracks.frame_step) == ("biwi_eth", 6) else ""
        notes += [f"{tracks.path.name} has {count:,} scenes, not the published {usual:,}{why}."]
    if spread := tracks.clock.spread:
        notes += [f"Times of {name} that differ by up to {spread:.3g} are taken as one step."]
    if tracks.rows.unused:
        notes += [
            Aside(f"These columns of {name} are not used: {listing(tracks.rows.unused, 12)}.")
        ]

    length, short = settings.observed_steps + settings.predicted_steps, tracks.unscored
    few = int((tracks.even & (tracks.sizes < settings.min_agents)).sum())
    uneven = int((~tracks.even).sum())
    left_out = {
        **tracks.rows.left_out,
        (too_short := f"tracks without {length} consecutive steps"): len(short),
        "scenes across a gap in time": uneven,
        f"scenes of fewer than {settings.min_agents} agents": few,
        "scenes between the strides": len(tracks) - count - few - uneven,
    }
    # What a published protocol leaves out of its own files goes without saying.
    own = name not in PUBLISHED
    if tracks.rows.left_out or uneven or (len(short) and own) or settings.stride > 1:
        rows = int(np.isin(tracks.rows.agents, short).sum())
        details = {too_short: f" ({rows:,} rows, of {listing(short)})"}
        counts = (f"{n:,} {why}{details.get(why, '')}" for why, n in left_out.items() if n)
        note = f"Left out of {name}: {'; '.join(counts) or 'nothing'}."
        notes += [note if uneven or UNTRACKED in left_out else Aside(note)]
    suspected = check_tracks_unit(tracks, settings)
    check_motion(tracks)
    if own and not suspected:
        notes += odd_motion(tracks, settings.units(name).tracks_m)
    return Findings(notes=notes, left_out=left_out, suspected_unit=suspected)


def raw_scenes(tracks: Tracks, settings: Settings) -> Iterator[Scenes]:
    """A recording's windows, in the unit of the predictions."""
    units = settings.units(tracks.sequence)
    return (batch.in_unit(units.predictions_m) for batch in tracks.scenes(units.tracks_m))
