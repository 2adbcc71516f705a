"""Two methods on the same data: the gap in their headline, and whether it is real."""

from itertools import combinations
from typing import NamedTuple

from benchgate.gate.change import Change
from benchgate.gate.pairing import Pair, samples_note
from benchgate.gate.thresholds import is_real_gap
from benchgate.model.records import CaseRecord
from benchgate.model.wording import span

MOST_PAIRED = 30  # the pairs grow with the square of the cases


class Gap(NamedTuple):
    """The second case's headline minus the first's. `word` says whether noise could explain it."""

    difference: float
    unit: str
    interval: list[float | None] | None
    word: str
    second_is_better: bool


def gap_between(first: CaseRecord, second: CaseRecord, name: str) -> Gap:
    change = Change(Pair(first, second), name)
    word = "real" if is_real_gap(change) else "could be noise"
    word = word if change.difference else "none"
    return Gap(change.difference, change.new.unit, change.interval, word, change.loss < 0)


def contests(cases: dict[str, CaseRecord]) -> dict[str, list[object]]:
    """For the page's script, the gap between each two of some cases on one data, by their places.

    Past `MOST_PAIRED` cases there are none, and the page gives the command that computes one.
    """
    found: dict[str, list[object]] = {}
    places = list(enumerate(cases.values())) if len(cases) <= MOST_PAIRED else []
    for (i, first), (j, second) in combinations(places, 2):
        if (name := first.headline or "") in second.metrics:
            gap = gap_between(first, second, name)
            ends = [None if end is None else -end for end in reversed(gap.interval or [])]
            notes = [samples_note(first, second)]
            if any(case.ineligible or case.used_labels for case in (first, second)):
                notes.append("one of them used the labels")
            note = "; ".join(filter(None, notes))
            size = f"{abs(gap.difference):.4g} {gap.unit}".strip()
            interval = span((gap.interval or []) if gap.difference > 0 else ends)
            found[f"{i} {j}"] = [j if gap.second_is_better else i, size, interval, gap.word, note]
    return found
