"""A fast parser for scene folders as nearly every exporter writes them.

That is four columns with one separator, a fixed number of decimals in each column, and the same
frames and agents, row by row, in all files of a scene. Only the truth's frames and agents are then
parsed, and the others compared as bytes. Anything else is left to `rows`.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Floats, Ints

_NUMBER = rb"-?\d+(?:\.(\d{1,6}))?"
_ROW = re.compile(_NUMBER + rb"([ \t,])" + rb"\2".join([_NUMBER] * 3) + rb"\n")
# Nine whole digits stay within the limit on coordinates, and with six decimals within 2**53.
_MOST_WHOLE_DIGITS = 9
_MOST_KEY_BYTES = 40
_MARGIN = 48
_NEWLINE, _MINUS, _POINT, _ZERO = b"\n-.0"
_BIT_NUMBER = np.array([byte.bit_length() - 1 for byte in range(256)])


class SceneRows(NamedTuple):
    """The (2, R) frames and agents that a scene's F files share, and their (2, F, R) x and y."""

    keys: Floats
    positions: Floats


class _IrregularError(Exception):
    pass


def parse_scenes(scenes: Sequence[Sequence[bytes]]) -> list[SceneRows] | None:
    """From each scene's files, of which all have as many. None if any is written another way."""
    files = [data for scene in scenes for data in scene]
    first = _ROW.match(files[0])
    if first is None:
        return None
    padding = b"\0" * _MARGIN
    text = np.frombuffer(b"".join([padding, *files, padding]), np.uint8)
    decimals = [len(first[group] or b"") for group in (1, 3, 4, 5)]
    sizes = np.fromiter(map(len, files), np.int64).reshape(len(scenes), -1)
    try:
        return _parse(text, sizes, decimals, first[2][0])
    except _IrregularError:
        return None


def _parse(
    text: NDArray[np.uint8], sizes: Ints, decimals: Sequence[int], separator: int
) -> list[SceneRows]:
    """Places are counted from the end of the margin, which lets every look-up run past a row."""
    ends = _line_ends(text[_MARGIN:])
    last_bytes = sizes.cumsum() - 1
    _need(sizes.all() and (text[_MARGIN:][last_bytes] == _NEWLINE).all())
    rows = np.diff(ends.searchsorted(last_bytes), prepend=-1).reshape(sizes.shape)
    _need((rows == rows[:, :1]).all())
    starts = np.concatenate([[0], ends[:-1] + 1])

    positions = np.empty((2, len(ends)))
    x_ends = _column(text, ends, decimals[3], separator, positions[1])
    key_ends = _column(text, x_ends, decimals[2], separator, positions[0])
    spelled = _spelling(text, starts, key_ends - starts)

    counts, files = rows[:, 0], sizes.shape[1]
    before = np.cumsum(counts) - counts
    true_rows = np.arange(counts.sum()) + np.repeat(before * (files - 1), counts)
    keys = np.empty((2, len(true_rows)))
    frame_ends = _column(text, key_ends[true_rows], decimals[1], separator, keys[1])
    line_ends = _column(text, frame_ends, decimals[0], None, keys[0])
    _need((line_ends + 1 == starts[true_rows]).all() and (keys == np.rint(keys)).all())

    parsed = []
    for start, count in zip(before.tolist(), counts.tolist(), strict=True):
        own = slice(start * files, (start + count) * files)
        words = spelled[own].reshape(files, -1)
        _need((words == words[0]).all())
        points = positions[:, own].reshape(2, files, count)
        parsed.append(SceneRows(keys[:, start : start + count], points))
    return parsed


def _line_ends(text: NDArray[np.uint8]) -> Ints:
    """The newlines' places, found eight bytes at a time. No row is shorter than that."""
    bits = np.packbits(text == _NEWLINE, bitorder="little")
    (words,) = (bits != 0).nonzero()
    found = bits.take(words, mode="clip")
    _need(not (found & (found - 1)).any())
    ends: Ints = 8 * words + _BIT_NUMBER.take(found, mode="clip")
    return ends


def _column(
    text: NDArray[np.uint8], ends: Ints, decimals: int, separator: int | None, out: Floats
) -> Ints:
    """Read backwards the numbers that end before `ends`, and return the place before each.

    A whole number of thousandths, divided by 1000, is the float nearest to the decimal text.
    """

    def back(count: int) -> NDArray[np.uint8]:
        return text[_MARGIN - count :].take(ends, mode="clip")  # twice as fast as checking bounds

    # The last whole digit, the point and the decimals are there in every row.
    width = decimals + 1 + bool(decimals)
    value: Any = np.zeros(len(ends), np.int16 if decimals < 4 else np.int32)
    for count in range(width, 0, -1):
        if decimals and count == decimals + 1:
            _need((back(count) == _POINT).all())
            continue
        digit = back(count) - _ZERO
        _need(digit.max() <= 9)
        value *= 10
        value += digit
    value = value.astype(np.int32)
    lengths = np.full(len(ends), width + 1, np.uint8)
    negative, going = np.zeros(len(ends), bool), np.ones(len(ends), bool)
    for place in range(1, _MOST_WHOLE_DIGITS + 1):
        byte = back(width + place)
        negative |= going & (byte == _MINUS)
        digit = byte - _ZERO
        going &= digit <= 9
        if not going.any():
            break
        value = value if decimals + place < 9 else value.astype(np.int64)
        value += (digit * going).astype(value.dtype) * 10 ** (decimals + place)
        lengths += going
    _need(not going.any())
    before: Ints = ends - (lengths + negative)
    _need(separator is None or (text[_MARGIN:].take(before, mode="clip") == separator).all())
    value *= 1 - 2 * negative.view(np.int8)
    np.divide(value, 10.0**decimals, out=out)
    return before


def _spelling(text: NDArray[np.uint8], starts: Ints, lengths: Ints) -> NDArray[np.uint64]:
    """(R, W) words that are equal for rows whose first `lengths` bytes are."""
    longest = int(lengths.max())
    _need(lengths.min() > 0 and longest <= _MOST_KEY_BYTES)
    count = -(-longest // 8)
    kept = np.tri(longest + 1, 8 * count, -1, np.uint8) * np.uint8(255)
    rows = np.ndarray(len(text) - 2 * _MARGIN, f"V{8 * count}", text, _MARGIN, (1,))
    words: NDArray[np.uint64] = rows[starts].view(np.uint64).reshape(-1, count)
    words &= kept.view(np.uint64).take(lengths, axis=0)
    return words


def _need(condition: object) -> None:
    if not condition:
        raise _IrregularError
