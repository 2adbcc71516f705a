"""Tiny networks with random weights, saved as the real ones are, and stand-ins for two packages."""

import os
import string

import numpy as np
import pytest

METRIC3D_HUBCONF = '''
import torch
from mmcv.utils import collect_env


class Decoder(torch.nn.Module):
    min_val, max_val = 0.1, 200.0

    def get_bins(self, count):
        raise RuntimeError("the real one asks for CUDA here")


class Model(torch.nn.Module):
    """Canonical depth is `bias` plus the normalised red channel."""

    def __init__(self):
        super().__init__()
        self.bias = torch.nn.Parameter(torch.tensor(float("nan")))
        self.depth_model = torch.nn.Module()
        self.depth_model.decoder = Decoder()

    def inference(self, data):
        self.seen, self.bins = data["input"], self.depth_model.decoder.get_bins(3)
        return self.bias + self.seen[:, :1], None, {}


def metric3d_vit_small(pretrain):
    assert not pretrain
    return Model()


def with_last_norm(multi_output):
    model = Model()
    encoder = model.depth_model.encoder = torch.nn.Module()
    encoder.norm, encoder.multi_output = torch.nn.LayerNorm(1), multi_output
    return model


metric3d_vit_large = lambda pretrain: with_last_norm(multi_output=False)
metric3d_vit_giant2 = lambda pretrain: with_last_norm(multi_output=True)
'''

UNIDEPTH_MODELS = '''
import torch


class UniDepthV2(torch.nn.Module):
    """Depth is the red channel times fy / 100,000. Like the real one, it rescales its matrix."""

    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor(1.0))

    @classmethod
    def from_pretrained(cls, folder):
        return cls()

    def infer(self, rgb, camera):
        assert (self.resolution_level, rgb.dtype) == (9, torch.uint8)
        if camera is None:
            return {"depth": rgb[None, :1] / 100}
        assert camera[:, 2].tolist() == [320, 240, 1]
        depth = self.gain * rgb[None, :1] * camera[1, 1] / 100_000
        camera *= 0.88
        return {"depth": depth, "radius": 1.1 * depth}
'''


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(scope="session")
def transformers(torch):
    return pytest.importorskip("transformers")


@pytest.fixture(scope="session")
def device(torch):
    """A GPU where there is one."""
    from benchgate.perception.backends.networks.loading import pick_device

    return pick_device("auto")


@pytest.fixture
def image():
    """Red rises from left to right, green from top to bottom, and blue is 0."""
    rows, columns = np.mgrid[:480, :640]
    return np.dstack([50 + columns // 4, rows // 2, 0 * rows]).astype(np.uint8)


@pytest.fixture(scope="session")
def tiny(torch, transformers, tmp_path_factory):
    """The folder of a tiny network, by name."""
    root, t = tmp_path_factory.mktemp("tiny"), transformers
    dino = {"hidden_size": 16, "num_attention_heads": 2}

    def depthpro():
        encoder = dino | {"model_type": "dinov2", "num_hidden_layers": 2}
        encoder |= {"image_size": 64, "patch_size": 16}
        config = t.DepthProConfig(
            **{f"{part}_model_config": dict(encoder) for part in ("image", "patch", "fov")},
            patch_size=64,
            fusion_hidden_size=16,
            intermediate_hook_ids=[1, 0],
            intermediate_feature_dims=[16, 16],
            scaled_images_feature_dims=[16, 16, 16],
            num_fov_head_layers=1,
            use_fov_model=True,
        )
        processor = t.DepthProImageProcessor(size={"height": 256, "width": 256})
        return t.DepthProForDepthEstimation(config), processor

    def depthanything(head):
        backbone = t.Dinov2Config(
            **dino,
            num_hidden_layers=4,
            image_size=518,
            patch_size=14,
            out_indices=[1, 2, 3, 4],
            reshape_hidden_states=False,
        )
        config = t.DepthAnythingConfig(
            backbone_config=backbone,
            reassemble_hidden_size=16,
            neck_hidden_sizes=[8] * 4,
            fusion_hidden_size=8,
            head_hidden_size=8,
            depth_estimation_type=head,
            max_depth=20 if head == "metric" else 1,
        )
        processor = t.DPTImageProcessor(
            size={"height": 518, "width": 518},
            keep_aspect_ratio=True,
            ensure_multiple_of=14,
            image_mean=[0.485, 0.456, 0.406],
            image_std=[0.229, 0.224, 0.225],
        )
        return t.DepthAnythingForDepthEstimation(config), processor

    def sam3():
        small = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
        layer = small | {"num_layers": 1}
        backbone = small | {"num_hidden_layers": 2, "image_size": 224, "pretrain_image_size": 224}
        backbone |= {"model_type": "sam3_vit_model"}
        backbone |= {"patch_size": 14, "window_size": 8, "global_attn_indexes": [1]}
        text = small | {"num_hidden_layers": 1, "vocab_size": 64, "max_position_embeddings": 32}
        config = t.Sam3Config(
            vision_config={"backbone_config": backbone, "fpn_hidden_size": 32},
            text_config=text | {"projection_dim": 32, "bos_token_id": 0, "eos_token_id": 1},
            geometry_encoder_config=dict(layer),
            detr_encoder_config=dict(layer),
            detr_decoder_config=layer | {"num_queries": 5},
            mask_decoder_config={"hidden_size": 32, "num_attention_heads": 2},
        )
        images = t.Sam3ImageProcessor(size={"height": 224, "width": 224})
        return t.Sam3Model(config), t.Sam3Processor(images, tokenizer())

    def yolos():
        config = t.YolosConfig(
            **dino,
            num_hidden_layers=1,
            intermediate_size=16,
            num_detection_tokens=6,
            id2label={0: "Dining_Table", 1: "cup"},
        )
        processor = t.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 128})
        return t.YolosForObjectDetection(config), processor

    def owlv2():
        small = dino | {"intermediate_size": 16, "num_hidden_layers": 1}
        vision = small | {"image_size": 64, "patch_size": 32}
        config = t.Owlv2Config(text_config=small, vision_config=vision, projection_dim=16)
        images = t.Owlv2ImageProcessor(size={"height": 64, "width": 64})
        return t.Owlv2ForObjectDetection(config), t.Owlv2Processor(images, tokenizer())

    def tokenizer():
        letters = string.ascii_lowercase
        words = ["<|startoftext|>", "<|endoftext|>", *letters, *(f"{x}</w>" for x in letters)]
        vocabulary = {word: n for n, word in enumerate(words)}
        return t.CLIPTokenizer(vocab=vocabulary, merges=[], model_max_length=16)

    makers = {
        "yolos": yolos,
        "owlv2": owlv2,
        "depthpro": depthpro,
        "metric": lambda: depthanything("metric"),
        "relative": lambda: depthanything("relative"),
        "sam3": sam3,
    }

    def tiny(name):
        if not (root / name).exists():
            torch.manual_seed(0)
            for part in makers[name]():
                part.save_pretrained(root / name)
        return str(root / name)

    return tiny


@pytest.fixture
def stand_ins(torch, tmp_path, monkeypatch):
    """Folders for UniDepthV2 and Metric3D, whose own code is on no package index."""
    files = {
        "packages/unidepth/__init__.py": "",
        "packages/unidepth/models.py": UNIDEPTH_MODELS,
        "packages/mmengine.py": "",
        "packages/timm.py": "",
        "unidepthv2/config.json": "{}",
        "metric3dv2/hubconf.py": METRIC3D_HUBCONF,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    save_file = pytest.importorskip("safetensors.torch").save_file
    save_file({"gain": torch.tensor(1.0)}, tmp_path / "unidepthv2/model.safetensors")
    checkpoint = tmp_path / "metric3dv2" / "metric_depth_vit_small_800k.pth"
    torch.save({"model_state_dict": {"bias": torch.tensor(3.0)}}, checkpoint)
    monkeypatch.syspath_prepend(tmp_path / "packages")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "packages"), prepend=os.pathsep)
    return {"unidepthv2": tmp_path / "unidepthv2", "metric3dv2": checkpoint}
