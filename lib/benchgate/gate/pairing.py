"""Lining up two sets of scores item by item."""

import json
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchgate.gate.statistics import groups_of
from benchgate.model.arrays import Bools, Ints
from benchgate.model.records import Sample, Scores
from benchgate.model.wording import listing

# These come and go with the metrics that need them, and leave the other metrics comparable.
_OPTIONAL_SETTINGS = {"gripper", "retreat_m", "pick"}


def why_incomparable(before: Scores, after: Scores, *, any_samples: bool = False) -> str | None:
    """Why two sets of scores do not measure the same thing, if they do not.

    `any_samples` allows a best of 20 beside a best of 1, which `samples_note` then points out.
    """
    one_sided = (before.settings.keys() ^ after.settings.keys()) - _OPTIONAL_SETTINGS
    names = (before.settings.keys() & after.settings.keys()) | one_sided
    changed = [
        f"{name} was {old} and is {new}"
        for name in sorted(names - ({"samples"} if any_samples else set()))
        if before.settings.get(name) != after.settings.get(name)
        for old, new in [(_setting(before, name), _setting(after, name))]
    ]
    if changed:
        return "the settings differ: " + "; ".join(changed)
    if before.truth == after.truth:
        return None
    present = set(after.item_ids)
    gone = [item for item in before.item_ids if item not in present]
    detail = f": {len(gone)} {before.item_noun}(s) vanished ({listing(gone)})" if gone else ""
    return f"the ground truth differs{detail}"


def samples_note(first: Scores, second: Scores) -> str | None:
    counts = [scores.settings.get("samples") for scores in (first, second)]
    if counts[0] == counts[1]:
        return None
    return "K = {} against K = {}: a best-of-K error favours the larger K".format(*counts)


def _setting(scores: Scores, name: str) -> str:
    return json.dumps(scores.settings[name]) if name in scores.settings else "the default"


@dataclass(frozen=True)
class Pair:
    """An earlier and a later set of scores, on the items that both have."""

    before: Scores
    after: Scores

    @cached_property
    def ids(self) -> list[str]:
        later = set(self.after.item_ids)
        return [item for item in self.before.item_ids if item in later]

    @cached_property
    def groups(self) -> Ints:
        return groups_of(len(self.ids), self.after.overlapping)

    @cached_property
    def _places(self) -> list[Ints]:
        sides = (self.before.item_ids, self.after.item_ids)
        places = ({item: index for index, item in enumerate(side)} for side in sides)
        return [np.array([place[item] for item in self.ids], np.int64) for place in places]

    def samples(self, name: str) -> tuple[Sample, Sample] | None:
        """Both sides' values in the order of `ids`, if the metric has per-item values."""
        old, new = self.before.metrics[name].sample(), self.after.metrics[name].sample()
        if old is None or new is None:
            return None
        return old.take(self._places[0]), new.take(self._places[1])

    def vanished(self, name: str) -> list[str]:
        """The items that the metric counted before and counts no more."""
        old, new = self.before.metrics[name].sample(), self.after.metrics[name].sample()
        if old is None or new is None:
            return []
        kept = {self.after.item_ids[i] for i in np.flatnonzero(new.attempted)}
        had = (self.before.item_ids[i] for i in np.flatnonzero(old.attempted))
        return [item for item in had if item not in kept]

    def mostly_repeats(self, name: str, *, at_the_ends_too: bool) -> bool:
        """Whether most of the items that a metric counts score exactly as before, on every metric.

        A random method also ties on items that always succeed or always fail. Those count only
        with `at_the_ends_too`.
        """
        same, at_an_end = self._ties
        old, new = self.samples(name) or (None, None)
        if old is None or new is None:
            return False
        counted = (old.weights > 0) & (new.weights > 0) & (at_the_ends_too | ~(same & at_an_end))
        return bool(2 * (same & counted).sum() > counted.sum())

    @cached_property
    def _ties(self) -> tuple[Bools, Bools]:
        """For each item: whether all its metrics repeat, and whether all are 0, 1 or missing."""
        same, at_an_end = np.ones((2, len(self.ids)), dtype=bool)
        for name in self.before.metrics.keys() & self.after.metrics.keys():
            if not self.after.metrics[name].volatile and (samples := self.samples(name)):
                old, new = samples
                same &= (old.values == new.values) | (new.weights == 0)
                at_an_end &= np.isin(new.values, (0, 1, np.inf, -np.inf)) | (new.weights == 0)
        return same, at_an_end
