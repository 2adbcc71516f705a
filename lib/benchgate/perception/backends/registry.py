"""Every built-in detector and depth backend. Nothing here imports a network's packages."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple


@dataclass(frozen=True)
class Weights:
    """A network's weights: their `default` name on the hub, if any, and the packages that run them.

    A complete copy matches each of `files`. `gated` weights need their licence to be accepted.
    """

    default: str
    packages: tuple[str, ...] = ("torch", "torchvision", "transformers")
    install: str = "pip install '.[models]' in benchgate's checkout"
    files: tuple[str, ...] = ("config.json", "*.safetensors", "*processor_config.json")
    gated: bool = False


@dataclass(frozen=True)
class Method:
    """A detector or a depth network.

    A network's `adapter` is a class in `networks/detectors.py` or `networks/depth.py`, built from a
    device and its `weights`.
    `priors` are what the method is told of the scene, and `masks` says that a detector gives one.
    `focal` is what a depth network makes of a known focal length.
    """

    adapter: str | None = None
    weights: Mapping[str, Weights] = field(default_factory=dict)
    priors: tuple[str, ...] = ()
    masks: bool = True
    min_score: float | None = None
    focal: Literal["unused", "used", "needed"] = "unused"
    is_saved: bool = False  # its answers are read from a file
    is_truth: bool = False  # its answers are the labels


class Uses(NamedTuple):
    """What a depth backend works from. `keys` are the suite keys that not every backend takes."""

    keys: tuple[str, ...] = ()
    detector: bool = True
    maps: bool = False
    shape: bool = False  # the declared shape, which it fits
    plane: bool = False  # the height of the object's centre
    outline: bool = False  # the mask of an upright object
    views: bool = False  # every camera of a frame

    @property
    def geometry(self) -> bool:
        """Whether it places the object from the detection and the world alone, with no map."""
        return self.detector and not self.maps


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
    "pip install '.[models]' mmengine in benchgate's checkout",
    ("hubconf.py", "*.pth"),
)
_BY_NAME = Method("Transformers", {"transformers": Weights("")}, masks=False)

DETECTORS = {
    "hsv": Method(priors=("colour",)),
    "truth": Method(priors=("true pixel",), masks=False, is_truth=True),
    "recorded": Method(is_saved=True),
    "owlvit": Method("OwlVit", _OWLVIT, masks=False),
    "owlvit_sam": Method("OwlVitSam", _OWLVIT | _SAM),
    "sam3": Method("Sam3", {"sam3": Weights("facebook/sam3", gated=True)}, min_score=0.3),
    "transformers": _BY_NAME,
}
DEPTH_NETWORKS = {
    "depthpro": Method("DepthPro", {"depthpro": Weights("apple/DepthPro-hf")}, focal="used"),
    "unidepthv2": Method("UniDepthV2", {"unidepthv2": _UNIDEPTH}, focal="used"),
    "metric3dv2": Method("Metric3DV2", {"metric3dv2": _METRIC3D}, focal="needed"),
    "depthanything": Method("DepthAnything", {"depthanything": _ANYTHING}),
    "transformers": _BY_NAME,
}
BACKENDS = {
    **dict.fromkeys(DEPTH_NETWORKS, Uses(("python",), maps=True, shape=True)),
    "transformers": Uses(("python", "depth_kind"), maps=True, shape=True),
    "recorded": Uses(("maps", "map_unit_m", "depth_kind"), maps=True, shape=True),
    "positions": Uses(("positions",), detector=False),
    "plane": Uses(("plane_z_m",), plane=True),
    "silhouette": Uses(("plane_z_m",), shape=True, outline=True),
    "triangulation": Uses(views=True),
}
# With a built-in backend the detector gets `options`, and so needs no `detector_options`.
CALLABLE_USES = Uses(("python", "depth_kind", "detector_options"), maps=True, shape=True)
BACKEND_KEYS = {key for uses in (*BACKENDS.values(), CALLABLE_USES) for key in uses.keys}
WEIGHTS = {k: w for m in (DETECTORS | DEPTH_NETWORKS).values() for k, w in m.weights.items()}


def method(name: str) -> Method:
    """What is known of a detector or a depth network. Of a user's callable, nothing."""
    return (DETECTORS | DEPTH_NETWORKS).get(name, Method())
