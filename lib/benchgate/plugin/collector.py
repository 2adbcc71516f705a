"""Hooks of the controller, the one process that writes results, reports and the baseline."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from benchgate.gate.baseline import update_baseline
from benchgate.io import documents
from benchgate.model.errors import BenchgateError
from benchgate.model.records import CaseRecord, Results
from benchgate.plugin.assembly import assemble, merged
from benchgate.plugin.run import Run, VanishedCase
from benchgate.report import append_markdown, terminal_report, write_reports

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


class Collector:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._records: dict[str, CaseRecord] = {}
        self._reported: set[str] = set()
        self._results: Results | None = None
        self._remarks: list[str] = []
        self._errors: list[str] = []

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["benchgate_scratch"] = str(self._run.scratch)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "benchgate"):
            key, text = report.benchgate
            self._add(key, CaseRecord.model_validate_json(text))
            self._reported.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = session.config.option
        if option.collectonly or option.setuponly:
            return
        self._account_for_silent_cases()
        if not self._records:
            return
        results = self._results = assemble(self._records, self._run)
        self._attempt(lambda: self._write(results))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            self._attempt(lambda: append_markdown(results, Path(summary)))
        if self._run.policy.updating and session.exitstatus in _COMPLETE:
            self._attempt(self._update_baseline)
        elif self._run.policy.updating:
            self._remarks.append("The run did not finish, so the baseline is unchanged.")
        unearned = any(record.outcome in ("failed", "error") for record in self._records.values())
        if session.exitstatus == pytest.ExitCode.OK and (unearned or self._errors):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._results is not None:
            terminalreporter.section("benchgate")
            for line in (*terminal_report(self._results).splitlines(), *self._remarks):
                terminalreporter.write_line(line)
        for error in self._errors:
            terminalreporter.write_line(f"ERROR: {error}", red=True)

    def _add(self, key: str, record: CaseRecord) -> None:
        self._records[key] = merged(self._records[key], record) if key in self._records else record

    def _account_for_silent_cases(self) -> None:
        selected: dict[str, str] = {}
        for path in self._run.scratch.glob("selected-*.json"):
            selected |= json.loads(path.read_bytes())
        for nodeid in sorted(selected.keys() - self._reported):
            reason = "did not finish: its process crashed or the run was stopped"
            self._add(selected[nodeid], CaseRecord(outcome="error", reason=reason))

    def _attempt(self, step: Callable[[], None]) -> None:
        try:
            step()
        except BenchgateError as error:
            self._errors.append(str(error))

    def _write(self, results: Results) -> None:
        documents.save(self._run.out / "results.json", results)
        write_reports(results, self._run.out)
        self._remarks.append(f"Results and reports: {self._run.shown(self._run.out)}")

    def _update_baseline(self) -> None:
        accepted = {
            key: record
            for key, record in self._records.items()
            if record.metrics and record.outcome not in ("error", "skipped")
        }
        vanished = {case.key for case in self._run.cases if isinstance(case, VanishedCase)}
        dropped = vanished & self._records.keys()
        if accepted or dropped:
            update_baseline(self._run.baseline_path, accepted, dropped)
        path = self._run.shown(self._run.baseline_path)
        self._remarks.append(f"Accepted {len(accepted)} of {len(self._records)} cases into {path}")
