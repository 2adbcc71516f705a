"""`tables`: write tables of methods by datasets from saved results."""

import argparse

from tabulate import tabulate

from benchgate.cli.trajectory import options
from benchgate.io.files import write_atomic
from benchgate.model.errors import bad_input
from benchgate.trajectory.legacy.result_tables import as_tsv, caveats, gather, tabulate_records
from benchgate.trajectory.legacy.stats_files import Statistic, parse_metric

_DEFAULT = ["min_joint_ade", "min_joint_fde", "mean_col_pred", "max_col_pred", "min_ade", "min_fde"]


def define(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--methods", "-m", nargs="+", help="(default: all that have results)")
    add("--datasets", "-d", nargs="+", help="(default: all that have results)")
    add("--metrics", "-mr", nargs="+", default=_DEFAULT, help=f"(default: {' '.join(_DEFAULT)})")
    options.add_category_flag(parser, "-ec")
    options.add_path(parser, "--eval_results_path", options.EVALUATIONS, "the saved results")
    options.add_path(parser, "--save_results_path", "results/results_tables", "for the tables")
    options.add_ignored(parser, "--aggregations", "-a", nargs="+")
    options.add_ignored(parser, "--num_samples", "-ns", nargs="+")
    parser.set_defaults(run=_run)


def _run(arguments: argparse.Namespace) -> int:
    """Write `<metric>.tsv` for a metric's first aggregation. Later ones get a prefix."""
    root = arguments.eval_results_path
    statistics = dict.fromkeys(
        Statistic(metric, aggregation or ("mean" if metric == "col_pred" else "min"), by_category)
        for by_category in arguments.evaluate_category
        for aggregation, metric in map(parse_metric, arguments.metrics)
    )
    labels: set[str] = set()
    notes: dict[str, None] = {}
    written = 0
    for statistic in statistics:
        title = f"{statistic.aggregation}_{statistic.label}"
        stem = title if statistic.label in labels else statistic.label
        labels.add(statistic.label)
        records = gather(root, statistic, arguments.methods, arguments.datasets)
        if not records:
            notes[f"There are no results for {title}."] = None
            continue
        table = tabulate_records(title, records, statistic.by_category)
        path = arguments.save_results_path / f"{stem}.tsv"
        write_atomic(path, as_tsv(table))
        written += 1
        names = list(range(1 + statistic.by_category))
        text = tabulate(
            table.rows, table.columns, floatfmt=".4f", missingval="-", disable_numparse=names
        )
        print(f"{title}: {path}\n{text}\n")
        notes |= dict.fromkeys(caveats(records))
    if not written:
        expected = "the JSON files that `benchgate trajectory evaluate` writes, not its pickles"
        raise bad_input(root, "no results of these metrics", expected)
    for note in notes:
        print(note)
    return 0
