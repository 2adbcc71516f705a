"""What a simulator provides: an object and poses of its gripper in, statuses out."""

import importlib
import importlib.metadata
import importlib.util
import os
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from benchgate.grasp.data import Grasps, Statuses
from benchgate.grasp.geometry.gripper import Gripper
from benchgate.grasp.geometry.objects import Body, ObjectModel
from benchgate.grasp.geometry.pieces import Piece
from benchgate.grasp.poses import retreated
from benchgate.model.arrays import Floats
from benchgate.model.errors import BenchgateError, InputError, UnavailableError, bad_input
from benchgate.runtime.context import Context
from benchgate.runtime.executor import ONE_THREAD
from benchgate.runtime.worker import Worker

if TYPE_CHECKING:
    from benchgate.model.measurement import Procedure

RETREAT_M = Gripper().retreat_m
TIMEOUT_S = 300.0

_NO_GRAPHICS = {"MUJOCO_GL": "disable"}  # or MuJoCo loads OpenGL, which is slow and can fail
_version = cache(importlib.metadata.version)


@dataclass(frozen=True)
class Engine(ABC):
    """A simulator with its gripper, which starts `retreat_m` behind each centre.

    Native code runs in worker processes, in modules of the subclass's package:
    `batch.perform(engine, body, poses)` returns a status byte for each pose, and
    `sampler.perform(engine, body, count, seed)` returns antipodal poses.
    """

    name: ClassVar[str]
    batch_grasps: ClassVar[tuple[int, int]]  # the fewest and the most that are worth one task
    library: ClassVar[str]
    how_to_install: ClassVar[str]

    gripper: Gripper = field(default_factory=Gripper)
    retreat_m: float = RETREAT_M

    def __post_init__(self) -> None:
        if not abs(self.retreat_m) < 1:
            raise bad_input("retreat_m", str(self.retreat_m), "less than a metre")

    @property
    @abstractmethod
    def fingerprint(self) -> str:
        """A digest of all that decides a status, but for the object, the pose and the library."""

    @property
    @abstractmethod
    def settings(self) -> dict[str, object]:
        """What a baseline must share with a run for their rates to be comparable."""

    @property
    @abstractmethod
    def hand_pieces(self) -> Sequence[Piece]:
        """The open gripper as it collides, in the grasp's frame."""

    def ground_m(self, model: ObjectModel | None) -> float:
        """The height of the ground under an object, which is -inf if there is none."""
        return 0.0

    @property
    def ignores_widths(self) -> bool:
        """Whether a user might expect the gripper to open to each grasp's width, in vain."""
        return False

    @property
    def labels(self) -> dict[str, str]:
        """What a row must say of this engine, unless it is GPNet's."""
        return {}

    @property
    def procedure(self) -> "Procedure | None":
        """What was corrected since the first release, if that can change a rate."""
        return None

    @abstractmethod
    def load(self, models: Sequence[ObjectModel], context: Context) -> list[Body | BenchgateError]:
        """Each object as this engine holds it, or the reason why it cannot be judged."""

    def place(self, grasps: Grasps) -> Floats:
        """(N, 7): the poses at which the gripper starts."""
        return retreated(grasps.poses, self.retreat_m)

    @abstractmethod
    def remarks(self, body: Body, grasps: Grasps, statuses: Statuses) -> list[str]:
        """Warnings about outcomes that say more of the engine than of the grasps."""

    @classmethod
    def version(cls) -> str:
        """The library's version, without importing it. Raises UnavailableError if it is absent."""
        try:
            if importlib.util.find_spec(cls.library):
                return _version(cls.library)
        except importlib.metadata.PackageNotFoundError:
            pass
        raise UnavailableError(cls.how_to_install)

    def run(
        self, module: str, tasks: Sequence[tuple[Any, ...]], context: Context
    ) -> Generator[tuple[int, Any], None, None]:
        """Call that module's `perform` on each task's arguments, as `Executor.map` does.

        An InputError is a task's result, so that one bad object does not stop the others.
        """
        version = self.version()
        calls = [(module, self, version, task) for task in tasks]
        return context.executor.map(_perform, calls, timeout_s=TIMEOUT_S)


def call_in_worker(module: str, *arguments: Any) -> Any:
    """Call a module's `perform` in a process of its own, on this machine."""
    with Worker(env=ONE_THREAD, quiet=True) as worker:
        return worker.call(_call, module, *arguments, timeout_s=TIMEOUT_S)


def _call(module: str, *arguments: Any) -> Any:
    os.environ.update(_NO_GRAPHICS)
    return importlib.import_module(module).perform(*arguments)


def import_library(engine: Engine, wanted: str) -> None:
    """Import an engine's simulator in a worker, which must have the client's version of it."""
    if (found := engine.version()) != wanted:
        raise BenchgateError(f"a worker has {engine.library} {found}; the client has {wanted}")
    os.environ.update(_NO_GRAPHICS)
    try:
        importlib.import_module(engine.library)
    except ImportError as error:
        raise UnavailableError(f"{engine.how_to_install} ({error})") from None


def _perform(call: tuple[str, Engine, str, tuple[Any, ...]]) -> Any:
    module, engine, wanted, task = call
    import_library(engine, wanted)
    try:
        return _call(f"{type(engine).__module__}.{module}", engine, *task)
    except InputError as error:
        return error
