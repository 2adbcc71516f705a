"""COCO's AP at the size of val2017, as a whole command, against pycocotools.

python perf/perception_boxes.py [IMAGES]

The labels and detections are drawn: 80 classes, 7 boxes and 100 detections in each of 5,000 images.
benchgate's time includes AP by class and the jackknife. pycocotools is asked only for AP.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from tabulate import tabulate
from timing import cost_of

CLASSES, DETECTIONS = 80, 100
SUITE = '[detection.a]\ncoco = "labels.json"\ndetector = "recorded"\ndetections = "found.json"\n'
OFFICIAL = """
import sys
from pathlib import Path
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
folder = Path(sys.argv[1])
labels = COCO(folder / "labels.json")
scorer = COCOeval(labels, labels.loadRes(str(folder / "found.json")), "bbox")
scorer.params.areaRng, scorer.params.maxDets = [[0, 1e10]], [100]
scorer.evaluate()
scorer.accumulate()
precision = scorer.eval["precision"]
(folder / "ap").write_text(str(precision[precision >= 0].mean()))
"""


def write_set(folder, count):
    rng, labels = np.random.default_rng(0), []
    shares = 1 / np.arange(1, CLASSES + 1)

    def drawn(n):
        kinds = 1 + rng.choice(CLASSES, n, p=shares / shares.sum())
        return kinds, rng.uniform((0, 0, 10, 10), (440, 280, 200, 200), (n, 4))

    def rows(image, kinds, boxes):
        pairs = zip(kinds.tolist(), boxes.round(2).tolist(), strict=True)
        return [{"image_id": image, "category_id": kind, "bbox": box} for kind, box in pairs]

    with (folder / "found.json").open("w") as file:  # an image at a time, to stay small
        for image in range(count):
            kinds, boxes = drawn(n := min(rng.poisson(7), DETECTIONS // 4))
            for row in rows(image, kinds, boxes):
                labels.append(
                    row | {"id": len(labels) + 1, "area": 1, "iscrowd": int(rng.random() < 0.01)}
                )
            near = np.abs(np.tile(boxes, (4, 1)) + rng.normal(0, 6, (4 * n, 4)))
            found = rows(image, np.tile(kinds, 4), near) + rows(image, *drawn(DETECTIONS - 4 * n))
            scores = np.append(rng.beta(5, 2, n), rng.beta(1, 8, DETECTIONS - n)).round(5).tolist()
            text = json.dumps([r | {"score": s} for r, s in zip(found, scores, strict=True)])
            file.write(("," if image else "[") + text[1:-1])
        file.write("]")
    images = [
        {"id": n, "file_name": f"{n:012}.jpg", "width": 640, "height": 480} for n in range(count)
    ]
    categories = [{"id": n, "name": f"class {n}"} for n in range(1, CLASSES + 1)]
    document = {"info": {}, "images": images, "categories": categories, "annotations": labels}
    (folder / "labels.json").write_text(json.dumps(document))
    (folder / "suite.toml").write_text(SUITE)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_set(folder, int(sys.argv[1]) if sys.argv[1:] else 5000)
        run = [sys.executable, "-m", "benchgate", "run", folder / "suite.toml"]
        ours = cost_of([*run, "--bg-no-cache", f"--bg-out={folder / 'out'}"])
        theirs = cost_of([sys.executable, "-c", OFFICIAL, folder])
        (case,) = json.loads((folder / "out/results.json").read_text())["cases"].values()
        gap = abs(case["metrics"]["ap"]["value"] - float((folder / "ap").read_text()))
    rows = [
        [n, cost.cpu_s, cost.peak_mb] for n, cost in (("benchgate", ours), ("pycocotools", theirs))
    ]
    print(tabulate(rows, ["", "CPU s", "peak MB"], floatfmt=".1f"))
    print(f"{theirs.cpu_s / ours.cpu_s:.1f} times as fast; the APs differ by {gap:.1e}")


if __name__ == "__main__":
    main()
