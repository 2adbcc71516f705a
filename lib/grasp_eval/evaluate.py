"""The four steps of grasp-evaluator, for scripts that call them one by one."""

import os
from pathlib import Path

from benchgate.cli.grasp.options import raise_faults, warn
from benchgate.grasp import Rule
from benchgate.grasp.formats.dataset import read_dataset
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.legacy import evaluator, statistics_files
from benchgate.grasp.metrics.rates import CURVE_POINTS
from benchgate.runtime.context import Context

__all__ = ["evaluate", "per_shape_stats", "precision_coverage_curve", "standard_statistics"]

Folder = str | os.PathLike[str]


def evaluate(
    dataset_root: Folder,
    test_dir: Folder,
    nms: bool,
    use_sim: bool,
    object_models_dir: str | Path | None = None,
    coverage: bool = False,
) -> None:
    """Write `evaluation_results.npy`, and the simulation's logs, into `test_dir`."""
    dataset = read_dataset(Path(dataset_root))
    objects = evaluator.find_objects(dataset.root, object_models_dir) if use_sim else None
    reading = Reading("text" if nms else "npz")
    run = evaluator.evaluate_directory(
        dataset, Path(test_dir), reading, objects, Rule(), coverage, Context.for_command()
    )
    warn(run.notes)
    raise_faults(run.faults)


def per_shape_stats(dataset_root: Folder, test_dir: Folder) -> None:
    statistics_files.write_per_shape_stats(str(test_dir), _load(dataset_root, test_dir).results)


def standard_statistics(dataset_root: Folder, test_dir: Folder) -> None:
    run = _load(dataset_root, test_dir)
    warn([*run.notes, *run.faults])
    statistics_files.write_standard_stats(str(test_dir), run.results, run.with_coverage)


def precision_coverage_curve(
    dataset_root: Folder, test_dir: Folder, resolution: int = CURVE_POINTS
) -> None:
    results = _load(dataset_root, test_dir).results
    if not statistics_files.write_plots(Path(test_dir), results, resolution):
        warn([evaluator.NO_PLOT])


def _load(dataset_root: Folder, test_dir: Folder) -> evaluator.Run:
    return evaluator.load_run(read_dataset(Path(dataset_root)), Path(test_dir))
