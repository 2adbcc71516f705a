"""Array types, and the conversion of whatever array a caller passes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchgate.model.errors import bad_input

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def as_array(value: Any, name: str) -> NDArray[Any]:
    """Numbers from an array, a list or a torch tensor on any device, in their own precision."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:
            value = value.float()  # numpy has no bfloat16
    try:
        array = np.asarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise bad_input(name, f"no regular array ({error})", "an array of numbers") from None
    if array.dtype.kind not in "biuf":
        raise bad_input(name, f"values of type {array.dtype}", "real numbers")
    return array
