"""Attempts and images on tables that are laid by hand, so that their answers are known."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from benchgate.grasp import Gripper, ObjectModel, Physics
from benchgate.grasp.clutter import cameras, rounds
from benchgate.grasp.clutter.data import Placement, Planner, scaled
from benchgate.grasp.clutter.tabletop import Tabletop
from benchgate.grasp.engines.physical import PhysicalEngine
from benchgate.runtime.context import Context

DOWN, UP = [1, 0, 0, 0], [0, 1, 0, 0]


def engine_of(gripper="panda", **physics):
    return PhysicalEngine(Gripper.named(gripper), 0.0, Physics(**physics))


def solid(shape="box", size_m=0.04, mass_kg=0.1):
    [body] = engine_of().load([ObjectModel.primitive(shape, size_m, mass_kg)], Context())
    return body


def at(x, y=0.15, z=0.05):
    return Placement("box", 1.0, (x, y, z, *DOWN))


def table_of(*placed, engine=None):
    table = Tabletop(engine or engine_of(), [body for body, _ in placed])
    table.lay_out([placement for _, placement in placed])
    assert table.settle() == []
    return table


@pytest.mark.parametrize(
    ("pose", "outcome", "stopped_short"),
    [
        ([0.15, 0.15, 0.07, *DOWN], "success", False),
        ([0.15, 0.15, 0.04, *DOWN], "success", True),  # the table stops the tips
        ([0.15, 0.15, 0.20, *DOWN], "missed", False),
        ([0.19, 0.15, 0.07, *DOWN], "missed", True),  # a finger lands on the box
        ([0.19, 0.15, 0.03, *DOWN], "hit object", False),
        ([0.15, 0.15, 0.07, *UP], "hit table", False),
    ],
)
def test_outcomes(pose, outcome, stopped_short):
    table = table_of((solid(), at(0.15)))
    attempt = table.attempt(np.array(pose, dtype=float))
    assert (attempt.outcome, attempt.stopped_short) == (outcome, stopped_short)
    assert table.present == (set() if outcome == "success" else {0})


@pytest.mark.parametrize(("share", "outcome"), [(0.85, "success"), (1.02, "dropped")])
def test_the_grip_obeys_coulombs_law(share, outcome):
    """Two fingers bear 2 mu F, and the retreat adds 6% to the weight."""
    table = table_of((solid(mass_kg=share * 2 * 0.5 * 40 / 9.81), at(0.15)))
    assert table.attempt(np.array([0.15, 0.15, 0.07, *DOWN])).outcome == outcome


def test_a_plank_that_is_lifted_by_one_end_and_slides_out_is_not_cleared():
    """VGN would count it, since the hand still touches it after the retreat."""
    plank = solid(size_m=[0.03, 0.28, 0.03], mass_kg=1.4)
    table = table_of((plank, at(0.15)), engine=engine_of(force_n=12))
    attempt = table.attempt(np.array([0.15, 0.26, 0.065, *DOWN]))
    assert (attempt.outcome, table.present) == ("dropped", {0})
    assert table.world.objects[0, 2] > 0.08  # it had been raised


def test_one_grasp_clears_one_object_and_leaves_the_others_where_they_are():
    thin = solid(size_m=[0.02, 0.04, 0.04])
    table = table_of((thin, at(0.139)), (thin, at(0.161)), (solid(), at(0.15, 0.25)))
    assert table.attempt(np.array([0.15, 0.15, 0.07, *DOWN])).outcome == "success"
    table.settle()
    assert len(table.present) == 2
    assert table.poses[2] == pytest.approx([0.15, 0.25, 0.05, *DOWN], abs=1e-4)


def test_an_object_at_another_scale_is_the_same_solid():
    small, same = scaled(solid(mass_kg=0.8), 0.5), solid(size_m=0.02, mass_kg=0.1)
    assert small.mass_kg == pytest.approx(same.mass_kg)
    assert small.centre_m == pytest.approx(same.centre_m)
    assert small.inertia_kg_m2 == pytest.approx(same.inertia_kg_m2)
    assert small.pieces[0].primitive.pose == pytest.approx(same.pieces[0].primitive.pose)
    assert small.pieces[0].primitive.half_sizes_m == same.pieces[0].primitive.half_sizes_m


@pytest.mark.parametrize("views", ["side", "ring"])
def test_depth_is_that_of_a_box_on_a_plane(views):
    """Every pixel's ray is cut with the box's three slabs, with no simulator."""
    low_m, high_m = np.array([0.08, 0.171, 0.05]), np.array([0.1207, 0.23, 0.13])
    table = Tabletop(engine_of(), [solid(size_m=high_m - low_m), solid()])
    table.put(0, np.r_[(low_m + high_m) / 2, DOWN])
    seen = cameras.observe(table, views, None)
    assert seen.depth_m.shape == (1 if views == "side" else 6, 480, 640)
    v, u = np.indices((480, 640))
    for depth_m, camera in zip(seen.depth_m, seen.cameras, strict=True):
        eye_m, turn = camera.camera_to_world[:3, 3], camera.camera_to_world[:3, :3]
        rays = np.stack([(u - 320) / 540, (v - 240) / 540, 1 + 0 * u], axis=-1) @ turn.T + 1e-15
        ends = np.array([(low_m - eye_m) / rays, (high_m - eye_m) / rays])
        enter, leave = ends.min(axis=0).max(axis=-1), ends.max(axis=0).min(axis=-1)
        true_m = np.where(enter < leave, enter, (0.05 - eye_m[2]) / rays[..., 2])
        assert np.abs(depth_m - np.where(true_m < 2, true_m, 0)).max() < 1e-6


def test_the_cameras_are_gigas_and_vgns():
    [side], ring = cameras.cameras_of("side"), cameras.cameras_of("ring")
    assert side.camera_to_world[:3, 3] == pytest.approx([0.15, 0.15 - 0.3 * 3**0.5, 0.4])
    assert side.project(np.array([[0.15, 0.15, 0.1]]))[:, 0] == pytest.approx([240, 320, 0.6])
    assert side.project(np.array([[0.2, 0.15, 0.2]]))[:2, 0] == pytest.approx([155, 369], abs=1)
    assert ring[0].camera_to_world[:3, 3] == pytest.approx([0.45, 0.15, 0.3 * 3**0.5])
    for camera in ring:
        assert camera.project(np.array([[0.15, 0.15, 0]]))[:, 0] == pytest.approx([240, 320, 0.6])


def test_noise_is_a_gain_and_on_half_of_the_images_bumps():
    random, flat_m = np.random.default_rng(0), np.full((48, 64), 0.6)
    flat_m[0] = 0
    images_m = np.array([cameras.with_noise(flat_m, random) for _ in range(600)])
    assert not images_m[:, 0].any()
    assert images_m[:, 1:].mean(axis=(1, 2)).std() == pytest.approx(0.6 / 1000**0.5, rel=0.1)
    bumps_m = images_m[:, 1:].std(axis=(1, 2))
    assert (bumps_m > 1e-6).mean() == pytest.approx(0.5, abs=0.06)
    assert bumps_m[bumps_m > 1e-6].mean() == pytest.approx(0.005 * 2 / 3, rel=0.1)


PLANNER = Planner("mine:plan", "side", False, 0, "gpnet", {}, Path(), None, 1.0)
GOOD, AIR = [[x, 0.15, 0.07, *DOWN] for x in (0.05, 0.15, 0.25)], [0.15, 0.15, 0.25, *DOWN]


@pytest.mark.parametrize(
    ("plans", "cleared", "ending"),
    [
        ([AIR, GOOD[0], AIR, GOOD[1], AIR, GOOD[2]], 3, "table empty"),
        ([GOOD[0], AIR, AIR], 1, "two failures"),
        ([GOOD[1], None], 1, "no grasp"),
        ([None], 0, "no grasp"),
    ],
)
def test_rounds_end_by_vgns_rules(plans, cleared, ending, monkeypatch):
    left = [None if plan is None else np.array(plan, dtype=float) for plan in plans]
    monkeypatch.setattr(rounds.users, "plan", lambda *_: left.pop(0))
    layout = [at(x) for x in (0.05, 0.15, 0.25)]
    played = rounds.perform(engine_of(), PLANNER, layout, [solid()] * 3, "a")
    assert (played.cleared, played.ending, left) == (cleared, ending, [])


def test_an_object_that_leaves_the_workspace_is_not_cleared():
    oracle = replace(PLANNER, name="oracle")
    played = rounds.perform(engine_of(), oracle, [at(0.15), at(0.35)], [solid()] * 2, "a")
    assert (played.cleared, played.knocked_out, played.ending) == (1, [1], "table empty")


@pytest.mark.parametrize("planner", ["oracle", "antipodal"])
@pytest.mark.parametrize("gripper", ["panda", "robotiq_2f85", "so101"])
def test_each_planner_clears_two_boxes_with_each_hand(planner, gripper):
    chosen, layout = replace(PLANNER, name=planner), [at(0.08, 0.1), at(0.2, 0.2)]
    played = rounds.perform(engine_of(gripper), chosen, layout, [solid(size_m=0.03)] * 2, "a")
    assert played.cleared == 2
