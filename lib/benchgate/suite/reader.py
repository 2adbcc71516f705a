"""The suite file: validation, and expansion into cases."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from benchgate.io.files import read_text
from benchgate.model.entry import Gate, UnsetVariableError, table_digest
from benchgate.model.errors import BenchgateError, InputError, bad_input, suggest
from benchgate.model.track import Case, Track

MAX_SUITE_BYTES = 2**20
_TYPES = {"bool", "float", "int", "str"}


@dataclass(frozen=True)
class BrokenCase:
    """Stands in for an entry whose cases cannot be listed, so that it is an error of its own."""

    key: str
    reason: str


def load_suite(path: Path, tracks: Mapping[str, Track[Any]]) -> list[Case[Any] | BrokenCase]:
    """All cases, in file order. A mistake in the file's own text refuses the whole suite."""
    cases: list[Case[Any] | BrokenCase] = []
    tables = list(_tables(path, tracks))
    for track, name, table in tables:
        key, where = f"{track.name}/{name}", f"{path}: [{track.name}.{name}]"
        try:
            entry = track.entry.model_validate(table, context={"folder": path.absolute().parent})
        except UnsetVariableError as error:
            cases.append(BrokenCase(key, f"{where}: {error}"))
            continue
        except ValidationError as error:
            problems = dict.fromkeys(_describe(e, track.entry) for e in error.errors())
            raise InputError("\n".join(f"{where} {problem}" for problem in problems)) from None
        others = [other for of, other, _ in tables if of is track and other != name]
        for metric, gate in entry.gates.items():
            _check_gate(f"{where} gates", track, metric, gate, others)
        try:
            expanded = track.cases(name, entry)
            if not expanded:
                raise bad_input(where, "no case", "at least one")
            cases += expanded
        except BenchgateError as error:
            cases.append(BrokenCase(key, str(error)))
    return cases


def entry_key(case_key: str) -> str:
    """The `track/name` that a case's key starts with."""
    return "/".join(case_key.split("/")[:2])


def entry_digests(path: Path, tracks: Mapping[str, Track[Any]]) -> dict[str, str]:
    """A digest of each entry, by `track/name`. This needs none of the data or variables."""
    return {f"{track.name}/{name}": table_digest(t) for track, name, t in _tables(path, tracks)}


def _check_gate(where: str, track: Track[Any], metric: str, gate: Gate, others: list[str]) -> None:
    if metric not in track.metrics:
        raise InputError(f"{where}: unknown metric {metric!r}; {suggest(metric, track.metrics)}")
    spec, where = track.metrics[metric], f"{where}.{metric}"
    if gate.beats and gate.beats not in others:
        hint = f"; {suggest(gate.beats, others)}" if others else ""
        expected = f"the name of another {track.name} entry{hint}"
        raise bad_input(f"{where}.beats", repr(gate.beats), expected)
    if gate.beats and spec.better == "neither":
        raise bad_input(
            where, "beats on a metric with no better direction", "min, max or tolerance"
        )
    if gate.tolerance is not None and spec.volatile:
        found = "a tolerance on a figure that depends on the machine, which no baseline keeps"
        raise bad_input(where, found, "max, or beats")


def _tables(path: Path, tracks: Mapping[str, Track[Any]]) -> Iterator[tuple[Track[Any], str, Any]]:
    try:
        document = tomllib.loads(read_text(path, MAX_SUITE_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    for track, entries in document.items():
        if track not in tracks:
            raise InputError(f"{path}: unknown track {track!r}; {suggest(track, tracks)}")
        if not isinstance(entries, dict) or not all(isinstance(e, dict) for e in entries.values()):
            raise bad_input(path, f"keys directly under {track!r}", f"tables like [{track}.name]")
        for name, table in entries.items():
            if not name.strip() or "/" in name or not name.isprintable():
                raise bad_input(path, f"the name {name!r}", "a printable name without '/'")
            yield tracks[track], name, table


def _describe(error: ErrorDetails, model: type[BaseModel]) -> str:
    # Pydantic puts list indices and the names of a union's members among the keys.
    keys = [k for k in error["loc"] if isinstance(k, str) and "[" not in k and k not in _TYPES]
    place, found = ".".join(keys), error["input"]
    if error["type"] == "extra_forbidden":
        return f"unknown key {place!r}; {suggest(keys[-1], _keys_at(model, keys[:-1]))}"
    if error["type"] == "missing":
        return f"the key {place!r} is required"
    if error["type"] == "value_error":
        return f"{place}: ".removeprefix(": ") + error["msg"].removeprefix("Value error, ")
    expected = error["msg"].replace("Input should be", "expected")
    if error["type"] == "literal_error" and isinstance(found, str):
        hint = suggest(found, str(error["ctx"]["expected"]).split("'")[1::2] or [found])
        expected += f"; {hint}" if hint.endswith("?") else ""
    return f"{place}: found {found!r}; {expected}"


def _keys_at(model: type[BaseModel], path: list[str]) -> list[str]:
    """The keys that the table at `path` may have."""
    for key in path:
        if key in model.model_fields:
            model = next(_models_in(model.model_fields[key].annotation), model)
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if (
        not get_args(annotation)
        and isinstance(annotation, type)
        and issubclass(annotation, BaseModel)
    ):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
