"""Checks that raw tracks move as agents do, and not as a tracker's placeholders and mix-ups do."""

import numpy as np

from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.trajectory.formats.raw_tracks.recording import Tracks
from benchgate.trajectory.metrics.errors import length

# A step is a jump if it differs from the one before by this much, and by this many usual steps.
JUMP_M = 2.0
JUMP_STEPS = 5.0


def check_motion(tracks: Tracks) -> None:
    """Refuse tracks in which nobody ever moves, since any method is exact on them."""
    positions = tracks.rows.positions
    if not np.diff(positions, axis=0)[tracks.onward()].any():
        found = "no agent that ever moves; the first is at ({:g}, {:g})".format(*positions[0])
        expected = "positions; if these are placeholders, name other columns with the key columns"
        raise bad_input(tracks.path, found, expected)


def odd_motion(tracks: Tracks, m_per_unit: float) -> list[str]:
    """Notes on the scored agents that jump, or that rest exactly at a place like (-1, -1)."""
    agents, positions, onward = tracks.rows.agents, tracks.rows.positions, tracks.onward()
    steps_m, notes = np.diff(positions, axis=0) * m_per_unit, []
    lengths_m, (x, y) = length(steps_m), positions[:-1].T
    usual_m = np.median(lengths_m[onward & (lengths_m > 0)])
    changes_m = np.where(onward[1:] & onward[:-1], length(np.diff(steps_m, axis=0)), 0)
    if (jumps := changes_m > max(JUMP_M, JUMP_STEPS * usual_m)).any():
        notes.append(
            f"In {tracks.sequence}, agent {listing(np.unique(agents[:-2][jumps]))} jumps by up to "
            f"{changes_m.max():.3g} m where the usual step is {usual_m:.3g} m. That is scored: "
            "check for ids that are used again, and for placeholders."
        )
    if (resting := onward & (lengths_m == 0) & (x == y) & (x <= 0) & (x % 1 == 0)).any():
        notes.append(
            f"In {tracks.sequence}, agent {listing(np.unique(agents[:-1][resting]))} rests at "
            f"exactly ({x[resting][0]:g}, {x[resting][0]:g}). If that is a placeholder, it is "
            "scored: mark such rows in a column named valid."
        )
    return notes
