import importlib.util

import numpy as np
import pytest

from benchgate.grasp import Gripper, ObjectModel, Status, simulate
from benchgate.grasp.engines import engine as engine_package
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gpnet.checks import inspect
from benchgate.grasp.formats.pose_list import read_pose_list
from benchgate.grasp.poses import retreated
from benchgate.model.errors import InputError
from benchgate.runtime.context import Context
from benchgate.runtime.executor import LocalExecutor

pytestmark = pytest.mark.usefixtures("engine")

CUBE = ObjectModel.primitive("box", 0.03)


def top_down(*xs_m, z_m=0.015):
    return [[x, 0, z_m] for x in xs_m], [[1, 0, 0, 0]] * len(xs_m)


def labels(simulation):
    return [Status(code).label for code in simulation.statuses]


@pytest.fixture(scope="module")
def plain(checkout):
    spec = importlib.util.spec_from_file_location("grasp_plain", checkout / "perf/grasp_plain.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def test_each_way_that_a_grasp_on_a_cube_can_end():
    centres = [[0, 0, 0.015], [0, 0, 0], [0.04, 0, 0.015], [0, 0, 0.1]]
    assert labels(simulate(CUBE, centres, [[1, 0, 0, 0]] * 4)) == [
        "success",
        "collision with ground",
        "collision with object",
        "object untouched",
    ]
    assert labels(simulate(CUBE, *top_down(0), retreat_m=0)) == ["collision with ground"]


@pytest.mark.parametrize(
    ("opening_m", "lifted_m", "struck_m"), [(0.085, 0.025, 0.031), (0.04, 0.006, 0.008)]
)
def test_the_opening_sets_the_tolerated_offset(opening_m, lifted_m, struck_m):
    found = simulate(CUBE, *top_down(lifted_m, -lifted_m, struck_m), gripper=Gripper(opening_m))
    assert labels(found) == ["success", "success", "collision with object"]


def test_wider_pads_reach_further():
    beside = [0, 0.035, 0.015], [1, 0, 0, 0]
    assert labels(simulate(CUBE, *beside)) == ["object untouched"]
    wide = Gripper(pad_size_m=(0.03, 0.09, 0.048))
    assert labels(simulate(CUBE, *beside, gripper=wide)) == ["success"]


@pytest.mark.parametrize(("shape", "size_m"), [("sphere", 0.03), ("cylinder", (0.03, 0.04))])
def test_round_primitives(shape, size_m):
    found = simulate(ObjectModel.primitive(shape, size_m), *top_down(0, 0.04))
    assert labels(found) == ["success", "collision with object"]


@pytest.mark.parametrize(
    ("shape", "size_m"), [("box", 30), ("box", (1, 1)), ("sphere", (1, 1, 0.5)), ("cone", 1)]
)
def test_bad_primitives(shape, size_m):
    with pytest.raises(InputError):
        ObjectModel.primitive(shape, size_m)


def test_a_users_gripper_is_addressed_by_its_joint_names(tmp_path):
    file, text = tmp_path / "hand.urdf", Gripper(0.04).model().text
    file.write_text(text)
    found = simulate(CUBE, *top_down(0.006, 0.008), gripper=Gripper(0.04, urdf=file))
    assert labels(found) == ["success", "collision with object"]
    file.write_text(text.replace('"box_left_joint"', '"thumb"'))
    with pytest.raises(InputError, match=r"hand\.urdf: found no moving joint 'box_left_joint'"):
        simulate(CUBE, *top_down(0), gripper=Gripper(urdf=file))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('.obj"', '.obj" scale="1000 1000 1000"', "millimetres"),
        ('<mass value="', '<mass value="0" was="', "without mass"),
        ("../meshes/can.obj", "../test_set.csv", "cannot load"),
        ("../meshes/can.obj", "../empty.obj", "empty|cannot load"),
    ],
)
def test_models_that_cannot_be_scored(copied, old, new, message):
    file = copied / "dataset/urdf/can.urdf"
    file.write_text(file.read_text().replace(old, new))
    (copied / "dataset/empty.obj").touch()
    with pytest.raises(InputError, match=rf"can\.urdf.*({message})"):
        simulate(ObjectModel.from_urdf(file), *top_down(0))


def test_order_and_workers_change_nothing(sample):
    model = ObjectModel.from_urdf(sample / "grasp/dataset/urdf/stamp.urdf")
    poses = read_pose_list(sample / "grasp/hasty/epoch1/nms_poses_view0.txt")[0]["stamp"].poses
    forward, backward = (
        simulate(model, rows[:, :3], rows[:, 3:], context=Context(executor=LocalExecutor(workers)))
        for rows, workers in ((poses, 1), (poses[::-1], 3))
    )
    assert labels(forward) == labels(backward)[::-1]
    assert len(forward.counts) >= 3


def test_without_shortcuts_the_object_ends_where_the_plain_method_leaves_it(
    plain, sample, tmp_path
):
    import pybullet

    from benchgate.grasp.engines.gpnet.attempt import Attempt
    from benchgate.grasp.engines.gpnet.world import connected

    file, setup = sample / "grasp/dataset/urdf/bottle.urdf", GpnetEngine(shortcuts=False)
    poses = read_pose_list(sample / "grasp/hasty/epoch1/nms_poses_view0.txt")[0]["bottle"].poses
    for pose in retreated(poses[:8], 0.015).tolist():
        pybullet.connect(pybullet.DIRECT)
        status = plain.attempt(file, setup.hand.unpack(tmp_path), pose)
        theirs = status, pybullet.getBasePositionAndOrientation(1)
        pybullet.disconnect()
        with connected() as world:
            status = Attempt(world, setup, ObjectModel.from_urdf(file), pose).run()
            assert (status, pybullet.getBasePositionAndOrientation(1)) == theirs


def test_shortcuts_agree_with_the_plain_method(plain, sample, tmp_path):
    from benchgate.grasp.engines.gpnet.batch import perform

    file, setup = sample / "grasp/dataset/urdf/can.urdf", GpnetEngine()
    poses = read_pose_list(sample / "grasp/hasty/epoch1/nms_poses_view0.txt")[0]["can"].poses
    poses = retreated(poses, 0.015)
    theirs = [plain.plain_status(file, setup.hand.unpack(tmp_path), p) for p in poses.tolist()]
    assert list(perform(setup, inspect(ObjectModel.from_urdf(file)), poses)) == theirs
    assert {0, 1, 2} <= set(theirs)


def test_only_what_changed_is_simulated_again(copied, counted, monkeypatch):
    def run(*xs_m, **options):
        model = ObjectModel.from_urdf(copied / "dataset/urdf/block.urdf")
        found = simulate(model, *top_down(*xs_m, z_m=0.025), context=counted, **options)
        return counted.executor.take(), found.success.tolist()

    assert run(0, 0.04, 0) == (2, [True, False, True])
    assert run(0.04, 0) == (0, [False, True])
    assert run(0.04, 1e-9) == (1, [False, True])
    assert run(0, gripper=Gripper(0.03)) == (1, [False])
    assert run(0, retreat_m=0.1) == (1, [False])
    assert run(0, shortcuts=False) == (1, [True])

    for file in counted.cache.folder.glob("*.sqlite"):
        file.write_bytes(b"damage" * 1000)
    assert run(0) == (1, [True])
    mesh = copied / "dataset/meshes/block.obj"
    mesh.write_text(mesh.read_text().replace("0.020000", "0.060000"))
    assert run(0) == (1, [False])
    monkeypatch.setattr("benchgate.grasp.engines.gpnet._PROCEDURE", -1)
    assert run(0) == (1, [False])


@pytest.mark.parametrize(("x_m", "cause"), [(0.000666, "signal 11"), (0.000777, "no answer")])
def test_a_crash_or_hang_costs_one_grasp_and_is_not_cached(
    sabotage, counted, monkeypatch, x_m, cause
):
    if cause == "no answer":
        monkeypatch.setattr(engine_package, "TIMEOUT_S", 8)
    grasps = top_down(x_m, *np.linspace(0.001, 0.01, 17))
    found = simulate(CUBE, *grasps, context=counted)
    assert labels(found) == ["simulator crashed"] + ["success"] * 17
    (fault,) = found.faults
    assert fault.startswith("grasp 0: ")
    assert cause in fault
    assert counted.executor.take() == 18 + 2

    monkeypatch.delenv("PYTHONPATH")
    assert simulate(CUBE, *grasps, context=counted).counts == {"success": 18}
    assert counted.executor.take() == 1
