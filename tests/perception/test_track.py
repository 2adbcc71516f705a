"""Depth cases on the sample: backends, anchors, metrics, and what labels may touch."""

import base64
import io
import pickle

import numpy as np
import pytest
from PIL import Image

from benchgate.model.errors import InputError
from benchgate.model.measurement import Aside
from benchgate.perception import Camera, distances, ideal_depth
from benchgate.perception.track import DEPTH

FEW = [0, 5, 8]


def value(result, name="error_median_mm"):
    return result.metrics[name].value


def test_a_plane_too_high_costs_its_closed_form(depth, loaded):
    keys = {"detector": "truth", "backend": "plane", "plane_z_m": 0.019, "frames": 0}
    frames = loaded(**keys)[0]
    sight = np.abs(frames.true_centres_m[0] - frames.frames[0].views[0].camera.cam_pos)
    result = depth(**keys)
    errors_mm = [value(result, f"error_{axis}_median_mm") for axis in "xyz"]
    assert errors_mm == pytest.approx(4 * sight / sight[2], abs=0.002)
    assert value(result) == pytest.approx(np.linalg.norm(errors_mm))
    assert [value(result, f"within_{limit}mm") for limit in (2, 5, 10)] == [0, 0, 1]
    assert value(depth(**keys, basin_mm=6), "within_basin") == 1


def test_raised_frames_are_reported_apart(depth):
    plane = depth(backend="plane")
    assert (
        value(plane, "resting_error_median_mm") < 0.5 < 50 < value(plane, "raised_error_median_mm")
    )
    assert (plane.metrics["resting_error_median_mm"].n, value(plane, "within_basin")) == (8, 8 / 9)
    assert value(depth(backend="triangulation"), "raised_error_median_mm") < 0.5
    assert "raised_error_median_mm" not in depth(backend="plane", frames=[0, 1]).metrics


def test_triangulation_survives_one_view_that_sees_something_else(depth, copied):
    for image in (copied / "frames").iterdir():
        Image.fromarray(np.roll(Image.open(image), (-60, 40), axis=(0, 1))).save(image)
    assert value(depth(manifest=copied / "manifest.json", backend="triangulation")) < 0.5


def test_triangulation_needs_views(depth, copied, edit):
    manifest = edit(copied, lambda document: document["frames"][3].pop("views"))
    with pytest.raises(InputError, match="pose_003: found one camera"):
        depth(manifest=manifest, backend="triangulation")


@pytest.mark.parametrize("offset_mm", [-5, 5])
def test_an_offset_map_shows_as_signed_surface_error(depth, record, offset_mm):
    result = depth(**record(lambda depth_m, _: depth_m + offset_mm / 1000), frames=FEW)
    assert value(result, "surface_error_median_mm") == pytest.approx(offset_mm, abs=0.06)
    for name in ("surface_abs_error_median_mm", "rmse_mm", "object_rmse_mm"):
        assert value(result, name) == pytest.approx(5, abs=0.06)
    assert value(result) == pytest.approx(5, abs=0.3)


def test_every_metric_is_declared_and_dense_ones_need_true_maps(depth, record, copied, edit):
    keys = record() | {"frames": FEW}
    full = depth(**keys, anchor="floor")
    assert set(full.metrics) == set(DEPTH.metrics) - {"time_per_frame_s"}
    manifest = edit(copied, lambda document: [f.pop("gt_mask") for f in document["frames"]])
    assert value(depth(**keys | {"manifest": manifest}), "object_rmse_mm") < 0.05
    edit(copied, lambda document: [f.pop("gt_depth_map") for f in document["frames"]])
    bare = depth(**keys | {"manifest": manifest})
    assert {"abs_rel", "object_silog"}.isdisjoint(bare.metrics)
    assert value(bare, "surface_abs_error_median_mm") < 1e-6
    assert bare.truth == full.truth


def test_scattered_holes_cost_nothing(depth, record):
    holes = np.random.default_rng(0).random((480, 640)) < 0.3
    keys = record(lambda depth_m, number: np.where(holes, (0, np.nan, np.inf)[number % 3], depth_m))
    for detector in ("truth", "hsv"):
        assert value(depth(**keys, frames=[0, 1, 2], detector=detector), "error_p95_mm") < 0.5


def test_a_frame_with_no_depth_is_an_infinite_error(depth, record):
    result = depth(**record(lambda depth_m, number: depth_m * (number != 5)), frames=FEW)
    assert np.isinf(result.metrics["error_median_mm"].values).tolist() == [False, True, False]
    assert (value(result, "error_p95_mm"), value(result, "within_basin")) == (np.inf, 2 / 3)
    picture = result.draw(())[0]
    assert [one.item for one in result.draw(["pose_008", "pose_000"])] == ["pose_008", "pose_000"]
    assert picture.caption.startswith("pose_005: missed")
    assert Image.open(io.BytesIO(base64.b64decode(picture.png_base64))).size == (
        512,
        256,
    )
    assert (result.curves[0].y[-1], result.curves[0].x_mark) == (2 / 3, 2)


@pytest.mark.parametrize("backend", ["plane", "silhouette", "triangulation", "recorded"])
def test_finding_nothing_is_never_a_score(depth, record, backend):
    keys = record() if backend == "recorded" else {"backend": backend}
    with pytest.raises(InputError, match="'hsv' has no detection in any frame"):
        depth(**keys, prompt="green cube", frames=FEW)


@pytest.mark.parametrize("hole", [np.nan, 0, np.inf])
@pytest.mark.parametrize("anchor", ["raw", "affine", "oracle"])
def test_maps_of_holes_alone_are_an_error(depth, cubes, tmp_path, hole, anchor):
    np.save(tmp_path / "pose_000.npy", np.full((480, 640), hole, np.float32))
    with pytest.raises(InputError, match="no position in any frame"):
        depth(backend="recorded", maps=tmp_path, frames=0, anchor=anchor)


@pytest.mark.parametrize("anchor", ["base", "floor", "ring", "affine"])
@pytest.mark.parametrize("detector", ["truth", "hsv"])
def test_anchors_undo_a_drifting_scale(depth, record, anchor, detector):
    keys = record(lambda depth_m, number: depth_m * (1.5 + number / 10))
    result = depth(**keys, anchor=anchor, detector=detector, frames=FEW)
    assert value(result, "error_p95_mm") < (1.0 if anchor == "base" else 0.1)
    assert not result.ineligible
    scales = 1 / (1.5 + np.array(FEW) / 10)
    assert result.metrics["anchor_scale"].values == pytest.approx(scales, rel=1e-3)
    assert value(result, "anchor_scale_spread") == pytest.approx(scales.std() / 0.5, rel=1e-3)


def test_the_oracle_has_one_scale_and_cannot_pass(depth, record):
    steady = depth(**record(lambda depth_m, _: 1.5 * depth_m), anchor="oracle", frames=FEW)
    assert value(steady) < 0.1
    assert steady.ineligible
    assert value(steady, "anchor_scale") == pytest.approx(1 / 1.5, rel=1e-3)
    assert steady.labels["priors"] == "colour, size, true depth"
    drifting = record(lambda depth_m, number: depth_m * (1 + number / 10))
    assert value(depth(**drifting, anchor="oracle", frames=FEW)) > 100
    assert depth(backend="triangulation", detector="truth").ineligible
    assert depth(backend="plane", detector="truth").ineligible


def test_range_and_inverse_depth_are_converted_when_declared(depth, record, camera):
    lengths = np.linalg.norm(camera.pixel_rays(), axis=-1)
    ranges = record(lambda depth_m, _: depth_m * lengths) | {"frames": FEW}
    assert value(depth(**ranges, depth_kind="range")) < 0.1 < 10 < value(depth(**ranges))
    inverses = record(lambda depth_m, _: 1 / depth_m)
    assert value(depth(**inverses, depth_kind="inverse", frames=FEW)) < 0.1


def test_relative_depth_needs_scale_and_shift(depth, record):
    keys = record(lambda depth_m, _: 300 / depth_m - 280) | {
        "depth_kind": "relative",
        "frames": FEW,
    }
    for anchor in ("affine", "ring"):
        assert value(depth(**keys, anchor=anchor)) < 0.1
    for anchor in ("raw", "floor", "oracle"):
        with pytest.raises(InputError, match='use "affine" or "ring"'):
            depth(**keys, anchor=anchor)


def test_the_floor_may_be_at_another_height(depth, record, copied, edit):
    keys = record(lambda depth_m, _: 2 * depth_m) | {"anchor": "floor", "frames": FEW}

    def lower(document):
        document["camera"]["cam_pos"][2] -= 0.7
        for frame in document["frames"]:
            frame["gt_xyz"][2] -= 0.7

    result = depth(**keys | {"manifest": edit(copied, lower)}, floor_z_m=-0.7)
    assert value(result) < 0.1
    assert result.metrics["raised_error_median_mm"].n == 1


@pytest.mark.parametrize(
    "choice", ["plane", "silhouette", "triangulation", "raw", "base", "floor", "ring", "affine"]
)
def test_shuffled_labels_change_no_estimate(loaded, cubes, copied, edit, choice):
    def shuffle(document):
        frames = document["frames"]
        labels = [{k: v for k, v in frame.items() if k.startswith("gt_")} for frame in frames]
        for frame, label in zip(frames, labels[2:] + labels[:2], strict=True):
            frame.update(label)

    keys = {"backend": "recorded", "maps": cubes / "drifting", "map_unit_m": 1e-4, "anchor": choice}
    keys = {"backend": choice} if choice in {"plane", "silhouette", "triangulation"} else keys
    honest = loaded(**keys, frames=FEW)[-1]
    shuffled = loaded(**keys, frames=FEW, manifest=edit(copied, shuffle))[-1]
    assert np.isfinite(honest.centres_m).all()
    assert (shuffled.fitted_m == honest.fitted_m).all()
    assert np.isnan(shuffled.centres_m).all()


def test_a_callable_is_given_the_image_and_the_camera_alone(depth, module):
    module("""
        from benchgate.perception import Camera, distances, ideal_depth
        def floor(*arguments):
            image, camera = arguments
            assert (image.shape, image.dtype, type(camera)) == ((480, 640, 3), "uint8", Camera)
            return 1 / ideal_depth(camera)
    """)
    result = depth(backend="mine:floor", depth_kind="inverse", frames=0)
    assert value(result, "abs_rel") < 0.001 < 0.01 < value(result, "object_abs_rel")


def test_priors_are_listed(depth, record, camera):
    floor = record(lambda *_: ideal_depth(camera)) | {"frames": 0}
    declared = {"shape": "box", "size_m": 0.03, "yaw_deg": 10}
    results = [
        depth(backend="plane", frames=0),
        depth(backend="silhouette", plane_z_m=0.015, frames=0),
        depth(**floor, detector="truth", anchor="ring", object=declared),
    ]
    assert [result.labels["priors"] for result in results] == [
        "colour, plane",
        "colour, plane, size",
        "true pixel, size, yaw, floor",
    ]


def test_every_step_survives_pickling_and_the_maps_can_be_read_again(loaded, depth, module):
    module("from benchgate.perception import ideal_depth\nfloor = lambda _, c: ideal_depth(c)")
    keys = {"backend": "mine:floor", "frames": [0, 1]}
    frames, maps, estimates = pickle.loads(pickle.dumps(loaded(**keys)))
    result = pickle.loads(pickle.dumps(depth(**keys)))
    errors_mm = 1000 * distances(estimates.centres_m, frames.true_centres_m)
    assert errors_mm.tolist() == result.metrics["error_median_mm"].values.tolist()
    assert [one.values.shape for one in (*maps, *maps)] == 4 * [(480, 640)]
    assert len(result.draw(())) == 2


def warnings(result):
    return [note for note in result.notes if not isinstance(note, Aside)]


def test_only_what_runs_here_has_a_time(depth, record):
    assert value(depth(backend="plane", frames=0), "time_per_frame_s") > 0
    assert "time_per_frame_s" not in depth(**record(), frames=0).metrics


def test_true_maps_can_stand_in_for_a_sensor_but_pass_no_gate_on_maps(depth, cubes):
    keys = {"backend": "recorded", "map_unit_m": 1e-4, "frames": 0, "maps": cubes / "depth"}
    exact = depth(**keys)
    assert (exact.ineligible, exact.used_labels) == (None, True)
    assert exact.labels["priors"] == "colour, size, true depth"
    keys["gates"] = {"object_rmse_mm": {"max": 1}}
    assert depth(**keys).ineligible == "1 of 1 maps repeat their ground truth"
    bare_floor = depth(**keys | {"maps": cubes / "no_object"})  # exact but for the cube
    assert (bare_floor.ineligible, bare_floor.used_labels) == (None, False)


def test_an_empty_true_map_is_left_out_aloud(depth, copied, cubes):
    Image.fromarray(np.zeros((480, 640), np.uint16)).save(copied / "depth/pose_000.png")
    keys = {"backend": "recorded", "maps": cubes / "drifting", "map_unit_m": 1e-4}
    result = depth(**keys, manifest=copied / "manifest.json", frames=[0, 1], anchor="floor")
    assert result.metrics["abs_rel"].n == 1
    assert warnings(result) == ["the true map has only holes in pose_000"]


@pytest.mark.parametrize(
    ("flip", "drop_m", "cause"), [(-1, 0, "camera is"), (1, 0.3, "centres are")]
)
def test_a_world_whose_floor_is_not_below_is_questioned(depth, copied, edit, flip, drop_m, cause):
    turn = np.diag([1, flip, flip])

    def move(document):
        document["camera"]["R_cw"] = (turn @ document["camera"]["R_cw"]).tolist()
        places = [(document["camera"], "cam_pos"), *((f, "gt_xyz") for f in document["frames"])]
        for table, key in places:
            table[key] = (turn @ table[key] - (0, 0, drop_m)).tolist()

    assert not warnings(depth(backend="plane", frames=0))
    (note,) = warnings(depth(manifest=edit(copied, move), backend="plane", frames=0))
    assert f"{cause} not above z = 0 m: z must point up" in note


@pytest.mark.parametrize(
    "box", [(15, 15, 20, 20), (0.02, 0.03, 0.05, 0.07)], ids=["size", "shares"]
)
def test_a_true_box_that_misses_its_object_is_questioned(detection, copied, edit, box):
    def near_the_corner(document, box):
        frame = document["frames"][0]
        frame["gt_xyz"] = camera.point_at_depth(*(uv := (25, 25)), 1.0).tolist()
        frame |= {"gt_uv": uv, "gt_box": box}

    def notes(box):
        manifest = edit(copied, lambda document: near_the_corner(document, box))
        return warnings(detection(manifest=manifest, frames=0))

    camera = Camera.orbit()
    assert not notes([15, 15, 35, 35])
    assert notes(box)[0].startswith("gt_box does not hold the projection of gt_xyz in pose_000")
