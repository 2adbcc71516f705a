"""Recognising trajectory forecasts, the tracks that they belong to, and benchmarks' files."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path

from benchgate.model.errors import InputError
from benchgate.starter.survey import Draft, Survey, nearest, trial
from benchgate.trajectory.datasets import is_sdd, sequences_of
from benchgate.trajectory.formats import trajnetpp
from benchgate.trajectory.formats.discovery import datasets_in
from benchgate.trajectory.formats.raw_tracks.files import looks_like_tracks
from benchgate.trajectory.formats.waymo.forecasts import PICKLES, task_of
from benchgate.trajectory.formats.waymo.shards import NUMBERED, is_shard

_WAYMO_FILE = re.compile(r"\.(binproto|proto|bin|pb|pkl|pickle|tar\.gz|tgz)(-\d+-of-\d+)?$")
_GATE = 'gates.min_jade = { max = 0.8, tolerance = "2%" }'
_NO_TRACKS = 'tracks = "raw"    # the raw data; without it the scenes are marked as unverified'


def saved(survey: Survey) -> Iterator[Draft]:
    """Entries for saved forecasts: one for each folder of tracks, and one for those with none."""
    homes, found = _tracks(survey), set[Path]()
    for folder in survey.folders:
        try:
            datasets = [] if folder.parent in found else datasets_in(folder)
        except InputError as error:
            survey.remarks.append(str(error))
            continue
        found |= {folder} if datasets else set()
        by_tracks: dict[Path | None, list[str]] = {}
        for dataset in datasets:
            own = {homes.get(sequence) for sequence in sequences_of(dataset)}
            by_tracks.setdefault(own.pop() if len(own) == 1 else None, []).append(dataset)
        for tracks, names in by_tracks.items():
            keys: dict[str, object] = {"predictions": folder, "datasets": names}
            keys |= {"tracks": tracks} if tracks else {}
            hints, comments = [_GATE] if tracks else [_NO_TRACKS, _GATE], []
            if is_sdd(first := sequences_of(names[0])[0]) and _in_metres(
                keys | {"datasets": first}
            ):
                keys["unit"], comments = "m", ["These positions are too small to be SDD's pixels."]
            yield Draft("trajectory", folder, keys, comments, hints)
    for tracks in dict.fromkeys(() if found else homes.values()):
        names = [name for name, home in homes.items() if home == tracks]
        comments = ['Tracks with no forecasts. Your own method is "module:function".']
        plain = {"method": "constant_velocity", "tracks": tracks, "datasets": names}
        yield Draft("trajectory", tracks, dict(plain), comments, [_GATE])


def argoverse(survey: Survey) -> Iterator[Draft]:
    splits = survey.holding(lambda path: (path / f"scenario_{path.name}.parquet").is_file())
    for file in survey.files(".parquet"):
        if (found := _submission(file)) is None:
            continue
        scenario, task = found
        if (split := nearest((s for s in splits if (s / scenario).is_dir()), file)) is None:
            survey.leave_out(file, "an Argoverse 2 submission, but not its scenarios")
            continue
        keys = {"format": "av2", "task": task, "tracks": split.parent, "datasets": split.name}
        yield Draft("trajectory", file.with_suffix(""), {**keys, "predictions": file})


def waymo(survey: Survey) -> Iterator[Draft]:
    splits, tasks = _shallow_first(survey.holding(is_shard)), dict[Path, str]()
    for file in chain.from_iterable(survey.folders.values()):
        if _WAYMO_FILE.search(file.name) and not is_shard(file) and (task := task_of(file)):
            tasks[file.parent if NUMBERED.fullmatch(file.name) else file] = task
    for path, task in tasks.items():
        usual = "validation" if task == "motion" else "validation_interactive"
        split = nearest([s for s in splits if s.name == usual] or splits, path)
        if split is None and path.suffix not in PICKLES:
            survey.leave_out(path, "a Waymo submission, but not the dataset's shards")
            continue
        keys: dict[str, object] = {"format": "waymo", "task": task}
        keys |= {"tracks": split.parent, "datasets": split.name} if split else {"datasets": usual}
        name = path.with_name(path.name.partition(".")[0])
        yield Draft("trajectory", name, keys | {"predictions": path})


def trajnet(survey: Survey) -> Iterator[Draft]:
    files, names = _shallow_first(survey.files(".ndjson")), dict[tuple[Path, Path], list[str]]()
    forecasts = list(filter(trajnetpp.holds_forecasts, files))
    is_truth = cache(trajnetpp.holds_truth)
    for file in forecasts:
        namesakes = (f for f in files if f.name == file.name and f not in forecasts)
        if truth := nearest(filter(is_truth, namesakes), file):
            names.setdefault((file.parent, truth.parent), []).append(file.stem)
        else:
            survey.leave_out(file, "TrajNet++ forecasts, but not their truth")
    for (folder, tracks), stems in names.items():
        pooled = [stem for stem in stems if stem != trajnetpp.COLLISION_TEST]
        alone = {stem: stem for stem in stems if stem not in pooled}
        datasets = {"all": pooled, **alone} if pooled[1:] else stems
        keys = {"format": "trajnetpp", "tracks": tracks, "datasets": datasets}
        yield Draft("trajectory", folder, keys | {"predictions": folder})


def _shallow_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: len(path.parts))


def _in_metres(keys: dict[str, object]) -> bool:
    refusal = trial("trajectory", keys)
    return isinstance(refusal, InputError) and "metres for pixels" in str(refusal)


def _tracks(survey: Survey) -> dict[str, Path]:
    """The folder to give as `tracks` for each sequence."""
    homes: dict[str, Path] = {}
    for path in filter(looks_like_tracks, survey.files(".txt", ".csv", ".tsv")):
        if path.match("video[0-9]*/annotations.txt"):  # SDD's own layout
            video = path.parent.name.removeprefix("video")
            homes.setdefault(f"{path.parents[1].name}_{video}", path.parents[2])
        else:
            homes.setdefault(path.stem, path.parent)
    return homes


def _submission(file: Path) -> tuple[str, str] | None:
    """A scenario and the task of an Argoverse 2 submission, or None for another file."""
    from pyarrow import ArrowException, parquet

    with suppress(OSError, ArrowException):
        if "predicted_trajectory_x" in parquet.read_schema(file).names:
            table = parquet.read_table(file, columns=["scenario_id", "track_id"])
            scenarios = table["scenario_id"].unique()
            several = len(table.group_by(table.column_names).aggregate([])) > len(scenarios)
            return str(scenarios[0]), "multi_world" if several else "single_agent"
    return None
