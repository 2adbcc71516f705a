"""Hooks of the controller, the one process that writes results, reports and the baseline."""

import os
import shlex
from collections.abc import Callable, Generator
from functools import reduce
from pathlib import Path
from typing import Any

import pytest

from benchgate.gate.accepting import accept
from benchgate.gate.judging import conclude
from benchgate.gate.questions import Ending
from benchgate.io.files import shown
from benchgate.model.errors import BenchgateError
from benchgate.model.records import CaseRecord, Results
from benchgate.plugin.collection import Collected
from benchgate.plugin.provenance import provenance
from benchgate.plugin.run import Run, VanishedCase
from benchgate.plugin.stale import remove_earlier_reports
from benchgate.report import append_markdown, terminal_report, write_reports
from benchgate.report.assembly import assemble, merged
from benchgate.tracks import TRACKS

_COMPLETE = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)


class Collector:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._by_test: dict[str, list[tuple[str, CaseRecord]]] = {}
        self._other_failures: set[str] = set()
        self._explained: set[str] = set()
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
        """Remove the last run's reports, now that a configuration file's suite is in use."""
        if Collected.read(self._run.scratch).selected:
            remove_earlier_reports(self._run.config, self._run.config.option)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if str(report.outcome) == "rerun":
            self._by_test.pop(report.nodeid, None)
        elif hasattr(report, "benchgate"):
            key, text = report.benchgate
            record = CaseRecord.model_validate_json(text)
            self._by_test.setdefault(report.nodeid, []).append((key, record))
            if report.failed and getattr(report, "benchgate_explains", False):
                self._explained.add(report.nodeid)
        elif report.failed:
            self._other_failures.add(report.nodeid)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self._other_failures.add(report.nodeid)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        option = session.config.option
        if option.collectonly or option.setuponly:
            return
        selected, unasked, suite_is_used = Collected.read(self._run.scratch)
        is_a_shard = bool(self._run.shard) and suite_is_used
        if is_a_shard and session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED:
            session.exitstatus = pytest.ExitCode.OK
        records = self._records(selected, unasked if suite_is_used or not option.bg_suite else [])
        if records or is_a_shard:
            self._publish(records, selected, session.exitstatus in _COMPLETE)
        elif session.exitstatus == pytest.ExitCode.INTERRUPTED:
            remove_earlier_reports(session.config, option)
        unearned = any(record.outcome in ("failed", "error") for record in records.values())
        if session.exitstatus == pytest.ExitCode.OK and (unearned or self._errors):
            session.exitstatus = pytest.ExitCode.TESTS_FAILED
        if option.bg_suite and not suite_is_used:
            self._errors.append(self._how_to_run())
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR
        elif option.bg_suite and not (records or is_a_shard):
            self._remarks.append("benchgate: no case was scored, so no gate was checked.")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        """Print the tables last, and keep pytest from repeating the failures that they explain."""
        option, stats = self._run.config.option, terminalreporter.stats
        kept = {name: stats[name] for name in ("failed", "error") if name in stats}
        if self._results and option.verbose <= 0 and option.reportchars == "fE":
            for name, reports in kept.items():
                stats[name] = [
                    r for r in reports if getattr(r, "nodeid", "") not in self._explained
                ]
        try:
            yield
        finally:
            stats.update(kept)
        if self._results is not None:
            terminalreporter.section("benchgate")
            terminalreporter.write_line(terminal_report(self._results, verbose=option.verbose > 0))
        for remark in self._remarks:
            terminalreporter.write_line(remark)
        for error in self._errors:
            terminalreporter.write_line(f"ERROR: {error}", red=True)

    def _records(self, selected: dict[str, str], unasked: list[str]) -> dict[str, CaseRecord]:
        """Each case's record. One that should have reported and did not is an error."""
        lost = "did not finish: its process crashed or the run was stopped"
        silent = {test: [self._error(key, Ending(error=lost))] for test, key in selected.items()}
        untested = (
            "no test asks for it, which --bg-strict forbids; `benchgate run` tests every case"
        )
        silent |= {key: [self._error(key, Ending(not_run=untested))] for key in unasked}
        by_case: dict[str, list[CaseRecord]] = {}
        for _, reports in sorted((silent | self._by_test).items()):
            for key, record in reports:
                by_case.setdefault(key, []).append(record)
        return {key: reduce(merged, records) for key, records in by_case.items()}

    def _error(self, key: str, ending: Ending) -> tuple[str, CaseRecord]:
        record = CaseRecord(outcome="error", entry=self._run.entry_of(key))
        conclude(key, record, [], ending, "")
        return key, record

    def _publish(
        self, records: dict[str, CaseRecord], selected: dict[str, str], finished: bool
    ) -> None:
        run = self._run
        facts = provenance(run) | ({} if finished else {"interrupted": True})
        others = sorted(self._other_failures - selected.keys())
        results = self._results = assemble(records, run.defined, facts, others)
        if run.policy.updating and finished:
            vanished = (case.key for case in run.cases if isinstance(case, VanishedCase))
            gone = [key for key in vanished if key in selected.values()]
            self._attempt(
                lambda: self._remarks.extend(accept(run.baseline_path, records, gone, TRACKS))
            )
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
        self._remarks.append(f"Results and reports: {shown(self._run.out / 'report.html')}")

    def _how_to_run(self) -> str:
        suite = self._run.suite_name
        if not self._run.cases:
            return f"{suite} defines no case"
        return (
            f"no case of {suite} was collected, so none was checked. "
            f"Run it with: benchgate run {shlex.quote(suite)}"
        )
