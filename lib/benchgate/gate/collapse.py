"""Finding one ruined group. However bad, one or two groups never make a test significant."""

from collections.abc import Sequence

import numpy as np

from benchgate.gate.statistics import BLOCK_ITEMS, fewer_successes_p, sign_test_p
from benchgate.model.arrays import Floats
from benchgate.model.records import Sample

_CHANCE = 0.005
_RARE_EVENT_SIGMAS = 5.0


def halved_items(before: Sample, after: Sample, ids: Sequence[str], tolerance: float) -> list[str]:
    """Items that lost half their success rate, over enough trials to rule out chance.

    Grasps on one shape succeed and fail together, so counts vary more than independent trials
    would. The trials are therefore discounted by the scatter that the other items show.
    """
    if before.trials is None or after.trials is None:
        return []
    tried = np.flatnonzero(before.weights * before.trials * after.weights * after.trials > 0)
    old, new = before.values[tried], after.values[tried]
    old_trials, new_trials = before.trials[tried], after.trials[tried]
    halved = np.flatnonzero((new <= old / 2) & (old - new > tolerance))
    if not len(halved):
        return []
    pooled = (old * old_trials + new * new_trials) / (old_trials + new_trials)
    variance = pooled * (1 - pooled) * (1 / old_trials + 1 / new_trials)
    sigmas = (new - old) / np.sqrt(np.maximum(variance, 1e-12))
    # Only the items that did better than usual measure the scatter: a ruin must not hide itself.
    scatter = max(1.0, 2 * np.mean(np.maximum(sigmas - np.median(sigmas), 0) ** 2))
    found = []
    for i in halved:
        counts = np.array(
            [old[i] * old_trials[i], old_trials[i], new[i] * new_trials[i], new_trials[i]]
        )
        if fewer_successes_p(*map(round, counts / scatter)) < _CHANCE / len(ids):
            change = "{:.0f} of {:.0f} to {:.0f} of {:.0f}".format(*counts)
            found.append(f"{ids[int(tried[i])]} fell from {change}")
    return found


def risen_block(
    before: Sample, after: Sample, ids: Sequence[str], tolerance: float, *, is_length: bool
) -> list[str]:
    """The worst run of 60 consecutive items whose mean rose by half, if there is one.

    A length averaged over 60 scenes does not do that by chance. A rate of rare events does, so
    its rise must also stand clear of the scatter within the run.
    """
    if len(ids) < BLOCK_ITEMS:
        return []
    with np.errstate(invalid="ignore", divide="ignore"):
        old, new = (_moving(s.totals) / _moving(s.weights) for s in (before, after))
        ruined = (new >= 1.4999 * old) & (old >= 0) & (new - old > tolerance)
        if not is_length:
            change = after.totals - before.totals
            ruined &= _moving(change) > _RARE_EVENT_SIGMAS * np.sqrt(_moving(change**2))
        if not ruined.any():
            return []
        i = int(np.argmax(np.where(ruined, new - old, 0)))
    return [f"{ids[i]} to {ids[i + BLOCK_ITEMS - 1]} rose from {old[i]:.4g} to {new[i]:.4g}"]


def lost_answers(before: Sample, after: Sample) -> list[str]:
    """A loss of answers beyond chance, which a median can hide."""
    counted = (before.weights > 0) & (after.weights > 0)
    had, has = np.isfinite(before.values[counted]), np.isfinite(after.values[counted])
    lost, gained = int((had & ~has).sum()), int((has & ~had).sum())
    significant = sign_test_p(lost, gained) < 0.05
    return [f"{lost} that had an answer now have none"] if significant else []


def _moving(values: Floats) -> Floats:
    return np.convolve(values, np.ones(BLOCK_ITEMS), mode="valid")
