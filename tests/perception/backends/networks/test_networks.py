"""Networks as whole cases: finding their weights, skipping without them, and running."""

import dataclasses
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from benchgate.model.errors import InputError, UnavailableError
from benchgate.perception.backends.networks.weights import find_weights, metric3d_code
from benchgate.perception.backends.runner import Model
from benchgate.perception.depth_map.track import TRACK as DEPTH_MAP
from benchgate.perception.track import DEPTH, DETECTION

retried_download = pytest.mark.flaky(reruns=2, reruns_delay=10, only_rerun="not be downloaded")


@pytest.fixture
def hub(transformers, tmp_path, monkeypatch):
    """An empty download folder; the function puts a copy of some files there under a name."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))

    def add(name, folder):
        root = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        (root / "refs").mkdir(parents=True)
        (root / "refs" / "main").write_text("0" * 40)
        return shutil.copytree(folder, root / "snapshots" / ("0" * 40))

    return add


@pytest.fixture
def downloading(transformers, context):
    return dataclasses.replace(context, allow_download=True)


def test_a_failed_download_names_its_cause(hub, monkeypatch):
    def dropped(*_, **__):
        raise FileNotFoundError from ConnectionResetError()

    monkeypatch.setattr("huggingface_hub.snapshot_download", dropped)
    with pytest.raises(UnavailableError, match=r"not be downloaded \(ConnectionResetError\)"):
        find_weights("sam", None, allow_download=True)


def test_a_skip_imports_no_torch_and_opens_no_socket(cubes, tmp_path, monkeypatch):
    table = {"manifest": str(cubes / "manifest.json"), "prompt": "red cube", "detector": "sam3"}
    table |= {"backend": "depthpro", "object": {"shape": "box", "size_m": 0.03}}
    script = f"""if True:
        import sys
        from benchgate.runtime.context import Context
        from benchgate.model.errors import UnavailableError
        from benchgate.perception.track import DEPTH
        def forbid(event, _):
            if event in ("socket.connect", "socket.getaddrinfo"):
                sys.exit("a request was about to be made")
        sys.addaudithook(forbid)
        try:
            DEPTH.measure(*DEPTH.expand("x", DEPTH.entry.model_validate({table})), Context())
        except UnavailableError as error:
            print("torch" in sys.modules, error)
    """
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.startswith("False ")
    assert "--bg-download" in output


@pytest.mark.parametrize(
    ("backend", "advice"),
    [
        ("depthpro", r"pip install '\.\[models\]'"),
        ("unidepthv2", r"pip install git\+https://github.com/lpiccinelli-eth/UniDepth"),
        ("metric3dv2", r"pip install '\.\[models\]' mmengine"),
    ],
)
def test_missing_packages_are_named(depth, other_environment, backend, advice):
    with pytest.raises(UnavailableError, match=f"needs torch.*{advice}.*--bg-download"):
        depth(backend=backend, python="env/bin/python")


def test_a_skip_names_the_licence_and_the_token_of_a_gated_model(detection, hub, other_environment):
    for python in (None, "env/bin/python"):
        with pytest.raises(UnavailableError, match=r"accept the licence.*HF_TOKEN.*--bg-download"):
            detection(detector="sam3", python=python)


def test_a_network_is_keyed_by_the_weights_behind_a_link(case, context, tiny, tmp_path):
    def identity(name):
        (tmp_path / "latest").unlink(missing_ok=True)
        (tmp_path / "latest").symlink_to(tiny(name))
        entry = case(backend="depthanything", models={"depthanything": "latest"}).entry
        return Model("depthanything", entry, None, context)._identity

    assert identity("metric") == identity("metric") != identity("relative")


def test_an_interrupted_download_is_not_a_model(depth, tiny, hub):
    (hub("apple/DepthPro-hf", tiny("depthpro")) / "model.safetensors").unlink()
    with pytest.raises(UnavailableError, match="apple/DepthPro-hf are not on disk"):
        depth(backend="depthpro")


def test_a_failed_download_skips_with_advice(case, hub, downloading, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(UnavailableError, match=r"facebook/sam3 could not.*HF_TOKEN"):
        DETECTION.measure(case(DETECTION, detector="sam3"), downloading)


def test_a_folder_without_the_model_is_an_error_and_not_a_skip(depth, transformers, tmp_path):
    (tmp_path / "weights").mkdir()
    for folder in ("weights", "./mistyped"):
        with pytest.raises(InputError, match=r"no config\.json"):
            depth(backend="depthpro", models={"depthpro": folder})


@pytest.mark.slow
def test_depth_pro_by_name_and_sam3_from_a_folder(depth, tiny, hub, context):
    weights = hub("apple/DepthPro-hf", tiny("depthpro"))
    keys = {"backend": "depthpro", "frames": [0, 1], "anchor": "floor"}
    keys |= {"models": {"sam3": tiny("sam3")}, "min_score": 0}
    results = [depth(**keys, detector=detector) for detector in ("truth", "sam3")]
    assert [result.metrics["map_coverage"].value for result in results] == [1, 1]
    assert all(result.metrics["error_median_mm"].value > 10 for result in results)
    assert context.cache.contents()["model-output"][0] == 4

    config = json.loads((weights / "preprocessor_config.json").read_text())
    (weights / "preprocessor_config.json").write_text(json.dumps(config | {"image_mean": [0] * 3}))
    depth(**keys | {"frames": 0}, detector="truth")
    assert context.cache.contents()["model-output"][0] == 5


@pytest.mark.slow
def test_a_relative_head_is_not_taken_for_metres(depth, tiny):
    with pytest.raises(InputError, match="relative depth"):
        depth(backend="depthanything", models={"depthanything": tiny("relative")}, frames=0)


@pytest.mark.slow
def test_unidepth_from_a_folder_and_metric3d_by_name(
    depth, stand_ins, hub, cubes, camera, tmp_path, monkeypatch
):
    from PIL import Image

    folder = stand_ins["metric3dv2"].parent
    (hub("JUGGHM/Metric3D", folder) / "hubconf.py").unlink()
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    models = {"unidepthv2": "unidepthv2", "metric3dv2": "metric3d_vit_small"}
    keys = {"models": models, "frames": 0, "detector": "truth"}
    with pytest.raises(UnavailableError, match="code of metric3dv2 is not on disk"):
        depth(backend="metric3dv2", **keys)
    shutil.copytree(folder, metric3d_code())

    u, v = json.loads((cubes / "manifest.json").read_text())["frames"][0]["gt_uv"]
    red = Image.open(cubes / "frames" / "pose_000.png").getpixel((int(u), int(v)))[0]
    true_m = Image.open(cubes / "depth" / "pose_000.png").getpixel((int(u), int(v))) / 1e4
    for backend, depth_m in [
        ("unidepthv2", red * camera.f / 1e5),
        ("metric3dv2", (3 + (red - 123.675) / 58.395) * camera.f * 616 / 480 / 1000),
    ]:
        error_mm = depth(backend=backend, **keys).metrics["surface_error_median_mm"].value
        assert true_m + error_mm / 1000 == pytest.approx(depth_m, rel=0.05)

    code = metric3d_code() / "hubconf.py"  # torch.hub runs this file without importing it
    code.write_text(code.read_text().replace("self.bias + self", "1 + self.bias + self"))
    edited_mm = depth(backend="metric3dv2", **keys).metrics["surface_error_median_mm"].value
    assert edited_mm - error_mm == pytest.approx(camera.f * 616 / 480, rel=1e-3)


@pytest.mark.slow
@retried_download
def test_trained_owlvit_finds_the_cube(loaded, downloading, so101, reference):
    keys = {"manifest": so101, "frames": [0, 44], "detector": "owlvit", "backend": "plane"}
    located = loaded(downloading, **keys)[-1]
    first = located.detections.found[0][0]
    score, *box = reference["owlvit_box_centre"]["frame0_score_cx_cy_w_h"]
    assert [*first.uv, *np.subtract(first.box[2:], first.box[:2])] == pytest.approx(box, abs=0.3)
    assert first.score == pytest.approx(score, abs=0.002)
    assert located.detections.hit.all()


@pytest.mark.slow
@retried_download
def test_trained_owlvit_answers_every_prompt_in_one_pass(case, downloading, data):
    table = {"manifest": data / "so101/data_multi/manifest.json", "detector": "owlvit", "frames": 0}
    rates = {}
    for one in DETECTION.expand("x", DETECTION.entry.model_validate(table)):
        rates[one.parts[-1]] = DETECTION.measure(one, downloading).metrics["detection_rate"].value
        assert downloading.cache.contents()["model-output"][0] == 1
    # Its best "yellow cylinder" is a part of the yellow robot.
    assert (rates["red_cube"], rates["green_sphere"], rates["yellow_cyl"]) == (1, 1, 0)


@pytest.mark.slow
@retried_download
def test_trained_sam_outlines_the_cube(case, downloading, so101, reference):
    keys = {"manifest": so101, "frames": [0, 22], "detector": "owlvit_sam", "plane_z_m": 0.015}
    plane, outline = (
        DEPTH.measure(case(**keys, backend=backend), downloading).metrics["error_median_mm"].values
        for backend in ("plane", "silhouette")
    )
    known = reference["owlvit_sam_centroid"]
    assert plane == pytest.approx([known[f"frame{n}"]["error_mm"] for n in (0, 22)], abs=0.6)
    assert outline.max() < 1


@pytest.mark.slow
def test_a_network_runs_in_the_depth_map_track_with_no_camera(tiny, cubes, context):
    table = {"protocol": "none", "truth": cubes / "depth", "truth_unit_m": 1e-4, "cap_m": 6}
    table |= {"backend": "depthpro", "images": cubes / "frames", "frames": 0, "align": "median"}
    entry = DEPTH_MAP.entry.model_validate(table | {"models": {"depthpro": tiny("depthpro")}})
    metrics = DEPTH_MAP.measure(*DEPTH_MAP.expand("x", entry), context).metrics
    assert metrics["map_coverage"].value == 1
    assert 0.1 < metrics["abs_rel"].value < 10


@pytest.mark.slow
@retried_download
def test_trained_detr_by_name_scores_as_transformers_own_pipeline_and_pycocotools(
    case, downloading, transformers, cocos, tmp_path
):
    """The boxes are model-labelled, on the portrait that comes with matplotlib."""
    from matplotlib import cbook
    from PIL import Image

    pytest.importorskip("timm")
    name, portrait = "facebook/detr-resnet-50", cbook.get_sample_data("grace_hopper.jpg", False)
    truth = [
        {"image_id": 7, "category_id": 1, "bbox": [0, 20, 512, 580]},
        {"image_id": 7, "category_id": 2, "bbox": [215, 405, 85, 70]},
    ]
    labels = {"images": [{"id": 7, "file_name": str(portrait)}], "annotations": truth}
    labels["categories"] = [{"id": 1, "name": "Person"}, {"id": 2, "name": "necktie"}]
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    keys = {"manifest": None, "prompt": None, "coco": "labels.json", "prompts": {"necktie": "tie"}}
    one = case(DETECTION, **keys, detector="transformers", models={"transformers": name})
    frames = DETECTION.steps[0](one, downloading)
    found = DETECTION.steps[1](one, downloading, frames)
    result = DETECTION.steps[2](one, downloading, frames, found)

    theirs = transformers.pipeline("object-detection", name)(Image.open(portrait), threshold=0)
    theirs = [row for row in theirs if row["label"] in ("person", "tie")]
    ours = sorted(found.boxes, key=lambda box: box.score)
    theirs.sort(key=lambda row: row["score"])
    assert [box.score for box in ours] == pytest.approx([row["score"] for row in theirs], abs=1e-4)
    corners = [list(row["box"].values()) for row in theirs]
    np.testing.assert_allclose([box.box for box in ours], corners, atol=1.01)  # it truncates
    rows = [
        {"image_id": 7, "category_id": 1 if kind == "Person" else 2, "score": score}
        | {"bbox": [u0, v0, u1 - u0, v1 - v0]}
        for _, kind, (u0, v0, u1, v1), score in found.boxes
    ]
    assert result.metrics["ap"].value == pytest.approx(
        np.mean([*cocos([7], truth, rows, (1, 2)).values()])
    )
    assert result.tables[0].rows[0][:3:2] == ["Person", 1]  # its AP50


def test_transformers_needs_a_name(detection, transformers):
    with pytest.raises(InputError, match=r"models\.transformers: found nothing"):
        detection(detector="transformers")


def test_a_detector_and_a_depth_model_by_name_are_told_apart(case):
    keys = {"models": {"transformers": "a/depth"}, "detector_models": {"transformers": "a/boxes"}}
    entry = case(backend="transformers", detector="transformers", **keys).entry
    assert [one.models["transformers"] for one in (entry, entry.for_detector())] == [
        "a/depth",
        "a/boxes",
    ]
