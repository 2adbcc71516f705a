"""A shape's `.npz`: centres and quaternions, as GPNet saves them, or 4×4 poses."""

from pathlib import Path

from benchgate.grasp.data import Grasps
from benchgate.grasp.formats.reading import WIDTHS_UNUSED, Reading
from benchgate.grasp.frames import as_camera, grasps_of
from benchgate.io.arrays import load_npz, npz_keys
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing

_KEYS = ("centers", "quaternions", "scores")
_ALSO_GPNETS = {"widths", "angles"}


def read_npz(path: Path, shape: str, reading: Reading) -> Grasps:
    """A file's grasps. A note names each array that is not read."""
    present, frame = npz_keys(path), reading.frame or "gpnet"
    as_matrices = "poses" in present and "centers" not in present
    wanted = [*(("poses", "scores") if as_matrices else _KEYS), "frame", "camera_to_world"]
    if reading.needs_widths:
        wanted.append("widths")
    if frame == "graspnet":
        wanted.append("depths")
    arrays = load_npz(path, wanted)
    if "frame" in arrays and str(arrays["frame"]) != frame:
        expected = f"the same frame in the suite, which has {frame!r}"
        raise bad_input(path, f"the frame {arrays['frame']!s}", expected)
    if as_matrices:
        if frame == "gpnet_xyzw":
            raise bad_input(path, "4×4 poses", "quaternions, for the frame gpnet_xyzw")
        grasps = grasps_of(arrays["poses"], f"{path}, poses")
    elif missing := [key for key in _KEYS if key not in arrays]:
        expected = "centers, quaternions and scores, or 4×4 poses"
        raise bad_input(path, f"no array {missing[0]!r}", expected)
    else:
        centres, quaternions = arrays["centers"], arrays["quaternions"]
        grasps = Grasps.of(centres, quaternions, where=path, reach_m=reading.reach_m)
    scores, widths, depths, camera = map(
        arrays.get, ("scores", "widths", "depths", "camera_to_world")
    )
    if camera is not None and reading.camera_to_world is not None:
        raise bad_input(path, "a camera_to_world, as in the suite", "one of the two")
    grasps = grasps.having(path, scores=scores, widths_m=widths, depths_m=depths)

    if unread := sorted({*present} - {*arrays} - _ALSO_GPNETS):
        grasps = grasps.noting(f"these arrays are not read: {listing(unread)}")
    if scores is None and len(grasps) > 1:
        grasps = grasps.noting("it has no array scores, so its order is the ranking")
    if "widths" in present and reading.engine.ignores_widths:
        grasps = grasps.noting(WIDTHS_UNUSED)
    own_camera = None if camera is None else as_camera(camera, f"{path}, camera_to_world")
    return reading.convert(grasps, shape, own_camera)
