"""A scene's cameras and its annotations, which give each object's pose in each view."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from benchgate.graspnet.data import Scene
from benchgate.io.arrays import load_npy
from benchgate.io.files import read_bytes
from benchgate.model.arrays import Floats
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input, check_limit
from benchgate.model.wording import listing

MAX_VIEWS = 10_000
MAX_OBJECTS = 200
MAX_ANNOTATION_BYTES = 2**20
FARTHEST_M = 20.0


def read_scenes(root: Path, ids: Sequence[int], camera: str) -> list[Scene]:
    folders = {number: root / f"scenes/scene_{number:04d}" / camera for number in ids}
    if missing := [folder.parent.name for folder in folders.values() if not folder.is_dir()]:
        raise InputError(
            f"{root / 'scenes'}: {len(missing)} of {len(ids)} scenes are missing for the camera "
            f"{camera}: {listing(missing)}. To score a part of a split, list its scenes"
        )
    return [_read_scene(root, number, camera, folder) for number, folder in folders.items()]


def object_poses(scene: Scene, view: int) -> Floats:
    """(M, 4, 4): from the frame of each of `scene.object_ids` to the view's camera frame."""
    poses: Floats = read_poses(scene, [view])[0]
    return poses


def read_poses(scene: Scene, views: Iterable[int]) -> Floats:
    """(V, M, 4, 4) object poses, rounded to single precision as the official evaluator's are."""
    folder = scene.root / "scenes" / scene.name / scene.camera / "annotations"
    paths = [folder / f"{view:04d}.xml" for view in views]
    numbers = np.array([_in_order(path, scene.object_ids) for path in paths])
    lengths = np.linalg.norm(numbers[..., 3:], axis=-1)
    sound = (np.abs(lengths - 1) < 0.01) & (np.abs(numbers[..., :3]) < FARTHEST_M).all(axis=-1)
    if not sound.all():
        view, place = np.argwhere(~sound)[0]
        where = f"{paths[view]}, object {scene.object_ids[place]}"
        expected = "a position in metres and a unit quaternion"
        raise bad_input(where, listing(numbers[view, place].tolist(), 7), expected)
    w, x, y, z = np.moveaxis(numbers[..., 3:] / lengths[..., None], -1, 0)
    rotations = [
        [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
        [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
        [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
    ]
    poses = np.zeros((*w.shape, 4, 4), np.float32)
    poses[..., :3, :3] = np.moveaxis(np.array(rotations), (0, 1), (-2, -1))
    poses[..., :3, 3], poses[..., 3, 3] = numbers[..., :3], 1
    return poses.astype(np.float64)


def _read_scene(root: Path, number: int, camera: str, folder: Path) -> Scene:
    to_first = _load_poses(folder / "camera_poses.npy", "(views, 4, 4)")
    first_to_table = _load_poses(folder / "cam0_wrt_table.npy", "(4, 4)")
    check_limit(folder / "camera_poses.npy", len(to_first), MAX_VIEWS, "views")
    ids, _ = _read_annotation(folder / "annotations/0000.xml")
    cameras = digest(to_first, first_to_table)
    return Scene(root, number, camera, tuple(ids), first_to_table @ to_first, cameras)


def _load_poses(path: Path, shape: str) -> NDArray[Any]:
    poses = load_npy(path)
    fits = poses.ndim == shape.count(",") + 1 and poses.shape[-2:] == (4, 4) and poses.size
    if not fits or poses.dtype.kind not in "fiu":
        raise bad_input(path, f"{poses.dtype} of shape {poses.shape}", f"numbers of shape {shape}")
    poses = poses if poses.dtype == np.float32 else poses.astype(np.float64)
    each = poses.reshape(-1, 4, 4)
    rotations = each[:, :3, :3]
    rigid = (np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)) < 0.01).all(axis=(1, 2))
    rigid &= (np.abs(each[:, :3, 3]) < FARTHEST_M).all(axis=1)
    rigid &= (np.abs(each[:, 3] - (0, 0, 0, 1)) < 1e-4).all(axis=1)
    if not rigid.all():
        where = f"{path}, pose {np.argmin(rigid)}"
        raise bad_input(where, "another matrix", "a rotation and a translation in metres")
    return poses


def _in_order(path: Path, wanted: tuple[int, ...]) -> list[list[float]]:
    """A view's poses in view 0's order of objects. The official evaluator does not reorder."""
    ids, numbers = _read_annotation(path)
    if tuple(ids) == wanted:
        return numbers
    if sorted(ids) != sorted(wanted):
        expected = f"those of view 0, {listing(wanted, 20)}"
        raise bad_input(path, f"the objects {listing(ids, 20)}", expected)
    places = np.argsort(ids, kind="stable")[np.argsort(np.argsort(wanted, kind="stable"))]
    return [numbers[place] for place in places]


def _read_annotation(path: Path) -> tuple[list[int], list[list[float]]]:
    """Each object's id, and its position followed by its quaternion, w first."""
    expected = "objects with an obj_id, a pos_in_world of 3 numbers and an ori_in_world of 4"
    content, numbers = read_bytes(path, MAX_ANNOTATION_BYTES), []
    ids: list[int] = []
    try:
        for element in ElementTree.fromstring(content):
            position = element.findtext("pos_in_world", "").split()
            quaternion = element.findtext("ori_in_world", "").split()
            if (len(position), len(quaternion)) != (3, 4):
                raise ValueError(f"object {len(ids)} has another pose")
            ids.append(int(element.findtext("obj_id", "")))
            numbers.append([*map(float, position + quaternion)])
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise bad_input(path, f"something else ({error})", expected) from None
    if not ids:
        raise bad_input(path, "no object", expected)
    check_limit(path, len(ids), MAX_OBJECTS, "objects")
    return ids, numbers
