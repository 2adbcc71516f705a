"""Depth networks. Each takes RGB (H, W, 3) and gives metres (H, W) along the optical axis.

One that can only give inverse depth up to scale and shift says so with `relative`. The camera is
None where the entry has none.
"""

import functools
import importlib.util
import math
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from benchgate.model.errors import bad_input
from benchgate.perception.backends.networks.loading import (
    auto_model,
    pretrained,
    refuse_missing,
    resize,
)
from benchgate.perception.backends.networks.weights import (
    METRIC3D_COMMIT,
    METRIC3D_VARIANTS,
    metric3d_code,
)
from benchgate.perception.geometry.camera import Camera


class DepthPro:
    def __init__(self, device: Any, folder: str) -> None:
        import transformers

        self.processor = transformers.DepthProImageProcessor.from_pretrained(folder)
        self.model = pretrained(transformers.DepthProForDepthEstimation, folder, device)
        self.folder = folder

    def __call__(self, image: NDArray[np.uint8], camera: Camera | None) -> Any:
        if camera is None and self.model.fov_model is None:
            raise bad_input(self.folder, "no head for the focal length", "a `camera` in the entry")
        self.model.use_fov_model = camera is None  # a third encoder, which guesses the focal length
        inputs = self.processor(images=_channels_first(image), return_tensors="pt")
        outputs = self.model(**inputs.to(self.model.device))
        if camera is None:
            width_over_f = 2 * torch.tan(torch.deg2rad(outputs.field_of_view[0]) / 2)
        else:
            width_over_f = camera.width / camera.fx
        inverse = resize(outputs.predicted_depth[0] * width_over_f, image.shape[:2])
        return 1 / inverse.clamp(1e-4, 1e4)


class DepthAnything:
    """Depth Anything V2, metric or relative. It cannot be told a focal length."""

    def __init__(self, device: Any, folder: str) -> None:
        import transformers

        self.processor = transformers.AutoImageProcessor.from_pretrained(folder)
        self.model = pretrained(transformers.DepthAnythingForDepthEstimation, folder, device)
        self.relative = self.model.config.depth_estimation_type == "relative"

    def __call__(self, image: NDArray[np.uint8], camera: Camera | None) -> Any:
        inputs = self.processor(images=_channels_first(image), return_tensors="pt")
        output = self.model(**inputs.to(self.model.device)).predicted_depth[0]
        return resize(output, image.shape[:2], "bicubic")


class Transformers:
    """Any of transformers' depth models, with its own post-processing and no camera."""

    def __init__(self, device: Any, folder: str) -> None:
        import transformers

        architecture = transformers.AutoModelForDepthEstimation
        self.model = auto_model(folder, device, "a depth model", architecture)
        self.processor = transformers.AutoImageProcessor.from_pretrained(folder)
        config = self.model.config
        head = getattr(config, "depth_estimation_type", None)
        self.relative = head == "relative" or config.model_type == "dpt"  # which is MiDaS

    def __call__(self, image: NDArray[np.uint8], camera: Camera | None) -> Any:
        inputs = self.processor(images=_channels_first(image), return_tensors="pt")
        outputs = self.model(**inputs.to(self.model.device))
        # The sizes have another keyword in ZoeDepth's processor.
        (result,) = self.processor.post_process_depth_estimation(outputs, [image.shape[:2]])
        return result["predicted_depth"]


class UniDepthV2:
    def __init__(self, device: Any, folder: str) -> None:
        from safetensors.torch import load_model
        from unidepth.models import UniDepthV2

        model = UniDepthV2.from_pretrained(folder)
        # Its own loader is not strict, so load again to learn what the checkpoint lacks.
        missing, _ = load_model(model, Path(folder) / "model.safetensors", strict=False)
        refuse_missing([name for name in sorted(missing) if "mask_token" not in name], folder)
        self.model = model.to(device).eval()
        self.model.resolution_level = 9

    def __call__(self, image: NDArray[np.uint8], camera: Camera | None) -> Any:
        intrinsics = None
        if camera is not None:  # infer() rescales the matrix in place, so each frame needs its own
            matrix = [[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]]
            intrinsics = torch.tensor(matrix, dtype=torch.float32)
        return self.model.infer(_channels_first(image), intrinsics)["depth"][0, 0]


class Metric3DV2:
    _HEIGHT, _WIDTH = 616, 1064
    _CANONICAL_FOCAL_PX = 1000.0
    _MEAN, _DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)

    def __init__(self, device: Any, checkpoint: str) -> None:
        model = _build_metric3d(Path(checkpoint))
        weights = torch.load(checkpoint, map_location="cpu", weights_only=True)["model_state_dict"]
        missing = model.load_state_dict(weights, strict=False).missing_keys
        # The mask token is for training. The giant encoder hands on its blocks' own outputs, so it
        # never applies its last norm; the smaller ones do.
        unused = ["depth_model.encoder.mask_token"]
        if getattr(getattr(model.depth_model, "encoder", None), "multi_output", False):
            unused += ["depth_model.encoder.norm.weight", "depth_model.encoder.norm.bias"]
        refuse_missing([name for name in missing if name not in unused], checkpoint)
        decoder = model.depth_model.decoder
        decoder.get_bins = functools.partial(_depth_bins, decoder, device)  # its own assumes CUDA
        self.model, self.device = model.to(device).eval(), device

    def __call__(self, image: NDArray[np.uint8], camera: Camera) -> Any:
        scale = min(self._HEIGHT / camera.height, self._WIDTH / camera.width)
        height, width = int(camera.height * scale), int(camera.width * scale)
        top, left = (self._HEIGHT - height) // 2, (self._WIDTH - width) // 2
        mean, deviation = torch.tensor([self._MEAN, self._DEVIATION])[..., None, None]
        padded = torch.zeros(1, 3, self._HEIGHT, self._WIDTH)  # the mean colour, once normalised
        content = np.s_[..., top : top + height, left : left + width]
        padded[content] = (resize(_channels_first(image), (height, width)) - mean) / deviation
        canonical = self.model.inference({"input": padded.to(self.device)})[0][0, 0]
        depth_m = resize(canonical[content], camera.shape) * camera.fx * scale
        return (depth_m / self._CANONICAL_FOCAL_PX).clamp(0, 300)


def _build_metric3d(checkpoint: Path) -> Any:
    """Metric3D's model, from the code beside the checkpoint or else the pinned commit."""
    if "mmcv" not in sys.modules and importlib.util.find_spec("mmcv") is None:
        # Metric3D imports this one name for its logs. mmcv itself takes a compiler to install.
        utils = types.ModuleType("mmcv.utils")
        vars(utils)["collect_env"] = dict
        sys.modules.update({"mmcv": types.ModuleType("mmcv"), "mmcv.utils": utils})
    entry = next(f"metric3d_{name}" for name in METRIC3D_VARIANTS if name in checkpoint.name)
    for code in (checkpoint.parent, metric3d_code()):
        if (code / "hubconf.py").exists():
            return torch.hub.load(str(code), entry, source="local", pretrain=False)
    repository = f"yvanyin/metric3d:{METRIC3D_COMMIT}"
    return torch.hub.load(repository, entry, trust_repo=True, skip_validation=True, pretrain=False)


def _depth_bins(decoder: Any, device: Any, count: int) -> Any:
    ends = math.log(decoder.min_val), math.log(decoder.max_val)
    return torch.linspace(*ends, count, device=device).exp()


def _channels_first(image: NDArray[np.uint8]) -> Any:
    return torch.from_numpy(image).permute(2, 0, 1)
