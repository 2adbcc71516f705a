import json

import cv2
import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.perception.formats.cameras import Intrinsics, PlacedCamera

K, D = "500., 0., 319.5, 0., 5.1e+02, 239.5, 0., 0., 1.", "-0.2, 1e-01, 0., 0., 0."
OPENCV = f"""%YAML:1.0
cameraMatrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ {K} ]
distCoeffs: !!opencv-matrix
   data: [ {D} ]
"""
ROS = f"""image_width: 640
image_height: 480
camera_matrix: {{rows: 3, cols: 3, data: [{K}]}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: [{D}]}}
rectification_matrix: {{data: [0, -1, 0, 1, 0, 0, 0, 0, 1]}}
projection_matrix: {{data: [400, 0, 299.5, 0, 0, 400, 199.5, 0, 0, 0, 1, 0]}}
"""
FILES = {
    "opencv": OPENCV,
    "opencv 5, from Windows": "\ufeff" + OPENCV.replace(":1.0", " 1.2\n---").replace("\n", "\r\n"),
    "ros": ROS,
    "topic": f'height: 480\nwidth: 640\ndistortion_model: "plumb_bob"\nd: [{D}]\nk: [{K}]\n---\n',
    "json": json.dumps(
        {"mtx": [[500, 0, 319.5], [0, 510, 239.5], [0, 0, 1]], "dist": [[-0.2, 0.1, 0, 0, 0]]},
        indent="\t",
    ),
    "xml": f'<?xml version="1.0"?><opencv_storage><K type_id="opencv-matrix"><data>{K}</data></K>'
    f"<D><data>{D}</data></D></opencv_storage>".replace(",", "\n"),
}


@pytest.fixture
def camera_from(tmp_path):
    def camera_from(text, **keys):
        (tmp_path / "lens.yml").write_bytes(text.encode())
        table = {"calibration": "lens.yml", "width": 640, "height": 480}
        parsed = PlacedCamera(**table | {"camera_to_world": np.eye(4).tolist()} | keys)
        return parsed.camera(parsed.calibrated(tmp_path), "camera")

    return camera_from


@pytest.mark.parametrize("name", FILES)
def test_every_form_gives_the_same_camera_with_half_a_pixel_added(camera_from, name):
    camera = camera_from(FILES[name])
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == pytest.approx((500, 510, 320, 240))
    assert camera.distortion == (-0.2, 0.1, 0, 0, 0)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize("count", [5, 8, 12, 14])
def test_files_that_opencv_writes(camera_from, suffix, count):
    distortion = np.random.default_rng(count).normal(0, 0.01, (1, count))
    file = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
    file.writeComment("flags: +fix_principal_point")
    file.write("calibration_time", "Mon 5 May 11:18:49 2025")
    file.write("image_width", 640)
    file.write("image_height", 480)
    file.write("camera_matrix", np.float32([[500.25, 0, 319.5], [0, 510, 239.5], [0, 0, 1]]))
    file.write("distortion_coefficients", distortion)
    file.write("image_points", np.zeros((2, 3, 2), np.float32))
    camera = camera_from(file.releaseAndGetString(), width=None, height=None)
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == pytest.approx((500.25, 510, 320, 240))
    assert (camera.distortion, camera.shape) == (tuple(distortion[0]), (480, 640))


def test_rectified_images_have_the_projection_matrix_and_turned_axes(camera_from):
    assert camera_from(ROS, rectified=True).project([0.1, 0, 1])[0] == pytest.approx([300, 240])


def test_one_camera_of_a_stereo_pair(camera_from):
    pair = f"M1: [{K}]\nD1: [{D}]\nM2: [{K.replace('500', '505')}]\nD2: [{D}]"
    assert [camera_from(pair, calibration_camera=n).fx for n in (1, 2)] == [500, 505]
    with pytest.raises(InputError, match="stereo pair"):
        camera_from(pair)


def test_four_coefficients_need_their_model(camera_from):
    four = OPENCV.replace(D, "0.1, 0, 0, 0")
    with pytest.raises(InputError, match="perhaps a fisheye"):
        camera_from(four)
    assert camera_from(four, distortion_model="equidistant").lens.fisheye
    assert camera_from(four + "fisheye_model: 1").lens.fisheye


@pytest.mark.parametrize(
    ("text", "keys", "cause"),
    [
        ("", {}, "no named values"),
        (OPENCV[:90], {}, "damaged"),
        (OPENCV.replace("500., 0.", "500., 2."), {}, "skew of 2"),
        (OPENCV.replace("319.5", "319,5"), {}, "10 numbers"),
        (OPENCV.replace("319.5", ".nan"), {}, "finite"),
        (OPENCV.replace(K, "500, 0, 0, 0, 510, 0, 320, 240, 1"), {}, "by rows"),
        (OPENCV.replace("distCoeffs", "other"), {}, "no distortion"),
        (OPENCV, {"rectified": True}, "projection_matrix"),
        (OPENCV, {"f": 450.0}, "another fx"),
        (ROS, {"width": 320, "height": 240}, r"size \(640, 480\)"),
        (ROS.replace("plumb_bob", "omni"), {}, "'omni'"),
        (ROS + "binning_x: 2", {}, "binning"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_a_faulty_file_is_named_with_the_cause(camera_from, text, keys, cause):
    with pytest.raises(InputError, match=rf"(?s)lens\.yml.*{cause}"):
        camera_from(text, **keys)


OPEN3D = {"width": 640, "height": 480, "intrinsic_matrix": [500, 0, 0, 0, 510, 0, 319.5, 239.5, 1]}
REALSENSE = {"width": 640, "height": 480, "fx": 500, "fy": 510, "ppx": 319.5, "ppy": 239.5}
SNAPSHOT = """Frame Info:
Type,Color
Resolution x,640
Resolution y,480

Intrinsic:,
Fx,500.000000
Fy,510.000000
PPx,319.500000
PPy,239.500000
Distorsion,Inverse Brown Conrady
"""


@pytest.mark.parametrize(
    "document",
    [
        OPEN3D | {"depth_scale": 1000.0, "device_name": "Intel RealSense D435"},
        {"class_name": "PinholeCameraParameters", "extrinsic": [0] * 16, "intrinsic": OPEN3D},
        REALSENSE | {"model": "distortion.inverse_brown_conrady", "coeffs": [0] * 5},
        {"intrinsics": REALSENSE | {"model": "RS2_DISTORTION_NONE", "coeffs": [0.1] * 5}},
    ],
)
def test_pinholes_as_open3d_and_realsense_save_them(camera_from, document):
    camera = camera_from(json.dumps(document, indent="\t"), width=None, height=None)
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == pytest.approx((500, 510, 320, 240))
    assert (camera.shape, camera.lens) == ((480, 640), None)


@pytest.mark.parametrize(
    ("model", "last", "pixel"),
    [
        ("brown_conrady", 0.03, (545.78479, 100.66692)),
        ("inverse_brown_conrady", 0.03, (546.48334, 100.23940)),
        ("modified_brown_conrady", 0.03, (546.48334, 100.23940)),
        ("kannala_brandt4", 0, (534.99854, 107.61488)),
    ],
)
def test_realsenses_lenses_give_its_own_pixels(camera_from, model, last, pixel):
    """The pixels are those of rs2_project_point_to_pixel in pyrealsense2 2.59.2."""
    lens = {"model": f"distortion.{model}", "coeffs": [-0.2, 0.1, 0.01, -0.02, last]}
    camera, uv = camera_from(json.dumps(REALSENSE | lens)), np.add(pixel, 0.5)
    assert camera.project([0.5, -0.3, 1])[0] == pytest.approx(uv, abs=1e-4)
    assert camera.point_at_depth(*uv, 1.0) == pytest.approx([0.5, -0.3, 1], abs=1e-6)


def test_a_snapshot_of_realsense_viewer_needs_the_coefficients_that_it_lacks(tmp_path):
    (tmp_path / "a_metadata.csv").write_text(SNAPSHOT)
    with pytest.raises(InputError, match="no distortion coefficients"):
        Intrinsics(calibration="a_metadata.csv").calibrated(tmp_path)
    lens = Intrinsics(calibration="a_metadata.csv", distortion=[0.1] * 5).calibrated(tmp_path)
    assert (lens.fx, lens.cy, lens.size) == (500, 240, (640, 480))
    assert (lens.distortion, lens.model) == ((0.1,) * 5, "modified_brown_conrady")


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (OPEN3D | {"RadialDistortion": [0.1, 0]}, "no distortion coefficients"),
        (REALSENSE | {"model": "distortion.ftheta", "coeffs": [0.9, 0, 0, 0, 0]}, "'ftheta'"),
    ],
)
def test_a_lens_that_is_not_understood_is_not_taken_for_a_pinhole(camera_from, document, cause):
    with pytest.raises(InputError, match=cause):
        camera_from(json.dumps(document))
