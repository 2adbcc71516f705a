"""A folder of true depth maps, under a protocol."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats
from benchgate.model.errors import bad_input
from benchgate.perception.data import FARTHEST_M, SATURATED
from benchgate.perception.depth_map.entry import Protocol
from benchgate.perception.formats.folders import IMAGES
from benchgate.perception.formats.images import MAX_DISTANCE_M, read_mask
from benchgate.perception.formats.maps import check_metres, read_stored
from benchgate.perception.metrics.benchmark import NEAREST_M, crop_window

_DEEPEST_M = 10 * MAX_DISTANCE_M


@dataclass(frozen=True, eq=False)
class TrueMaps:
    """The true maps. Iterate for each (H, W) in metres, with NaN where a pixel does not count.

    `float_unit_m` is the unit of a map of floats, which a protocol does not set. `masks` has the
    file that marks a map's valid pixels, as in DIODE.
    """

    ids: Sequence[str]
    files: Sequence[Path]
    rules: Protocol
    float_unit_m: float = 1.0
    masks: Mapping[Path, Path | None] = field(default_factory=dict)

    @property
    def cap_m(self) -> float:
        return self.rules.cap_m

    def __iter__(self) -> Iterator[Floats]:
        return (spread(*self.read(index)) for index in range(len(self.files)))

    def read(self, index: int) -> tuple[Bools, Floats]:
        """The pixels (H, W) of one map that count, and their depths (K,). There may be none."""
        path = self.files[index]
        stored = read_stored(path)
        whole = stored.dtype.kind != "f"
        unit_m = self.rules.unit_m if whole else self.float_unit_m
        if unit_m is None:
            raise bad_input(path, "whole numbers of no stated unit", "truth_unit_m (0.001 for mm)")
        window = crop_window(self.rules.crop, stored.shape, path)
        counted = np.zeros(stored.shape, bool)
        counted[window] = stored[window] > 0
        if mask := self.masks.get(path):
            counted &= _valid(mask, stored.shape)
        if whole and stored.dtype.itemsize > 1:
            counted &= stored != SATURATED
        true_m = np.multiply(stored[counted], unit_m, dtype=np.float64)
        check_metres(true_m[true_m < FARTHEST_M], path, "metres: check truth_unit_m", _DEEPEST_M)
        within = (true_m > NEAREST_M) & (true_m < min(self.cap_m, FARTHEST_M))
        if not within.all():
            counted[counted.copy()], true_m = within, true_m[within]
        return counted, true_m


def _valid(path: Path, shape: tuple[int, int]) -> Bools:
    mask = read_mask(path, shape) if path.suffix.lower() in IMAGES else read_stored(path) > 0
    if mask.shape != shape:
        raise bad_input(path, f"a mask of shape {mask.shape}", f"its map's {shape}")
    return mask


def spread(counted: Bools, values: NDArray[Any]) -> Floats:
    """The map (H, W) that has `values` at the counted pixels, and NaN elsewhere."""
    full = np.full(counted.shape, np.nan)
    full[counted] = values
    return full


def checksum(counted: Bools, true_m: Floats) -> int:
    """A quick checksum of a true map's counted depths, whatever file they were stored in."""
    return zlib.crc32(true_m.astype("<f4").data, zlib.crc32(np.packbits(counted).data))
