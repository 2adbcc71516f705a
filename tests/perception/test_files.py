"""Manifests, frames and maps as people save them, and as they get damaged."""

import json
import shutil
import struct
import zlib

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from benchgate.model.errors import InputError
from benchgate.perception import Camera
from benchgate.perception.images import png_bytes, read_depth, read_frame, read_mask
from benchgate.perception.manifest import MAX_FRAMES, read_manifest

SMALL = Camera.orbit(width=16, height=12)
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
        (lambda d: d["camera"].pop("cx"), r"camera\.cx: found nothing"),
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


def test_maps_in_any_precision_shape_and_unit_are_the_same(tmp_path):
    depth_m = np.arange(192).reshape(12, 16) / 8
    millimetres = (1000 * depth_m).astype(np.uint16)
    (tmp_path / "map.PNG").write_bytes(png_bytes(millimetres))
    maps = [read_depth(tmp_path / "map.PNG", SMALL, 0.001, "z")]
    for array, unit_m in [
        (depth_m.astype(np.float16), None),
        (np.asfortranarray(depth_m, ">f4")[None, None], None),
        (millimetres[..., None], 0.001),
    ]:
        np.save(tmp_path / "map.npy", array)
        maps.append(read_depth(tmp_path / "map.npy", SMALL, unit_m, "z"))
    depth_m[0, 0] = np.nan
    for depth in maps:
        assert depth.values == pytest.approx(depth_m, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("a.npy", np.ones((6, 8)), r"shape \(6, 8\); expected the camera's \(12, 16\)"),
        ("a.npy", np.full((12, 16), 950.0), "map_unit_m = 0.001"),
        ("a.npy", np.full((12, 16), None), "pickles are never loaded"),
        ("a.png", np.ones((12, 16), np.uint16), "no stated unit"),
        ("a.png", np.ones((12, 16), np.uint8), "only a picture of depth"),
        ("a.png", np.ones((16, 12), np.uint16), "12×16 pixels; expected the camera's 16×12"),
    ],
)
def test_an_ambiguous_map_names_the_cause(tmp_path, name, array, cause):
    path = tmp_path / name
    np.save(path, array) if name.endswith("npy") else path.write_bytes(png_bytes(array))
    with pytest.raises(InputError, match=cause):
        read_depth(path, SMALL, None, "z")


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
    with pytest.raises(InputError, match=r"no map for pose_000\.png"):
        depth(**keys)


def test_maps_may_lie_beside_the_frames(depth, record, copied):
    keys = record() | {"manifest": copied / "manifest.json", "frames": 0}
    shutil.copy(keys["maps"] / "pose_000.npy", copied / "frames")
    assert outcome(depth(**keys | {"maps": copied / "frames"})) == outcome(depth(**keys))


@pytest.mark.parametrize("mode", ["1", "L", "RGB", "RGBA", "LA"])
def test_masks_in_any_mode_are_the_same(tmp_path, mode):
    mask = np.arange(192).reshape(12, 16) % 7 == 0
    Image.fromarray(mask).convert(mode).save(tmp_path / "mask.png")
    assert (read_mask(tmp_path / "mask.png", SMALL) == mask).all()


@pytest.mark.parametrize("side", [11_000, 1_000_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    data = bytearray(png_bytes(np.zeros((12, 16, 3), np.uint8)))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "huge.png").write_bytes(data)
    with pytest.raises(InputError, match="pixels"):
        read_frame(tmp_path / "huge.png", SMALL)


def damaged(draw, data):
    at = draw(st.integers(0, len(data) - 1))
    patch = draw(st.binary(max_size=3) | st.sampled_from([b"-", b"9e9", b"0", b"]", b"null"]))
    return data[:at] + patch + data[at + draw(st.sampled_from([0, 1, 2, len(data)])) :]


@reusing_fixtures
@given(st.data())
def test_a_damaged_png_is_read_right_or_refused(tmp_path, data):
    image = np.random.default_rng(0).integers(0, 255, (12, 16, 3), dtype=np.uint8)
    (tmp_path / "a.png").write_bytes(damaged(data.draw, png_bytes(image)))
    try:
        read = read_frame(tmp_path / "a.png", SMALL)
    except InputError:
        return
    assert (read == image).all()


@reusing_fixtures
@given(st.data())
def test_a_damaged_map_gives_depths_and_holes_or_is_refused(tmp_path, data):
    np.save(tmp_path / "a.npy", np.ones((12, 16), np.float32))
    (tmp_path / "a.npy").write_bytes(damaged(data.draw, (tmp_path / "a.npy").read_bytes()))
    try:
        values = read_depth(tmp_path / "a.npy", SMALL, None, "z").values
    except InputError:
        return
    assert (np.isnan(values) | ((values > 0) & np.isfinite(values))).all()


@settings(reusing_fixtures, max_examples=150)
@given(st.data())
def test_a_damaged_manifest_is_scored_or_refused(depth, cubes, copied, data):
    document = json.loads((cubes / "manifest.json").read_text())
    document["frames"] = document["frames"][:1]
    (copied / "manifest.json").write_bytes(damaged(data.draw, json.dumps(document).encode()))
    keys = {"backend": "recorded", "maps": copied / "no_object", "map_unit_m": 1e-4}
    try:
        result = depth(manifest=copied / "manifest.json", **keys)
    except InputError:
        return
    assert result.metrics["error_median_mm"].value > 2
