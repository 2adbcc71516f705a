"""A trajectory entry of a suite, and its keys as its benchmark constrains them."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, model_validator

from benchgate.model.entry import Entry, Options, SuitePath, placeholders
from benchgate.model.errors import InputError, suggest
from benchgate.runtime.callables import is_reference
from benchgate.trajectory.benchmarks import benchmark_of
from benchgate.trajectory.methods import known_method
from benchgate.trajectory.metrics import step_of
from benchgate.trajectory.settings import Datasets, Settings


class _Checked(Settings):
    @model_validator(mode="before")
    @classmethod
    def _fit_the_benchmark(cls, keys: Any) -> Any:
        return benchmark_of(keys.get("format")).completed(keys) if isinstance(keys, dict) else keys


def settings_of(**keys: Any) -> Settings:
    """Settings from a caller's keywords, with benchgate's error for a bad one."""
    try:
        return _Checked(**keys)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    if not error["loc"]:
        raise InputError(error["msg"].removeprefix("Value error, "))
    key = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        raise InputError(f"unknown key {key!r}; {suggest(key, Settings.model_fields)}")
    raise InputError(f"{key}: found {error['input']!r}; {error['msg']}")


class TrajectoryEntry(Entry, _Checked):
    datasets: Datasets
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

    def sharing(self, key: str, dataset: str) -> list[str]:
        others = (name for name in self.datasets if name != dataset)
        return [n for n in others if getattr(self.filled(dataset=n), key) == getattr(self, key)]

    def steps_to_report(self) -> list[int]:
        """The `horizons`, and the step of any gate on a metric like `min_ade_at_6`."""
        return sorted({*(self.horizons or ()), *filter(None, map(step_of, self.gates))})
