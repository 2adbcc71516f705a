"""On the bundled COCO labels, perfect boxes get an AP of 1, and blind ones miss the limit."""

import json

import pytest

pytestmark = pytest.mark.bg_cases(suite="suite.toml")


@pytest.mark.bg_cases("detection/shelves/recorded")
def test_boxes_controls(detection_case, rescore, tmp_path):
    def ap(rows):
        (path := tmp_path / "found.json").write_text(json.dumps([r | {"score": 1} for r in rows]))
        return rescore(detection_case, detections=path).metric("ap")

    labels = json.loads(detection_case.entry.coco.read_text())["annotations"]
    assert ap(labels) == 1
    assert ap([row | {"bbox": [270, 190, 100, 100]} for row in labels]) < 0.01  # all in the middle
