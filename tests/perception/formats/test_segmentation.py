"""Polygons and run lengths, against pycocotools."""

import itertools

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco

from benchgate.model.errors import InputError
from benchgate.perception.formats.detections import SavedDetection
from benchgate.perception.formats.segmentation import decode_mask

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def saved(segmentation):
    keys = {"image_id": 0, "category_id": 1, "score": 1, "bbox": (310, 230, 20, 20)}
    return SavedDetection(**keys, segmentation=segmentation).detection((480, 640), "found.json")


def blobs(rng):
    shape, cells = tuple(rng.integers(1, 300, 2).tolist()), rng.integers(1, 30, 2)
    return cv2.resize(rng.random(cells), shape[::-1]) < rng.uniform(-0.1, 1.1)


def test_a_square_covers_its_own_pixels():
    found = saved([[310, 230, 330, 230, 330, 250, 310, 250]])
    assert (found.uv, len(found.pixels)) == ((320, 240), 400)


@pytest.mark.parametrize("step", [1, 0.5, 0.1, 0.01, 1e-9])
def test_polygons_that_cross_themselves_each_other_and_the_border(step):
    rng = np.random.default_rng(0)
    for _ in range(150):
        shape, reach = tuple(rng.integers(1, 90, 2).tolist()), rng.choice([0.05, 0.5, 2])
        polygons = []
        for count in rng.integers(3, 10, rng.integers(1, 4)):
            corners = (rng.random(2) + rng.uniform(-reach, reach, (count, 2))) * shape[::-1]
            corners = (corners / step).round().repeat(rng.integers(1, 3, count), axis=0) * step
            polygons.append(corners.ravel().tolist())
        theirs = coco.decode(coco.merge(coco.frPyObjects(polygons, *shape)))
        assert np.array_equal(decode_mask(polygons, shape), theirs), (shape, polygons)


def test_outlines_as_opencv_traces_them():
    rng = np.random.default_rng(0)
    for mask in filter(np.any, (blobs(rng) for _ in range(15))):
        traced, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        polygons = [[0, 0, 5, 0, 0, 5], *(one.ravel().tolist() for one in traced)]
        theirs = coco.decode(coco.merge(coco.frPyObjects(polygons, *mask.shape)))
        assert np.array_equal(decode_mask(polygons, mask.shape), theirs)


def test_run_lengths_compressed_and_not():
    rng = np.random.default_rng(0)
    for mask in (blobs(rng) for _ in range(100)):
        text = coco.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
        runs = [len([*run]) for _, run in itertools.groupby([False, *mask.T.ravel().tolist()])]
        runs[0] -= 1
        for counts in (text, runs):
            decoded = decode_mask({"size": [*mask.shape], "counts": counts}, mask.shape)
            assert np.array_equal(decoded, mask)


@pytest.mark.parametrize(
    "segmentation",
    [
        [310, 230, 330, 230, 330, 250],
        [[310, 230], [330, 230], [330, 250]],
        [[310, 230, 330, 230, 330]],
        [[310, 230, 330, 230, 330, 1e9]],
        [[310, 230, 330, 230, 330, float("nan")]],
        {"size": [640, 480], "counts": [640 * 480]},
        {"size": [480, 640], "counts": [5, 5]},
    ],
    ids=["flat", "points", "odd", "far", "nan", "transposed", "short"],
)
def test_a_faulty_segmentation_is_refused(segmentation):
    with pytest.raises(InputError, match=r"found\.json, image 0.*a segmentation of size"):
        saved(segmentation)
