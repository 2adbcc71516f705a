"""An object's surface samples and signed distance grid, each parsed once through the cache."""

import math
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np

from benchgate.graspnet.data import Model
from benchgate.io.arrays import pack_arrays, unpack_arrays
from benchgate.io.files import decode, read_bytes, unpacking
from benchgate.io.meshes import parse_ply_vertices
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import bad_input
from benchgate.runtime.cache import Cache

_KIND = "graspnet-models"
_READER = 1  # part of the cache key: raise it when a file would parse differently
_VOXEL_M = 0.008
_LARGEST_M = 2.0
_MARGIN_CELLS = 3


def read_model(root: Path, number: int, cache: Cache) -> Model:
    paths = [root / f"models/{number:03d}" / name for name in ("nontextured.ply", "textured.sdf")]
    found = [path.stat() for path in paths if path.is_file()]
    return _read(*paths, cache.folder, tuple((s.st_ino, s.st_size, s.st_ctime_ns) for s in found))


def voxel_means(vertices_m: Floats) -> Floats:
    """One sample for each occupied 8 mm voxel: the mean of its vertices."""
    corner_m = vertices_m.min(axis=0) - _VOXEL_M / 2
    cells = np.floor((vertices_m - corner_m) / _VOXEL_M).astype(np.int64)
    flat = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0) + 1)
    _, voxel, counts = np.unique(flat, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(voxel, axis) / counts for axis in vertices_m.T])


@lru_cache(maxsize=24)  # a real grid takes 8 MB, and a scene has about ten
def _read(ply: Path, sdf: Path, cache_folder: Path | None, _version: object) -> Model:
    surface, grid, cache = read_bytes(ply), read_bytes(sdf), Cache(cache_folder)
    key = digest(_READER, surface, grid)
    with cache.lock(_KIND, key):
        stored = cache.get(_KIND, [key]).get(key)
        if stored is None:
            stored = pack_arrays(_parse(surface, ply, grid, sdf))
            cache.put(_KIND, {key: stored})
    samples_m, distances_m, origin_m, cell_m, margin = unpack_arrays(stored)
    notes = []
    if margin < _MARGIN_CELLS - 0.05:
        notes.append(
            f"the distance grid of object {ply.parent.name} has a margin of under three cells, "
            "where the official evaluator's contacts are partly random"
        )
    fingerprint = digest(samples_m, distances_m, origin_m, float(cell_m))
    return Model(samples_m, distances_m, origin_m, float(cell_m), fingerprint, notes)


def _parse(surface: bytes, ply: Path, grid: bytes, sdf: Path) -> list[Floats]:
    vertices_m = parse_ply_vertices(surface, ply)
    if not (np.abs(vertices_m) < _LARGEST_M).all():
        found = f"a coordinate of {np.abs(vertices_m).max():g}"
        raise bad_input(ply, found, "finite vertices in metres, not millimetres")
    distances_m, origin_m, cell_m = _parse_grid(grid, sdf)
    cells = (vertices_m - origin_m) / cell_m
    size = np.array(distances_m.shape[::-1])
    margin = min(cells.min(), (size - 1 - cells).min())
    if margin < -0.25 * size.max() or cell_m > np.ptp(vertices_m):
        raise bad_input(sdf, f"a grid that does not fit {ply.name}", "that object's, in metres")
    return [voxel_means(vertices_m), distances_m, origin_m, np.array(cell_m), np.array(margin)]


def _parse_grid(content: bytes, path: Path) -> tuple[Floats, Floats, float]:
    expected = "the grid's size, its origin and its cell size on three lines, then a value a node"
    with unpacking(path, expected), warnings.catch_warnings():
        warnings.simplefilter("error")  # numpy 1 only warns of a word that is no number
        numbers = np.fromstring(decode(content, path), sep=" ")
        size, origin_m, cell_m = [int(n) for n in numbers[:3]], numbers[3:6], float(numbers[6])
    values = numbers[7:]
    if min(size) < 2 or not cell_m > 1e-5 or not np.isfinite(numbers).all():
        raise bad_input(path, "a size, cell or value that no grid has", expected)
    if len(values) != math.prod(size):
        raise bad_input(path, f"{len(values):,} values", "{} × {} × {} of them".format(*size))
    return values.reshape(size[::-1]), origin_m, cell_m
