"""Labels that are only boxes, with saved and live detections in each form."""

import json
import pickle
import tomllib

import numpy as np
import pytest
from PIL import Image
from pydantic import ValidationError

from benchgate.cli.main import main
from benchgate.model.errors import InputError
from benchgate.model.measurement import Aside

NAMES = {1: "cup", 2: "no", 3: "traffic light"}
A, B = [10, 10, 20, 20], [60, 20, 20, 40]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text))


def size(image):
    """Powers of two, so that a share of the image is exact."""
    return (128, 256) if image % 2 else (256, 128)


def row(image, kind, box, **more):
    return {"image_id": image, "category_id": kind, "bbox": box} | more


def write_texts(folder, rows):
    for image in {one["image_id"] for one in rows}:
        lines = []
        for one in (one for one in rows if one["image_id"] == image):
            (x, y, w, h), sides = one["bbox"], np.tile(size(image), 2)
            numbers = [one["category_id"] - 1, *([x + w / 2, y + h / 2, w, h] / sides).tolist()]
            lines.append(" ".join(map(str, numbers + ([one["score"]] if "score" in one else []))))
        write(folder / f"{image:03}.txt", "\n".join(lines))


@pytest.fixture
def project(tmp_path):
    """Write the same labels as COCO's and as YOLO's, and the same detections in both forms."""

    def project(images=(1, 2, 3), truth=None, found=None, **more):
        truth = truth or [row(1, 1, A), row(1, 2, B), row(2, 1, B), row(2, 3, A)]
        found = found or [one | {"score": 0.9} for one in truth]
        listed = [{"id": n, "file_name": f"{n:03}.jpg"} for n in images]
        (folder := tmp_path / "set/images/val").mkdir(parents=True, exist_ok=True)
        for image in listed:
            image["width"], image["height"] = size(image["id"])
            Image.new("RGB", size(image["id"]), (image["id"],) * 3).save(
                folder / image["file_name"]
            )
        categories = [{"id": number, "name": name} for number, name in NAMES.items()]
        labels = {"images": listed, "categories": categories, "annotations": truth}
        write(tmp_path / "coco.json", labels | more)
        write(tmp_path / "set/data.yaml", "val: images/val\nnames: [cup, no, traffic light]\n")
        write_texts(tmp_path / "set/labels/val", truth)
        write(tmp_path / "found.json", found)
        write_texts(tmp_path / "predict/labels", found)
        return truth, found

    return project


def ap(result):
    return result.metrics["ap"].value


@pytest.mark.parametrize("seed", range(12))
def test_every_pairing_of_forms_is_pycocotools(project, boxes, drawn, cocos, seed):
    rng = np.random.default_rng(seed)
    images = rng.permutation(200)[:12].tolist()
    truth, found = drawn(rng, images[2:], most=3)
    found += [row(images[0], 1, A, score=0.95)]  # in an empty image
    crowded = seed % 2
    truth = [one | {"iscrowd": int(crowded and rng.random() < 0.2)} for one in truth]
    project(images, truth, found)
    theirs = cocos(images, truth, found)
    mean = np.mean([*theirs.values()], axis=0)
    entries = [{"coco": "coco.json", "detections": form} for form in ("found.json", "predict")]
    if not crowded:  # YOLO's labels have no crowds
        entries += [{"yolo": "set/data.yaml", "detections": "predict/labels"}]
        entries += [{"yolo": "set/data.yaml", "detections": "found.json", "first_class": 1}]
    results = [boxes(**keys) for keys in entries]
    for result in results:
        ours = {name: metric.value for name, metric in result.metrics.items()}
        assert ours == pytest.approx(
            {"ap": mean.mean(), "ap50": mean[0], "ap75": mean[5]}, abs=1e-9
        )
        by_class = {NAMES[int(kind)]: one.mean() for kind, one in theirs.items()}
        assert {name: ap for name, ap, *_ in result.tables[0].rows} == pytest.approx(by_class)
        assert (result.truth, result.held) == (results[0].truth, {"ap": 0.01})


def test_cocos_own_boxes(boxes, data):
    keys = {"coco": data / "coco_boxes/truth.json", "detections": data / "coco_boxes/results.json"}
    for objects, known in (
        (None, [0.50364732, 0.69697272, 0.57166706]),
        ("person", [0.52434831, 0.78834239, 0.58101451]),
        ("bottle", [0.40545539, 0.74257426, 0.39586590]),
    ):
        result = boxes(**keys, objects=objects)
        assert [metric.value for metric in result.metrics.values()] == pytest.approx(
            known, abs=1e-6
        )
        assert not result.notes


def test_a_false_alarm_in_an_empty_image_costs_and_one_in_a_crowd_does_not(project, boxes):
    keys = {"coco": "coco.json", "detections": "found.json"}
    truth, found = [row(1, 1, A)], [row(1, 1, A, score=0.5), row(3, 1, B, score=0.9)]
    project(truth=truth, found=found)
    result = pickle.loads(pickle.dumps(boxes(**keys)))
    assert (ap(result), result.items.ids) == (0.5, ["001", "002", "003"])
    assert [picture.item for picture in result.draw(["003"])] == ["003"]
    project(truth=[*truth, row(3, 1, [50, 0, 70, 90], iscrowd=1)], found=[*found, found[1]])
    assert ap(boxes(**keys)) == 1
    assert boxes(**keys).items.truths[:2] == result.items.truths[:2]
    assert boxes(**keys).truth != result.truth


def test_classes_that_are_counted_otherwise_are_noticed(project, boxes):
    project()
    keys = {"yolo": "set/data.yaml", "detections": "found.json"}
    assert "set `first_class`" in boxes(**keys).notes[-1]
    right = boxes(**keys, first_class=1)
    assert ap(right) == 1
    assert all(isinstance(note, Aside) for note in right.notes)


def test_results_that_have_their_own_names_are_matched_by_them(project, boxes, tmp_path):
    _, found = project()
    rows = [r | {"image_id": 9 - r["image_id"], "category_id": 4 - r["category_id"]} for r in found]
    images = [{"id": 9 - n, "file_name": f"{n:03}.jpg"} for n in (1, 2)]
    categories = [{"id": 4 - number, "name": name} for number, name in NAMES.items()]
    write(tmp_path / "own.json", {"images": images, "categories": categories, "annotations": rows})
    named = [
        r | {"image_id": 9 * n, "file_name": f"{r['image_id']:03}.jpg"} for n, r in enumerate(found)
    ]
    write(tmp_path / "named.json", named)
    assert [ap(boxes(coco="coco.json", detections=n)) for n in ("own.json", "named.json")] == [1, 1]


def test_roboflows_two_exports(project, boxes, tmp_path):
    heading = {"id": 0, "name": "cup", "supercategory": "none"}
    classes = [{"id": n, "name": name, "supercategory": "cup"} for n, name in NAMES.items()]
    project(categories=[heading, *classes])
    assert ap(boxes(coco="coco.json", detections="predict")) == 1
    (tmp_path / "set/valid").mkdir()
    for kind in ("images", "labels"):
        (tmp_path / f"set/{kind}/val").rename(tmp_path / f"set/valid/{kind}")
    write(tmp_path / "set/data.yaml", "path: /content/old\nval: ../valid/images\nnc: 3\n")
    assert ap(boxes(yolo="set/data.yaml", detections="predict")) == 1


def test_yolos_lists_polygons_keypoints_and_turned_images(project, boxes, tmp_path):
    project(truth=[row(1, 1, [32, 64, 32, 64]), row(2, 1, [64, 32, 64, 32])])
    write(tmp_path / "set/test.txt", "./images/val/001.jpg\r\n\r\nimages\\val\\002.jpg")
    write(tmp_path / "set/data.yaml", "test: test.txt\nkpt_shape: [1, 3]\nnames:\n  0: cup\n")
    write(tmp_path / "set/labels/val/001.txt", "\ufeff0 0.25 0.25 0.5 0.3 0.4 0.5\r\n")
    write(tmp_path / "set/labels/val/002.txt", "0 0.375 0.375 0.25 0.25 0.3 0.3 2\n")
    (exif := Image.Exif())[0x0112] = 6
    Image.new("RGB", size(1)).save(tmp_path / "set/images/val/002.jpg", exif=exif)
    assert (
        ap(boxes(yolo="set/data.yaml", split="test", detections="found.json", first_class=1)) == 1
    )


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("set/labels/val/001.txt", "0 20 20 10 10", r"001\.txt, line 1.*shares of the image"),
        ("set/labels/val/001.txt", "0 0,5 0,5 0,1 0,1", "decimal commas"),
        ("set/labels/val/001.txt", "3 0.5 0.5 0.1 0.1", "the class 3"),
        ("set/labels/val/001.txt", "0 0.5 0.5 0.1 0.1 0.9", "no confidence"),
        ("set/images/val/004.heic", "", r"004\.heic"),
        ("set/data.yaml", "train: images/val\nnc: 3", "no `val`"),
        ("set/data.yaml", "val: images/gone\nnc: 3", "nothing at"),
        ("predict/labels/001.txt", "0 0.5 0.5 0.1 0.1", "save_conf"),
        ("predict/labels/001.txt", "0 0.5 0.5 0.1 0.1 nan", "line 1"),
        ("predict/labels/007.txt", "", "the image '007'"),
        ("predict/again/001.txt", "", "the image '001' 2 times"),
    ],
)
def test_a_faulty_yolo_file_is_named_with_the_cause(project, boxes, tmp_path, name, text, cause):
    project()
    write(tmp_path / name, text)
    with pytest.raises(InputError, match=cause):
        boxes(yolo="set/data.yaml", detections="predict")


@pytest.mark.parametrize(
    ("tables", "keys", "cause"),
    [
        ({"annotations": [row(4, 1, A)]}, {}, r"annotations\[0\]: found the image_id 4"),
        ({"annotations": [row(1, 7, A)]}, {}, "the category_id 7"),
        ({"annotations": [row(1, 1, [0.1] * 4)]}, {}, "not shares"),
        ({"annotations": [row(1, 1, [90, 200, 120, 250])]}, {}, "two corners"),
        ({"annotations": [row(1, 1, A, iscrowd=1)]}, {}, "no box to find"),
        ({}, {"detections": "coco.json"}, r"coco\.json, \[0\]\.score"),
        ({}, {"coco": "found.json"}, "like saved detections"),
        ({}, {"objects": "cups"}, "did you mean 'cup'"),
    ],
)
def test_a_faulty_coco_file_is_named_with_the_cause(project, boxes, tables, keys, cause):
    project(**tables)
    with pytest.raises(InputError, match=cause):
        boxes(**{"coco": "coco.json", "detections": "found.json"} | keys)


def test_what_needs_a_camera_is_refused(case, boxes):
    with pytest.raises(ValidationError, match="a depth entry needs cameras and centres"):
        case(manifest=None, prompt=None, object=None, coco="a.json", backend="plane")
    with pytest.raises(ValidationError, match="'truth' needs cameras"):
        boxes(yolo="data.yaml", detector="truth")


def test_a_live_detector_of_many_classes_runs_once_for_each_image(project, boxes, module, tmp_path):
    project()
    module(f"""
        def find(image, prompt):
            with open({str(tmp_path / "calls")!r}, "a") as file:
                file.write(".")
            a, b = [[10, 10, 30, 30, 0.9]], [[60, 20, 80, 60, 0.8]]
            by_image = {{1: {{"mug": a, "no": b}}, 2: {{"mug": b, "traffic light": a}}}}
            return by_image.get(image[0, 0, 0], {{"mug": [[0, 0, 9, 9, 0.85]], "person": a}})
    """)
    keys = {"coco": "coco.json", "images": "set/images/val", "prompts": {"cup": "mug"}}
    result = boxes(**keys, detector="mine:find")
    assert ap(result) == pytest.approx((2 + (51 + 50 * 2 / 3) / 101) / 3)
    assert (tmp_path / "calls").read_text() == "..."
    assert result.metrics["time_per_frame_s"].value > 0


def test_init_finds_each_form(project, tmp_path):
    project()
    (tmp_path / "annotations").mkdir()
    (tmp_path / "coco.json").rename(tmp_path / "annotations/val.json")
    (tmp_path / "predict").rename(tmp_path / "set/predict")
    (tmp_path / "found.json").rename(tmp_path / "annotations.json")
    other = {"images": [{"id": 8}], "categories": [{"id": 1}], "annotations": [row(8, 1, A)]}
    write(tmp_path / "annotations/train.json", other)
    assert main(["init", str(tmp_path)]) == 0
    text = (tmp_path / "suite.toml").read_text()
    saved = {"detector": "recorded"}
    assert tomllib.loads(text)["detection"] == {
        "annotations": {"coco": "annotations/val.json", "images": "set/images/val"}
        | saved
        | {"detections": "annotations.json"},
        "predict": {"yolo": "set/data.yaml", "detections": "set/predict/labels"} | saved,
    }
    assert '# coco = "annotations/train.json"' in text


def test_init_finds_maps_beside_their_pictures_and_writes_the_unit_that_it_guessed(tmp_path):
    depth_m = np.linspace(1, 2, 480 * 640).reshape(480, 640)
    for folder, array in (("gt", (5000 * depth_m).astype("u2")), ("maps", depth_m.astype("u1"))):
        (tmp_path / folder).mkdir()
        Image.fromarray(array).save(tmp_path / folder / "1.png")
    np.save(tmp_path / "maps/1_raw_depth_meter.npy", depth_m)
    assert main(["init", str(tmp_path)]) == 0
    (entry,) = tomllib.loads((tmp_path / "suite.toml").read_text())["depth_map"].values()
    assert (entry["maps"], entry["truth_unit_m"]) == ("maps", 0.001)
