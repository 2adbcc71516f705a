"""The keys that say how forecasts are scored, which a suite, the commands and the API share."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, Field, PlainValidator, TypeAdapter, model_validator

from benchgate.io.files import plain_name
from benchgate.model.entry import OneOrMore, Section, SuitePath
from benchgate.model.errors import bad_input, suggest
from benchgate.trajectory.data import MAX_SAMPLES, MAX_STEPS
from benchgate.trajectory.datasets import (
    DATASETS,
    OBSERVED_STEPS,
    PREDICTED_STEPS,
    PUBLISHED,
    Split,
    is_sdd,
    read_scale,
    sequences_of,
)
from benchgate.trajectory.formats.arrays import known_axes

Unit = Literal["m", "px"]
_Positive = Annotated[float, Field(gt=1e-9, lt=1e9, strict=True)]
_Count = Annotated[int, Field(ge=1, le=10**6, strict=True)]
_Place = Annotated[int, Field(ge=0, le=10**4, strict=True)]
_Steps = Annotated[int, Field(ge=1, le=MAX_STEPS, strict=True)]

# The keys that mean something only for scenes that are cut from raw tracks.
RECORDING_KEYS = {"split", "min_agents", "radius_m", "columns", "classes", "subsample", "stride"}
RECORDING_KEYS |= {"truth", "unit", "tracks_unit", "report_unit", "m_per_px", "scales"}


def _role(name: str) -> str:
    roles = ("time", "agent", "x", "y", "class", "valid", "lost", "sequence")
    if name not in roles:
        raise ValueError(f"{name!r} is not the role of a column; {suggest(name, roles)}")
    return name


_Name = Annotated[str, AfterValidator(lambda name: plain_name(name, "datasets"))]


def _names_or_pools(value: object) -> Any:
    pools = Annotated[dict[_Name, OneOrMore[_Name]], Field(min_length=1)]
    return TypeAdapter(pools if isinstance(value, dict) else OneOrMore[_Name]).validate_python(
        value
    )


Datasets = Annotated[list[str] | dict[str, list[str]], PlainValidator(_names_or_pools)]
"""The cases' names: datasets, or pools with the datasets that each one holds."""


class Units(NamedTuple):
    """Metres per unit of a sequence's predictions, of its raw tracks and of the results."""

    predictions_m: float
    tracks_m: float
    report_m: float
    report: Unit


class Settings(Section):
    datasets: Datasets = Field(default=[])
    format: str | None = None
    task: str | None = None
    tracks: SuitePath | None = None
    columns: dict[Annotated[str, AfterValidator(_role)], str | _Place] = Field(default_factory=dict)
    classes: OneOrMore[str] | None = None
    subsample: _Count | None = None
    stride: _Count = 1
    axes: Annotated[str, AfterValidator(known_axes)] | None = None
    truth: SuitePath | None = None
    horizons: OneOrMore[_Steps] | None = None
    split: Split = "test"
    samples: Annotated[int, Field(ge=1, le=MAX_SAMPLES, strict=True)] | None = None
    observed_steps: _Steps = OBSERVED_STEPS
    predicted_steps: _Steps = PREDICTED_STEPS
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

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.scales is not None and self.m_per_px is not None:
            raise ValueError("give scales or m_per_px, not both")
        if self.tracks is None and (self.columns or self.subsample or self.stride > 1):
            raise ValueError("columns, subsample and stride describe tracks, so give those")
        if len(set(named := [c for c in self.columns.values() if c != ""])) < len(named):
            raise ValueError("columns gives one column two roles")
        if max(self.steps_to_report(), default=0) > self.predicted_steps:
            raise ValueError(f"a horizon is beyond the {self.predicted_steps} predicted steps")
        return self

    def definition(self) -> dict[str, Any]:
        """The keys that decide what the metrics mean, as every stored result lists them."""
        always = {"observed_steps", "predicted_steps", "min_agents", "radius_m", "miss_threshold_m"}
        if_set = {"format", "task", "stride", "subsample", "classes"}
        departures = self.model_dump(include=if_set, exclude_defaults=True)
        return self.model_dump(include=always) | departures

    def sequences(self, dataset: str) -> list[str]:
        """The recordings, or a benchmark's splits or files, that a case pools."""
        members = self.datasets.get(dataset) if isinstance(self.datasets, dict) else None
        if self.format:
            return members or [dataset]
        names = [name for one in members or [dataset] for name in sequences_of(one, self.split)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise bad_input(f"datasets, {dataset}", f"{twice[0]} twice", "each recording once")
        return names

    def sharing(self, key: str, dataset: str) -> list[str]:
        """The other datasets of an entry that are given the same path under a key."""
        return []

    def own_seed(self) -> int | None:
        """The seed of the global generators that a user's method may draw from, if one is given."""
        return self.seed % 2**32 if "seed" in self.model_fields_set else None

    def steps_to_report(self) -> list[int]:
        """The steps up to which ADE and FDE are also given."""
        return sorted(self.horizons or ())

    def published(self, sequence: str) -> int | None:
        """The published number of scenes, where these settings cut the published windows."""
        known = PUBLISHED.get(sequence)
        steps = (self.observed_steps, self.predicted_steps)
        usual = steps == (OBSERVED_STEPS, PREDICTED_STEPS) and self.split == "test"
        if known is None or not usual or self.stride > 1 or self.classes or self.subsample:
            return None
        return {1: known.scenes, 2: known.crowded}.get(self.min_agents)

    def units(self, sequence: str) -> Units:
        """A sequence's units. The default is pixels on SDD, metres on ETH/UCY, and else `unit`."""
        if self.format:
            return Units(1.0, 1.0, 1.0, "m")
        own = sequence not in PUBLISHED and sequence not in DATASETS
        usual: Unit = "px" if is_sdd(sequence) else (self.unit or "m") if own else "m"
        chosen = [unit or usual for unit in (self.unit, self.tracks_unit, self.report_unit)]
        m_per_px = self._scale(sequence) if "px" in chosen else 1.0
        predictions_m, tracks_m, report_m = (m_per_px if unit == "px" else 1.0 for unit in chosen)
        return Units(predictions_m, tracks_m, report_m, chosen[2])

    def _scale(self, sequence: str) -> float:
        if self.scales is not None:
            return read_scale(self.scales, sequence)
        known = PUBLISHED.get(sequence)
        scale = self.m_per_px or (known.m_per_px if known else None)
        if scale is None:
            expected = "m_per_px, or scales, so that the collision radius can be converted. "
            expected += 'If all is in metres, set unit, tracks_unit and report_unit to "m"'
            raise bad_input(sequence, "pixels of unknown size", expected)
        return scale
