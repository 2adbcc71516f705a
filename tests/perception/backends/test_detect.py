import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.model.errors import InputError
from benchgate.perception import Detection
from benchgate.perception.backends.answers import as_detections
from benchgate.perception.backends.colour import colour_mask, colours_in, detect_patches
from benchgate.perception.metrics.matching import on_target
from benchgate.perception.track import DETECTION

SWATCHES = {
    "red": (200, 20, 30),
    "orange": (255, 130, 0),
    "yellow": (230, 210, 20),
    "green": (30, 160, 40),
    "cyan": (0, 200, 210),
    "blue": (20, 40, 220),
    "purple": (130, 20, 200),
    "magenta": (230, 20, 170),
    "black": (15, 15, 20),
    "grey": (128, 125, 130),
    "white": (245, 245, 240),
}


@pytest.mark.parametrize("colour", SWATCHES)
def test_each_colour_finds_its_own_swatch_alone(colour):
    image = np.array([list(SWATCHES.values())], dtype=np.uint8)
    assert colour_mask(image, colour)[0].tolist() == [name == colour for name in SWATCHES]


def test_red_is_the_integer_rule_on_the_whole_colour_cube():
    image = np.mgrid[0:256:3, 0:256:3, 0:256].reshape(3, 86, -1).transpose(1, 2, 0)
    red, green, blue = np.moveaxis(image, 2, 0)
    top, chroma = image.max(axis=2), np.ptp(image, axis=2)
    rule = (red == top) & (top >= 64) & (2 * chroma >= top) & (3 * abs(green - blue) <= chroma)
    assert (colour_mask(image.astype(np.uint8), "red") == rule).all()


@given(st.floats(80, 160), st.floats(0.6, 1), st.floats(0.4, 1))
def test_green_is_its_whole_band_of_hue(hue_deg, saturation, value):
    pixel = 255 * np.array([[colorsys.hsv_to_rgb(hue_deg / 360, saturation, value)]])
    assert colour_mask(pixel.round().astype(np.uint8), "green").all()


def test_the_prompt_names_the_colour():
    assert colours_in("The BLUE box, left of a red one") == ["blue", "red"]
    with pytest.raises(InputError, match=r"'a coloured mug'.*red, orange"):
        detect_patches(np.zeros((4, 4, 3), np.uint8), "a coloured mug")


def test_a_split_object_is_kept_whole_and_a_distant_speck_is_not():
    image = np.zeros((60, 100, 3), dtype=np.uint8)
    image[10:30, 10:22] = image[10:30, 24:30] = image[50, 90] = SWATCHES["red"]
    assert detect_patches(image, "red")[0].box == (10, 10, 30, 30)
    assert detect_patches(image, "green") == []


def test_a_mask_has_pixel_centres_and_a_box_does_not():
    mask = np.zeros((9, 9), dtype=bool)
    mask[2, 5] = True
    assert Detection.of_mask(mask).uv == Detection.of_box((5, 2, 6, 3)).uv == (5.5, 2.5)


@pytest.mark.parametrize(
    ("answer", "uv"),
    [
        ((3, 4), (3, 4)),
        ([[1, 2, 5, 6]], (3, 4)),
        (np.full((1, 8, 6), 255, dtype=np.uint8), (3, 4)),
        (Detection((3, 4)), (3, 4)),
        (None, None),
        ((np.nan, 1), None),
        (np.zeros((8, 6)), None),
    ],
)
def test_what_a_detector_may_return(answer, uv):
    assert [one.uv for one in as_detections(answer, (8, 6), "mine")] == ([uv] if uv else [])


def test_a_detector_may_return_several():
    masks = np.zeros((2, 8, 6), dtype=bool)
    masks[0, 3, 2] = masks[1, 5, 4] = True
    points, boxes = [(2.5, 3.5), (4.5, 5.5)], [(2, 3, 3, 4), (4, 5, 5, 6)]
    for answer in (points, boxes, masks, [*masks], [Detection(uv) for uv in points]):
        assert [one.uv for one in as_detections(answer, (8, 6), "mine")] == points
    assert (
        as_detections([], (8, 6), "mine") == as_detections(np.empty((0, 4)), (8, 6), "mine") == []
    )


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (np.ones((6, 8)), r"shape \(6, 8\)"),
        (np.full((8, 6), 0.01), "threshold"),
        (Detection.of_mask(np.ones((16, 12))), "16, 12"),
        (Detection.of_mask(np.ones((4, 3))), "4, 3"),
        ("cube", "real numbers"),
    ],
)
def test_what_it_may_not(answer, cause):
    with pytest.raises(InputError, match=cause):
        as_detections(answer, (8, 6), "mine")


def test_nearer_to_another_label_is_off_target():
    label, none = np.zeros(2), np.empty((0, 2))
    assert on_target(np.array([6, 8]), label, 10, none)
    assert not on_target(np.array([6, 8]), label, 9.9, none)
    assert not on_target(np.array([6, 8]), label, 10, np.array([[9, 12]]))


def test_a_known_offset_is_the_pixel_error(detection, module):
    module("""
        import numpy as np
        from benchgate.perception.backends.colour import detect_patches
        def find(image, prompt):
            return np.add(detect_patches(image, prompt)[0].uv, (3, 4))
    """)
    metrics = detection(detector="mine:find").metrics
    assert metrics["pixel_error_median_px"].value == pytest.approx(5, abs=0.15)
    assert metrics["detection_rate"].value == 1


def test_swapped_channels_find_another_object_and_miss(detection, module, sample):
    module("""
        from benchgate.perception.backends.colour import detect_patches
        def find(image, prompt):
            return detect_patches(image[..., ::-1], prompt)
    """)
    manifest = sample / "perception" / "tabletop" / "manifest.json"
    result = detection(manifest=manifest, prompt=None, objects=["red_cube"], detector="mine:find")
    assert result.metrics["detection_rate"].value == 0
    assert result.metrics["pixel_error_median_px"].value == np.inf
    assert result.notes == ["3 of 3 detections are on something else and count as misses"]


def test_a_score_below_the_minimum_is_no_detection(detection, module):
    module("""
        from benchgate.perception import Detection
        from benchgate.perception.backends.colour import detect_patches
        def find(image, prompt):
            return Detection(detect_patches(image, prompt)[0].uv, score=0.4)
    """)
    assert (
        detection(detector="mine:find", frames=0, min_score=0.3).metrics["detection_rate"].value
        == 1
    )
    with pytest.raises(InputError, match=r"no detection with a score of 0\.5 or more in any frame"):
        detection(detector="mine:find", frames=0, min_score=0.5)


def test_the_labels_never_pick_the_luckiest_of_many_detections(detection, module):
    module("""
        from benchgate.perception import Detection
        from benchgate.perception.backends.colour import detect_patches
        def find(image, prompt):
            right = Detection(detect_patches(image, prompt)[0].uv, score=0.4)
            return [right, Detection((5, 5), score=0.5)]
    """)
    assert detection(detector="mine:find", frames=0).metrics["detection_rate"].value == 0


def test_a_built_in_detector_gets_ap_where_the_truth_has_masks(detection, copied, edit):
    assert detection(frames=[0, 1]).metrics["ap"].value == 1
    bare = edit(copied, lambda document: document["frames"][0].pop("gt_mask"))
    assert "ap" not in detection(frames=[0, 1], manifest=bare).metrics


def test_the_label_itself_earns_nothing(detection):
    result = detection(detector="truth", prompt=None)
    assert result.metrics["pixel_error_p95_px"].value == 0
    assert result.ineligible


def test_objects_come_from_the_manifest_unless_the_entry_names_them(sample, tmp_path):
    table = {"manifest": sample / "perception/tabletop/manifest.json", "detector": "hsv"}
    cases = DETECTION.expand("t", DETECTION.entry.model_validate(table))
    assert [(case.key, case.discovered) for case in cases] == [
        (f"detection/t/hsv/{name}", True) for name in ("red_cube", "green_sphere", "blue_cylinder")
    ]
    table |= {"manifest": tmp_path / "never read.json", "objects": {"mug": {}}}
    (case,) = DETECTION.expand("t", DETECTION.entry.model_validate(table))
    assert (case.key, case.discovered) == ("detection/t/hsv/mug", False)
