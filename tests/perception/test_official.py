"""What the official evaluators answered on the bundled sample and on two seeded sets.

official.json has their answers, commits and methods. The sets are drawn with RandomState, whose
stream numpy never changes.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchgate.perception.depth_map.track import TRACK
from benchgate.perception.formats.bop import read_bop
from benchgate.perception.formats.images import png_bytes, read_frame
from benchgate.perception.formats.maps import read_stored

OFFICIAL = json.loads(Path(__file__).with_name("official.json").read_text())


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, content)
    elif path.suffix == ".png":
        path.write_bytes(png_bytes(content))
    else:
        path.write_text(json.dumps(content))


def extent(mask, origin=(0, 0)):
    """BOP's box of a mask: its first column and row, and the last less the first."""
    columns, rows = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (0, 1))
    if not rows:
        return [-1] * 4
    corner = [columns[0] - origin[0], rows[0] - origin[1]]
    return [*corner, columns[-1] - columns[0], rows[-1] - rows[0]]


def write_bop(root):
    """Three scenes of slanted ellipses that hide each other and leave the image, and detections.

    These are loose, repeated, misnamed or on nothing, and many have equal scores.
    """
    rng, targets, found = np.random.RandomState(0), [], []
    v, u = np.ogrid[-120:600, -120:760]
    for scene in (1, 2, 3):
        folder, tables = root / f"test/{scene:06}", {"gt": {}, "gt_info": {}, "camera": {}}
        for image in (2, 5, 10, 31):
            covered, poses, shown = np.zeros((480, 640), bool), [], []
            for index in range(6):
                x, y = rng.uniform(0, 640), rng.uniform(0, 480)
                if index % 3 == 2:  # behind the one before it
                    x, y = np.clip(poses[-1]["cam_t_m2c"][:2] + rng.normal(0, 15, 2), -240, 240)
                    x, y = x + 320, y + 240
                a, b, slant = *rng.uniform(20, 80, 2), rng.uniform(-0.4, 0.4)
                whole = ((u - x + slant * (v - y)) / a) ** 2 + ((v - y) / b) ** 2 < 1
                mask, kind = whole[120:600, 120:760], int(rng.randint(1, 4))
                visible, covered = mask & ~covered, covered | mask
                for name, pixels in (("mask", mask), ("mask_visib", visible)):
                    save(folder / f"{name}/{image:06}_{index:06}.png", pixels)
                turn, place = np.eye(3).ravel().tolist(), [x - 320, y - 240, 500]
                poses.append({"obj_id": kind, "cam_R_m2c": turn, "cam_t_m2c": place})
                boxes = {"bbox_obj": extent(whole, (120, 120)), "bbox_visib": extent(visible)}
                shown.append(boxes | {"visib_fract": visible.sum() / whole.sum()})
                for _ in range(rng.randint(0, 4)):
                    box = extent(mask) + rng.normal(0, rng.choice([1, 3, 12]), 4)
                    named = kind if rng.rand() < 0.85 else int(rng.randint(1, 4))
                    row = {"scene_id": scene, "image_id": image, "category_id": named}
                    row |= {"score": round(rng.rand(), 1), "bbox": np.abs(box).round(2).tolist()}
                    found.append(row)
            save(folder / f"rgb/{image:06}.png", covered)
            tables["gt"][image], tables["gt_info"][image] = poses, shown
            tables["camera"][image] = {"cam_K": [500, 0, 320, 0, 500, 240, 0, 0, 1]}
            counted = [
                p["obj_id"] for p, s in zip(poses, shown, strict=True) if s["visib_fract"] >= 0.1
            ]
            for kind in sorted(set(counted)) if (scene, image) != (2, 5) else ():
                target = {"scene_id": scene, "im_id": image, "obj_id": kind}
                targets.append(target | {"inst_count": counted.count(kind)})
        for name, table in tables.items():
            save(folder / f"scene_{name}.json", table)
    save(root / "test_targets_bop19.json", targets)
    save(root / "found.json", found)


def write_kitti(root):
    """A road in two of KITTI's sizes: sparse truth that passes the cap, and three predictions."""
    rng = np.random.RandomState(0)
    for number, shape in enumerate([(375, 1242), (370, 1224)]):
        v, u = np.indices(shape)
        true_m = 1200 / np.maximum(v - 150, 9) * (1 + 0.2 * np.sin(u / (90 + 40 * number)))
        depth_m = true_m * np.exp(0.1 * number + 0.3 * np.sin(u / 37 + v / 23) * np.cos(v / 51))
        stored = np.where(rng.rand(*shape) < 0.2, np.rint(256 * true_m), 0).astype(np.uint16)
        save(root / f"truth/{number}.png", stored)
        save(root / f"metric/{number}.npy", depth_m)
        save(root / f"small/{number}.npy", depth_m[::4, ::4])
        save(root / f"inverse/{number}.npy", (3 + number) / depth_m - 0.2)


@pytest.fixture(scope="module")
def kitti(tmp_path_factory):
    write_kitti(folder := tmp_path_factory.mktemp("kitti"))
    return folder


@pytest.fixture(scope="module")
def bop(tmp_path_factory):
    write_bop(folder := tmp_path_factory.mktemp("bop"))
    return folder


def test_ap_is_bop_toolkits(boxes, bop):
    """The set has no scene_gt_coco.json, so the true boxes are benchgate's own too."""
    metrics = boxes(bop=bop, detections=bop / "found.json").metrics
    known = OFFICIAL["bop"]["answers"]
    assert {name: metrics[name].value for name in known} == pytest.approx(known, abs=1e-6)


def test_ap_on_the_samples_coco_labels_is_pycocotools(boxes, sample):
    folder, known = sample / "perception/shelves", OFFICIAL["coco"]["answers"]
    metrics = boxes(coco=folder / "annotations.json", detections=folder / "results.json").metrics
    assert {name: metrics[name].value for name in metrics} == pytest.approx(known, abs=1e-6)


@pytest.mark.parametrize("time_s", [37.4, -1])
def test_a_bop_results_file_has_its_own_time_or_none(boxes, bop, tmp_path, time_s):
    rows = json.loads((bop / "found.json").read_text())
    save(tmp_path / "timed.json", [row | {"time": time_s} for row in rows])
    time = boxes(bop=bop, detections="timed.json").metrics.get("time_per_frame_s")
    assert time.value == 37.4 if time_s > 0 else time is None


def test_a_bop_set_may_have_tiff_files(bop, tmp_path):
    scene = shutil.copytree(bop, tmp_path / "set") / "test/000001"
    for image in (scene / "rgb").iterdir():
        for kind, dtype in (("gray", np.uint8), ("depth", np.uint16)):
            (scene / kind).mkdir(exist_ok=True)
            Image.fromarray(np.full((480, 640), 9, dtype)).save(scene / kind / f"{image.stem}.tif")
    shutil.rmtree(scene / "rgb")
    frame = read_bop(tmp_path / "set", scenes=[1]).frames[0]
    assert read_frame(frame.main.image, frame.main.shape).shape == (480, 640, 3)
    assert (read_stored(frame.sensor_depth.path) == 9).all()


@pytest.mark.parametrize("run", OFFICIAL["depth_map"]["runs"], ids=lambda run: run["name"])
def test_nyu_and_kitti_errors(run, cubes, kitti, context):
    folder = cubes if run["entry"]["protocol"] == "nyu" else kitti
    keys = run["entry"] | {"backend": "recorded"}
    (case,) = TRACK.expand("it", TRACK.entry.model_validate(keys, context={"folder": folder}))
    metrics = TRACK.measure(case, context).metrics
    for name, value in run["answers"].items():
        slack = 1e-4 if name.startswith("delta") else 1e-6  # a ratio can be exactly 1.25
        assert metrics[name].value == pytest.approx(value, abs=slack), name


@pytest.mark.parametrize("anchor", OFFICIAL["so101"]["answers"])
def test_the_uncorrected_error_is_the_so101_notebooks(depth, cubes, anchor):
    keys = {"backend": "recorded", "maps": cubes / "drifting", "map_unit_m": 0.0001}
    metric = depth(**keys, detector="truth", anchor=anchor).metrics["uncorrected_error_median_mm"]
    # The notebook takes the floor's depth half a pixel too far, which is worth 0.9 mm here.
    shift_mm, slack_mm = (0.9, 0.1) if anchor == "floor" else (0, 0.01)
    known_mm = OFFICIAL["so101"]["answers"][anchor]
    assert metric.value == pytest.approx(known_mm + shift_mm, abs=slack_mm)
