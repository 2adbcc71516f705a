"""A case, and what a track provides to list and measure its cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from benchgate.model.entry import Entry, Gate
from benchgate.model.errors import bad_input, prefixed
from benchgate.model.figures import Table
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import MetricSpec
from benchgate.model.seeds import pooled

if TYPE_CHECKING:
    from benchgate.runtime.context import Context

E = TypeVar("E", bound=Entry)


@dataclass(frozen=True)
class Case(Generic[E]):
    """One test. `parts` follow the entry's name in the key; `detail` is the track's own.

    `discovered` says that the case comes from files and not from the entry's text, so that its
    disappearance must not go unnoticed. If the entry has `seeds`, this is the first seed's case,
    and `by_seed` has every seed's.
    """

    track: str
    name: str
    entry: E
    parts: tuple[str, ...] = ()
    detail: Any = None
    discovered: bool = False
    by_seed: Mapping[int, "Case[E]"] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return "/".join((self.track, self.name, *self.parts))


@dataclass(frozen=True)
class Row:
    """A measured case, as a track's cross-case tables see it. A non-finite value is None.

    `truth` is equal for rows that were scored on the same items of the same ground truth.
    `by_seed` has the values of each seed, for a case that has several.
    """

    name: str
    parts: tuple[str, ...]
    values: Mapping[str, float | None]
    units: Mapping[str, str]
    labels: Mapping[str, str]
    truth: str = ""
    ineligible: str | None = None
    by_seed: Mapping[str, Mapping[str, float | None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Track(Generic[E]):
    """A benchmark: its suite keys, how its cases are listed and measured, and its metrics.

    `expand` lists an entry's cases. It runs for deselected cases too, so it may list folders or
    read a manifest but loads no data.

    `steps` measure a case. Each is called with the case, the context and the values of all the
    steps before it, and the last returns the Measurement. Each of the others is a data fixture.
    Their values can be pickled, so that xdist's workers can share them.

    The first of `headline` that was measured is always gated against the baseline, by default
    within `tolerance`. `summarise` builds the tables that span cases; it gets a row for every
    selected case, empty if nothing was measured. `default_gates` apply to the metrics that an entry
    gives no threshold of its own. `labels` defines, in a sentence each, the text columns and
    every other heading, category or outcome in the track's tables that is not a metric's.
    """

    name: str
    entry: type[E]
    expand: Callable[[str, E], Sequence[Case[E]]]
    steps: Sequence[Callable[..., Any]]
    metrics: Mapping[str, MetricSpec]
    headline: Sequence[str]
    tolerance: float | str
    labels: Mapping[str, str] = field(default_factory=dict)
    summarise: Callable[[Sequence[Row]], Sequence[Table]] = lambda rows: ()
    default_gates: Callable[[E], Mapping[str, Gate]] = field(default=lambda entry: {})

    @property
    def guards(self) -> set[str]:
        return {name for name, spec in self.metrics.items() if spec.guard}

    def cases(self, name: str, entry: E) -> Sequence[Case[E]]:
        """An entry's cases. Every seed must yield the same ones."""
        if not entry.seeds:
            return self.expand(name, entry)
        by_key: dict[str, dict[int, Case[E]]] = {}
        for seed in entry.seeds:
            with prefixed(f"seed {seed}"):
                for case in self.expand(name, entry.filled(seed=seed)):
                    by_key.setdefault(case.key, {})[seed] = case
        for key, runs in by_key.items():
            if lacking := [seed for seed in entry.seeds if seed not in runs]:
                raise bad_input(f"seed {lacking[0]}", f"no {key}", "the same cases for each seed")
        return [replace(runs[entry.seeds[0]], by_seed=runs) for runs in by_key.values()]

    def measure(
        self, case: Case[E], context: "Context", first: Measurement | None = None
    ) -> Measurement:
        """Run the steps, for each seed. `first` is the first seed's measurement, if it is known."""
        if not case.by_seed:
            return first or self._run(case, context)
        context, runs = context.remembering(), dict[int, Measurement]()
        for seed, own in case.by_seed.items():
            with prefixed(f"seed {seed}"):
                runs[seed] = first if first and not runs else self._run(own, context)
            runs[seed] = replace(runs[seed], faults=self.faults(runs[seed]))
        return pooled(runs)

    def headline_of(self, measurement: Measurement) -> str | None:
        names = [measurement.headline] if measurement.headline else self.headline
        return next((name for name in names if name in measurement.metrics), None)

    def faults(self, measurement: Measurement) -> Sequence[str]:
        """What makes a measurement an error: items lost to a crash, or no answer at all."""
        metric = measurement.metrics.get(self.headline_of(measurement) or "")
        if measurement.faults or not metric or metric.values is None or metric.by_seed:
            return measurement.faults
        if np.isfinite(metric.values).any():
            return []
        return [f"no {measurement.items.noun} got an answer, so there is nothing to score"]

    def _run(self, case: Case[E], context: "Context") -> Measurement:
        values: list[Any] = []
        for step in self.steps:
            values.append(step(case, context, *values))
        measurement: Measurement = values[-1]
        return measurement


AnyTracks = Mapping[str, Track[Any]]
