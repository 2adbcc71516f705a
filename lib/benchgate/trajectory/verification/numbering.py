"""Matches a method's scenes to windows of the raw tracks, however its exporter numbered them."""

import numpy as np

from benchgate.model.arrays import Bools, Ints
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.trajectory.formats.raw_tracks.recording import Tracks

OTHER_ETH = "the other version of ETH, with 6 frames per step where the published split has 10"


def match_numbering(
    written: Ints, tracks: Tracks, place: str, has_truth: bool
) -> tuple[list[int], list[str]]:
    """The written number of each window to score, and how that differs from the usual one.

    Every window that the tracks require must be among those `written`, and only windows may be.
    Scenes that come with their truth may follow another rule of numbering, which it confirms.
    """
    required, crowded = tracks.required, tracks.required & (tracks.sizes >= 2)
    rules = _rules(tracks, written, crowded)[: None if has_truth else 1]

    def faults(rule: tuple[str | None, Ints]) -> tuple[int, int]:
        extra, present = (~np.isin(written, rule[1])).sum(), np.isin(rule[1], written)
        filtered = 0 if np.array_equal(present, crowded) else (required & ~present).sum()
        return extra + filtered, (required & ~present).sum()

    note, numbers = min(rules, key=faults)
    present, extra = np.isin(numbers, written), np.setdiff1d(written, numbers)
    missing = required & ~present
    usual = rules[0][1]
    if missing.any():
        ids = listing(f"{tracks.sequence}/{frame}" for frame in usual[missing])
        found = f"{(required & present).sum():,} of {required.sum():,} scenes, without {ids}"
        filtered = len(written) == crowded.sum() < required.sum()
        filtered &= bool(len(extra)) or np.array_equal(present, crowded)
        cause = _cause(tracks, written, len(extra), filtered, has_truth)
        raise bad_input(place, found, f"every scene of {tracks.path}{cause}")
    if len(extra):
        found = f"{len(extra):,} scene(s) that the raw tracks do not have: {listing(extra)}"
        raise bad_input(place, found, f"only the {len(tracks):,} scenes of {tracks.path}")
    return numbers[required].tolist(), [f"scenes are {note}"] if note else []


def _rules(tracks: Tracks, written: Ints, crowded: Bools) -> list[tuple[str | None, Ints]]:
    past = tracks.observed_steps
    steps = {"last observed": past - 1, "first observed": 0, "first predicted": past}
    usual, start = tracks.frames[tracks.starts + steps["last observed"]], tracks.frames[0]
    rules: list[tuple[str | None, Ints]] = [(None, usual)]
    for name, step in steps.items():
        frames, named = tracks.frames[tracks.starts + step], f"named by their {name} frame"
        rules += [
            (named, frames),
            (f"{named}, counted from the sequence's first", frames - start),
            (f"{named}, counted in steps", frames // tracks.frame_step),
            (f"{named}, counted in steps from the first", (frames - start) // tracks.frame_step),
        ]
    # An exporter writes the scenes that are required, those of two agents or more, or all.
    for kept in (tracks.required, crowded, tracks.sizes >= 2, tracks.sizes >= 1):
        if len(written) == kept.sum():
            shift = written[0] - usual[kept][0]
            rules.append((f"shifted by {shift} frames", usual + shift))
            places = np.where(kept, written[0] + np.cumsum(kept) - 1, tracks.starts - 2**62)
            rules.append(("numbered in order", places))
    return [rule for rule in rules if len(np.unique(rule[1])) == len(tracks)]


def _cause(tracks: Tracks, written: Ints, extra: int, filtered: bool, has_truth: bool) -> str:
    if filtered:
        return (
            ". Likely cause: the two-pedestrian filter of the S-GAN loader, which drops scenes "
            "with one agent; export those too, or set min_agents = 2"
        )
    step = int(np.median(np.diff(written))) if len(written) > 1 else 0
    if tracks.sequence == "biwi_eth" and {step, tracks.frame_step} == {6, 10}:
        return f". Likely cause: the {'predictions' if step == 6 else 'tracks'} are {OTHER_ETH}"
    gaps = np.unique(np.diff(np.searchsorted(tracks.frames, written)))
    if not extra and len(gaps) and gaps[0] > 1 and not (gaps % gaps[0]).any():
        return f". Likely cause: forecasts at every {gaps[0]} steps; set stride = {gaps[0]}"
    if extra and not has_truth and len(written) == tracks.required.sum():
        return ". Likely cause: scenes that are numbered another way; save their truth with them"
    if extra:
        return (
            f". {extra:,} other scene(s) are not in the tracks. Likely cause: another version of "
            "the data, or other window lengths"
        )
    return ""
