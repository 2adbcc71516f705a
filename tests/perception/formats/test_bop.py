"""BOP datasets: a small one made here, and four frames of LM-O."""

import json
import shutil

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchgate.model.errors import InputError
from benchgate.perception import Camera, Detection, Solid
from benchgate.perception.formats.images import png_bytes
from benchgate.perception.geometry.camera import OPENCV_AXES

ON_BOP = {"manifest": None, "prompt": None, "object": None}
CENTRES_MM = [(-70, 0, 400), (60, 20, 450)]


@pytest.fixture
def dataset(tmp_path):
    """Two scenes whose image 7 shows object 3 twice. Gives its folder and perfect detections."""
    import trimesh

    root, results = tmp_path / "made", []
    (root / "models").mkdir(parents=True)
    trimesh.creation.box((70, 50, 30)).export(root / "models/obj_000003.ply")
    camera = Camera(200, 80, 60, (0, 0, 0), OPENCV_AXES, 160, 120, fy=210)
    for scene in (1, 2):
        folder, poses, shown = root / f"test_kinect/{scene:06}", [], []
        files, depth_m = {}, np.full(camera.shape, 0.7)
        for index, centre_mm in enumerate(CENTRES_MM):
            turn = Rotation.from_euler(
                "xy", (35 + 10 * index, 20 + 15 * scene), degrees=True
            ).as_matrix()
            own_m = Solid("box", (0.07, 0.05, 0.03)).cast(
                camera, camera.pixel_rays(), np.divide(centre_mm, 1000), turn
            )
            files[f"mask_visib/000007_{index:06}.png"], depth_m = own_m > 0, np.fmin(depth_m, own_m)
            u0, v0, u1, v1 = Detection.of_mask(own_m > 0).box
            poses.append({"obj_id": 3, "cam_R_m2c": turn.ravel().tolist(), "cam_t_m2c": centre_mm})
            short = [u0, v0, u1 - u0 - 1, v1 - v0 - 1]
            shown.append({"bbox_obj": short, "bbox_visib": short, "visib_fract": 1.0})
            found = {"scene_id": scene, "image_id": 7, "category_id": 3, "score": 0.5 + index / 9}
            results.append(found | {"bbox": [u0, v0, u1 - u0, v1 - v0]})
        files["depth/000007.png"] = np.rint(depth_m * 1e4).astype(np.uint16)
        files["rgb/000007.png"] = np.where(depth_m[..., None] < 0.7, (200, 9, 9), 99).astype(
            np.uint8
        )
        for name, array in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(png_bytes(array))
        lens = {"cam_K": [200, 0, 80, 0, 210, 60, 0, 0, 1], "depth_scale": 0.1}
        for name, content in (("gt", poses), ("gt_info", shown), ("camera", lens)):
            (folder / f"scene_{name}.json").write_text(json.dumps({"7": content}))
    (tmp_path / "found.json").write_text(json.dumps(results))
    return root, results


def test_saved_and_built_in_detections_on_repeated_objects_in_two_scenes(detection, dataset):
    keys = ON_BOP | {"bop": dataset[0]}
    saved = detection(**keys, detector="recorded", detections="found.json")
    assert list(saved.items.ids) == [
        f"00000{s}/000007/{key}" for s in (1, 2) for key in ("3", "3.2")
    ]
    for result in (saved, detection(**keys, prompts={"3": "red box"})):
        values = [
            result.metrics[name].value for name in ("ap", "detection_rate", "pixel_error_p95_px")
        ]
        assert values == [1, 1, 0]
    with pytest.raises(InputError, match=r"prompts\.3"):
        detection(**keys)


@pytest.mark.parametrize("detector", ["truth", "recorded"])
def test_depth_from_masks_or_boxes_and_no_true_pose(loaded, dataset, detector):
    keys = ON_BOP | {"bop": dataset[0], "scenes": 2, "backend": "recorded", "detector": detector}
    keys["detections"] = "found.json" if detector == "recorded" else None
    estimates = loaded(**keys)[-1]
    assert 1000 * estimates.centres_m == pytest.approx(np.array(CENTRES_MM), abs=0.1)
    path = dataset[0] / "test_kinect/000002/scene_gt.json"
    wrong = {"obj_id": 3, "cam_R_m2c": np.eye(3).ravel().tolist(), "cam_t_m2c": [0, 0, 900]}
    path.write_text(json.dumps({"7": [wrong, wrong]}))
    assert (loaded(**keys)[-1].fitted_m == estimates.fitted_m).all()


def test_one_map_never_serves_two_scenes(depth, dataset, tmp_path):
    shutil.copytree(dataset[0] / "test_kinect/000001/depth", tmp_path / "maps")
    with pytest.raises(InputError, match="no file for 00000"):
        depth(**ON_BOP, bop=dataset[0], detector="truth", backend="recorded", maps="maps")


def test_bops_own_table_of_poses_is_scored_by_position(depth, dataset, tmp_path):
    rows = [f"1,7,3,0.9,1 0 0 0 1 0 0 0 1,{x + 3} {y} {z + 4},-1" for x, y, z in CENTRES_MM[::-1]]
    (tmp_path / "poses.csv").write_text("\n".join(["scene_id,im_id,obj_id,score,R,t,time", *rows]))
    keys = {"bop": dataset[0], "detector": None, "backend": "positions", "positions": "poses.csv"}
    errors_mm = depth(**ON_BOP, **keys).metrics["error_median_mm"].values
    assert errors_mm == pytest.approx([5, 5, np.inf, np.inf])


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("test_kinect/000001/scene_gt.json", "400]", "0.4]", "millimetres"),
        (
            "test_kinect/000001/scene_camera.json",
            '"7"',
            '"8"',
            r"scene_camera\.json: found no image 7",
        ),
        (
            "test_kinect/000001/scene_camera.json",
            '{"cam_K',
            '{"cam_dist": [0.1], "cam_K',
            "cam_dist",
        ),
        ("test_kinect/000001/scene_gt_info.json", "visib_fract", "x", r"info\.json.*visib_fract"),
        ("../found.json", "scene_id", "scene", "no scene_id"),
    ],
)
def test_a_faulty_file_is_named(detection, dataset, file, old, new, cause):
    path = dataset[0] / file
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        detection(**ON_BOP, bop=dataset[0], detector="recorded", detections="found.json")


@pytest.fixture
def real(expected):
    return json.loads((expected / "perception/real.json").read_text())


@pytest.mark.parametrize("name", ["perturbed", "perfect"])
@pytest.mark.parametrize("annotated", [True, False])
def test_ap_on_lmo_is_bops(detection, data, real, tmp_path, name, annotated):
    file, root = f"bop/detections/{name}_lmo-test.json", data / "bop/lmo"
    if not annotated:
        root = shutil.copytree(
            root, tmp_path / "lmo", ignore=shutil.ignore_patterns("*coco*", "*.ply")
        )
    result = detection(**ON_BOP, bop=root, detector="recorded", detections=data / file)
    known = real["detections"][file]["scene_gt_coco"]["bop"]
    for metric in ("ap", "ap50", "ap75"):
        assert result.metrics[metric].value == pytest.approx(known[metric.upper()], abs=1e-6)
    assert {row[0]: row[1] for row in result.tables[0].rows} == pytest.approx(
        known["AP_by_obj_id"], abs=1e-6
    )
    assert (result.metrics["detection_rate"].value == 1) == (name == "perfect")


@pytest.mark.slow
def test_depth_on_lmo(depth, data, real):
    keys = {"bop": data / "bop/lmo", "frames": [3, 203], "detector": "truth", "backend": "recorded"}
    metrics = depth(**ON_BOP, **keys).metrics
    gaps_mm = [one["gap_median_mm"] for one in real["bop"]["frames"]["3"]["objects"]]
    assert metrics["surface_error_median_mm"].values[:8] == pytest.approx(gaps_mm, abs=0.2)
    assert 3 < np.median(metrics["error_median_mm"].values[:8]) < 7
    assert metrics["error_median_mm"].values[8:].max() < 0.2


def test_a_fall_in_ap_alone_is_a_regression(bench, dataset, tmp_path):
    suite = '[detection.saved]\nbop = "made"\ndetector = "recorded"\ndetections = "found.json"\n'
    assert bench(suite + "gates.ap = { min = 0.5 }", "--bg-update-baseline").status == 0
    first, *others = dataset[1]
    x, y, width, height = first["bbox"]  # a little larger, about the same centre
    wider = first | {"bbox": [x - 2, y, width + 4, height]}
    (tmp_path / "found.json").write_text(json.dumps([wider, *others]))
    ran = bench(None)
    assert (ran.status, ran.value("detection/saved/recorded", "pixel_error_p95_px")) == (1, 0)
    assert 0.9 < ran.value("detection/saved/recorded", "ap") < 0.99


def test_with_most_instances_missed_ap_is_what_is_judged(bench, dataset, tmp_path):
    (tmp_path / "found.json").write_text(json.dumps(dataset[1][:1]))
    entry = 'bop = "made"\ndetector = "recorded"\ndetections = "found.json"\ngates.ap.min = '
    ran = bench(f"[detection.low]\n{entry}0.2\n[detection.high]\n{entry}0.3")
    assert ran.outcomes == {"detection/low/recorded": "passed", "detection/high/recorded": "failed"}
