"""What a case is judged by: its gates, tolerances and guards, and the options of the run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from benchgate.model.entry import Entry, Gate
from benchgate.model.measurement import Measurement
from benchgate.model.records import CaseRecord, Scores
from benchgate.model.track import Track

DEFAULT_TOLERANCE = "2%"

Tolerance = float | str
Rivals = Mapping[str, Scores | str]
"""The cases of one entry by key: each one's scores, or why it has none."""


def absolute(tolerance: Tolerance, baseline: float | None) -> float:
    """A tolerance such as "2%" in the metric's own unit."""
    if isinstance(tolerance, str):
        return float(tolerance.removesuffix("%")) / 100 * abs(baseline or 0)
    return tolerance


@dataclass(frozen=True)
class Policy:
    """The options of a run that bear on verdicts. While `updating`, the baseline fails nothing."""

    strict: bool = False
    updating: bool = False
    tolerance_only: bool = False


@dataclass(frozen=True)
class Terms:
    """What one case is judged by.

    The metrics in `tolerances` are held to the baseline, and `guards` fail only if they collapse.
    `defaults` are the gates that a test's `limit` may replace. `rivals` holds the cases of each
    entry that a gate's `beats` names. `headlines` are the track's, with their default tolerance.
    """

    gates: Mapping[str, Gate] = field(default_factory=dict)
    tolerances: Mapping[str, Tolerance] = field(default_factory=dict)
    headlines: Mapping[str, Tolerance] = field(default_factory=dict)
    guards: Collection[str] = ()
    defaults: Collection[str] = ()
    repeatable: bool = False
    rivals: Mapping[str, Rivals] = field(default_factory=dict)

    @classmethod
    def of_entry(cls, track: Track[Any], entry: Entry, measurement: Measurement) -> Self:
        """From a suite entry. A limit never replaces a tolerance, and a known miss gets one."""
        gates = dict(entry.gates)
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
        names = [measurement.headline] if measurement.headline else track.headline
        headlines = {name: measurement.held.get(name, track.tolerance) for name in names}
        missed = [
            n for n, gate in gates.items() if gate.known_miss and not track.metrics[n].volatile
        ]
        tolerances = {name: headlines.get(name, DEFAULT_TOLERANCE) for name in missed}
        tolerances |= measurement.held
        tolerances |= {n: g.tolerance for n, g in gates.items() if g.tolerance is not None}
        return cls(gates, tolerances, headlines, track.guards, defaults, entry.repeatable)

    @classmethod
    def of_record(cls, track: Track[Any] | None, record: CaseRecord) -> Self:
        """The terms against a baseline that a saved run applied. A custom case has no track."""
        tolerances = {n: m.tolerance for n, m in record.metrics.items() if m.tolerance is not None}
        if track is None:
            return cls(tolerances=tolerances, repeatable=record.repeatable)
        names = [record.headline] if record.headline not in (None, *track.headline) else []
        headlines = dict.fromkeys(filter(None, names or track.headline), track.tolerance)
        return cls({}, tolerances, headlines, track.guards, (), record.repeatable)

    def headline_of(self, scores: Scores) -> str | None:
        return next((name for name in self.headlines if name in scores.metrics), None)
