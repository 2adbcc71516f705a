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


def why_incomparable(
    before: Scores, after: Scores, *, any_samples: bool = False, may_grow: bool = False
) -> str | None:
    """Why two sets of scores do not measure the same thing, if they do not.

    `any_samples` allows a best of 20 beside a best of 1, which `samples_note` then points out.
    `may_grow` allows more items, if each of the old ones has its old ground truth.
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
    noun, present = before.item_noun, set(after.item_ids)
    if gone := [item for item in before.item_ids if item not in present]:
        return f"the ground truth differs: {len(gone)} {noun}(s) vanished ({listing(gone)})"
    added = len(present) - len(before.item_ids)
    if not (before.item_truths and after.item_truths):
        older = (
            f": there are {added} new {noun}(s), and the old ones have no digests to know them by"
        )
        return f"the ground truth differs{older if added else ''}"
    truths = dict(zip(after.item_ids, after.item_truths, strict=True))
    old = zip(before.item_ids, before.item_truths, strict=True)
    if changed := [item for item, truth in old if truths[item] != truth]:
        return f"the ground truth differs for {len(changed)} {noun}(s): {listing(changed)}"
    if added and may_grow:
        return None
    return "the ground truth differs" + (f": there are {added} new {noun}(s)" if added else "")


def samples_note(first: Scores, second: Scores) -> str | None:
    counts = [scores.settings.get("samples") for scores in (first, second)]
    if counts[0] == counts[1]:
        return None
    return "K = {} against K = {}: a best-of-K error favours the larger K".format(*counts)


def _setting(scores: Scores, name: str) -> str:
    return json.dumps(scores.settings[name]) if name in scores.settings else "the default"


@dataclass(frozen=True)
class Pair:
    """An earlier and a later set of scores, on the items that both have.

    `added` counts the later run's new items, which have been taken out of `after`.
    """

    before: Scores
    after: Scores
    added: int = 0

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

    def mostly_repeats(self, name: str, *, whole_numbers_too: bool) -> bool:
        """Whether most of the items that a metric counts score exactly as before, on every metric.

        Items whose values are all whole numbers, as when they always succeed or always fail, can
        tie by chance. They count only with `whole_numbers_too`.
        """
        same, whole = self._ties
        counted = np.ones(len(self.ids), dtype=bool)
        if samples := self.samples(name):
            counted = (samples[0].weights > 0) & (samples[1].weights > 0)
        counted &= whole_numbers_too | ~(same & whole)
        return bool(2 * (same & counted).sum() > counted.sum())

    @cached_property
    def _ties(self) -> tuple[Bools, Bools]:
        """For each item: whether all its metrics repeat, and whether all are whole or missing."""
        same, whole = np.ones((2, len(self.ids)), dtype=bool)
        for name in self.before.metrics.keys() & self.after.metrics.keys():
            if not self.after.metrics[name].volatile and (samples := self.samples(name)):
                old, new = samples
                same &= (old.values == new.values) | (new.weights == 0)
                whole &= (new.values == np.rint(new.values)) | (new.weights == 0)
        return same, whole
