"""Pictures of grasps on their objects, rendered in software."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from benchgate.grasp import engine
from benchgate.grasp.urdf import Urdf
from benchgate.model.digest import digest
from benchgate.model.errors import CrashError
from benchgate.runtime.context import Context

_CACHE = "grasp-picture"
_STYLE = 1


@dataclass(frozen=True)
class Scene:
    """The open gripper at a pose of seven values, after any retreat."""

    model: Urdf
    hand: Urdf
    pose: Sequence[float]
    height_px: int = 220

    @property
    def key(self) -> str:
        return digest(
            _STYLE, self.model.fingerprint, self.hand.fingerprint, self.pose, self.height_px
        )


def render(scenes: Sequence[Scene], context: Context) -> list[bytes | CrashError]:
    """A PNG of each scene, showing it from the front of the jaws and from their side."""
    pictures: dict[str, bytes | CrashError] = {**context.cache.get(_CACHE, (s.key for s in scenes))}
    wanted = [scene for scene in scenes if scene.key not in pictures]
    with closing(engine.run("camera", wanted, context)) as results:
        for index, picture in results:
            pictures[wanted[index].key] = picture
            if not isinstance(picture, CrashError):
                context.cache.put(_CACHE, {wanted[index].key: picture})
    return [pictures[scene.key] for scene in scenes]
