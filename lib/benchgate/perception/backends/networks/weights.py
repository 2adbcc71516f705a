"""Finding a network's weights on disk, or downloading them. Nothing here imports torch."""

import os
from importlib.util import find_spec
from pathlib import Path

from benchgate.model.errors import UnavailableError, bad_input
from benchgate.perception.backends.registry import WEIGHTS, Weights

METRIC3D_COMMIT = "eb5b6fac0dc155e4e52f576e304fbf11655ff339"
METRIC3D_VARIANTS = ("vit_small", "vit_large", "vit_giant2")


def find_weights(network: str, source: str | None, allow_download: bool) -> str:
    """The folder that holds a network, or for Metric3D its checkpoint.

    `source` is an absolute path or a name on the Hugging Face hub. Without `allow_download` this
    makes no request.
    """
    known = WEIGHTS[network]
    source = source or known.default
    if not source:
        raise bad_input(f"models.{network}", "nothing", "a name on the hub, or a folder")
    is_folder = Path(source).is_absolute()
    if missing := [package for package in known.packages if find_spec(package) is None]:
        weights = "" if is_folder else f", then {_how_to_fetch(network, source)}"
        raise UnavailableError(f"{network} needs {', '.join(missing)}: {known.install}{weights}")
    if is_folder:
        if lacking := _lacking(Path(source), known):
            raise bad_input(source, f"no {lacking}", f"a folder with the {network} model")
        return str(_checkpoint_in(Path(source))) if network == "metric3dv2" else source
    if network == "metric3dv2":
        return _metric3d_by_name(source, allow_download)
    config = _cached(source, "config.json")
    if config and not _lacking(config.parent, known):
        return str(config.parent)
    folder = _download(network, source, ["*.json", "*.txt", "*.safetensors"], allow_download)
    if lacking := _lacking(folder, known):
        raise bad_input(source, f"no {lacking}", f"a {network} model")
    return str(folder)


def metric3d_code() -> Path:
    """Where torch.hub keeps the pinned commit."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")) / "torch"
    home = Path(os.environ.get("TORCH_HOME", cache)).expanduser()
    return home / "hub" / f"yvanyin_metric3d_{METRIC3D_COMMIT}"


def _metric3d_by_name(name: str, allow_download: bool) -> str:
    variant = name.removeprefix("metric3d_")
    if variant not in METRIC3D_VARIANTS:
        names = ", ".join(f"metric3d_{known}" for known in METRIC3D_VARIANTS)
        raise bad_input("models.metric3dv2", repr(name), f"a folder or one of {names}")
    hub, file = "JUGGHM/Metric3D", f"metric_depth_{variant}_800k.pth"
    checkpoint = _cached(hub, file) or _download("metric3dv2", hub, [file], allow_download) / file
    if not (allow_download or metric3d_code().is_dir()):
        raise UnavailableError("the code of metric3dv2 is not on disk: pass --bg-download")
    return str(checkpoint)


def _checkpoint_in(folder: Path) -> Path:
    files = sorted(file for file in folder.glob("*.pth") if not file.name.startswith("."))
    if len(files) != 1 or not any(variant in files[0].name for variant in METRIC3D_VARIANTS):
        expected = f"one .pth file with one of {', '.join(METRIC3D_VARIANTS)} in its name"
        raise bad_input(folder, ", ".join(file.name for file in files), expected)
    return files[0]


def _lacking(folder: Path, network: Weights) -> str:
    return ", ".join(pattern for pattern in network.files if not any(folder.glob(pattern)))


def _cached(name: str, file: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(name, file)
    return Path(found) if isinstance(found, str) else None


def _how_to_fetch(network: str, name: str) -> str:
    gated = WEIGHTS[network].gated and name == WEIGHTS[network].default
    licence = f"accept the licence at huggingface.co/{name}, set HF_TOKEN and " if gated else ""
    return f"{licence}pass --bg-download to fetch {name}"


def _download(network: str, name: str, patterns: list[str], allowed: bool) -> Path:
    if not allowed:
        advice = f"{_how_to_fetch(network, name)}, or give models.{network} a folder"
        raise UnavailableError(f"the weights {name} are not on disk: {advice}")
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=patterns))
    except Exception as error:  # the hub's errors, its HTTP client's and the disk's
        cause = type(error.__cause__ or error).__name__
        raise UnavailableError(
            f"{name} could not be downloaded ({cause}). Check the connection and, "
            "for a gated model, accept its licence on the hub and set HF_TOKEN"
        ) from None
