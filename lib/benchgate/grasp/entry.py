"""A `[grasp.<name>]` table of the suite file."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from benchgate.grasp.engines.engine import RETREAT_M, Engine
from benchgate.grasp.engines.gpnet import GpnetEngine
from benchgate.grasp.engines.gripper import Gripper
from benchgate.grasp.formats.predictions import READERS, Reading
from benchgate.grasp.metrics.rule import Rule
from benchgate.model.entry import Entry, OneOrMore, Section, SuitePath
from benchgate.model.errors import suggest

Number = Annotated[int, Field(strict=True, ge=0)]


class RuleSection(Section):
    distance_m: float = Rule.distance_m
    angle_deg: float = Rule.angle_deg
    symmetric: bool = Rule.symmetric


class GripperSection(Section):
    opening_m: float = Gripper.opening_m
    pad_size_m: tuple[float, float, float] = Gripper.pad_size_m
    urdf: SuitePath | None = None


class GraspEntry(Entry):
    """`epochs` is None for all of them, and `rule` is None where annotations are to be ignored."""

    dataset_root: SuitePath
    predictions: SuitePath
    format: str = "npz"
    objects: SuitePath | None = None
    epochs: OneOrMore[Number | Literal["last"]] | None = None
    views: OneOrMore[Number] | None = None
    missing_shapes: Literal["zero", "skip"] = "zero"
    leading_width: bool = False
    suppress: bool = False
    rule: RuleSection | None = RuleSection()
    gripper: GripperSection = GripperSection()
    retreat_m: Annotated[float, Field(gt=-1, lt=1)] = RETREAT_M
    shortcuts: bool = True

    @field_validator("epochs", mode="before")
    @classmethod
    def _read_epochs(cls, value: Any) -> Any:
        if value == "all":
            return None
        for epoch in value if isinstance(value, list) else [value]:
            if epoch != "last" and not (type(epoch) is int and epoch >= 0):
                raise ValueError(f'found {epoch!r}; expected "all", "last" or epoch numbers')
        return value

    @field_validator("rule", mode="before")
    @classmethod
    def _read_rule(cls, value: Any) -> Any:
        return None if value is False else {} if value is True else value

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        if self.format not in READERS:
            raise ValueError(f"unknown format {self.format!r}: {suggest(self.format, READERS)}")
        _ = self.matching, self.simulator  # they check their own ranges
        if self.objects is None:
            if self.rule is None:
                raise ValueError("with rule = false and no objects there is nothing to measure")
            for key in sorted(self.model_fields_set & {"gripper", "retreat_m", "shortcuts"}):
                raise ValueError(f"{key} is for simulation, which needs the key objects")
        if self.leading_width and self.format != "text":
            raise ValueError('leading_width needs format = "text"')
        return self

    @property
    def reading(self) -> Reading:
        return Reading(self.format, self.leading_width, self.suppress)

    @property
    def matching(self) -> Rule | None:
        return None if self.rule is None else Rule(**dict(self.rule))

    @property
    def simulator(self) -> Engine:
        return GpnetEngine(Gripper(**dict(self.gripper)), self.retreat_m, self.shortcuts)
