"""Waymo's motion and interaction challenges: a split's scenarios with a submission's forecasts."""

import hashlib
import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from benchgate.io.documents import refuse_repeats
from benchgate.model.arrays import Bools
from benchgate.model.digest import digest
from benchgate.model.errors import CrashError, bad_input
from benchgate.model.figures import Cell, Table
from benchgate.model.wording import listing
from benchgate.runtime.context import Context
from benchgate.runtime.executor import LocalExecutor
from benchgate.trajectory.benchmarks.record import Benchmark, check_cover
from benchgate.trajectory.data import Findings, Part, Scenes
from benchgate.trajectory.evaluation import Evaluation, Whole
from benchgate.trajectory.formats.archives import Spool
from benchgate.trajectory.formats.arrays import filled
from benchgate.trajectory.formats.waymo.forecasts import MOST_MODES, Forecasts
from benchgate.trajectory.formats.waymo.scenarios import (
    OBSERVED_STEPS,
    PREDICTED_STEPS,
    Scenarios,
    read_scenarios,
)
from benchgate.trajectory.formats.waymo.shards import record_spans, shards_of
from benchgate.trajectory.formats.waymo.states import Records
from benchgate.trajectory.metrics import METRICS, waymo
from benchgate.trajectory.metrics.collisions import collisions, starts_of
from benchgate.trajectory.metrics.scores import Groups, Scores
from benchgate.trajectory.metrics.scoring import score_scenes
from benchgate.trajectory.scene_set import SceneSet
from benchgate.trajectory.settings import RECORDING_KEYS, Settings

_BATCH_SCENARIOS = 100
# Less than this is read sooner than a worker starts.
_WORTH_A_WORKER_BYTES = 2**29
_FOR_PAIRS = ["min_ade", "min_jfde", "collision_rate_best_jade", "truth_collision_rate"]


@dataclass(frozen=True, kw_only=True)
class Traffic(Scenes):
    """Scenarios, with each agent's `AGENT` record, its (A, K) confidences, which are -inf for a
    mode that it lacks, and the (A, T) steps at which its likeliest mode hits another track."""

    BY_AGENT: ClassVar = [*Scenes.BY_AGENT, "tracks", "confidences", "overlapping"]

    tracks: Records
    confidences: Any
    overlapping: Bools | None


@dataclass(frozen=True, kw_only=True)
class _Scores(Scores):
    outcomes: waymo.Outcomes
    groups_by_scene: Any


class _Split(NamedTuple):
    """The scenarios' names, and a reader for each batch of them."""

    names: list[str]
    batches: list[Callable[[], Scenarios]]


def _submitted_scenes(path: Path, split: str, settings: Settings, context: Context) -> SceneSet:
    forecasts, root = Forecasts(path, str(settings.task)), settings.tracks
    if root is None:
        if others := settings.sharing("predictions", split):
            raise bad_input(path, f"one file for {listing([split, *others])}", "one for each")
        names = sorted(forecasts.spans)
        truth = _Split(names, [partial(forecasts.own_truth, part) for part in _parts(names)])
    else:
        shards = [shard for name in settings.sequences(split) for shard in shards_of(root, name)]
        truth = context.once(partial(_read_split, shards, split, context), shards)
        check_cover(path, forecasts.spans, truth.names, "scenario", split)

    def stream() -> Iterator[Part]:
        notes, agents, others = dict(forecasts.notes), hashlib.sha256(), hashlib.sha256()
        for read in truth.batches:
            scenarios = read()
            agents.update(scenarios.agents.tobytes())
            others.update(b"" if scenarios.obstacles is None else scenarios.obstacles.tobytes())
            modes = forecasts.of(scenarios)
            if (modes["total"] < 0).any():
                notes[_NEGATIVE] = None
            if not modes["confidences"].any(axis=1).all():
                notes["Some agents' confidences are all 0, as if they were left out."] = None
            yield _traffic(scenarios, modes, joint=settings.task == "interaction")
        fingerprint = digest(truth.names, agents.digest(), others.digest())
        yield Findings(notes=list(notes), fingerprint=fingerprint)

    return SceneSet(split, settings, saved=True, count=len(truth.names), stream=stream())


_NEGATIVE = (
    "Some confidences have a negative sum, as log-probabilities do. Waymo divides by it, so the "
    "overlap rate is that of the least likely mode."
)


def _parts(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[at : at + _BATCH_SCENARIOS] for at in range(0, len(items), _BATCH_SCENARIOS)]


def _read_split(shards: Sequence[Path], split: str, context: Context) -> _Split:
    """Read the shards on this machine's cores. What is scored waits in a temporary file."""
    parts = [(shard, spans) for shard in shards for spans in _parts(record_spans(shard))]
    results: Any = ((index, _packed(part)) for index, part in enumerate(parts))
    if sum(size for _, spans in parts for _, size in spans) > _WORTH_A_WORKER_BYTES:
        local = context.executor if isinstance(context.executor, LocalExecutor) else LocalExecutor()
        results = local.map(_packed, parts, timeout_s=3600)
    spool, done, count = Spool(), {}, sum(len(spans) for _, spans in parts)
    with closing(results), context.progress(split, count, "scenario") as advance:
        for index, result in results:
            if isinstance(result, CrashError):
                raise CrashError(f"{parts[index][0]}: {result}")
            names, packed = result
            done[index] = names, spool.add(io.BytesIO(packed))
            advance(len(names))
    ordered = [done[index] for index in sorted(done)]
    names = [name for own, _ in ordered for name in own]
    refuse_repeats(names, shards[0].parent, "scenario")
    return _Split(names, [partial(_unpacked, spool, span) for _, span in ordered])


def _packed(part: Any) -> tuple[Sequence[str], bytes]:
    scenarios = read_scenarios(*part)
    return scenarios.names, pickle.dumps(scenarios, protocol=5)


def _unpacked(spool: Spool, span: tuple[int, int]) -> Scenarios:
    scenarios: Scenarios = pickle.loads(spool.read(*span))
    return scenarios


def _traffic(scenarios: Scenarios, modes: Records, joint: bool) -> Traffic:
    """Scenarios with their forecasts. Overlaps are found now, so that no other track is kept."""
    names, sizes, tracks, counts, others = scenarios
    states = tracks["states"]
    paths = filled(np.stack([states["x"], states["y"]], axis=2), states["valid"])
    paths[~states["valid"].any(axis=1)] = 0
    samples = modes["paths"].transpose(1, 0, 3, 2).astype(float)
    there, overlapping = np.arange(MOST_MODES) < modes["modes"][:, None], None
    if counts is not None and others is not None:
        # Waymo takes the largest share of the confidences' sum, whatever the sign of that is.
        shares = modes["confidences"] * np.sign(modes["total"])[:, None]
        likeliest = samples[shares.argmax(axis=1), np.arange(len(modes))]
        each = counts.repeat(sizes)  # every agent is paired with the obstacles of its scenario
        i = np.arange(len(tracks)).repeat(each)
        j = np.arange(len(i)) + (starts_of(counts).repeat(sizes) - starts_of(each))[i]
        apart = tracks["id"][i] != others["id"][j]
        future = states[:, OBSERVED_STEPS:]
        overlapping = waymo.overlaps(likeliest, future, others["boxes"], (i[apart], j[apart]))
    return Traffic(
        names,
        sizes,
        tracks["id"],
        samples,
        paths[:, OBSERVED_STEPS:],
        paths,
        mask=states["valid"][:, OBSERVED_STEPS:],
        joint=joint,
        tracks=tracks,
        confidences=np.where(there, modes["confidences"], -np.inf),
        overlapping=overlapping,
    )


def _score(
    scenes: Traffic, radius_m: float, miss_m: float, groups: Groups, _: Any, steps: Sequence[int]
) -> Scores:
    """Waymo's outcomes, beside the usual ADE and, for pairs, the joint metrics."""
    wanted, size = (_FOR_PAIRS, 2) if scenes.joint else (["min_ade"], 1)
    usual = score_scenes(scenes, radius_m, miss_m, groups, wanted, steps)
    if scenes.joint:
        hits = collisions(scenes.samples, radius_m, scenes.sizes, mask=scenes.mask)
        rates = hits.T[::2].mean(axis=1, where=scenes.confidences[::2] > -np.inf, keepdims=True)
        usual = replace(usual, values={**usual.values, "collision_rate_mean": rates})
    tracks, states = scenes.tracks, scenes.tracks["states"]
    true = states[:, OBSERVED_STEPS - 1], states[:, OBSERVED_STEPS:], tracks["end"], tracks["type"]
    outcomes = waymo.outcomes_of(
        scenes.samples, scenes.confidences, *true, scenes.overlapping, size
    )
    return _Scores(**vars(usual), outcomes=outcomes, groups_by_scene=scenes.sizes // size)


def _pool(parts: Sequence[Any], ids: Sequence[str]) -> Whole:
    outcomes = waymo.Outcomes.joined([part.outcomes for part in parts])
    scenarios = np.arange(len(ids)).repeat(np.concatenate([p.groups_by_scene for p in parts]))
    scores, everyone = waymo.cell_scores(outcomes, scenarios), np.ones(len(ids), dtype=bool)
    by_cell: dict[str, dict[str, float]] = {cell: {} for cell in waymo.CELLS}
    metrics = {}
    for name, cells in scores.items():
        for cell, score in zip(waymo.CELLS, cells, strict=True):
            if not np.isnan(value := score(everyone)):
                by_cell[cell][name] = value
        if any(name in values for values in by_cell.values()):
            metrics[name] = METRICS[name].of_whole(partial(waymo.mean_of_cells, cells), ids)
    if "map" not in metrics:
        raise bad_input(
            "tracks", "no vehicle, pedestrian or cyclist that is seen at 3, 5 or 8 s", "some"
        )
    notes = []
    if empty := [f"({cell})" for cell, values in by_cell.items() if len(values) < len(metrics)]:
        notes.append(
            f"Nothing counts in {listing(empty, 9)}, so means are of fewer than nine cells."
        )
    return Whole(metrics, {cell: values for cell, values in by_cell.items() if values}, notes)


def _tables(evaluation: Evaluation) -> list[Table]:
    names = list(evaluation.whole.metrics)
    cells = {cell: evaluation.by_cell.get(cell, {}) for cell in waymo.CELLS}
    rows: list[list[Cell]] = [[cell, *map(values.get, names)] for cell, values in cells.items()]
    columns = ["type and horizon", *(METRICS[name].heading for name in names)]
    return [Table(title="Metrics by type and horizon (distances in m)", columns=columns, rows=rows)]


WAYMO = Benchmark(
    saved=_submitted_scenes,
    window={"observed_steps": OBSERVED_STEPS, "predicted_steps": PREDICTED_STEPS},
    defaults={"radius_m": 0.5},
    unused_keys=RECORDING_KEYS - {"radius_m"} | {"samples", "axes", "miss_threshold_m"},
    groups=lambda scenes: {},
    score=_score,
    pool=_pool,
    headlines={"motion": "soft_map", "interaction": "map"},
    tolerance=0.005,
    noun="scenario",
    overlapping=False,
    tables=_tables,
    labels={
        "type and horizon": "The kind of road user, and how far ahead its forecast is scored. A "
        "pair is a cyclist if it has one, or else a pedestrian if it has one.",
    },
)
