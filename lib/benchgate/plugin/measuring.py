"""What the fixtures call: load a case's data, score it and judge it."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pytest

from benchgate.bundled import bundled_benchmarks
from benchgate.gate.result import Result
from benchgate.model.errors import BenchgateError, UnavailableError, bad_input
from benchgate.model.figures import Picture
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case
from benchgate.plugin.collection import keyword
from benchgate.plugin.rules import rules_of
from benchgate.plugin.run import RUN, VanishedCase
from benchgate.plugin.steps import run_step
from benchgate.suite.reader import BrokenCase
from benchgate.tracks import TRACKS

T = TypeVar("T")


@dataclass
class State:
    """What one test has got so far. `loaded` holds the values of the track's own steps."""

    loaded: list[Any] = field(default_factory=list)
    result: Result | None = None
    draw: Callable[[Sequence[str]], Sequence[Picture]] | None = None


STATE = pytest.StashKey[State]()


def requested_case(request: pytest.FixtureRequest) -> Case[Any]:
    """The case that this test was parametrized with, unless it is one that cannot run."""
    case, run = request.param, request.config.stash[RUN]
    if isinstance(case, BrokenCase):
        pytest.fail(case.reason, pytrace=False)
    if isinstance(case, VanishedCase):
        if run.policy.updating:
            pytest.skip(f"{case.why}, so it leaves the baseline")
        pytest.fail(
            f"{case.key} is in the baseline, but {case.why}\n"
            f"to accept the change: {accept_command(request.node, case.key)}",
            pytrace=False,
        )
    assert isinstance(case, Case)
    return case


def once(request: pytest.FixtureRequest, step: Callable[..., T], case: Case[Any], *data: Any) -> T:
    """One of a track's steps. Bad input is the test's error, and a missing extra its skip."""
    loaded = request.node.stash[STATE].loaded
    # A test that overrides a data fixture, or is run again, does not get another test's value.
    as_loaded = all(any(given is value for value in loaded) for given in data)
    version = getattr(request.node, "execution_count", 1) if as_loaded else None
    value = run_step(request.config.stash[RUN], step, case, data, version)
    if isinstance(value, UnavailableError):
        pytest.skip(str(value))
    if isinstance(value, BenchgateError):
        pytest.fail(str(value), pytrace=False)
    loaded += [value] if as_loaded else []
    return value


def judged(request: pytest.FixtureRequest, case: Case[Any], *data: Any) -> Result:
    """Score the loaded data by the track's last step, and apply the case's gates."""
    measurement: Measurement = once(request, TRACKS[case.track].steps[-1], case, *data)
    result = _attach(case.key, measurement, request)
    result.judge(rules_of(request.config.stash[RUN], case, measurement))
    faults = [*measurement.faults] or _no_answer(measurement, result.headline)
    if faults:
        more = [f"and {len(faults) - 5} more"] if len(faults) > 5 else []
        pytest.fail("\n".join(faults[:5] + more), pytrace=False)
    return result


def start_custom(name: str, items: Sequence[object], request: pytest.FixtureRequest) -> Result:
    """An empty case, `custom/<name>`, for a user's test to record metrics in."""
    ids = [str(item) for item in items]
    if request.node.stash[STATE].result:
        raise bad_input(request.node.name, "a second case", "one case for each test")
    if len(set(ids)) != len(ids):
        raise bad_input(f"custom/{name}", "an item listed twice", "distinct ids")
    return _attach(f"custom/{name}", Measurement(Items("item", ids), {}, truth=""), request)


def accept_command(item: pytest.Item, key: str) -> str:
    run = item.config.stash[RUN]
    suite = run.shown(run.suite_path)
    if item.path.resolve().parent == bundled_benchmarks():
        words = ["benchgate", "run", suite, "-k", keyword(key)]
    else:
        test = item.nodeid.partition("::")[2]
        words = ["pytest", f"{run.shown(item.path)}::{test}", f"--bg-suite={suite}"]
    if run.config.option.bg_baseline:
        words.append(f"--bg-baseline={run.shown(run.baseline_path)}")
    return shlex.join([*words, "--bg-update-baseline"])


def _attach(key: str, measurement: Measurement, request: pytest.FixtureRequest) -> Result:
    run, state = request.config.stash[RUN], request.node.stash[STATE]
    result = Result(
        key,
        measurement,
        baseline=run.baseline.get(key),
        policy=run.policy,
        accept_command=accept_command(request.node, key),
        test=f"{request.path.name}::{request.node.nodeid.partition('::')[2]}",
    )
    state.result, state.draw = result, measurement.draw
    return result


def _no_answer(measurement: Measurement, headline: str) -> list[str]:
    metric = measurement.metrics.get(headline)
    if metric is None or metric.values is None or np.isfinite(metric.values).any():
        return []
    return [f"no {measurement.items.noun} got an answer, so there is nothing to score"]
