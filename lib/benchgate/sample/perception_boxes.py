"""COCO labels of goods on shelves, and a made-up detector's results. There are no images."""

from pathlib import Path
from typing import Any

import numpy as np

from benchgate.io.documents import as_text
from benchgate.io.files import write_atomic
from benchgate.model.digest import seeded

_CLASSES = {1: "bottle", 2: "can", 4: "carton"}
_IMAGES, _SIZE = 40, np.array([640, 480])


def write_boxes(folder: Path) -> None:
    """Some images are empty and some have a crowd. Detections miss, repeat, stray and misname."""
    rng = seeded("boxes sample")
    images, labels, found = list[Any](), list[Any](), list[Any]()

    def row(kind: int, box: Any) -> dict[str, Any]:
        return {"image_id": len(images), "category_id": kind, "bbox": box.round(1).tolist()}

    def anywhere(least_px: float, most_px: float) -> tuple[int, Any]:
        size = rng.uniform(least_px, most_px, 2)
        return int(rng.choice(list(_CLASSES))), np.append(rng.uniform(0, _SIZE - size), size)

    def label(kind: int, box: Any, crowd: int) -> None:
        facts = {"area": round(float(box[2:].prod())), "iscrowd": crowd}
        labels.append({"id": len(labels) + 1, **row(kind, box), **facts})

    def detect(kind: int, box: Any, sureness: float) -> None:
        found.append(row(kind, box) | {"score": round(rng.beta(sureness, 2), 3)})

    for number in range(1, _IMAGES + 1):
        name = f"shelf_{number:03}.jpg"
        images.append({"id": number, "file_name": name, "width": 640, "height": 480})
        for _ in range(rng.integers(0, 7)):
            kind, box = anywhere(30, 140)
            label(kind, box, 0)
            for again in range(rng.choice(3, p=[0.08, 0.8, 0.12])):
                named = kind if rng.random() < 0.95 else anywhere(1, 2)[0]
                detect(named, box + rng.normal(0, 0.04 * np.tile(box[2:], 2)), 2 if again else 8)
        if number % 8 == 0:
            kind, box = anywhere(200, 300)
            label(kind, box, 1)
            for _ in range(3):
                detect(kind, np.append(box[:2] + rng.uniform(0, 140, 2), (50, 50)), 8)
        for _ in range(rng.poisson(1)):
            detect(*anywhere(30, 140), 1)
    categories = [{"id": number, "name": name} for number, name in _CLASSES.items()]
    info = {"description": "Synthetic: drawn at random by benchgate."}
    truth = {"info": info, "images": images, "categories": categories, "annotations": labels}
    for name, document in (("annotations.json", truth), ("results.json", found)):
        write_atomic(
            folder / name, as_text(document, on_one_line=lambda table: "info" not in table)
        )
