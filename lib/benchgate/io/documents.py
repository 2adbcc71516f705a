"""Reading and writing JSON files, with errors that name the place of a fault."""

import json
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from benchgate.io.files import MAX_FILE_BYTES, read_text
from benchgate.model.errors import InputError, bad_input

T = TypeVar("T")

FORMAT = 1


def read_json(path: Path, what: str, limit_bytes: int = MAX_FILE_BYTES) -> Any:
    """The document in a file, which an error calls `what`. A repeated key is refused."""

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(table := dict(pairs)) < len(pairs):
            refuse_repeats([key for key, _ in pairs], path, "key")
        return table

    try:
        return json.loads(read_text(path, limit_bytes), object_pairs_hook=distinct)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise bad_input(path, f"text that is not JSON ({error})", what) from None


def validated(model: type[T], document: Any, source: object) -> T:
    """A document as any type that pydantic can check."""
    try:
        return TypeAdapter(model).validate_python(document)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{p}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
        where = f"{source}, {place.lstrip('.') or 'the top level'}"
        if first["type"] == "value_error":
            raise InputError(f"{where}: {first['msg'].removeprefix('Value error, ')}") from None
        found = "nothing" if first["type"] == "missing" else f"{first['input']!r:.60}"
        raise InputError(f"{where}: found {found}; {first['msg']}") from None


def refuse_repeats(names: Iterable[object], path: Path, noun: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise bad_input(path, f"the {noun} {name!r} {count} times", "it once")


def load(path: Path, model: type[T], what: str) -> T:
    """One of benchgate's own files, unless its `format` is newer than this release reads."""
    document = read_json(path, what)
    version = document.get("format") if isinstance(document, dict) else None
    if isinstance(version, int) and version > FORMAT:
        raise InputError(f"{path}: format {version} is newer than this benchgate reads; upgrade it")
    return validated(model, document, f"{path}, read as {what}")


def as_text(
    document: Any,
    *,
    sort: bool = False,
    on_one_line: Callable[[dict[str, Any]], bool] = lambda table: False,
) -> str:
    """Strict JSON, indented, with each list of numbers on one line."""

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
