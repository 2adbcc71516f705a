"""What measuring a case gives: per-item values and their summaries, with no threshold in sight."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchgate.model.figures import Curve, Picture, Table
from benchgate.model.metrics import Metric


class Aside(str):
    """A note that only counts or describes things, which the terminal shows with `-v` alone.

    Any other note may warn of a wrong number, and is always shown.
    """

    __slots__ = ()


class Procedure(NamedTuple):
    """The version of how a case is measured, and a sentence on what that version corrected.

    A baseline from an earlier version is still compared, and a regression then quotes it.
    """

    version: int
    correction: str


@dataclass(frozen=True)
class Items:
    """The units that a case is scored on. Ids are unique and the same from run to run.

    `overlapping` items, such as windows of one recording, are in time order and are compared in
    contiguous blocks. Others count as independent. `truths` has a digest of each item's ground
    truth, by which the old items of a test set that has grown are recognised. `chaotic` items,
    such as rounds of clutter, may end quite differently on another processor, though most repeat.
    """

    noun: str
    ids: Sequence[str]
    overlapping: bool = False
    truths: Sequence[str] = ()
    chaotic: bool = False


@dataclass(frozen=True)
class Measurement:
    """All that is known of a case before any gate is applied. An unmeasured metric is absent.

    `truth` is a digest of the parsed ground truth, and `settings` holds, as JSON values, what
    defines the metrics. Neither may depend on paths, predictions, models, gates or the processor:
    a baseline is comparable only if both are equal. A setting that is absent on one side differs,
    so write a new one only where it departs from what earlier releases did.

    `labels` are short texts shown in the case's row, and `notes` are sentences shown below the
    table. `faults` describe items lost to a crash: they make the case an error, with its metrics
    still shown. `ineligible` says why no threshold can be met, as when labels fed the estimate.
    `used_labels` says that they only helped, as a detector's stand-in does: the case may pass, but
    is never ranked.

    `headline` takes the place of the track's. The metrics in `held` are gated against the baseline
    as the headline is, within these tolerances unless the entry sets others.

    `draw` makes the pictures, and is called only if someone will look at them. It gets the ids of
    the items to draw, worst first, or none to leave the choice to the track.
    """

    items: Items
    metrics: Mapping[str, Metric]
    truth: str
    settings: Mapping[str, object] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    curves: Sequence[Curve] = ()
    pictures: Sequence[Picture] = ()
    draw: Callable[[Sequence[str]], Sequence[Picture]] | None = None
    faults: Sequence[str] = ()
    ineligible: str | None = None
    used_labels: bool = False
    procedure: Procedure | None = None
    headline: str | None = None
    held: Mapping[str, float | str] = field(default_factory=dict)
