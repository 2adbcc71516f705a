"""The registration of every track."""

from typing import Any

from benchgate.core.track import Track
from benchgate.grasp.track import TRACK as GRASP
from benchgate.perception.track import DETECTION
from benchgate.pick.track import DEPTH
from benchgate.trajectory.track import TRACK as TRAJECTORY

TRACKS: dict[str, Track[Any]] = {
    track.name: track for track in (GRASP, TRAJECTORY, DETECTION, DEPTH)
}
