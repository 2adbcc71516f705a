"""Manifests as people save them, and as they get damaged."""

import contextlib
import json
import shutil

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from benchgate.model.errors import InputError
from benchgate.perception.formats.manifest import MAX_FRAMES, read_manifest

reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def outcome(result):
    return list(result.items.ids), result.truth, result.metrics["error_median_mm"].values.tolist()


def test_a_manifest_from_windows_in_another_order_is_the_same(depth, copied):
    clean = depth(backend="plane")
    document = json.loads((copied / "manifest.json").read_text())
    document["frames"].reverse()
    document["camera"]["width"] = 640.0
    for frame in document["frames"]:
        frame["png"] = ".\\" + frame["png"].replace("/", "\\")
        frame["comment"] = "é"
    text = json.dumps(document, indent="\t", ensure_ascii=False).replace("0.015", "1.5E-2")
    (copied / "manifest.json").write_text("\n" + text, encoding="utf-8-sig", newline="\r\n")
    assert outcome(depth(backend="plane", manifest=copied / "manifest.json")) == outcome(clean)


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_other_image_modes_are_the_same(depth, copied, mode):
    for path in (copied / "frames").iterdir():
        Image.open(path).convert(mode, palette=Image.Palette.ADAPTIVE).save(path)
    resaved = depth(backend="plane", manifest=copied / "manifest.json")
    assert outcome(resaved) == outcome(depth(backend="plane"))


def test_jpeg_frames_keep_their_ids_and_stay_in_the_basin(depth, copied):
    for path in list((copied / "frames").iterdir()):
        Image.open(path).save(path.with_suffix(".JPG"), quality=95)
    manifest = copied / "manifest.json"
    document = json.loads(manifest.read_text())
    for frame in document["frames"]:
        frame["png"] = frame["png"].replace(".png", ".JPG")
    manifest.write_text(json.dumps(document))
    result = depth(backend="plane", manifest=manifest)
    assert outcome(result)[:2] == outcome(depth(backend="plane"))[:2]
    assert result.metrics["error_median_mm"].value < 0.5


def test_keys_that_only_describe_are_allowed(depth, copied, edit):
    def describe(document):
        document |= {
            "robot": "SO-101",
            "created": 2026,
            "camera_note": "left",
            "units": "m",
            "object": "cube",
            "floor": "oak",
        }
        document["camera"] |= {"model": "D435", "serial": 8123, "exposure_us": 90, "_fovy": 45}
        document["frames"][0] |= {
            "timestamp": 1.5,
            "pose_id": 3,
            "camera_id": 0,
            "view": "front",
            "lighting": "dim",
            "split": "val",
        }

    described = depth(backend="plane", frames=0, manifest=edit(copied, describe))
    assert outcome(described) == outcome(depth(backend="plane", frames=0))


def test_a_frame_may_name_its_own_sensor_depth(depth, cubes, copied, edit):
    with pytest.raises(InputError, match=r"pose_000: found no map.*`depth`.*`maps`"):
        depth(backend="recorded", frames=0)
    manifest = edit(copied, lambda d: d["frames"][0].update(depth="no_object/pose_000.png"))
    named = depth(backend="recorded", frames=0, manifest=manifest)
    in_folder = depth(backend="recorded", frames=0, maps=cubes / "no_object", map_unit_m=1e-4)
    assert outcome(named) == outcome(in_folder)


def scale_labels(document):
    for frame in document["frames"]:
        frame["gt_xyz"] = [1000 * x for x in frame["gt_xyz"]]


def opencv_axes(document):
    document["camera"]["R_cw"] = (np.array(document["camera"]["R_cw"]) * (1, -1, -1)).tolist()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (scale_labels, "frame 0: .*not millimetres"),
        (opencv_axes, "OpenCV"),
        (lambda d: d["camera"].update(f=700), r"gt_uv \d+\.\d px from the projection"),
        (lambda d: d["camera"].update(R_cw=np.diag([1, 1, -1]).tolist()), "not a rotation"),
        (lambda d: d["camera"].pop("cx"), "camera: found no `cx`"),
        (lambda d: d["camera"].update(width=10**5, height=10**5), "limit of 50,000,000"),
        (lambda d: d["frames"][2].update(gt_xyz=["0,2", 0, 0]), r"frames\[2\].gt_xyz\[0\].*'0,2'"),
        (lambda d: d["frames"][2].update(gt_xyz=[0, 2, 0, 1, 0, 15]), r"frames\[2\].gt_xyz"),
        (lambda d: d["frames"][2].update(gt_xyz=[np.nan, 0, 0]), r"frames\[2\].gt_xyz"),
        (lambda d: d["frames"][2].pop("gt_xyz"), "frame 2: found no gt_xyz"),
        (lambda d: d["frames"].append(d["frames"][0]), "pose_000' 2 times"),
        (lambda d: d.update(frames=[]), "at least 1 item"),
        (lambda d: d.update(frames=[0] * (MAX_FRAMES + 1)), "limit of 100,000"),
        (lambda d: d.update(objects=[{"name": "../x", "prompt": "x"}]), "not a path"),
        (lambda d: d.pop("views"), "'azimuth_225'"),
        (lambda d: d.pop("camera"), "frame 0: found no camera"),
        (lambda d: d["camera"].update(distorsion=[0] * 5), "did you mean 'distortion'"),
        (lambda d: d["camera"].update(distCoeffs=[0] * 5), "did you mean 'distortion'"),
        (lambda d: d["camera"].update(k1=-0.2), "'k1'.*did you mean 'distortion'"),
        (lambda d: d["camera"].update(model="OPENCV_FISHEYE"), "mean 'distortion_model'"),
        (lambda d: d["camera"].update(xi=0.9), "'xi' is not understood"),
        (lambda d: d["camera"].update(distortion=[0.1] * 6), "6 distortion coefficients"),
        (lambda d: d["camera"].update(camera_to_world=np.eye(4).tolist()), "one pose"),
        (lambda d: d["frames"][1].update(cam_pos=[0, 0, 1]), r"frames\[1\].*'cam_pos'"),
        (lambda d: d["frames"][1].update(camra={}), "did you mean 'camera'"),
        (lambda d: d["frames"][1].update(gt_quaternion=[0, 0, 0, 1]), "mean 'gt_rotation'"),
        (lambda d: d.update(depth_scale=1000), "did you mean 'map_unit_m'"),
        (lambda d: d["camera"].update(camera_info="a.yaml"), "did you mean 'calibration'"),
        (lambda d: d.update(units="mm"), "units"),
    ],
)
def test_a_faulty_manifest_names_the_cause(copied, edit, change, cause):
    with pytest.raises(InputError, match=f"manifest.json.*{cause}"):
        read_manifest(edit(copied, change))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ("[]", "JSON list"),
        ("[" * 10**5, "not JSON"),
        ('{"a":1,"a":2}', "2 times"),
    ],
    ids=["empty", "list", "deep", "repeated key"],
)
def test_text_that_is_no_manifest(tmp_path, text, cause):
    (tmp_path / "manifest.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_manifest(tmp_path / "manifest.json")


def test_an_entry_and_its_manifest_must_fit(detection, sample):
    several = sample / "perception" / "tabletop" / "manifest.json"
    for keys, cause in [
        ({"manifest": several}, "several objects"),
        ({"manifest": several, "prompt": None, "objects": "red_cub"}, "did you mean 'red_cube'"),
        ({"prompt": None, "objects": "red_cube"}, "a single object"),
        ({"prompt": None}, "needs a `prompt`"),
        ({"frames": [9]}, "frames 0 to 8"),
    ]:
        with pytest.raises(InputError, match=cause):
            detection(**keys)


def test_clutter_among_maps_is_ignored_but_a_missing_or_double_map_is_not(depth, record, cubes):
    keys = record() | {"frames": [0, 1]}
    clean = depth(**keys)
    (keys["maps"] / ".ipynb_checkpoints").mkdir()
    for name in (".DS_Store", "._pose_000.npy", "pose_000.txt"):
        (keys["maps"] / name).write_text("x")
    assert outcome(depth(**keys)) == outcome(clean)
    shutil.copy(cubes / "depth" / "pose_001.png", keys["maps"])
    with pytest.raises(InputError, match=r"pose_001\.npy and pose_001\.png"):
        depth(**keys)
    (keys["maps"] / "pose_000.npy").unlink()
    with pytest.raises(InputError, match=r"no file for pose_000"):
        depth(**keys)


def test_maps_may_lie_beside_the_frames(depth, record, copied):
    keys = record() | {"manifest": copied / "manifest.json", "frames": 0}
    shutil.copy(keys["maps"] / "pose_000.npy", copied / "frames")
    assert outcome(depth(**keys | {"maps": copied / "frames"})) == outcome(depth(**keys))


@settings(reusing_fixtures, max_examples=100)
@given(st.data())
def test_a_damaged_manifest_is_refused_or_read_as_it_now_stands(cubes, tmp_path, data):
    document = json.loads((cubes / "manifest.json").read_text())
    text = json.dumps(document | {"frames": document["frames"][:1]})
    at = data.draw(st.integers(0, len(text) - 1))
    patch = data.draw(st.sampled_from(["", " ", "-", "9e9", "0", "]", "null"]))
    text = text[:at] + patch + text[at + data.draw(st.sampled_from([0, 1, 2, len(text)])) :]
    (tmp_path / "manifest.json").write_text(text)
    try:
        (frame,) = read_manifest(tmp_path / "manifest.json").frames
    except InputError:
        with contextlib.suppress(ValueError):  # what still means the same must be read
            assert json.loads(text) != document | {"frames": document["frames"][:1]}
    else:
        assert frame.labels[None].centre_m.tolist() == json.loads(text)["frames"][0]["gt_xyz"]
