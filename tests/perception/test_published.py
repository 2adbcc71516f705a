"""The figures known for the SO-101 frames."""

import numpy as np
import pytest

from benchgate.model.track import Row
from benchgate.perception import Camera, ideal_depth
from benchgate.perception.formats.manifest import read_manifest
from benchgate.perception.metrics.surface import dense_errors
from benchgate.perception.track import DEPTH


def values(result):
    return {name: metric.value for name, metric in result.metrics.items()}


def test_the_camera_is_the_default_orbit_and_agrees_with_the_labels(so101, reference):
    manifest, orbit = read_manifest(so101), Camera.orbit()
    for name, value in vars(manifest.frames[0].views[0].camera).items():
        assert getattr(orbit, name) == pytest.approx(value, abs=1e-9)
    uv, depth_m = orbit.project(np.zeros(3))
    assert [*uv, depth_m] == pytest.approx(reference["camera"]["base_u_v_depth"], abs=1e-6)
    labels = [frame.labels[None] for frame in manifest.frames]
    assert max(np.linalg.norm(orbit.project(x.centre_m)[0] - x.uv) for x in labels) < 0.001


def test_colour_and_plane_frame_by_frame(depth, detection, so101, reference):
    result = depth(manifest=so101, object=None, backend="plane", plane_z_m=0.015)
    known = reference["colour_plane"]
    errors_mm = result.metrics["error_median_mm"].values
    assert errors_mm == pytest.approx(known["per_frame_error_mm"], abs=0.001)
    assert values(result)["within_basin"] == 45 / 48
    assert values(result)["raised_error_median_mm"] == errors_mm[45]
    pixels = values(detection(manifest=so101))
    assert pixels["pixel_error_median_px"] == pytest.approx(
        known["pixel_error"]["median"], abs=1e-3
    )
    assert pixels["pixel_error_p95_px"] == pytest.approx(known["pixel_error"]["p95"], abs=1e-3)


def test_the_red_cube_among_other_objects(depth, data, reference):
    result = depth(
        manifest=data / "so101" / "data_multi" / "manifest.json",
        prompt=None,
        object=None,
        objects={"red_cube": {"shape": "box", "size_m": 0.03}},
        backend="plane",
    )
    known = reference["multi_red_cube_colour_plane"]["error_mm"]
    assert values(result)["error_median_mm"] == pytest.approx(known["median"], abs=0.01)
    assert values(result)["error_p95_mm"] == pytest.approx(known["p95"], abs=0.01)


@pytest.mark.parametrize("detector", ["truth", "hsv"])
def test_exact_depth_passes_where_the_original_score_is_22_mm(
    depth, record, so101, reference, detector
):
    result = values(depth(**record(manifest=so101), detector=detector))
    original_mm = reference["perfect_depth_reference_scoring"]["error_mm"]["median"]
    slack_mm = 0.01 if detector == "truth" else 0.2
    assert result["uncorrected_error_median_mm"] == pytest.approx(original_mm, abs=slack_mm)
    assert result["error_p95_mm"] < 0.5
    assert result["surface_error_median_mm"] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("detector", ["truth", "hsv"])
def test_a_map_with_no_cube_fails_where_the_original_score_is_the_same(
    depth, record, so101, camera, reference, detector
):
    result = depth(**record(lambda *_: ideal_depth(camera), so101), detector=detector)
    original_mm = reference["empty_floor"]["error_mm"]["median"]
    slack_mm = 0.01 if detector == "truth" else 2.0  # one row of pixels on the floor
    assert values(result)["uncorrected_error_median_mm"] == pytest.approx(original_mm, abs=slack_mm)
    assert result.metrics["error_median_mm"].values.min() > 10


def test_the_oracle_passes_an_empty_floor_only_under_the_original_score(
    depth, record, so101, camera, reference
):
    keys = record(lambda *_: ideal_depth(camera), so101)
    result = values(depth(**keys, detector="truth", anchor="oracle"))
    original_mm = reference["empty_floor"]["oracle_error_mm"]["median"]
    assert result["uncorrected_error_median_mm"] == pytest.approx(original_mm, abs=0.01)
    assert result["error_median_mm"] > 2


@pytest.mark.parametrize(("plane_z_m", "median_mm", "p95_mm"), [(0.015, 0.3, 1), (None, 2, 8)])
def test_the_outline_fit(depth, so101, plane_z_m, median_mm, p95_mm):
    result = values(depth(manifest=so101, backend="silhouette", plane_z_m=plane_z_m))
    assert result["error_median_mm"] < median_mm
    assert result["error_p95_mm"] < p95_mm


@pytest.mark.parametrize("calibrated", [True, False])
def test_the_recorded_map(depth, data, so101, tmp_path, reference, calibrated):
    stored = np.load(data / "so101" / "recorded_da3" / "pose_000.npy").astype(float)
    raw = 2.0009944526977472 / (1 / stored - 0.19848253616947234)
    np.save(tmp_path / "pose_000.npy", stored if calibrated else raw)
    known = reference["da3_stored" if calibrated else "da3_uncalibrated"]["error_mm"]
    keys = {"manifest": so101, "frames": 0, "backend": "recorded", "maps": tmp_path}

    def original_mm(anchor):
        return values(depth(**keys, detector="truth", anchor=anchor))["uncorrected_error_median_mm"]

    assert original_mm("raw") == pytest.approx(known["raw"], abs=0.02)
    assert original_mm("base") == pytest.approx(known["base"], abs=0.02)
    # The original takes the floor's depth half a pixel too far, which is worth 0.9 mm here.
    assert original_mm("floor") == pytest.approx(known["floor"] + 0.9, abs=0.1)
    # The stored calibration is affine in inverse depth, so this anchor cannot tell the two apart.
    as_stored = keys | {"maps": data / "so101" / "recorded_da3"}
    errors_mm = [values(depth(**k, anchor="affine"))["error_median_mm"] for k in (keys, as_stored)]
    assert errors_mm[0] == pytest.approx(errors_mm[1], abs=0.001)


def test_dense_errors_of_the_recorded_map_on_the_cube(data, camera, cube, reference):
    stored = np.load(data / "so101" / "recorded_da3" / "pose_000.npy").astype(float)
    errors = dense_errors(stored, cube.cast(camera, camera.pixel_rays(), (0.2, -0.16, 0.015)))
    for name in ("abs_rel", "rmse_mm", "delta1", "silog"):
        assert errors[name] == pytest.approx(reference["da3_against_surface"][name], rel=2e-3)


def test_other_pipelines_are_quoted_only_beside_the_so101_frames(depth, so101):
    def tables(**keys):
        labels = depth(backend="plane", frames=0, **keys).labels
        return len(DEPTH.summarise([Row("it", (), {}, {}, labels)]))

    assert (tables(manifest=so101), tables()) == (1, 0)
