"""The camera, the shapes and the two fits, on closed forms and seeded properties."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchgate.perception import Camera, Detection, Solid, centre_from_depth, ideal_depth
from benchgate.perception.geometry.outline_fit import centre_from_outline

OVERHEAD = Camera(100.0, 32.0, 24.0, (0, 0, 1), np.eye(3), 64, 48)
SOLIDS = {
    "cube": Solid("box", (0.03, 0.03, 0.03)),
    "brick": Solid("box", (0.06, 0.025, 0.04)),
    "sphere": Solid("sphere", (0.04, 0.04, 0.04)),
    "cylinder": Solid("cylinder", (0.03, 0.03, 0.05)),
}

cameras = st.builds(Camera.orbit, st.floats(0, 360), st.floats(-89, -20), st.floats(0.6, 1.5))
points = st.tuples(st.floats(-0.1, 0.1), st.floats(-0.1, 0.1), st.floats(0.03, 0.1))
solids = st.sampled_from(list(SOLIDS.values()))
yaws = st.floats(0, 180)


def silhouette_of(camera, solid, centre_m, yaw_deg):
    return np.isfinite(solid.cast(camera, camera.pixel_rays(), centre_m, yaw_deg))


def test_u_runs_along_x_and_v_against_y():
    uv, depth_m = OVERHEAD.project([0.1, 0.05, 0.5])
    assert [*uv, depth_m] == pytest.approx([52, 14, 0.5])


def test_depth_is_along_the_axis_and_not_the_range():
    assert OVERHEAD.point_at_depth(132, 24, 1.0) == pytest.approx([1, 0, 0])
    assert ideal_depth(OVERHEAD) == pytest.approx(np.ones((48, 64)))


def test_a_ray_above_the_horizon_meets_no_plane(camera):
    assert np.isnan(camera.point_on_plane(320, -400, 0.0)).all()
    assert np.isnan(camera.point_on_plane(320, 240, 5.0)).all()


@given(cameras, points)
def test_projection_round_trips(camera, point_m):
    uv, depth_m = camera.project(point_m)
    assert camera.point_at_depth(*uv, depth_m) == pytest.approx(point_m, abs=1e-12)
    assert camera.point_on_plane(*uv, point_m[2]) == pytest.approx(point_m, abs=1e-12)


@given(cameras, points, points, st.floats(0, 360))
def test_projection_is_invariant_to_rigid_motion(camera, point_m, shift_m, angle_deg):
    turn = Camera.orbit(angle_deg, angle_deg / 5).R_cw
    pose = {"cam_pos": turn @ camera.cam_pos + shift_m, "R_cw": turn @ camera.R_cw}
    moved = Camera(**camera.as_dict() | pose)
    assert moved.project(turn @ point_m + shift_m)[0] == pytest.approx(camera.project(point_m)[0])


@pytest.mark.parametrize("solid", SOLIDS.values(), ids=SOLIDS)
def test_a_ray_from_above_meets_the_top(solid):
    depth_m = solid.cast(OVERHEAD, OVERHEAD.rays([32, 60], [24, 24]), (0, 0, 0.1))
    assert depth_m == pytest.approx([0.9 - solid.size_m[2] / 2, np.nan], nan_ok=True)


def test_yaw_turns_anticlockwise_seen_from_above():
    plank = Solid("box", (0.4, 0.02, 0.02))
    rays = OVERHEAD.rays([42, 42], [14, 34])  # towards (0.1, 0.1) and (0.1, -0.1)
    assert np.isfinite(plank.cast(OVERHEAD, rays, (0, 0, 0), 45)).tolist() == [True, False]


@given(cameras, solids, points, yaws)
def test_cast_distance_and_outline_agree(camera, solid, centre_m, yaw_deg):
    centre_m, yaw_rad = np.array(centre_m), math.radians(yaw_deg)
    u, v = camera.project(centre_m)[0][:, None, None] + np.mgrid[-70:70:0.5, -70:70:0.5]
    depth_m = solid.cast(camera, camera.rays(u, v), centre_m, yaw_deg)
    hit = np.isfinite(depth_m)
    surface_m = camera.point_at_depth(u[hit], v[hit], depth_m[hit])
    assert np.abs(solid.distance(surface_m, centre_m, yaw_rad)).max() < 1e-9
    rim = solid.rim(camera, centre_m, yaw_rad)
    extent = [u[hit].min(), v[hit].min(), u[hit].max(), v[hit].max()]
    assert extent == pytest.approx([*rim.min(axis=0), *rim.max(axis=0)], abs=1.0)


@given(cameras, solids, points, yaws, st.booleans(), st.sampled_from(["mask", "box", "pixel"]))
def test_exact_depth_gives_the_centre(camera, solid, centre_m, yaw_deg, resting, kind):
    centre_m = np.array([*centre_m[:2], solid.size_m[2] / 2 + (0 if resting else centre_m[2])])
    masked = Detection.of_mask(silhouette_of(camera, solid, centre_m, yaw_deg))
    found = {
        "mask": masked,
        "box": Detection.of_box(masked.box),
        "pixel": Detection(tuple(camera.project(centre_m)[0])),
    }[kind]
    depth_m = ideal_depth(camera, solid, centre_m, yaw_deg)
    estimate_m = centre_from_depth(depth_m, camera, found, solid)
    # From straight above only the top shows, and the sides are known to within a pixel.
    steep = camera.R_cw[2, 2] > math.sin(math.radians(65))
    assert np.linalg.norm(estimate_m - centre_m) < (0.0015 if steep else 0.0005)


@given(cameras, solids, points, yaws, st.booleans())
def test_a_bare_floor_never_gives_the_centre(camera, solid, centre_m, yaw_deg, masked):
    centre_m = np.array([*centre_m[:2], solid.size_m[2] / 2])
    found = Detection.of_mask(silhouette_of(camera, solid, centre_m, yaw_deg))
    found = found if masked else Detection(tuple(camera.project(centre_m)[0]))
    estimate_m = centre_from_depth(ideal_depth(camera), camera, found, solid)
    assert np.linalg.norm(estimate_m - centre_m) > 0.010


def test_a_neighbour_and_a_detection_off_centre_do_not_move_the_fit(camera, cube):
    centre_m = np.array([0.24, 0.0, 0.015])
    beside_m = ideal_depth(camera, SOLIDS["cylinder"], (0.275, 0.025, 0.025))
    depth_m = np.fmin(ideal_depth(camera, cube, centre_m, 20), beside_m)
    found = Detection(tuple(camera.project(centre_m)[0] + (3, -2)))
    assert np.linalg.norm(centre_from_depth(depth_m, camera, found, cube) - centre_m) < 0.0005


@pytest.mark.parametrize("uv", [(-50.0, 3.0), (0.2, 0.2), (639.9, 479.9), (1e12, -1e12)])
def test_holes_and_borders_give_no_centre(camera, cube, uv):
    assert np.isnan(
        centre_from_depth(np.full((480, 640), np.nan), camera, Detection(uv), cube)
    ).all()


@pytest.mark.parametrize("solid", SOLIDS.values(), ids=SOLIDS)
@pytest.mark.parametrize(("on_plane", "limit_m"), [(True, 0.0005), (False, 0.003)])
def test_an_antialiased_outline_gives_the_centre(solid, on_plane, limit_m):
    centre_m = np.array([0.01, -0.02, 0.03])
    camera, fine = (Camera.orbit(fovy_deg=8, width=80 * k, height=80 * k) for k in (1, 8))
    coverage = silhouette_of(fine, solid, centre_m, 25).reshape(80, 8, 80, 8).mean(axis=(1, 3))
    image = (coverage[..., None] * (190, -50, -110) + (40, 70, 130)).round().astype(np.uint8)
    found = Detection.of_mask(coverage > 0.5)
    estimate_m = centre_from_outline(image, camera, found, solid, 0.03 if on_plane else None)
    assert np.linalg.norm(estimate_m - centre_m) < limit_m
