"""The rows of a tracks file: `frame agent x y`, a tracker's CSV, or SDD's own annotations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.errors import bad_input, check_limit, suggest
from benchgate.trajectory.data import MAX_CLASSES, Names
from benchgate.trajectory.formats.columns import Columns
from benchgate.trajectory.formats.rows import parse_together

MAX_TRACKS_BYTES = 64 * 2**20

# x and y are a box's first corner, and the second follows. Its centre is the position.
_SDD_ROLES = {"agent": 0, "x": 1, "y": 2, "time": 5, "lost": 6, "class": 9}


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

    def take(self, rows: Bools | Ints) -> "TrackRows":
        classes = None if self.classes is None else self.classes[rows]
        times, agents, positions = self.times[rows], self.agents[rows], self.positions[rows]
        return replace(self, times=times, agents=agents, positions=positions, classes=classes)

    def kept(self, flags: Bools, reason: str) -> "TrackRows":
        dropped = {} if flags.all() else {reason: int((~flags).sum())}
        return replace(self.take(flags), left_out={**self.left_out, **dropped})


def read_rows(data: bytes, path: Path, sequence: str, named: Mapping[str, str]) -> TrackRows:
    """The rows of one recording, but for those flagged. `named` is the key `columns`."""
    if not named and (plain := parse_together([data])):
        frames, agents, x, y = plain[0]
        return TrackRows(frames, agents.astype(np.int64), np.column_stack([x, y]))
    columns = Columns(data, path, named)
    table, roles = columns.table, _SDD_ROLES if columns.is_sdd else columns.roles
    drops = {}
    if "sequence" in roles and len(set(names := table.texts(roles["sequence"]))) > 1:
        if sequence not in names:
            several = f"several recordings in the column {table.header[roles['sequence']]!r}"
            hint = suggest(sequence, sorted(set(names))[:20])
            raise bad_input(path, several, f"one of them as the dataset; {hint}")
        drops["rows of other recordings"] = np.array(names) != sequence
    if "lost" in roles:
        drops["rows flagged lost"] = columns.flags(roles["lost"])
    if "valid" in roles:
        drops["rows flagged not valid"] = ~columns.flags(roles["valid"])
    used, left_out = np.ones(len(table.rows), dtype=bool), {}
    for reason, dropped in drops.items():
        if (used & dropped).any():
            left_out[reason] = int((used & dropped).sum())
        used &= ~dropped

    positions = np.column_stack([columns.coordinates(roles[a], a, used) for a in "xy"])
    if columns.is_sdd:
        positions += np.column_stack([columns.coordinates(roles[a] + 2, a, used) for a in "xy"])
        positions /= 2
    classes = columns.names(roles["class"], empty="none") if "class" in roles else None
    check_limit(path, 0 if classes is None else len(np.unique(classes)), MAX_CLASSES, "classes")
    unused = [name for at, name in enumerate(table.header) if name and at not in roles.values()]
    times, agents = columns.times(roles["time"]), columns.ids(roles["agent"])
    unit = "px" if columns.is_sdd else columns.unit
    rows = TrackRows(times, agents, positions, classes, unit, columns.is_sdd, unused, left_out)
    if "z" in roles and "y" not in named:
        _check_level(rows, table.numbers(roles["z"], "z"), path)
    return rows.take(used)


def _check_level(rows: TrackRows, z: Floats, path: Path) -> None:
    """Refuse tracks that move much along z, since the metrics see only x and y."""
    order = np.lexsort((rows.times, rows.agents))
    ends = np.flatnonzero(rows.agents[order][1:] != rows.agents[order][:-1])
    first, last = order[np.r_[0, ends + 1]], order[np.r_[ends, -1]]
    level = np.nansum(np.hypot(*(rows.positions[last] - rows.positions[first]).T))
    if np.nansum(np.abs(z[last] - z[first])) > level / 4:
        expected = 'motion in x and y; name the ground plane, as in columns = { x = "x", y = "z" }'
        raise bad_input(path, "much of the motion in the column z", expected)
