"""The rows of a tracks file: `frame agent x y`, a tracker's CSV, or SDD's own annotations."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.errors import bad_input, check_limit, suggest
from benchgate.trajectory.data import MAX_CLASSES, Names, of_classes
from benchgate.trajectory.formats.columns import Columns, Named
from benchgate.trajectory.formats.rows import parse_together

MAX_TRACKS_BYTES = 64 * 2**20

OTHER_CLASSES = "rows of other classes"
UNTRACKED = "untracked detections, with the id -1"
_OTHER_RECORDINGS = "rows of other recordings"


@dataclass(frozen=True)
class TrackRows:
    """The R rows of a tracks file: `times`, `agents` and any `classes`, and `positions` (R, 2).

    `unit` is the one that the file names for its positions. `left_out` counts what was dropped, by
    the reason.
    """

    times: Floats
    agents: Names
    positions: Floats
    classes: Names | None = None
    unit: str | None = None
    is_sdd: bool = False
    unused: Sequence[str] = ()
    left_out: Mapping[str, int] = field(default_factory=dict)

    @property
    def is_one_of_several(self) -> bool:
        return _OTHER_RECORDINGS in self.left_out

    def take(self, rows: Bools | Ints) -> "TrackRows":
        classes = None if self.classes is None else self.classes[rows]
        times, agents, positions = self.times[rows], self.agents[rows], self.positions[rows]
        return replace(self, times=times, agents=agents, positions=positions, classes=classes)

    def kept(self, flags: Bools, reason: str) -> "TrackRows":
        dropped = (
            {} if flags.all() else {reason: self.left_out.get(reason, 0) + int((~flags).sum())}
        )
        return replace(self.take(flags), left_out={**self.left_out, **dropped})


def read_rows(
    data: bytes, path: Path, sequence: str, named: Named, classes: Sequence[str] | None
) -> TrackRows:
    """The tracked rows of one recording. `named` and `classes` are the keys columns and classes."""
    if not (named or classes) and (plain := parse_together([data])):
        frames, agents, x, y = plain[0]
        return _tracked(TrackRows(frames, agents.astype(np.int64), np.column_stack([x, y])))
    columns, left_out = Columns(data, path, named), dict[str, int]()
    kind = columns.optional("class") if classes else columns.roles.get("class")
    if classes and kind is None:
        raise bad_input(path, "no class column", "one, for the key classes")
    for reason, dropped in _drops(columns, sequence, classes):
        if dropped.all():
            raise bad_input(path, f"only {reason}", "rows of frame, agent, x, y")
        if dropped.any():
            left_out[reason] = left_out.get(reason, 0) + int(dropped.sum())
            columns.drop(dropped)

    table, roles = columns.table, columns.roles
    positions = np.column_stack([columns.coordinates(roles[a], a) for a in "xy"])
    if columns.is_sdd:
        positions += np.column_stack([columns.coordinates(roles[a] + 2, a) for a in "xy"])
        positions /= 2
    kinds = None if kind is None else columns.names(kind, empty="none")
    check_limit(path, 0 if kinds is None else len(np.unique(kinds)), MAX_CLASSES, "classes")
    times, agents = columns.times(roles["time"]), columns.ids(roles["agent"])
    unit = "px" if columns.is_sdd else columns.unit
    rows = TrackRows(
        times, agents, positions, kinds, unit, columns.is_sdd, columns.unused(), left_out
    )
    if "z" in roles and "y" not in named:
        _check_level(rows, table.numbers(roles["z"], "z"), path)
    return _tracked(rows)


def _drops(
    columns: Columns, sequence: str, classes: Sequence[str] | None
) -> Iterator[tuple[str, Bools]]:
    """Each reason to leave rows out, with its flags for the rows that are left by then."""
    time = columns.roles["time"]
    fitting = columns.fitting["sequence"]
    for column in sorted(fitting, key=lambda at: sequence not in columns.table.texts(at)):
        names = columns.table.texts(column)
        # A column whose every value lasts for one instant counts messages, not recordings.
        instants = len(set(zip(names, columns.table.texts(time), strict=True)))
        if 1 < len(set(names)) < instants:
            if sequence not in names:
                found = f"several recordings in the column {columns.heading(column)}"
                hint = suggest(sequence, sorted(set(names))[:20])
                expected = f'one of them as the dataset, or columns = {{ sequence = "" }}; {hint}'
                raise bad_input(columns.table.where, found, expected)
            yield _OTHER_RECORDINGS, np.array(names) != sequence
    if (lost := columns.optional("lost")) is not None:
        yield "rows flagged lost", columns.flags(lost, "lost")
    if (valid := columns.optional("valid")) is not None:
        yield "rows flagged not valid", ~columns.flags(valid, "valid")
    if classes:
        # Rows of other classes share the clock, so only those with blank cells go at once.
        wanted = of_classes(
            columns.names(columns.roles["class"], "none"), classes, columns.table.where
        )
        cells = [columns.names(columns.roles[role], "nan") for role in ("agent", "x", "y")]
        yield OTHER_CLASSES, ~wanted & np.any([np.char.lower(c) == "nan" for c in cells], axis=0)


def _tracked(rows: TrackRows) -> TrackRows:
    """The rows without the id -1, if that marks detections of no track and is not one agent's."""
    own = np.flatnonzero(rows.agents == ("-1" if rows.agents.dtype.kind == "U" else -1))
    own = own[rows.times[own].argsort()]
    steps, turns = (np.hypot(*np.diff(rows.positions[own], n, axis=0).T) for n in (1, 2))
    if np.diff(rows.times[own]).all() and (len(own) < 3 or np.median(turns) <= np.median(steps)):
        return rows
    return rows.kept(rows.agents != rows.agents[own[0]], UNTRACKED)


def _check_level(rows: TrackRows, z: Floats, path: Path) -> None:
    """Refuse tracks that move much along z, since the metrics see only x and y."""
    order = np.lexsort((rows.times, rows.agents))
    ends = np.flatnonzero(rows.agents[order][1:] != rows.agents[order][:-1])
    first, last = order[np.r_[0, ends + 1]], order[np.r_[ends, -1]]
    level = np.nansum(np.hypot(*(rows.positions[last] - rows.positions[first]).T))
    if np.nansum(np.abs(z[last] - z[first])) > level / 4:
        expected = 'motion in x and y; name the ground plane, as in columns = { x = "x", y = "z" }'
        raise bad_input(path, "much of the motion in the column z", expected)
