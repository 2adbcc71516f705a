"""Versioned JSON files: strict, sorted, and with each list of numbers on one line."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from benchgate.io.files import read_text, write_atomic
from benchgate.model.errors import InputError, bad_input

M = TypeVar("M", bound=BaseModel)

FORMAT = 1


def save(path: Path, document: BaseModel) -> None:
    write_atomic(path, _text(document.model_dump(exclude_defaults=True), "") + "\n")


def load(path: Path, model: type[M], what: str) -> M:
    try:
        document = json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise bad_input(path, f"text that is not JSON ({error})", what) from None
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{path}: format {version} is newer than this benchgate reads; upgrade it")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        raise bad_input(path, f"a fault at {place} ({first['msg']})", what) from None


def _text(value: Any, indent: str) -> str:
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{json.dumps(key)}: {_text(value[key], inner)}" for key in sorted(value)]
        return "{\n" + ",\n".join(inner + line for line in lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(element, dict | list) for element in value):
        return (
            "[\n" + ",\n".join(inner + _text(element, inner) for element in value) + f"\n{indent}]"
        )
    return json.dumps(value, allow_nan=False, separators=(",", ":"))
