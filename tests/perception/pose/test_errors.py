"""The error functions, against closed forms and plain computations that share no code with them."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from benchgate.model.errors import InputError
from benchgate.perception import Camera, Solid
from benchgate.perception.geometry.camera import OPENCV_AXES
from benchgate.perception.pose.bodies import described_body
from benchgate.perception.pose.data import Body
from benchgate.perception.pose.entry import Modelled
from benchgate.perception.pose.metrics.errors import Sensed, errors_of
from benchgate.perception.pose.metrics.matching import (
    STEPS,
    area_under_recall,
    matched,
    nearest_first,
    taken,
)
from benchgate.perception.pose.metrics.nearest import adds_mm
from benchgate.perception.pose.metrics.symmetry import Axis, Symmetries, angle_deg, products, rigid
from benchgate.perception.pose.metrics.visible import Drawing

K = np.array([[300.0, 0, 81.3], [0, 310, 58.9], [0, 0, 1]])
SHAPE = 120, 160
FLIP = rigid(np.diag([1, -1, -1]), (0, 6, 0))  # about a line that misses the origin
SPOOL = Symmetries(FLIP, [Axis(np.array([0, 0, 2.0]), np.array([0, 3.0, 0]))])
SEEDS = st.integers(0, 2**31)


def drawn_pose(rng, spread_mm=30):
    turn = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    return rigid(turn, rng.normal((0, 0, 500), spread_mm))[0]


def cloud(rng, count, symmetries=None):
    vertices = rng.normal(0, (30, 20, 10), (count, 3))
    return vertices, Body.of(vertices, np.zeros((1, 3), int), 100.0, symmetries or Symmetries())


def moved(pose, vertices):
    return vertices @ pose[:3, :3].T + pose[:3, 3]


@given(SEEDS, st.sampled_from([Symmetries(), Symmetries(FLIP), SPOOL]))
def test_mssd_and_mspd_equal_trying_every_symmetry(seed, symmetries):
    rng = np.random.default_rng(seed)
    (vertices, body), found, true = cloud(rng, 40, symmetries), drawn_pose(rng), drawn_pose(rng)
    own, others = (
        moved(found, vertices),
        np.array([moved(true @ s, vertices) for s in symmetries.transforms]),
    )
    pixels = [(x @ K.T)[..., :2] / x[..., 2:] for x in (own, others)]
    errors = errors_of(body, found[None], true[None], K, False, None)[0, 0]
    assert errors["mssd_mm"] == pytest.approx(np.linalg.norm(own - others, axis=2).max(1).min())
    assert errors["mspd_px"] == pytest.approx(
        np.linalg.norm(np.subtract(*pixels), axis=2).max(1).min()
    )


@given(SEEDS, st.sampled_from([1, 31, 32, 33, 700]), st.sampled_from([1, 1.04]))
def test_adds_equals_a_kd_tree_even_for_a_rough_rotation(seed, count, stretch):
    rng = np.random.default_rng(seed)
    (vertices, body), true = cloud(rng, count), drawn_pose(rng, 5)
    found = drawn_pose(rng, 5) * (stretch, 1, 1, 1)
    exact = KDTree(moved(found, vertices)).query(moved(true, vertices))[0].mean()
    assert adds_mm(body, found, true) == pytest.approx(exact, abs=1e-9)
    assert adds_mm(body, found, true, 1.01 * exact) == pytest.approx(exact, abs=1e-9)
    assert adds_mm(body, found, true, 0.99 * exact) == np.inf


@given(SEEDS, st.floats(-4, 4), st.booleans())
def test_a_symmetry_leaves_no_offset_even_between_bops_steps(seed, angle_rad, flipped):
    rng = np.random.default_rng(seed)
    body, true = cloud(rng, 40, SPOOL)[1], drawn_pose(rng)
    found = true @ SPOOL.continuous[0].turns(angle_rad)[0] @ (FLIP[0] if flipped else np.eye(4))
    errors = errors_of(body, found[None], true[None], K, False, None)[0, 0]
    assert SPOOL.offset(found, true, errors["symmetry"]) == pytest.approx(np.eye(4), abs=1e-9)


@pytest.mark.parametrize("degrees", [0, 0.01, 30, 180])
def test_the_angle_of_a_turn(degrees):
    turn = Rotation.from_rotvec(np.radians(degrees) * np.array([0.6, 0, 0.8])).as_matrix()
    assert angle_deg(rigid(turn, np.zeros(3))[0]) == pytest.approx(degrees, abs=1e-9)


@given(SEEDS, st.sampled_from([500, 45]))
def test_the_z_buffer_equals_ray_casting_even_across_the_cameras_plane(seed, depth_mm):
    """At 45 mm the long box reaches behind the camera."""
    pose, size_m = drawn_pose(np.random.default_rng(seed), 5), (0.2, 0.03, 0.02)
    pose[2, 3] = depth_mm
    assume((np.abs(pose[:3, 3] @ pose[:3, :3]) > 500 * np.array(size_m)).any())  # from outside
    body = described_body(Modelled(shape="box", size_m=list(size_m)))
    camera = Camera(300, 81.3, 58.9, (0, 0, 0), OPENCV_AXES, 160, 120, fy=310)
    cast_m = Solid("box", size_m).cast(
        camera, camera.pixel_rays(), pose[:3, 3] / 1000, pose[:3, :3]
    )
    drawing, inverse = Drawing(body.points, body.faces, pose, K, SHAPE), np.zeros(SHAPE)
    inverse[slice(*drawing.window[::2]), slice(*drawing.window[1::2])] = drawing.inverse_depth
    assert inverse.any()
    assert np.abs(inverse - np.nan_to_num(0.001 / cast_m)).max() < 1e-9


def test_vsd_of_a_square_that_slides_behind_a_wall():
    """At 300 mm a millimetre is a pixel. The square covers 40 columns, and its estimate 10 more."""
    corners = np.array([(x, y, 0) for x in (-20, 20) for y in (-20, 20)], float)
    body = Body.of(corners, np.array([(0, 1, 3), (0, 3, 2)]), 100.0, Symmetries())
    matrix, true = (
        np.array([[300.0, 0, 80], [0, 300, 60], [0, 0, 1]]),
        rigid(np.eye(3), (0, 0, 300)),
    )

    def vsd(shift_mm, depth_mm):
        found = rigid(np.eye(3), np.add((0, 0, 300), shift_mm))
        return errors_of(body, found, true, matrix, False, Sensed(depth_mm, 15.0))["vsd"][0, 0]

    holes = np.full(SHAPE, np.nan)
    assert vsd((10, 0, 0), holes) == pytest.approx([1 - 30 / 50] * 10)
    wall = np.where(np.arange(160) >= 100, 280.0, holes)
    assert vsd((10, 0, 0), wall) == pytest.approx([1 - 30 / 40] * 10)
    assert vsd((10, 0, 0), wall + 10) == pytest.approx([1 - 30 / 50] * 10)  # within delta
    assert vsd((0, 0, 0), np.full(SHAPE, 100.0)) == pytest.approx([1] * 10)  # nothing is visible
    assert vsd((50, 0, 0), holes) == pytest.approx([1] * 10)
    # 22 mm further it is 38 pixels wide, and shows where the truth does, though behind the map.
    assert vsd((0, 0, 22), np.full(SHAPE, 300.0)) == pytest.approx([1] * 4 + [1 - 38**2 / 1600] * 6)


def test_matching_is_greedy_strict_and_afresh_at_each_threshold():
    errors = np.array([[2.0, 3.0], [1.0, 9.0]])
    assert taken(errors, np.array([1, 2, 2.5, 10])).tolist() == [[-1, -1], [-1, 0], [0, -1], [0, 1]]
    assert matched(errors, np.array([5.0])).tolist() == [[True, False]]  # the best pairing has both
    assert matched(np.array([[0.15]]), STEPS).sum() == 8
    assert not matched(np.empty((0, 2)), STEPS).any()
    assert nearest_first(errors).tolist() == [1, 0]


def test_the_area_under_recall_is_exact():
    alone = [area_under_recall(np.array([[error]]), 100)[0] for error in (10, 20, 50, 200, np.inf)]
    assert alone == pytest.approx([0.9, 0.8, 0.5, 0, 0])
    # The surer row takes the first instance from 60 mm on, and leaves the other row the second.
    assert area_under_recall(np.array([[60, 200], [10, 30.0]]), 100) == pytest.approx([0.9, 0.4])


@pytest.mark.parametrize(
    ("shape", "size_m", "count", "diameter_mm"),
    [
        ("box", [0.03, 0.04, 0.12], 4, 130),
        ("box", [0.02, 0.01, 0.02], 8, 30),
        ("box", [0.03], 24, 30 * 3**0.5),
        ("cylinder", [0.03, 0.04], 630, 50),
    ],
)
def test_a_solid_has_its_symmetries_and_its_diameter(shape, size_m, count, diameter_mm):
    body = described_body(Modelled(shape=shape, size_m=size_m))
    vertices, transforms = body.points[:3].T, body.symmetries.transforms
    assert (len(transforms), body.diameter_mm) == (count, pytest.approx(diameter_mm))
    assert body.diameter_mm == pytest.approx(pdist(vertices).max())
    tree = KDTree(vertices)
    assert (
        max(tree.query(moved(one, vertices))[0].max() for one in transforms[:: 1 + count // 30])
        < 0.4
    )


def test_symmetries_that_no_solid_has_are_refused():
    with pytest.raises(InputError, match="sphere"):
        products([Axis(axis, np.zeros(3)).turns(2 * np.pi / 5)[0] for axis in np.eye(3)[:2]])
