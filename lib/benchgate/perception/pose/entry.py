"""The `[pose.*]` table of a suite."""

from os.path import normpath
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from benchgate.model.entry import OneOrMore, SuitePath
from benchgate.model.track import Case
from benchgate.perception.entry import Described, FrameKeys, Positive, names_as_table
from benchgate.runtime.callables import is_reference

Error = Literal["vsd", "mssd", "mspd", "add"]
_Order = Annotated[int, Field(strict=True, ge=2, le=60)] | Literal["continuous"]


class Modelled(Described):
    """A manifest's object. `symmetries` has how many turns about an axis leave a mesh alike."""

    symmetries: dict[Literal["x", "y", "z"], _Order] = Field(default={})

    @model_validator(mode="after")
    def _has_a_pose(self) -> Self:
        if stray := sorted(self.model_fields_set & {"upright", "yaw_deg", "plane_z_m"}):
            raise ValueError(f"`{stray[0]}` means nothing to the pose track")
        if self.shape == "sphere":
            raise ValueError("a sphere has no orientation: score its centre in a depth entry")
        if self.symmetries and not self.mesh:
            raise ValueError("`symmetries` are for a mesh; a box and a cylinder have their own")
        if [*self.symmetries.values()].count("continuous") > 1:
            raise ValueError("only a sphere has two continuous symmetries")
        return self


_Objects = Annotated[dict[str, Modelled], BeforeValidator(names_as_table), Field(min_length=1)]


class PoseEntry(FrameKeys):
    poses: SuitePath | None = None
    estimator: str | None = None
    task: Literal["localisation", "localization", "detection"] = "localisation"
    errors: OneOrMore[Error] | None = None
    object: Modelled | None = None
    objects: _Objects | None = None
    symmetric: Annotated[list[int | str], Field(strict=True)] | None = None
    vsd_delta_mm: Positive = 15.0

    @property
    def callables(self) -> list[str]:
        return [self.estimator or ""]

    @property
    def detects(self) -> bool:
        """Whether the method is not told what is in each image, as in BOP 2024."""
        return self.task == "detection"

    @property
    def measured(self) -> list[Error]:
        return self.errors or (["mssd", "mspd"] if self.detects else ["vsd", "mssd", "mspd", "add"])

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.poses is None) == (self.estimator is None):
            raise ValueError("give either `poses`, a results file, or `estimator`, a callable")
        if self.estimator is not None and not is_reference(self.estimator):
            raise ValueError(
                f"the estimator {self.estimator!r} is not like package.module:callable"
            )
        running = {"python", "cache", "depends_on", "timeout_s"} if self.poses else set()
        if stray := sorted(self.model_fields_set & {"models", "device", *running}):
            source = "saved `poses`" if self.poses else "an estimator; use `options`"
            raise ValueError(f"`{stray[0]}` means nothing to {source}")
        return self

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.detects and {"vsd", "add"} & {*self.measured}:
            raise ValueError('task = "detection" has the errors "mssd" and "mspd" alone')
        for key, error in (("vsd_delta_mm", "vsd"), ("symmetric", "add")):
            if key in self.model_fields_set and error not in self.measured:
                raise ValueError(f"`{key}` needs {error!r} among the `errors`")
        if self.object and self.objects:
            raise ValueError("`objects` takes the place of `object`")
        described = [self.object] if self.object else [*(self.objects or {}).values()]
        if self.format.has.poses and any(one.shape for one in described):
            raise ValueError(f"{self.format.noun} has its own meshes: list `objects` by number")
        if not (self.format.has.poses or (described and all(one.shape for one in described))):
            example = '{ shape = "mesh", mesh = "mug.ply", scale = 0.001 }'
            raise ValueError(f"{self.format.noun} needs each shape, such as object = {example}")
        return self


def expand(name: str, entry: PoseEntry) -> list[Case[PoseEntry]]:
    """One case, named after the dataset's folder. One that holds the suite is called `data`."""
    path = entry.bop or entry.manifest
    assert path is not None
    folder, own = (Path(normpath(p.absolute())) for p in (entry.bop or path.parent, entry.folder))
    return [Case("pose", name, entry, ("data" if own.is_relative_to(folder) else folder.name,))]
