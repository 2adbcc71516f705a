"""A `[grasp.<name>]` table of the suite file."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from benchgate.grasp.engines.choice import choose_engine
from benchgate.grasp.engines.engine import Engine
from benchgate.grasp.engines.physical import Physics
from benchgate.grasp.formats import acronym
from benchgate.grasp.formats.dataset import SHAPE_LIST
from benchgate.grasp.formats.predictions import FORMATS
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.frames import FRAMES, ROOT, Frame
from benchgate.grasp.geometry.gripper import AXES, Axis, Gripper, ModelKeys, gripper_of
from benchgate.grasp.metrics.rule import Rule
from benchgate.grasp.poses import LONG_REACH_M, USUAL_REACH_M
from benchgate.io.files import read_bytes
from benchgate.model.digest import digest
from benchgate.model.entry import Entry, OneOrMore, Section, SuitePath
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.model.wording import listing

Number = Annotated[int, Field(strict=True, ge=0)]
Positive = Annotated[float, Field(strict=True, gt=0)]

_FOR_SIMULATION = {"engine", "gripper", "meshes", "physics", "retreat_m", "shortcuts"}


class RuleSection(Section):
    distance_m: float = Rule.distance_m
    angle_deg: float = Rule.angle_deg
    symmetric: bool = Rule.symmetric


class GripperSection(Section):
    """A `gripper` table: a name, dimensions or a `model`. A name alone is short for its table."""

    name: str = Gripper.name
    opening_m: float | None = None
    pad_size_m: tuple[float, float, float] | None = None
    urdf: SuitePath | None = None
    model: SuitePath | None = None
    root: str | None = None
    centre_m: tuple[float, float, float] | str | None = None
    approach: Axis | None = None
    closing: Axis | None = None
    drive: str | None = None
    open_at: float | None = None
    closed_at: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.model is not None:
            needed = {"centre_m", "approach", "open_at", "closed_at"}
            if missing := sorted(needed - self.model_fields_set):
                raise ValueError(f"a gripper's model needs {listing(missing)}")
        elif keys := self.model_fields_set & set(ModelKeys._fields):
            raise ValueError(f"{min(keys)} describes a gripper's model, and there is no key model")
        return self

    def build(self) -> Gripper:
        """The gripper. A model is read now, so that a suite can be opened without its data."""
        if self.model is None:
            return gripper_of(self.name, self.opening_m, self.pad_size_m, self.urdf)
        if keys := self.model_fields_set - {"model", *ModelKeys._fields}:
            raise InputError(f"a gripper's model takes no {min(keys)}: it opens to open_at")
        return _from_model(self, digest(read_bytes(self.model)))


@lru_cache(maxsize=16)
def _from_model(table: GripperSection, content: str) -> Gripper:
    """A model is measured once in a process, unless the `content` of its file changes."""
    assert table.model is not None
    return Gripper.from_model(table.model, **table.model_dump(include=set(ModelKeys._fields)))


class PhysicsSection(Section):
    force_n: float = Physics.force_n
    friction: float = Physics.friction
    shake: bool = Physics.shake
    ground: bool = Physics.ground
    mass_scale: float = Physics.mass_scale
    test: Literal["hold", "lift"] = Physics.test


class EngineKeys(Section):
    """The keys that choose a simulator, here and in a depth entry's `pick`."""

    engine: Literal["gpnet", "mujoco"] = "gpnet"
    gripper: GripperSection = GripperSection()
    physics: PhysicsSection | None = None

    def build_physics(self, **defaults: Any) -> Physics | None:
        if self.engine == "gpnet":
            if self.physics is not None:
                raise ValueError('physics needs engine = "mujoco"')
            if self.gripper.model is not None:
                raise ValueError('a gripper\'s model needs engine = "mujoco"')
            return None
        given = self.physics.model_dump(exclude_unset=True) if self.physics else {}
        return Physics(**defaults | given)


class MeshSection(Section):
    scale: Positive | None = None
    mass_kg: Positive | None = None
    density_kg_m3: Positive | None = None


class MeshesSection(MeshSection):
    """How every bare mesh is read, and in `shapes` what differs for one of them."""

    shapes: dict[str, MeshSection] = Field(default_factory=dict)

    def of(self, shape: str) -> dict[str, float]:
        common = self.model_dump(exclude_none=True, exclude={"shapes"})
        own = self.shapes.get(shape, MeshSection()).model_dump(exclude_none=True)
        if own.keys() - {"scale"}:
            common = {key: value for key, value in common.items() if key == "scale"}
        return common | own

    def check(self, folder: object, bare: Sequence[str]) -> None:
        """Refuse a scale or mass that none of a folder's `bare` meshes would get."""
        if self.model_fields_set and not bare:
            raise bad_input(folder, "no bare mesh to score", "some, for the key meshes")
        if absent := sorted(self.shapes.keys() - set(bare)):
            raise bad_input(folder, f"no bare mesh {absent[0]!r}", "one, for meshes.shapes")


class FrameSection(Section):
    """The axes of a link that has no named frame, and how far ahead of it the centre is."""

    closing: Axis
    approach: Axis
    ahead_m: Annotated[float, Field(gt=-1, lt=1)]

    @model_validator(mode="after")
    def _is_square(self) -> Self:
        if self.closing[1] == self.approach[1]:
            raise ValueError("closing and approach are along one axis")
        return self

    def build(self) -> Frame:
        return Frame(AXES[self.closing], AXES[self.approach], self.ahead_m)


class GraspEntry(EngineKeys, Entry):
    """The entry's keys. `epochs` is None for all, and `rule` is None to ignore annotations."""

    predictions: SuitePath
    dataset_root: SuitePath | None = None
    objects: SuitePath | None = None
    meshes: MeshesSection = MeshesSection()
    format: str = "npz"
    frame: str | FrameSection | None = None
    camera_to_world: SuitePath | list[list[float]] | None = None
    segment: Annotated[int, Field(strict=True)] | None = None
    epochs: OneOrMore[Number | Literal["last"]] | None = None
    views: OneOrMore[Number] | None = None
    missing_shapes: Literal["zero", "skip"] = "zero"
    leading_width: bool = False
    suppress: bool = False
    rule: RuleSection | None = RuleSection()
    retreat_m: Annotated[float, Field(gt=-1, lt=1)] | None = None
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

    @field_validator("frame", mode="before")
    @classmethod
    def _read_frame(cls, value: Any) -> Any:
        return FrameSection.model_validate(value) if isinstance(value, dict) else value

    @field_validator("rule", mode="before")
    @classmethod
    def _read_rule(cls, value: Any) -> Any:
        if isinstance(value, bool):
            return {} if value else None
        return value

    @model_validator(mode="after")
    def _has_effect(self) -> Self:
        frames = [*FRAMES, ROOT]
        for key, name, known in (("format", self.format, FORMATS), ("frame", self.frame, frames)):
            if isinstance(name, str) and name not in known:
                raise ValueError(f"unknown {key} {name!r}: {suggest(name, known)}")
        # These check their own ranges. A gripper's model is not read until it is needed.
        _ = self.matching, self.build_physics() if self.gripper.model else self.simulator
        if self.dataset_root is None and self.objects is None:
            raise ValueError("there is nothing to measure without dataset_root or objects")
        if self.dataset_root is None and self.rule and "rule" in self.model_fields_set:
            raise ValueError("the rule needs the annotations of a dataset_root")
        if self.objects is None:
            if self.rule is None:
                raise ValueError("with rule = false and no objects there is nothing to measure")
            if unused := self.model_fields_set & _FOR_SIMULATION:
                raise ValueError(f"{min(unused)} is for simulation, which needs the key objects")
        if self.leading_width and self.format != "text":
            raise ValueError('leading_width needs format = "text"')
        if self.frame == "gpnet_xyzw" and self.format not in ("npz", "text"):
            raise ValueError(f"gpnet_xyzw is for quaternions, and {self.format} has none")
        if self.frame == ROOT and self.gripper.model is None:
            raise ValueError("the frame root is that of a gripper's model, and there is none")
        if not FORMATS[self.format].from_camera:
            if self.segment is not None:
                raise ValueError("segment is for the formats contact_graspnet and graspnet")
        elif self.camera_to_world is None:
            raise ValueError(f"{self.format} has poses in a camera's frame: give camera_to_world")
        return self

    @property
    def on_acronym(self) -> bool:
        """Whether the shapes, their masses and any annotations come from ACRONYM's files."""
        if (root := self.dataset_root) is None:
            return self.format == "acronym"
        return not (root / SHAPE_LIST).exists() and bool(acronym.find_files(root))

    @property
    def reading(self) -> Reading:
        frame = self.frame or FORMATS[self.format].frame
        usual = self.engine == "gpnet" and not (self.camera_to_world or self.on_acronym)
        return Reading(
            self.format,
            self.leading_width,
            self.suppress,
            frame.build() if isinstance(frame, FrameSection) else frame,
            self.camera_to_world,
            segment=self.segment,
            engine=self.simulator,
            reach_m=USUAL_REACH_M if usual else LONG_REACH_M,
            scale_of=lambda shape: self.meshes.of(shape).get("scale", 1.0),
        )

    @property
    def matching(self) -> Rule | None:
        return Rule(**dict(self.rule)) if self.rule and self.dataset_root else None

    @property
    def simulator(self) -> Engine:
        """The entry's engine. ACRONYM has no ground, as its grasps come from every side."""
        physics = self.build_physics(ground=not self.on_acronym)
        return choose_engine(self.gripper.build(), physics, self.retreat_m, self.shortcuts)
