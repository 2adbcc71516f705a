import numpy as np
import pytest

from benchgate.model.observation import Camera, Observation

INTRINSICS = np.array([[540.0, 0, 320], [0, 540, 240], [0, 0, 1]])
CENTRE_M, RADIUS_M = np.array([0.14, 0.17, 0.09]), 0.04


def ball_on_the_table():
    """Exact depth from two cameras: one straight above, and one tilted by 30 degrees."""
    c, s = np.cos(np.radians(30)), 0.5
    poses = [
        [[1, 0, 0, 0.151], [0, -1, 0, 0.152], [0, 0, -1, 0.6], [0, 0, 0, 1]],
        [[1, 0, 0, 0.153], [0, -c, s, -0.15], [0, -s, -c, 0.52], [0, 0, 0, 1]],
    ]
    v, u = np.indices((480, 640))
    own, images = np.stack([(u - 320) / 540, (v - 240) / 540, np.ones(u.shape)], axis=-1), []
    for pose in np.array(poses):
        rays, offset = own @ pose[:3, :3].T, pose[:3, 3] - CENTRE_M
        a, b = (rays**2).sum(-1), rays @ offset
        inside = b**2 - a * (offset @ offset - RADIUS_M**2)
        ball = (-b - np.sqrt(np.maximum(inside, 0))) / a
        images.append(np.where(inside > 0, ball, (0.05 - pose[2, 3]) / rays[..., 2]))
    cameras = [Camera(INTRINSICS, np.array(pose, dtype=float)) for pose in poses]
    return Observation(np.array(images, dtype=np.float32), cameras)


def test_points_are_those_of_the_ball_and_none_of_the_table():
    points_m = ball_on_the_table().points_m
    assert len(points_m) > 10_000
    assert np.linalg.norm(points_m - CENTRE_M, axis=1) == pytest.approx(RADIUS_M, abs=1e-6)


def test_a_pixel_without_depth_is_no_point():
    seen = ball_on_the_table()
    assert not len(Observation(0 * seen.depth_m, seen.cameras).points_m)
    assert not Observation(0 * seen.depth_m, seen.cameras).tsdf().any()


def test_the_tsdf_is_what_vgn_gets_from_open3d():
    """The figures are from Open3D 0.20's UniformTSDFVolume, read out as VGN does."""
    grid = ball_on_the_table().tsdf()
    assert (grid.shape, grid.dtype) == ((1, 40, 40, 40), np.float32)
    assert np.count_nonzero(grid) == pytest.approx(11_566, abs=3)
    assert grid.sum() == pytest.approx(5604.66, abs=3)
    upwards = [0, 0.0119, 0.1318, 0.2564, 0.387, 0.5251, 0.6729, 0.8522, 0.9486, 0]
    assert grid[0, 18, 22, 12:22] == pytest.approx(upwards, abs=1e-4)
    assert grid[0, 13:18, 20, 12] == pytest.approx([0, 0.2601, 0.1291, 0.0584, 0.08], abs=1e-4)


def test_free_space_can_be_told_from_what_is_unseen():
    seen = ball_on_the_table()
    high_up, in_the_ball = (0, 5, 5, 25), (0, 18, 22, 11)
    assert (seen.tsdf()[high_up], seen.tsdf(free=1)[high_up]) == (0, 1)
    assert seen.tsdf(free=1)[in_the_ball] == 0
