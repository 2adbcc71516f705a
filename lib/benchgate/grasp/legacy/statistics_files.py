"""The evaluator's text reports and plots."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchgate.grasp.data import ByShape
from benchgate.grasp.legacy.results_file import Results
from benchgate.grasp.metrics import rates
from benchgate.io.files import replacing, write_atomic
from benchgate.io.spreadsheet import spreadsheet_text
from benchgate.model.arrays import Floats

_STANDARD_CAPTION = ": rates among each shape's best-ranked grasps, as means over shapes"
_PER_SHAPE_CAPTION = ": rates among the grasps above each score, with a shape's views pooled"
_TOPS = [f"t{fraction}" if fraction else "best" for fraction in rates.TOP_FRACTIONS.values()]


def by_epoch(results: Results) -> dict[int, dict[int, ByShape]]:
    """The views that have any prediction, in numerical order."""
    epochs: dict[int, dict[int, ByShape]] = {}
    for epoch, view in sorted(results):
        if any(shape.count for shape in results[epoch, view].values()):
            epochs.setdefault(epoch, {})[view] = results[epoch, view]
    return epochs


def standard_rows(views: dict[int, ByShape]) -> dict[int | str, Floats]:
    """(20,): the mean of `by_rank` over shapes for each view, and then over views."""
    rows: dict[int | str, Floats] = {
        view: rates.mean_of_measured([rates.by_rank(own).ravel() for own in shapes.values()])
        for view, shapes in views.items()
    }
    return rows | {"avg": rates.mean_of_measured(list(rows.values()))}


def write_standard_stats(test_dir: str, results: Results, with_coverage: bool) -> None:
    """Write `standard_stats.txt`, and the rows behind its means to `per_shape_ranked.txt`."""
    kinds = ("k", "sim", "rb", "cov") if with_coverage else ("k", "sim", "rb")
    columns = [f"{top}_{kind}" for kind in kinds for top in _TOPS]
    means = [test_dir + _STANDARD_CAPTION, _line("epoch", "view", *columns)]
    details = [_line("epoch", "view", "shape", *columns)]
    for epoch, views in by_epoch(results).items():
        for view, row in standard_rows(views).items():
            means.append(_line(epoch, view, *row[: len(columns)].tolist()))
        means.append("")
        for view, shapes in views.items():
            for shape, own in shapes.items():
                cells = rates.by_rank(own).ravel()[: len(columns)].tolist()
                details.append(_line(epoch, view, spreadsheet_text(shape), *cells))
    write_lines(Path(test_dir, "standard_stats.txt"), means)
    write_lines(Path(test_dir, "per_shape_ranked.txt"), details)


def write_per_shape_stats(test_dir: str, results: Results) -> None:
    columns = [
        f"t{level}_{kind}" for kind in ("k", "sim", "rb") for level in rates.CONFIDENCE_LEVELS
    ]
    lines = [test_dir + _PER_SHAPE_CAPTION]
    for epoch, views in by_epoch(results).items():
        lines.append(_line("epoch", "shape", *columns))
        rows = dict(_confident_rows(list(views.values())))
        lines += [_line(epoch, spreadsheet_text(shape), *row) for shape, row in rows.items()]
        lines += [_line(epoch, "avg", *rates.mean_of_measured(list(rows.values())).tolist()), ""]
    write_lines(Path(test_dir, "per_shape_stats.txt"), lines)


def curves_by_epoch(results: Results, points: int) -> dict[int, tuple[list[float], list[float]]]:
    """The success/coverage curves that have any point: simulated success, or else the rule's."""
    curves = {}
    for epoch, views in by_epoch(results).items():
        shapes = [list(view.values()) for view in views.values()]
        curve = rates.success_coverage_curve(shapes, rates.is_simulated(shapes[0]), points)
        if curve[0]:
            curves[epoch] = curve
    return curves


def write_plots(folder: Path, results: Results, points: int) -> bool:
    """Plot each epoch's success against coverage, and return whether there was any curve."""
    curves = curves_by_epoch(results, points)
    if not curves:
        return False
    from matplotlib.figure import Figure

    simulated = rates.is_simulated(list(next(iter(results.values())).values()))
    plots = {f"ep{epoch}": [epoch] for epoch in curves} | {"all_epochs": list(curves)}
    for name, epochs in plots.items():
        figure = Figure()
        axes = figure.subplots()
        for epoch in epochs:
            axes.plot(*curves[epoch], marker=".", label=f"epoch {epoch}")
        axes.set_xlabel("coverage")
        axes.set_ylabel("simulated success" if simulated else "rule-based success")
        axes.legend(loc="upper right")
        with replacing(folder / f"{name}_precision_coverage.png") as file:
            figure.savefig(file, format="png")
    return True


def _confident_rows(views: Sequence[ByShape]) -> Iterator[tuple[str, list[float]]]:
    for shape in views[0]:
        pooled = [view[shape] for view in views]
        success = np.r_[rates.confident_rates(pooled, True), rates.confident_rates(pooled, False)]
        yield shape, [*rates.confident_counts(pooled).tolist(), *success.tolist()]


def _line(*cells: object) -> str:
    return ";".join(map(str, cells))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    write_atomic(path, "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))
