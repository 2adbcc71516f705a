"""Every built-in detector and depth backend. Nothing here imports a network's packages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Weights:
    """`default` is a name on the hub, and each pattern in `files` matches in a complete copy.

    The hub gives `gated` weights only to those who have accepted their licence.
    """

    default: str
    packages: tuple[str, ...] = ("torch", "torchvision", "transformers")
    install: str = "pip install '.[models]' in benchgate's checkout"
    files: tuple[str, ...] = ("config.json", "*.safetensors", "*processor_config.json")
    gated: bool = False


@dataclass(frozen=True)
class Method:
    """A network's `adapter` is `module:Class` in `networks/`, built from a device and `weights`.

    `priors` are what the method is told of the scene, and `masks` says that a detector gives one.
    `focal` is what a depth network makes of a known focal length.
    """

    adapter: str | None = None
    weights: Mapping[str, Weights] = field(default_factory=dict)
    priors: tuple[str, ...] = ()
    masks: bool = True
    min_score: float | None = None
    focal: Literal["unused", "used", "needed"] = "unused"


_OWLVIT = {"owlvit": Weights("google/owlvit-base-patch32")}
_SAM = {"sam": Weights("facebook/sam-vit-base")}
_ANYTHING = Weights("depth-anything/Depth-Anything-V2-Metric-Indoor-Small-hf")
_UNIDEPTH = Weights(
    "lpiccinelli/unidepth-v2-vitl14",
    ("torch", "unidepth"),
    "pip install git+https://github.com/lpiccinelli-eth/UniDepth",
    ("config.json", "model.safetensors"),
)
_METRIC3D = Weights(
    "metric3d_vit_large",
    ("torch", "torchvision", "huggingface_hub", "mmengine", "timm"),
    "pip install '.[models]' mmengine timm in benchgate's checkout",
    ("hubconf.py", "*.pth"),
)

DETECTORS = {
    "hsv": Method(priors=("colour",)),
    "truth": Method(priors=("true pixel",), masks=False),
    "recorded": Method(),
    "owlvit": Method("detectors:OwlVit", _OWLVIT, masks=False),
    "owlvit_sam": Method("detectors:OwlVitSam", _OWLVIT | _SAM),
    "sam3": Method("detectors:Sam3", {"sam3": Weights("facebook/sam3", gated=True)}, min_score=0.3),
}
DEPTH_NETWORKS = {
    "depthpro": Method("depth:DepthPro", {"depthpro": Weights("apple/DepthPro-hf")}, focal="used"),
    "unidepthv2": Method("depth:UniDepthV2", {"unidepthv2": _UNIDEPTH}, focal="used"),
    "metric3dv2": Method("depth:Metric3DV2", {"metric3dv2": _METRIC3D}, focal="needed"),
    "depthanything": Method("depth:DepthAnything", {"depthanything": _ANYTHING}),
}
GEOMETRIC = ("plane", "silhouette", "triangulation")
UNDISTORTED_NETWORK = (
    "the network is not told of the lens, and sees the images as they are distorted"
)
WEIGHTS = {k: w for m in (DETECTORS | DEPTH_NETWORKS).values() for k, w in m.weights.items()}


def method(name: str) -> Method:
    """What is known of a detector or backend. Of a user's callable, nothing."""
    return (DETECTORS | DEPTH_NETWORKS).get(name, Method())
