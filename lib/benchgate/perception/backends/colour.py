"""The `hsv` detector: the largest patch of the colour that the prompt names."""

import re

import numpy as np

from benchgate.model.arrays import Bools
from benchgate.model.errors import bad_input
from benchgate.perception.data import Detection, Rgb

# A band's centre and half-width in degrees, for saturation from 0.5 and value from 0.25.
_HUES = {
    "red": (0, 20),
    "orange": (30, 10),
    "yellow": (55, 15),
    "green": (120, 45),
    "cyan": (180, 15),
    "blue": (238, 20),
    "purple": (278, 20),
    "magenta": (318, 20),
}
# Lowest and highest 8-bit value.
_NEUTRALS = {"black": (0, 50), "grey": (64, 216), "gray": (64, 216), "white": (217, 255)}


def colours_in(prompt: str) -> list[str]:
    """The colours that a prompt names, in order."""
    return [word for word in re.findall(r"[a-z]+", prompt.lower()) if word in _HUES | _NEUTRALS]


def colour_mask(image: Rgb, colour: str) -> Bools:
    """The pixels (H, W) of an RGB image that have a named colour."""
    if colour in _NEUTRALS:
        darkest, lightest = _NEUTRALS[colour]
        value = image.max(axis=2)
        pale = value - image.min(axis=2) <= np.maximum(0.15 * value, 20)
        neutral: Bools = pale & (value >= darkest) & (value <= lightest)
        return neutral
    centre_deg, half_width_deg = _HUES[colour]
    # Most of an image is too pale or too dark, which whole numbers tell cheaply.
    planes = np.ascontiguousarray(image.transpose(2, 0, 1))
    brightest = planes.max(axis=0)
    candidates = np.flatnonzero((brightest >= 64) & (planes.min(axis=0) <= brightest // 2))
    red, green, blue = image.reshape(-1, 3)[candidates].T.astype(np.float32)
    value = np.maximum(np.maximum(red, green), blue)
    chroma = value - np.minimum(np.minimum(red, green), blue)
    sectors = [green - blue, blue - red + 2 * chroma, red - green + 4 * chroma]
    turn = np.select([value == red, value == green, value == blue], sectors)
    off_deg = np.abs((60 * turn / chroma - centre_deg + 180) % 360 - 180)
    mask = np.zeros(image.shape[:2], dtype=bool)
    mask.flat[candidates] = off_deg <= half_width_deg
    return mask


def detect_patches(image: Rgb, prompt: str, count: int = 1) -> list[Detection]:
    """The `count` largest patches. A lone one gains nearby pieces that an occluder cut off."""
    from scipy import ndimage

    if not (colours := colours_in(prompt)):
        expected = f"one of {', '.join(_HUES | _NEUTRALS)}"
        raise bad_input(f"prompt {prompt!r}", "no colour for hsv", expected)
    mask = colour_mask(image, colours[0])
    patches, _ = ndimage.label(mask, structure=np.ones((3, 3)))
    largest = 1 + np.argsort(-np.bincount(patches[mask])[1:], kind="stable")
    if count > 1 or len(largest) < 2:
        return [*filter(None, (Detection.of_mask(patches == patch) for patch in largest[:count]))]
    rows, columns = ndimage.find_objects(patches, largest[0])[-1]
    reach = max(rows.stop - rows.start, columns.stop - columns.start) // 2
    outside = mask.copy()
    outside[tuple(slice(max(s.start - reach, 0), s.stop + reach) for s in (rows, columns))] = False
    return [*filter(None, [Detection.of_mask(mask & ~np.isin(patches, patches[outside]))])]
