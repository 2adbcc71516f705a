"""What the adapters share: the device, strict loading and resizing."""

from typing import Any

import torch

from benchgate.model.errors import InputError, bad_input


def pick_device(wanted: str) -> Any:
    present = {
        "cuda": torch.cuda.device_count(),
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    device = torch.device(next(k for k in present if present[k]) if wanted == "auto" else wanted)
    if (device.index or 0) >= present[device.type]:
        raise InputError(f"device {wanted!r} is not available to torch {torch.__version__}")
    return device


def full_precision() -> None:
    """Keep to float32 on CUDA. TF32 and half precision have steps of a millimetre at a metre."""
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    # A network may turn autocast on in its own code, as UniDepth does with a decorator.
    enable = torch.set_autocast_enabled
    torch.set_autocast_enabled = lambda *device_and_flag: enable(*device_and_flag[:-1], False)


def with_vocabulary(processor: Any, folder: str) -> Any:
    """The processor, refused if its tokenizer loaded with no words, as one without files does."""
    tokenizer = processor.tokenizer
    if not set(tokenizer.get_vocab()) - set(tokenizer.all_special_tokens):
        raise bad_input(folder, "no tokenizer", "tokenizer.json, or vocab.json and merges.txt")
    return processor


def pretrained(architecture: Any, folder: str, device: Any) -> Any:
    """A transformers model in float32, with every parameter loaded."""
    model, report = architecture.from_pretrained(
        folder,
        dtype=torch.float32,
        use_safetensors=True,
        local_files_only=True,
        output_loading_info=True,
    )
    refuse_missing(sorted(report["missing_keys"]), folder)
    return model.to(device).eval()


def auto_model(folder: str, device: Any, noun: str, *architectures: Any) -> Any:
    """The model in a folder, by the first of transformers' Auto classes that has its kind."""
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
    for architecture in architectures:
        if type(config) in architecture._model_mapping:
            return pretrained(architecture, folder, device)
    raise bad_input(folder, f"a model of the type {config.model_type!r}", noun)


def refuse_missing(parameters: list[str], where: str) -> None:
    """Refuse a checkpoint that lacks parameters, which the libraries would fill at random."""
    if parameters:
        found = f"no weights for {len(parameters)} parameters, such as {parameters[0]}"
        raise bad_input(where, found, "a complete checkpoint of this architecture")


def resize(values: Any, shape: tuple[int, ...], mode: str = "bilinear") -> Any:
    """Resize the last two axes of a tensor (..., H, W), keeping pixel centres aligned."""
    batch = values.float().reshape(1, -1, *values.shape[-2:])
    resized = torch.nn.functional.interpolate(batch, shape, mode=mode, align_corners=False)
    return resized.reshape(*values.shape[:-2], *shape)
