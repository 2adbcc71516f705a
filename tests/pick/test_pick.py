import numpy as np
import pytest

from benchgate.cli.main import main
from benchgate.grasp import Gripper
from benchgate.perception import Solid, ideal_depth
from benchgate.perception.formats.manifest import read_manifest
from benchgate.pick.attempts import attempt, retreat_m
from benchgate.pick.basin import Ray
from benchgate.runtime.context import Context
from benchgate.tracks import TRACKS

pytest.importorskip("pybullet")

CUBE = Solid("box", (0.03, 0.03, 0.03))
ENTRY = {"prompt": "red cube", "detector": "hsv", "object": {"shape": "box", "size_m": 0.03}}


def outcomes(gripper, offsets_mm, solid=CUBE, yaw_deg=0):
    offsets_m = np.array(offsets_mm, dtype=float) / 1000
    yaws_rad = np.full(len(offsets_m), np.radians(yaw_deg))
    return attempt(solid, gripper, offsets_m, yaws_rad, Context()).outcomes


def measured(**keys):
    track = TRACKS["depth"]
    [case] = track.expand("a", track.entry.model_validate(ENTRY | keys))
    return track.measure(case, Context())


def test_the_opening_sets_the_basin_along_the_closing_axis():
    assert outcomes(Gripper(), [(25, 0, 0)]) == ["success"]
    assert outcomes(Gripper(0.04), [(6, 0, 0), (8, 0, 0)]) == ["success", "collision with object"]


def test_a_cube_seen_corner_on_needs_a_wider_opening():
    assert outcomes(Gripper(0.034), [(0, 0, 0)]) == ["success"]
    assert outcomes(Gripper(0.034), [(0, 0, 0)], yaw_deg=45) == ["collision with object"]


def test_no_estimate_and_a_wild_one_are_failed_picks():
    assert outcomes(Gripper(), [(np.nan,) * 3, (0, 0, 9e6)]) == ["not located", "out of reach"]


@pytest.mark.parametrize(
    "solid",
    [
        Solid("box", (0.01,) * 3),
        Solid("cylinder", (0.03, 0.03, 0.12)),
        Solid("sphere", (0.04,) * 3),
    ],
)
def test_small_and_tall_objects_are_lifted_without_an_error(solid):
    assert retreat_m(CUBE, Gripper()) == 0.015
    assert outcomes(Gripper(), [(0, 0, 0)], solid) == ["success"]


@pytest.mark.parametrize(("with_cube", "least", "most"), [(True, 0.9, 1), (False, 0, 0.2)])
def test_pick_rate_on_the_so101_frames(data, tmp_path, with_cube, least, most):
    path = data / "so101/data/manifest.json"
    manifest = read_manifest(path)
    for frame in manifest.frames:
        cube = (CUBE, frame.labels[None].centre_m) if with_cube else ()
        depth_m = ideal_depth(frame.views[0].camera, *cube)
        np.save(tmp_path / f"{frame.id}.npy", depth_m.astype("float32"))
    found = measured(manifest=path, backend="recorded", maps=tmp_path, pick={"opening_m": 0.04})
    rate = found.metrics["pick_rate"]
    print(f"pick rate with cube {with_cube}: {rate.value}, {found.notes}")
    assert rate.n == 47
    assert least <= rate.value <= most


def test_a_missed_detection_is_a_failed_pick(sample):
    manifest = sample / "perception/cube/manifest.json"
    keys = {"backend": "plane", "match_radius_m": 1e-9}
    found = measured(manifest=manifest, **keys, pick={"opening_m": 0.05})
    assert found.metrics["pick_rate"].value == 0
    assert "failed picks: not located (8)" in found.notes


def test_the_true_yaw_turns_the_object_and_never_the_gripper(sample):
    manifest = sample / "perception/cube/manifest.json"
    rates = [
        measured(manifest=manifest, backend="plane", pick={"opening_m": m})
        .metrics["pick_rate"]
        .value
        for m in (0.034, 0.05)
    ]
    assert rates[0] < rates[1] == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"gates": {"pick_rate": {"min": 0.9}}}, "needs a gripper"),
        ({"pick": {"opening_m": 40}}, "0.005 to 0.5 metres"),
        ({"pick": {"opening_m": 0.04}, "object": None}, "needs each object's"),
    ],
)
def test_a_pick_that_cannot_be_simulated_is_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        measured(manifest="unread.json", backend="plane", plane_z_m=0.015, **keys)


def test_success_beyond_a_failure_is_not_tolerance():
    ray = Ray(2.0, ["success", "object fallen", "success"])
    assert (ray.tolerated_mm, ray.first_failure) == (2.0, "object fallen")


def test_the_basin_command(tmp_path, capsys):
    sweep = ["basin", "--step-mm=2", "--max-mm=10", f"--plot={tmp_path}/basin.png"]
    assert main([*sweep, "--opening-m=0.04"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "x (closing) 6 collision with object 6 collision with object" in printed
    assert "y (across) 10 end of the sweep" in printed
    assert "Radius: 6 mm" in printed
    assert (tmp_path / "basin.png").read_bytes().startswith(b"\x89PNG")
    assert main([*sweep, "--opening-m=0.02"]) == 2
    assert "even with no error: collision with object" in capsys.readouterr().err
