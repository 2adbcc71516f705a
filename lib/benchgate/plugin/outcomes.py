"""Hooks that turn a test's outcome into its case's record."""

from collections.abc import Generator
from dataclasses import replace

import pytest

from benchgate.bundled import bundled_benchmarks
from benchgate.gate.judging import conclude
from benchgate.gate.questions import Ending
from benchgate.gate.result import Result
from benchgate.gate.thresholds import items_to_blame
from benchgate.model.errors import BenchgateError
from benchgate.model.records import CaseRecord
from benchgate.model.track import Case
from benchgate.plugin.collection import scored_case_of
from benchgate.plugin.measuring import STATE, State
from benchgate.plugin.run import Run, VanishedCase

_DRAW_ALL_UP_TO = 8
_MOST_FAILURES_DRAWN = 20


class Outcomes:
    def __init__(self, run: Run) -> None:
        self._run = run

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        """Start afresh, also when pytest-rerunfailures runs the same item again."""
        item.stash[STATE] = State()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        """Explain a failed gate, and enforce one that the test did not assert."""
        state, failure = item.stash[STATE], None
        try:
            yield
        except AssertionError as error:
            if (result := state.result) and _is_red(result) and "failed\n" not in str(error):
                error.add_note(result.explain())
            raise
        except BenchgateError as error:
            if state.result is None:
                raise
            failure = str(error)
        if result := state.result:
            result.finish()
            if failure is None and not result.metrics:
                failure = f"{result.key} recorded no metric"
            if failure or _is_red(result):
                pytest.fail(failure or result.explain(), pytrace=False)
            if result.known_misses:
                pytest.xfail("; ".join(result.known_misses))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        state, case = item.stash.get(STATE, State()), scored_case_of(item)
        result = state.result
        subject = result or case
        if report.when == "teardown":
            item.stash[STATE] = State()  # or every case's data would stay in memory to the end
        if subject is None or (report.passed and report.when != "call"):
            return report
        key, ending = subject.key, _ending(report, call)
        if isinstance(case, VanishedCase):
            ending = Ending(gone=ending.error, skipped=ending.skipped)
        else:
            ending = replace(ending, strict=self._run.policy.strict)
        record = result.case_record if result else CaseRecord(outcome="error")
        findings = result.findings if result else []
        conclude(key, record, findings, ending, self._run.accept_command(key))
        if record.rule == "strict_skip":
            report.outcome = "failed"
        if report.failed and _is_explained(item, call, record):
            report.longrepr = record.reason
            # What a method printed may say why it crashed, and only pytest's report has that.
            report.benchgate_explains = record.outcome == "failed" or not report.sections  # type: ignore[attr-defined]
        record.entry = self._run.entry_of(key)
        record.synthetic = isinstance(case, Case) and case.entry.synthetic
        if (attempt := getattr(item, "execution_count", 1)) > 1:
            record.notes.append(f"this is attempt {attempt}; the earlier ones failed")
        if report.when != "teardown":
            self._draw(state, record)
            others = [pair for pair in item.user_properties if pair[0] not in record.metrics]
            item.user_properties[:] = others + [
                (n, m.value) for n, m in sorted(record.metrics.items())
            ]
        # Text, because xdist cannot send numpy's types and may then still exit with status 0.
        report.benchgate = [key, record.model_dump_json()]  # type: ignore[attr-defined]
        return report

    def _draw(self, state: State, record: CaseRecord) -> None:
        """Pictures cost more than most cases do, so draw only those that will be looked at."""
        if state.result is None or state.draw is None:
            return
        red = record.outcome in ("failed", "error")
        few = len(self._run.tests) <= _DRAW_ALL_UP_TO
        if few or (red and self._run.take_turn("pictures", _MOST_FAILURES_DRAWN)):
            try:
                record.pictures = list(state.draw(items_to_blame(record)))
            except Exception as error:  # a picture is never worth the run's results
                record.notes.append(f"its pictures could not be drawn: {error}")


def _is_explained(item: pytest.Item, call: pytest.CallInfo[None], record: CaseRecord) -> bool:
    """Whether the record's reason says all. A traceback into a user's own test says more."""
    error = call.excinfo.value if call.excinfo else None
    if isinstance(error, AssertionError):
        return record.rule != "assertion" and item.path.resolve().parent == bundled_benchmarks()
    return isinstance(error, pytest.fail.Exception | pytest.skip.Exception)


def _is_red(result: Result) -> bool:
    return bool(result.missed_thresholds or result.regressions)


def _ending(report: pytest.TestReport, call: pytest.CallInfo[None]) -> Ending:
    if report.passed:
        return Ending()
    if hasattr(report, "wasxfail") and report.when == "call":
        return Ending(expected_failure=report.wasxfail.removeprefix("reason: ") or "xfail")
    if isinstance(report.longrepr, tuple):
        return Ending(skipped=report.longrepr[2].removeprefix("Skipped: ") or "skipped")
    error = call.excinfo.value if call.excinfo else report.longreprtext
    own = isinstance(error, pytest.fail.Exception | str)
    message = (str(error) if own else f"{type(error).__name__}: {error}") or "failed"
    if report.when == "call" and (own or isinstance(error, AssertionError)):
        return Ending(assertion=message)
    return Ending(error=message)
