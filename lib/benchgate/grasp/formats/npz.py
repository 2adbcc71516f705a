"""A shape's `.npz`: centres and quaternions, as GPNet saves them, or 4×4 poses."""

from pathlib import Path

from benchgate.grasp.data import Grasps
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.frames import as_camera, grasps_of
from benchgate.io.arrays import load_npz
from benchgate.model.errors import bad_input

_KEYS = ("centers", "quaternions", "scores")


def read_npz(path: Path, reading: Reading | None = None) -> Grasps:
    reading = reading or Reading()
    wanted = {"widths": reading.needs_widths, "depths": reading.frame == "graspnet"}
    arrays = load_npz(path, [*_KEYS, "camera_to_world", *(key for key in wanted if wanted[key])])
    if "centers" not in arrays and (matrices := load_npz(path, ["poses", "frame"])):
        if str(matrices.get("frame", reading.frame)) != reading.frame or "poses" not in matrices:
            expected = f"poses, with their frame in the suite, which has {reading.frame!r}"
            raise bad_input(path, f"the frame {matrices['frame']!s}", expected)
        if reading.frame == "gpnet_xyzw":
            raise bad_input(path, "4×4 poses", "quaternions, for the frame gpnet_xyzw")
        grasps = grasps_of(matrices["poses"], f"{path}, poses")
    elif missing := [key for key in _KEYS if key not in arrays]:
        expected = "centers, quaternions and scores, or 4×4 poses"
        raise bad_input(path, f"no array {missing[0]!r}", expected)
    else:
        centres, quaternions = arrays["centers"], arrays["quaternions"]
        grasps = Grasps.of(centres, quaternions, where=path, reach_m=reading.reach_m)
    scores, widths, depths, camera = map(arrays.get, ("scores", *wanted, "camera_to_world"))
    if camera is not None and reading.camera_to_world is not None:
        raise bad_input(path, "a camera_to_world, as in the suite", "one of the two")
    grasps = grasps.having(path, scores=scores, widths_m=widths, depths_m=depths)
    own_camera = None if camera is None else as_camera(camera, f"{path}, camera_to_world")
    return reading.convert(grasps, path.stem, own_camera)
