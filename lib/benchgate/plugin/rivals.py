"""Measuring the cases that a gate's `beats` names."""

from typing import Any

from benchgate.gate.recording import case_record
from benchgate.gate.terms import Rivals
from benchgate.model.errors import BenchgateError
from benchgate.model.records import Scores
from benchgate.model.track import Case
from benchgate.plugin.run import Run
from benchgate.plugin.steps import measure
from benchgate.suite.reader import BrokenCase
from benchgate.tracks import TRACKS


def rivals_of(run: Run, case: Case[Any], name: str, truth: str) -> Rivals:
    """The entry's case with the same key, or else all of its cases on the same ground truth."""
    prefix = f"{case.track}/{name}"
    if broken := [c for c in run.cases if isinstance(c, BrokenCase) and c.key == prefix]:
        return {prefix: broken[0].reason}
    all_cases = [c for c in run.cases if isinstance(c, Case) and f"{c.track}/{c.name}" == prefix]
    twins = [c for c in all_cases if c.parts == case.parts]
    alike = [c for c in all_cases if c.parts[-1:] == case.parts[-1:]]
    rivals = {c.key: _scores(run, c) for c in twins or alike or all_cases}
    same = {key: s for key, s in rivals.items() if isinstance(s, str) or s.truth == truth}
    return same or rivals


def _scores(run: Run, case: Case[Any]) -> Scores | str:
    measured = measure(run, case)
    if isinstance(measured, BenchgateError):
        return str(measured)
    faults = TRACKS[case.track].faults(measured)
    return faults[0] if faults else case_record(measured)
