"""The baseline: accepted scores by case, small enough for git and laid out so that it merges.

Git cannot merge two insertions at one place in a file. So a case that is added to an existing
baseline gets a file of its own, in the same format, in a folder beside it: `suite.baseline.d`.
"""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, field_validator

from benchgate.io import documents
from benchgate.io.files import exclusively, list_folder, write_atomic, writing
from benchgate.model.digest import digest
from benchgate.model.records import CaseRecord, Scores

_SERIES = ("values", "weights", "trials")
_KEPT = ("value", "unit", "better", "n", "statistic", "custom", "test", *_SERIES)
_WHAT = "a baseline written by --bg-update-baseline"


class Baseline(BaseModel):
    """On disk a case lists each distinct per-item series once, and its metrics give an index."""

    format: Literal[1]
    kind: Literal["baseline"]
    cases: dict[str, Scores]

    @field_validator("cases", mode="before")
    @classmethod
    def _unpack(cls, cases: Any) -> Any:
        try:
            return {key: _unpacked(case) for key, case in cases.items()}
        except (AttributeError, LookupError, TypeError):
            raise ValueError("a case's metrics do not match its series") from None


def load_baseline(path: Path) -> dict[str, Scores]:
    return _cases([path, *_additions(path)])


def update_baseline(
    path: Path, accepted: Mapping[str, CaseRecord], dropped: Collection[str] = ()
) -> dict[str, Scores]:
    """Replace the accepted cases, remove the dropped ones, and return the baseline as it was.

    Every other case keeps its text. Without the file, a baseline starts afresh.
    """
    with exclusively(path):
        exists = path.exists()
        # Whatever is about to be replaced must be a baseline.
        found = _cases([path, *_additions(path)] if exists else _additions(path))
        earlier = found if exists else {}
        stored: dict[Path, dict[str, Any]] = {
            file: documents.read_json(file, _WHAT)["cases"] if exists else {}
            for file in (path, *_additions(path))
        }
        changed = set() if exists else set(stored)
        homes = {key: file for file, cases in stored.items() for key in cases}
        for key, record in accepted.items():
            case = _packed(_with_custom_metrics(record, earlier.get(key)))
            home = homes.get(key, _own_file(path, key) if exists else path)
            if key not in earlier or Scores(**_unpacked(case)) != earlier[key]:
                stored.setdefault(home, {})[key] = case
                changed.add(home)
        for file, cases in stored.items():
            for key in cases.keys() & set(dropped):
                del cases[key]
                changed.add(file)
        for file in sorted(changed):
            if stored[file] or file == path:
                write_atomic(file.resolve(), _text(stored[file]))
            else:
                with writing(file):
                    file.unlink()
    return earlier


def _cases(files: list[Path]) -> dict[str, Scores]:
    loaded = (documents.load(file, Baseline, _WHAT) for file in files)
    return {key: scores for baseline in loaded for key, scores in baseline.cases.items()}


def folder_of(path: Path) -> Path:
    """The folder of added cases. It is beside the file itself, where `path` is a symbolic link."""
    return path.resolve().with_suffix(".d")


def _additions(path: Path) -> list[Path]:
    files = list_folder(folder_of(path)) if folder_of(path).is_dir() else []
    return [file for file in files if file.suffix == ".json"]


def _own_file(path: Path, key: str) -> Path:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", key)[:120]
    return folder_of(path) / f"{name}-{digest(key)[:6]}.json"


def _with_custom_metrics(new: CaseRecord, old: Scores | None) -> CaseRecord:
    """Keep what a user's own test recorded, unless this run had that test."""
    if old is None or (old.truth, old.item_ids) != (new.truth, new.item_ids):
        return new
    custom = {n: m for n, m in old.metrics.items() if m.custom and m.test not in new.tests}
    return new.model_copy(update={"metrics": custom | new.metrics})


def _packed(record: CaseRecord) -> dict[str, Any]:
    series: dict[tuple[float | None, ...], int] = {}
    metrics = {}
    for name in sorted(record.metrics, key=lambda name: (name != record.headline, name)):
        if not record.metrics[name].volatile:
            stored = record.metrics[name].model_dump(include=set(_KEPT), exclude_defaults=True)
            for field in _SERIES:
                if field in stored:
                    stored[field] = series.setdefault(tuple(stored[field]), len(series))
            metrics[name] = stored
    short = [[int(v) if v is not None and v.is_integer() else v for v in row] for row in series]
    fields = record.model_dump(include=set(Scores.model_fields) - {"metrics"})
    return {"metrics": metrics, **fields, "series": short}


def _unpacked(case: dict[str, Any]) -> dict[str, Any]:
    metrics = {
        name: metric
        | {field: case["series"][metric[field]] for field in _SERIES if field in metric}
        for name, metric in case["metrics"].items()
    }
    return case | {"metrics": metrics}


def _text(cases: dict[str, Any]) -> str:
    """A metric is one line that starts with its value, so a diff shows name and value together.

    A case in any other order keeps its one line for each field: reformatting it would conflict
    with a branch that has changed it.
    """
    document = {"cases": dict(sorted(cases.items())), "format": 1, "kind": "baseline"}
    return documents.as_text(document, on_one_line=lambda table: next(iter(table)) == "value")
