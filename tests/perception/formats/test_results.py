"""Saved detections and positions, scored against a manifest."""

import json
import shutil

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.perception import Detection
from benchgate.perception.formats.detections import SavedDetection
from benchgate.perception.formats.images import read_mask
from benchgate.perception.formats.manifest import read_manifest
from benchgate.perception.formats.positions import read_positions


@pytest.fixture
def perfect(cubes):
    rows = []
    for number, frame in enumerate(read_manifest(cubes / "manifest.json").frames):
        u0, v0, u1, v1 = Detection.of_mask(
            read_mask(frame.labels[None].mask, frame.views[0].camera.shape)
        ).box
        rows.append(
            {"image_id": number, "category_id": 1, "score": 0.9, "bbox": [u0, v0, u1 - u0, v1 - v0]}
        )
    return rows


@pytest.fixture
def saved(detection, tmp_path):
    def saved(rows):
        (tmp_path / "found.json").write_text(json.dumps(rows), encoding="utf-8-sig")
        return detection(detector="recorded", detections="found.json", prompt=None)

    return saved


def test_perfect_boxes_give_1_and_an_absent_frame_is_a_miss(saved, perfect):
    for rows in (
        perfect,
        [row | {"image_id": f"pose_{row['image_id']:03}.png"} for row in perfect],
    ):
        metrics = saved(rows).metrics
        assert (metrics["ap"].value, metrics["pixel_error_p95_px"].value) == (1, 0)
    metrics = saved(perfect[:6]).metrics
    assert [metrics[n].value for n in ("detection_rate", "ap")] == pytest.approx([6 / 9, 67 / 101])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda row: row | {"image_id": row["image_id"] + 1}, "the image 9"),
        (lambda row: row | {"category_id": row["image_id"]}, "`category_id` in the manifest"),
        (lambda row: row | {"bbox": [x / 640 for x in row["bbox"]]}, "pixels, not shares"),
        (
            lambda row: row | {"bbox": [*row["bbox"][:2], *np.add(row["bbox"][:2], 20)]},
            "two corners",
        ),
        (lambda row: row | {"score": float("nan")}, r"\[0\]\.score"),
        (lambda row: row | {"bbox": [5, 5, -2, 3]}, r"\[0\]\.bbox"),
        (lambda row: None, "no detection in any frame"),
    ],
)
def test_faulty_detections_name_the_file_and_the_cause(saved, perfect, change, cause):
    with pytest.raises(InputError, match=rf"found\.json.*{cause}"):
        saved([*filter(None, map(change, perfect))])


@pytest.mark.parametrize(
    "segmentation",
    [{"size": [40, 4], "counts": [41, 3, 37, 2, 77]}, {"size": [40, 4], "counts": "Y13U1OX1"}],
    ids=["list", "text"],
)
def test_run_lengths_go_down_the_columns(segmentation):
    row = SavedDetection(
        image_id=0, category_id=1, score=1, bbox=(1, 1, 2, 3), segmentation=segmentation
    )
    assert sorted(row.detection((40, 4), "it").pixels.tolist()) == [
        [1, 1],
        [1, 2],
        [1, 3],
        [2, 1],
        [2, 2],
    ]
    with pytest.raises(InputError, match="segmentation of size"):
        row.detection((4, 40), "it")


@pytest.fixture
def positions(depth, tmp_path):
    def positions(text):
        (tmp_path / "at.csv").write_bytes(text.encode())
        keys = {"backend": "positions", "positions": "at.csv", "detector": None, "object": None}
        return depth(**keys, frames=[0, 1]).metrics["error_median_mm"].values.tolist()

    return positions


@pytest.mark.parametrize(
    "text",
    [
        "frame,x,y,z,remarks\npose_000,0.203,-0.16,0.019,dim\npose_001,,,,lost",
        '\ufeffZ (mm); Frame; X_mm; Y_mm\r\n19;"pose_000.png";203;-160\r\n;;;\r\n',
        "frame\tx_m\ty_m\tz_m\tscore\n0\t0.2\t-0.16\t0.015\t0.1\n0\t0.203\t-0.16\t0.019\t0.8\n",
        "Run 7, by the wrist camera\n\nframe x y z\n# dim\n0   0.203 -0.16 0.019\n",
    ],
    ids=["plain", "spreadsheet", "the better score wins", "titled and aligned"],
)
def test_a_pipelines_own_positions(positions, text):
    assert positions(text) == pytest.approx([5, np.inf])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header"),
        ("frame,x_cm,y_cm,z_cm\n0,20,1,1", "the columns"),
        ("frame,x,y,z", "no position in any frame"),
        ("frame,x,y,z\npose_000,203,-160,19", "metres"),
        ("frame;x;y;z\npose_000;0,2;0,1;0,1", "line 2.*decimal point"),
        ("frame,x,y,z\npose_000,0,2,0,1,0,1", "line 2.*7 cells"),
        ("frame,x,y,z,unit\npose_000,20,1,1,cm", "the column 'unit'"),
        ("frame,x,y,z\npose_99,0.2,0,0", "'pose_99'"),
        ("frame,x,y,z\n0,0.2,0,0\n0,0.3,0,0", "`score` column"),
    ],
)
def test_faulty_positions_name_the_file_and_the_cause(positions, text, cause):
    with pytest.raises(InputError, match=rf"at\.csv.*{cause}"):
        positions(text)


def test_a_number_is_an_index_or_a_name_and_never_a_guess(copied, edit, tmp_path):
    def count_from_1(document):
        for number, frame in enumerate(document["frames"], 1):
            frame["png"] = f"{number:03}.png"

    def frame_of(first, *others):
        rows = [f"{image},0,0,0" for image in (first, *others)]
        (tmp_path / "at.csv").write_text("\n".join(["frame,x,y,z", *rows]))
        return next(iter(read_positions(tmp_path / "at.csv", dataset).by_frame))

    dataset = read_manifest(edit(copied, count_from_1))
    assert [frame_of(3, 0), frame_of(3, 9), frame_of("003")] == ["004", "003", "003"]
    with pytest.raises(InputError, match="both indices and images' names"):
        frame_of(3)


@pytest.fixture
def located(depth, cubes, tmp_path):
    """Score the true centres of five frames, after a change, with any further columns."""

    def located(change, header="frame,x,y,z", more=""):
        frames = read_manifest(cubes / "manifest.json").frames[:5]
        rows = change(np.array([frame.labels[None].centre_m for frame in frames]))
        lines = [f"{n},{x},{y},{z}{more}" for n, (x, y, z) in enumerate(rows)]
        (tmp_path / "at.csv").write_text("\n".join([header, *lines]))
        keys = {"backend": "positions", "positions": "at.csv", "detector": None, "object": None}
        return depth(**keys, frames=[*range(5)])

    return located


def test_a_position_is_found_only_within_the_radius_and_has_no_time(located):
    result = located(lambda true_m: true_m + np.outer([0, 0, 0.029, 0.031, 0.25], [0, 0, 1]))
    assert result.metrics["detection_rate"].value == 0.6
    assert result.metrics["error_median_mm"].values == pytest.approx([0, 0, 29, 31, 250])
    assert ("time_per_frame_s" in result.metrics, result.notes) == (False, [])


@pytest.mark.parametrize(
    ("header", "factor", "times"), [("x_mm,y_mm,z_mm", 1, 1000), ("x,y,z", 100, 0.01)]
)
def test_positions_in_another_unit_are_questioned(located, header, factor, times):
    (note,) = located(lambda true_m: factor * true_m, f"frame,{header}").notes
    assert note.startswith(f"the positions times {times} are near the labels")


@pytest.mark.parametrize("column", ["R", "qw", "Yaw (deg)"])
def test_an_orientation_that_is_not_scored_is_named(located, column):
    (note,) = located(lambda true_m: true_m, f"frame,x,y,z,{column}", ",1").notes
    assert note.startswith(f"only positions are scored, and not the orientation in {column}: ")


@pytest.mark.parametrize("ids", ["102345678", "abcdefghi", [f"0{n}" for n in range(9, 0, -1)]])
def test_an_image_id_may_be_text(perfect, copied, edit, detection, tmp_path, ids):
    def name(document):
        for frame, image_id in zip(document["frames"], ids, strict=True):
            frame["image_id"] = image_id

    keys = {"manifest": edit(copied, name), "detector": "recorded", "detections": "found.json"}
    for spelt in (str, lambda text: int(text) if text.isdecimal() else text):
        rows = [row | {"image_id": spelt(ids[row["image_id"]]), "time": 0.01} for row in perfect]
        (tmp_path / "found.json").write_text(json.dumps(rows))
        metrics = detection(**keys).metrics
        assert (metrics["ap"].value, "time_per_frame_s" in metrics) == (1, False)


def test_a_detector_may_know_more_classes_if_the_objects_have_their_numbers(
    detection, sample, edit, tmp_path
):
    def number(document):
        for thing, category in zip(document["objects"], (47, 44, 1), strict=True):
            thing["category_id"] = category

    folder = shutil.copytree(sample / "perception/tabletop", tmp_path / "top")
    rows = [{"image_id": 0, "category_id": n, "score": 1, "bbox": [9] * 4} for n in (47, 67)]
    (tmp_path / "found.json").write_text(json.dumps(rows))
    keys = {"manifest": "top/manifest.json", "objects": "red_cube", "prompt": None}
    keys |= {"detector": "recorded", "detections": "found.json"}
    with pytest.raises(InputError, match=r"the object 47.*`category_id`"):
        detection(**keys)
    edit(folder, number)
    assert "1 of 2 saved results are of images or objects not scored: 67" in detection(**keys).notes
