"""Puts the timestamps of raw tracks on one grid of steps."""

from typing import NamedTuple

import numpy as np

from benchgate.model.arrays import Floats, Ints
from benchgate.model.errors import bad_input
from benchgate.trajectory.data import MAX_ID, is_whole

# The times of one step may spread over this share of the time between steps.
WIDEST_SPREAD = 0.45

_FEW_ROWS = 5
_ONE_GRID = "timestamps on one grid; resample the tracks to a common clock"


class Clock(NamedTuple):
    """Each row's frame, and the usual gap between an agent's frames.

    `counted` says that the frames are steps counted from the first time, and not the file's own.
    `spread` is the largest difference between the times of one step, in the file's unit.
    """

    frames: Ints
    step: int
    counted: bool = False
    spread: float = 0.0


def read_clock(times: Floats, agents: Ints, where: object) -> Clock:
    """The frames of (R,) times and agents, which are sorted by agent and then by time.

    Whole numbers that all agents share are kept as they are. Seconds, and clocks that differ a
    little between agents, become the nearest step. Positions are never interpolated.
    """
    distinct, places = np.unique(times, return_inverse=True)
    gaps = np.diff(times)
    onward = (agents[1:] == agents[:-1]) & (gaps > 0)
    usual = float(np.sort(gaps[onward])[(onward.sum() - 1) // 2]) if onward.any() else 1.0
    interleaved = (onward & (gaps < 1.5 * usual) & (np.diff(places) > 1)).any()
    if is_whole(distinct).all() and not interleaved:
        return Clock(times.astype(np.int64), int(usual))

    if onward.any():
        steady = onward & (gaps > usual / 2) & (gaps < 1.5 * usual)
        usual = float(gaps[steady].mean())
        others, counts = np.unique(agents[1:][onward], return_counts=True)
        if len(unsteady := np.setdiff1d(others[counts >= _FEW_ROWS], agents[1:][steady])):
            own = np.median(gaps[onward & (agents[1:] == unsteady[0])])
            found = f"an agent with rows {own:.4g} apart where most are {usual:.4g} apart"
            raise bad_input(where, found, _ONE_GRID)
    opens = np.r_[True, np.diff(distinct) > usual * WIDEST_SPREAD * (1 + 1e-9)]
    first, last = distinct[opens], distinct[np.r_[opens[1:], True]]
    middles = (first + last) / 2
    if (apart := np.diff(middles) / usual).size and apart.min() < 0.55:
        last[apart.argmin()] = last[apart.argmin() + 1]
    widest = (last - first).argmax()
    if last[widest] - first[widest] > WIDEST_SPREAD * usual or apart.sum() > MAX_ID:
        crowded = distinct[distinct >= first[widest]][:4]
        found = f"the times {', '.join(f'{time:.15g}' for time in crowded)}"
        raise bad_input(where, f"{found}, where an agent's rows are {usual:.4g} apart", _ONE_GRID)
    steps = np.r_[0, np.cumsum(np.rint(apart))].astype(np.int64)
    frames, spread = steps[np.cumsum(opens)[places] - 1], float(last[widest] - first[widest])
    return Clock(frames, 1, True, spread if spread > 1e-4 * usual else 0.0)
