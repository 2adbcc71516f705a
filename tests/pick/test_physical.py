import pytest

from benchgate.cli.main import main
from benchgate.runtime.context import Context
from benchgate.tracks import TRACKS

ENTRY = {"prompt": "red cube", "detector": "hsv", "backend": "plane"}
ENTRY |= {"object": {"shape": "box", "size_m": 0.03}}


def measured(sample, **keys):
    track, keys = (
        TRACKS["depth"],
        ENTRY | {"manifest": sample / "perception/cube/manifest.json"} | keys,
    )
    [case] = track.expand("a", track.entry.model_validate(keys))
    return track.measure(case, Context())


def test_the_so101s_fixed_jaw_sets_its_basin(tmp_path, capsys):
    words = ["basin", "--engine=mujoco", "--gripper=so101", f"--plot={tmp_path}/basin.png"]
    assert main([*words, "--step-mm=2.5", "--max-mm=10"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "x (closing) 10 end of the sweep 5 collision with object" in printed
    assert "Radius: 5 mm" in printed
    assert main([*words, "--force-n=0.05"]) == 2
    assert "even with no error: object fallen" in capsys.readouterr().err
    assert main(["basin", "--friction=1"]) == 2
    assert "needs --engine mujoco" in capsys.readouterr().err


def test_a_pick_takes_the_engine_the_gripper_and_the_physics(sample):
    pick = {"engine": "mujoco", "gripper": "panda"}
    firm, weak = (measured(sample, pick=pick | {"physics": {"force_n": f}}) for f in (40, 0.05))
    assert [own.metrics["pick_rate"].value for own in (firm, weak)] == [1, 0]
    assert firm.labels["picked by"] == "panda in mujoco"
    assert firm.settings["pick"] != weak.settings["pick"]


HAND = """<mujoco><worldbody><body name="palm"><geom type="box" size="0.05 0.02 0.01"/>
  <body><joint name="a" type="slide" axis="1 0 0" range="0 0.04"/>
    <geom type="box" size="0.005 0.01 0.03" pos="-0.045 0 0.04"/></body>
  <body><joint name="b" type="slide" axis="-1 0 0" range="0 0.04"/>
    <geom type="box" size="0.005 0.01 0.03" pos="0.045 0 0.04"/></body>
</body></worldbody><equality><joint joint1="b" joint2="a"/></equality></mujoco>"""


def test_a_pick_takes_a_users_own_gripper_which_is_read_only_when_it_runs(sample, tmp_path):
    gripper = {"model": tmp_path / "hand.xml", "centre_m": [0, 0, 0.06], "approach": "+z"}
    pick = {
        "engine": "mujoco",
        "gripper": gripper | {"drive": "a", "open_at": 0, "closed_at": 0.04},
    }
    TRACKS["depth"].entry.model_validate(ENTRY | {"manifest": "absent.json", "pick": pick})
    (tmp_path / "hand.xml").write_text(HAND)
    assert measured(sample, pick=pick, frames=[0, 1]).metrics["pick_rate"].value == 1


@pytest.mark.parametrize(
    ("pick", "message"),
    [
        ({}, "needs a `gripper` or an `opening_m`"),
        ({"gripper": "so101"}, "no gripper so101"),
        ({"opening_m": 0.04, "physics": {}}, "physics needs engine"),
        ({"opening_m": 0.04, "gripper": {"opening_m": 0.05}}, "given twice"),
    ],
)
def test_bad_picks(sample, pick, message):
    with pytest.raises(ValueError, match=message):
        measured(sample, pick=pick)


@pytest.mark.parametrize(
    ("described", "message"),
    [
        ({"shape": "mesh", "mesh": "a.obj"}, 'not shape = "mesh"'),
        ({"shape": "box", "size_m": 0.03, "upright": False}, "cannot take `upright = false`"),
    ],
)
def test_objects_that_no_pick_is_planned_for(sample, described, message):
    with pytest.raises(ValueError, match=message):
        measured(sample, object=described, backend="recorded", maps="a", pick={"opening_m": 0.05})
