"""Forecasting methods that benchgate runs itself. A method sees the observed steps only."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from benchgate.model.errors import InputError, suggest
from benchgate.runtime.callables import is_reference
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


def known_method(method: str) -> str:
    if method not in BUILT_IN and not is_reference(method):
        hint = suggest(method, BUILT_IN)
        raise InputError(f"{method!r} is neither built in nor package.module:callable; {hint}")
    return method


@contextmanager
def forecaster(method: Method, own: Own, timeout_s: float) -> Iterator[Forecaster]:
    """A method, ready to be asked. One named `package.module:callable` gets its own process.

    That process holds no future positions, and its crash or hang costs one case.
    """
    if not isinstance(method, str):
        with users.globally_seeded(own.seed):
            yield partial(users.ask, method, getattr(method, "__name__", "the method"), own.options)
    elif method in FORECASTERS:
        yield FORECASTERS[method]
    else:
        with Worker() as worker:
            yield partial(users.ask_apart, worker, method, own, timeout_s)
