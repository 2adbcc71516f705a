"""What the reports say of each track, apart from how each format writes it."""

import re
from collections import defaultdict
from dataclasses import dataclass

from benchgate.model.records import CaseRecord, Results, TrackRecord
from benchgate.model.wording import listing
from benchgate.report.grid import Grid, grid_of
from benchgate.report.leaderboard import Cases, groups_of, leaderboard
from benchgate.tracks import TRACKS

LEGEND = "best among the rows on the same data that did not use the labels"


@dataclass(frozen=True)
class Section:
    """One track. `cases` and their `groups` are keyed without the track's name.

    `asides` are those of the notes that warn of nothing.
    """

    track: str
    cases: Cases
    groups: dict[str, str]
    layout: TrackRecord
    leaderboard: Grid
    tables: list[Grid]
    notes: list[str]
    asides: set[str]


def sections(results: Results) -> list[Section]:
    by_track: dict[str, dict[str, CaseRecord]] = defaultdict(dict, {name: {} for name in TRACKS})
    for key in sorted(results.cases, key=_natural):
        track, _, name = key.partition("/")
        by_track[track][name] = results.cases[key]
    return [
        _section(track, cases, results.tracks.get(track, TrackRecord()))
        for track, cases in by_track.items()
        if cases
    ]


def _natural(key: str) -> list[str]:
    """Sort epoch2 before epoch10."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", key)]


def _section(track: str, cases: Cases, layout: TrackRecord) -> Section:
    groups = groups_of(cases)
    order = [*dict.fromkeys(filter(None, groups.values())), ""]
    cases = dict(sorted(cases.items(), key=lambda pair: order.index(groups[pair[0]])))
    synthetic = [name for name, case in cases.items() if case.synthetic]
    whole = len(synthetic) == len(cases)
    noted: dict[str, list[str]] = defaultdict(list, {} if whole else {"synthetic data": synthetic})
    for name, case in cases.items():
        for note in case.notes:
            noted[note].append(name)
    texts = {note: f"{listing(names, 3)}: {note}" for note, names in noted.items() if names}
    asides = {texts[note] for case in cases.values() for note in case.asides if note in texts}
    return Section(
        track,
        cases,
        groups,
        layout,
        leaderboard(f"{track} (synthetic data)" if whole else track, cases, groups, layout),
        [grid_of(table) for table in layout.tables if table.rows],
        list(texts.values()),
        asides,
    )
