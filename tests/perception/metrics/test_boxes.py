import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from benchgate.perception.data import ScoredBox, TrueBox
from benchgate.perception.metrics.boxes import iou, rankings

A, B, NOTHING = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)


def ap(boxes, truth):
    """At each threshold, for one image's boxes in order of falling score."""
    found = [ScoredBox(0, "k", box, -place) for place, box in enumerate(boxes)]
    return rankings(found, [truth])["k"].average_precision()


def test_overlap_adds_no_pixel_to_a_side():
    assert iou([A], [(5, 0, 15, 10), (10, 0, 20, 10), (3, 3, 3, 3)])[0] == pytest.approx(
        [1 / 3, 0, 0]
    )


def test_a_box_counts_up_to_the_threshold_that_it_reaches():
    assert ap([(0, 0, 10, 7.2)], [TrueBox("k", A)]).tolist() == [1] * 5 + [0] * 5


def test_a_duplicate_is_a_mistake_and_a_box_on_an_ignored_object_is_not():
    truth = [TrueBox("k", A), TrueBox("k", B)]
    assert ap([A, A, B], truth) == pytest.approx(np.full(10, (51 + 50 * 2 / 3) / 101))
    assert ap([NOTHING, A, B], [*truth, TrueBox("k", NOTHING, ignored=True)]).tolist() == [1] * 10


def test_only_the_hundred_best_of_an_image_count():
    assert ap([NOTHING] * 99 + [A], [TrueBox("k", A)])[0] == pytest.approx(0.01)
    assert ap([NOTHING] * 100 + [A], [TrueBox("k", A)])[0] == 0


def corners(row):
    x, y, width, height = row["bbox"]
    return x, y, x + width, y + height


def test_overlaps_are_pycocotools():
    boxes = np.random.default_rng(0).uniform((-20, -20, 0, 0), 50, (60, 4)).round(1)
    ours = [corners({"bbox": box}) for box in boxes]
    assert iou(ours, ours) == pytest.approx(coco_mask.iou(boxes, boxes, [0] * 60), abs=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_ap_by_class_and_threshold_is_pycocotools(drawn, cocos, seed):
    rng = np.random.default_rng(seed)
    images = range(rng.integers(1, 12))
    truth, found = drawn(rng, images, most=rng.integers(1, 9))
    truth = [row | {"ignored": rng.random() < 0.15} for row in truth]
    truth = [row | {"iscrowd": int(row["ignored"] and rng.random() < 0.5)} for row in truth]
    by_image = [[] for _ in images]
    for row in truth:
        true = TrueBox(str(row["category_id"]), corners(row), row["ignored"], row["iscrowd"])
        by_image[row["image_id"]].append(true)
    scored = [
        ScoredBox(r["image_id"], str(r["category_id"]), corners(r), r["score"]) for r in found
    ]
    scored.sort(key=lambda one: one.frame)
    ours, theirs = rankings(scored, by_image), cocos(images, truth, found)
    assert ours.keys() == theirs.keys()
    for kind, ranking in ours.items():
        assert ranking.average_precision() == pytest.approx(theirs[kind], abs=1e-9)

    kept = rng.random(len(images)) < 0.7  # as the jackknife leaves images out
    kept[found[0]["image_id"]] = True
    some = ([row for row in rows if kept[row["image_id"]]] for rows in (truth, found))
    for kind, on_kept in cocos(np.flatnonzero(kept).tolist(), *some).items():
        assert ours[kind].average_precision(kept) == pytest.approx(on_kept, abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
def test_a_manifests_ap_is_pycocotools(detection, drawn, cocos, camera, tmp_path, seed):
    """Some frames lack the object, and the images' names do not sort as their numbers do."""
    rng = np.random.default_rng(seed)
    images = rng.permutation(40)[:14].tolist()
    truth, found = drawn(rng, images, most=1)
    frames = {image: {"png": f"a{image}.png", "image_id": image, "objects": {}} for image in images}
    for row in truth:
        centre_m = camera.point_at_depth(*np.reshape(corners(row), (2, 2)).mean(axis=0), 1.0)
        label = {"gt_xyz": centre_m.tolist(), "gt_box": corners(row)}
        frames[row["image_id"]]["objects"][str(row["category_id"])] = label
    objects = [{"name": name, "prompt": name} for name in "123"]
    manifest = {"camera": camera.as_dict(), "objects": objects, "frames": [*frames.values()]}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    (tmp_path / "found.json").write_text(json.dumps(found))
    keys = {"manifest": "manifest.json", "detector": "recorded", "detections": "found.json"}
    for kind, theirs in cocos(images, truth, found).items():
        metrics = detection(**keys, prompt=None, objects=[kind]).metrics
        ours = [metrics[name].value for name in ("ap", "ap50", "ap75")]
        assert ours == pytest.approx([theirs.mean(), theirs[0], theirs[5]], abs=1e-9)
