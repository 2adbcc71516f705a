"""The rows of a tracks file: `frame agent x y`, a tracker's CSV, or SDD's own annotations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchgate.io.files import decode
from benchgate.model.arrays import Bools, Floats, Ints
from benchgate.model.errors import bad_input, suggest
from benchgate.trajectory.data import Names
from benchgate.trajectory.formats.raw_tracks.columns import NAMES, Columns
from benchgate.trajectory.formats.scene_text.rows import (
    parse_together,
)

MAX_TRACKS_BYTES = 64 * 2**20


@dataclass(frozen=True)
class TrackRows:
    """R rows: `times` and `agents` (R,), `positions` (R, 2), and `classes` (R,) if there are any.

    `unit` is the one that the file names for its positions, if it is not metres. `left_out` counts
    what was dropped, by the reason.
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


def read_rows(data: bytes, path: Path, sequence: str, columns: Mapping[str, str]) -> TrackRows:
    """`columns` names the header's column for any role whose name is unusual."""
    if not columns and (plain := parse_together([data])):
        frames, agents, x, y = plain[0]
        return TrackRows(frames, agents.astype(np.int64), np.column_stack([x, y]))
    table = Columns(path, decode(data, path), columns)
    if table.is_sdd:
        return _sdd_rows(table)
    found = table.roles
    positions = np.column_stack([table.numbers(found[axis], axis) for axis in "xy"])
    rows = TrackRows(
        table.times(found["time"]),
        table.ids(found["agent"]),
        positions,
        table.classes(found["class"]) if "class" in found else None,
        _unit(table.names[found["x"]]) if table.names else None,
        unused=[
            name for index, name in enumerate(table.header) if name and index not in found.values()
        ],
    )
    if "z" in found and "y" not in columns:
        _check_level(rows, table.numbers(found["z"], "z"), path)
    keep = {}
    if "sequence" in found and len(set(names := table.texts(found["sequence"]))) > 1:
        if sequence not in names:
            several = f"several recordings in the column {table.header[found['sequence']]!r}"
            raise bad_input(
                path,
                several,
                f"one of them as the dataset; {suggest(sequence, sorted(set(names))[:20])}",
            )
        keep["rows of other recordings"] = np.array(names) == sequence
    if "lost" in found:
        keep["rows flagged lost"] = ~table.flags(found["lost"])
    if "valid" in found:
        keep["rows flagged not valid"] = table.flags(found["valid"])
    left = np.ones(len(positions), dtype=bool)
    for reason, flags in keep.items():
        rows = rows.kept(flags[left], reason)
        left &= flags
    table.check_finite(positions, left)
    return rows


def _sdd_rows(table: Columns) -> TrackRows:
    """Track, a box's corners, frame, lost, occluded, generated, label. Its centre is used."""
    corners = np.column_stack([table.numbers(index, "a corner") for index in range(1, 5)])
    centres, seen = (corners[:, :2] + corners[:, 2:]) / 2, ~table.flags(6)
    table.check_finite(centres, seen)
    rows = TrackRows(table.times(5), table.ids(0), centres, table.classes(9), "px", is_sdd=True)
    return rows.kept(seen, "rows flagged lost")


def _unit(name: str) -> str | None:
    if re.fullmatch(NAMES["x"][-1], name) or "_deg" in name:
        return "degrees"
    match = re.search(r"_(mm|cm|km|ft|px|pixels?)$", name)
    return match[1] if match else None


def _check_level(rows: TrackRows, z: Floats, path: Path) -> None:
    """Metrics are taken on the ground plane, so much of the motion must not lie outside it."""
    order = np.lexsort((rows.times, rows.agents))
    ends = np.flatnonzero(rows.agents[order][1:] != rows.agents[order][:-1])
    first, last = order[np.r_[0, ends + 1]], order[np.r_[ends, -1]]
    level = np.nansum(np.hypot(*(rows.positions[last] - rows.positions[first]).T))
    if np.nansum(np.abs(z[last] - z[first])) > level / 4:
        expected = 'motion in x and y; name the ground plane, as in columns = { x = "x", y = "z" }'
        raise bad_input(path, "much of the motion in the column z", expected)
