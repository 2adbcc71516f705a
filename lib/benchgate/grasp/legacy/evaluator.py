"""grasp-evaluator's run: score a test directory and write the results into it."""

from dataclasses import dataclass, replace
from pathlib import Path

from benchgate.grasp.data import Dataset, Status
from benchgate.grasp.engines.simulation import list_faults
from benchgate.grasp.evaluation import evaluate_views
from benchgate.grasp.formats.layout import find_epochs, find_views
from benchgate.grasp.formats.models import read_model
from benchgate.grasp.formats.predictions import read_predictions
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.legacy import statistics_files
from benchgate.grasp.legacy.log_file import write_log
from benchgate.grasp.legacy.results_file import RESULTS, Results, read_results, write_results
from benchgate.grasp.metrics.rates import CONFIDENCE_LEVELS, confident_counts
from benchgate.grasp.metrics.rule import Rule
from benchgate.model.errors import InputError, bad_input
from benchgate.model.wording import listing
from benchgate.runtime.context import Context

MAX_CURVE_POINTS = 10_001
NO_PLOT = "No success/coverage plot: it needs scores and coverage."


@dataclass(frozen=True)
class Run:
    """A test directory's results. `faults` name the grasps that crashed, which are failures."""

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
    objects: Path | None,
    rule: Rule,
    with_coverage: bool,
    context: Context,
) -> Run:
    """Score every epoch and view, and write the results file and each simulation's log."""
    epochs = find_epochs(test_dir).items()
    views = [view for epoch in epochs for view in find_views(*epoch, reading.format)]
    notes, predictions = list(dataset.notes), []
    for view in views:
        predictions.append(read_predictions(view.source, dataset, reading))
        notes += [f"epoch{view.epoch}/view{view.number}: {note}" for note in predictions[-1].notes]
        if predictions[-1].faults:
            raise InputError(predictions[-1].faults[0])
    tried = {s: None for view in predictions for s, grasps in view.grasps.items() if len(grasps)}
    if not tried:
        raise bad_input(test_dir, "no prediction in any view", "at least one grasp")
    if objects is not None:  # as in grasp-evaluator, a shape without predictions needs no model
        dataset = replace(dataset, models={shape: read_model(objects, shape) for shape in tried})

    evaluation = evaluate_views(dataset, predictions, rule, reading.engine, context)
    results, faults = {}, []
    by_view = zip(views, evaluation.views, evaluation.simulations, strict=True)
    for view, shapes, simulated in by_view:
        if not with_coverage:
            shapes = {shape: replace(own, coverage=None) for shape, own in shapes.items()}
        results[view.epoch, view.number] = shapes
        faults += [f"epoch{view.epoch}/view{view.number}: {f}" for f in list_faults(simulated)]
        if objects is not None:
            write_log(view.source.with_name(f"nms_poses_view{view.number}_log.csv"), simulated)
    write_results(test_dir / RESULTS, results, with_coverage)
    return Run(results, with_coverage, notes + evaluation.notes + _gaps(results), faults)


def load_run(dataset: Dataset, test_dir: Path) -> Run:
    """Read an earlier run, of this tool or of grasp-evaluator."""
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
    statistics_files.write_standard_stats(test_dir, run.results, run.with_coverage)
    statistics_files.write_per_shape_stats(test_dir, run.results)
    notes = []
    if not confident_counts(s for view in run.results.values() for s in view.values()).any():
        notes.append(
            f"No grasp has a score above {min(CONFIDENCE_LEVELS)}, so per_shape_stats.txt has no "
            "rates. per_shape_ranked.txt has each shape's rates by rank."
        )
    if not statistics_files.write_plots(Path(test_dir), run.results, curve_points):
        notes.append(NO_PLOT)
    return notes


def _gaps(results: Results) -> list[str]:
    return [
        f"epoch{epoch}/view{view}: {len(missing)} of {len(shapes)} shapes have no predictions "
        f"and are left out of the means, not scored 0: {listing(missing)}."
        for (epoch, view), shapes in sorted(results.items())
        if (missing := [shape for shape, own in shapes.items() if not own.count])
    ]
