"""COCO's `segmentation`, decoded to the pixels that pycocotools gives."""

from typing import Any

import numpy as np

from benchgate.model.arrays import Bools, Floats

_FINER = 5  # COCO traces a polygon on a grid this much finer than the pixels


def decode_mask(segmentation: Any, shape: tuple[int, int]) -> Bools:
    """The mask (H, W) of a list of polygons, or of run lengths as a list or compressed to text."""
    if isinstance(segmentation, list):
        polygons = [np.array(one, dtype=float).reshape(-1, 2) for one in segmentation]
        if max(map(len, polygons)) < 2 or not np.abs(np.vstack(polygons)).max() < 10 * max(shape):
            raise ValueError("polygons that are not each [x, y, x, y, ...] in or near the image")
        mask: Bools = np.logical_or.reduce([_filled(corners, shape) for corners in polygons])
        return mask
    size, counts = tuple(segmentation["size"]), segmentation["counts"]
    counts = _decompressed(counts) if isinstance(counts, str) else counts
    if size != shape or sum(counts) != shape[0] * shape[1] or min(counts) < 0:
        raise ValueError(f"{sum(counts):,} pixels of run lengths for {list(size)}")
    return np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(shape[::-1]).T


def _filled(corners: Floats, shape: tuple[int, int]) -> Bools:
    """The pixels (H, W) that have an odd number of a polygon's edges above their centres."""
    crossings = np.zeros((shape[0] + 1, shape[1]), dtype=np.uint8)
    fine = (_FINER * corners + 0.5).astype(int)
    for start, end in zip(fine, np.roll(fine, -1, axis=0), strict=True):
        along = np.abs(end - start).argmax()
        start, end = (start, end) if start[along] < end[along] else (end, start)
        steps = np.arange(end[along] - start[along] + 1)
        line = (start + (end - start) / max(steps[-1], 1) * steps[:, None] + 0.5).astype(int)
        line[:, along] = start[along] + steps
        x, y = np.minimum(line[1:], line[:-1])[line[1:, 0] != line[:-1, 0]].T
        at_centre = (x % _FINER == _FINER // 2) & (x >= 0) & (x < _FINER * shape[1])
        rows = np.clip((y + _FINER // 2) // _FINER, 0, shape[0])
        crossings[rows[at_centre], x[at_centre] // _FINER] ^= 1
    return np.bitwise_xor.accumulate(crossings)[:-1].astype(bool)


def _decompressed(text: str) -> list[int]:
    """Decode COCO's compressed run lengths.

    Each is a signed number, five bits to a character. From the fourth on, it is stored as its
    difference from the last but one.
    """
    counts, value, shift = list[int](), 0, 0
    for code in (ord(character) - 48 for character in text):
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            value -= (1 << shift) if code & 16 else 0
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value, shift = 0, 0
    return counts
