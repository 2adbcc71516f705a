"""`benchgate grasp evaluate` and `python -m grasp_eval`."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchgate.cli.arguments import at_least
from benchgate.cli.grasp import options as shared
from benchgate.grasp import Rule
from benchgate.grasp.data import count_statuses
from benchgate.grasp.formats.dataset import read_dataset
from benchgate.grasp.formats.reading import Reading
from benchgate.grasp.legacy import evaluator
from benchgate.grasp.legacy.statistics_files import by_epoch, standard_rows
from benchgate.grasp.metrics.rates import CURVE_POINTS, TOP_FRACTIONS
from benchgate.model.errors import check_limit


def _parser(prog: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog=prog, description="Score predicted grasps by simulation and against annotations."
    )
    add = parser.add_argument
    add("-DR", "--dataset_root", required=True, type=Path, help="the folder with test_set.csv")
    add("-TD", "--test_dir", required=True, help="the folder of epochs; results are written there")
    add("--nms", action="store_true", help="read nms_poses_view*.txt and not the .npz files")
    add("--no_sim", action="store_true", help="score by the rule alone")
    add("--no_cov", action="store_true", help="leave coverage out of the results")
    add("-OMD", "--object_models_dir", help="the folder of URDFs; default: urdf in the dataset")
    add("--stats_only", action="store_true", help="report on an existing evaluation_results.npy")
    points = f"confidence thresholds in the success/coverage plots; default: {CURVE_POINTS}"
    add("--plot_res", type=at_least(1), default=CURVE_POINTS, help=points)
    add("--width", action="store_true", help="with --nms: each grasp's line starts with a width")
    add("--suppress", action="store_true", help="first apply GPNet's non-maximum suppression")
    add = parser.add_argument_group("rule").add_argument
    apart = "between matching grasps; default: %(default)s"
    add("--distance-m", type=float, default=Rule.distance_m, metavar="M", help=apart)
    add("--angle-deg", type=float, default=Rule.angle_deg, metavar="DEG", help=apart)
    add("--symmetric", action="store_true", help="a grasp also matches when turned half a turn")
    shared.add_simulation_options(parser)
    return parser


def main(argv: Sequence[str], prog: str = "benchgate grasp evaluate") -> int:
    options = _parser(prog).parse_args(argv)
    check_limit("--plot_res", options.plot_res, evaluator.MAX_CURVE_POINTS, "points")
    dataset, test_dir = read_dataset(options.dataset_root), Path(options.test_dir)
    if options.stats_only:
        run = evaluator.load_run(dataset, test_dir)
    else:
        format, engine = "text" if options.nms else "npz", shared.engine_of(options)
        reading = Reading(format, options.width, options.suppress, engine=engine)
        context = shared.context_of(options, options.workers)
        given = options.object_models_dir
        objects = None if options.no_sim else evaluator.find_objects(dataset.root, given)
        rule = Rule(options.distance_m, options.angle_deg, options.symmetric)
        run = evaluator.evaluate_directory(
            dataset, test_dir, reading, objects, rule, not options.no_cov, context
        )
    notes = evaluator.write_reports(options.test_dir, run, options.plot_res)
    print(_summary(run))
    print(f"Results are in {options.test_dir}", flush=True)
    shared.warn([*run.notes, *notes])
    shared.raise_faults(run.faults)
    return 0


def _summary(run: evaluator.Run) -> str:
    """Each epoch's mean over its views, and the outcomes of the simulation."""
    rows, names = [], ("simulated success", "rule success", "coverage")
    for epoch, views in by_epoch(run.results).items():
        means = standard_rows(views)["avg"].reshape(4, -1)[1:]
        for name, rates in zip(names, means, strict=True):
            if not np.isnan(rates).all():
                rows.append([epoch, len(views), name, *rates])
    table = tabulate(rows, ["epoch", "views", "", *TOP_FRACTIONS], floatfmt=".4f")
    shapes = [shape for view in run.results.values() for shape in view.values()]
    if statuses := [shape.statuses for shape in shapes if shape.statuses is not None]:
        counts = count_statuses(np.concatenate(statuses)).items()
        return f"{table}\n\n{tabulate(counts, ['outcome', 'grasps'])}\n"
    return f"{table}\n"
