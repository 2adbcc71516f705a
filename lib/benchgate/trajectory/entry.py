"""The keys of a trajectory entry, which the commands and the Python API share."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, ValidationError, model_validator

from benchgate.io.files import plain_name
from benchgate.model.entry import Entry, OneOrMore, Section, SuitePath
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.runtime.callables import is_reference
from benchgate.trajectory import datasets
from benchgate.trajectory.data import MAX_SAMPLES, MAX_STEPS
from benchgate.trajectory.methods import BUILT_IN

Unit = Literal["m", "px"]
_Positive = Annotated[float, Field(gt=1e-9, lt=1e9, strict=True)]
_Steps = Annotated[int, Field(ge=1, le=MAX_STEPS, strict=True)]


class Units(NamedTuple):
    """Metres per unit of a sequence's predictions, of its raw tracks and of the results."""

    predictions_m: float
    tracks_m: float
    report_m: float
    report: Unit


class Settings(Section):
    tracks: SuitePath | None = None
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

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        if self.scales is not None and self.m_per_px is not None:
            raise ValueError("give scales or m_per_px, not both")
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
            raise InputError(f"{key}: found {error['input']!r}; {error['msg']}") from None

    def published(self, sequence: str) -> int | None:
        """The published number of scenes, where these settings cut the published windows."""
        known = datasets.PUBLISHED.get(sequence)
        steps = (self.observed_steps, self.predicted_steps)
        if known is None or steps != (datasets.OBSERVED_STEPS, datasets.PREDICTED_STEPS):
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

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.predictions is None) == (self.method is None):
            raise ValueError("give either predictions or method")
        if self.method is not None and self.tracks is None:
            raise ValueError("a method needs tracks to run on")
        if self.predictions is not None and "seed" in self.model_fields_set:
            raise ValueError("seed has no effect on predictions that were saved")
        return self
