"""Whole cases on exact depth: real cameras, leaning objects, meshes and identical objects."""

import dataclasses
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchgate.model.errors import InputError
from benchgate.perception import Camera, Mesh, Solid
from benchgate.perception.formats.images import png_bytes
from benchgate.perception.geometry.camera import OPENCV_AXES

BOX = Solid("box", (0.09, 0.05, 0.03))
PLAIN = Camera.orbit(distance_m=0.5, elevation_deg=-45, width=240, height=180)
CAMERAS = {
    "fy": Camera(**PLAIN.as_dict(), fy=240),
    "barrel": Camera(**PLAIN.as_dict(), distortion=[-0.28, 0.09, 0.002, -0.001, 0]),
    "fisheye": Camera(
        **PLAIN.as_dict(), distortion=[-0.04, 0, 0, 0], distortion_model="equidistant"
    ),
}
CENTRE_M = np.array([0.07, 0.06, 0.015])
DECLARED = {"shape": "box", "size_m": list(BOX.size_m)}


@pytest.fixture
def scene(tmp_path):
    """Draw frames of (camera, [(shape, centre, turn), ...]); gives the keys that score them."""

    def scene(*frames, scale=1.0, describe=Camera.as_dict):
        listed, names = [], "ab"[: len(frames[0][1])]
        for number, (camera, things) in enumerate(frames):
            rays = camera.pixel_rays()
            near_m = np.fmin.reduce([shape.cast(camera, rays, *pose) for shape, *pose in things])
            image = np.where(np.isfinite(near_m)[..., None], (200, 20, 20), 120).astype(np.uint8)
            (tmp_path / f"{number}.png").write_bytes(png_bytes(image))
            np.save(
                tmp_path / f"{number}.npy", scale * np.fmin(near_m, camera.depth_to_plane(rays, 0))
            )
            labels = {
                name: {"gt_xyz": [*thing[1]]} for name, thing in zip(names, things, strict=True)
            }
            frame = {"png": f"{number}.png", "depth": f"{number}.npy", "camera": describe(camera)}
            listed.append(frame | (labels["a"] if len(names) == 1 else {"objects": labels}))
        objects = [{"name": name, "prompt": "red box"} for name in names if len(names) > 1]
        (tmp_path / "manifest.json").write_text(json.dumps({"frames": listed, "objects": objects}))
        return {"manifest": tmp_path / "manifest.json", "backend": "recorded", "object": DECLARED}

    return scene


def errors_mm(result):
    return result.metrics["error_median_mm"].values


@pytest.mark.parametrize("name", CAMERAS)
def test_every_backend_and_anchor_goes_through_the_camera(depth, scene, name):
    keys = scene((CAMERAS[name], [(BOX, CENTRE_M, 0)]), scale=1.3)
    for anchor, detector in [("floor", "hsv"), ("floor", "truth"), ("affine", "hsv")]:
        assert errors_mm(depth(**keys, anchor=anchor, detector=detector)) < 0.1
    assert errors_mm(depth(**keys | {"backend": "plane"}, detector="truth")) < 1e-6
    assert errors_mm(depth(**keys | {"backend": "silhouette"}, plane_z_m=0.015)) < 0.6  # ¼ px


@pytest.mark.parametrize("key", ["camera_to_world", "world_to_camera"])
def test_a_camera_for_each_frame_with_4x4_poses(depth, scene, key):
    def describe(camera):
        pose = np.eye(4)
        pose[:3, :3], pose[:3, 3] = camera.R_cw @ OPENCV_AXES, camera.cam_pos
        pose = pose if key == "camera_to_world" else np.linalg.inv(pose)
        lens = {k: v for k, v in camera.as_dict().items() if k not in {"cam_pos", "R_cw"}}
        return lens | {key: pose.tolist()}

    moved = Camera.orbit(70, -40, 0.6, width=200, height=160)
    keys = scene(*((camera, [(BOX, CENTRE_M, 0)]) for camera in (PLAIN, moved)), describe=describe)
    result = depth(**keys)
    assert errors_mm(result).max() < 0.1
    assert not result.notes


@pytest.mark.parametrize("detector", ["hsv", "truth"])
def test_a_leaning_box_is_noted_and_placed_once_declared(depth, scene, detector):
    turn = Rotation.from_euler("yz", (30, 20), degrees=True).as_matrix()
    keys = scene((PLAIN, [(BOX, (0.02, 0.03, 0.036), turn)])) | {"detector": detector}
    upright = depth(**keys)
    assert errors_mm(upright) > 2
    assert "leans by about 30°" in upright.notes[0]
    free = depth(**keys | {"object": DECLARED | {"upright": False}})
    assert errors_mm(free) < 0.1
    assert {"surface_error_median_mm", "raised_error_median_mm"}.isdisjoint(free.metrics)


@pytest.mark.parametrize(("suffix", "upright"), [("obj", True), ("stl", False), ("glb", False)])
def test_a_mesh_in_millimetres_about_any_origin(depth, scene, tmp_path, suffix, upright):
    import trimesh

    parts = [[(0, 0, 0), (90, 30, 20)], [(0, 0, 20), (25, 30, 60)], [(60, 30, 0), (90, 50, 10)]]
    bracket = trimesh.util.concatenate([trimesh.creation.box(bounds=part) for part in parts])
    bracket.export(tmp_path / f"bracket.{suffix}")
    shape = Mesh((bracket.triangles - (45, 25, 30)) / 1000)
    turn = Rotation.from_euler("xz", (0 if upright else 25, 200), degrees=True).as_matrix()
    keys = scene((CAMERAS["barrel"], [(shape, (0.02, 0.0, 0.03 if upright else 0.07), turn)]))
    declared = {"shape": "mesh", "mesh": f"bracket.{suffix}", "upright": upright}
    assert errors_mm(depth(**keys | {"object": declared | {"scale": 0.001}})) < 0.1
    if not upright:
        (note,) = depth(**keys | {"object": declared | {"scale": 0.001, "upright": True}}).notes
        assert "leans" in note
    with pytest.raises(InputError, match=r"bracket.*90 m across.*0\.001 for millimetres"):
        depth(**keys | {"object": declared})


@pytest.mark.parametrize("faces", ["f 1 2 3", "f 1 3 3"], ids=["in a line", "two corners"])
def test_a_mesh_with_no_area_is_refused(depth, tmp_path, faces):
    (tmp_path / "line.obj").write_text(f"v 0 0 0\nv 0.5 0 0\nv 1 0 0\n{faces}\n")
    with pytest.raises(InputError, match=r"line\.obj.*no area"):
        depth(backend="plane", object={"shape": "mesh", "mesh": "line.obj"})


def test_a_mesh_of_a_box_is_cast_and_measured_as_the_box_is():
    import trimesh

    mesh, turn = (
        Mesh(trimesh.creation.box(BOX.size_m).triangles),
        Rotation.random(1, 3)[0].as_matrix(),
    )
    rays = PLAIN.pixel_rays()
    cast_m = [shape.cast(PLAIN, rays, CENTRE_M, turn) for shape in (mesh, BOX)]
    assert np.isfinite(cast_m[1]).sum() > 300
    np.testing.assert_allclose(*cast_m, atol=1e-9)
    points_m = np.random.default_rng(0).normal(CENTRE_M, 0.03, (100, 3))
    distances_m = [shape.distance(points_m, CENTRE_M, turn) for shape in (mesh, BOX)]
    np.testing.assert_allclose(*distances_m, atol=1e-4)


def test_identical_objects_are_matched_one_to_one(depth, scene, module):
    near, far = (BOX, (0.07, -0.07, 0.015), 10), (BOX, (-0.07, 0.07, 0.015), 10)
    keys = scene((PLAIN, [near, far]), (PLAIN, [far, near])) | {"object": None, "prompt": None}
    module("from benchgate.perception.backends.colour import detect_patches as find")
    for name, found_alone in (("a", [1, 0]), ("b", [0, 1])):
        assert errors_mm(depth(**keys, objects={name: DECLARED})).max() < 0.1
        one = depth(**keys, objects={name: DECLARED}, detector="mine:find")
        assert (one.metrics["detection_rate"].values.tolist(), one.notes) == (found_alone, [])


def test_a_frame_whose_camera_cannot_see_the_anchor_is_a_miss(depth, scene):
    aside = dataclasses.replace(PLAIN, cx=-20.0)
    result = depth(**scene(*((c, [(BOX, CENTRE_M, 0)]) for c in (PLAIN, aside))), anchor="base")
    assert np.isfinite(errors_mm(result)).tolist() == [True, False]


def test_a_cylinder_lying_down_is_noted(depth, scene):
    can, turn = (
        Solid("cylinder", (0.04, 0.04, 0.1)),
        Rotation.from_euler("xz", (90, 20), degrees=True),
    )
    keys = scene((PLAIN, [(can, (0.02, 0.03, 0.02), turn.as_matrix())]))
    (note,) = depth(**keys | {"object": {"shape": "cylinder", "size_m": [0.04, 0.1]}}).notes
    assert "leans by about 90°" in note
