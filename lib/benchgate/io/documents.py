"""Versioned JSON files: strict, and with each list of numbers on one line."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from benchgate.io.files import read_text
from benchgate.model.errors import InputError, bad_input

M = TypeVar("M", bound=BaseModel)

FORMAT = 1


def read_json(path: Path, what: str) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise bad_input(path, f"text that is not JSON ({error})", what) from None


def load(path: Path, model: type[M], what: str) -> M:
    document = read_json(path, what)
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{path}: format {version} is newer than this benchgate reads; upgrade it")
    try:
        return model.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top level"
        raise bad_input(path, f"a fault at {place} ({first['msg']})", what) from None


def as_text(
    document: Any,
    *,
    sort: bool = False,
    on_one_line: Callable[[dict[str, Any]], bool] = lambda table: False,
) -> str:
    def text(value: Any, indent: str) -> str:
        inner = indent + " "
        if isinstance(value, dict) and value and not on_one_line(value):
            keys = sorted(value) if sort else value
            lines = [f"{inner}{json.dumps(key)}: {text(value[key], inner)}" for key in keys]
            return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
        if isinstance(value, list) and value and isinstance(value[0], dict | list):
            return "[\n" + ",\n".join(inner + text(v, inner) for v in value) + f"\n{indent}]"
        return json.dumps(value, allow_nan=False, separators=(",", ":"))

    return text(document, "") + "\n"
