"""What the fixtures call: load a case's data, score it and judge it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import pytest

from benchgate.gate.result import Result
from benchgate.gate.terms import Terms
from benchgate.model.errors import BenchgateError, InputError, UnavailableError, bad_input
from benchgate.model.figures import Picture
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case
from benchgate.plugin.rivals import rivals_of
from benchgate.plugin.run import RUN, VanishedCase
from benchgate.plugin.steps import all_seeds, context_for, run_step
from benchgate.runtime.context import Context
from benchgate.suite.reader import BrokenCase
from benchgate.tracks import TRACKS

T = TypeVar("T")


@dataclass
class State:
    """What one test has got so far. `loaded` holds the values of the track's own steps."""

    loaded: list[Any] = field(default_factory=list)
    context: Context | None = None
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
        pytest.fail(f"{case.key} is in the baseline, but {case.why}", pytrace=False)
    assert isinstance(case, Case)
    return case


def once(request: pytest.FixtureRequest, step: Callable[..., T], case: Case[Any], *data: Any) -> T:
    """Run one of a track's steps. Bad input is the test's error, and a missing extra its skip."""
    run, state = request.config.stash[RUN], request.node.stash[STATE]
    loaded, state.context = state.loaded, state.context or context_for(run, case)
    # A test that overrides a data fixture, or is run again, does not get another test's value.
    as_loaded = all(any(given is value for value in loaded) for given in data)
    version = getattr(request.node, "execution_count", 1) if as_loaded else None
    if case.by_seed and not as_loaded:
        pytest.fail("a test's own data fixture would replace the first seed alone", pytrace=False)
    value = run_step(run, state.context, step, case, data, version)
    if isinstance(value, UnavailableError):
        pytest.skip(str(value))
    if isinstance(value, BenchgateError):
        pytest.fail(str(value), pytrace=False)
    loaded += [value] if as_loaded else []
    return value


def judged(request: pytest.FixtureRequest, case: Case[Any], *data: Any) -> Result:
    """Score the loaded data by the track's last step, and apply the case's gates."""
    run, track = request.config.stash[RUN], TRACKS[case.track]
    measurement: Measurement = once(request, track.steps[-1], case, *data)
    if case.by_seed:
        measurement = once(request, all_seeds, case, measurement)
    terms = Terms.of_entry(track, case.entry, measurement)
    beaten = {gate.beats for gate in terms.gates.values() if gate.beats}
    rivals = {name: rivals_of(run, case, name, measurement.truth) for name in beaten}
    result = _attach(case.key, measurement, replace(terms, rivals=rivals), request)
    if faults := [*track.faults(measurement)]:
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
    return _attach(
        f"custom/{name}", Measurement(Items("item", ids), {}, truth=""), Terms(), request
    )


def _attach(
    key: str, measurement: Measurement, terms: Terms, request: pytest.FixtureRequest
) -> Result:
    run, state = request.config.stash[RUN], request.node.stash[STATE]
    result = Result(
        key,
        measurement,
        terms,
        baseline=run.baseline.get(key),
        policy=run.policy,
        accept_command=run.accept_command(key),
        test=f"{request.path.name}::{request.node.nodeid.partition('::')[2]}",
    )
    state.result, state.draw = result, measurement.draw
    return result


def rescored(request: pytest.FixtureRequest, case: Case[Any], keys: Mapping[str, object]) -> Result:
    """A case measured with other keys in its entry. It is neither gated nor reported."""
    track = TRACKS[case.track]
    cases = track.cases(case.name, case.entry.filled(keys))
    other = next((one for one in cases if one.parts == case.parts), cases[0])
    measurement = track.measure(other, request.config.stash[RUN].context)
    if faults := track.faults(measurement):
        raise InputError(faults[0])
    return Result(other.key, measurement)
