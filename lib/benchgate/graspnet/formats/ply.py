"""The vertices of a PLY file.

Mesh libraries round a text file's numbers to their declared type, and merge or drop vertices. The
official evaluator does neither, and either would move its samples.
"""

import io
import re

import numpy as np

from benchgate.io.files import unpacking
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input

_TYPES = {
    **{"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2"},
    **{"int": "i4", "uint": "u4", "float": "f4", "double": "f8"},
}
_BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">"}


def parse_vertices(content: bytes, where: object) -> Floats:
    """(N, 3), whether a face uses them or not."""
    with unpacking(where, "a PLY file whose first element is its vertices, with x, y and z"):
        header, body = re.split(rb"end_header[ \t]*\r?\n", content, maxsplit=1)
        lines = [line.split() for line in header.decode("latin-1").splitlines() if line.strip()]
        form = next(words[1] for words in lines if words[0] == "format")
        first, *later = [index for index, words in enumerate(lines) if words[0] == "element"]
        if lines[first][1] != "vertex":
            raise ValueError(f"it starts with the element {lines[first][1]}")
        count = int(lines[first][2])
        own = lines[first : later[0] if later else None]
        types = {words[-1]: words[1] for words in own if words[0] == "property"}
        if form == "ascii":
            columns = [list(types).index(axis) for axis in "xyz"]
            rows = min(count, len(body))  # numpy allocates as many rows as it is told
            vertices = np.loadtxt(io.BytesIO(body), usecols=columns, max_rows=rows, ndmin=2)
        else:
            row = [
                (n, _BYTE_ORDERS[form] + np.dtype(_TYPES.get(t, t)).str[1:])
                for n, t in types.items()
            ]
            table = np.frombuffer(body, row, count)
            vertices = np.column_stack([table[axis] for axis in "xyz"]).astype(np.float64)
    if len(vertices) != count or not count:
        raise bad_input(where, f"{len(vertices):,} vertices", f"{count:,}, and at least one")
    return vertices
