"""The baseline file: accepted scores by case, small enough for git."""

import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock
from pydantic import BaseModel, field_serializer, field_validator

from benchgate.io import documents
from benchgate.io.files import writing
from benchgate.model.digest import digest
from benchgate.model.records import Scores

_SERIES = ("values", "weights", "trials")
_KEPT = {"value", "unit", "better", "n", "statistic", "custom", *_SERIES}


class Baseline(BaseModel):
    """On disk a case lists each distinct per-item series once, and its metrics give an index."""

    format: Literal[1]
    kind: Literal["baseline"]
    cases: dict[str, Scores]

    @field_serializer("cases")
    def _pack(self, cases: dict[str, Scores]) -> dict[str, Any]:
        return {key: _packed(scores) for key, scores in cases.items()}

    @field_validator("cases", mode="before")
    @classmethod
    def _unpack(cls, cases: Any) -> Any:
        try:
            return {k: c if isinstance(c, Scores) else _unpacked(c) for k, c in cases.items()}
        except (AttributeError, LookupError, TypeError):
            raise ValueError("a case's metrics do not match its series") from None


def load_baseline(path: Path) -> dict[str, Scores]:
    return documents.load(path, Baseline, "a baseline written by --bg-update-baseline").cases


def update_baseline(
    path: Path, accepted: Mapping[str, Scores], dropped: Collection[str] = ()
) -> None:
    """Replace the accepted cases and remove the dropped ones. Every other case stays as it is."""
    lock = Path(tempfile.gettempdir()) / f"benchgate-{digest(str(path.resolve()))}.lock"
    with writing(path), FileLock(lock):
        cases = load_baseline(path) if path.exists() else {}
        for key, scores in accepted.items():
            cases[key] = _with_custom_metrics(scores, cases.get(key))
        kept = {key: scores for key, scores in cases.items() if key not in dropped}
        documents.save(path, Baseline(format=1, kind="baseline", cases=kept))


def _with_custom_metrics(new: Scores, old: Scores | None) -> Scores:
    """Keep what a user's own test recorded, as this run may not have selected that test."""
    if old is None or (old.truth, old.item_ids) != (new.truth, new.item_ids):
        return new
    custom = {name: metric for name, metric in old.metrics.items() if metric.custom}
    return new.model_copy(update={"metrics": custom | new.metrics})


def _packed(scores: Scores) -> dict[str, Any]:
    series: dict[tuple[float | None, ...], int] = {}
    metrics = {}
    for name, metric in sorted(scores.metrics.items()):
        if not metric.volatile:
            stored = metrics[name] = metric.model_dump(include=_KEPT, exclude_defaults=True)
            for field in _SERIES:
                if field in stored:
                    stored[field] = series.setdefault(tuple(stored[field]), len(series))
    short = [[int(v) if v is not None and v.is_integer() else v for v in row] for row in series]
    fields = scores.model_dump(include=set(Scores.model_fields) - {"metrics"})
    return fields | {"metrics": metrics, "series": short}


def _unpacked(case: dict[str, Any]) -> dict[str, Any]:
    metrics = {
        name: metric
        | {field: case["series"][metric[field]] for field in _SERIES if field in metric}
        for name, metric in case["metrics"].items()
    }
    return case | {"metrics": metrics}
