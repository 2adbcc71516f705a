"""The conventions that poses are written in, and their conversion to the grasp's frame."""

from typing import Any, NamedTuple

import numpy as np

from benchgate.grasp.data import Grasps
from benchgate.grasp.geometry.gripper import Gripper
from benchgate.grasp.geometry.hands import hand_of
from benchgate.grasp.poses import LONG_REACH_M, as_matrices, checked, of_matrices, to_matrices
from benchgate.model.arrays import Floats
from benchgate.model.errors import InputError, bad_input, suggest

USUAL_DEPTH_M = 0.02
ROOT = "root"  # the frame of the root body of a gripper's model

_X, _Y, _Z = np.eye(3)
_PANDA_CENTRE_M = 0.1034


class Frame(NamedTuple):
    """A convention's closing and approach axes, and how far the centre is ahead of its origin.

    If `ahead_m` is None, the fingertips reach each grasp's own depth beyond the origin.
    """

    closing: Floats
    approach: Floats
    ahead_m: float | None


FRAMES = {
    "gpnet": Frame(_X, -_Z, 0.0),
    "gpnet_xyzw": Frame(_X, -_Z, 0.0),  # the same axes, in quaternions that have w last
    "acronym": Frame(_X, _Z, _PANDA_CENTRE_M),
    "contact_graspnet": Frame(_X, _Z, _PANDA_CENTRE_M),
    "panda_hand": Frame(_Y, _Z, _PANDA_CENTRE_M),
    "graspnet": Frame(_Y, _X, None),
    "vgn": Frame(_Y, _Z, 0.0414),
}


def from_matrices(
    poses: Any,
    frame: str = "gpnet",
    *,
    camera_to_world: Any = None,
    depths_m: Any = None,
    gripper: Gripper | None = None,
) -> Grasps:
    """Grasps from (N, 4, 4) poses that use the axes of `frame`, in their order.

    With the 4×4 `camera_to_world`, they are in the camera's frame, and the world is the object's.
    The graspnet frame needs (N,) `depths_m`, and the `gripper` whose fingertips are to reach them.
    In the frame root, they are poses of the root body of that gripper's model.
    """
    if frame not in (known := {*FRAMES, ROOT} - {"gpnet_xyzw"}):
        raise InputError(f"unknown frame {frame!r} for matrices: {suggest(frame, known)}")
    if (frame == "graspnet") != (depths_m is not None):
        raise InputError("the frame graspnet needs depths_m, and no other frame takes them")
    camera = None if camera_to_world is None else as_camera(camera_to_world, "camera_to_world")
    grasps = grasps_of(poses, "poses").having("poses", depths_m=depths_m)
    return Grasps(converted(grasps, frame, camera, gripper or Gripper()))


def grasps_of(matrices: Any, where: object) -> Grasps:
    """Checked (N, 4, 4) poses as they stand, in whichever frame they use."""
    return Grasps(checked(of_matrices(as_matrices(matrices, where)), where, None, LONG_REACH_M))


def as_camera(value: Any, where: object) -> Floats:
    matrices = as_matrices(value, where)
    if len(matrices) != 1:
        raise bad_input(where, f"{len(matrices)} poses", "one 4×4 camera-to-world pose")
    return to_matrices(grasps_of(matrices, where).poses).reshape(4, 4)


def converted(
    grasps: Grasps, frame: str | Frame, camera: Floats | None, gripper: Gripper
) -> Floats:
    """(N, 7) poses of the grasp's frame in the object's."""
    poses = grasps.poses[:, [0, 1, 2, 6, 3, 4, 5]] if frame == "gpnet_xyzw" else grasps.poses
    if frame in ("gpnet", "gpnet_xyzw") and camera is None:
        return poses
    hand, change = hand_of(gripper), np.tile(np.eye(4), (len(poses), 1, 1))
    if frame != ROOT:
        closing, approach, ahead_m = FRAMES[frame] if isinstance(frame, str) else frame
        depths_m = USUAL_DEPTH_M if grasps.depths_m is None else grasps.depths_m[:, None]
        tip_m = hand.tip_m - gripper.retreat_m
        change[:, :3, :3] = np.column_stack([closing, np.cross(closing, approach), -approach])
        change[:, :3, 3] = approach * (depths_m - tip_m if ahead_m is None else ahead_m)
    elif hand.root is None:
        raise InputError("the frame root needs a gripper from a model file")
    else:
        change[:] = hand.root
    return of_matrices((np.eye(4) if camera is None else camera) @ to_matrices(poses) @ change)
