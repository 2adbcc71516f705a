"""The result files of the Joint Metrics Matter evaluator: a pickle for each statistic.

benchgate writes those for users' scripts. It reads only the JSON file that it puts beside each.
"""

import pickle
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, FiniteFloat

from benchgate.io import documents
from benchgate.io.files import write_atomic, writing
from benchgate.model.errors import InputError, bad_input, suggest
from benchgate.model.figures import plain
from benchgate.trajectory.evaluation import Evaluation
from benchgate.trajectory.metrics.categories import CATEGORIES
from benchgate.trajectory.metrics.scores import Scores
from benchgate.trajectory.metrics.scoring import AGGREGATIONS

# For each of its metrics, benchgate's name under the aggregations min, mean and max.
NAMES = {
    "ade": ("min_ade", "mean_ade", "max_ade"),
    "fde": ("min_fde", "mean_fde", "max_fde"),
    "joint_ade": ("min_jade", "mean_jade", "max_jade"),
    "joint_fde": ("min_jfde", "mean_jfde", "max_jfde"),
    "col_pred": ("collision_rate_best_jade", "collision_rate_mean", "collision_rate_max"),
    "nll": ("kde_nll",) * 3,
}

_SIX = len(CATEGORIES)
_ByCategory = Annotated[list[FiniteFloat | None], Field(min_length=_SIX, max_length=_SIX)]


class Statistic(NamedTuple):
    metric: str
    aggregation: str
    by_category: bool = False

    @property
    def label(self) -> str:
        return f"{self.metric}_cat" if self.by_category else self.metric

    @property
    def name(self) -> str:
        """benchgate's name for the metric."""
        return NAMES[self.metric][list(AGGREGATIONS).index(self.aggregation)]

    def path(self, folder: Path, suffix: str) -> Path:
        return folder / f"stats_{self.label}_{self.aggregation}{suffix}"


class Record(BaseModel):
    """What `tables` and `--skip_existing` need of a statistic."""

    avg: FiniteFloat | _ByCategory
    unit: str
    scenes: int
    published_scenes: int | None
    verified: bool
    settings: dict[str, Any]


def parse_metric(text: str) -> tuple[str | None, str]:
    """The aggregation, if there is one, and the metric of a name like `min_joint_ade` or `ade`."""
    aggregation, _, metric = text.partition("_")
    if text in NAMES:
        return None, text
    if aggregation in AGGREGATIONS and metric in NAMES:
        return aggregation, metric
    known = [*NAMES, *(f"{first}_{second}" for first in AGGREGATIONS for second in NAMES)]
    raise InputError(f"unknown metric {text!r}; {suggest(text, known)}")


def save(
    folder: Path,
    statistics: Sequence[Statistic],
    evaluation: Evaluation,
    settings: Mapping[str, Any],
) -> dict[Statistic, Record]:
    frames = [int(scene.rpartition("/")[2]) for scene in evaluation.scene_ids]
    records = {}
    for statistic in statistics:
        stats = _stats(statistic, evaluation.scores, frames)
        record = records[statistic] = Record(
            avg=plain(stats.avg),
            unit=evaluation.unit,
            scenes=len(frames),
            published_scenes=evaluation.published,
            verified=evaluation.verified,
            settings=dict(settings),
        )
        pickled, text = pickle.dumps(stats, protocol=4), record.model_dump_json(indent=1) + "\n"
        write_atomic(statistic.path(folder, ".pkl"), pickled, durable=False)
        write_atomic(statistic.path(folder, ".json"), text, durable=False)
    return records


def _stats(statistic: Statistic, scores: Scores, frames: list[int]) -> SimpleNamespace:
    """The attributes of the old tool's running average."""
    name = statistic.name
    groups = slice(1, 1 + _SIX) if statistic.by_category else 0
    values, weights = scores.values[name][:, groups], scores.weights(name)[:, groups]
    avg, count = scores.pooled(name)[groups], weights.sum(axis=0)
    per_scene = list(values) if statistic.by_category else values.tolist()
    return SimpleNamespace(
        avg=avg,
        sum=scores.total(name)[groups],
        count=count if statistic.by_category else int(count),
        val=per_scene[-1],
        list=per_scene,
        frame_ids=frames,
    )


def discard(folder: Path, statistic: Statistic) -> None:
    """Remove an earlier run's files, so that they are not taken for this one's."""
    for path in (statistic.path(folder, suffix) for suffix in (".json", ".pkl")):
        with writing(path):
            path.unlink(missing_ok=True)


def load(folder: Path, statistic: Statistic) -> Record | None:
    path = statistic.path(folder, ".json")
    if not path.exists():
        return None
    expected = "what `benchgate trajectory evaluate` writes"
    record = documents.load(path, Record, expected)
    if isinstance(record.avg, list) != statistic.by_category:
        raise bad_input(path, "another statistic", expected)
    return record
