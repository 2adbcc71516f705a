"""A pybullet connection and the bodies in it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pybullet
import pybullet_data

from benchgate.grasp.formats.urdf import Urdf
from benchgate.grasp.geometry.objects import bounds_m
from benchgate.io.files import writing
from benchgate.model.arrays import Floats
from benchgate.model.errors import BenchgateError, bad_input

Pose = Sequence[float]

_ORIGIN = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0)
_PLANE = str(Path(pybullet_data.getDataPath()) / "plane.urdf")


def split(pose: Pose) -> tuple[Pose, Pose]:
    """A pose as pybullet takes it: the position, and the quaternion with w last."""
    return pose[:3], (*pose[4:], pose[3])


class World:
    """The bodies in pybullet's default connection. Each model's files are written once."""

    def __init__(self, folder: Path, visible: bool) -> None:
        self._folder = folder
        self._flags = 0 if visible else pybullet.URDF_IGNORE_VISUAL_SHAPES
        self._paths: dict[str, str] = {}

    def start(self) -> int:
        """Empty the world but for gravity and the ground, and return the ground."""
        pybullet.resetSimulation()
        pybullet.setGravity(0, 0, -9.8)
        return int(pybullet.loadURDF(_PLANE, flags=self._flags))

    def load(self, model: Urdf, pose: Pose = _ORIGIN) -> int:
        if model.fingerprint not in self._paths:
            self._paths[model.fingerprint] = model.unpack(self._folder)
        try:
            path = self._paths[model.fingerprint]
            return int(pybullet.loadURDF(path, *split(pose), flags=self._flags))
        except pybullet.error:
            raise bad_input(model.source, "a model that pybullet cannot load", "a URDF") from None

    def load_object(self, model: Urdf) -> tuple[int, Floats]:
        """Load and check an object. Also returns the (2, 3) corners of its bounding box."""
        body = self.load(model)
        links = range(-1, pybullet.getNumJoints(body))
        solid = [link for link in links if pybullet.getCollisionShapeData(body, link)]
        if not solid or any(_is_empty_mesh(body, link) for link in solid):
            raise bad_input(model.source, "an empty collision shape", "a mesh with faces")
        boxes_m = np.vstack([pybullet.getAABB(body, link) for link in solid])
        # A massless body is fixed in place: the fingers would still touch it after the lift.
        if not pybullet.getDynamicsInfo(body, -1)[0] > 0:
            raise bad_input(model.source, "an object without mass", "a positive mass")
        return body, bounds_m(boxes_m, model.source)


def _is_empty_mesh(body: int, link: int) -> bool:
    """Whether a link's meshes have no faces. pybullet loads those, and nothing can touch them."""
    kinds = {shape[2] for shape in pybullet.getCollisionShapeData(body, link)}
    return kinds == {pybullet.GEOM_MESH} and not pybullet.getMeshData(body, link)[0]


@contextmanager
def connected(*, window: bool = False) -> Iterator[World]:
    with ExitStack() as stack:
        with writing(Path(tempfile.gettempdir())):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="benchgate-"))
        client = pybullet.connect(pybullet.GUI if window else pybullet.DIRECT)
        stack.callback(lambda: pybullet.isConnected(client) and pybullet.disconnect(client))
        if client != 0:
            raise BenchgateError("pybullet is already in use in this process")
        # Switching the mesh cache off empties it, so a long-lived worker does not grow.
        pybullet.setPhysicsEngineParameter(enableFileCaching=0)
        pybullet.setPhysicsEngineParameter(enableFileCaching=1)
        yield World(Path(folder), window)
