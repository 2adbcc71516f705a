"""A tiny dataset in GraspNet-1Billion's layout: five eggs on a table, and noisy grasps on them."""

from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from benchgate.io.arrays import save_npy
from benchgate.io.files import write_atomic
from benchgate.model.arrays import Floats
from benchgate.model.digest import seeded

SCENES = range(100, 105)

_OBJECTS, _VIEWS, _GRASPS = 5, 2, 60
_CELL_M, _NODES = 0.004, 18
_RADIUS_M = 0.02


def write_sample(folder: Path) -> None:
    for number in range(_OBJECTS):
        radii_m = _RADIUS_M * seeded("egg", number).uniform(0.92, 1.05, 3)
        _write_egg(folder / f"models/{number:03d}", radii_m)
    for number in SCENES:
        _write_scene(folder, f"scene_{number:04d}", seeded("scene", number))


def _write_egg(folder: Path, radii_m: Floats) -> None:
    heights = np.linspace(-1, 1, 400)
    turns, across = np.arange(400) * np.pi * (3 - 5**0.5), np.sqrt(1 - heights**2)
    vertices = np.column_stack([across * np.cos(turns), across * np.sin(turns), heights]) * radii_m
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex 400\n{properties}end_header\n"
    write_atomic(folder / "nontextured.ply", header.encode() + vertices.astype("<f4").tobytes())

    origin_m = -_CELL_M * (_NODES - 1) / 2
    nodes_m = origin_m + _CELL_M * np.indices((_NODES,) * 3).reshape(3, -1)[::-1].T
    distances_m = np.linalg.norm(nodes_m, axis=1) * (
        1 - 1 / np.linalg.norm(nodes_m / radii_m, axis=1)
    )
    lines = [
        f"{_NODES} " * 3,
        f"{origin_m:g} " * 3,
        f"{_CELL_M}",
        *(f"{d:.4f}" for d in distances_m),
    ]
    write_atomic(folder / "textured.sdf", "".join(f"{line.strip()}\n" for line in lines))


def _pose(rotation: Rotation, position_m: Floats) -> Floats:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = rotation.as_matrix(), position_m
    return pose


def _write_scene(folder: Path, name: str, generator: np.random.Generator) -> None:
    bearings = 2 * np.pi * np.arange(_OBJECTS) / _OBJECTS + generator.normal(0, 0.08, _OBJECTS)
    centres_m = np.column_stack(
        [0.09 * np.cos(bearings), 0.09 * np.sin(bearings), [0.021] * _OBJECTS]
    )
    placed = [_pose(Rotation.from_quat(generator.normal(size=4)), centre) for centre in centres_m]
    tilts = [
        Rotation.from_euler("xz", [np.pi - 0.4 * v, generator.uniform(0, 6)]) for v in range(_VIEWS)
    ]
    cameras = np.array([_pose(tilt, tilt.apply([0, 0, -0.5])) for tilt in tilts])
    home = folder / "scenes" / name / "kinect"
    save_npy(home / "cam0_wrt_table.npy", cameras[0])
    save_npy(home / "camera_poses.npy", (np.linalg.inv(cameras[0]) @ cameras).astype(np.float32))
    for view, to_camera in enumerate(np.linalg.inv(cameras)):
        objects = [_annotation(number, to_camera @ pose) for number, pose in enumerate(placed)]
        write_atomic(home / f"annotations/{view:04d}.xml", f"<scene>\n{''.join(objects)}</scene>\n")
        grasps = _grasps(centres_m, to_camera, generator)
        save_npy(folder / "dump" / name / f"kinect/{view:04d}.npy", grasps.astype(np.float32))


def _annotation(number: int, pose: Floats) -> str:
    children = {
        "obj_id": number,
        "obj_name": "egg",
        "obj_path": "egg.ply",
        "pos_in_world": " ".join(f"{value:.4f}" for value in pose[:3, 3]),
        "ori_in_world": " ".join(
            f"{value:.4f}" for value in np.roll(Rotation.from_matrix(pose[:3, :3]).as_quat(), 1)
        ),
    }
    return f"<obj>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in children.items())}</obj>\n"


def _grasps(centres_m: Floats, to_camera: Floats, generator: np.random.Generator) -> Floats:
    """A view's (N, 17) grasps from above. Confidence loosely follows how well each is aimed."""
    angles = np.column_stack(
        [generator.normal(np.pi / 2, 0.3, _GRASPS), generator.uniform(0, 2 * np.pi, _GRASPS)]
    )
    rotations = Rotation.from_euler("yz", angles).as_matrix()
    errors_m = generator.normal(0, 0.007, (_GRASPS, 3))
    places_m = centres_m[np.arange(_GRASPS) % _OBJECTS] + errors_m - 0.02 * rotations[..., 0]
    confidences = 1 - 30 * np.linalg.norm(errors_m, axis=1) + generator.normal(0, 0.1, _GRASPS)
    return np.column_stack(
        [
            confidences,
            np.tile([0.06, 0.02, 0.02], (_GRASPS, 1)),
            (to_camera[:3, :3] @ rotations).reshape(-1, 9),
            places_m @ to_camera[:3, :3].T + to_camera[:3, 3],
            np.full(_GRASPS, -1),
        ]
    )
