"""A dataset's raw tracks, with notes on whatever is odd about them or left out."""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.runtime.context import Context
from benchgate.runtime.progress import Progress
from benchgate.trajectory.data import Scenes, batched
from benchgate.trajectory.datasets import PUBLISHED, sequences_of
from benchgate.trajectory.entry import Settings
from benchgate.trajectory.formats import Request
from benchgate.trajectory.formats.raw_tracks.files import require_tracks
from benchgate.trajectory.formats.raw_tracks.recording import Tracks, read_tracks
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.verification.numbering import OTHER_ETH
from benchgate.trajectory.verification.units import UnitCheck


def load_tracks(dataset: str, settings: Settings, context: Context | None = None) -> list[Tracks]:
    root, sequences = settings.tracks, sequences_of(dataset, settings.split)
    if root is None:
        raise bad_input("tracks", "none", f"the raw tracks of {dataset}")
    if root.is_file() and len(sequences) > 1:
        raise bad_input(root, "one file", f"a folder with the sequences of {dataset}")

    def read() -> list[Tracks]:
        return [read_tracks(require_tracks(root, name), name, settings) for name in sequences]

    # Copies, since each seed's predictions may start the stride at another window.
    return list(map(copy.copy, context.once(read, root))) if context else read()


def check_tracks_unit(tracks: Tracks, settings: Settings) -> str | None:
    """Refuses a unit that is surely wrong, and returns one that is suspected."""
    m_per_unit, named = settings.units(tracks.sequence).tracks_m, tracks.rows.unit
    if named == "degrees":
        raise bad_input(tracks.path, "longitude and latitude", "metres; project them, as to UTM")
    if named and m_per_unit == 1:
        expected = 'metres, or unit = "px" with the size of one unit as m_per_px'
        raise bad_input(tracks.path, f"positions in {named}", expected)
    check = UnitCheck(tracks.sequence, "tracks_unit", m_per_unit, settings.radius_m)
    check.add(tracks.ends(), settings.observed_steps + settings.predicted_steps - 1)
    return check.finish(tracks.path)


def register(tracks: Tracks, scenes: SceneSet) -> None:
    """Add a recording's scenes to the count and the fingerprint of a set, with their notes."""
    settings, notes, name = scenes.settings, scenes.notes, tracks.sequence
    scenes.suspected_unit = check_tracks_unit(tracks, settings) or scenes.suspected_unit
    scenes.fingerprint = digest(scenes.fingerprint, name, tracks.fingerprint())
    count, usual = int(tracks.required.sum()), settings.published(name)
    scenes.count += count
    if usual not in (None, count):
        why = f": {OTHER_ETH}" if (name, tracks.frame_step) == ("biwi_eth", 6) else ""
        notes += [f"{tracks.path.name} has {count:,} scenes, not the published {usual:,}{why}."]
    if uneven := tracks.uneven_windows():
        notes += [f"{uneven:,} scene(s) of {name} span a gap in the frame numbers."]
    if spread := tracks.clock.spread:
        notes += [f"Times of {name} that differ by up to {spread:.3g} are taken as one step."]
    if tracks.rows.unused:
        notes += [f"These columns of {name} are not used: {listing(tracks.rows.unused, 12)}."]

    length, short = settings.observed_steps + settings.predicted_steps, tracks.unscored
    few = int((tracks.sizes < settings.min_agents).sum())
    left_out = {
        **tracks.rows.left_out,
        (too_short := f"tracks without {length} consecutive steps"): len(short),
        f"scenes of fewer than {settings.min_agents} agents": few,
        "scenes between the strides": len(tracks) - count - few,
    }
    scenes.left_out += Counter(left_out)
    # What a published protocol leaves out of its own files goes without saying.
    if tracks.rows.left_out or (len(short) and name not in PUBLISHED) or settings.stride > 1:
        rows = int(np.isin(tracks.rows.agents, short).sum())
        details = {too_short: f" ({rows:,} rows, of {listing(short)})"}
        counts = (f"{n:,} {why}{details.get(why, '')}" for why, n in left_out.items() if n)
        notes += [f"Left out of {name}: {'; '.join(counts) or 'nothing'}."]


def raw_scenes(tracks: Tracks, settings: Settings) -> Iterator[Scenes]:
    """In the unit of the predictions."""
    units = settings.units(tracks.sequence)
    return (batch.in_unit(units.predictions_m) for batch in tracks.scenes(units.tracks_m))


def in_batches(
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
        raise bad_input(scenes.dataset, found, "a lower min_agents or stride")
    scenes.count = count
    if request.unused_samples:
        which = "first" if batch.probabilities is None else "likeliest"
        note = f"Only the {which} {request.samples} samples are scored; see the key samples."
        scenes.notes.append(note)
