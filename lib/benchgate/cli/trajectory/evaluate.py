"""`evaluate` and `evaluate-all`: score methods, and save the old tool's result files."""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from benchgate.cli.trajectory import options
from benchgate.io.files import plain_name
from benchgate.model.errors import CrashError, InputError, bad_input
from benchgate.runtime.executor import LocalExecutor, available_cores
from benchgate.runtime.progress import Progress
from benchgate.trajectory.formats import DEFAULT_SAMPLES
from benchgate.trajectory.legacy import jobs as legacy
from benchgate.trajectory.legacy.jobs import Job, Outcome
from benchgate.trajectory.legacy.stats_files import NAMES, Statistic, parse_metric
from benchgate.trajectory.metrics.categories import CATEGORIES
from benchgate.trajectory.metrics.scoring import AGGREGATIONS

_JOB_TIMEOUT_S = 24 * 3600.0


def define_one(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_case_flags(parser)
    add("--metrics", nargs="+", default=list(NAMES)[:5], help=f"of {' '.join(NAMES)}")
    add("--aggregations", nargs="+", choices=list(AGGREGATIONS), default=list(AGGREGATIONS))
    add("--num_samples_to_eval", "-ns", type=int, default=DEFAULT_SAMPLES, help="(default: 20)")
    options.add_path(parser, "--output_dir", options.EVALUATIONS, "for the results")
    _define_shared(parser)
    parser.set_defaults(run=_run_one)


def define_all(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--methods", "-m", nargs="+", help="names, or parts of names (default: all but gt)")
    add("--datasets", "-d", nargs="+", help="(default: all that a method has predictions of)")
    add("--metrics", "-mr", nargs="+", default=list(NAMES), help="(default: all six)")
    add(
        "--num_samples", "-ns", nargs="+", type=int, default=[DEFAULT_SAMPLES], help="(default: 20)"
    )
    options.add_path(parser, "--output_dir --eval_results_path", options.EVALUATIONS, "for results")
    add("--max_cmds_at_a_time", "-c", type=int, default=available_cores(), help="methods at once")
    add("--start_from", "-sf", type=int, default=0, help="skip to this evaluation, counted from 1")
    options.add_ignored(parser, "--gpus_available", "-ga", nargs="+")
    options.add_ignored(parser, "--redirect_output", "-ro", action="store_true")
    options.add_ignored(parser, "--aggregations", "-a", nargs="+")
    options.add_ignored(parser, "--max_cmds", "-mc")
    options.add_ignored(parser, "--glob_str", nargs="+")
    _define_shared(parser)
    parser.set_defaults(run=_run_all)


def _define_shared(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_category_flag(parser)
    labels = "stored labels; any that are absent are computed"
    options.add_path(parser, "--interaction_masks_path", legacy.USUAL_MASKS, labels)
    add("--skip_existing", "-se", action="store_true", help="keep results of the same settings")
    add("--no_tqdm", action="store_true", help="show no progress")
    options.add_prediction_flags(parser)


def _run_one(arguments: argparse.Namespace) -> int:
    samples, aggregations = arguments.num_samples_to_eval, arguments.aggregations
    job = _job(arguments, arguments.method, [arguments.dataset], samples, aggregations)
    (outcome,) = job.outcomes(_progress(arguments))
    if outcome.error:
        raise InputError(outcome.error)
    _show(job, outcome)
    return 0


def _run_all(arguments: argparse.Namespace) -> int:
    counts, jobs = list(dict.fromkeys(arguments.num_samples)), []
    for samples in counts:
        for method in _methods(arguments):
            job = _job(arguments, method, arguments.datasets, samples, list(AGGREGATIONS))
            apart = job.output.with_name(f"{job.output.name}_samples{samples}")
            jobs.append(job if len(counts) == 1 else replace(job, output=apart))
    if arguments.start_from > 1:
        jobs = _from(jobs, arguments.start_from)

    failures = 0
    for job, outcomes in _results(jobs, arguments):
        for outcome in outcomes:
            if outcome.error:
                print(f"error: {job.method} on {outcome.dataset}: {outcome.error}", file=sys.stderr)
                failures += 1
            else:
                _show(job, outcome)
    if failures:
        raise InputError(f"{failures} evaluation(s) failed")
    return 0


def _job(
    arguments: argparse.Namespace,
    method: str,
    datasets: Sequence[str] | None,
    samples: int,
    aggregations: Sequence[str],
) -> Job:
    if Path(method).is_absolute() or ".." in Path(method).parts or not Path(method).parts:
        raise bad_input("method", repr(method), "a name inside --trajectories_dir")
    statistics = [
        Statistic(metric, aggregation, by_category)
        for by_category in arguments.evaluate_category
        for named, metric in map(parse_metric, arguments.metrics)
        for aggregation in [*aggregations, *([named] if named else [])]
    ]
    return Job(
        method,
        arguments.trajectories_dir,
        datasets and [plain_name(name, "dataset") for name in dict.fromkeys(datasets)],
        options.settings_from(arguments, samples=samples),
        list(dict.fromkeys(statistics)),
        output=arguments.output_dir / method,
        masks=arguments.interaction_masks_path,
        skip_existing=arguments.skip_existing,
        unverified=arguments.unverified,
    )


def _methods(arguments: argparse.Namespace) -> list[str]:
    folder = arguments.trajectories_dir
    saved = list(legacy.methods_in(folder)) if folder.exists() or not arguments.methods else []
    if not arguments.methods:
        methods = [name for name in saved if name != legacy.TRUTH_METHOD]
        if not methods:
            raise bad_input(folder, "no methods", "a folder or archive of predictions for each")
        return methods
    matches = (
        [word] if word in saved else [name for name in saved if word in name] or [word]
        for word in arguments.methods
    )
    return list(dict.fromkeys(name for names in matches for name in names))


def _from(jobs: Sequence[Job], start: int) -> list[Job]:
    """The evaluations from the `start`-th on, counted by sample count, dataset and method."""
    singles = [replace(job, datasets=[name]) for job in jobs for name in job.dataset_names()]
    counts, datasets = [j.settings.samples for j in singles], [j.datasets for j in singles]
    singles.sort(key=lambda j: (counts.index(j.settings.samples), datasets.index(j.datasets)))
    if start > len(singles):
        raise bad_input("--start_from", str(start), f"at most {len(singles)}")
    return singles[start - 1 :]


def _results(
    jobs: Sequence[Job], arguments: argparse.Namespace
) -> Iterator[tuple[Job, Iterable[Outcome]]]:
    workers = min(arguments.max_cmds_at_a_time, len(jobs))
    if workers <= 1:
        yield from ((job, job.outcomes(_progress(arguments))) for job in jobs)
        return
    executor = LocalExecutor(workers)
    for index, result in executor.map(Job.run_quietly, jobs, timeout_s=_JOB_TIMEOUT_S):
        if isinstance(result, CrashError):
            result = [Outcome(legacy.EVERY_DATASET, {}, error=str(result))]
        yield jobs[index], result


def _progress(arguments: argparse.Namespace) -> Progress:
    return Progress(None if arguments.no_tqdm else sys.stderr)


def _show(job: Job, outcome: Outcome) -> None:
    records = outcome.records
    first = next(iter(records.values()))
    published = "" if first.published_scenes is None else f" (published: {first.published_scenes})"
    status = "verified" if first.verified else "unverified"
    print(
        f"{job.output.name} on {outcome.dataset}: {first.scenes} scenes{published}, {status}, "
        f"distances in {first.unit}"
    )
    overall: dict[str, dict[str, object]] = {}
    by_category = []
    for statistic, record in records.items():
        if isinstance(record.avg, list):
            by_category.append([f"{statistic.aggregation}_{statistic.metric}", *record.avg])
        else:
            row = overall.setdefault(statistic.metric, {"metric": statistic.metric})
            row[statistic.aggregation] = record.avg
    for rows, headers in ((list(overall.values()), "keys"), (by_category, ["", *CATEGORIES])):
        if rows:
            print(tabulate(rows, headers, floatfmt=".5f", missingval="-"))
    print(*outcome.notes, f"Saved in {job.output / outcome.dataset}\n", sep="\n")
