"""A fast parser for scene folders as nearly every exporter writes them.

That is four columns with one separator, a fixed number of decimals in each column, and the same
frames and agents, row by row, in all files of a scene. Only the truth's frames and agents are then
parsed, and the others compared as bytes. Anything else is left to `formats.rows`.
"""

import re
from collections.abc import Sequence
from itertools import chain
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
    """The R rows of S scenes, `counts` (S,) in each of a scene's F files.

    `keys` (2, R) are the frames and agents that those files share, and `positions` (2, F, R) are
    their x and y.
    """

    counts: Ints
    keys: Floats
    positions: Floats


class _IrregularError(Exception):
    pass


def parse_scenes(scenes: Sequence[Sequence[bytes]]) -> SceneRows | None:
    """The rows of scenes that each have as many files. None if any is written another way."""
    files = list(chain.from_iterable(zip(*scenes, strict=True)))
    first = _ROW.match(files[0])
    if first is None:
        return None
    padding = b"\0" * _MARGIN
    text = np.frombuffer(b"".join([padding, *files, padding]), np.uint8)
    decimals = [len(first[group] or b"") for group in (1, 3, 4, 5)]
    sizes = np.fromiter(map(len, files), np.int64).reshape(-1, len(scenes))
    try:
        return _parse(text, sizes, decimals, first[2][0])
    except _IrregularError:
        return None


def _parse(
    text: NDArray[np.uint8], sizes: Ints, decimals: Sequence[int], separator: int
) -> SceneRows:
    """Parse every scene's first file, then every second one and so on, of `sizes` (F, S) bytes.

    Places are counted from the end of the margin, which lets every look-up run past a row.
    """
    ends, files = _line_ends(text[_MARGIN:]), len(sizes)
    _need(sizes.all() and len(ends) % files == 0)
    last_bytes = (sizes.cumsum() - 1).reshape(sizes.shape)
    last_rows = ends.searchsorted(last_bytes[0])
    rows = len(ends) // files
    _need(last_rows[-1] == rows - 1 and (ends.reshape(files, -1)[:, last_rows] == last_bytes).all())

    positions = np.empty((2, len(ends)))
    x_ends = _column(text, ends, decimals[3], separator, positions[1])
    key_ends = _column(text, x_ends, decimals[2], separator, positions[0])
    starts = np.zeros_like(ends)
    np.add(ends[:-1], 1, out=starts[1:])
    _need(_spelled_alike(text, starts.reshape(files, -1), key_ends.reshape(files, -1)))

    keys = np.empty((2, rows))
    frame_ends = _column(text, key_ends[:rows], decimals[1], separator, keys[1])
    line_ends = _column(text, frame_ends, decimals[0], None, keys[0])
    _need((line_ends + 1 == starts[:rows]).all() and (keys == np.rint(keys)).all())
    return SceneRows(np.diff(last_rows, prepend=-1), keys, positions.reshape(2, files, rows))


def _line_ends(text: NDArray[np.uint8]) -> Ints:
    """The newlines' places, found eight bytes at a time. No row is shorter than that."""
    bits = np.packbits(text == _NEWLINE, bitorder="little")
    (words,) = (bits != 0).nonzero()
    found = bits.take(words, mode="wrap")
    _need(not (found & (found - 1)).any())
    ends: Ints = 8 * words + _BIT_NUMBER.take(found, mode="wrap")
    return ends


def _column(
    text: NDArray[np.uint8], ends: Ints, decimals: int, separator: int | None, out: Floats
) -> Ints:
    """Read backwards the numbers that end before `ends`, and return the place before each.

    A whole number of thousandths, divided by 1000, is the float nearest to the decimal text.
    """

    def back(count: int) -> NDArray[np.uint8]:
        return text[_MARGIN - count :].take(ends, mode="wrap")  # the fastest mode; nothing wraps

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
    _need(separator is None or (text[_MARGIN:].take(before, mode="wrap") == separator).all())
    value *= 1 - 2 * negative.view(np.int8)
    np.divide(value, 10.0**decimals, out=out)
    return before


def _spelled_alike(text: NDArray[np.uint8], starts: Ints, ends: Ints) -> bool:
    """Whether the (F, R) spans of text are the same in all F files."""
    lengths = ends - starts
    longest = int(lengths[0].max())
    _need((lengths == lengths[0]).all() and lengths[0].min() > 0 and longest <= _MOST_KEY_BYTES)
    width = -(-longest // 8) * 8
    spans = np.ndarray(len(text) - 2 * _MARGIN, f"V{width}", text, _MARGIN, (1,))
    words = spans[starts.ravel()].view(np.uint64).reshape(len(starts), -1)
    differences = np.bitwise_or.reduce(words) ^ np.bitwise_and.reduce(words)
    within = np.tri(longest + 1, width, -1, bool).take(lengths[0], axis=0)
    return not (differences.view(np.uint8) * within.ravel()).any()


def _need(condition: object) -> None:
    if not condition:
        raise _IrregularError
