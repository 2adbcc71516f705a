"""`benchgate depth render` and `record`, and the sample that the renderer makes."""

import dataclasses
import json
import tomllib
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from benchgate.cli.main import main
from benchgate.model.errors import BenchgateError
from benchgate.sample.perception import RED, write_sample
from benchgate.sample.perception_renderer import Placed, Renderer, self_check


@pytest.fixture
def _pybullet():
    pytest.importorskip("pybullet")


@pytest.mark.usefixtures("_pybullet")
@pytest.mark.parametrize("shape", ["box", "sphere", "cylinder"])
def test_a_rendered_set_scores_as_its_printed_entry(depth, tmp_path, capfd, shape):
    out = tmp_path / 'mes "rendus" é'
    options = ["--nx=1", "--ny=2", "--raised=2", f"--shape={shape}", f"--out={out}"]
    assert main(["depth", "render", *options]) == 0
    keys = tomllib.loads(capfd.readouterr().out)["depth"]["rendered"]
    exact = depth(**keys).metrics
    assert exact["error_p95_mm"].value < 0.5
    assert (exact["raised_error_median_mm"].n, exact["resting_error_median_mm"].n) == (2, 2)
    views = depth(**keys | {"backend": "triangulation", "maps": None, "map_unit_m": None})
    assert views.metrics["error_median_mm"].value < 0.5
    frames = json.loads((out / "manifest.json").read_text())["frames"]
    assert len({frame["gt_yaw_deg"] for frame in frames}) == 4


@pytest.mark.usefixtures("_pybullet")
def test_the_self_check_sees_half_a_pixel_and_a_millimetre(camera, cube):
    scene = [Placed("cube", "red cube", RED, cube, np.array([0.24, 0.0, 0.015]), 20.0)]
    with closing(Renderer()) as renderer:
        renderer.arrange(scene)
        shot = renderer.shoot(camera)
    assert self_check(shot, camera, scene, "it") < 0.05
    for wrong_shot, wrong_camera in [
        (shot, dataclasses.replace(camera, cx=camera.cx + 0.5)),
        (shot._replace(depth_m=shot.depth_m + 0.001), camera),
    ]:
        with pytest.raises(BenchgateError, match="self-check failed"):
            self_check(wrong_shot, wrong_camera, scene, "it")


@pytest.mark.usefixtures("_pybullet")
def test_the_bundled_sample_is_what_its_generator_makes(sample, tmp_path):
    write_sample(tmp_path)
    bundled = sample / "perception"
    names = sorted(path.relative_to(tmp_path) for path in tmp_path.rglob("*.png"))
    assert names == sorted(path.relative_to(bundled) for path in bundled.rglob("*.png"))
    for name in names:  # another processor may round a few pixels the other way
        new, old = (np.asarray(Image.open(root / name), dtype=int) for root in (tmp_path, bundled))
        assert (np.abs(new - old) > 1).mean() < 1e-4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--out=."], "not empty"),
        (["--out=new", "--size-m=30"], "metres"),
        (["--out=new", "--shape=cylinder", "--size-m=0.03"], "[diameter, height]"),
        (["--out=new", "--nx=1000", "--ny=1000"], "limit"),
    ],
)
def test_render_refuses(tmp_path, monkeypatch, capsys, options, cause):
    (tmp_path / "manifest.json").write_text("mine")
    monkeypatch.chdir(tmp_path)
    assert main(["depth", "render", *options]) == 2
    assert cause in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("kind", ["inverse", "relative"])
def test_recorded_maps_score_as_the_live_model(
    depth, module, cubes, tmp_path, monkeypatch, capsys, kind
):
    module("""
        from benchgate.perception import ideal_depth
        def estimate(image, camera):
            return 1 / (ideal_depth(camera) - 0.03 * (image[..., 1] < 40))
    """)
    monkeypatch.chdir(tmp_path)
    options = ["--backend=mine:estimate", f"--depth-kind={kind}", "--out=saved"]
    assert main(["depth", "record", str(cubes / "manifest.json"), *options]) == 0
    keys = tomllib.loads(capsys.readouterr().out)
    recorded = depth(**keys, frames=[0, 8])
    live = depth(backend="mine:estimate", depth_kind=kind, anchor=keys.get("anchor"), frames=[0, 8])
    for name in ("surface_error_median_mm", "object_rmse_mm"):
        assert recorded.metrics[name].values == pytest.approx(live.metrics[name].values, abs=0.001)
    assert len(list((tmp_path / "saved").iterdir())) == 9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--backend=depth_pro"], "did you mean 'depthpro'"),
        (["--backend=depthpro", "--model=nobody/nothing"], " --download"),
        (["--backend=depthpro", "--device=gpu"], "cuda"),
        (["--backend=depthpro", "--python=nowhere/python"], "cannot be started"),
    ],
)
def test_record_refuses(cubes, tmp_path, capsys, options, cause):
    arguments = [str(cubes / "manifest.json"), f"--out={tmp_path / 'saved'}", *options]
    assert main(["depth", "record", *arguments]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "saved").exists()
