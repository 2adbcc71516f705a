"""The rules that a case is judged by, from its track, its entry and the entries it must beat."""

from typing import Any

from benchgate.gate.recording import case_record
from benchgate.gate.result import Rivals, Rules
from benchgate.model.entry import Gate
from benchgate.model.errors import BenchgateError
from benchgate.model.measurement import Measurement
from benchgate.model.records import Scores
from benchgate.model.track import Case
from benchgate.plugin.run import Run
from benchgate.plugin.steps import measure
from benchgate.suite.reader import BrokenCase
from benchgate.tracks import TRACKS


def rules_of(run: Run, case: Case[Any], measurement: Measurement) -> Rules:
    track, entry = TRACKS[case.track], case.entry
    gates: dict[str, Gate] = dict(entry.gates)
    untouched, defaults = track.default_gates(track.entry.model_construct()), set()
    for name, default in track.default_gates(entry).items():
        own = gates.get(name)
        if own is None or not own.limits:
            kept = own.model_dump(exclude_none=True) if own else {}
            # Nobody asked for this limit, so a row that can meet none is shown without failing.
            if measurement.ineligible and "beats" not in kept:
                kept["known_miss"] = "shown for reference"
            gates[name] = default.model_copy(update=kept)
            defaults |= {name} if default == untouched.get(name) else set()
    for name, tolerance in measurement.held.items():
        gate = gates.get(name, Gate(tolerance=tolerance))
        gates[name] = (
            gate.model_copy(update={"tolerance": tolerance}) if gate.tolerance is None else gate
        )
    beaten = {gate.beats for gate in gates.values() if gate.beats}
    return Rules(
        gates,
        track.headline,
        track.tolerance,
        guards=track.guards,
        defaults=defaults,
        repeatable=entry.repeatable,
        rivals={name: _rivals(run, case, name, measurement.truth) for name in beaten},
    )


def _rivals(run: Run, case: Case[Any], name: str, truth: str) -> Rivals:
    """The entry's case with the same key, or else all of its cases on the same ground truth."""
    prefix = f"{case.track}/{name}"
    if broken := [c for c in run.cases if isinstance(c, BrokenCase) and c.key == prefix]:
        return {prefix: broken[0].reason}
    all_cases = [c for c in run.cases if isinstance(c, Case) and f"{c.track}/{c.name}" == prefix]
    twins = [c for c in all_cases if c.parts == case.parts]
    alike = [c for c in all_cases if c.parts[-1:] == case.parts[-1:]]
    rivals = {c.key: _scores(measure(run, c)) for c in twins or alike or all_cases}
    same = {key: s for key, s in rivals.items() if isinstance(s, str) or s.truth == truth}
    return same or rivals


def _scores(measured: Measurement | BenchgateError) -> Scores | str:
    if isinstance(measured, BenchgateError):
        return str(measured)
    return measured.faults[0] if measured.faults else case_record(measured)
