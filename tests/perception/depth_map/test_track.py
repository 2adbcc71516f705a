import json
import pickle

import numpy as np
import pytest
from pydantic import ValidationError

from benchgate.model.errors import InputError
from benchgate.perception import depth_map_errors
from benchgate.perception.depth_map.track import TRACK
from benchgate.perception.formats.images import png_bytes

TRUE_MM = (1000 + 10 * np.arange(192).reshape(12, 16)).astype(np.uint16)


@pytest.fixture
def save(tmp_path):
    def save(name, array):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, array) if path.suffix == ".npy" else path.write_bytes(png_bytes(array))

    return save


@pytest.fixture
def map_case(tmp_path, save):
    """Two true maps, and predictions 10% and 20% too deep. A key set to None is left out."""
    for number in (1, 2):
        save(f"gt/depth_0{number}.png", TRUE_MM)
        save(f"maps/rgb_0{number}.npy", TRUE_MM * (1 + number / 10) / 1000)

    def map_case(**keys):
        table = {
            "protocol": "nyu",
            "crop": "none",
            "truth": "gt",
            "backend": "recorded",
            "maps": "maps",
        }
        table = {key: value for key, value in (table | keys).items() if value is not None}
        return TRACK.expand("it", TRACK.entry.model_validate(table, context={"folder": tmp_path}))[
            0
        ]

    return map_case


@pytest.fixture
def scored(map_case, context):
    return lambda **keys: TRACK.measure(map_case(**keys), context)


def test_images_are_paired_by_their_numbers_and_averaged(scored, map_case):
    result = pickle.loads(pickle.dumps(scored()))
    assert (map_case().key, list(result.items.ids)) == (
        "depth_map/it/nyu",
        ["depth_01", "depth_02"],
    )
    assert result.metrics["abs_rel"].values == pytest.approx([0.1, 0.2])
    assert result.metrics["abs_rel"].value == pytest.approx(0.15)
    assert [picture.item for picture in result.draw(())] == ["depth_02"]


def test_the_truth_fixture_scores_a_made_up_method(map_case, context):
    truth = TRACK.steps[0](map_case(cap_m=2.0), context)
    assert [np.isfinite(true_m).sum() for true_m in truth] == [100, 100]
    assert [depth_map_errors(true_m, true_m, truth.cap_m)["abs_rel"] for true_m in truth] == [0, 0]


def test_an_aligned_row_is_labelled_and_competes_with_no_plain_one(scored):
    plain, fitted = scored(), scored(align="median")
    assert fitted.metrics["abs_rel"].value == pytest.approx(0, abs=1e-12)
    assert (plain.labels["aligned"], fitted.labels["aligned"]) == ("no", "median")
    assert plain.truth != fitted.truth


def test_the_truth_is_known_by_its_depths_and_not_its_files(scored, save, tmp_path):
    before = scored().truth
    (tmp_path / "gt/depth_01.png").unlink()
    save("gt/depth_01.npy", TRUE_MM / 1000)
    assert scored().truth == before
    save("gt/depth_01.npy", TRUE_MM / 999)
    assert scored().truth != before


def test_blanking_the_worst_pixels_costs_more_than_they_did(scored, save):
    depth_mm = np.where(TRUE_MM > 2800, 9000, TRUE_MM).astype(np.uint16)
    for name, wrong in (("kept", 9000), ("zero", 0), ("full", 65535)):
        save(f"{name}/depth_01.png", np.where(depth_mm == 9000, wrong, depth_mm).astype(np.uint16))
    kept, *blanked = (scored(maps=n, frames=0, map_unit_m=0.001) for n in ("kept", "zero", "full"))
    for result in blanked:
        assert result.metrics["map_coverage"].value == 181 / 192
        assert all(
            result.metrics[n].value > kept.metrics[n].value for n in ("abs_rel", "rmse_m", "silog")
        )


def test_a_callable_needs_no_camera_and_may_answer_smaller(scored, save, module):
    for number in (1, 2):
        save(f"rgb/{number:02}.png", np.zeros((12, 16, 3), np.uint8))
    module("""
        import numpy as np
        def corners(image, camera):
            return np.array([[1, 1.15], [2.76, 2.91]]) * (camera.fy / 10 if camera else 1)
    """)
    keys = {"backend": "mine:corners", "maps": None, "images": "rgb"}
    assert scored(**keys).metrics["abs_rel"].value == pytest.approx(0, abs=1e-6)
    told = scored(**keys, camera={"fx": 9, "fy": 12, "cx": 8, "cy": 6})
    assert told.metrics["abs_rel"].value == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("array", "keys", "cause"),
    [
        (np.full((12, 16), np.nan), {}, "only holes"),
        (TRUE_MM, {}, "no stated unit"),
        (TRUE_MM * 1.0, {}, "millimetres"),
        (np.ones((16, 12)), {}, r"shape \(16, 12\)"),
        (1000 / TRUE_MM, {"align": "scale_shift_inverse"}, "`depth_kind`"),
        (np.ones((12, 16)), {"crop": None}, "640×480"),
        (np.ones((12, 16)), {"protocol": "none"}, "truth_unit_m"),
        (np.ones((12, 16)), {"truth_unit_m": 1.0}, "check truth_unit_m"),
        (np.ones((12, 16)), {"frames": None}, "no file for depth_02"),
        (np.ones((12, 16)), {"frames": 2}, "found 2 maps"),
    ],
)
def test_what_cannot_be_scored_names_the_cause(scored, save, array, keys, cause):
    save("bad/depth_01.npy", array)
    with pytest.raises(InputError, match=cause):
        scored(**{"maps": "bad", "frames": 0} | keys)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"maps": None}, "needs `maps`"),
        ({"backend": "depthpro", "maps": None}, "needs `images`"),
        ({"backend": "metric3dv2", "maps": None, "images": "rgb"}, "needs a `camera`"),
        ({"depth_kind": "relative", "align": "median"}, "scale_shift_inverse"),
        ({"protocol": "none", "crop": "eigen"}, "either crop"),
    ],
)
def test_an_entry_that_cannot_mean_what_it_says_is_refused(map_case, keys, cause):
    with pytest.raises(ValidationError, match=cause):
        map_case(**keys)


def test_nyu_and_kitti_agree_with_the_public_evaluators(scored, data, expected):
    runs = json.loads((expected / "perception/real.json").read_text())["dense_depth"]["runs"]
    assert len(runs) == 17
    for name, run in runs.items():
        root, kind = data / "dense_depth" / run["dataset"], run["predictions"]
        keys = {"protocol": run["dataset"], "truth": root / "gt", "maps": root / kind}
        keys |= (
            {"crop": None} if name.count("_") == 1 else {"crop": run["crop"], "cap_m": run["cap_m"]}
        )
        if kind == "inverse":
            keys["depth_kind"] = "relative"
        elif kind != "metric_small" and run["align"] == "none":
            keys["map_unit_m"] = 0.001 if run["dataset"] == "nyu" else 1 / 256
        metrics = scored(**keys, align=run["align"]).metrics
        for metric in metrics.keys() - {"map_coverage"}:
            slack = 1e-4 if metric.startswith("delta") else 1e-6
            assert metrics[metric].value == pytest.approx(run["mean"][metric], abs=slack), name


TRUE_M, PICTURE = TRUE_MM / 1000, np.zeros((12, 16, 3), np.uint8)


def test_the_folders_of_depth_pro_and_depth_anything(scored, save, tmp_path):
    for number in ("01", "02"):
        save(f"pro/rgb_{number}.jpg", PICTURE)
        np.savez_compressed(tmp_path / f"pro/rgb_{number}", depth=1.1 * TRUE_M)
        save(f"anything/rgb_{number}.png", np.zeros((12, 82, 3), np.uint8))
        save(f"anything/rgb_{number}_raw_depth_meter.npy", 1.1 * TRUE_M)
        save(f"relative/rgb_{number}.png", PICTURE)
    for maps in ("pro", "anything"):
        assert scored(maps=maps).metrics["abs_rel"].values == pytest.approx([0.1, 0.1])
    with pytest.raises(InputError, match="only a picture"):
        scored(maps="relative")


@pytest.mark.parametrize("mask", ["hall_depth_mask.npy", "hall_depth_valid.png"])
def test_a_true_map_may_lie_beside_its_image_and_its_mask(scored, save, mask):
    valid = TRUE_MM > 1500
    save("diode/scan/hall.png", PICTURE)
    save("diode/scan/hall_depth.npy", np.where(valid, TRUE_M, 0.02)[..., None])
    save(f"diode/scan/{mask}", valid)
    save("flat/hall.npy", 1.1 * TRUE_M)
    assert scored(truth="diode", maps="flat").metrics["abs_rel"].values == pytest.approx([0.1])


def test_a_true_map_that_was_saved_as_a_picture_is_not_passed_over(scored, save):
    save("gt/depth_02.png", PICTURE)
    with pytest.raises(InputError, match=r"depth_02\.png.*only a picture"):
        scored()


@pytest.mark.parametrize("hole", [0, -1, np.nan, np.inf, 1e10])
def test_a_sparse_truth_may_mark_its_holes_in_any_way(scored, save, hole):
    save("sparse/depth_01.npy", np.where(TRUE_MM % 40, hole, TRUE_M))
    metrics = scored(truth="sparse", protocol="none").metrics
    assert metrics["abs_rel"].value == pytest.approx(0.1)


def test_an_empty_true_map_is_left_out_aloud_unless_most_are(scored, save):
    save("gt/depth_01.png", 0 * TRUE_MM)
    result = scored()
    assert (result.items.ids, result.metrics["abs_rel"].value) == (["depth_02"], pytest.approx(0.2))
    assert "depth_01.png" in result.notes[0]
    assert [picture.item for picture in result.draw(())] == ["depth_02"]
    with pytest.raises(InputError, match="no depth within the crop and the cap"):
        scored(frames=0)


def test_a_unit_that_seems_wrong_is_named(scored):
    assert not scored().notes
    (note,) = scored(truth_unit_m=0.0002).notes
    assert note.startswith("the maps are 5.8 times as deep as the truth: check the units")


def test_the_truth_cannot_be_scored_against_itself(scored):
    assert scored(maps="gt", map_unit_m=0.001).ineligible == "2 of 2 maps repeat their ground truth"
