"""Arrays as callers and files give them: their axis order, masks and probabilities, checked."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.model.arrays import Bools, Floats, as_array
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import MAX_COORDINATE, check_size

AXES = {"B": "scenes", "K": "samples", "N": "agents", "T": "steps"}
# Probabilities that were rounded to two or three digits, or computed in half precision.
PROBABILITY_SLACK = 0.011
# Beyond this, float32 cannot hold a centimetre.
FLOAT32_REACH = 2.0**17
# Words that other code uses in the names of what changes the answer.
_SUSPECTS = {
    "mask": r".*masks?|(in)?valid(ity)?|avail.*|pad(ded|ding)?|visib.*|present|presence|ignored?",
    "probabilities": r"(log)?prob(a|s|ability|abilities)?|logits?|confs?|confidences?|scores?"
    r"|likelihoods?|weights?|pi",
    "transform": r"origins?|offsets?|scales?|rot|rotations?|transforms?|cent(er|re)s?",
}


def suspected_role(name: str) -> str | None:
    """The role "mask", "probabilities" or "transform", if a name suggests one for the future."""
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name[:80])]
    if {"obs", "observed", "past", "hist", "history"} & set(words):
        return None
    fitting = (r for r, text in _SUSPECTS.items() for word in words if re.fullmatch(text, word))
    return next(fitting, None)


def known_axes(axes: str, letters: str = "KNT") -> str:
    """Check an axis order such as "NKT". The last axis, x and y, has no letter."""
    if not (len(set(axes)) == len(axes) and {"N", "T"} <= set(axes) <= set(letters)):
        meanings = ", ".join(f"{letter} for {AXES[letter]}" for letter in letters)
        expected = f'an order like "NKT", with N and T: {meanings}. x and y come last, unnamed'
        raise bad_input("axes", repr(axes), expected)
    return axes


def without(axes: str, letters: str) -> str:
    return "".join(letter for letter in axes if letter not in letters)


def arranged(array: Any, axes: str, order: str, where: object, *, points: bool = True) -> Any:
    """A view of an array or tensor with its `axes` in `order`. An absent axis gets length 1."""
    if array.ndim != len(axes) + points or (points and array.shape[-1] != 2):
        expected = ", ".join([*(AXES[letter] for letter in axes), *["2"] * points])
        raise bad_input(where, f"the shape {tuple(array.shape)}", f"({expected})")
    for letter in without(order, axes):
        array, axes = array[None], letter + axes
    for place, letter in enumerate(order):
        array = array.swapaxes(place, axes.index(letter))
        axes = axes.translate({ord(letter): axes[place], ord(axes[place]): letter})
    return array


def as_mask(value: Any, where: object) -> Bools:
    array = as_array(value, str(where))
    if array.dtype != bool and not np.isin(array, (0, 1)).all():
        raise bad_input(where, "values other than 0 and 1", "true where a step is to be scored")
    return array.astype(bool)


def filled(paths: NDArray[Any], mask: Bools) -> NDArray[Any]:
    """(..., N, T, 2) paths with the padding, which may be NaN, replaced by a scored position."""
    steps = np.where(mask, np.arange(mask.shape[1]), mask.argmax(axis=1)[:, None])
    return paths[..., np.arange(len(mask))[:, None], np.maximum.accumulate(steps, axis=1), :]


def as_probabilities(value: Any, where: object) -> Floats:
    """(N, K) probabilities, each row of which sums to 1."""
    with np.errstate(invalid="ignore"):
        array = np.asarray(as_array(value, str(where)), dtype=np.float64)
        sound = (array >= 0).all(axis=1) & (np.abs(array.sum(axis=1) - 1) <= PROBABILITY_SLACK)
    if not sound.all():
        row = array[sound.argmin()]
        found = f"probabilities from {row.min():.4g} to {row.max():.4g} that sum to {row.sum():.6g}"
        raise bad_input(where, found, "none below 0 and a sum of 1; apply softmax to logits")
    return array


def as_positions(value: Any, where: object) -> Floats:
    """Finite float64 coordinates from an array, a list or a tensor."""
    with np.errstate(invalid="ignore"):  # damage can make a signalling NaN
        array = np.asarray(as_array(value, str(where)), dtype=np.float64)
    usable = np.abs(array) <= MAX_COORDINATE
    if not usable.all():
        index = tuple(np.argwhere(~usable)[0].tolist())
        expected = f"finite coordinates within ±{MAX_COORDINATE:g}"
        raise bad_input(where, f"{array[index]} at index {index}", expected)
    return array


def as_paths(value: Any, where: object) -> Floats:
    """Checked (N, T, 2) positions."""
    paths = as_positions(value, where)
    if paths.ndim != 3 or paths.shape[2] != 2 or not paths.size:
        raise bad_input(where, f"the shape {paths.shape}", "(agents, steps, 2)")
    check_size(where, 1, *paths.shape[:2])
    return paths


def as_samples(
    value: Any, agents: int, steps: int, where: object, axes: str | None = None
) -> Floats:
    """Checked (K, N, T, 2) forecasts, from that order or from `axes`. (N, T, 2) is one sample."""
    array = as_array(value, str(where))
    order = axes or ("NT" if array.ndim == 3 else "KNT")
    samples = arranged(array, order, "KNT", where)
    if samples.shape[1:3] != (agents, steps) or not samples.size:
        sizes = {"K": "samples", "N": str(agents), "T": str(steps)}
        shape = ", ".join(sizes[letter] for letter in axes or "KNT")
        names = ", ".join(AXES[letter] for letter in axes or "KNT")
        expected = f"({shape}, 2): {names}, then x and y; `axes` declares another order"
        raise bad_input(where, f"the shape {array.shape}", expected)
    check_size(where, *samples.shape[:3])
    return as_positions(samples, where)
