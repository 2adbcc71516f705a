"""What the fixtures do: measure a case and judge it."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import pytest

from benchgate.bundled import bundled_benchmarks
from benchgate.gate.result import Result
from benchgate.model.entry import Gate
from benchgate.model.errors import BenchgateError, UnavailableError, bad_input
from benchgate.model.measurement import Items, Measurement
from benchgate.model.track import Case, Track
from benchgate.plugin.run import RUN, Run, VanishedCase
from benchgate.suite.reader import BrokenCase
from benchgate.tracks import TRACKS

T = TypeVar("T")

RESULT = pytest.StashKey[Result]()


def keyword(key: str) -> str:
    """A word that selects exactly this case with `-k`, whatever characters its name has."""
    return "[" + re.sub(r"[^\w:+./-]", "_", key) + "]"


def requested_case(request: pytest.FixtureRequest) -> Case[Any]:
    """The case that this test was parametrized with, unless it is one that cannot run."""
    case, run = request.param, request.config.stash[RUN]
    if isinstance(case, BrokenCase):
        pytest.fail(case.reason, pytrace=False)
    if isinstance(case, VanishedCase):
        if run.policy.updating:
            pytest.skip("its files are gone, so it was removed from the baseline")
        pytest.fail(
            f"{case.key} is in the baseline, but its files are gone\n"
            f"to accept the change: {_accept_command(run, request, case.key)}",
            pytrace=False,
        )
    assert isinstance(case, Case)
    return case


def once(request: pytest.FixtureRequest, step: Callable[..., T], case: Case[Any], *data: Any) -> T:
    """One of a track's steps. Bad input is the test's error, and a missing extra its skip."""
    run = request.config.stash[RUN]
    labelled = replace(run.context, progress=replace(run.context.progress, prefix=f"{case.key}: "))
    try:
        return step(case, labelled, *data)
    except BenchgateError as error:
        failure = error  # raised outside the handler, so that pytest shows no chain of causes
    if isinstance(failure, UnavailableError):
        pytest.skip(str(failure))
    pytest.fail(str(failure), pytrace=False)


def judged(request: pytest.FixtureRequest, case: Case[Any], *data: Any) -> Result:
    """Score the loaded data by the track's last step, and apply the case's gates."""
    track = TRACKS[case.track]
    measurement: Measurement = once(request, track.steps[-1], case, *data)
    if measurement.draw:
        measurement = replace(measurement, pictures=measurement.draw(()))
    result = _attach(case.key, measurement, request)
    result.case_record.synthetic = case.entry.synthetic
    result.judge(_gates(track, case, measurement), track.headline, track.tolerance)
    if measurement.faults:
        more = len(measurement.faults) - 5
        shown = [*measurement.faults[:5], *([f"and {more} more"] if more > 0 else [])]
        pytest.fail("\n".join(shown), pytrace=False)
    return result


def start_custom(name: str, items: Sequence[object], request: pytest.FixtureRequest) -> Result:
    """An empty case, `custom/<name>`, for a user's test to record metrics in."""
    ids = [str(item) for item in items]
    if RESULT in request.node.stash:
        raise bad_input(request.node.name, "a second case", "one case for each test")
    if len(set(ids)) != len(ids):
        raise bad_input(f"custom/{name}", "an item listed twice", "distinct ids")
    return _attach(f"custom/{name}", Measurement(Items("item", ids), {}, truth=""), request)


def _attach(key: str, measurement: Measurement, request: pytest.FixtureRequest) -> Result:
    run = request.config.stash[RUN]
    result = request.node.stash[RESULT] = Result(
        key,
        measurement,
        baseline=run.baseline.get(key),
        policy=run.policy,
        accept_command=_accept_command(run, request, key),
    )
    return result


def _gates(track: Track[Any], case: Case[Any], measurement: Measurement) -> dict[str, Gate]:
    """The entry's gates, with the track's default limit where the entry sets none on a metric."""
    gates: dict[str, Gate] = dict(case.entry.gates)
    for name, default in track.default_gates(case.entry).items():
        own = gates.get(name)
        if own is None or (own.min is None and own.max is None):
            # Nobody asked for this limit, so a row that can meet none is shown without failing.
            excuse = "shown for reference" if measurement.ineligible else None
            gates[name] = default.model_copy(
                update={"tolerance": own and own.tolerance, "known_miss": excuse}
            )
    return gates


def _accept_command(run: Run, request: pytest.FixtureRequest, key: str) -> str:
    suite = run.shown(run.suite_path)
    if request.path.resolve().parent == bundled_benchmarks():
        words = ["benchgate", "run", suite, "-k", keyword(key)]
    else:
        test = request.node.nodeid.partition("::")[2]
        words = ["pytest", f"{run.shown(request.path)}::{test}", f"--bg-suite={suite}"]
    if run.config.option.bg_baseline:
        words.append(f"--bg-baseline={run.shown(run.baseline_path)}")
    return shlex.join([*words, "--bg-update-baseline"])
