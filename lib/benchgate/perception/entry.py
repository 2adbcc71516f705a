"""The `[detection.*]` and `[depth.*]` tables of a suite."""

import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationInfo,
    model_validator,
)

from benchgate.io.documents import validated
from benchgate.model.entry import Entry, OneOrMore, Options, Section, SuitePath
from benchgate.model.errors import bad_input, suggest
from benchgate.model.track import Case
from benchgate.perception.backends import registry
from benchgate.perception.data import Dataset, DepthKind, Traits
from benchgate.perception.formats.bop import BOP_HAS, read_bop
from benchgate.perception.formats.coco import BOXES_HAVE, read_coco
from benchgate.perception.formats.manifest import MANIFEST_HAS, read_manifest
from benchgate.perception.formats.yolo import read_yolo
from benchgate.perception.geometry.anchors import Anchor
from benchgate.perception.geometry.shapes import Primitive, Solid
from benchgate.runtime.callables import is_reference

MAX_SIZE_M = 5


class Format(NamedTuple):
    """A format of labelled frames. `keys` are the suite keys that only it takes."""

    noun: str
    has: Traits
    keys: tuple[str, ...]
    read: Callable[[Any], Dataset]


# By the suite key that gives the path.
FORMATS = {
    "manifest": Format(
        "a manifest", MANIFEST_HAS, ("prompt", "object"), lambda e: read_manifest(e.manifest)
    ),
    "bop": Format(
        "a BOP dataset",
        BOP_HAS,
        ("split", "scenes", "prompts"),
        lambda e: read_bop(e.bop, e.split, e.scenes, e.frames),
    ),
    "coco": Format(
        "a COCO file", BOXES_HAVE, ("images", "prompts"), lambda e: read_coco(e.coco, e.images)
    ),
    "yolo": Format(
        "a YOLO dataset", BOXES_HAVE, ("split", "prompts"), lambda e: read_yolo(e.yolo, e.split)
    ),
}


def one_of(*names: str, or_callable: bool = True) -> AfterValidator:
    """A validator of a name: one of these or, if allowed, a reference to a user's callable."""

    def check(text: str) -> str:
        if text not in names and not (or_callable and is_reference(text)):
            own = " or like 'package.module:callable'" if or_callable else ""
            raise ValueError(f"{text!r} is not built in{own}; {suggest(text, names)}")
        return text

    return AfterValidator(check)


def suite_path(text: str, info: ValidationInfo) -> Path:
    """The absolute path that text stands for in a suite."""
    return Path(TypeAdapter(SuitePath).validate_python(text, context=info.context)).absolute()


def _model_source(text: str, info: ValidationInfo) -> str:
    """A model's name on the hub, or its absolute path if it is a folder."""
    is_name = re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", text) and not suite_path(text, info).exists()
    return text if is_name else str(suite_path(text, info))


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def names_as_table(value: Any) -> Any:
    names = _listed(value)
    return {str(name): {} for name in names} if all(type(n) in {str, int} for n in names) else value


Number = Annotated[float, Field(strict=True)]
Positive = Annotated[Number, Field(gt=0)]
Flag = Annotated[bool, Field(strict=True)]
Indices = OneOrMore[Annotated[int, Field(strict=True, ge=0)]]
_Network = Annotated[str, one_of(*registry.WEIGHTS, or_callable=False)]
_Models = dict[_Network, Annotated[str, AfterValidator(_model_source)]]


class Described(Section):
    """What an estimator may know of an object."""

    shape: Primitive | Literal["mesh"] | None = None
    mesh: SuitePath | None = None
    scale: Positive = 1.0
    upright: Flag | None = None
    size_m: Annotated[list[Positive], BeforeValidator(_listed)] | None = None
    yaw_deg: Number | None = None
    plane_z_m: Number | None = None

    @model_validator(mode="after")
    def _is_a_solid(self) -> Self:
        if (self.shape == "mesh") != (self.mesh is not None):
            raise ValueError('shape = "mesh" and `mesh`, its file, go together')
        if (self.shape in {None, "mesh"}) != (self.size_m is None):
            raise ValueError("shape and size_m go together, and a mesh has a `scale` instead")
        if "scale" in self.model_fields_set and not self.mesh:
            raise ValueError("`scale` is for a mesh")
        if self.upright is False and self.yaw_deg is not None:
            raise ValueError("`yaw_deg` is for an upright object")
        if self.size_m and not all(1e-4 <= side <= MAX_SIZE_M for side in self.size_m):
            raise ValueError(f"size_m {self.size_m} is not in metres, from 0.0001 to {MAX_SIZE_M}")
        _ = self.solid
        return self

    @property
    def solid(self) -> Solid | None:
        """The box, sphere or cylinder, stood upright."""
        match self.shape, self.size_m:
            case None | "mesh", _:
                return None
            case "box" | "sphere" as shape, [x]:
                return Solid(shape, (x, x, x), self.yaw_deg)
            case "cylinder", [x, z]:
                return Solid("cylinder", (x, x, z), self.yaw_deg)
            case "box", [x, y, z]:
                return Solid("box", (x, y, z), self.yaw_deg)
            case "cylinder" | "sphere" as shape, [x, y, z] if x == y and (
                shape != "sphere" or y == z
            ):
                return Solid(shape, (x, y, z), self.yaw_deg)
        expected = {"box": "[x, y, z]", "sphere": "its diameter", "cylinder": "[diameter, height]"}
        raise ValueError(f"size_m of a {self.shape} is {expected[str(self.shape)]}")


def check_size(size_m: float, mesh: Path) -> None:
    """Refuse a mesh whose longest side, once scaled, shows that its unit is wrong."""
    if not 0.002 <= size_m <= MAX_SIZE_M:
        expected = f"0.002 to {MAX_SIZE_M} m: set `scale`, 0.001 for millimetres"
        raise bad_input(mesh, f"an object {size_m:.4g} m across", expected)


def solid_of(shape: Primitive, size_m: list[float]) -> Solid:
    """A solid from a command's options, under the rules of a suite."""
    solid = validated(Described, {"shape": shape, "size_m": size_m}, "--size-m").solid
    assert solid is not None
    return solid


_Words = Annotated[str, Field(min_length=1)]
_Objects = Annotated[dict[str, Described], BeforeValidator(names_as_table)]


class ModelKeys(Entry):
    """How to run a network or a user's callable."""

    models: _Models = Field(default={})
    device: Annotated[str, Field(pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")] = "auto"
    python: SuitePath | None = None
    cache: Flag | None = None
    depends_on: OneOrMore[SuitePath] | None = None
    timeout_s: Annotated[Positive, Field(le=86_400)] = 600.0
    options: Options = Field(default={})

    @property
    def callables(self) -> list[str]:
        """The names that may be those of a user's callables."""
        return [*getattr(self, "detector", ()), getattr(self, "backend", "")]

    @model_validator(mode="after")
    def _options_have_a_taker(self) -> Self:
        if self.options and not any(map(is_reference, self.callables)):
            raise ValueError("`options` are for your own callable, like package.module:callable")
        return self


class BackendKeys(ModelKeys):
    """Where depth comes from."""

    backend: Annotated[str, one_of(*registry.BACKENDS)]
    maps: SuitePath | None = None
    map_unit_m: Positive | None = None

    @property
    def uses(self) -> registry.Uses:
        return registry.BACKENDS.get(self.backend, registry.CALLABLE_USES)

    @model_validator(mode="after")
    def _keys_suit_the_backend(self) -> Self:
        if stray := sorted((self.model_fields_set & registry.BACKEND_KEYS) - set(self.uses.keys)):
            misplaced = stray[0] == "python" and hasattr(self, "detector")
            hint = "; a detector's is `detector_python`" if misplaced else ""
            raise ValueError(f"`{stray[0]}` means nothing to the backend {self.backend!r}{hint}")
        return self


class FrameKeys(ModelKeys):
    """Which labelled frames are scored."""

    manifest: SuitePath | None = None
    bop: SuitePath | None = None
    split: str | None = None
    scenes: Indices | None = None
    frames: Indices | None = None

    @property
    def format(self) -> Format:
        return next(one for key, one in FORMATS.items() if getattr(self, key, None))

    @model_validator(mode="after")
    def _keys_suit_the_format(self) -> Self:
        own = [key for key in FORMATS if key in type(self).model_fields]
        if sum(bool(getattr(self, key)) for key in own) != 1:
            raise ValueError(f"give the labels as one of {', '.join(f'`{key}`' for key in own)}")
        for other in FORMATS.values():
            stray = [k for k in other.keys if k not in self.format.keys and getattr(self, k, None)]
            if stray:
                has = f"{self.format.noun} has {', '.join(self.format.keys)}"
                raise ValueError(f"`{stray[0]}` is for {other.noun}; {has}")
        return self


class DetectionEntry(FrameKeys):
    """What to look for, and with which detectors. A depth entry has these keys too."""

    coco: SuitePath | None = None
    images: SuitePath | None = None
    yolo: SuitePath | None = None
    prompt: _Words | None = None
    prompts: dict[str, _Words] = Field(default={})
    object: Described | None = None
    objects: Annotated[_Objects, Field(min_length=1)] | None = None
    detector: OneOrMore[Annotated[str, one_of(*registry.DETECTORS)]] = Field(default=[])
    detections: SuitePath | None = None
    first_class: Annotated[int, Field(strict=True)] | None = None
    min_score: Number | None = None
    match_radius_m: Annotated[Positive, Field(le=MAX_SIZE_M)] = 0.03

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.objects and (self.prompt or self.object):
            raise ValueError("`objects` takes the place of `prompt` and `object`")
        if bool(self.detector) != (not isinstance(self, BackendKeys) or self.uses.detector):
            raise ValueError("`detector` is required, except that saved `positions` take none")
        if any(registry.method(one).is_saved for one in self.detector) != bool(self.detections):
            raise ValueError('detector = "recorded" and `detections`, its file, go together')
        if self.first_class is not None and not self.detections:
            raise ValueError("`first_class` is for saved `detections`")
        return self

    @model_validator(mode="after")
    def _has_centres_if_it_needs_them(self) -> Self:
        needs = {
            "a depth entry": isinstance(self, BackendKeys),
            "the detector 'truth'": any(registry.method(one).is_truth for one in self.detector),
            "`match_radius_m`": "match_radius_m" in self.model_fields_set,
        }
        asking = [what for what, asks in needs.items() if asks]
        if asking and not self.format.has.centres:
            raise ValueError(f"{asking[0]} needs cameras and centres; {self.format.noun} has none")
        return self

    def for_detector(self) -> Self:
        """The entry as the detector's model takes it."""
        return self

    def described(self, name: str | None) -> Described:
        """What is declared of one object, or of a single-object manifest's with None."""
        return (self.object if name is None else (self.objects or {}).get(name)) or Described()


class DepthEntry(DetectionEntry, BackendKeys):
    """A detector, and a backend that turns each detection into a position."""

    anchor: OneOrMore[Anchor] = Field(default=["raw"])
    plane_z_m: Number | None = None
    floor_z_m: Number = 0.0
    depth_kind: DepthKind = "z"
    positions: SuitePath | None = None
    detector_python: SuitePath | None = None
    detector_options: Options | None = None
    detector_models: _Models = Field(default={})
    basin_mm: Positive = 2.0

    def for_detector(self) -> Self:
        options = self.options if self.detector_options is None else self.detector_options
        return self.model_copy(
            update={"options": options, "models": self.models | self.detector_models}
        )

    def plane_of(self, name: str | None) -> float | None:
        """The declared height of an object's centre."""
        own = self.described(name).plane_z_m
        return self.plane_z_m if own is None else own

    def stands_upright(self, name: str | None) -> bool:
        return self.format.has.floor and self.described(name).upright is not False

    @model_validator(mode="after")
    def _backend_has_its_inputs(self) -> Self:
        backend, uses = f"the backend {self.backend!r}", self.uses
        if self.anchor != ["raw"] and not uses.maps:
            raise ValueError(f"`anchor` means nothing to {backend}")
        if not (uses.detector or self.positions):
            raise ValueError(f"{backend} needs `positions`, its file")
        if uses.views and self.detections:
            raise ValueError(f"saved detections are of one view, too few for {backend}")
        if uses.outline and not all(registry.method(one).masks for one in self.detector):
            raise ValueError(f"{backend} needs a mask: hsv, owlvit_sam or sam3")
        for name in self.objects or [None]:
            described, resting = self.described(name), uses.plane and self.plane_of(name) is None
            if described.upright is False and (resting or uses.outline):
                raise ValueError(f"{backend} needs an upright object here")
            if (uses.shape or resting) and not (described.shape or self.format.has.poses):
                key = "`object`" if name is None else f"`objects.{name}`"
                wanted = "a shape, such as" if uses.shape else "`plane_z_m`, or"
                example = '{ shape = "box", size_m = [0.03, 0.03, 0.03] }'
                raise ValueError(f"{backend} needs {wanted} {key} = {example}")
        return self

    @model_validator(mode="after")
    def _has_a_floor_if_it_needs_one(self) -> Self:
        objects = (self.objects or {}).values()
        needs = {
            f"the backend {self.backend!r}": self.uses.geometry,
            "that anchor": bool(set(self.anchor) - {"raw", "oracle"}),
            "`floor_z_m`": "floor_z_m" in self.model_fields_set,
            "an upright object": any(one.upright or one.yaw_deg is not None for one in objects),
        }
        asking = [what for what, asks in needs.items() if asks]
        if asking and not self.format.has.floor:
            raise ValueError(f"{asking[0]} needs a world with a floor; {self.format.noun} has none")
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


class Choice(NamedTuple):
    """A case's `detail`. `object` is None for a single object, or for every kind of instance."""

    detector: str
    anchor: Anchor | None
    object: str | None


def expand(name: str, entry: DetectionEntry) -> list[Case[Any]]:
    """A case for each detector, anchor and object. The frames are read if none is declared."""
    declared = entry.objects or entry.prompt or entry.object
    objects: list[Any] = [*(entry.objects or ())]
    if not (declared or entry.format.has.instances):
        objects += entry.format.read(entry).kinds
    track = "depth" if isinstance(entry, DepthEntry) else "detection"
    anchors: Any = entry.anchor if isinstance(entry, DepthEntry) and entry.detector else [None]
    choices = itertools.product(entry.detector or ["positions"], anchors, objects or [None])
    discovered = bool(objects and not declared)
    return [Case(track, name, entry, (*filter(None, c),), Choice(*c), discovered) for c in choices]
