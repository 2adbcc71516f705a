"""A gripper from a user's MJCF or URDF, against closed forms and the makers' own models."""

import json

import numpy as np
import pytest

from benchgate.cli.main import main
from benchgate.grasp import Gripper, ObjectModel, Physics, Status, from_matrices, simulate
from benchgate.grasp.engines.physical import own_hand
from benchgate.grasp.geometry.gripper import ModelKeys
from benchgate.model.errors import InputError

DOWN = [1, 0, 0, 0]

# A hand on an arm. It approaches along +x, and closes along z by 30 mm a side, to a point 0.1 out.
FINGER = """
<link name="{0}">
  <visual><geometry><mesh filename="package://absent/looks.dae"/></geometry></visual>
  <collision><origin xyz="0.075 0 {1}"/>
    <geometry>
      <mesh filename="package://hand/meshes/finger.obj" scale="0.001 0.001 0.001"/>
    </geometry>
  </collision>
</link>
<joint name="{0}_joint" type="prismatic">
  <parent link="palm"/><child link="{0}"/><axis xyz="0 0 1"/>{2}
  <limit lower="{3}" upper="{4}" effort="2" velocity="0.1"/>
</joint>
"""
MIMIC = '<mimic joint="upper_joint" multiplier="-1"/>'
URDF = f"""<robot name="hand">
<link name="arm"/>
<joint name="wrist" type="revolute">
  <parent link="arm"/><child link="palm"/><origin xyz="1 2 3" rpy="1 0 1"/>
  <limit lower="-1" upper="1" effort="1" velocity="1"/>
</joint>
<link name="palm"><collision><geometry><box size="0.08 0.04 0.1"/></geometry></collision></link>
<link name="tcp"/>
<joint name="tcp" type="fixed">
  <parent link="palm"/><child link="tcp"/><origin xyz="0.1 0 0"/>
</joint>
{FINGER.format("upper", 0.005, "", 0, 0.03)}{FINGER.format("lower", -0.005, MIMIC, -0.03, 0)}
<gazebo><plugin name="control" filename="libgazebo_ros_control.so"/></gazebo>
</robot>"""
KEYS = {"root": "palm", "centre_m": "tcp", "approach": "+x", "open_at": 0.03, "closed_at": 0}

# One jaw is fixed, with its face 15 mm from the centre. A weak servo slides the other.
MJCF = """<mujoco>
<worldbody><body name="base" pos="0 0 1" euler="0 40 0"><freejoint/>
  <geom type="box" size="0.06 0.02 0.01"/>
  <geom type="box" size="0.005 0.01 0.04" pos="0.02 0 0.05"/>
  <geom type="mesh" mesh="looks" contype="0" conaffinity="0"/>
  <body name="jaw"><joint name="slide" type="slide" axis="1 0 0" range="0 0.07" damping="3"/>
    <geom type="box" size="0.005 0.01 0.04" pos="-0.06 0 0.05" friction="2" priority="7"/>
  </body>
</body></worldbody>
<asset><mesh name="looks" file="absent.obj"/></asset>
<actuator>
  <position joint="slide" kp="20" gear="100" ctrlrange="0 7" forcerange="-0.01 0.01"/>
</actuator>
</mujoco>"""
FIXED = {"centre_m": (0, 0, 0.08), "approach": "+z", "closing": "+x", "open_at": 0, "closed_at": 7}


def save(folder, text):
    corners = [(x, y, z) for x in (-35, 35) for y in (-10, 10) for z in (-5, 5)]
    (folder / "hand/meshes").mkdir(parents=True, exist_ok=True)
    obj = "".join(f"v {x} {y} {z}\n" for x, y, z in corners) + "f 1 2 3\nf 4 5 6\nf 6 7 8\n"
    (folder / "hand/meshes/finger.obj").write_text(obj)
    path = folder / ("hand/hand.urdf" if text.startswith("<robot") else "hand/hand.xml")
    path.write_text(text)
    return path


def measured(path, **keys):
    """The hand, measured in this process."""
    return own_hand.perform(path, ModelKeys(**dict.fromkeys(ModelKeys._fields) | keys))


@pytest.fixture(scope="module")
def grippers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("grippers")
    pairs = {"urdf": (URDF, KEYS), "mjcf": (MJCF, FIXED)}
    return {k: Gripper.from_model(save(folder, text), **keys) for k, (text, keys) in pairs.items()}


def test_what_is_derived(grippers):
    mimic, fixed = grippers["urdf"].hand, grippers["mjcf"].hand
    assert np.array(mimic.jaws) == pytest.approx(np.array([[-0.03, 0.03], [0.03, 0.03]]), abs=1e-4)
    assert (mimic.tip_m, mimic.palm_m) == pytest.approx((0.01, 0.06))
    assert mimic.root[:3].T.tolist() == [[0, 0, 1], [0, 1, 0], [-1, 0, 0], [0.1, 0, 0]]
    assert np.array(fixed.jaws) == pytest.approx(np.array([[-0.055, 0.07], [0.015, 0]]), abs=2e-4)
    assert (mimic.has_fixed_jaw, fixed.has_fixed_jaw) == (False, True)


@pytest.mark.parametrize("kind", ["urdf", "mjcf"])
@pytest.mark.parametrize("force_n", [2, 150])
@pytest.mark.parametrize(("test", "upwards_m_s2"), [("hold", 0), ("lift", 0.87)])
def test_the_drive_holds_up_to_coulombs_limit(grippers, kind, force_n, test, upwards_m_s2):
    """Whatever the file's own effort and friction. The lift peaks at 0.87 m/s²."""
    limit_kg, found = 2 * 0.5 * force_n / (9.81 + upwards_m_s2), []
    options = {"gripper": grippers[kind], "physics": Physics(force_n, test=test), "widths_m": 0.04}
    for share in (0.95, 1.1):
        box = ObjectModel.primitive("box", (0.04, 0.03, 0.04), share * limit_kg)
        found += simulate(box, [0, 0, 0.02], DOWN, **options).counts
    assert found == ["success", "object fallen"]


def test_a_mimics_own_limits_are_ignored(tmp_path):
    """As in the Robotiq's ROS description, they leave it no room to follow."""
    text = URDF.replace('lower="-0.03" upper="0"', 'lower="0" upper="0.03"')
    box, hand = ObjectModel.primitive("box", 0.03), Gripper.from_model(save(tmp_path, text), **KEYS)
    assert text != URDF
    assert simulate(box, [0, 0, 0.015], DOWN, gripper=hand, physics=Physics()).success.all()


def test_poses_of_the_root_body(grippers):
    pointing_down = [[0, 0, 1, 0], [0, 1, 0, 0], [-1, 0, 0, 0.12], [0, 0, 0, 1]]
    grasps = from_matrices(pointing_down, "root", gripper=grippers["urdf"])
    assert grasps.poses == pytest.approx(np.array([[0, 0, 0.02, *DOWN]]))


def test_the_models_own_shape_collides(grippers):
    tall = ObjectModel.primitive("box", (0.03, 0.03, 0.1))
    centres = [[0, 0, 0.042], [0, 0, 0.038], [0.017, 0, 0.06], [0, 0.027, 0.06], [0, 0.1, 0.007]]
    found = simulate(tall, centres, [DOWN] * 5, gripper=grippers["urdf"], physics=Physics())
    assert found.statuses.tolist() == [0, 2, 2, 3, 1]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (URDF, {"open_at": 0, "closed_at": 0.03}, "cannot close.*swapped"),
        (URDF, {"closed_at": 255}, "closed_at = 255; expected 0 to 0.03"),
        (URDF, {"approach": "-z"}, r"centre towards \+x.*check approach"),
        (URDF, {"closing": "+y"}, "jaws that close along z"),
        (URDF, {"centre_m": [0.2, 0, 0]}, "0.09 m short of the centre"),
        (URDF, {"centre_m": "tpc"}, "no site or link 'tpc'"),
        (URDF, {"root": "plam"}, "did you mean 'palm'"),
        (URDF, {"root": None}, "the drives wrist, upper_joint"),
        (URDF, {"root": None, "drive": "upper_joint"}, "'wrist', which does not follow"),
        (URDF.replace(MIMIC, ""), {"drive": "upper_joint"}, "'lower_joint', which does not follow"),
        (URDF.replace("prismatic", "fixed").replace(MIMIC, ""), {}, "cannot close.*no joint"),
        (URDF.replace("finger.obj", "thumb.obj"), {}, "thumb.obj', which is not there"),
        (URDF.replace("collision>", "visual>"), {}, "no link with a collision"),
        (URDF.replace("<gazebo>", '<x:if xmlns:x="ros.org/xacro"/><gazebo>'), {}, "xacro"),
        (MJCF, {"closing": None}, "the key closing"),
        (MJCF, {"drive": "slid"}, "did you mean 'slide'"),
        (MJCF.replace(' contype="0"', ""), {}, "'absent.obj', which is not there"),
        (MJCF.replace('"box"', '"box" contype="0" conaffinity="0"'), {}, "no collision geometry"),
        (MJCF.replace('friction="2"', 'contype="0" conaffinity="0"'), {}, "cannot close"),
        (
            MJCF.replace("<asset>", "<extension><plugin plugin='a'/></extension><asset>"),
            {},
            "plugin",
        ),
        (MJCF.replace("<asset>", "<include file='hand.xml'/><asset>"), {}, "included files"),
        (MJCF.replace("freejoint", "free"), {}, "a model that MuJoCo refuses"),
        (MJCF[:-3], {}, "broken XML"),
    ],
    ids=lambda own: own if len(own) < 60 and isinstance(own, str) else "",
)
def test_a_model_that_cannot_be_used_says_why(tmp_path, text, keys, message):
    with pytest.raises(InputError, match=message):
        measured(save(tmp_path, text), **(KEYS if text.startswith("<robot") else FIXED) | keys)


def test_a_baseline_knows_a_model_by_its_content(tmp_path):
    saved_again = MJCF.replace("\n", "\r\n").replace("<asset>", "<!-- ours --><asset>")
    texts = MJCF, saved_again, MJCF.replace("0.06 0.02", "0.06 0.03")
    first, again, other = (
        measured(save(tmp_path / str(n), t), **FIXED) for n, t in enumerate(texts)
    )
    moved = measured(save(tmp_path, MJCF), **FIXED | {"centre_m": (0, 0, 0.081)})
    assert first.fingerprint == again.fingerprint not in (other.fingerprint, moved.fingerprint)


def test_a_suite_and_the_commands_take_the_same_table(tmp_path, sample, measure, capsys):
    table = KEYS | {"model": str(save(tmp_path, URDF).relative_to(tmp_path))}
    entry = {"objects": sample / "grasp/dataset/meshes", "physics": {"test": "lift"}}
    entry |= {"predictions": sample / "grasp/careful/epoch2/view0", "gripper": table}
    found = measure(tmp_path, engine="mujoco", **entry)
    assert found.labels == {"engine": "mujoco", "gripper": "hand.urdf", "test": "lift"}
    assert found.settings["physics"]["test"] == "lift"
    assert 0.2 < found.metrics["sim_success_top100"].value < 1
    with pytest.raises(ValueError, match='needs engine = "mujoco"'):
        measure(tmp_path, **entry | {"physics": None})

    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
    (tmp_path / "suite.toml").write_text(f"[grasp.mine.gripper]\n{lines}")
    words = [f"{tmp_path}/suite.toml", "--force-n=25", f"--out={tmp_path}/hand.png"]
    assert main(["grasp", "gripper", *words]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "opening 60.0 mm at the tips reach 10.0 mm" in printed
    assert "jaw at +x starts at x = 30.0 mm, and moves 30.0 mm" in printed
    assert "25 N on a box 30.0 mm wide" in printed
    assert (tmp_path / "hand.png").read_bytes().startswith(b"\x89PNG")
    basin = ["basin", "--engine=mujoco", f"--gripper={words[0]}", f"--plot={tmp_path}/basin.png"]
    assert main([*basin, "--step-mm=4", "--max-mm=20"]) == 0
    assert "x (closing) 16 collision with object" in " ".join(capsys.readouterr().out.split())


MAKERS = {
    "panda": ("panda/hand.xml", (0, 0, 0.1034), "+z", None, 255, 0),
    "robotiq_2f85": ("robotiq_2f85/2f85.xml", "pinch", "+z", None, 0, 255),
    "so101": ("so101/gripper.xml", "gripperframe", "-z", "+x", 1, -0.175),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "built_in", "lifts", "collisions"),
    [
        *((name, False, 0.92, 0.98) for name in MAKERS),
        ("panda", True, 0.9, 0.96),
        ("robotiq_2f85", True, 0.75, 0.97),
    ],
)
def test_the_lift_agrees_with_the_makers_models(data, name, built_in, lifts, collisions):
    file, *values = MAKERS[name]
    keys = dict(
        zip(("centre_m", "approach", "closing", "open_at", "closed_at"), values, strict=True)
    )
    hand = Gripper.named(name) if built_in else Gripper.from_model(data / "grippers" / file, **keys)
    labelled = json.loads((data.parent / "expected/grasp/real_grippers.json").read_text())
    lifted, struck = [], []
    for own in labelled["grippers"][name]["objects"].values():
        model = ObjectModel.from_mesh(data / own["mesh"], mass_kg=own["mass_kg"])
        poses = own["centres_m"], own["quaternions"]
        found = simulate(model, *poses, gripper=hand, physics=Physics(test="lift"))
        judged = np.greater(own["stable"], own["collides"])
        lifted += [*(found.success == own["lifted"])[judged]]
        collided = [Status.COLLISION_WITH_GROUND, Status.COLLISION_WITH_OBJECT]
        struck += [*(np.isin(found.statuses, collided) == own["collides"])]
    assert np.mean(lifted) >= lifts
    assert np.mean(struck) >= collisions
