"""The `[detection.*]` and `[depth.*]` tables of a suite."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from benchgate.model.entry import Entry, OneOrMore, Section, SuitePath
from benchgate.model.errors import InputError, suggest
from benchgate.perception.anchors import Anchor
from benchgate.perception.images import DepthKind
from benchgate.perception.solids import Shape, Solid
from benchgate.runtime.callables import is_reference

DETECTORS = ("hsv", "truth", "owlvit", "owlvit_sam", "sam3")
DEPTH_MODELS = ("depthpro", "unidepthv2", "metric3dv2", "depthanything")
GEOMETRIC = ("plane", "silhouette", "triangulation")
DEVICE_PATTERN = r"^(auto|cpu|mps|cuda(:\d+)?)$"
MAX_SIZE_M = 5.0

Network = Literal["owlvit", "sam", "sam3", "depthpro", "unidepthv2", "metric3dv2", "depthanything"]


def _built_in_or_callable(*names: str) -> AfterValidator:
    def check(text: str) -> str:
        if text not in names and not is_reference(text):
            raise ValueError(
                f"{text!r} is neither built in nor like 'package.module:callable'; "
                f"{suggest(text, names)}"
            )
        return text

    return AfterValidator(check)


def name_or_folder(text: str, path: Path) -> str:
    """A model's name on the hub, or its absolute path if `text`, read as `path`, is a folder."""
    is_name = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", text) and not path.exists()
    return text if is_name else str(path.absolute())


def _model_source(text: str, info: ValidationInfo) -> str:
    return name_or_folder(text, TypeAdapter(SuitePath).validate_python(text, context=info.context))


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _names_as_table(value: Any) -> Any:
    names = _listed(value)
    return {name: {} for name in names} if all(isinstance(n, str) for n in names) else value


Number = Annotated[float, Field(strict=True)]
Positive = Annotated[Number, Field(gt=0)]


class Described(Section):
    """What an estimator may know of an object."""

    shape: Shape | None = None
    size_m: Annotated[list[Positive], BeforeValidator(_listed)] | None = None
    yaw_deg: Number | None = None
    plane_z_m: Number | None = None

    @model_validator(mode="after")
    def _is_a_solid(self) -> Self:
        if (self.shape is None) != (self.size_m is None):
            raise ValueError("shape and size_m go together")
        if self.size_m and not all(1e-4 <= side <= MAX_SIZE_M for side in self.size_m):
            raise ValueError(
                f"size_m {self.size_m} is not in metres, from 0.0001 to {MAX_SIZE_M:g}"
            )
        _ = self.solid
        return self

    @property
    def solid(self) -> Solid | None:
        match self.shape, self.size_m:
            case None, _:
                return None
            case "box" | "sphere" as shape, [x]:
                return Solid(shape, (x, x, x), self.yaw_deg)
            case "cylinder", [x, z]:
                return Solid("cylinder", (x, x, z), self.yaw_deg)
            case shape, [x, y, z] if shape == "box" or (x == y and (shape == "cylinder" or y == z)):
                assert shape is not None
                return Solid(shape, (x, y, z), self.yaw_deg)
        expected = {"box": "[x, y, z]", "sphere": "its diameter", "cylinder": "[diameter, height]"}
        raise ValueError(f"size_m of a {self.shape} is {expected[str(self.shape)]}")


def solid_of(shape: Shape, size_m: list[float]) -> Solid:
    """A solid from a command's arguments, under the rules of a suite."""
    try:
        solid = Described(shape=shape, size_m=size_m).solid
    except ValidationError as error:
        raise InputError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
    assert solid is not None
    return solid


class PerceptionEntry(Entry):
    """The keys that both tracks have."""

    manifest: SuitePath
    frames: OneOrMore[Annotated[int, Field(strict=True, ge=0)]] | None = None
    prompt: Annotated[str, Field(min_length=1)] | None = None
    object: Described | None = None
    objects: (
        Annotated[dict[str, Described], BeforeValidator(_names_as_table), Field(min_length=1)]
        | None
    ) = None
    detector: OneOrMore[Annotated[str, _built_in_or_callable(*DETECTORS)]]
    min_score: Number | None = None
    match_radius_m: Annotated[Positive, Field(le=MAX_SIZE_M)] = 0.03
    models: dict[Network, Annotated[str, AfterValidator(_model_source)]] = Field(default={})
    device: Annotated[str, Field(pattern=DEVICE_PATTERN)] = "auto"
    python: SuitePath | None = None
    depends_on: OneOrMore[SuitePath] | None = None
    timeout_s: Annotated[Positive, Field(le=86_400)] = 600.0

    @model_validator(mode="after")
    def _one_kind_of_manifest(self) -> Self:
        if self.objects and (self.prompt or self.object):
            raise ValueError("`objects` takes the place of `prompt` and `object`")
        return self

    def described(self, name: str | None) -> Described:
        """What is declared of one object, or of a single-object manifest's with None."""
        return (self.object if name is None else (self.objects or {}).get(name)) or Described()


class DetectionEntry(PerceptionEntry):
    pass


class DepthEntry(PerceptionEntry):
    backend: Annotated[str, _built_in_or_callable(*DEPTH_MODELS, *GEOMETRIC, "recorded")]
    anchor: OneOrMore[Anchor] = Field(default=["raw"])
    plane_z_m: Number | None = None
    floor_z_m: Number = 0.0
    maps: SuitePath | None = None
    map_unit_m: Positive | None = None
    depth_kind: DepthKind = "z"
    detector_python: SuitePath | None = None
    basin_mm: Positive = 2.0

    def plane_of(self, name: str | None) -> float | None:
        """The declared height of an object's centre."""
        own = self.described(name).plane_z_m
        return self.plane_z_m if own is None else own

    @model_validator(mode="after")
    def _keys_suit_the_backend(self) -> Self:
        backend, own = self.backend, is_reference(self.backend)
        applies = {
            "maps": backend == "recorded",
            "map_unit_m": backend == "recorded",
            "depth_kind": backend == "recorded" or own,
            "python": backend in DEPTH_MODELS or own,
            "plane_z_m": backend in {"plane", "silhouette"},
            "anchor": backend not in GEOMETRIC or self.anchor == ["raw"],
        }
        for key in sorted(self.model_fields_set):
            if not applies.get(key, True):
                hint = "; a detector's is `detector_python`" if key == "python" else ""
                raise ValueError(f"`{key}` means nothing to the backend {backend!r}{hint}")
        if backend == "recorded" and self.maps is None:
            raise ValueError("the backend 'recorded' needs `maps`, a folder with a file per frame")
        if backend == "silhouette" and {"truth", "owlvit"} & set(self.detector):
            raise ValueError("the backend 'silhouette' needs a mask: hsv, owlvit_sam or sam3")
        return self

    @model_validator(mode="after")
    def _priors_are_declared(self) -> Self:
        names: list[str | None] = [*self.objects] if self.objects else [None]
        for name in names:
            if self.described(name).solid is not None or self.backend == "triangulation":
                continue
            where = "`object`" if name is None else f"`objects.{name}`"
            example = f'{where} = {{ shape = "box", size_m = [0.03, 0.03, 0.03] }}'
            if self.backend != "plane":
                raise ValueError(f"the backend {self.backend!r} needs a shape, such as {example}")
            if self.plane_of(name) is None:
                raise ValueError(f"the backend 'plane' needs `plane_z_m`, or {example}")
        return self

    @model_validator(mode="after")
    def _signed_error_is_bounded_both_ways(self) -> Self:
        gate = self.gates.get("surface_error_median_mm")
        if gate and (gate.min is None or gate.max is None or gate.tolerance is not None):
            raise ValueError(
                "surface_error_median_mm is signed, so its gate takes both min and max and no "
                "tolerance; or gate surface_abs_error_median_mm"
            )
        return self
