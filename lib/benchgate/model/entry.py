"""The keys that every suite entry has, and the types that tracks build their own keys from."""

import os
import re
from pathlib import Path
from typing import Annotated, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from benchgate.model.errors import BenchgateError

T = TypeVar("T")


class UnsetVariableError(BenchgateError):
    """A path names an environment variable that has no value. Only its entry is affected."""


def _folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path.cwd()))


def _resolve(path: Path, info: ValidationInfo) -> Path:
    def value(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise UnsetVariableError(
                f"the path {path} needs the variable {match[1]}, which is not set"
            )
        found = Path(os.environ[match[1]]).expanduser()
        # A relative folder in a variable was typed in the shell, so it starts from there.
        return str(found.absolute() if match.start() == 0 and found.exists() else found)

    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    expanded = os.path.expanduser(re.sub(r"\$\{(\w+)\}", value, str(path)))  # noqa: PTH111
    return _folder(info) / expanded


def _distinct(values: list[T]) -> list[T]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"{value!r} is listed twice")
    return values


SuitePath = Annotated[Path, AfterValidator(_resolve)]
"""A path relative to the suite file, with `~` and `${VARIABLE}` expanded."""

OneOrMore = Annotated[
    list[T],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
    AfterValidator(_distinct),
]
"""One value or a list of distinct values."""


class Section(BaseModel):
    """A table of the suite file. Unknown keys and non-finite numbers are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Gate(Section):
    """What one metric must do.

    `min` and `max` are limits. `tolerance` is the worsening allowed against the baseline. `beats`
    names an entry that must be worse, at least `by` so much. Amounts are absolute, or like "2%".
    """

    min: Annotated[float, Field(strict=True)] | None = None
    max: Annotated[float, Field(strict=True)] | None = None
    tolerance: Annotated[float, Field(strict=True)] | str | None = None
    beats: Annotated[str, Field(min_length=1)] | None = None
    by: Annotated[float, Field(strict=True)] | str | None = None
    known_miss: Annotated[str, Field(min_length=1)] | None = None

    @property
    def limits(self) -> bool:
        return self.min is not None or self.max is not None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.limits or self.beats) and self.tolerance is None:
            raise ValueError("a gate needs min, max, beats or tolerance")
        if self.known_miss and not (self.limits or self.beats):
            raise ValueError("known_miss needs the min, max or beats that is missed")
        if self.by is not None and not self.beats:
            raise ValueError("by needs beats")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min} is above max {self.max}")
        for key, amount in (("tolerance", self.tolerance), ("by", self.by)):
            if isinstance(amount, str):
                if not re.fullmatch(r"\d*\.?\d+ ?%", amount):
                    raise ValueError(f'{key} {amount!r} is not a number or like "2%"')
            elif amount is not None and amount < 0:
                raise ValueError(f"{key} is negative")
        return self


class Entry(Section):
    """One `[track.name]` table. A track subclasses this with its own keys."""

    gates: dict[str, Gate] = {}
    synthetic: bool = False
    repeatable: bool = False
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @model_validator(mode="after")
    def _remember_folder(self, info: ValidationInfo) -> Self:
        self._folder = _folder(info)
        return self

    @property
    def folder(self) -> Path:
        """The suite file's folder."""
        return self._folder
