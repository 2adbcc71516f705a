"""The baseline: accepted scores by case, small enough for git and laid out so that it merges.

Git cannot merge two insertions at one place in a file. So a case that is added to an existing
baseline gets a file of its own, in the same format, in a folder beside it: `suite.baseline.d`.
"""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, field_validator

from benchgate.io import documents
from benchgate.io.files import exclusively, list_folder, shown, write_together, writing
from benchgate.model.digest import digest
from benchgate.model.errors import InputError, bad_input
from benchgate.model.records import CaseRecord, MetricRecord, Scores

_SERIES = ("values", "weights", "trials", "without")
_KEPT = {
    "value",
    "unit",
    "better",
    "n",
    "statistic",
    "by_seed",
    "anchor",
    "custom",
    "test",
    *_SERIES,
}
_WHAT = "a baseline written by --bg-update-baseline"


class Baseline(BaseModel):
    """A baseline file. A case lists each distinct per-item series once, and metrics index them."""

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


def baseline_beside(suite: Path) -> Path:
    return suite.with_suffix(".baseline.json")


def load_baseline(path: Path) -> dict[str, Scores]:
    return _cases([path, *_additions(path)])


def parse_cases(text: str) -> dict[str, Scores]:
    """The cases in the text of one of a baseline's files."""
    try:
        return Baseline.model_validate_json(text.removeprefix("\ufeff")).cases
    except ValidationError:
        raise bad_input("a baseline", "other text", _WHAT) from None


def update_baseline(
    path: Path, accepted: Mapping[str, CaseRecord], dropped: Collection[str] = ()
) -> None:
    """Replace the accepted cases and remove the dropped ones: all of that, or nothing.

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
        new = {}
        for key, record in accepted.items():
            kept = kept_custom_metrics(earlier[key], record) if key in earlier else {}
            case = _packed(record.model_copy(update={"metrics": kept | record.metrics}))
            if key not in earlier or Scores(**_unpacked(case)) != earlier[key]:
                new[key] = case
        homes = {key: file for file in reversed(stored) for key in stored[file]}
        for file, cases in stored.items():
            for key in cases.keys() & {*dropped, *new}:
                del cases[key]
                changed.add(file)
        for key, case in new.items():
            home = homes.get(key, _own_file(path, key) if exists else path)
            stored.setdefault(home, {})[key] = case
            changed.add(home)
        emptied = {file for file in changed if not stored[file] and file != path}
        write_together({file.resolve(): _text(stored[file]) for file in sorted(changed - emptied)})
        for file in emptied:
            with writing(file):
                file.unlink()


def kept_custom_metrics(old: Scores, new: CaseRecord) -> dict[str, MetricRecord]:
    """What users' own tests recorded earlier, unless those tests ran to their end without it."""
    if (old.truth, old.item_ids) != (new.truth, new.item_ids):
        return {}
    gone = {finding.metric for finding in new.findings if finding.rule == "metric_gone"}
    finished = new.tests if new.outcome != "failed" else []
    return {
        name: metric
        for name, metric in old.metrics.items()
        if metric.custom and metric.test not in finished and name not in gone
    }


def _cases(files: list[Path]) -> dict[str, Scores]:
    """The cases of all the files. A merge can leave one in two files, which must then agree."""
    cases: dict[str, Scores] = {}
    homes: dict[str, Path] = {}
    for file in files:
        for key, scores in documents.load(file, Baseline, _WHAT).cases.items():
            if cases.setdefault(key, scores) != scores:
                raise InputError(
                    f"{shown(homes[key])} and {shown(file)} disagree about {key}, as after a "
                    "merge. Delete the second, and update the baseline if it was the right one"
                )
            homes.setdefault(key, file)
    return cases


def folder_of(path: Path) -> Path:
    """The folder of added cases. It is beside the file itself, where `path` is a symbolic link."""
    return path.resolve().with_suffix(".d")


def _additions(path: Path) -> list[Path]:
    files = list_folder(folder_of(path)) if folder_of(path).is_dir() else []
    return [file for file in files if file.suffix == ".json"]


def _own_file(path: Path, key: str) -> Path:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", key)[:120]
    return folder_of(path) / f"{name}-{digest(key)[:6]}.json"


def _packed(record: CaseRecord) -> dict[str, Any]:
    series: dict[tuple[float | None, ...], int] = {}
    metrics = {}
    for name in sorted(record.metrics, key=lambda name: (name != record.headline, name)):
        if not record.metrics[name].volatile:
            stored = record.metrics[name].model_dump(include=_KEPT, exclude_defaults=True)
            if (change := record.metrics[name].comparison) and change.anchor:
                stored["anchor"] = change.anchor.model_dump(exclude_defaults=True)
            for field in _SERIES:
                if field in stored:
                    stored[field] = series.setdefault(tuple(stored[field]), len(series))
            metrics[name] = stored
    short = [[int(v) if v is not None and v.is_integer() else v for v in row] for row in series]
    fields = record.model_dump(
        include=set(Scores.model_fields) - {"metrics"}, exclude_defaults=True
    )
    return {"metrics": metrics, **fields, "series": short}


def _unpacked(case: dict[str, Any]) -> dict[str, Any]:
    metrics = {
        name: metric
        | {field: case["series"][metric[field]] for field in _SERIES if field in metric}
        for name, metric in case["metrics"].items()
    }
    return case | {"metrics": metrics}


def _text(cases: dict[str, Any]) -> str:
    """A file's JSON. A metric is one line that starts with its value, for the sake of diffs.

    A case in any other order keeps its one line for each field: reformatting it would conflict
    with a branch that has changed it.
    """
    document = {"cases": dict(sorted(cases.items())), "format": 1, "kind": "baseline"}
    return documents.as_text(document, on_one_line=lambda table: next(iter(table)) == "value")
