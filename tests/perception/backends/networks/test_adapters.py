"""Each conversion: what the network is shown, and what a known output of it becomes."""

import math
import shutil
from pathlib import Path

import numpy as np
import pytest

from benchgate.model.errors import InputError
from benchgate.perception import Camera

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

from benchgate.perception.backends.networks import depth, detectors, loading  # noqa: E402

IMAGENET = np.array([(0.485, 0.456, 0.406), (0.229, 0.224, 0.225)])


@pytest.fixture(autouse=True)
def _no_gradients():
    with torch.no_grad():
        yield


def rig(model, **changes):
    """Let a network run, then replace some of its outputs. Returns what it was given."""
    given = {}

    def hook(module, arguments, keywords, outputs):
        given.update(keywords, outputs=outputs)
        for name, change in changes.items():
            outputs[name] = change(outputs[name])

    model.register_forward_hook(hook, with_kwargs=True)
    return given


def ramp(output):
    """From 1 at the left edge to 2 at the right, sampled at pixel centres."""
    width = output.shape[-1]
    return (1 + (torch.arange(width, device=output.device) + 0.5) / width).expand_as(output)


RAMP = np.broadcast_to(1 + (np.arange(640) + 0.5) / 640, (480, 640))
INSIDE = np.s_[4:-4, 4:-4]


def assert_shows(pixel_values, image, mean, deviation):
    """The network saw the image the right way up, in RGB order and normalised so."""
    seen = (pixel_values[0].permute(1, 2, 0).cpu().numpy() * deviation + mean) * 255
    corners = np.ix_([0, -1], [0, -1])
    np.testing.assert_allclose(seen[corners], image[corners], atol=2)


@pytest.mark.parametrize("fovy_deg", [45, 70])
def test_depth_pro_inverts_after_scaling_by_the_known_focal_length(tiny, device, image, fovy_deg):
    adapter, camera = depth.DepthPro(device, tiny("depthpro")), Camera.orbit(fovy_deg=fovy_deg)
    given = rig(adapter.model, predicted_depth=ramp)
    depth_m = adapter(image, camera).cpu()
    np.testing.assert_allclose(depth_m[INSIDE], (camera.f / 640 / RAMP)[INSIDE], rtol=1e-5)
    assert_shows(given["pixel_values"], image, 0.5, 0.5)

    outputs = given["outputs"]  # the library's own conversion, told the true field of view
    assert outputs.field_of_view is None
    outputs.field_of_view = torch.tensor([math.degrees(2 * math.atan(320 / camera.f))]).to(device)
    (theirs,) = adapter.processor.post_process_depth_estimation(outputs, [(480, 640)])
    np.testing.assert_allclose(depth_m, theirs["predicted_depth"].cpu(), rtol=1e-5)


@pytest.mark.parametrize("head", ["metric", "relative"])
def test_depth_anything_keeps_its_output_and_says_what_it_is(tiny, device, image, camera, head):
    adapter = depth.DepthAnything(device, tiny(head))
    given = rig(adapter.model, predicted_depth=ramp)
    np.testing.assert_allclose(adapter(image, camera).cpu()[INSIDE], RAMP[INSIDE], atol=2e-4)
    assert adapter.relative == (head == "relative")
    assert given["pixel_values"].shape == (1, 3, 518, 686)
    assert_shows(given["pixel_values"], image, *IMAGENET)


def test_depth_pro_without_a_camera_uses_its_own_focal_length(tiny, device, image):
    adapter = depth.DepthPro(device, tiny("depthpro"))
    rig(adapter.model, predicted_depth=ramp, field_of_view=lambda angle: torch.full_like(angle, 90))
    np.testing.assert_allclose(adapter(image, None).cpu()[INSIDE], 0.5 / RAMP[INSIDE], rtol=1e-5)


def test_unidepth_gets_rgb_and_a_fresh_matrix_each_frame(stand_ins, device, image, camera):
    camera = Camera(**camera.as_dict(), fy=600)
    adapter = depth.UniDepthV2(device, str(stand_ins["unidepthv2"]))
    for _ in range(2):
        np.testing.assert_allclose(adapter(image, camera), image[..., 0] * 0.006, rtol=1e-5)


@pytest.mark.parametrize(
    ("height", "content", "scale"),
    [(480, np.s_[:, 121:942], 616 / 480), (200, np.s_[142:474, :], 1064 / 640)],
    ids=["padded at the sides", "padded above and below"],
)
def test_metric3d_pads_unpads_and_leaves_the_canonical_camera(
    stand_ins, device, image, height, content, scale
):
    adapter = depth.Metric3DV2(device, str(stand_ins["metric3dv2"]))
    camera, image = Camera.orbit(height=height), image[:height]
    canonical = 3 + (image[..., 0] - 123.675) / 58.395
    depth_m = adapter(image, camera).cpu()
    np.testing.assert_allclose(depth_m, canonical * camera.f * scale / 1000, atol=0.005)
    assert float(depth_m.mean()) == pytest.approx(canonical.mean() * camera.f * scale / 1000, 1e-4)
    seen = adapter.model.seen
    assert seen.shape == (1, 3, 616, 1064)
    assert_shows(seen[..., *content], image, *IMAGENET)
    assert seen[0, 2].count_nonzero() == seen[0, 2][content].numel()
    assert adapter.model.bins.tolist() == pytest.approx([0.1, 20**0.5, 200], rel=1e-5)
    assert adapter.model.bins.device == seen.device


def test_sam3_gives_the_processors_best_mask_for_each_prompt(tiny, device, image):
    adapter = detectors.Sam3(device, tiny("sam3"))

    def squares(masks):
        """Query n covers a quarter of the image's width, starting n eighths along."""
        eighth, masks = masks.shape[-1] // 8, torch.full_like(masks, -9.0)
        for n in range(5):
            masks[0, n, : 2 * eighth, n * eighth : (n + 2) * eighth] = 9
        return masks

    given = rig(
        adapter.model,
        pred_masks=squares,
        pred_logits=lambda logits: logits.new_tensor([[-1, 0, -2, 2, 1]]),
        presence_logits=torch.zeros_like,
    )
    shown = {}
    adapter.model.vision_encoder.register_forward_pre_hook(lambda _, a: shown.update(pixels=a[0]))
    (first, runner_up), (second,) = adapter(image, {"red cube": 2, "blue box": 1})
    assert runner_up.uv == pytest.approx((400, 60), abs=0.05)
    assert first.uv == pytest.approx((320, 60), abs=0.05)
    assert first.score == pytest.approx(0.5 / (1 + math.exp(-2)))
    assert "blue box" in adapter.processor.tokenizer.decode(given["input_ids"][0])
    assert_shows(shown["pixels"], image, 0.5, 0.5)
    (theirs,) = adapter.processor.post_process_instance_segmentation(
        given["outputs"], target_sizes=[(480, 640)]
    )
    assert (
        second.mask((480, 640)) == theirs["masks"][theirs["scores"].argmax()].cpu().numpy()
    ).all()


def test_weights_left_at_random_are_refused(tiny, stand_ins, device, tmp_path):
    from safetensors.torch import load_file, save_file

    folder = shutil.copytree(tiny("metric"), tmp_path / "partial")
    weights = load_file(folder / "model.safetensors")
    del weights["head.conv3.weight"]
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(InputError, match=r"no weights for 1 parameters, such as head\.conv3"):
        depth.DepthAnything(device, str(folder))
    torch.save({"model_state_dict": {}}, stand_ins["metric3dv2"])
    with pytest.raises(InputError, match="such as bias"):
        depth.Metric3DV2(device, str(stand_ins["metric3dv2"]))
    save_file({}, stand_ins["unidepthv2"] / "model.safetensors")
    with pytest.raises(InputError, match="such as gain"):
        depth.UniDepthV2(device, str(stand_ins["unidepthv2"]))


def test_only_the_giant_metric3d_may_lack_its_encoders_last_norm(stand_ins, device):
    small = stand_ins["metric3dv2"]
    large, giant = (
        shutil.copy(small, small.with_name(f"vit_{n}.pth")) for n in ("large", "giant2")
    )
    assert depth.Metric3DV2(device, str(giant)).model.bias == 3
    with pytest.raises(InputError, match=r"encoder\.norm"):
        depth.Metric3DV2(device, str(large))


def test_a_folder_without_its_tokenizer_is_refused(tiny, device, tmp_path):
    without = shutil.ignore_patterns("tokenizer.json", "vocab*", "merges*")
    folder = shutil.copytree(tiny("sam3"), tmp_path / "sam3", ignore=without)
    with pytest.raises(InputError, match="no tokenizer"):
        detectors.Sam3(device, str(folder))


def test_a_network_cannot_turn_on_tf32_or_half_precision(monkeypatch):
    monkeypatch.setattr(torch, "set_autocast_enabled", torch.set_autocast_enabled)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", True)
    product = torch.autocast("cpu", torch.bfloat16)(lambda: torch.eye(2) @ torch.eye(2))
    assert product().dtype == torch.bfloat16
    loading.full_precision()
    assert product().dtype == torch.float32
    assert not torch.backends.cudnn.allow_tf32


def test_a_checkpoint_that_holds_objects_is_not_unpickled(stand_ins, device):
    torch.save({"model_state_dict": {"bias": Path("anything")}}, stand_ins["metric3dv2"])
    with pytest.raises(Exception, match="Weights only load failed"):
        depth.Metric3DV2(device, str(stand_ins["metric3dv2"]))


def test_the_device_is_the_gpu_if_there_is_one_and_never_one_that_is_not(device):
    assert (device.type == "cuda") == torch.cuda.is_available()
    assert loading.pick_device("cpu").type == "cpu"
    with pytest.raises(InputError, match="'cuda:99' is not available"):
        loading.pick_device("cuda:99")


@pytest.mark.parametrize("name", ["metric", "relative", "depthpro"])
def test_a_depth_model_by_name_is_as_its_own_adapter_with_no_camera(tiny, device, image, name):
    own = (depth.DepthPro if name == "depthpro" else depth.DepthAnything)(device, tiny(name))
    by_name = depth.Transformers(device, tiny(name))
    for adapter in (own, by_name):
        fov = {"field_of_view": lambda fov: 0 * fov + 50} if name == "depthpro" else {}
        rig(adapter.model, predicted_depth=ramp, **fov)
    np.testing.assert_allclose(by_name(image, None).cpu(), own(image, None).cpu(), rtol=1e-5)
    assert by_name.relative == (name == "relative")


def test_a_detector_by_name_answers_for_its_own_classes(tiny, device, image):
    adapter = detectors.Transformers(device, tiny("yolos"))
    rig(
        adapter.model,
        logits=lambda logits: logits.new_tensor([[[9, 0, 0]] + [[0, 9, 0]] * 5]),
        pred_boxes=lambda boxes: 0 * boxes + boxes.new_tensor([0.5, 0.25, 0.1, 0.2]),
    )
    cups, (table,) = adapter(image, {"cup": 1, "dining table": 1})
    assert (len(cups), table.box) == (5, pytest.approx((288, 72, 352, 168)))
    with pytest.raises(InputError, match=r"no class 'cups'.*`prompts`.*did you mean 'cup'"):
        adapter(image, {"cups": 1})


def test_a_zero_shot_detector_by_name_answers_each_prompt(tiny, device, image):
    adapter = detectors.Transformers(device, tiny("owlv2"))
    rig(adapter.model, pred_boxes=lambda boxes: 0 * boxes + boxes.new_tensor([0.5, 0.25, 0.1, 0.2]))
    turns = iter([2.0, -2.0])
    rig(adapter.model, logits=lambda logits: torch.full_like(logits, next(turns)))
    first, second = adapter(image, {"cup": 1, "can": 1})
    assert first[0].box == pytest.approx((288, 96, 352, 224))  # it pads the image to a square
    assert [first[0].score, second[0].score] == pytest.approx([0.8808, 0.1192], abs=1e-4)


def test_a_model_of_the_other_kind_is_refused(tiny, device):
    with pytest.raises(InputError, match="'depth_anything'; expected an object detector"):
        detectors.Transformers(device, tiny("metric"))
    with pytest.raises(InputError, match="'yolos'; expected a depth model"):
        depth.Transformers(device, tiny("yolos"))
