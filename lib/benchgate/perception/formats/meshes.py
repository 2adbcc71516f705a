"""An object's mesh, from an OBJ, PLY, STL, OFF or GLB file."""

import io
from pathlib import Path

import numpy as np

from benchgate.io.files import read_bytes, unpacking
from benchgate.model.arrays import Floats
from benchgate.model.errors import bad_input, check_limit

MAX_TRIANGLES = 2_000_000
SIZES_M = (0.002, 5.0)

_EXPECTED = "an OBJ, PLY, STL, OFF or GLB mesh"


def read_triangles(path: Path, scale: float, centred: bool = True) -> Floats:
    """Outward triangles (T, 3, 3) in metres; if `centred`, about their bounding box's middle."""
    import trimesh

    kind, data = path.suffix.lower()[1:], read_bytes(path)
    if kind not in {"obj", "ply", "stl", "off", "glb"}:
        raise bad_input(path, f"the suffix {path.suffix!r}", _EXPECTED)
    if kind in {"obj", "off"}:  # comments and names come in any encoding, and numbers in ASCII
        data = data.decode("ascii", "ignore").encode()
    with unpacking(path, _EXPECTED):
        loaded = trimesh.load(
            io.BytesIO(data), kind, force="mesh", process=False, skip_materials=True
        )
        triangles: Floats = np.array(getattr(loaded, "triangles", ()), dtype=np.float64) * scale
    check_limit(path, len(triangles), MAX_TRIANGLES, "triangles")
    if not len(triangles) or not np.isfinite(triangles).all():
        raise bad_input(path, "no triangles, or a vertex that is not finite", _EXPECTED)
    if not np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]).any():
        raise bad_input(path, "only triangles with no area", _EXPECTED)
    low, high = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    if not SIZES_M[0] <= (high - low).max() <= SIZES_M[1]:
        expected = "{:g} to {:g} m: set `scale`, 0.001 for millimetres".format(*SIZES_M)
        raise bad_input(path, f"an object {(high - low).max():.4g} m across", expected)
    inside_out = np.linalg.det(triangles - (low + high) / 2).sum() < 0
    triangles = triangles[:, ::-1] if inside_out else triangles
    return triangles - (low + high) / 2 if centred else triangles
