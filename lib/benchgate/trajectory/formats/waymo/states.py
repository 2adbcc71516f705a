"""Serialised `ObjectState` messages as an array, with no Python object for any field."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.trajectory.formats.waymo.messages import SCHEMA, messages

Records = NDArray[np.void]

BOX = np.dtype([("x", "f8"), ("y", "f8"), ("length", "f4"), ("width", "f4"), ("heading", "f4")])
STATE = np.dtype([*BOX.descr, ("vx", "f4"), ("vy", "f4"), ("valid", "?")])

# A field is a key of one byte, which holds its number and wire type, and then its value.
_WIRE = {"double": (1, "<f8"), "float": (5, "<f4"), "bool": (0, "?")}
FIELDS = {
    8 * number + _WIRE[kind][0]: (name, np.dtype(_WIRE[kind][1]))
    for name, (number, kind) in SCHEMA["ObjectState"].items()
}
_WIDTH = 64


def decoded(states: list[bytes]) -> Records:
    """`STATE` records. A file has few orders of fields, so all states of one are read at once."""
    padded = np.array(states, f"S{_WIDTH}").view(np.uint8).reshape(-1, _WIDTH)
    records, waiting = np.zeros(len(states), STATE), np.ones(len(states), dtype=bool)
    while waiting.any():
        if (layout := _layout(states[waiting.argmax()])) is None:
            return decoded([_rewritten(state) for state in states])
        keys, fields = layout
        alike = waiting.copy()
        for place, key in keys.items():
            alike &= padded[:, place] == key
        for name, (place, kind) in fields.items():
            np.copyto(
                records[name], padded[:, place:][:, : kind.itemsize].view(kind)[:, 0], where=alike
            )
        waiting &= ~alike
    return records


def _layout(state: bytes) -> tuple[dict[int, int], dict[str, tuple[int, Any]]] | None:
    """The keys by place, and the place and type of each value. None if a field is unknown."""
    keys, fields, place = {}, {}, 0
    while place < len(state) and state[place] in FIELDS:
        keys[place], (name, kind) = state[place], FIELDS[state[place]]
        if name in (STATE.names or ()):
            fields[name] = place + 1, kind
        place += 1 + kind.itemsize
    return (keys | {place: 0}, fields) if place == len(state) < _WIDTH else None


def _rewritten(state: bytes) -> bytes:
    message = messages().ObjectState.FromString(state)
    message.DiscardUnknownFields()
    return bytes(message.SerializeToString())
