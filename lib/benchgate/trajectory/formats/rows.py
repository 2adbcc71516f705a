"""Text files whose rows are `frame agent x y`, parsed many at a time."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import MAX_COORDINATE, is_whole
from benchgate.trajectory.formats.arrays import suspected_role
from benchgate.trajectory.formats.columns import Columns, check_unit

_COLUMNS = ("frame", "agent", "x", "y")


def parse_files(files: Sequence[tuple[str, bytes]], in_metres: bool = True) -> list[Floats]:
    """The (4, R) columns of each (path, content). All are finite; frames and agents are whole."""
    tables = parse_together([data for _, data in files])
    return tables or [parse_alone(data, path, in_metres) for path, data in files]


def parse_alone(data: bytes, path: str, in_metres: bool = True) -> Floats:
    """One file as a table of any form. Its other columns must not bear on the answer."""
    columns = Columns(data, path, {})
    if columns.is_sdd:
        raise bad_input(path, "ten columns", "frame, agent, x, y")
    check_unit(columns.unit, in_metres, path)
    frame, agent, x, y = used = [columns.roles[role] for role in ("time", "agent", "x", "y")]
    for index, name in enumerate(columns.table.header):
        matters = suspected_role(name) in ("mask", "probabilities")
        if (matters and index not in used) or index in columns.fitting["lost"]:
            expected = "frame, agent, x, y; a mask or probabilities need an .npz file"
            raise bad_input(path, f"the column {name[:80]!r}", expected)
    keys = columns.whole_numbers(frame, "frame"), columns.whole_numbers(agent, "agent")
    return np.array([*keys, columns.coordinates(x, "x"), columns.coordinates(y, "y")])


def parse_together(contents: Sequence[bytes]) -> list[Floats] | None:
    """A fast path for files of four plain columns, all in one pass. None if any is not such."""
    import pyarrow as pa
    from pyarrow import csv

    start = contents[0][:200]
    delimiter = "\t" if b"\t" in start else "," if b"," in start else " "
    boundary = delimiter.join(("\nnan", "0", "0", "0\n")).encode()  # no real frame is NaN
    text = boundary.join([*contents, b""])
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=_COLUMNS, use_threads=False),
            csv.ParseOptions(delimiter=delimiter, quote_char=False),
            csv.ConvertOptions(column_types=dict.fromkeys(_COLUMNS, pa.float64()), null_values=[]),
        )
    except pa.ArrowInvalid:
        return None
    columns = np.empty((4, table.num_rows))
    for column, parsed in zip(columns, table.columns, strict=True):
        np.concatenate([np.from_dlpack(chunk) for chunk in parsed.chunks], out=column)
    ends = np.flatnonzero(np.isnan(columns[0]))
    columns[0, ends] = 0
    sound = is_whole(columns[:2]).all() and np.abs(columns[2:]).max() <= MAX_COORDINATE
    if len(ends) != len(contents) or not sound:
        return None
    return [columns[:, start + 1 : end] for start, end in pairwise([-1, *ends.tolist()])]
