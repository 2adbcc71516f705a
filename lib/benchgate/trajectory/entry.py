"""The keys of a trajectory entry, which the commands and the Python API share."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, model_validator

from benchgate.io.files import plain_name
from benchgate.model.entry import Entry, OneOrMore, Options, Section, SuitePath, placeholders
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.runtime.callables import is_reference
from benchgate.trajectory import datasets
from benchgate.trajectory.data import MAX_SAMPLES, MAX_STEPS
from benchgate.trajectory.formats.arrays import known_axes
from benchgate.trajectory.methods import BUILT_IN
from benchgate.trajectory.metrics import step_of

Unit = Literal["m", "px"]
_Positive = Annotated[float, Field(gt=1e-9, lt=1e9, strict=True)]
_Count = Annotated[int, Field(ge=1, le=10**6, strict=True)]
_Steps = Annotated[int, Field(ge=1, le=MAX_STEPS, strict=True)]
_AV2_STEPS = {"observed_steps": 50, "predicted_steps": 60}
_NOT_FOR_AV2 = {*_AV2_STEPS, "split", "min_agents", "radius_m", "columns", "classes", "subsample"}
_NOT_FOR_AV2 |= {"stride", "truth", "unit", "tracks_unit", "report_unit", "m_per_px", "scales"}


def _role(name: str) -> str:
    roles = ("time", "agent", "x", "y", "class", "valid", "lost", "sequence")
    if name not in roles:
        raise ValueError(f"{name!r} is not the role of a column; {suggest(name, roles)}")
    return name


class Units(NamedTuple):
    """Metres per unit of a sequence's predictions, of its raw tracks and of the results."""

    predictions_m: float
    tracks_m: float
    report_m: float
    report: Unit


class Settings(Section):
    format: Literal["av2"] | None = None
    task: Literal["single_agent", "multi_world"] | None = None
    tracks: SuitePath | None = None
    columns: dict[Annotated[str, AfterValidator(_role)], str] = Field(default_factory=dict)
    classes: OneOrMore[str] | None = None
    subsample: _Count | None = None
    stride: _Count = 1
    axes: Annotated[str, AfterValidator(known_axes)] | None = None
    truth: SuitePath | None = None
    horizons: OneOrMore[_Steps] | None = None
    split: datasets.Split = "test"
    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES, strict=True)] | None = None
    observed_steps: _Steps = datasets.OBSERVED_STEPS
    predicted_steps: _Steps = datasets.PREDICTED_STEPS
    min_agents: Annotated[int, Field(ge=1, strict=True)] = 1
    radius_m: _Positive = 0.1
    miss_threshold_m: _Positive = 2.0
    unit: Unit | None = None
    tracks_unit: Unit | None = None
    report_unit: Unit | None = None
    m_per_px: _Positive | None = None
    scales: SuitePath | None = None
    seed: Annotated[int, Field(strict=True)] = 0
    timeout_s: _Positive = 600.0
    train_steps: _Count | None = None

    @model_validator(mode="before")
    @classmethod
    def _argoverse_windows(cls, keys: Any) -> Any:
        if not isinstance(keys, dict) or keys.get("format") != "av2":
            return keys
        for key in sorted(keys.keys() & _NOT_FOR_AV2):
            if keys[key] != _AV2_STEPS.get(key):
                raise ValueError(f'{key} has no effect with format = "av2"')
        return keys | _AV2_STEPS

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scales is not None and self.m_per_px is not None:
            raise ValueError("give scales or m_per_px, not both")
        if (self.format == "av2") != (self.task is not None):
            raise ValueError('format = "av2" goes with task = "single_agent" or "multi_world"')
        if self.tracks is None and (
            self.format or self.columns or self.subsample or self.stride > 1
        ):
            raise ValueError("format, columns, subsample and stride describe tracks, so give those")
        if max(self.steps_to_report(), default=0) > self.predicted_steps:
            raise ValueError(f"a horizon is beyond the {self.predicted_steps} predicted steps")
        return self

    @classmethod
    def of(cls, **keys: Any) -> Self:
        """From a caller's keywords, with benchgate's error for a bad one."""
        try:
            return cls(**keys)
        except ValidationError as invalid:
            error = invalid.errors()[0]
            key = str(error["loc"][0]) if error["loc"] else "settings"
            if error["type"] == "extra_forbidden":
                raise InputError(f"unknown key {key!r}; {suggest(key, cls.model_fields)}") from None
            if not error["loc"]:
                raise InputError(error["msg"].removeprefix("Value error, ")) from None
            raise InputError(f"{key}: found {error['input']!r}; {error['msg']}") from None

    def steps_to_report(self) -> list[int]:
        """The steps up to which ADE and FDE are also given."""
        return sorted(self.horizons or ())

    def published(self, sequence: str) -> int | None:
        """The published number of scenes, where these settings cut the published windows."""
        known = datasets.PUBLISHED.get(sequence)
        steps = (self.observed_steps, self.predicted_steps)
        usual = steps == (datasets.OBSERVED_STEPS, datasets.PREDICTED_STEPS)
        if known is None or not usual or self.stride > 1 or self.classes or self.subsample:
            return None
        return {1: known.scenes, 2: known.crowded}.get(self.min_agents)

    def units(self, sequence: str) -> Units:
        """Pixels are the default on SDD, metres on ETH/UCY, and `unit` on a user's own data."""
        own = sequence not in datasets.PUBLISHED and sequence not in datasets.DATASETS
        usual: Unit = "px" if datasets.is_sdd(sequence) else (self.unit or "m") if own else "m"
        chosen = [unit or usual for unit in (self.unit, self.tracks_unit, self.report_unit)]
        m_per_px = self._scale(sequence) if "px" in chosen else 1.0
        predictions_m, tracks_m, report_m = (m_per_px if unit == "px" else 1.0 for unit in chosen)
        return Units(predictions_m, tracks_m, report_m, chosen[2])

    def _scale(self, sequence: str) -> float:
        if self.scales is not None:
            return datasets.read_scale(self.scales, sequence)
        known = datasets.PUBLISHED.get(sequence)
        scale = self.m_per_px or (known.m_per_px if known else None)
        if scale is None:
            expected = "m_per_px, or scales, so that the collision radius can be converted"
            raise bad_input(sequence, "pixels of unknown size", expected)
        return scale


def known_method(method: str) -> str:
    if method not in BUILT_IN and not is_reference(method):
        hint = suggest(method, BUILT_IN)
        raise InputError(f"{method!r} is neither built in nor package.module:callable; {hint}")
    return method


class TrajectoryEntry(Entry, Settings):
    datasets: OneOrMore[Annotated[str, AfterValidator(lambda name: plain_name(name, "datasets"))]]
    predictions: SuitePath | None = None
    method: Annotated[str, AfterValidator(known_method)] | None = None
    options: Options = Field(default={})

    @model_validator(mode="before")
    @classmethod
    def _each_seed_seeds_the_method(cls, keys: Any, info: ValidationInfo) -> Any:
        if not isinstance(keys, dict) or "seeds" not in keys:
            return keys
        if "seed" in keys:
            raise ValueError("give seed or seeds, not both")
        return keys | {"seed": placeholders(info).get("seed", 0)} if "method" in keys else keys

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.predictions is None) == (self.method is None):
            raise ValueError("give either predictions or method")
        if self.method is not None and self.tracks is None:
            raise ValueError("a method needs tracks to run on")
        if self.predictions is not None and "seed" in self.model_fields_set:
            raise ValueError("seed has no effect on predictions that were saved")
        if self.options and not is_reference(self.method or ""):
            raise ValueError("options are for a method of your own, like package.module:callable")
        return self

    def steps_to_report(self) -> list[int]:
        """A gate on a metric like `min_ade_at_6` asks for its step too."""
        return sorted({*(self.horizons or ()), *filter(None, map(step_of, self.gates))})
