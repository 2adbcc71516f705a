"""Depth cases on the sample: backends, anchors, metrics, and what labels may touch."""

import base64
import io
import pickle

import numpy as np
import pytest
from PIL import Image

from benchgate.model.errors import InputError
from benchgate.perception import distances, ideal_depth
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
    assert set(full.metrics) == set(DEPTH.metrics)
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
