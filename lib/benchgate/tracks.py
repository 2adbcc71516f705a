"""The list of tracks. Each is imported on first use, so a run pays only for those it has."""

from collections.abc import Iterator, Mapping
from functools import cache
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from benchgate.model.track import Track

# Each track also has a marker and a module of fixtures under its name.
_HOMES = {
    "grasp": "benchgate.grasp.track:TRACK",
    "graspnet": "benchgate.graspnet.track:TRACK",
    "clutter": "benchgate.grasp.clutter.track:TRACK",
    "trajectory": "benchgate.trajectory.track:TRACK",
    "detection": "benchgate.perception.track:DETECTION",
    "depth": "benchgate.perception.track:DEPTH",
    "depth_map": "benchgate.perception.depth_map.track:TRACK",
    "pose": "benchgate.perception.pose.track:TRACK",
}
# Tracks do not import each other, so what joins two of them is added from above.
_ADDITIONS = {"depth": "benchgate.pick.depth:with_picks", "pose": "benchgate.pick.pose:with_picks"}


@cache
def _load(name: str) -> "Track[Any]":
    track: Track[Any] = resolve_name(_HOMES[name])
    return resolve_name(_ADDITIONS[name])(track) if name in _ADDITIONS else track


class _Tracks(Mapping[str, "Track[Any]"]):
    def __getitem__(self, name: str) -> "Track[Any]":
        return _load(name)

    def __iter__(self) -> Iterator[str]:
        return iter(_HOMES)

    def __len__(self) -> int:
        return len(_HOMES)


TRACKS = _Tracks()
