"""Hooks of a process that runs tests: turning cases into tests, and tests into records."""

import json
import os
from collections.abc import Generator

import pytest

from benchgate.gate.result import Result
from benchgate.io.files import write_atomic
from benchgate.model.errors import BenchgateError
from benchgate.model.records import CaseRecord, Outcome
from benchgate.model.track import Case
from benchgate.plugin.measuring import RESULT, keyword
from benchgate.plugin.run import AnyCase, Run, VanishedCase
from benchgate.tracks import TRACKS


class CaseHooks:
    def __init__(self, run: Run) -> None:
        self._run = run

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        tracks = [track for track in TRACKS if f"{track}_case" in metafunc.fixturenames]
        if len(tracks) > 1:
            pytest.fail(
                f"{metafunc.definition.name} uses the fixtures of two tracks", pytrace=False
            )
        for track in tracks:
            cases = [
                pytest.param(case, id=case.key, marks=getattr(pytest.mark, track))
                for case in self._run.cases
                if case.key.startswith(f"{track}/")
            ]
            metafunc.parametrize(f"{track}_case", cases or [None], indirect=True)

    @pytest.hookimpl(wrapper=True)
    def pytest_pycollect_makeitem(self) -> Generator[None, object, object]:
        """A track that the suite does not use has no test, rather than a skipped one."""
        made = yield
        return [i for i in made if None not in _parameters(i)] if isinstance(made, list) else made

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        for item in items:
            if case := _case_of(item):
                item.extra_keyword_matches.add(keyword(case.key))

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """Leave the selection for the controller, which must notice a case that never reports."""
        selected = {item.nodeid: case.key for item in session.items if (case := _case_of(item))}
        write_atomic(self._run.scratch / f"selected-{os.getpid()}.json", json.dumps(selected))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Enforce the gates even if the test did not assert them."""
        failure = None
        try:
            yield
        except BenchgateError as error:
            if RESULT not in item.stash:
                raise
            failure = str(error)
        if result := item.stash.get(RESULT, None):
            if failure is None and not result.metrics:
                failure = f"{result.key} recorded no metric"
            if failure or result.missed_thresholds or result.regressions:
                pytest.fail(failure or result.explain(), pytrace=False)
            if result.known_misses:
                pytest.xfail("; ".join(result.known_misses))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        result, case = item.stash.get(RESULT, None), _case_of(item)
        subject = result or case
        if subject is None or (report.passed and report.when != "call"):
            return report
        outcome, reason = _outcome(report, call, result)
        if outcome == "skipped" and self._run.policy.strict and not isinstance(case, VanishedCase):
            outcome, reason = "failed", f"skipped, which --bg-strict forbids: {reason}"
            report.outcome, report.longrepr = "failed", reason
        record = result.case_record if result else CaseRecord(outcome=outcome)
        record.outcome, record.reason = outcome, reason
        record.synthetic = isinstance(case, Case) and case.entry.synthetic
        if report.when != "teardown":
            item.user_properties += [(name, m.value) for name, m in sorted(record.metrics.items())]
        # Text, because xdist cannot send numpy's types and may then still exit with status 0.
        report.benchgate = [subject.key, record.model_dump_json()]  # type: ignore[attr-defined]
        return report


def _parameters(item: pytest.Item) -> list[AnyCase | None]:
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    return [parameters[f"{track}_case"] for track in TRACKS if f"{track}_case" in parameters]


def _case_of(item: pytest.Item) -> AnyCase | None:
    return next(iter(_parameters(item)), None)


def _outcome(
    report: pytest.TestReport, call: pytest.CallInfo[None], result: Result | None
) -> tuple[Outcome, str | None]:
    if report.passed:
        return "passed", None
    if hasattr(report, "wasxfail"):
        return "known_miss", report.wasxfail.removeprefix("reason: ")
    if isinstance(report.longrepr, tuple):
        return "skipped", report.longrepr[2].removeprefix("Skipped: ")
    error = call.excinfo.value if call.excinfo else report.longreprtext
    own = isinstance(error, pytest.fail.Exception | str)
    message = str(error) if own else f"{type(error).__name__}: {error}"
    if report.when != "call" or not (own or isinstance(error, AssertionError)):
        return "error", message
    gated = result is not None and (result.missed_thresholds or result.regressions)
    return "failed", result.explain() if result and gated else message
