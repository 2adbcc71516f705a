"""A scene or a padded batch of scenes, as a model and its data loader hold them."""

import warnings
from typing import Any

import numpy as np

from benchgate.model.arrays import Floats, as_array
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import Scenes, check_size
from benchgate.trajectory.formats import arrays
from benchgate.trajectory.formats.arrays import arranged, as_positions, as_probabilities, without


def aligned(samples: Any, truth: Any, mask: Any, axes: str | None) -> tuple[Any, Any, Any, str]:
    """Views of arrays or tensors as (B, K, N, T, 2), (B, N, T, 2) and (B, N, T or 1), and `axes`.

    The truth has the samples' axes but K. The mask has the truth's, or those but T.
    """
    if axes is None:
        axes = "B" * (truth.ndim > 3) + "K" * (samples.ndim != truth.ndim) + "NT"
    true_axes = without(arrays.known_axes(axes, "BKNT"), "K")
    forecasts = arranged(samples, axes, "BKNT", "samples")
    future = arranged(truth, true_axes, "BNT", "truth")
    if 0 in forecasts.shape or (forecasts.shape[0], *forecasts.shape[2:]) != tuple(future.shape):
        found = f"the shape {tuple(samples.shape)} beside a truth of {tuple(truth.shape)}"
        raise bad_input("samples", found, f'the order "{axes}", or `axes` to declare another')
    if mask is not None:
        given = tuple(mask.shape)
        mask_axes = true_axes if mask.ndim >= len(true_axes) else without(true_axes, "T")
        mask = arranged(mask, mask_axes, "BNT", "mask", points=False)
        if given != tuple(truth.shape[true_axes.index(letter)] for letter in mask_axes):
            expected = f"a flag for each agent, or each step, of a truth of {tuple(truth.shape)}"
            raise bad_input("mask", f"the shape {given}", expected)
    return forecasts, future, mask, axes


def read_padded(
    samples: Any, truth: Any, mask: Any = None, probabilities: Any = None, axes: str | None = None
) -> Scenes:
    """A batch as `Scenes`, without the agents and scenes that have no step to score."""
    samples, truth = as_array(samples, "samples"), as_array(truth, "truth")
    if axes is None and mask is None and truth.ndim < 4:
        shape = arrays.as_paths(truth, "truth").shape
        arrays.as_samples(
            samples, shape[0], shape[1], "samples"
        )  # names the shape that is expected
    mask = None if mask is None else arrays.as_mask(mask, "mask")
    forecasts, future, valid, order = aligned(samples, truth, mask, axes)
    _, count, slots, steps, _ = forecasts.shape
    check_size("samples", count, slots, steps)
    if axes is None and count == slots > 1:
        _warn(f'samples are read in the order "{order}", but K = N = {count}; declare `axes`')
    if valid is None:
        zeros = ~(future.any(axis=(2, 3)) | forecasts.any(axis=(1, 3, 4)))
        if zeros.any() and not zeros.all():
            _warn(f"{zeros.sum()} agent(s) are all zeros and are scored; give `mask` for padding")
    valid = np.broadcast_to(True if valid is None else valid, future.shape[:3])
    present = valid.any(axis=2)
    scene, slot = np.nonzero(present)
    valid, forecasts, future = valid[present], forecasts.swapaxes(0, 1)[:, present], future[present]
    if not valid.all():
        forecasts, future = arrays.filled(forecasts, valid), arrays.filled(future, valid)
    if probabilities is not None:
        by_agent = _by_agent(as_array(probabilities, "probabilities"), order, present.shape, count)
        probabilities = as_probabilities(by_agent[present], "probabilities")
    numbers, sizes = np.unique(scene, return_counts=True)
    return Scenes(
        [str(number) for number in numbers],
        sizes,
        slot,
        as_positions(forecasts, "samples"),
        as_positions(future, "truth"),
        mask=None if valid.all() else valid,
        probabilities=probabilities,
    )


def scene_probabilities(value: Any, axes: str | None, samples: Floats, where: str) -> Floats:
    """One scene's (N, K) probabilities, given as (K,) or with the samples' axes but T."""
    count, agents = samples.shape[:2]
    by_agent = _by_agent(as_array(value, where), axes or "KNT", (1, agents), count)
    return as_probabilities(by_agent[0], where)


def _by_agent(array: Any, axes: str, agents: tuple[int, ...], count: int) -> Any:
    """(B, N, K) probabilities, given with the samples' axes but T, or but N and T."""
    own = without(axes, "T" if array.ndim >= len(axes) - 1 else "NT")
    by_agent = arranged(array, own, "BNK", "probabilities", points=False)
    if by_agent.shape != (agents[0], agents[1] if "N" in own else 1, count):
        expected = f"one for each of the {count} samples, of each scene or of each agent"
        raise bad_input("probabilities", f"the shape {array.shape}", expected)
    return np.broadcast_to(by_agent, (*agents, count))


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)
