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


def colour_in(prompt: str) -> str:
    """The first colour that a prompt names."""
    known = [*_HUES, *_NEUTRALS]
    for word in re.findall(r"[a-z]+", prompt.lower()):
        if word in known:
            return str(word)
    raise bad_input(f"prompt {prompt!r}", "no colour for hsv", f"one of {', '.join(known)}")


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


def detect_patches(image: Rgb, prompt: str, count: int) -> list[Detection]:
    """The `count` largest patches. Only a lone object can be told from its own pieces."""
    from scipy import ndimage

    if count == 1:
        return [*filter(None, [detect_colour(image, prompt)])]
    patches, _ = ndimage.label(colour_mask(image, colour_in(prompt)), structure=np.ones((3, 3)))
    largest = 1 + np.argsort(-np.bincount(patches.ravel())[1:], kind="stable")[:count]
    return [*filter(None, (Detection.of_mask(patches == patch) for patch in largest))]


def detect_colour(image: Rgb, prompt: str) -> Detection | None:
    """The largest patch, with the pieces near it that an occluder may have cut off."""
    from scipy import ndimage

    mask = colour_mask(image, colour_in(prompt))
    patches, count = ndimage.label(mask, structure=np.ones((3, 3)))
    if count > 1:
        largest = np.bincount(patches[mask]).argmax()
        rows, columns = ndimage.find_objects(patches, largest)[-1]
        reach = max(rows.stop - rows.start, columns.stop - columns.start) // 2
        near = tuple(slice(max(s.start - reach, 0), s.stop + reach) for s in (rows, columns))
        outside = np.ones_like(mask)
        outside[near] = False
        mask &= ~np.isin(patches, patches[mask & outside])
    return Detection.of_mask(mask)
