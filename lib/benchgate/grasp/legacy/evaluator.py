"""grasp-evaluator's run: score a test directory and write the results into it."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchgate.grasp.dataset import Dataset
from benchgate.grasp.evaluation import Protocol, evaluate_views, list_faults
from benchgate.grasp.legacy.log_file import log_path, write_log
from benchgate.grasp.legacy.results_file import RESULTS, Results, read_results, write_results
from benchgate.grasp.legacy.statistics_files import (
    write_per_shape_stats,
    write_plots,
    write_standard_stats,
)
from benchgate.grasp.metrics import CONFIDENCE_LEVELS, confident_counts
from benchgate.grasp.predictions import Reading, find_epochs, find_views, read_view
from benchgate.grasp.status import Status
from benchgate.model.errors import bad_input
from benchgate.model.wording import listing
from benchgate.runtime.context import Context

MAX_CURVE_POINTS = 10_001
NO_PLOT = "No success/coverage plot: it needs scores and coverage."


@dataclass(frozen=True)
class Run:
    """`faults` name the grasps that crashed the simulator. They count as failures."""

    results: Results
    with_coverage: bool
    notes: list[str]
    faults: list[str]


def find_objects(dataset_root: Path, given: str | Path | None) -> Path:
    folder = dataset_root / "urdf" if given is None else Path(given)
    if not folder.is_dir():
        raise bad_input(folder, "no such folder", "the object models: pass -OMD DIR, or --no_sim")
    return folder


def evaluate_directory(
    dataset: Dataset,
    test_dir: Path,
    reading: Reading,
    protocol: Protocol,
    with_coverage: bool,
    context: Context,
) -> Run:
    """Write the results file and, after a simulation, each view's log."""
    epochs = find_epochs(test_dir).items()
    views = [view for epoch in epochs for view in find_views(*epoch, reading.format)]
    notes, predictions = list(dataset.notes), []
    for view in views:
        grasps, own_notes = read_view(view, dataset, reading)
        predictions.append(grasps)
        notes += [f"epoch{view.epoch}/view{view.number}: {note}" for note in own_notes]
    if not any(len(grasps) for view in predictions for grasps in view.values()):
        raise bad_input(test_dir, "no prediction in any view", "at least one grasp")

    evaluation = evaluate_views(dataset, predictions, protocol, context)
    if protocol.objects is None and not evaluation.annotated:
        expected = "those, or a simulation: with neither there is nothing to measure"
        raise bad_input(dataset.root / "annotations", "no positive annotations", expected)
    results, faults = {}, []
    for view, shapes, simulated in zip(
        views, evaluation.views, evaluation.simulations, strict=True
    ):
        if not with_coverage:
            shapes = {shape: replace(own, coverage=None) for shape, own in shapes.items()}
        results[view.epoch, view.number] = shapes
        faults += [f"epoch{view.epoch}/view{view.number}: {f}" for f in list_faults(simulated)]
        if protocol.objects is not None:
            write_log(log_path(view.folder / f"nms_poses_view{view.number}.txt"), simulated)
    write_results(test_dir / RESULTS, results, with_coverage)
    return Run(results, with_coverage, notes + evaluation.notes + _gaps(results), faults)


def load_run(dataset: Dataset, test_dir: Path) -> Run:
    """An earlier run, of this tool or of grasp-evaluator."""
    results, with_coverage, notes = read_results(test_dir / RESULTS, dataset)
    shapes = [(name, own) for view in results.values() for name, own in view.items()]
    if bare := list(dict.fromkeys(name for name, own in shapes if own.matched is None)):
        notes.append(f"The rule is not measured, for lack of annotations, on {listing(bare)}.")
    faults = [
        f"{name}: the simulator crashed in the run that wrote {RESULTS}"
        for name, own in shapes
        if own.statuses is not None and Status.SIMULATOR_CRASHED in own.statuses
    ]
    return Run(results, with_coverage, [*dataset.notes, *notes, *_gaps(results)], faults)


def write_reports(test_dir: str, run: Run, curve_points: int) -> list[str]:
    """Write the statistics and plots, and return notes on what they lack."""
    write_standard_stats(test_dir, run.results, run.with_coverage)
    write_per_shape_stats(test_dir, run.results)
    notes = []
    if not confident_counts(s for view in run.results.values() for s in view.values()).any():
        notes.append(
            f"No grasp has a score above {min(CONFIDENCE_LEVELS)}, so per_shape_stats.txt has no "
            "rates. per_shape_ranked.txt has each shape's rates by rank."
        )
    if not write_plots(Path(test_dir), run.results, curve_points):
        notes.append(NO_PLOT)
    return notes


def _gaps(results: Results) -> list[str]:
    notes = []
    for (epoch, view), shapes in sorted(results.items()):
        if missing := [shape for shape, own in shapes.items() if not own.count]:
            notes.append(
                f"epoch{epoch}/view{view}: {len(missing)} of {len(shapes)} shapes have no "
                f"predictions and are left out of the means, not scored 0: "
                f"{listing(missing)}."
            )
    return notes
