"""A case, and what a track provides to list and measure its cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from benchgate.model.entry import Entry, Gate
from benchgate.model.figures import Table
from benchgate.model.measurement import Measurement
from benchgate.model.metrics import MetricSpec

if TYPE_CHECKING:
    from benchgate.runtime.context import Context

E = TypeVar("E", bound=Entry)


@dataclass(frozen=True)
class Case(Generic[E]):
    """One test. `parts` follow the entry's name in the key; `detail` is the track's own.

    `discovered` says that the case comes from files and not from the entry's text, so that its
    disappearance must not go unnoticed.
    """

    track: str
    name: str
    entry: E
    parts: tuple[str, ...] = ()
    detail: Any = None
    discovered: bool = False

    @property
    def key(self) -> str:
        return "/".join((self.track, self.name, *self.parts))


@dataclass(frozen=True)
class Row:
    """A measured case, as a track's cross-case tables see it. A non-finite value is None.

    `truth` is equal for rows that were scored on the same items of the same ground truth.
    """

    name: str
    parts: tuple[str, ...]
    values: Mapping[str, float | None]
    units: Mapping[str, str]
    labels: Mapping[str, str]
    truth: str = ""
    ineligible: str | None = None


@dataclass(frozen=True)
class Track(Generic[E]):
    """A track's one registration.

    `expand` lists an entry's cases. It runs for deselected cases too, so it may list folders or
    read a manifest but loads no data.

    `steps` measure a case. Each is called with the case, the context and the values of all the
    steps before it, and the last returns the Measurement. Each of the others is a data fixture.
    Their values can be pickled, so that xdist's workers can share them.

    The first of `headline` that was measured is always gated against the baseline, by default
    within `tolerance`. `summarise` builds the tables that span cases; it gets a row for every
    selected case, empty if nothing was measured. `default_gates` apply to the metrics that an entry
    gives no threshold of its own. `labels` defines the table's text columns, in a sentence each.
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

    def measure(self, case: Case[E], context: "Context") -> Measurement:
        values: list[Any] = []
        for step in self.steps:
            values.append(step(case, context, *values))
        measurement: Measurement = values[-1]
        return measurement
