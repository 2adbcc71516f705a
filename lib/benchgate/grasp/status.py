"""How a simulated grasp ended."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

Statuses = NDArray[np.uint8]


class Status(IntEnum):
    """Codes 0 to 6 are GPNet-simulator's, which never produces 4. Code 7 is grasp-evaluator's."""

    SUCCESS = 0
    COLLISION_WITH_GROUND = 1
    COLLISION_WITH_OBJECT = 2
    OBJECT_UNTOUCHED = 3
    INCORRECT_CONTACT = 4
    OBJECT_FALLEN = 5
    TIME_OUT = 6
    NOT_SIMULATED = 7
    SIMULATOR_CRASHED = 8

    @property
    def label(self) -> str:
        """The name in words, such as "object fallen"."""
        return self.name.lower().replace("_", " ")


def count_statuses(statuses: Statuses) -> dict[str, int]:
    """The number of grasps by label, for the statuses that occur."""
    counts = np.bincount(statuses).tolist()
    return {Status(code).label: count for code, count in enumerate(counts) if count}
