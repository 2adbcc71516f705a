"""A `[clutter.<name>]` table of the suite file."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, model_validator

from benchgate.grasp.clutter.data import Kind, Planner, Views
from benchgate.grasp.engines.physical import PhysicalEngine, Physics
from benchgate.grasp.entry import GripperSection, MeshesSection, PhysicsSection, Positive
from benchgate.grasp.frames import FRAMES
from benchgate.model.entry import Entry, OneOrMore, Options, SuitePath
from benchgate.model.errors import suggest
from benchgate.runtime.callables import is_reference

BUILT_IN = "antipodal", "oracle"

_FOR_A_CALLABLE = {"frame", "options", "python", "timeout_s", "workers"}
# The others need quaternions, or a depth for each grasp.
_FRAMES = FRAMES.keys() - {"gpnet_xyzw", "graspnet"}


class ClutterEntry(Entry):
    objects: SuitePath
    planner: str
    meshes: MeshesSection = MeshesSection()
    gripper: GripperSection = GripperSection(name="panda")
    physics: PhysicsSection = PhysicsSection()
    layouts: SuitePath | None = None
    scenes: OneOrMore[Kind] = Field(default=["pile", "packed"])
    rounds: Annotated[int, Field(strict=True, gt=0, le=10_000)] = 100
    objects_per_round: Annotated[int, Field(strict=True, gt=0, le=20)] = 5
    views: Views = "side"
    noise: bool = False
    frame: str = "gpnet"
    options: Options = Field(default={})
    python: SuitePath | None = None
    timeout_s: Annotated[Positive, Field(le=86_400)] = 120.0
    workers: Annotated[int, Field(strict=True, gt=0, le=256)] | None = None

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if self.planner not in BUILT_IN and not is_reference(self.planner):
            hint = f"{suggest(self.planner, BUILT_IN)} Your own is package.module:callable"
            raise ValueError(f"unknown planner {self.planner!r}: {hint}")
        if self.frame not in _FRAMES:
            raise ValueError(
                f"no frame {self.frame!r} for planners: {suggest(self.frame, _FRAMES)}"
            )
        if self.planner in BUILT_IN and (unused := self.model_fields_set & _FOR_A_CALLABLE):
            raise ValueError(f"{min(unused)} is for your own planner, like package.module:callable")
        if fixed := self.physics.model_fields_set & {"ground", "shake", "test"}:
            why = "the hand always closes on the table, retreats and holds"
            raise ValueError(f"physics.{min(fixed)} has no meaning in clutter: {why}")
        # These check their own ranges. A gripper's model is not read until it is needed.
        _ = Physics(**dict(self.physics)) if self.gripper.model else self.engine
        return self

    @property
    def engine(self) -> PhysicalEngine:
        return PhysicalEngine(self.gripper.build(), 0.0, Physics(**dict(self.physics)))

    @property
    def layouts_file(self) -> Path:
        """By default, entries with the same objects and counts share a file."""
        name = f"{self.objects.resolve().name}-{self.rounds}x{self.objects_per_round}.layouts.json"
        return self.layouts or self.folder / name

    @property
    def chosen_planner(self) -> Planner:
        return Planner(
            self.planner,
            self.views,
            self.noise,
            self.current_seed or 0,
            self.frame,
            self.options,
            self.folder.absolute(),
            self.python and self.python.absolute(),
            self.timeout_s,
        )
