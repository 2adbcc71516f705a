"""Physical simulation against closed-form physics."""

import os
import warnings

import numpy as np
import psutil
import pytest
from scipy.spatial.transform import Rotation

from benchgate.grasp import Gripper, ObjectModel, Physics, Status, simulate
from benchgate.grasp.formats import acronym
from benchgate.grasp.formats.pose_list import read_pose_list
from benchgate.model.errors import InputError
from benchgate.runtime.context import Context
from benchgate.runtime.executor import LocalExecutor

DOWN, CENTRE = [1, 0, 0, 0], [0, 0, 0.015]
CUBE = ObjectModel.primitive("box", 0.03)
PARALLEL = ["gpnet", "panda", "robotiq_2f85"]


def quaternions(rotation):
    return np.roll(rotation.as_quat(), 1, axis=-1)


def outcomes(model, centres, turns=None, gripper="gpnet", widths_m=None, **physics):
    turns = [DOWN] * (np.size(centres) // 3) if turns is None else turns
    hand, physics = Gripper.named(gripper), Physics(**physics)
    found = simulate(model, centres, turns, gripper=hand, physics=physics, widths_m=widths_m)
    return [Status(code).label for code in found.statuses]


@pytest.mark.parametrize("gripper", PARALLEL)
@pytest.mark.parametrize("friction", [0.2, 0.5, 1])
@pytest.mark.parametrize("mass_kg", [0.01, 0.1, 1, 5])
def test_a_box_slips_within_5_percent_of_coulombs_force(gripper, friction, mass_kg):
    box = ObjectModel.primitive("box", (0.04, 0.03, 0.03), mass_kg)
    tilts = quaternions(Rotation.from_euler("x", [[0], [45]], degrees=True))
    for share, outcome in ((0.95, "object fallen"), (1.05, "success"), (16, "success")):
        physics = {"force_n": share * mass_kg * 9.81 / 2 / friction, "friction": friction}
        found = outcomes(box, [CENTRE] * 2, tilts, gripper, ground=False, **physics)
        assert found == [outcome] * 2


def test_shaking_triples_the_force_that_is_needed():
    box, needed_n = ObjectModel.primitive("box", 0.03, 1), (9.81 + 20) / 2 / 0.5
    assert outcomes(box, CENTRE, force_n=0.9 * needed_n) == ["success"]
    assert outcomes(box, CENTRE, force_n=0.9 * needed_n, shake=True) == ["object fallen"]
    assert outcomes(box, CENTRE, force_n=1.05 * needed_n, shake=True) == ["success"]


def test_mass_scale_multiplies_the_mass():
    box = ObjectModel.primitive("box", (0.06, 0.12, 0.03), 1)
    assert [outcomes(box, CENTRE, mass_scale=k) for k in (3.9, 4.4)] == [
        ["success"],
        ["object fallen"],
    ]


@pytest.mark.parametrize("gripper", [*PARALLEL, "so101"])
@pytest.mark.parametrize("thickness_m", [0.0005, 0.001, 0.003, 0.007])
def test_thin_plates_hold(gripper, thickness_m):
    random, plate = (
        np.random.default_rng(1),
        ObjectModel.primitive("box", (thickness_m, 0.06, 0.08)),
    )
    centres = random.uniform((-0.01, -0.01, 0.062), (0.01, 0.01, 0.074), (10, 3))
    turns = quaternions(Rotation.from_rotvec(random.uniform(-5, 5, (10, 3)), degrees=True))
    assert outcomes(plate, centres, turns, gripper) == ["success"] * 10


@pytest.mark.parametrize("gripper", [*PARALLEL, "so101"])
def test_each_way_that_a_grasp_can_end(gripper):
    centres = [CENTRE, [0, 0, 0], [0.04, 0, 0.015], [0, 0, 0.1], [0, 0.05, 0.015]]
    assert outcomes(CUBE, centres, gripper=gripper) == [
        "success",
        "collision with ground",
        "collision with object",
        "object untouched",
        "object untouched",
    ]
    assert outcomes(CUBE, [0, 0, 0.002], gripper=gripper, ground=False) == ["success"]


@pytest.mark.parametrize(("gripper", "opening_m"), [("panda", 0.08), ("robotiq_2f85", 0.085)])
def test_a_box_must_fit_the_opening(gripper, opening_m):
    for margin_m, outcome in ((-0.001, "success"), (0.003, "collision with object")):
        box = ObjectModel.primitive("box", (opening_m + margin_m, 0.03, 0.03))
        assert outcomes(box, CENTRE, gripper=gripper) == [outcome]


def test_the_so101s_fixed_jaw_makes_a_half_turn_another_grasp_and_widths_place_it():
    beside, turns = [[0.01, 0, 0.015]] * 2, [DOWN, [0, 0, 0, 1]]
    assert outcomes(CUBE, beside, turns, "so101") == ["collision with object", "success"]
    wide = ObjectModel.primitive("box", (0.05, 0.03, 0.03))
    assert outcomes(wide, CENTRE, gripper="so101") == ["collision with object"]
    assert outcomes(wide, CENTRE, gripper="so101", widths_m=0.05) == ["success"]
    with pytest.warns(UserWarning, match="Without widths"):
        outcomes(wide, [CENTRE] * 5, gripper="so101")


def test_a_cups_rim_holds_and_its_pieces_come_from_the_cache(cup, counting):
    model = ObjectModel.from_mesh(cup, scale=0.001, mass_kg=0.3)
    around = Rotation.from_euler("z", np.arange(0, 360, 45)[:, None], degrees=True)
    centres = np.vstack([around.apply([0.038, 0, 0.07]), [0, 0, 0.2]])
    turns = np.vstack([quaternions(around), DOWN])
    for friction, jobs in ((0.5, ["decomposition", "batch"]), (0.6, ["batch"])):
        options = {"gripper": Gripper.named("panda"), "physics": Physics(friction=friction)}
        found = simulate(model, centres, turns, context=counting, **options)
        assert found.counts == {"success": 8, "object untouched": 1}
        assert counting.executor.take_jobs() == jobs


@pytest.mark.parametrize("test", ["hold", "lift"])
def test_order_and_workers_change_nothing(sample, test):
    model = ObjectModel.from_urdf(sample / "grasp/dataset/urdf/stamp.urdf")
    poses = read_pose_list(sample / "grasp/hasty/epoch1/nms_poses_view0.txt")[0]["stamp"].poses
    poses = np.vstack([poses + np.r_[0, 0, 0.003 * up, np.zeros(4)] for up in range(5)])
    physics = Physics(mass_scale=1000, force_n=2, shake=True, test=test)
    forward, backward = (
        simulate(model, rows[:, :3], rows[:, 3:], physics=physics, context=Context(executor=pool))
        for rows, pool in ((poses, LocalExecutor(1)), (poses[::-1], LocalExecutor(3)))
    )
    assert forward.statuses.tolist() == backward.statuses.tolist()[::-1]
    assert {"success", "object fallen", "collision with object"} <= set(forward.counts)


def test_the_cache_tells_physics_grippers_and_masses_apart(counting):
    def run(model=CUBE, gripper="gpnet", **physics):
        options = {"gripper": Gripper.named(gripper), "physics": Physics(**physics)}
        found = simulate(model, CENTRE, DOWN, context=counting, **options)
        return counting.executor.take(), bool(found.success[0])

    assert [run(), run()] == [(1, True), (0, True)]
    assert run(force_n=0.1) == run(ObjectModel.primitive("box", 0.03, 9)) == (1, False)
    assert run(gripper="panda") == (1, True)


def test_a_second_call_starts_no_process_and_a_dead_worker_is_replaced():
    def workers():
        outcomes(CUBE, CENTRE)
        return {child for child in psutil.Process().children() if "runpy" in str(child.cmdline())}

    first = workers()
    assert first
    assert workers() == first
    for worker in first:
        worker.kill()
    assert outcomes(CUBE, CENTRE) == ["success"]


def test_a_forked_child_has_its_own_workers():
    outcomes(CUBE, CENTRE)
    with warnings.catch_warnings(action="ignore"):
        if not (child := os.fork()):
            os._exit(outcomes(CUBE, CENTRE) != ["success"])
    assert os.waitpid(child, 0)[1] == 0
    assert outcomes(CUBE, CENTRE) == ["success"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (lambda: {"physics": Physics(friction=0)}, "friction: found 0"),
        (lambda: {"physics": Physics(force_n=float("nan"))}, "force_n: found nan"),
        (lambda: {"gripper": Gripper.named("pandas")}, "did you mean 'panda'"),
        (lambda: {"gripper": Gripper.named("panda", 0.1)}, "up to 0.08 m"),
        (lambda: {"gripper": Gripper.named("panda")}, "no gripper panda.*mujoco"),
        (lambda: {"gripper": Gripper(urdf="a.urdf"), "physics": Physics()}, "for GPNet's engine"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        simulate(CUBE, CENTRE, DOWN, **options())


@pytest.mark.slow
def test_acronyms_positives_hold_with_the_panda(data):
    dataset = acronym.read_dataset(data / "acronym", data / "acronym/meshes")
    assert len(dataset.models) == 2
    for shape, model in dataset.models.items():
        good = dataset.annotations(shape).poses[::8]
        found = outcomes(model, good[:, :3], good[:, 3:], "panda", friction=1, ground=False)
        assert found.count("success") >= 0.95 * len(good)


@pytest.mark.parametrize("friction", [0.5, 1])
@pytest.mark.parametrize("width_m", [0.003, 0.03, 0.05, 0.06])
def test_the_so101_lifts_a_box_that_its_hinged_jaw_first_pins_down(width_m, friction):
    box = ObjectModel.primitive("box", (width_m, 0.03, 0.04), 0.05)
    found = outcomes(box, [0, 0, 0.02], gripper="so101", widths_m=width_m, friction=friction)
    assert found == ["success"]


def tray(tmp_path, mass_kg):
    """A plate 420 mm long, with a knob on one end."""
    boxes = [((0, 0, 0.04), "0.04 0.04 0.04"), ((0.19, 0, 0.01), "0.42 0.1 0.02")]
    shapes = "".join(
        f'<collision><origin xyz="{x} {y} {z}"/>'
        f'<geometry><box size="{size}"/></geometry></collision>'
        for (x, y, z), size in boxes
    )
    mass = f'<inertial><origin xyz="0.177 0 0.012"/><mass value="{mass_kg}"/></inertial>'
    (tmp_path / "tray.urdf").write_text(f'<robot><link name="a">{mass}{shapes}</link></robot>')
    return ObjectModel.from_urdf(tmp_path / "tray.urdf")


@pytest.mark.parametrize("test", ["hold", "lift"])
def test_a_tray_that_slowly_prises_the_fingers_apart_is_lost(tmp_path, test):
    found = [
        outcomes(tray(tmp_path, kg), [0, 0, 0.045], None, "panda", test=test) for kg in (1.4, 0.2)
    ]
    assert found == [["object fallen"], ["success"]]


def test_a_lift_fails_if_an_end_stays_on_the_ground():
    """Gripped near one end, a bar swings down. Only a short one then clears the ground."""
    for length_m, outcome in ((0.15, "success"), (0.4, "object fallen")):
        bar = ObjectModel.primitive("box", (0.02, length_m, 0.02), 1)
        centre = [0, length_m / 2 - 0.02, 0.012]
        assert outcomes(bar, centre, gripper="panda", test="lift") == [outcome]


@pytest.mark.parametrize("gripper", [*PARALLEL, "so101"])
def test_a_lift_with_a_shake_or_no_ground(gripper):
    box = ObjectModel.primitive("box", 0.03, 2)
    for physics, outcome in (({"ground": False}, "success"), ({"shake": True}, "object fallen")):
        assert outcomes(box, CENTRE, gripper=gripper, test="lift", **physics) == [outcome]
