"""Hooks of the controller, the one process that writes results, reports and the baseline."""

import json
import os
import shlex
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import pytest

from benchgate.model.errors import BenchgateError
from benchgate.model.records import CaseRecord, Results
from benchgate.plugin.assembly import assemble, merged
from benchgate.plugin.run import Run
from benchgate.plugin.stale import remove_earlier_reports
from benchgate.plugin.updating import accept
from benchgate.report import append_markdown, terminal_report, write_reports

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


class Collector:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._by_test: dict[str, list[tuple[str, CaseRecord]]] = {}
        self._results: Results | None = None
        self._remarks: list[str] = []
        self._errors: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Keep a user's random.py in the current folder from breaking a worker as it starts."""
        os.environ.setdefault("PYTHONSAFEPATH", "benchgate")

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["benchgate_scratch"] = str(self._run.scratch)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self.pytest_collection_finish()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_finish(self) -> None:
        """A suite from a configuration file may not be what this run is about, until now."""
        if self._collected()[0]:
            remove_earlier_reports(self._run.config, self._run.config.option)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if str(report.outcome) == "rerun":
            self._by_test.pop(report.nodeid, None)
        elif hasattr(report, "benchgate"):
            key, text = report.benchgate
            record = CaseRecord.model_validate_json(text)
            self._by_test.setdefault(report.nodeid, []).append((key, record))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = session.config.option
        if option.collectonly or option.setuponly:
            return
        selected, suite_is_used = self._collected()
        finished = session.exitstatus in _COMPLETE
        if records := self._records(selected):
            self._publish(records, finished)
        elif session.exitstatus == pytest.ExitCode.INTERRUPTED:
            remove_earlier_reports(session.config, option)
        unearned = any(record.outcome in ("failed", "error") for record in records.values())
        if session.exitstatus == pytest.ExitCode.OK and (unearned or self._errors):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if option.bg_suite and not suite_is_used:
            self._errors.append(self._how_to_run())
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
        elif option.bg_suite and not records:
            self._remarks.append("benchgate: no case was scored, so no gate was checked.")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._results is not None:
            terminalreporter.section("benchgate")
            terminalreporter.write_line(terminal_report(self._results))
        for remark in self._remarks:
            terminalreporter.write_line(remark)
        for error in self._errors:
            terminalreporter.write_line(f"ERROR: {error}", red=True)

    def _collected(self) -> tuple[dict[str, str], bool]:
        """Each selected test's case, and whether any test uses the suite. All workers agree."""
        for path in self._run.scratch.glob("collected-*.json"):
            content = json.loads(path.read_bytes())
            return content["selected"], content["suite_is_used"]
        return {}, False

    def _records(self, selected: dict[str, str]) -> dict[str, CaseRecord]:
        reason = "did not finish: its process crashed or the run was stopped"
        silent = {
            test: [(key, CaseRecord(outcome="error", reason=reason))]
            for test, key in selected.items()
        }
        by_case: dict[str, list[CaseRecord]] = {}
        for _, reports in sorted((silent | self._by_test).items()):
            for key, record in reports:
                by_case.setdefault(key, []).append(record)
        return {key: reduce(merged, records) for key, records in by_case.items()}

    def _publish(self, records: dict[str, CaseRecord], finished: bool) -> None:
        results = self._results = assemble(records, self._run)
        if self._run.policy.updating and finished:
            self._attempt(lambda: self._remarks.extend(accept(self._run, records)))
        elif self._run.policy.updating:
            self._remarks.append("The run did not finish, so the baseline is unchanged.")
        self._attempt(lambda: self._write(results))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            self._attempt(lambda: append_markdown(results, Path(summary)))

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except BenchgateError as error:
            self._errors.append(str(error))

    def _write(self, results: Results) -> None:
        write_reports(results, self._run.out, with_results=True)
        self._remarks.append(f"Results and reports: {self._run.shown(self._run.out)}")

    def _how_to_run(self) -> str:
        suite = self._run.shown(self._run.suite_path)
        if not self._run.cases:
            return f"{suite} defines no case"
        return (
            f"no case of {suite} was collected, so none was checked. "
            f"Run it with: benchgate run {shlex.quote(suite)}"
        )
