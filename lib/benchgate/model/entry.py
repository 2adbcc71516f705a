"""The keys that every suite entry has, and the types that tracks build their own keys from."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)
from pydantic.functional_validators import ModelWrapValidatorHandler

from benchgate.model.digest import digest
from benchgate.model.errors import BenchgateError

T = TypeVar("T")

MAX_SEEDS = 100

_PLACEHOLDER = re.compile(r"(?<!\$)\{(seed|dataset)\}")


class UnsetVariableError(BenchgateError):
    """A path names an environment variable that has no value. Only its entry is affected."""


def _folder(info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", Path.cwd()))


def placeholders(info: ValidationInfo) -> dict[str, int | str]:
    """What `{seed}` and `{dataset}` stand for in the entry that is being read, if that is known."""
    return dict((info.context or {}).get("placeholders", {}))


def _fill(value: Any, info: ValidationInfo) -> Any:
    """Fill the placeholders in text, at any depth. A bare "{seed}" becomes the number."""
    known = placeholders(info)
    if isinstance(value, dict):
        return {key: _fill(inner, info) for key, inner in value.items()}
    if isinstance(value, list):
        return [_fill(inner, info) for inner in value]
    if not isinstance(value, str):
        return value
    if whole := _PLACEHOLDER.fullmatch(value):
        return known.get(whole[1], value)
    return _PLACEHOLDER.sub(lambda match: str(known.get(match[1], match[0])), value)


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
    filled = str(_fill(str(path), info))
    expanded = os.path.expanduser(re.sub(r"\$\{(\w+)\}", value, filled))  # noqa: PTH111
    return _folder(info) / expanded


def _distinct(values: list[T]) -> list[T]:
    for index, value in enumerate(values):
        if value in values[:index]:
            raise ValueError(f"{value!r} is listed twice")
    return values


SuitePath = Annotated[Path, AfterValidator(_resolve)]
"""A path relative to the suite file, with `~`, `${VARIABLE}` and the placeholders expanded."""

Options = Annotated[dict[str, JsonValue], AfterValidator(_fill)]
"""The keywords for a user's callable."""

OneOrMore = Annotated[
    list[T],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
    Field(min_length=1),
    AfterValidator(_distinct),
]
"""One value or a list of distinct values."""

# Always a list: `seeds = 3` could mean three seeds, or the seed 3.
Seeds = Annotated[
    list[Annotated[int, Field(strict=True, ge=0, lt=2**32)]],
    Field(min_length=1),
    AfterValidator(_distinct),
]


def table_digest(table: object) -> str:
    """A short digest of an entry as it is written, whatever its layout, order and comments."""
    return digest(json.dumps(table, sort_keys=True, default=str))[:12]


class Section(BaseModel):
    """A table of the suite file. Unknown keys and non-finite numbers are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Gate(Section):
    """What one metric must do.

    `min` and `max` are limits. `tolerance` is the worsening allowed against the baseline. `beats`
    names an entry that must be worse, at least `by` so much. Amounts are absolute, or like "2%".
    `known_miss` excuses a miss up to `ceiling`, or down to `floor`.
    """

    min: Annotated[float, Field(strict=True)] | None = None
    max: Annotated[float, Field(strict=True)] | None = None
    tolerance: Annotated[float, Field(strict=True)] | str | None = None
    beats: Annotated[str, Field(min_length=1)] | None = None
    by: Annotated[float, Field(strict=True)] | str | None = None
    known_miss: Annotated[str, Field(min_length=1)] | None = None
    ceiling: Annotated[float, Field(strict=True)] | None = None
    floor: Annotated[float, Field(strict=True)] | None = None

    @property
    def limits(self) -> bool:
        return self.min is not None or self.max is not None

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not (self.limits or self.beats) and self.tolerance is None:
            raise ValueError("a gate needs min, max, beats or tolerance")
        if self.known_miss and not (self.limits or self.beats):
            raise ValueError("known_miss needs the min, max or beats that is missed")
        if (self.ceiling, self.floor) != (None, None) and not self.known_miss:
            raise ValueError("ceiling and floor bound a known_miss; otherwise write max or min")
        if self.ceiling is not None and self.limits and self.max is None:
            raise ValueError("a ceiling goes with max; with min, write floor")
        if self.floor is not None and self.limits and self.min is None:
            raise ValueError("a floor goes with min; with max, write ceiling")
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
    seeds: Seeds | None = None
    _table: Any = PrivateAttr(default=None)
    _folder: Path = PrivateAttr(default_factory=Path.cwd)
    _placeholders: dict[str, int | str] = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _remember_source(
        cls, table: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        entry = validate(table)
        if not entry.seeds and "seed" in _PLACEHOLDER.findall(str(table)):
            raise ValueError("{seed} needs the key seeds, such as seeds = [0, 1, 2]")
        if len(entry.seeds or ()) > MAX_SEEDS:
            raise ValueError(f"seeds: at most the limit of {MAX_SEEDS} can be listed")
        entry._table, entry._folder, entry._placeholders = table, _folder(info), placeholders(info)
        return entry

    def filled(self, keys: Mapping[str, object] | None = None, **values: int | str) -> Self:
        """The entry with `{seed}` or `{dataset}` filled, and other `keys`. None removes a key."""
        table = {k: v for k, v in {**self._table, **(keys or {})}.items() if v is not None}
        context = {"folder": self._folder, "placeholders": self._placeholders | values}
        return self.model_validate(table, context=context)

    @property
    def folder(self) -> Path:
        """The suite file's folder."""
        return self._folder

    @property
    def current_seed(self) -> int | None:
        """The one of `seeds` that this copy of the entry is filled for."""
        return int(self._placeholders["seed"]) if "seed" in self._placeholders else None
