"""Forecasting methods that benchgate runs itself. A method sees the observed steps only."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from benchgate.runtime.worker import Worker
from benchgate.trajectory.methods import users
from benchgate.trajectory.methods.constant_velocity import constant_velocity, with_noise
from benchgate.trajectory.methods.query import Forecaster, Own

GROUND_TRUTH = "ground_truth"
FORECASTERS = {"constant_velocity": constant_velocity, "constant_velocity_sampled": with_noise}
# The weight of the joint loss beside the marginal one.
LEARNED = {"learned_marginal": 0.0, "learned_joint": 1.0}
BUILT_IN = (*FORECASTERS, *LEARNED, GROUND_TRUTH)

Method = str | Callable[..., Any]


@contextmanager
def forecaster(method: Method, own: Own, timeout_s: float) -> Iterator[Forecaster]:
    """A method named as `package.module:callable` runs in a process of its own.

    That process holds no future positions, and its crash or hang costs one case.
    """
    if not isinstance(method, str):
        yield partial(users.ask, method, getattr(method, "__name__", "the method"), own.options)
    elif method in FORECASTERS:
        yield FORECASTERS[method]
    else:
        with Worker() as worker:
            yield partial(users.ask_apart, worker, method, own, timeout_s)
